"""Neural-network functions."""

from xact.nn.functional.activations import *  # noqa: F403
from xact.nn.functional.rows import *  # noqa: F403
