"""Teaches numba two vector types, and helps `lanes` write instructions for them in LLVM."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16

INT = ir.IntType(32)
FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
BITS = ir.VectorType(INT, WIDTH)
HALVES = ir.VectorType(ir.IntType(16), WIDTH)
DOUBLES = ir.VectorType(ir.DoubleType(), 4)


class _Vector(types.Type):  # type: ignore[misc]
    pass


LANES, QUAD = _Vector("lanes"), _Vector("quad")
register_model(_Vector)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, FLOATS if kind == LANES else DOUBLES)
)


def _define_operator(symbol: Any, opcode: str) -> None:
    type_callable(symbol)(lambda _: lambda a, b: a if isinstance(a, _Vector) and a == b else None)
    lower_builtin(symbol, _Vector, _Vector)(
        lambda context, builder, signature, values: getattr(builder, opcode)(*values)
    )


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def instruction(result: Any = None) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make `emit(builder, *values)` callable from kernels. Arrays arrive as data pointers.

    With no `result` type, it returns that of its first argument.
    """

    def define(emit: Callable[..., Any]) -> Callable[..., Any]:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(
                    signature.args[0], cgutils.unpack_tuple(builder, packed[0]), strict=True
                )
            ]
            return emit(builder, *values) or context.get_dummy_value()

        def declare(typing: Any, *kinds: Any) -> Any:
            return (result or kinds[0])(types.StarArgTuple.from_types(kinds)), generate

        declare.__name__ = emit.__name__
        declare.__doc__ = emit.__doc__
        defined: Callable[..., Any] = intrinsic(declare)
        return defined

    return define


def shuffle(builder: Any, a: Any, b: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(INT, len(picks))(picks))


def repeat(builder: Any, value: Any, count: int = WIDTH) -> Any:
    empty = ir.VectorType(value.type, count)(ir.Undefined)
    return shuffle(builder, builder.insert_element(empty, value, INT(0)), empty, [0] * count)


def _suffix(kind: Any) -> str:
    if isinstance(kind, ir.VectorType):
        return f"v{kind.count}{kind.element.intrinsic_name}"
    return str(kind.intrinsic_name)


def call_llvm(builder: Any, name: str, *values: Any, result: Any = None, tail: str = "") -> Any:
    result = result or values[0].type
    shape = ir.FunctionType(result, [value.type for value in values])
    name = f"llvm.{name}.{_suffix(result)}{tail}"
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), values)


def address_of(builder: Any, data: Any, offset: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(data, [offset]), kind.as_pointer())


def resize(builder: Any, value: Any, kind: Any) -> Any:
    if value.type == kind:
        return value
    return (builder.fpext if kind == DOUBLES else builder.fptrunc)(value, kind)


def load_four(builder: Any, data: Any, offset: Any, count: Any, element: Any) -> Any:
    """Up to `count` of four elements, and zeros for the rest, which are not read."""
    kind, places = ir.VectorType(element, 4), ir.VectorType(INT, 4)([0, 1, 2, 3])
    mask = builder.icmp_signed("<", places, repeat(builder, builder.trunc(count, INT), 4))
    address = address_of(builder, data, offset, kind)
    return call_llvm(
        builder, "masked.load", address, INT(4), mask, kind(None), result=kind, tail=".p0"
    )


def load_halves(builder: Any, data: Any, offset: Any) -> Any:
    return builder.load(address_of(builder, data, offset, HALVES), align=2)


def pack(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), ir.IntType(64))


def choose(builder: Any, comparison: str, a: Any, b: Any) -> Any:
    # Positive floats sort as their bits do, and more of the processor can compare integers.
    a, b = builder.bitcast(a, BITS), builder.bitcast(b, BITS)
    return builder.bitcast(builder.select(builder.icmp_signed(comparison, a, b), a, b), FLOATS)
