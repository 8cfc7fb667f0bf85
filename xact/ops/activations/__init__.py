"""The elementwise activations. At a kink, each derivative is PyTorch's."""

from xact.ops.activations.exponential import *  # noqa: F403
from xact.ops.activations.gated import *  # noqa: F403
from xact.ops.activations.piecewise import *  # noqa: F403
