# mypy: ignore-errors
"""Eight float32 values side by side, for kernels that the compiler can't vectorise alone.

They add, subtract and multiply like numbers, with each other and with scalars.
"""

import operator

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 8

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTS = ir.VectorType(_INT, WIDTH)
_TAG = 0xFF


class _LanesType(types.Type):
    pass


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _spread(builder, value):
    empty = ir.Constant(ir.VectorType(value.type, WIDTH), None)
    return builder.shuffle_vector(builder.insert_element(empty, value, _INT(0)), empty, _INTS(None))


def _on_lanes(build, *kinds):
    """An intrinsic's signature and body. `build` gets every argument as lanes."""

    def generate(context, builder, signature, values):
        return build(
            builder,
            *(
                value
                if kind == _lanes
                else _spread(builder, context.cast(builder, value, kind, types.float32))
                for value, kind in zip(values, kinds, strict=True)
            ),
        )

    return _lanes(*kinds), generate


def _address(context, builder, kind, array, at):
    return builder.gep(context.make_array(kind)(context, builder, array).data, [at])


def _arithmetic(operation, instruction):
    def build(builder, a, b):
        return getattr(builder, instruction)(a, b, flags=("contract",))

    @intrinsic
    def compute(typing, a, b):
        return _on_lanes(build, a, b)

    @overload(operation)
    def _(a, b):
        return (lambda a, b: compute(a, b)) if _lanes in (a, b) else None


_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")


@intrinsic
def spread(typing, value):
    return _on_lanes(lambda builder, lanes: lanes, value)


@intrinsic
def if_less(typing, a, b, then, otherwise):
    def build(builder, a, b, then, otherwise):
        return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)

    return _on_lanes(build, a, b, then, otherwise)


@intrinsic
def load(typing, array, at):
    """From a contiguous float32 array, as if it were flat. Nothing is checked."""

    def generate(context, builder, signature, values):
        address = _address(context, builder, array, *values)
        return builder.load(builder.bitcast(address, _FLOATS.as_pointer()), align=4)

    return _lanes(array, types.intp), generate


@intrinsic
def store(typing, array, at, lanes):
    def generate(context, builder, signature, values):
        address = _address(context, builder, array, *values[:2])
        builder.store(values[2], builder.bitcast(address, _FLOATS.as_pointer()), align=4)

    return types.none(array, types.intp, _lanes), generate


@intrinsic
def tagged(typing, lanes, first):
    """Each lane with its last eight bits replaced by `first`, `first + 1` and so on.

    The tag survives comparisons, so a minimum says where it came from.
    """

    def generate(context, builder, signature, values):
        tags = builder.or_(_spread(builder, values[1]), _INTS(list(range(WIDTH))))
        cleared = builder.and_(builder.bitcast(values[0], _INTS), _INTS([~_TAG] * WIDTH))
        return builder.bitcast(builder.or_(cleared, tags), _FLOATS)

    return _lanes(_lanes, types.int32), generate


@intrinsic
def gather(typing, array, at, lanes):
    """`array.flat[at + tag]` for each lane's tag."""

    def generate(context, builder, signature, values):
        first = _address(context, builder, array, *values[:2])
        tags = builder.and_(builder.bitcast(values[2], _INTS), _INTS([_TAG] * WIDTH))
        found = _FLOATS(None)
        for lane in map(_INT, range(WIDTH)):
            value = builder.load(builder.gep(first, [builder.extract_element(tags, lane)]))
            found = builder.insert_element(found, value, lane)
        return found

    return _lanes(array, types.intp, _lanes), generate


@intrinsic
def least(typing, lanes):
    def generate(context, builder, signature, values):
        kind = ir.FunctionType(ir.FloatType(), [_FLOATS])
        name = f"llvm.vector.reduce.fmin.v{WIDTH}f32"
        reduce = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(reduce, values, fastmath=("nnan", "nsz"))

    return types.float32(_lanes), generate


@intrinsic
def tag_of(typing, value):
    def generate(context, builder, signature, values):
        return builder.and_(builder.bitcast(values[0], _INT), _INT(_TAG))

    return types.int32(types.float32), generate
