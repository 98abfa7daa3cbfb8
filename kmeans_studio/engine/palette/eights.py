"""Eight float32 as one numba value: eight ways to spell one pixel.

The trellis keeps many values alive, so it needs vectors half as wide as `engine.lanes`. A scalar
may stand for eight of itself. Offsets are flat and unchecked. After an edit here, delete the
compiled kernels (`*.nbi`).
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from kmeans_studio.engine.kernels.llvm import address_of, instruction, repeat

WIDTH = 8

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_BITS = ir.VectorType(_INT, WIDTH)
_TAG = 0xFF


class _Eight(types.Type):  # type: ignore[misc]
    pass


_EIGHT = _Eight("eight")
register_model(_Eight)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _eight(builder: Any, value: Any) -> Any:
    if value.type == _FLOATS:
        return value
    convert = builder.sitofp if isinstance(value.type, ir.IntType) else builder.fptrunc
    return repeat(builder, convert(value, ir.FloatType()), WIDTH)


def _define_operator(symbol: Any, opcode: str) -> None:
    @instruction(_EIGHT)
    def compute(builder: Any, a: Any, b: Any) -> Any:
        return getattr(builder, opcode)(_eight(builder, a), _eight(builder, b), flags=("contract",))

    overload(symbol)(lambda a, b: (lambda a, b: compute(a, b)) if _EIGHT in (a, b) else None)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")


@instruction(_EIGHT)
def spread(builder: Any, value: Any) -> Any:
    return _eight(builder, value)


@instruction(_EIGHT)
def if_less(builder: Any, *values: Any) -> Any:
    """`if_less(a, b, then, otherwise)`, lane by lane."""
    a, b, then, otherwise = (_eight(builder, value) for value in values)
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


@instruction(_EIGHT)
def load(builder: Any, data: Any, offset: Any) -> Any:
    return builder.load(address_of(builder, data, offset, _FLOATS), align=4)


@instruction(_EIGHT)
def tagged(builder: Any, values: Any, first: Any) -> Any:
    """With each one's last eight bits replaced by `first`, `first + 1` and so on.

    The tag survives comparisons, so a minimum says where it came from.
    """
    tags = builder.or_(repeat(builder, builder.trunc(first, _INT), WIDTH), _BITS([*range(WIDTH)]))
    cleared = builder.and_(builder.bitcast(values, _BITS), _BITS([~_TAG] * WIDTH))
    return builder.bitcast(builder.or_(cleared, tags), _FLOATS)


@instruction(types.int32)
def tag_of(builder: Any, value: Any) -> Any:
    return builder.and_(builder.bitcast(value, _INT), _INT(_TAG))


@instruction(_EIGHT)
def gather(builder: Any, data: Any, offset: Any, values: Any) -> Any:
    """`data[offset + tag]` for each one's tag."""
    first, found = builder.gep(data, [offset]), _FLOATS(None)
    tags = builder.and_(builder.bitcast(values, _BITS), _BITS([_TAG] * WIDTH))
    for lane in map(_INT, range(WIDTH)):
        value = builder.load(builder.gep(first, [builder.extract_element(tags, lane)]))
        found = builder.insert_element(found, value, lane)
    return found


@instruction(types.float32)
def least(builder: Any, values: Any) -> Any:
    shape, name = ir.FunctionType(ir.FloatType(), [_FLOATS]), "llvm.vector.reduce.fmin.v8f32"
    reduce = cgutils.get_or_insert_function(builder.module, shape, name)
    return builder.call(reduce, [values], fastmath=("nnan", "nsz"))
