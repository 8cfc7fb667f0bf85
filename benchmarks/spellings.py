"""How each library writes each benchmarked function.

Spellings are source text, so that every library is timed by the same loop with no wrapper around it.
Operands are `x`, `y` and `z`, of the case's shape, `w` and `b`, as long as one row, `mask`, and
`labels`, one class for each row. `n` is the length of a row and `h` half of it.
"""

from typing import NamedTuple

Choices = str | tuple[str, ...]
"""Where there are several ordinary spellings, the fastest of each case counts."""


class Spelling(NamedTuple):
    xact: str
    numpy: Choices = ()
    torch: Choices = ()
    jax: Choices = ()
    onnx: Choices = ()
    numexpr: Choices = ()
    domain: str = "real"
    """A key of `inputs.DOMAINS`."""


def activation(name: str, numpy: Choices, onnx: str = "", **others: Choices) -> dict[str, Spelling]:
    usual = {"xact": f"F.{name}(x)", "torch": f"TF.{name}(x)", "jax": f"jax.nn.{name}(x)"}
    return {name: Spelling(numpy=numpy, onnx=f"r = {onnx}(x)" if onnx else (), **{**usual, **others})}


def standard(names: str, operands: str = "x", domain: str = "real") -> dict[str, Spelling]:
    """Functions that NumPy and JAX know by the same name."""
    return {
        name: Spelling(
            f"xact.{name}({operands})",
            f"np.{name}({operands})",
            f"torch.{TORCH_NAMES.get(name, name)}({operands})",
            f"jnp.{name}({operands})",
            f"r = {ONNX_NAMES.get(name, name.title())}({operands})",
            domain=domain,
        )
        for name in names.split()
    }


def reduction(name: str, axis: int | None, onnx: str = "", torch: str = "", of: str = "x") -> Spelling:
    along = "" if axis is None else f", axis={axis}"
    graph = f"r = {onnx}<keepdims=0>({of})"
    if axis is not None:
        graph = f"axes = Constant<value_ints=[{axis}]>()  r = {onnx}<keepdims=0>({of}, axes)"
    return Spelling(
        f"xact.{name}({of}{along})",
        f"{of}.{name}({along[2:]})" if name != "count_nonzero" else f"np.{name}({of}{along})",
        torch or f"torch.{name}({of}{along.replace('axis', 'dim')})",
        f"jnp.{name}({of}{along})",
        graph if onnx else (),
    )


def softmax(name: str, axis: int) -> Spelling:
    onnx = name.title().replace("_", "")
    calls = (f"{module}.{name}(x, {axis})" for module in ("F", "special", "torch", "jax.nn"))
    return Spelling(*calls, f"r = {onnx}<axis={axis}>(x)")


TORCH_NAMES = {"equal": "eq", "bitwise_invert": "bitwise_not", "conj": "conj_physical"}
ONNX_NAMES = {
    **{
        "negative": "Neg",
        "subtract": "Sub",
        "multiply": "Mul",
        "divide": "Div",
        "remainder": "Mod",
        "maximum": "Max",
    },
    **{"minimum": "Min", "isnan": "IsNaN", "isinf": "IsInf", "bitwise_invert": "BitwiseNot"},
    **{"greater_equal": "GreaterOrEqual", "less_equal": "LessOrEqual", "logical_not": "Not"},
    **{f"logical_{name}": name.title() for name in ("and", "or", "xor")},
    **{f"bitwise_{name}": f"Bitwise{name.title()}" for name in ("and", "or", "xor")},
}


def _gelu(x: str) -> tuple[str, ...]:
    return f"(t := {x}) * special.ndtr(t)", f"0.5 * (t := {x}) * (1 + special.erf(t * 0.7071067811865476))"


def _softplus(x: str) -> tuple[str, ...]:
    return f"np.logaddexp(0, {x})", f"np.log1p(np.exp({x}))"


_CENTRED = "(t := x - x.mean(-1, keepdims=True))"

ACTIVATIONS = {
    **activation("relu", "np.maximum(x, 0)", "Relu", torch="torch.relu(x)"),
    **activation("relu6", "np.clip(x, 0, 6)"),
    **activation("leaky_relu", "np.maximum(x, 0.01 * x)", "LeakyRelu"),
    **activation(
        "rrelu",
        "np.maximum(x, 11 / 48 * x)",
        "LeakyRelu<alpha=0.22916667>",
        jax="jax.nn.leaky_relu(x, 11 / 48)",
    ),
    **activation(
        "thresholded_relu",
        "np.where(x > 1, x, 0)",
        "ThresholdedRelu",
        torch="TF.threshold(x, 1, 0)",
        jax="jnp.where(x > 1, x, 0)",
    ),
    **activation("elu", "np.maximum(x, 0) + np.expm1(np.minimum(x, 0))", "Elu"),
    **activation("celu", "np.maximum(x, 0) + np.expm1(np.minimum(x, 0))", "Celu"),
    **activation(
        "selu",
        "1.0507009873554805 * np.maximum(x, 0) + 1.7580993408473768 * np.expm1(np.minimum(x, 0))",
        "Selu",
    ),
    **activation("gelu", _gelu("x"), "Gelu", jax="jax.nn.gelu(x, approximate=False)"),
    **activation(
        "gelu_tanh",
        "0.5 * x * (1 + np.tanh(0.7978845608028654 * (x + 0.044715 * x * x * x)))",
        'Gelu<approximate="tanh">',
        xact="F.gelu(x, True)",
        torch="TF.gelu(x, approximate='tanh')",
        jax="jax.nn.gelu(x, approximate=True)",
    ),
    "silu": Spelling(
        "F.silu(x)",
        ("x * special.expit(x)", "x / (1 + np.exp(-x))"),
        "TF.silu(x)",
        "jax.nn.silu(x)",
        "s = Sigmoid(x)  r = Mul(x, s)",
    ),
    **activation("mish", "x * np.tanh(np.log1p(np.exp(x)))", "Mish"),
    **activation(
        "sigmoid", ("special.expit(x)", "1 / (1 + np.exp(-x))"), "Sigmoid", torch="torch.sigmoid(x)"
    ),
    **activation("log_sigmoid", ("special.log_expit(x)", "-np.log1p(np.exp(-x))"), torch="TF.logsigmoid(x)"),
    **activation("softsign", "x / (1 + np.abs(x))", "Softsign", jax="jax.nn.soft_sign(x)"),
    **activation("softplus", _softplus("x"), "Softplus"),
    **activation("hardtanh", "np.clip(x, -1, 1)", jax="jax.nn.hard_tanh(x)"),
    **activation(
        "hardsigmoid",
        "np.clip(x / 6 + 0.5, 0, 1)",
        "HardSigmoid<alpha=0.16666667>",
        jax="jax.nn.hard_sigmoid(x)",
    ),
    **activation("hardswish", "x * np.clip(x + 3, 0, 6) / 6", "HardSwish", jax="jax.nn.hard_swish(x)"),
    **activation("hardshrink", "x * (np.abs(x) > 0.5)", "Shrink", jax="jnp.where(jnp.abs(x) > 0.5, x, 0)"),
    **activation(
        "softshrink", "x - np.clip(x, -0.5, 0.5)", "Shrink<bias=0.5>", jax="x - jnp.clip(x, -0.5, 0.5)"
    ),
    **activation("tanhshrink", "x - np.tanh(x)", jax="x - jnp.tanh(x)"),
}
ACTIVATIONS["swish"] = ACTIVATIONS["silu"]._replace(xact="F.swish(x)")

MATH = {
    **standard("exp expm1 sin cos tan atan sinh cosh tanh asinh square reciprocal abs negative sign"),
    **standard("ceil floor round trunc isnan isinf isfinite signbit"),
    **standard("log log2 log10 log1p sqrt", domain="positive"),
    **standard("asin acos atanh", domain="unit"),
    **standard("acosh", domain="above one"),
    **standard("add subtract multiply divide floor_divide remainder maximum minimum copysign", "x, y"),
    **standard("atan2 hypot logaddexp nextafter", "x, y"),
    **standard("equal not_equal less less_equal greater greater_equal", "x, y"),
    **standard("pow", "x, y", "positive"),
    **standard("where", "mask, x, y"),
    "positive": Spelling("xact.positive(x)", "np.positive(x)", "x.clone()"),
    "clip": Spelling("xact.clip(x, 1, 2)", "np.clip(x, 1, 2)", "torch.clip(x, 1, 2)", "jnp.clip(x, 1, 2)"),
    "erf": Spelling("xact.erf(x)", "special.erf(x)", "torch.erf(x)", "jax.lax.erf(x)", "r = Erf(x)"),
    "erfc": Spelling("xact.erfc(x)", "special.erfc(x)", "torch.erfc(x)", "jax.lax.erfc(x)"),
    "rsqrt": Spelling(
        "xact.rsqrt(x)", "1 / np.sqrt(x)", "torch.rsqrt(x)", "jax.lax.rsqrt(x)", domain="positive"
    ),
    "logit": Spelling(
        "xact.logit(x)",
        ("special.logit(x)", "np.log(x / (1 - x))"),
        "torch.logit(x)",
        "jax.scipy.special.logit(x)",
        domain="probability",
    ),
    "stanh": Spelling("xact.stanh(x)", *(f"1.7159 * {m}.tanh(0.67 * x)" for m in ("np", "torch", "jnp"))),
}

BITWISE = {
    **standard("bitwise_invert"),
    **standard("bitwise_and bitwise_or bitwise_xor", "x, y"),
    **standard("bitwise_left_shift bitwise_right_shift", "x, y", "shift"),
}

LOGICAL = {**standard("logical_not"), **standard("logical_and logical_or logical_xor", "x, y")}

ROWS = {
    "softmax": softmax("softmax", -1),
    "softmax_axis0": softmax("softmax", 0),
    "log_softmax": softmax("log_softmax", -1),
    "logsumexp": reduction("logsumexp", -1, "ReduceLogSumExp")._replace(
        numpy="np.log(np.exp(x - (t := x.max(-1, keepdims=True))).sum(-1)) + t[..., 0]",
        jax="jax.nn.logsumexp(x, -1)",
    ),
    "layer_norm": Spelling(
        "F.layer_norm(x, n, w, b)",
        f"{_CENTRED} / np.sqrt((t * t).mean(-1, keepdims=True) + 1e-5) * w + b",
        "TF.layer_norm(x, (n,), w, b)",
        "jax.nn.standardize(x, epsilon=1e-5) * w + b",
        "r = LayerNormalization(x, w, b)",
    ),
    "rms_norm": Spelling(
        "F.rms_norm(x, n, w)",
        "x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6) * w",
        "TF.rms_norm(x, (n,), w, 1e-6)",
        "x * jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-6) * w",
        "r = RMSNormalization<epsilon=0.000001>(x, w)",
    ),
}

OTHER_ROWS = {
    "softmin": Spelling("F.softmin(x)", "special.softmax(-x, -1)", "TF.softmin(x, -1)", "jax.nn.softmax(-x)"),
    "cross_entropy": Spelling(
        "F.cross_entropy(x, labels)",
        "-np.take_along_axis(special.log_softmax(x, -1), labels[:, None], -1).mean()",
        "TF.cross_entropy(x, labels)",
        "-jnp.take_along_axis(jax.nn.log_softmax(x), labels[:, None], -1).mean()",
        "r = SoftmaxCrossEntropyLoss(x, labels)",
    ),
    "glu": Spelling("F.glu(x)", "x[:, :h] / (1 + np.exp(-x[:, h:]))", "TF.glu(x)", "jax.nn.glu(x)"),
    "geglu": Spelling(
        "F.geglu(x, y)", f"{_gelu('x')[0]} * y", "TF.gelu(x) * y", "jax.nn.gelu(x, approximate=False) * y"
    ),
    "prelu": Spelling(
        "F.prelu(x, w)",
        "np.where(x > 0, x, w * x)",
        "TF.prelu(x, w)",
        "jnp.where(x > 0, x, w * x)",
        "r = PRelu(x, w)",
    ),
    "maxout": Spelling(
        "F.maxout(x, 2)",
        "np.maximum(x[:, ::2], x[:, 1::2])",
        "torch.maximum(x[:, ::2], x[:, 1::2])",
        "x.reshape(-1, h, 2).max(-1)",
    ),
}

FUSED = {
    "swiglu": Spelling(
        "F.swiglu(x)",
        "(t := x[:, :h]) / (1 + np.exp(-t)) * x[:, h:]",
        "TF.silu(x[:, :h]) * x[:, h:]",
        "jax.nn.silu(x[:, :h]) * x[:, h:]",
        "p, q = Split<axis=-1, num_outputs=2>(x)  s = Sigmoid(p)  t = Mul(p, s)  r = Mul(t, q)",
        "left / (1 + exp(-left)) * right",
    ),
    "bias_gelu": Spelling(
        "bias_gelu(x, b)",
        _gelu("x + b"),
        "TF.gelu(x + b)",
        "jax.nn.gelu(x + b, approximate=False)",
        "t = Add(x, b)  r = Gelu(t)",
    ),
    "chain": Spelling(
        "chain(x, b)",
        *(f"{module}.tanh(x * b + 1) * {module}.exp(-x * x)" for module in ("np", "torch", "jnp")),
        "one = Constant<value_float=1.0>()  p = Mul(x, b)  q = Add(p, one)  t = Tanh(q)"
        "  m = Neg(x)  s = Mul(m, x)  e = Exp(s)  r = Mul(t, e)",
        "tanh(x * b + 1) * exp(-x * x)",
    ),
    "gelu_backward": Spelling(
        "gelu_backward(x, y)",
        "y * (special.ndtr(x) + 0.3989422804014327 * x * np.exp(-0.5 * x * x))",
        "aten.gelu_backward.default(y, x)",
        "jax.vjp(lambda t: jax.nn.gelu(t, approximate=False), x)[1](y)[0]",
    ),
}

REDUCTIONS = {
    "sum": reduction("sum", None, "ReduceSum"),
    "sum_axis0": reduction("sum", 0, "ReduceSum"),
    "max_rows": reduction("max", -1, "ReduceMax", "torch.amax(x, -1)"),
    "var_rows": reduction("var", -1, torch="torch.var(x, -1, correction=0)"),
    "any_rows": reduction("any", -1, "ReduceMax", of="mask"),
}

OTHER_REDUCTIONS = {
    "sum_rows": reduction("sum", -1, "ReduceSum"),
    "prod_rows": reduction("prod", -1, "ReduceProd")._replace(domain="near one"),
    "max": reduction("max", None, "ReduceMax"),
    "min_axis0": reduction("min", 0, "ReduceMin", "torch.amin(x, 0)"),
    "mean_rows": reduction("mean", -1, "ReduceMean"),
    "std_axis0": reduction("std", 0, torch="torch.std(x, 0, correction=0)"),
    "all_rows": reduction("all", -1, "ReduceMin", of="mask"),
    "argmax_rows": reduction("argmax", -1)._replace(onnx="r = ArgMax<axis=-1, keepdims=0>(x)"),
    "argmin_axis0": reduction("argmin", 0)._replace(onnx="r = ArgMin<axis=0, keepdims=0>(x)"),
    "count_nonzero": reduction("count_nonzero", None),
}

ELEMENTWISE = {**ACTIVATIONS, **MATH, **BITWISE, **LOGICAL}
SPELLINGS = {**ELEMENTWISE, **ROWS, **OTHER_ROWS, **FUSED, **REDUCTIONS, **OTHER_REDUCTIONS}

LAYERS = {"relu": "ReLU", "gelu": "GELU", "silu": "SiLU", "sigmoid": "Sigmoid", "softplus": "Softplus"}
"""Layers that xact and torch know by the same name."""


def choices(spelled: Choices) -> tuple[str, ...]:
    return (spelled,) if isinstance(spelled, str) else spelled
