"""Fast, accurate Array API functions and neural-network activations for any array library."""

from xact.api.arithmetic import *  # noqa: F403
from xact.api.bitwise import *  # noqa: F403
from xact.api.comparison import *  # noqa: F403
from xact.api.exponential import *  # noqa: F403
from xact.api.hyperbolic import *  # noqa: F403
from xact.api.power import *  # noqa: F403
from xact.api.reductions import *  # noqa: F403
from xact.api.rounding import *  # noqa: F403
from xact.api.special import *  # noqa: F403
from xact.api.standard import *  # noqa: F403
from xact.api.transforms import *  # noqa: F403
from xact.api.trigonometric import *  # noqa: F403
from xact.threads import get_num_threads as get_num_threads
from xact.threads import set_num_threads as set_num_threads
