"""Ways to run a program. A back end knows primitives, and no operation by name."""
