import pytest

import xact
from tests.conftest import xp  # noqa: F401


@pytest.fixture
def three_threads():
    before = xact.get_num_threads()
    xact.set_num_threads(3)
    yield
    xact.set_num_threads(before)
