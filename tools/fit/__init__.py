"""Fits the coefficients in `xact/approx/coefficients`: `python -m tools.fit [family ...]`."""
