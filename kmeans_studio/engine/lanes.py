"""Sixteen float32 values as one numba value, for loops that must stay in vector registers.

LLVM maps the vector onto whatever the processor has. Offsets are flat and unchecked. After an
edit here, delete the compiled kernels (`*.nbi`): numba's cache does not notice it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from kmeans_studio.arrays import Array

WIDTH = 16

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_BITS = ir.VectorType(_INT, WIDTH)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _instruction(result: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make `emit(builder, *values)` callable from kernels. Arrays arrive as data pointers."""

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
            return result(types.StarArgTuple.from_types(kinds)), generate

        declare.__name__ = emit.__name__
        declare.__doc__ = emit.__doc__
        defined: Callable[..., Any] = intrinsic(declare)
        return defined

    return define


def _repeat(builder: Any, value: Any) -> Any:
    empty = ir.VectorType(value.type, WIDTH)(ir.Undefined)
    return builder.shuffle_vector(builder.insert_element(empty, value, _INT(0)), empty, _BITS(None))


def _call(builder: Any, name: str, *values: Any) -> Any:
    shape = ir.FunctionType(values[0].type, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), values)


def _address(builder: Any, data: Any, offset: Any) -> Any:
    return builder.bitcast(builder.gep(data, [offset]), _FLOATS.as_pointer())


def _pick(builder: Any, comparison: str, a: Any, b: Any) -> Any:
    # Positive floats sort as their bits do, and more of the processor can compare integers.
    a, b = builder.bitcast(a, _BITS), builder.bitcast(b, _BITS)
    return builder.bitcast(builder.select(builder.icmp_signed(comparison, a, b), a, b), _FLOATS)


def _narrow(builder: Any, value: Any, kind: Any) -> Any:
    return value if value.type == kind else builder.fptrunc(value, kind)


@_instruction(_LANES)
def splat(builder: Any, value: Any) -> Any:
    """A float in every lane."""
    return _repeat(builder, _narrow(builder, value, ir.FloatType()))


@_instruction(_LANES)
def splat_at(builder: Any, data: Any, offset: Any) -> Any:
    """One element of a float32 array in every lane."""
    return _repeat(builder, builder.load(builder.gep(data, [offset])))


@_instruction(_LANES)
def load(builder: Any, data: Any, offset: Any) -> Any:
    return builder.load(_address(builder, data, offset), align=4)


@_instruction(types.void)
def store(builder: Any, data: Any, offset: Any, lanes: Any) -> None:
    builder.store(lanes, _address(builder, data, offset), align=4)


@_instruction(_LANES)
def gather(
    builder: Any, data: Any, column: Any, offsets: Any, first: Any, origin: Any, scale: Any
) -> Any:
    """`(data[column + offsets[first + lane]] - origin) * scale`, in the precision of `data`."""
    base = builder.gep(data, [column])
    lanes = ir.VectorType(origin.type, WIDTH)(ir.Undefined)
    for lane in range(WIDTH):
        offset = builder.load(builder.gep(offsets, [builder.add(first, first.type(lane))]))
        lanes = builder.insert_element(lanes, builder.load(builder.gep(base, [offset])), _INT(lane))
    lanes = builder.fsub(lanes, _repeat(builder, origin))
    lanes = builder.fmul(lanes, _repeat(builder, _narrow(builder, scale, origin.type)))
    return _narrow(builder, lanes, _FLOATS)


@_instruction(_LANES)
def add(builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b)


@_instruction(_LANES)
def times(builder: Any, a: Any, b: Any) -> Any:
    return builder.fmul(a, b)


@_instruction(_LANES)
def times_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _call(builder, f"llvm.fmuladd.v{WIDTH}f32", a, b, c)


@_instruction(_LANES)
def root(builder: Any, lanes: Any) -> Any:
    return _call(builder, f"llvm.sqrt.v{WIDTH}f32", lanes)


@_instruction(_LANES)
def lesser(builder: Any, a: Any, b: Any) -> Any:
    """The minimum of positive values, where NaN is the largest."""
    return _pick(builder, "<", a, b)


@_instruction(_LANES)
def greater(builder: Any, a: Any, b: Any) -> Any:
    return _pick(builder, ">", a, b)


@_instruction(_LANES)
def tag(builder: Any, lanes: Any, keep: Any, number: Any) -> Any:
    """Keep the bits in `keep`, and write `number` in the low ones, to ride along with a minimum."""
    keep, number = (_repeat(builder, builder.trunc(value, _INT)) for value in (keep, number))
    bits = builder.or_(builder.and_(builder.bitcast(lanes, _BITS), keep), number)
    return builder.bitcast(bits, _FLOATS)


@_instruction(types.float64)
def fused(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """Scalar `a * b + c` with one rounding, which recovers what a product rounded away."""
    return _call(builder, "llvm.fma.f64", a, b, c)


@_instruction(types.uint16)
def shorten(builder: Any, value: Any) -> Any:
    """The top half of a float32: its value rounded towards zero."""
    bits = builder.bitcast(_narrow(builder, value, ir.FloatType()), _INT)
    return builder.trunc(builder.lshr(bits, _INT(16)), ir.IntType(16))


@_instruction(types.float32)
def widen(builder: Any, half: Any) -> Any:
    """The inverse of `shorten`."""
    return builder.bitcast(builder.shl(builder.zext(half, _INT), _INT(16)), ir.FloatType())


def widened(halves: Array) -> Array:
    """`widen` for a whole array, outside kernels."""
    return (halves.astype(np.uint32) << 16).view(np.float32)
