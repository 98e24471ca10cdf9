"""Penalised logistic regression on a metric: the layout, sums, objective and solver."""
