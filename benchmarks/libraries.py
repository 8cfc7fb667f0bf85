"""Each library at its best: for a case, the statements that could compute it, ready to be timed."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

from benchmarks import inputs
from benchmarks.cases import Case
from benchmarks.spellings import LAYERS, SPELLINGS, choices


class Statement(NamedTuple):
    source: str
    scope: dict[str, Any]
    to_numpy: Callable[[Any], np.ndarray] = np.asarray


def _with(source: str, keyword: str) -> str:
    return f"{source[:-1]}, {keyword})"


def _writes(case: Case, source: str) -> list[str]:
    """The forms of a single call that write where the case asks."""
    if case.call not in ("out", "inplace") or not re.fullmatch(r"[\w.]+\([^()]*\)", source):
        return []
    return [_with(source, "out=out" if case.call == "out" else "out=x")]


def _numpy_scope(case: Case) -> dict[str, Any]:
    arrays = inputs.view(case, inputs.operands(case), np)
    if case.call in ("out", "inplace"):
        arrays |= {"x": arrays["x"].copy(), "out": np.ones_like(arrays["x"])}
    return {"np": np, **inputs.sizes(case), **arrays}


def _torch_tensors(case: Case) -> dict[str, Any]:
    import torch

    def tensor(array: np.ndarray) -> Any:
        if array.dtype == ml_dtypes.bfloat16:
            return tensor(array.view(np.int16)).view(torch.bfloat16)
        return torch.from_numpy(array).clone()

    return inputs.view(case, {name: tensor(array) for name, array in inputs.operands(case).items()}, torch)


def _from_torch(tensor: Any) -> np.ndarray:
    import torch

    if tensor.dtype == torch.bfloat16:
        return tensor.view(torch.int16).numpy().view(ml_dtypes.bfloat16)
    return tensor.numpy()


def _chunked(x: np.ndarray) -> Any:
    import dask.array

    return dask.array.from_array(x, chunks=(len(x) // 8, -1), name=False)


def _function(case: Case, source: str, scope: dict[str, Any]) -> Callable[..., Any]:
    """`source` as a function of the case's operands."""
    return eval(f"lambda {', '.join(inputs.names(case))}: {source}", scope)


def copy(case: Case) -> Iterator[Statement]:
    """The physical limit: the first operand copied into memory that is already mapped, on one thread."""
    x = next(iter(inputs.view(case, inputs.operands(case), np).values()))
    yield Statement("out[...] = x", {"x": x, "out": np.ones_like(x)})


@cache
def _xact_scope() -> dict[str, Any]:
    import xact
    import xact.nn.functional as F

    return {
        "xact": xact,
        "F": F,
        "bias_gelu": xact.fuse(lambda x, b: F.gelu(x + b)),
        "chain": xact.fuse(lambda x, b: xact.tanh(x * b + 1) * xact.exp(-x * x)),
        "gelu_backward": xact.fuse(lambda x, dy: xact.derivative(F.gelu)(x) * dy),
    }


def xact(case: Case) -> Iterator[Statement]:
    source, scope = SPELLINGS[case.function].xact, {**_xact_scope(), **_numpy_scope(case)}
    if case.call == "tensor":
        yield Statement(source, scope | _torch_tensors(case), _from_torch)
    elif case.call == "dask":
        yield Statement(f"{source}.compute()", scope | {"x": _chunked(scope["x"])})
    elif case.call == "layer":
        yield Statement("layer(x)", scope | {"layer": getattr(scope["xact"].nn, LAYERS[case.function])()})
    elif case.call == "backward":
        _, pullback = eval(f"xact.vjp({source.replace('(', ', ', 1)}", scope)
        yield Statement("pullback(z)[0]", scope | {"pullback": pullback})
    else:
        yield Statement([*_writes(case, source), source][0], scope)


def numpy(case: Case) -> Iterator[Statement]:
    from scipy import special

    if case.call in ("backward", "tensor"):
        return
    scope = {"special": special, **_numpy_scope(case)}
    for source in choices(SPELLINGS[case.function].numpy):
        if case.call == "dask":
            blocks = {"x": _chunked(scope["x"]), "f": _function(case, source, scope)}
            yield Statement("x.map_blocks(f, dtype=x.dtype).compute()", blocks)
        elif case.dtype in ("float16", "bfloat16"):
            # NumPy's half loops are scalar and SciPy has none, so going through float32 can be faster.
            narrow = "(r.astype(x.dtype, copy=False) if (r := {}).dtype.kind in 'fV' else r)"
            widened = (
                f"{name}.astype(np.float32)" if name in "xywb" else name for name in inputs.names(case)
            )
            yield Statement(
                narrow.format(f"f({', '.join(widened)})"), scope | {"f": _function(case, source, scope)}
            )
            if source.count("(") == 1:
                yield Statement(
                    narrow.format(source) if "special" in source or " 0" in source else source, scope
                )
        else:
            for form in (source, *_writes(case, source)):
                yield Statement(form, scope | _numpy_scope(case))  # the last one may have changed x


def _torch_scope(case: Case) -> dict[str, Any]:
    import torch

    return {"torch": torch, "TF": torch.nn.functional, "aten": torch.ops.aten, **inputs.sizes(case)}


def torch(case: Case) -> Iterator[Statement]:
    import torch

    if case.call == "dask":
        return
    with torch.inference_mode(case.call != "backward"):
        tensors = _torch_tensors(case)
        scope = _torch_scope(case) | tensors
        for source in choices(SPELLINGS[case.function].torch):
            if case.call == "backward":
                leaves = [tensor.requires_grad_() for name, tensor in tensors.items() if name != "z"]
                scope |= {"result": eval(source, scope), "leaves": leaves, "grad": torch.autograd.grad}
                forms = ["grad(result, leaves, z, retain_graph=True)[0]"]
            elif case.call == "layer":
                scope["layer"], forms = getattr(torch.nn, LAYERS[case.function])(), ["layer(x)"]
            else:
                scope["out"] = torch.ones_like(tensors["x"]) if case.call == "out" else None
                forms = [source, *_writes(case, source)]
                forms += [source.replace("(", "_(", 1)] * (case.call == "inplace")
            for form in forms:
                fresh = _torch_tensors(case) if case.call == "inplace" else {}
                yield Statement(form, scope | fresh, _from_torch)


def torch_compile(case: Case) -> Iterator[Statement]:
    import torch

    torch.compiler.reset()
    with torch.inference_mode():
        tensors = _torch_tensors(case)
        for source in choices(SPELLINGS[case.function].torch):
            f = torch.compile(_function(case, source, _torch_scope(case)), dynamic=False, fullgraph=True)
            yield Statement(f"f({', '.join(tensors)})", {"f": f, **tensors}, _from_torch)


def jax(case: Case) -> Iterator[Statement]:
    import jax
    import jax.numpy as jnp

    if case.call in ("tensor", "dask"):
        return
    jax.config.update("jax_cpu_enable_async_dispatch", False)  # saves a hand-over to another thread
    arrays = {name: jnp.array(array) for name, array in inputs.operands(case).items()}
    for source in choices(SPELLINGS[case.function].jax):
        f = _function(case, source, {"jax": jax, "jnp": jnp, **inputs.sizes(case)})

        def traced(*args: Any, f: Callable[..., Any] = f) -> Any:
            # JAX has no views, so the layout is part of the jitted function.
            given = inputs.view(case, dict(zip(arrays, args, strict=True)), jnp)
            if case.call != "backward":
                return f(**given)
            dy = given.pop("z")
            return jax.vjp(lambda given: f(**given, z=None), given)[1](dy)[0]

        call = f"f({', '.join(arrays)})" + "['x']" * (case.call == "backward")
        yield Statement(f"{call}.block_until_ready()", {"f": jax.jit(traced), **arrays})


def onnx(case: Case) -> Iterator[Statement]:
    import onnxruntime
    from onnx import helper, parser

    if case.call in ("backward", "tensor", "dask") or case.dtype == "bfloat16":
        return
    feed = inputs.view(case, inputs.operands(case), np)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = int(case.threads == "one")  # 0 is its default
    for source in choices(SPELLINGS[case.function].onnx):
        model = parser.parse_model(f'<ir_version: 10, opset_import: ["": 23]> g () => () {{ {source} }}')
        for name, array in feed.items():
            element = helper.np_dtype_to_tensor_dtype(array.dtype)
            model.graph.input.append(helper.make_tensor_value_info(name, element, array.shape))
        model.graph.output.add(name="r")
        session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        yield Statement("run(names, feed)[0]", {"run": session.run, "names": ["r"], "feed": feed})


def numexpr(case: Case) -> Iterator[Statement]:
    import numexpr

    for source in choices(SPELLINGS[case.function].numexpr):
        arrays = inputs.view(case, inputs.operands(case), np)
        arrays |= zip(("left", "right"), np.split(arrays["x"], 2, axis=-1), strict=True)
        yield Statement(
            "evaluate(source, arrays)", {"evaluate": numexpr.evaluate, "source": source, "arrays": arrays}
        )


class Library(NamedTuple):
    title: str
    package: str
    statements: Callable[[Case], Iterator[Statement]]


LIBRARIES = {
    "xact": Library("xact", "xact", xact),
    "numpy": Library("NumPy/SciPy", "numpy", numpy),
    "torch": Library("PyTorch", "torch", torch),
    "jax": Library("JAX", "jax", jax),
    "onnx": Library("ONNX Runtime", "onnxruntime", onnx),
    "compile": Library("torch.compile", "torch", torch_compile),
    "numexpr": Library("numexpr", "numexpr", numexpr),
    "copy": Library("copy", "numpy", copy),
}
