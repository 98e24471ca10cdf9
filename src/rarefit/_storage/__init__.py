"""Records as arrays and JSON in a zip file, which runs no code when it is opened.

docs/format.md defines the format. This package knows no estimator.
"""
