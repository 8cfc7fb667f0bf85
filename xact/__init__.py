"""Fast, accurate Array API functions and neural-network activations for any array library."""

import types as _types
import typing as _typing

from xact import fft as fft
from xact import linalg as linalg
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
from xact.api.standard.inspection import __array_api_version__ as __array_api_version__
from xact.api.standard.inspection import __array_namespace_info__ as __array_namespace_info__
from xact.api.transforms import *  # noqa: F403
from xact.api.trigonometric import *  # noqa: F403
from xact.config import show_config as show_config
from xact.threads import get_num_threads as get_num_threads
from xact.threads import set_num_threads as set_num_threads

__version__ = "0.1.0"

if not _typing.TYPE_CHECKING:  # type checkers follow the imports above, and cannot read a computed list
    __all__ = ["__array_api_version__", "__array_namespace_info__", "__version__", "fft", "linalg"]
    __all__ += [
        name
        for name, value in sorted(globals().items())
        if not name.startswith("_") and not isinstance(value, _types.ModuleType)
    ]
