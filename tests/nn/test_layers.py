"""Each built-in Layer against its PyTorch counterpart, and its settings."""

import inspect
import pickle

import numpy as np
import pytest
import torch
from torch import nn as tn
from torch.nn import functional as T

from xact import nn
from xact.nn import functional as F

X = np.random.default_rng(0).normal(0, 3, (3, 4))
LABELS = np.array([2, 0, 2])

PAIRS = [
    (nn.ReLU(), tn.ReLU()),
    (nn.ReLU6(), tn.ReLU6()),
    (nn.LeakyReLU(0.2), tn.LeakyReLU(0.2)),
    (nn.ThresholdedReLU(0.5, -1), tn.Threshold(0.5, -1)),
    (nn.ELU(0.7), tn.ELU(0.7)),
    (nn.CELU(0.5), tn.CELU(0.5)),
    (nn.SELU(), tn.SELU()),
    (nn.GELU(True), tn.GELU("tanh")),
    (nn.SiLU(), tn.SiLU()),
    (nn.Swish(), tn.SiLU()),
    (nn.Mish(), tn.Mish()),
    (nn.Sigmoid(), tn.Sigmoid()),
    (nn.LogSigmoid(), tn.LogSigmoid()),
    (nn.Tanh(), tn.Tanh()),
    (nn.Softsign(), tn.Softsign()),
    (nn.Softplus(2, 1), tn.Softplus(2, 1)),
    (nn.Hardtanh(-2, 0.5), tn.Hardtanh(-2, 0.5)),
    (nn.Hardsigmoid(0.2, 0.4), lambda x: (0.2 * x + 0.4).clamp(0, 1)),
    (nn.Hardswish(), tn.Hardswish()),
    (nn.Hardshrink(1.5), tn.Hardshrink(1.5)),
    (nn.Softshrink(1.5), tn.Softshrink(1.5)),
    (nn.Tanhshrink(), tn.Tanhshrink()),
    (nn.PReLU(4), tn.PReLU(4)),
    (nn.RReLU(0.1, 0.5).eval(), tn.RReLU(0.1, 0.5).eval()),
    (nn.Dropout().eval(), lambda x: 1 * x),
    (nn.GLU(), tn.GLU()),
    (nn.SwiGLU(), lambda x: T.silu(x[:, :2]) * x[:, 2:]),
    (nn.GEGLU("tanh"), lambda x: T.gelu(x[:, :2], approximate="tanh") * x[:, 2:]),
    (nn.Maxout(2), tn.MaxPool1d(2)),
    (nn.Softmax(0), tn.Softmax(0)),
    (nn.LogSoftmax(), tn.LogSoftmax(-1)),
    (nn.Softmin(), tn.Softmin(-1)),
    (nn.LayerNorm(4, 0.1), tn.LayerNorm(4, 0.1)),
    (nn.LayerNorm([3, 4], bias=False), tn.LayerNorm([3, 4], bias=False)),
    (nn.RMSNorm(4), tn.RMSNorm(4, 1e-6)),
    (nn.RMSNorm(4, 0.1, False), tn.RMSNorm(4, 0.1, False)),
    (nn.Linear(4, 5), tn.Linear(4, 5)),
    (nn.Linear(4, 5, bias=False), tn.Linear(4, 5, bias=False)),
    (nn.Embedding(5, 2), tn.Embedding(5, 2)),
    (nn.CrossEntropyLoss("sum"), tn.CrossEntropyLoss(reduction="sum")),
    (
        nn.Sequential(nn.Linear(4, 6), F.tanh, nn.Sequential(nn.LayerNorm(6), nn.Linear(6, 2))),
        tn.Sequential(tn.Linear(4, 6), tn.Tanh(), tn.Sequential(tn.LayerNorm(6), tn.Linear(6, 2))),
    ),
]
LAYERS = [layer for layer, _ in PAIRS]
IN_PLACE = [layer for layer in LAYERS if hasattr(layer, "inplace")]


def label(value):
    return type(value).__name__ if isinstance(value, nn.Layer) else ""


def clone(layer):
    return pickle.loads(pickle.dumps(layer))


def assert_close(actual, wanted):
    np.testing.assert_allclose(actual, wanted.numpy(force=True), rtol=1e-10, atol=1e-12, strict=True)


def test_every_layer_is_covered():
    public = {value for value in vars(nn).values() if isinstance(value, type)}
    assert public - set(map(type, LAYERS)) == {nn.Layer, nn.LayerList}


@pytest.mark.parametrize(("layer", "reference"), PAIRS, ids=label)
def test_values_and_gradients_match_torch(xp, layer, reference):
    parameters = dict(reference.double().named_parameters()) if isinstance(reference, tn.Module) else {}
    for at, parameter in enumerate(parameters.values()):
        parameter.data, parameter.grad = (
            torch.tensor(np.random.default_rng(at).normal(size=parameter.shape)),
            None,
        )
    arrays = {nn.Embedding: [LABELS], nn.CrossEntropyLoss: [X, LABELS]}.get(type(layer), [X])
    tensors = [torch.tensor(array, requires_grad=array is X) for array in arrays]
    wanted = reference(*tensors)
    dy = torch.cos(3 * wanted.detach())
    wanted.backward(dy)

    layer, inputs = clone(layer).to(like=xp.from_numpy(X)), list(map(xp.from_numpy, arrays))
    layer.load_state_dict(parameters)
    assert_close(xp.to_numpy(layer(*inputs)), wanted)
    y, pullback = layer.vjp(*inputs)
    dx, gradients = pullback(xp.from_numpy(dy.numpy()))
    assert_close(xp.to_numpy(y), wanted)
    if arrays[0] is X:
        assert_close(xp.to_numpy(dx), tensors[0].grad)
    else:
        assert dx is None
    assert list(gradients) == list(parameters)
    for name, parameter in parameters.items():
        assert_close(xp.to_numpy(gradients[name]), parameter.grad)


@pytest.mark.parametrize("layer", IN_PLACE, ids=label)
def test_inplace_writes_but_vjp_does_not(layer):
    writing, x = clone(layer), X.copy()
    writing.inplace = True
    assert "inplace=True" in writing.extra_repr()
    y, pullback = writing.vjp(x)
    np.testing.assert_array_equal(x, X)
    np.testing.assert_array_equal(pullback(X)[0], layer.vjp(X)[1](X)[0])
    assert writing(x) is x
    np.testing.assert_array_equal(x, y)


@pytest.mark.parametrize("layer", [layer for layer in LAYERS if hasattr(layer, "_function")], ids=label)
def test_defaults_are_the_functions(layer):
    ours, theirs = (inspect.signature(f).parameters for f in (type(layer), layer._function))
    assert ours["name"].default is None
    for name in (ours.keys() & theirs.keys()) - {"bias"}:
        assert ours[name].default == theirs[name].default


def test_extra_inputs():
    mask, tensor = X > -1, torch.tensor(X, requires_grad=True)
    wanted = tensor.masked_fill(~torch.tensor(mask), -np.inf).softmax(-1)
    wanted.backward(tensor.detach())
    assert_close(nn.Softmax()(X, where=mask), wanted)
    assert_close(nn.Softmax().vjp(X, mask)[1](X)[0], tensor.grad)
    (_, dgate), gradients = nn.SwiGLU().vjp(X, X + 1)[1](np.ones_like(X))
    assert_close(dgate, T.silu(tensor))
    assert gradients == {}


@pytest.mark.parametrize(
    ("layer", "text"),
    [
        (nn.ReLU(), "inplace=False"),
        (nn.ReLU(True, name="a"), "inplace=True, name=a"),
        (nn.ReLU6(), ""),
        (nn.ReLU6(name="a"), "name=a"),
        (nn.LeakyReLU(), "negative_slope=0.01, inplace=False"),
        (nn.GELU("tanh", inplace=True), "approximate=tanh, inplace=True"),
        (nn.Softplus(np.float64(2)), "beta=2.0, threshold=None"),
        (nn.Hardtanh(min_val=-2, max_val=3), "min=-2, max=3"),
        (nn.Softmax(dim=0), "axis=0"),
        (nn.LayerNorm(np.int64(4), epsilon=0.1), "normalized_shape=(4,), eps=0.1"),
        (nn.Linear(2, 3, bias=False), "in_features=2, out_features=3, bias=False"),
        (nn.Dropout(0.1, rng=0), "p=0.1"),
    ],
)
def test_extra_repr(layer, text):
    assert layer.extra_repr() == text
    assert repr(layer) == f"{type(layer).__name__}({text})"


@pytest.mark.parametrize(
    ("make", "reference"), [(nn.Hardshrink, T.hardshrink), (nn.Softshrink, T.softshrink)]
)
def test_settings_are_reassigned_under_either_name(make, reference):
    layer = make(lambd=0.7)
    assert layer.lambd == layer.threshold == 0.7
    assert_close(layer(x=X), reference(torch.tensor(X), 0.7))
    layer.lambd = 2
    assert_close(layer(input=X), reference(torch.tensor(X), 2))
    with pytest.raises(TypeError, match="threshold must be a real number, not True"):
        layer.lambd = True
    assert layer.threshold == 2
    assert nn.Silu is nn.SiLU


def test_initial_parameters():
    linear, table = nn.Linear(400, 100, rng=0), nn.Embedding(400, 100, rng=0).weight
    assert {array.dtype for array in (linear.weight, linear.bias, table)} == {np.dtype(np.float32)}
    np.testing.assert_allclose(np.quantile(linear.weight, [0, 0.25, 1]), [-0.05, -0.025, 0.05], atol=1e-3)
    np.testing.assert_allclose([table.mean(), table.std()], [0, 1], atol=0.02)
    np.testing.assert_array_equal(linear.weight, nn.Linear(400, 100, rng=0).weight)
    assert (nn.Linear(4, 4).weight != nn.Linear(4, 4).weight).any()
    assert nn.PReLU(2, 0.5).weight.tolist() == [0.5, 0.5]


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: nn.Mish(True), TypeError, "Mish: threshold must be a real number"),
        (lambda: nn.Hardsigmoid(True), TypeError, "Hardsigmoid: slope must be a real number"),
        (lambda: nn.ReLU(0.1), TypeError, "ReLU: inplace must be True or False"),
        (lambda: nn.ReLU(name=3), TypeError, "ReLU: name must be a string"),
        (lambda: nn.ReLU(slope=1), TypeError, "ReLU.*unexpected keyword argument 'slope'"),
        (lambda: nn.Hardshrink(threshold=1, lambd=1), TypeError, "multiple values"),
        (lambda: nn.Softshrink(-1), ValueError, "Softshrink: .*threshold"),
        (lambda: nn.CELU(0), ZeroDivisionError, "CELU: .*alpha"),
        (lambda: nn.Hardtanh(1, 0), ValueError, "Hardtanh: .*min must not exceed max"),
        (lambda: nn.GELU("erf"), ValueError, "GELU: .*approximate"),
        (lambda: nn.GEGLU("erf"), ValueError, "GEGLU: .*approximate"),
        (lambda: nn.Softmax(1.0), TypeError, "Softmax: axis must be an integer"),
        (lambda: nn.Maxout(0), ValueError, "Maxout: groups must be at least 1"),
        (lambda: nn.Dropout(2), ValueError, "Dropout: p must be between"),
        (lambda: nn.Dropout(rng=0.5), TypeError, "Dropout: rng must be"),
        (lambda: nn.RReLU(1, 0), ValueError, "RReLU: expected finite lower <= upper"),
        (lambda: nn.Linear(-1, 2), ValueError, "Linear: in_features must be at least 0"),
        (lambda: nn.Linear(2, True), TypeError, "Linear: out_features must be an integer"),
        (lambda: nn.PReLU(0), ValueError, "PReLU: num_parameters must be at least 1"),
        (lambda: nn.LayerNorm(()), TypeError, "LayerNorm: normalized_shape"),
        (lambda: nn.RMSNorm(4, -1), ValueError, "RMSNorm: .*eps"),
        (lambda: nn.CrossEntropyLoss("average"), ValueError, "CrossEntropyLoss: reduction"),
        (lambda: nn.Sequential(nn.ReLU), TypeError, "Sequential: got the class ReLU"),
        (
            lambda: nn.Sequential([nn.ReLU()]),
            TypeError,
            "Sequential: expected a Layer or a function, not list",
        ),
    ],
)
def test_bad_settings_are_refused_at_construction(make, error, message):
    with pytest.raises(error, match=message):
        make()
