"""Pickles and state_dict keys are a format: `layers.pickle` was written by version 0.1 and must keep opening.

Never rewrite that file. A Layer added later gets a file of its own.
"""

import pickle
import pickletools
from pathlib import Path

import numpy as np

from xact import nn

PICKLE = Path(__file__).with_name("layers.pickle")
X = np.linspace(-3, 3, 8, dtype=np.float32).reshape(2, 4)


def layers():
    """What the file holds."""
    plain = "ReLU ReLU6 SELU SiLU Swish Sigmoid LogSigmoid Tanh Softsign Hardswish Tanhshrink SwiGLU"
    found = nn.LayerList(getattr(nn, name)() for name in plain.split()).extend(
        [
            *(nn.LeakyReLU(0.2, True), nn.ThresholdedReLU(0.5, -1.0), nn.ELU(0.5), nn.CELU(0.5)),
            *(nn.GELU("tanh"), nn.Mish(2.0), nn.Softplus(2.0, 3.0), nn.Hardtanh(-2.0, 0.5)),
            *(nn.Hardsigmoid(0.2, 0.4), nn.Hardshrink(1.0), nn.Softshrink(1.0), nn.GLU(0), nn.GEGLU(True)),
            *(nn.Maxout(2, 0), nn.Softmax(0), nn.LogSoftmax(0), nn.Softmin(0), nn.CrossEntropyLoss("sum")),
            *(nn.Dropout(0.25, rng=3), nn.RReLU(0.1, 0.2, rng=4).eval(), nn.Embedding(3, 2)),
            nn.Sequential(nn.Linear(4, 4), nn.LayerNorm(4, 0.1), nn.PReLU(4), nn.RMSNorm(4, 0.2), name="net"),
        ]
    )
    found[30](X)
    return found.load_state_dict(
        {k: np.arange(a.size).reshape(a.shape) / 8 for k, a in found.named_parameters()}
    )


def test_an_old_pickle_opens_and_computes_the_same():
    old, new = pickle.loads(PICKLE.read_bytes()), layers()
    assert repr(old) == repr(new)
    for a, b in zip(old, new, strict=True):
        inputs = {nn.Embedding: [np.arange(2)], nn.CrossEntropyLoss: [X, np.arange(2)]}.get(type(a), [X])
        np.testing.assert_array_equal(a(*map(np.copy, inputs)), b(*map(np.copy, inputs)))


def test_state_dict_keys_and_shapes():
    assert {name: array.shape for name, array in layers().state_dict().items()} == {
        "32.weight": (3, 2),
        "33.0.weight": (4, 4),
        "33.0.bias": (4,),
        "33.1.weight": (4,),
        "33.1.bias": (4,),
        "33.2.weight": (4,),
        "33.3.weight": (4,),
    }


def test_new_pickles_name_only_the_public_module():
    strings = {value for _, value, _ in pickletools.genops(pickle.dumps(layers())) if isinstance(value, str)}
    assert {text for text in strings if text.startswith("xact")} == {"xact.nn"}
