"""Compiled kernels, and the threads that run them. Nothing here imports from above."""
