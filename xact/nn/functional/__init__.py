"""Neural-network functions."""

from xact.nn.functional.activations import *  # noqa: F403
from xact.nn.functional.channels import *  # noqa: F403
from xact.nn.functional.losses import *  # noqa: F403
from xact.nn.functional.matrices import *  # noqa: F403
from xact.nn.functional.rows import *  # noqa: F403
from xact.nn.functional.stochastic import *  # noqa: F403
