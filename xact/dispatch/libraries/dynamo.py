"""Noticing `torch.compile`, without importing torch."""

import sys


def is_compiling() -> bool:
    """Whether this code is being read by the compiler, which cannot follow our dispatcher."""
    return "torch._dynamo" in sys.modules and sys.modules["torch"].compiler.is_dynamo_compiling()
