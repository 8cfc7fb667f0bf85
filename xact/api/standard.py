"""Public functions."""

__all__: list[str] = []
