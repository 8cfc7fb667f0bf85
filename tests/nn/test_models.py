"""Models made of Layers: their structure, state, and training under torch and JAX."""

import collections
import copy
import pickle
import runpy
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
import safetensors.torch
import torch

import xact
from xact import nn

X = np.random.default_rng(0).normal(size=(3, 2)).astype(np.float32)
Pair = collections.namedtuple("Pair", "low high")


class Model(nn.Layer):
    """Holds things in every way, and does not call super().__init__()."""

    def __init__(self, seed=0):
        rng = np.random.default_rng(seed)
        self.first = nn.Linear(2, 2, rng=rng)
        self.blocks = [nn.Dropout(0.0), {"out": nn.Linear(2, 2, bias=False, rng=rng)}]
        self.blocks[1]["out"].weight = self.first.weight
        self.bounds = Pair(*rng.normal(size=(2, 2)).astype(np.float32).T)
        self.steps = np.array(seed)
        self.scale = 1 / np.sqrt(np.float32(4))
        self._offset = np.ones(2, np.float32)

    def forward(self, x):
        y = self.blocks[1]["out"](self.blocks[0](self.first(x)))
        return y * self.bounds.high * float(self.scale) + self.bounds.low + self._offset


KEYS = ["first.weight", "first.bias", "bounds.0", "bounds.1", "steps"]


def by_hand(state, x):
    weight, bias, low, high, _ = state.values()
    return (x @ weight.T + bias) @ weight.T * high / 2 + low + 1


def assert_same_state(a, b):
    assert list(a) == list(b)
    for name in a:
        np.testing.assert_array_equal(a[name], b[name], strict=True)


def test_attributes_become_parameters_and_children():
    model = Model()
    assert [name for name, _ in model.named_parameters()] == list(model.state_dict()) == KEYS
    assert next(model.parameters()) is model.first.weight
    assert [name for name, _ in model.named_children()] == ["first", "blocks.0", "blocks.1.out"]
    model.first.bias = None
    del model.bounds
    assert list(model.state_dict()) == ["first.weight", "steps"]


def test_nested_repr():
    assert repr(nn.Sequential(Model(), nn.ReLU6(), name="net")).splitlines() == [
        "Sequential(",
        "  name=net",
        "  (0): Model(",
        "    (first): Linear(in_features=2, out_features=2)",
        "    (blocks.0): Dropout(p=0.0)",
        "    (blocks.1.out): Linear(in_features=2, out_features=2, bias=False)",
        "  )",
        "  (1): ReLU6()",
        ")",
    ]


def test_a_link_to_the_parent_is_harmless():
    model = Model()
    model.first.owner = model
    assert list(model.state_dict()) == KEYS
    assert "(owner): ..." in repr(model)
    np.testing.assert_array_equal(nn.functional_call(model.eval(), {}, X), model(X))


def test_train_and_eval_reach_every_layer():
    model = Model()
    model._hidden = nn.Dropout()
    layers = [model, model.blocks[0], model.blocks[1]["out"], model._hidden]
    assert [layer.training for layer in layers] == [True] * 4
    assert model.eval() is model
    assert [layer.training for layer in layers] == [False] * 4
    assert model.train()._hidden.training


@pytest.mark.parametrize("store", [safetensors.numpy, safetensors.torch], ids=["numpy", "torch"])
def test_safetensors_round_trip_of_tied_and_strided_parameters(store):
    model, other = Model(), Model(1)
    if store is safetensors.torch:
        model.to(like=torch.ones(1))
        model.bounds = Pair(*torch.stack(model.bounds, 1).T)
    other.load_state_dict(store.load(store.save(model.state_dict())))
    assert_same_state(other.state_dict(), Model().state_dict())
    assert other.blocks[1]["out"].weight is other.first.weight
    assert type(other.bounds) is Pair


def test_a_failed_load_names_every_fault_and_changes_nothing():
    model, state = Model(), Model(1).state_dict()
    del state["first.bias"]
    state |= {"extra": X, "bounds.0": X, "bounds.1": [1, 2], "steps": np.array(0.5)}
    with pytest.raises(ValueError, match="load_state_dict") as caught:
        model.load_state_dict(state)
    assert str(caught.value).removeprefix("load_state_dict: ").split("; ") == [
        "unexpected key 'extra'",
        "missing key 'first.bias'",
        "'bounds.0' has shape (3, 2), not (2,)",
        "'bounds.1' is a list, not an array",
        "'steps' has dtype float64, which int64 cannot hold",
    ]
    assert_same_state(model.state_dict(), Model().state_dict())


def test_a_tied_parameter_loads_under_any_of_its_names():
    model, state = Model(), Model(1).state_dict()
    state["blocks.1.out.weight"] = state["first.weight"].copy()
    model.load_state_dict(state)
    state["blocks.1.out.weight"] += 1
    with pytest.raises(ValueError, match=r"'blocks\.1\.out\.weight' is tied to 'first\.weight'"):
        model.load_state_dict(state)
    del state["first.weight"]
    np.testing.assert_array_equal(model.load_state_dict(state).first.weight, state["blocks.1.out.weight"])


def test_loading_copies_and_converts_unless_told_to_assign():
    layer, state = nn.Linear(2, 3), {"weight": X, "bias": torch.ones(3, dtype=torch.bfloat16)}
    snapshot = layer.state_dict()
    layer.load_state_dict(state)
    assert_same_state(layer.state_dict(), {"weight": X, "bias": np.ones(3, np.float32)})
    assert not np.shares_memory(layer.weight, X)
    assert (snapshot["weight"] != X).any()
    layer.load_state_dict(state, assign=True)
    assert layer.weight is X
    assert layer.bias is state["bias"]


@pytest.mark.parametrize("dtype", [np.float64, ml_dtypes.bfloat16])
def test_to_moves_every_array_there_and_back(xp, dtype):
    model, x = Model(), xp.from_numpy(X.astype(dtype))
    wanted = {k: v.astype(dtype) if v.dtype.kind == "f" else v for k, v in model.state_dict().items()}
    assert model.to(like=x) is model
    assert_same_state({name: xp.to_numpy(array) for name, array in model.state_dict().items()}, wanted)
    assert xp.to_numpy(model._offset).dtype == dtype
    model.to(like=np.arange(3))
    assert_same_state(model.state_dict(), wanted)
    assert type(model.first.weight) is np.ndarray


@pytest.mark.parametrize("dtype", [xact.float64, np.float64, torch.float64, "float64"])
def test_to_takes_any_spelling_of_a_dtype(xp, dtype):
    model = Model().to(like=xp.from_numpy(X)).to(dtype=dtype)
    y = xp.to_numpy(model(xp.from_numpy(X.astype(float))))
    np.testing.assert_allclose(y, by_hand(Model().state_dict(), X.astype(float)), rtol=1e-12, strict=True)


@pytest.mark.parametrize("options", [{}, {"like": np.float32}, {"like": "cuda"}, {"dtype": np.int32}])
def test_to_refuses(options):
    with pytest.raises(TypeError, match="to: "):
        Model().to(**options)


def test_torch_parameters_stay_trainable_leaves():
    layer = nn.Linear(2, 3).to(like=torch.ones(1))
    layer.weight, layer.bias = torch.nn.Parameter(layer.weight), layer.bias.requires_grad_()
    layer.to(dtype=torch.float64).load_state_dict(nn.Linear(2, 3).state_dict())
    layer(torch.ones(5, 2, dtype=torch.float64)).sum().backward()
    assert isinstance(layer.weight, torch.nn.Parameter)
    assert layer.weight.grad.tolist() == [[5, 5]] * 3
    assert layer.bias.grad.tolist() == [5] * 3


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_copies_keep_ties_and_share_nothing(duplicate):
    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2), nn.Softshrink(0.01, name="a")).eval()
    model[1].weight = model[0].weight
    twin = duplicate(model)
    assert twin[1].weight is twin[0].weight
    assert not np.shares_memory(twin[0].weight, model[0].weight)
    assert (repr(twin), twin[2].training) == (repr(model), False)
    np.testing.assert_array_equal(twin(X), model(X))


def test_functional_call_under_torch_and_jax():
    model, state = Model(1), Model().state_dict()
    del state["steps"]
    for convert, grad in (torch.tensor, torch.func.grad), (jax.numpy.array, lambda f: jax.jit(jax.grad(f))):
        x, params = convert(X), {name: convert(array) for name, array in state.items()}
        before = dict(model.to(like=x).named_parameters())
        ours = grad(lambda params, x=x: (nn.functional_call(model, params, x) ** 2).sum())(params)
        wanted = grad(lambda p, x=x: (by_hand({k: p.get(k) for k in KEYS}, x) ** 2).sum())(params)
        for name in params:
            np.testing.assert_allclose(ours[name], wanted[name], rtol=1e-5)
        assert all(array is before[name] for name, array in model.named_parameters())


def test_functional_calls_in_threads_see_only_their_own_parameters():
    barrier = threading.Barrier(3, timeout=60)

    class Waits(nn.Layer):
        def forward(self):
            barrier.wait()
            seen = self.value
            barrier.wait()
            return int(seen)

    layer = Waits()
    layer.value = np.array(0)
    with ThreadPoolExecutor(2) as pool:
        calls = [pool.submit(nn.functional_call, layer, {"value": np.array(n)}) for n in (1, 2)]
        assert [layer(), *(call.result() for call in calls)] == [0, 1, 2]


def test_functional_call_names_a_wrong_key():
    with pytest.raises(ValueError, match="functional_call: unexpected key 'weigth'"):
        nn.functional_call(nn.Linear(2, 3), {"weigth": X}, X)


def test_models_compile_and_jit_whole():
    model = nn.Sequential(nn.Linear(2, 4), nn.LayerNorm(4), nn.GELU(), nn.Dropout(), nn.PReLU(4)).eval()
    wanted = model(X)
    compiled = torch.compile(model.to(like=torch.ones(1)), backend="aot_eager", fullgraph=True)
    np.testing.assert_allclose(compiled(torch.tensor(X)), wanted, atol=1e-4)
    x = jax.numpy.asarray(X)
    np.testing.assert_allclose(jax.jit(model.to(like=x))(x), wanted, atol=1e-4)


def test_gradients_of_shared_layers_and_tied_weights_are_summed():
    shared, last = nn.Linear(2, 2, rng=0), nn.Linear(2, 2, bias=False)
    last.weight = shared.weight
    model = nn.Sequential(shared, nn.ELU(inplace=True), nn.Sequential(shared, last))
    weight, bias = (torch.tensor(array, requires_grad=True) for array in shared.parameters())
    y = (torch.nn.functional.elu(torch.tensor(X) @ weight.T + bias) @ weight.T + bias) @ weight.T
    y.backward(torch.tensor(X))
    _, gradients = model.vjp(X)[1](X)
    assert list(gradients) == ["0.weight", "0.bias"]
    np.testing.assert_allclose(gradients["0.weight"], weight.grad, rtol=1e-5)
    np.testing.assert_allclose(gradients["0.bias"], bias.grad, rtol=1e-5)


def test_a_new_forward_does_not_inherit_the_old_gradient():
    class Scaled(nn.Linear):
        def forward(self, x, **options):
            return options["by"] * super().forward(x)

    layer = Scaled(2, 3, rng=0)
    np.testing.assert_array_equal(layer(X, by=2), 2 * nn.Linear(2, 3, rng=0)(X))
    with pytest.raises(NotImplementedError, match="Scaled has no vjp"):
        layer.vjp(X)
    with pytest.raises(NotImplementedError, match="LayerList has no forward"):
        nn.LayerList()(X)


def test_containers_behave_as_lists():
    a, b, c = nn.Linear(2, 2), nn.ReLU(), nn.PReLU()
    model = nn.Sequential(a).append(c).insert(-1, b)
    assert (list(model), len(model), model[-1]) == ([a, b, c], 3, c)
    np.testing.assert_array_equal(model[:2](X), np.maximum(a(X), 0))
    del model[0]
    model[0] = a
    assert list(model.state_dict()) == ["0.weight", "0.bias", "1.weight"]
    assert list(nn.LayerList(iter([a])).extend([b, c])[1:].state_dict()) == ["1.weight"]
    assert nn.Sequential()(X) is X


def test_the_digits_example_learns(tmp_path):
    example = runpy.run_path(Path(__file__).parents[2] / "examples" / "digits.py")
    trained, reloaded = example["run"](tmp_path / "digits.safetensors")
    assert trained == reloaded >= 0.96
