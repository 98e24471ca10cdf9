"""Samples, folds and twins, and the one fold loop that gives every model's held-out scores."""
