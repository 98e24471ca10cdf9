"""Experiments on quality. Run each from the repository's root, and see its ``--help``:

python -m benchmarks.experiments.guo
"""
