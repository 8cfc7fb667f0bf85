"""More than 2**31 elements, where a 32-bit index would wrap. Needs about 9 GB."""

import numpy as np
import pytest

import xact
import xact.nn.functional as F

pytestmark = pytest.mark.slow
SIZE = 2**31 + 2**10


@pytest.fixture
def x():
    array = np.zeros(SIZE, np.float16)
    array[-1] = 22
    return array


@pytest.mark.parametrize("threads", [1, 3])
def test_elementwise(x, threads):
    xact.set_num_threads(threads)
    y = xact.add(x, 1)
    assert y[-1] == 23 and np.count_nonzero(y.view(np.uint16) != np.float16(1).view(np.uint16)) == 1
    assert xact.negative(x[::-1], out=y)[0] == -22


@pytest.mark.parametrize("threads", [1, 3])
def test_reductions(x, threads):
    xact.set_num_threads(threads)
    assert xact.sum(x) == xact.max(x) == 22
    assert xact.argmax(x) == SIZE - 1
    assert xact.count_nonzero(np.broadcast_to(True, SIZE)) == SIZE
    assert xact.sum(x.reshape(-1, 1024), axis=0)[-1] == xact.sum(x.reshape(-1, 1024), axis=1)[-1] == 22


def test_softmax(x):
    assert F.softmax(x)[-1] == np.float16(1 / (1 + (SIZE - 1) * np.exp(-22)))
    assert F.softmax_(x.reshape(-1, 1024))[-1, -1] == np.float16(1 / (1 + 1023 * np.exp(-22)))
    assert x[-1025] == 2**-10
