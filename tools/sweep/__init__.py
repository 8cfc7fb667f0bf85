"""Measures the error of every elementwise function: `python -m tools.sweep --help`."""
