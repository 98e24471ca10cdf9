"""The neighbourhood hypergraph classifier (Hu et al., 2014)."""
