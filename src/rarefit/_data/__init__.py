"""Any table → columns → features → blocks that the kernels read. It knows no model."""
