"""From any table that a user has to the blocks of rows that the kernels read."""
