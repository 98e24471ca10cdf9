"""From any model's scores to probabilities, a threshold and the evidence for them."""
