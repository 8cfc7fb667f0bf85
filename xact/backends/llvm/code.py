"""Structured control flow over 64-bit words, so that generated loops read like Python."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

I1, I8, I32, I64 = (ir.IntType(bits) for bits in (1, 8, 32, 64))
VOID = ir.VoidType()


def _arithmetic(instruction: str, *, swap: bool = False) -> Callable[[Word, Any], Word]:
    def method(self: Word, other: Word | int) -> Word:
        pair = (self.ir, self.code.word(other).ir)
        return Word(self.code, getattr(self.code.builder, instruction)(*(pair[::-1] if swap else pair)))

    return method


def _comparison(symbol: str) -> Callable[[Word, Any], Word]:
    def method(self: Word, other: Word | int) -> Word:
        return self.code.word(self.code.builder.icmp_signed(symbol, self.ir, self.code.word(other).ir))

    return method


class Word:
    """A signed 64-bit value in generated code: a number, a truth value (0 or 1) or an address.

    `address[i]` reads or writes the i-th word at an address. Division is for non-negative values.
    """

    def __init__(self, code: Code, value: ir.Value) -> None:
        self.code, self.ir = code, value

    __add__ = __radd__ = _arithmetic("add")
    __mul__ = __rmul__ = _arithmetic("mul")
    __sub__, __rsub__ = _arithmetic("sub"), _arithmetic("sub", swap=True)
    __floordiv__, __rfloordiv__ = _arithmetic("udiv"), _arithmetic("udiv", swap=True)
    __mod__ = _arithmetic("urem")
    __and__, __or__, __xor__ = _arithmetic("and_"), _arithmetic("or_"), _arithmetic("xor")
    __lshift__, __rshift__ = _arithmetic("shl"), _arithmetic("ashr")
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    __eq__ = _comparison("==")  # type: ignore[assignment]
    __ne__ = _comparison("!=")  # type: ignore[assignment]

    def __bool__(self) -> bool:
        raise TypeError("use Code.when to branch on a generated value")

    def __getitem__(self, index: Word | int) -> Word:
        return Word(self.code, (self + 8 * index).load(I64, align=8))

    def __setitem__(self, index: Word | int, value: Word | int) -> None:
        (self + 8 * index).store(self.code.word(value).ir, align=8)

    def pointer(self, to: ir.Type) -> ir.Value:
        return self.code.builder.inttoptr(self.ir, to.as_pointer())

    def load(self, type_: ir.Type, align: int = 1) -> ir.Value:
        return self.code.builder.load(self.pointer(type_), align=align)

    def store(self, value: ir.Value, align: int = 1) -> ir.Instruction:
        return self.code.builder.store(value, self.pointer(value.type), align=align)

    def narrow(self, type_: ir.Type) -> ir.Value:
        return self.code.builder.trunc(self.ir, type_)

    def truth(self) -> ir.Value:
        if getattr(self.ir, "opname", None) == "zext" and self.ir.operands[0].type == I1:
            return self.ir.operands[0]
        return self.code.builder.icmp_signed("!=", self.ir, I64(0))

    def choose(self, yes: Word | int, no: Word | int) -> Word:
        code = self.code
        return Word(code, code.builder.select(self.truth(), code.word(yes).ir, code.word(no).ir))

    def at_most(self, limit: Word | int) -> Word:
        return (self > limit).choose(limit, self)

    def at_least(self, limit: Word | int) -> Word:
        return (self < limit).choose(limit, self)

    def pieces(self, size: Word | int) -> Word:
        """How many pieces of `size` cover this many."""
        return (self + size - 1) // size

    def atomic_load(self) -> Word:
        return Word(self.code, self.code.builder.load_atomic(self.pointer(I64), "seq_cst", 8))

    def atomic(self, operation: str, value: Word | int) -> Word:
        """Apply "add", "and", "xchg" and the like at this address, and return the old word."""
        builder = self.code.builder
        return Word(
            self.code, builder.atomic_rmw(operation, self.pointer(I64), self.code.word(value).ir, "seq_cst")
        )

    def compare_and_swap(self, old: Word | int, new: Word | int) -> Word:
        code = self.code
        result = code.builder.cmpxchg(self.pointer(I64), code.word(old).ir, code.word(new).ir, "seq_cst")
        return code.word(code.builder.extract_value(result, 1))


class Variable:
    """A mutable local of any IR type. `value` is the word it holds; `get` and `set` take raw IR values."""

    def __init__(self, code: Code, type_: ir.Type) -> None:
        self._code, self._slot = code, code.allocate(type_)

    def get(self) -> ir.Value:
        return self._code.builder.load(self._slot)

    def set(self, value: ir.Value) -> None:
        self._code.builder.store(value, self._slot)

    @property
    def value(self) -> Word:
        return Word(self._code, self.get())

    @value.setter
    def value(self, value: Word | int) -> None:
        self.set(self._code.word(value).ir)


class Record:
    """The words at an address, named by the fields of a NamedTuple class."""

    _address: Word
    _fields: Sequence[str]

    def __init__(self, address: Word, layout: Any) -> None:
        vars(self).update(_address=address, _fields=layout._fields)

    def at(self, field: str) -> Word:
        return self._address + 8 * self._fields.index(field)

    def __getattr__(self, field: str) -> Word:
        return self.at(field)[0]

    def __setattr__(self, field: str, value: Word | int) -> None:
        self.at(field)[0] = value


class Code:
    """The body of one function under construction."""

    def __init__(self, builder: ir.IRBuilder) -> None:
        self.builder = builder

    @classmethod
    def define(cls, module: ir.Module, name: str, n_args: int) -> tuple[Code, list[Word]]:
        """Start a function from words to a word, which is how C passes pointers and sizes."""
        function = ir.Function(module, ir.FunctionType(I64, [I64] * n_args), name)
        function.attributes.add("nounwind")
        code = cls(ir.IRBuilder(function.append_basic_block()))
        return code, [Word(code, arg) for arg in function.args]

    def word(self, value: Word | int | ir.Value) -> Word:
        if isinstance(value, Word):
            return value
        if isinstance(value, int):
            return Word(self, I64(int(value)))
        if value.type.is_pointer:
            return Word(self, self.builder.ptrtoint(value, I64))
        return Word(self, self.builder.zext(value, I64))

    def allocate(self, type_: ir.Type) -> ir.Value:
        entry = self.builder.function.entry_basic_block
        slot = ir.AllocaInstr(entry, type_, None, "")
        entry.instructions.insert(0, slot)
        self.builder.position_at_end(self.builder.block)
        return slot

    def scratch(self, n_bytes: int) -> Word:
        """The address of uninitialised stack memory, aligned to a cache line."""
        slot = self.allocate(ir.ArrayType(I8, n_bytes))
        slot.align = 64
        return self.word(slot)

    def variable(self, initial: Word | int) -> Variable:
        variable = Variable(self, I64)
        variable.value = initial
        return variable

    @contextmanager
    def when(self, condition: Word, likely: bool | None = None) -> Iterator[None]:
        with self.builder.if_then(condition.truth(), likely):
            yield

    def either(self, condition: Word, likely: bool | None = None) -> Any:
        """`with code.either(c) as (yes, no):`, then `with yes:` and `with no:`."""
        return self.builder.if_else(condition.truth(), likely)

    @contextmanager
    def loop(self) -> Iterator[Callable[[Word], None]]:
        """Repeat the body. The value is a function that leaves the loop if its argument is true."""
        builder = self.builder
        top, end = builder.append_basic_block(), builder.append_basic_block()

        def leave_if(condition: Word) -> None:
            rest = builder.append_basic_block()
            builder.cbranch(condition.truth(), end, rest)
            builder.position_at_end(rest)

        builder.branch(top)
        builder.position_at_end(top)
        yield leave_if
        builder.branch(top)
        builder.position_at_end(end)

    @contextmanager
    def range(self, start: Word | int, stop: Word | int, step: Word | int = 1) -> Iterator[Word]:
        counter = self.variable(start)
        with self.loop() as leave_if:
            index = counter.value
            leave_if(index >= stop)
            yield index
            counter.value = index + step

    def ret(self, value: Word | int = 0) -> None:
        self.builder.ret(self.word(value).ir)

    def call(self, target: str | Word | int, *args: Word | int, returns: ir.Type = I64) -> Word:
        """Call a function of this module by name, or any C function by address."""
        values = [self.word(arg).ir for arg in args]
        if isinstance(target, str):
            function = self.builder.module.get_global(target)
        else:
            function = self.word(target).pointer(ir.FunctionType(returns, [I64] * len(args)))
        result = self.builder.call(function, values)
        return self.word(result if isinstance(returns, ir.IntType) else self.builder.bitcast(result, I64))

    def intrinsic(self, name: str, returns: ir.Type, *args: ir.Value) -> ir.Value:
        module = self.builder.module
        if name not in module.globals:
            ir.Function(module, ir.FunctionType(returns, [arg.type for arg in args]), name)
        return self.builder.call(module.globals[name], args)
