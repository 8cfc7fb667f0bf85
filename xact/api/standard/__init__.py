"""The part of the Array API standard that has no kernels, and that each array's own library carries out."""

from xact.api.standard.bound import *  # noqa: F403
from xact.api.standard.constants import *  # noqa: F403
from xact.api.standard.creation import *  # noqa: F403
from xact.api.standard.cumulative import *  # noqa: F403
from xact.api.standard.data_types import *  # noqa: F403
from xact.api.standard.manipulation import *  # noqa: F403
from xact.api.standard.products import *  # noqa: F403
from xact.api.standard.searching import *  # noqa: F403
from xact.api.standard.sets import *  # noqa: F403
