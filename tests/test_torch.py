"""torch stays whole: storage, autograd, torch.func and torch.compile."""

import numpy as np
import pytest
import torch
import torch.nn.functional as TF
from torch.autograd import gradcheck, gradgradcheck

import xact
import xact.nn.functional as F

# torch warns about its own use of TorchScript when it loads these parts.
pytestmark = pytest.mark.filterwarnings("ignore:`torch.jit.script:DeprecationWarning")

gate = xact.fuse(lambda a, b: F.silu(a) * b)
both = xact.fuse(lambda a, b: (xact.tanh(a) * b, xact.exp(b), a > b))


def randn(*shape, dtype=torch.float64, grad=False):
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randn(shape, dtype=dtype, generator=generator).requires_grad_(grad)


def twice(call):
    """The first call makes the plan and the second finds it."""
    first, second = call(), call()
    torch.testing.assert_close(first, second, rtol=0, atol=0, check_stride=True)
    return second


LAYOUTS = {
    "dense": lambda x: x,
    "transposed": lambda x: x.T,
    "sliced": lambda x: x[1:, ::2],
    "expanded": lambda x: x[:1].expand(3, -1),
    "scalar": lambda x: x[1, 1],
    "empty": lambda x: x[:0],
    "negated lazily": lambda x: torch.complex(x, x).conj().imag,
    "parameter": lambda x: torch.nn.Parameter(x, requires_grad=False),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_has_numpys_bits(layout):
    x = LAYOUTS[layout](randn(6, 40, dtype=torch.float32))
    y = twice(lambda: F.gelu(x))
    assert type(y) is torch.Tensor
    np.testing.assert_array_equal(y.numpy(), F.gelu(x.numpy(force=True)), strict=True)


def test_results_keep_the_memory_format():
    x = randn(2, 3, 4, 5).to(memory_format=torch.channels_last)
    assert twice(lambda: F.relu(x)).is_contiguous(memory_format=torch.channels_last)


def test_inputs_and_results_stay_resizable():
    x = randn(5)
    for tensor in (x, twice(lambda: xact.exp(x)), *twice(lambda: both(x, x))):
        assert tensor.resize_(1000).shape == (1000,)


def test_a_repeated_call_never_gets_the_wrong_result_type():
    column, row, whole = randn(4, 1), randn(1, 5), torch.arange(4)
    for _ in range(3):
        for a, b in (column, row), (row, row), (column.float(), column), (whole, 0.5), (whole, 2):
            torch.testing.assert_close(xact.multiply(a, b), a * b, rtol=0, atol=0)
        for axis in 0, 1:
            torch.testing.assert_close(xact.sum(column * row, axis=axis), (column * row).sum(axis))


def test_several_large_results():
    a, b = randn(70_000), randn(70_000).flip(0)
    torch.testing.assert_close(twice(lambda: both(a, b)), (a.tanh() * b, b.exp(), a > b))


def test_promotion_is_torchs():
    dtypes = torch.bool, torch.uint8, torch.int64, torch.bfloat16, torch.float16, torch.float64
    for first in dtypes[1:]:
        for second in dtypes:
            a, b = torch.ones(2, dtype=first), torch.ones((), dtype=second)
            assert xact.multiply(a, b).dtype == (a * b).dtype


def test_integers_follow_the_default_dtype():
    whole = torch.arange(3)
    assert twice(lambda: xact.exp(whole)).dtype == torch.float32
    torch.set_default_dtype(torch.float64)
    try:
        assert twice(lambda: xact.exp(whole)).dtype == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


def test_subclasses_come_back():
    class Tagged(torch.Tensor):
        pass

    class Logged(torch.Tensor):
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            seen.append(func)
            return super().__torch_function__(func, types, args, kwargs)

    seen, x = [], randn(5)
    for cls in Tagged, Logged:
        y = twice(lambda cls=cls: xact.exp(x.as_subclass(cls)))
        assert type(y) is cls
        torch.testing.assert_close(y.as_subclass(torch.Tensor), x.exp())
    assert torch.exp in seen


def test_meta_tensors_and_mixed_devices():
    x = torch.empty(3, 4, device="meta", requires_grad=True)
    F.softmax(gate(x, torch.tensor(2.0))).sum().backward()
    assert x.grad.is_meta and x.grad.shape == (3, 4)
    with pytest.raises(ValueError, match="add: got arrays on two devices, meta and cpu"):
        xact.add(x, torch.ones(4))
    with pytest.raises(ValueError, match="exp: got arrays on two devices"):
        xact.exp(torch.ones(4), out=torch.empty(4, device="meta"))


def test_sparse_tensors_are_refused():
    xact.exp(torch.eye(2))
    with pytest.raises(TypeError, match="exp: expected a dense tensor"):
        xact.exp(torch.eye(2).to_sparse())


DIFFERENTIABLE = {
    "gelu": (F.gelu, [(2, 3)]),
    "parameter": (lambda x, alpha: F.elu(x, alpha=alpha), [(2, 3), ()]),
    "broadcast": (gate, [(2, 1), (3,)]),
    "tuple": (lambda a, b: both(a, b)[:2], [(2, 3), (3,)]),
    "softmax": (lambda x: F.softmax(x, axis=0), [(3, 2)]),
    "var": (lambda x: xact.var(x, axis=1), [(2, 3)]),
    "layer_norm": (lambda x, w, b: F.layer_norm(x, 3, w, b), [(2, 3), (3,), (3,)]),
    "inplace": (lambda x: F.silu(x * 2, inplace=True), [(3,)]),
    "out": (lambda x, y: xact.exp(x, out=y.clone()), [(3,), (3,)]),
}


@pytest.mark.parametrize("case", DIFFERENTIABLE)
def test_gradients_agree_with_finite_differences(case):
    f, shapes = DIFFERENTIABLE[case]
    args = [randn(*shape, grad=True) for shape in shapes]
    assert gradcheck(f, args, check_forward_ad=True, check_batched_grad=True)
    assert gradgradcheck(f, args, check_fwd_over_rev=True)


@pytest.mark.parametrize("f", [xact.exp, xact.abs, F.silu, xact.conj])
def test_complex_gradients(f):
    assert gradcheck(
        lambda z: f(z.conj()), randn(3, dtype=torch.complex128, grad=True), check_forward_ad=True
    )


def test_gradients_are_ours_in_the_tails():
    x = torch.tensor([17.0], requires_grad=True)
    F.sigmoid(x).backward()
    assert x.grad.item() == pytest.approx(np.exp(-17.0), rel=1e-6)
    assert torch.func.vmap(torch.func.grad(F.sigmoid))(x).item() == pytest.approx(np.exp(-17.0), rel=1e-6)


def test_a_write_invalidates_what_autograd_saved():
    for _ in range(2):
        x, factor = randn(3, grad=True), randn(3)
        product = x * factor
        F.relu_(factor)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            product.sum().backward()
    hidden = x * 2
    y = F.gelu(hidden)
    hidden.add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_writing_to_a_view_keeps_the_gradient_of_its_base():
    x = randn(6, grad=True)
    ours, theirs = x * 1, x * 1
    xact.exp(ours[:3], out=ours[1:4])
    theirs[1:4] = theirs[:3].clone().exp()
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(torch.autograd.grad(ours.sum(), x), torch.autograd.grad(theirs.sum(), x))


def test_forbidden_targets_are_left_unwritten():
    x, first = randn(4), torch.zeros(4, dtype=torch.float64)
    pair = xact.fuse(lambda a: (a + 1, a + 2))
    with torch.inference_mode():
        frozen = x.clone()
    leaf, one = x.clone().requires_grad_(), x[:1].clone()
    F.relu_(x.clone())
    for target, error in [
        (leaf, RuntimeError),
        (leaf[:], RuntimeError),
        (frozen, RuntimeError),
        (one.expand(4), ValueError),
    ]:
        before = target.detach().clone()
        with pytest.raises(error):
            F.relu_(target)
        with pytest.raises(error):
            pair(x, out=(first, target))
        assert torch.equal(target, before) and not first.any()
    with pytest.raises(ValueError, match="share memory"):
        pair(x, out=(first, first[:]))
    with torch.no_grad():
        assert F.relu_(leaf) is leaf
    assert torch.equal(leaf, x.relu())


def ours(x, w):
    hidden = F.leaky_relu(gate(x, w), 0.2, inplace=True)
    return xact.sum(F.log_softmax(F.layer_norm(F.gelu(hidden), x.shape[-1], w), dim=-1) * x, axis=-1)


def theirs(x, w):
    hidden = TF.leaky_relu(TF.silu(x) * w, 0.2)
    return (TF.log_softmax(TF.layer_norm(TF.gelu(hidden), x.shape[-1:], w), dim=-1) * x).sum(-1)


@pytest.mark.parametrize(
    "transform",
    [
        lambda f: torch.func.vmap(f, in_dims=(0, None)),
        lambda f: torch.func.vmap(torch.func.grad(f, argnums=1), in_dims=(0, None)),
        torch.func.jacrev,
        torch.func.jacfwd,
        torch.func.hessian,
    ],
    ids=["vmap", "per-sample grad", "jacrev", "jacfwd", "hessian"],
)
def test_func_transforms(transform):
    x, w = randn(2, 4), randn(4)
    torch.testing.assert_close(transform(ours)(x, w), transform(theirs)(x, w))


@pytest.mark.parametrize("backend", ["aot_eager", pytest.param("inductor", marks=pytest.mark.slow)])
def test_compile_makes_one_graph(backend):
    F.gelu(np.ones(3))  # from now on its entry point is generated code
    compiled = torch.compile(ours, backend=backend, fullgraph=True)
    for rows in 2, 3:  # the second call compiles for any number of rows
        args = randn(rows, 4, grad=True), randn(4, grad=True)
        got, expected = compiled(*args), theirs(*args)
        torch.testing.assert_close(got, expected)
        torch.testing.assert_close(
            torch.autograd.grad(got.sum(), args), torch.autograd.grad(expected.sum(), args)
        )


def test_compiled_code_tells_functions_and_parameters_apart():
    compiled = torch.compile(lambda f, x, c: f(x, c), backend="aot_eager", fullgraph=True)
    x = randn(3)
    add, multiply = xact.fuse(lambda a, c: a + c), xact.fuse(lambda a, c: a * c)
    for c in 2.0, 3.0:
        torch.testing.assert_close(compiled(add, x, c), x + c)
        torch.testing.assert_close(compiled(multiply, x, c), x * c)
    torch.testing.assert_close(torch.compile(F.mish, backend="eager", fullgraph=True)(x), TF.mish(x))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_compile_a_loss(dtype):
    x, labels = randn(2, 4, dtype=dtype, grad=True), torch.tensor([3, 0])
    got = torch.compile(F.cross_entropy, backend="eager", fullgraph=True)(x, labels)
    expected = TF.cross_entropy(x.double(), labels).to(dtype)
    torch.testing.assert_close(got, expected)
    torch.testing.assert_close(torch.autograd.grad(got, x), torch.autograd.grad(expected, x))


def test_export():
    class Model(torch.nn.Module):
        def forward(self, x, w):
            return ours(x, w)

    x, w = randn(2, 4), randn(4)
    exported = torch.export.export(Model(), (x, w)).module()
    torch.testing.assert_close(exported(x + 1, w), theirs(x + 1, w))


def test_repeated_calls_read_any_tensor_rightly():
    """From the second call on, tensors are read through DLPack and skip the checks."""
    base = torch.arange(24.0).reshape(4, 6)
    for view in (base[1:, 2:], base.T, base[2, 3], base[:0], base.bfloat16(), base.short(), base._neg_view()):
        for _ in range(3):
            torch.testing.assert_close(xact.negative(view), -view)
    for _ in range(3):
        lazy = torch._lazy_clone(base)
        xact.negative(lazy, out=lazy)
        assert (lazy[0, 1], base[0, 1]) == (-1, 1)
        xact.add(base, base)
        with pytest.raises(TypeError, match="two libraries"):
            xact.add(base, np.ones((4, 6), np.float32))
        with pytest.raises(TypeError, match="dense"):
            xact.negative(base.to_sparse())
