"""The op records. Each module holds one family."""

from xact.ops.activations import *  # noqa: F403
from xact.ops.arithmetic import *  # noqa: F403
from xact.ops.bitwise import *  # noqa: F403
from xact.ops.comparison import *  # noqa: F403
from xact.ops.exponential import *  # noqa: F403
from xact.ops.hyperbolic import *  # noqa: F403
from xact.ops.power import *  # noqa: F403
from xact.ops.reductions import *  # noqa: F403
from xact.ops.rounding import *  # noqa: F403
from xact.ops.rows import *  # noqa: F403
from xact.ops.special import *  # noqa: F403
from xact.ops.trigonometric import *  # noqa: F403
