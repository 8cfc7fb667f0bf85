"""Primitives as LLVM instructions, on vectors of any width or on scalars."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir

from xact.backends.llvm.code import I1, I32, Code, Variable, Word
from xact.backends.llvm.soft import soften
from xact.dtypes import BOOL, FLOAT16, FLOAT32, FLOAT64, HALVES
from xact.graph.expand import expand, kernel_formula
from xact.graph.node import Node, walk

Values = dict[Node, ir.Value]
Escape = Callable[[Word], None]
"""Jumps away if its argument is true."""

_FLOAT_INSTRUCTIONS = {
    "add": "fadd",
    "subtract": "fsub",
    "multiply": "fmul",
    "divide": "fdiv",
    "negative": "fneg",
}
_FLOAT_INTRINSICS = {"abs": "fabs", "round": "rint"}
_INTEGER_INSTRUCTIONS = {
    "add": "add",
    "subtract": "sub",
    "multiply": "mul",
    "negative": "neg",
    "bitwise_and": "and_",
    "bitwise_or": "or_",
    "bitwise_xor": "xor",
    "bitwise_left_shift": "shl",
}
_SIGNED_OR_UNSIGNED = {"bitwise_right_shift": ("ashr", "lshr"), "quotient": ("sdiv", "udiv")}
_COMPARISONS = {"less": "<", "less_equal": "<=", "equal": "==", "not_equal": "!="}


def to_primitives(outputs: Iterable[Node], native: frozenset[str]) -> list[Node]:
    """Expand named operations, and the primitives that the target lacks (see `soften`)."""

    def rewrite(node: Node) -> Node | None:
        replacement = kernel_formula(node)
        return soften(node, native) if replacement is None else replacement

    return expand(outputs, rewrite)


def value_args(node: Node) -> Sequence[Node]:
    """The arguments whose values the node reads; the others only lend their shapes."""
    if node.op in ("length", "index"):
        return ()
    return node.args[:1] if node.op == "spread" else node.args


def usual_args(node: Node) -> Sequence[Node]:
    """The arguments that are computed before the node, outside any branch or loop of its own."""
    if node.op == "rarely":
        return node.args[0], node.args[2]
    return node.args[0].args if node.op == "iterate" else value_args(node)


def scalar_type(dtype: np.dtype) -> ir.Type:
    """The register type. Halves are only ever converted, so they are carried as their bits."""
    if dtype == BOOL:
        return I1
    return {FLOAT32: ir.FloatType(), FLOAT64: ir.DoubleType()}.get(dtype) or ir.IntType(8 * dtype.itemsize)


def suffix(type_: ir.Type) -> str:
    """How an overloaded intrinsic's name spells a type."""
    if isinstance(type_, ir.VectorType):
        return f"v{type_.count}{suffix(type_.element)}"
    return type_.intrinsic_name


class Literal(ir.FormattedConstant):  # type: ignore[misc]
    """A constant in LLVM's own words. llvmlite would spell out every lane, which slows compiling."""

    def __init__(self, type_: ir.Type, text: str) -> None:
        self.type, self.constant = type_, text


class Lowering:
    """Emits primitives `lanes` wide, or as scalars for None. A target overrides what it can do better."""

    def __init__(self, code: Code, lanes: int | None) -> None:
        self.code, self.builder, self.lanes = code, code.builder, lanes

    def widen(self, type_: ir.Type) -> ir.Type:
        return ir.VectorType(type_, self.lanes) if self.lanes else type_

    def type_of(self, dtype: np.dtype) -> ir.Type:
        return self.widen(scalar_type(dtype))

    def constant(self, value: Any, dtype: np.dtype) -> ir.Value:
        if dtype in HALVES:
            value = np.asarray(value, dtype).view(np.uint16).item()
        scalar = scalar_type(dtype)(value)
        return Literal(self.type_of(dtype), f"splat ({scalar})") if self.lanes else scalar

    def splat(self, scalar: ir.Value) -> ir.Value:
        if not self.lanes:
            return scalar
        vector = self.builder.insert_element(Literal(self.widen(scalar.type), "poison"), scalar, I32(0))
        return self.builder.shuffle_vector(vector, vector, self.widen(I32)(None))

    def any_lane(self, mask: ir.Value) -> ir.Value:
        if not self.lanes:
            return mask
        return self.code.intrinsic(f"llvm.vector.reduce.or.{suffix(mask.type)}", I1, mask)

    def emit(self, roots: Sequence[Node], values: Values, escape: Escape | None = None) -> list[ir.Value]:
        """Compute `roots`, adding to `values`, which must hold the inputs and any row primitives.

        With `escape`, rare paths are left out, and it is taken where a lane needs one.
        """
        nodes = [n for n in walk(roots, lambda n: () if n in values else usual_args(n)) if n not in values]
        unchecked = list(dict.fromkeys(node.args[0] for node in nodes if node.op == "rarely"))
        for node in nodes:
            while escape and unchecked and unchecked[0] in values:  # as early as possible, to waste little
                escape(self.code.word(self.any_lane(values[unchecked.pop(0)])))
            if node.op == "rarely" and escape:
                values[node] = values[node.args[2]]
            elif node.op == "rarely":
                values[node] = self._rarely(node, values)
            elif node.op == "iterate":
                values[node] = self._iterate(node, values)
            else:
                values[node] = self.primitive(node, [values[arg] for arg in value_args(node)])
        return [values[root] for root in roots]

    def _rarely(self, node: Node, values: Values) -> ir.Value:
        condition, usual = values[node.args[0]], values[node.args[2]]
        result = Variable(self.code, usual.type)
        result.set(usual)
        with self.builder.if_then(self.any_lane(condition), likely=False):
            (rare,) = self.emit(node.args[1:2], dict(values))
            result.set(self.builder.select(condition, rare, usual))
        return result.get()

    def _iterate(self, node: Node, values: Values) -> ir.Value:
        state, unfinished, step = node.args
        current = Variable(self.code, self.type_of(node.dtype))
        current.set(values[state.args[0]])
        with self.code.loop() as leave_if:
            inner = {**values, state: current.get()}
            (mask,) = self.emit([unfinished], inner)
            leave_if(self.code.word(self.any_lane(mask)) == 0)
            current.set(self.builder.select(mask, self.emit([step], inner)[0], inner[state]))
        return current.get()

    def primitive(self, node: Node, args: list[ir.Value]) -> ir.Value:
        builder, name = self.builder, str(node.op)
        match name:
            case "constant":
                return self.constant(node.attr, node.dtype)
            case "spread":
                return args[0]
            case "where":
                return builder.select(*args)
            case "bitcast":
                return builder.bitcast(args[0], self.type_of(node.dtype))
            case "cast":
                return self.cast(args[0], node.args[0].dtype, node.dtype)
            case "lookup":
                return self.lookup(node.attr, args[0], node.dtype)
        if node.args[0].dtype.kind == "f":
            return self.float_primitive(name, args)
        return self.integer_primitive(name, args, node.args[0].dtype)

    def float_primitive(self, name: str, args: list[ir.Value]) -> ir.Value:
        if name in _FLOAT_INSTRUCTIONS:
            return getattr(self.builder, _FLOAT_INSTRUCTIONS[name])(*args)
        if name in _COMPARISONS:
            compare = self.builder.fcmp_unordered if name == "not_equal" else self.builder.fcmp_ordered
            return compare(_COMPARISONS[name], *args)
        type_ = args[0].type
        return self.code.intrinsic(f"llvm.{_FLOAT_INTRINSICS.get(name, name)}.{suffix(type_)}", type_, *args)

    def integer_primitive(self, name: str, args: list[ir.Value], dtype: np.dtype) -> ir.Value:
        builder, signed = self.builder, dtype.kind == "i"
        if name in _COMPARISONS:
            return (builder.icmp_signed if signed else builder.icmp_unsigned)(_COMPARISONS[name], *args)
        if name in _SIGNED_OR_UNSIGNED:
            return getattr(builder, _SIGNED_OR_UNSIGNED[name][not signed])(*args)
        if name == "bitwise_invert":
            return builder.xor(args[0], self.constant(True if dtype == BOOL else -1, dtype))
        if name == "abs":
            negative = self.integer_primitive("less", [args[0], self.constant(0, dtype)], dtype)
            return builder.select(negative, builder.neg(args[0]), args[0])
        return getattr(builder, _INTEGER_INSTRUCTIONS[name])(*args)

    def cast(self, x: ir.Value, source: np.dtype, target: np.dtype) -> ir.Value:
        builder, type_ = self.builder, self.type_of(target)
        if source == FLOAT16:
            return builder.fpext(builder.bitcast(x, self.widen(ir.HalfType())), type_)
        if target == FLOAT16:
            return builder.bitcast(builder.fptrunc(x, self.widen(ir.HalfType())), type_)
        if target == BOOL:
            zero = self.constant(0, source)
            return (
                builder.fcmp_unordered("!=", x, zero)
                if source.kind == "f"
                else builder.icmp_signed("!=", x, zero)
            )
        if source == BOOL and target.kind == "f":
            return builder.select(x, self.constant(1, target), self.constant(0, target))
        wider = source == BOOL or target.itemsize > source.itemsize
        if source.kind == "f" and target.kind == "f":
            return builder.fpext(x, type_) if wider else builder.fptrunc(x, type_)
        if source.kind == "f":
            return self.settle((builder.fptosi if target.kind == "i" else builder.fptoui)(x, type_))
        if target.kind == "f":
            return (builder.sitofp if source.kind == "i" else builder.uitofp)(x, type_)
        if wider:
            return (builder.sext if source.kind == "i" else builder.zext)(x, type_)
        return builder.trunc(x, type_)

    def settle(self, value: ir.Value) -> ir.Value:
        """Turn the poison of an out-of-range conversion into some ordinary value."""
        frozen = ir.Instruction(self.builder.block, value.type, "freeze", [value])
        self.builder._insert(frozen)
        return frozen

    def table(self, entries: tuple[Any, ...], dtype: np.dtype) -> ir.GlobalVariable:
        module, type_ = self.builder.module, ir.ArrayType(scalar_type(dtype), len(entries))
        name = f"table{abs(hash((repr(entries), dtype)))}"
        if name not in module.globals:
            table = ir.GlobalVariable(module, type_, name)
            table.initializer, table.global_constant, table.linkage = type_(list(entries)), True, "internal"
        return module.globals[name]

    def lookup(self, entries: tuple[Any, ...], index: ir.Value, dtype: np.dtype) -> ir.Value:
        """One scalar look-up. Vector targets override this."""
        position = self.builder.and_(index, index.type(len(entries) - 1))
        return self.builder.load(self.builder.gep(self.table(entries, dtype), [I32(0), position]))
