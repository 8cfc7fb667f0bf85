"""Written by `python -m tools.fit`. Polynomials list their constant term first."""
