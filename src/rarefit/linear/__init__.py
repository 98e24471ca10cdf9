"""Logistic models trained on a metric (Guo et al., 2016)."""
