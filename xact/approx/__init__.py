"""Approximations of the elementary functions, written in primitives for float32 and float64."""
