"""Boosted hyperedges: the leaves of trees, whose votes add up in a logistic model."""
