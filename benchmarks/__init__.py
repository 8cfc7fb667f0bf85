"""xact beside NumPy, PyTorch, JAX, ONNX Runtime and numexpr: `python -m benchmarks --help`."""
