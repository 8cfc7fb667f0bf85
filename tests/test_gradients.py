import numpy as np
import pytest
import torch

import xact
import xact.nn.functional as F

rng = np.random.default_rng(3)
TF = torch.nn.functional

# (ours, PyTorch's, the arguments' shapes)
CASES = {
    "broadcast": (
        lambda a, b, c: F.silu(a) * b + c,
        lambda a, b, c: TF.silu(a) * b + c,
        [(4, 1, 6), (5, 1), ()],
    ),
    "softmax": (F.softmax, lambda x: x.softmax(-1), [(3, 70)]),
    "softmin": (lambda x: F.softmin(x, 0), lambda x: TF.softmin(x, 0), [(9, 20)]),
    "log_softmax": (lambda x: F.log_softmax(4 * x), lambda x: (4 * x).log_softmax(-1), [(30, 3)]),
    "logsumexp": (lambda x: xact.logsumexp(x, axis=(0, 2)), lambda x: x.logsumexp((0, 2)), [(3, 4, 5)]),
    "layer_norm": (
        lambda x, w, b: F.layer_norm(x, 9, w, b),
        lambda x, w, b: TF.layer_norm(x, (9,), w, b),
        [(2, 4, 9), (9,), (9,)],
    ),
    "rms_norm": (
        lambda x, w: F.rms_norm(x, 9, w),
        lambda x, w: TF.rms_norm(x, (9,), w, 1e-6),
        [(4, 9), (9,)],
    ),
    "temperature": (lambda x, t: F.softmax(x * t), lambda x, t: (x * t).softmax(-1), [(4, 9), (4, 1)]),
    "shared row": (lambda x, y: F.softmax(x) * y, lambda x, y: x.softmax(-1) * y, [(9,), (4, 9)]),
    "sum": (xact.sum, torch.sum, [(4, 5)]),
    "sum of a sum": (lambda x, b: xact.sum(x + b, axis=1), lambda x, b: (x + b).sum(1), [(4, 5), (4, 1)]),
    "mean": (lambda x: xact.mean(x, axis=0), lambda x: x.mean(0), [(4, 5)]),
    "prod": (lambda x: xact.prod(F.relu(x + 1), axis=1), lambda x: (x + 1).relu().prod(1), [(30, 5)]),
    "max": (lambda x: xact.max(F.hardtanh(x), axis=1), lambda x: TF.hardtanh(x).amax(1), [(9, 7)]),
    "min": (xact.min, torch.amin, [(4, 5)]),
    "var": (lambda x: xact.var(x, axis=1, correction=1), lambda x: x.var(1), [(4, 5)]),
    "std": (lambda x: xact.std(x, axis=0, correction=1), lambda x: x.std(0), [(4, 5)]),
    "row of one": (lambda x: xact.sum(x * x, axis=1), lambda x: (x * x).sum(1), [(4, 1)]),
    "tuple": (lambda a, b: (a * b, xact.exp(b)), lambda a, b: (a * b, b.exp()), [(4, 5), (5,)]),
    "unused": (lambda a, b: a * a, lambda a, b: a * a + 0 * b.sum(), [(4,), (3,)]),
    "parameter": (lambda x, s: F.leaky_relu(x, s), lambda x, s: torch.where(x > 0, x, s * x), [(4, 5), (5,)]),
}
COMPLEX_CASES = {
    "holomorphic": (
        lambda a, b: xact.exp(a) * b / (a - 3),
        lambda a, b: a.exp() * b / (a - 3),
        [(4, 5), (5,)],
    ),
    "abs": (lambda a: xact.abs(a) * xact.conj(a), lambda a: a.abs() * a.conj(), [(7,)]),
    "prod": (lambda a: xact.prod(a, axis=0), lambda a: a.prod(0), [(3, 4)]),
    "var": (lambda a: xact.var(a, correction=1), torch.var, [(9,)]),
}


def sample(shape, is_complex):
    return np.asarray(rng.normal(size=shape) + (1j * rng.normal(size=shape) if is_complex else 0))


@pytest.mark.parametrize(
    ("case", "is_complex"),
    [pytest.param(case, False, id=name) for name, case in CASES.items()]
    + [pytest.param(case, True, id=f"complex {name}") for name, case in COMPLEX_CASES.items()],
)
def test_vjp_matches_torch(case, is_complex):
    ours, theirs, shapes = case
    arrays = [sample(shape, is_complex) for shape in shapes]
    tensors = [torch.tensor(array, requires_grad=True) for array in arrays]
    y, pullback = xact.vjp(ours, *arrays)
    dys = [sample(part.shape, np.iscomplexobj(part)) for part in (y if isinstance(y, tuple) else [y])]
    expected = torch.autograd.grad(theirs(*tensors), tensors, [torch.tensor(dy) for dy in dys])
    for found, wanted in zip(pullback(tuple(dys) if isinstance(y, tuple) else dys[0]), expected, strict=True):
        np.testing.assert_allclose(found, wanted.resolve_conj().numpy(), rtol=1e-11, atol=1e-12, strict=True)


@pytest.mark.parametrize("name", CASES)
def test_gradients_can_be_differentiated_again(name):
    ours, _, shapes = CASES[name]
    tensors = [
        torch.tensor(sample([min(size, 4) if size != 9 else 9 for size in shape], False)) for shape in shapes
    ]
    tensors = [tensor.requires_grad_() for tensor in tensors]
    assert torch.autograd.gradgradcheck(xact.fuse(ours), tensors, fast_mode=True)


def test_an_unselected_branch_cannot_poison_the_gradient():
    x = np.array([-1.0, 0.0, 4.0])
    slope = xact.derivative(lambda x: xact.where(x > 0, xact.sqrt(x) + xact.log(x), 3 * x))
    np.testing.assert_array_equal(slope(x), [3, 3, 0.5])


def test_derivative_takes_parameters_nests_and_fuses():
    x = rng.normal(size=50)
    np.testing.assert_allclose(xact.derivative(F.elu)(x, alpha=0.5), np.where(x > 0, 1, 0.5 * np.exp(x)))
    np.testing.assert_allclose(xact.derivative(xact.derivative(xact.sin))(x), -np.sin(x))
    by_first = xact.derivative(xact.multiply)
    np.testing.assert_array_equal(xact.fuse(lambda x: by_first(x, x) + 1)(x), x + 1)
    np.testing.assert_array_equal(xact.derivative(xact.add, 1)(x[:, None], x), np.ones((50, 50)))
    np.testing.assert_allclose(xact.derivative(xact.pow, 1)(abs(x), 2), x * x * np.log(abs(x)))
    assert xact.derivative(xact.exp)(np.arange(3), out=x[:3]).tolist() == xact.exp(np.arange(3)).tolist()


def test_a_half_gradient_is_summed_before_it_is_rounded():
    x, b = np.full((3000, 2), 1e-4, np.float16), np.ones(2, np.float16)
    db = xact.vjp(xact.multiply, x, b)[1](x)[1]
    np.testing.assert_array_equal(db, np.full(2, 3000 * float(x[0, 0]) ** 2, np.float16), strict=True)


def test_masks_get_no_gradient_and_numbers_no_entry():
    x = np.array([1.0, -2.0])
    mask, dx = xact.vjp(xact.where, x > 0, x, 0.0)[1](x)
    assert (mask, dx.tolist()) == (None, [1, 0])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: xact.derivative(F.softmax)(x), TypeError, "not elementwise"),
        (lambda x: xact.derivative(xact.exp)(x + 0j), TypeError, "real input"),
        (lambda x: xact.derivative(F.relu)(x.astype(int)), TypeError, "relu: "),
        (lambda x: xact.derivative(xact.exp, 1)(x), TypeError, "argnum"),
        (lambda x: xact.vjp(F.relu, x, inplace=True), ValueError, "vjp: "),
        (lambda x: xact.vjp(F.relu, x)[1](x[:1]), ValueError, "pullback: .* shape"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call(np.ones(3))
