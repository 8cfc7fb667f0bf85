"""Neural-network Layers."""

from xact.nn import activations, containers, layer, parametric, rows, stochastic
from xact.nn import functional as functional
from xact.nn.activations import *  # noqa: F403
from xact.nn.containers import *  # noqa: F403
from xact.nn.layer import *  # noqa: F403
from xact.nn.parametric import *  # noqa: F403
from xact.nn.rows import *  # noqa: F403
from xact.nn.stochastic import *  # noqa: F403

# Pickles name a class by its module, and must outlive any rearrangement of these files.
for _module in (activations, containers, layer, parametric, rows, stochastic):
    for _name in _module.__all__:
        getattr(_module, _name).__module__ = __name__
