import pytest

import xact


@pytest.fixture(autouse=True)
def three_threads():
    """An odd count, so that shares are uneven, and one that uses the pool on a machine of any size."""
    before = xact.get_num_threads()
    xact.set_num_threads(3)
    yield
    xact.set_num_threads(before)
