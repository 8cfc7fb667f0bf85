"""One module for each generated one. Its `constants(dtype)` maps names to floats, fits or tuples of them."""
