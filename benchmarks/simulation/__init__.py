"""Checks probabilities, intervals and limits on tables whose truth is known."""
