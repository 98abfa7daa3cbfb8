"""Vector values for numba, for loops that must stay in the processor's vector registers.

*Lanes* are sixteen float32, one for each of sixteen points. A *quad* is four float64, columns of
one point. Both do arithmetic, and LLVM maps them onto whatever the processor has.
Offsets are flat and unchecked. After an edit here, delete the compiled kernels (`*.nbi`):
numba's cache does not notice it.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_BITS = ir.VectorType(_INT, WIDTH)
_HALVES = ir.VectorType(ir.IntType(16), WIDTH)
_DOUBLES = ir.VectorType(ir.DoubleType(), 4)


class _Vector(types.Type):  # type: ignore[misc]
    pass


_LANES, _QUAD = _Vector("lanes"), _Vector("quad")
register_model(_Vector)(
    lambda manager, kind: models.PrimitiveModel(
        manager, kind, _FLOATS if kind == _LANES else _DOUBLES
    )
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


def _shuffle(builder: Any, a: Any, b: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(_INT, len(picks))(picks))


def repeat(builder: Any, value: Any, count: int = WIDTH) -> Any:
    empty = ir.VectorType(value.type, count)(ir.Undefined)
    return _shuffle(builder, builder.insert_element(empty, value, _INT(0)), empty, [0] * count)


def _suffix(kind: Any) -> str:
    if isinstance(kind, ir.VectorType):
        return f"v{kind.count}{kind.element.intrinsic_name}"
    return str(kind.intrinsic_name)


def _call(builder: Any, name: str, *values: Any, result: Any = None, tail: str = "") -> Any:
    result = result or values[0].type
    shape = ir.FunctionType(result, [value.type for value in values])
    name = f"llvm.{name}.{_suffix(result)}{tail}"
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), values)


def address_of(builder: Any, data: Any, offset: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(data, [offset]), kind.as_pointer())


def _resize(builder: Any, value: Any, kind: Any) -> Any:
    if value.type == kind:
        return value
    return (builder.fpext if kind == _DOUBLES else builder.fptrunc)(value, kind)


def _load_four(builder: Any, data: Any, offset: Any, count: Any, element: Any) -> Any:
    """Up to `count` of four elements, and zeros for the rest, which are not read."""
    kind, places = ir.VectorType(element, 4), ir.VectorType(_INT, 4)([0, 1, 2, 3])
    mask = builder.icmp_signed("<", places, repeat(builder, builder.trunc(count, _INT), 4))
    address = address_of(builder, data, offset, kind)
    return _call(
        builder, "masked.load", address, _INT(4), mask, kind(None), result=kind, tail=".p0"
    )


def _halves(builder: Any, data: Any, offset: Any) -> Any:
    return builder.load(address_of(builder, data, offset, _HALVES), align=2)


def _pack(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), ir.IntType(64))


def _pick(builder: Any, comparison: str, a: Any, b: Any) -> Any:
    # Positive floats sort as their bits do, and more of the processor can compare integers.
    a, b = builder.bitcast(a, _BITS), builder.bitcast(b, _BITS)
    return builder.bitcast(builder.select(builder.icmp_signed(comparison, a, b), a, b), _FLOATS)


@instruction(_LANES)
def splat(builder: Any, value: Any) -> Any:
    """A float in every lane."""
    return repeat(builder, _resize(builder, value, ir.FloatType()))


@instruction(_LANES)
def splat_at(builder: Any, data: Any, offset: Any) -> Any:
    """One element of a float32 array in every lane."""
    return repeat(builder, builder.load(builder.gep(data, [offset])))


@instruction(_LANES)
def load(builder: Any, data: Any, offset: Any) -> Any:
    return builder.load(address_of(builder, data, offset, _FLOATS), align=4)


@instruction(types.void)
def store(builder: Any, data: Any, offset: Any, vector: Any) -> None:
    builder.store(vector, address_of(builder, data, offset, vector.type), align=4)


@instruction(types.void)
def transpose(
    builder: Any,
    data: Any,
    offsets: Any,
    first: Any,
    column: Any,
    count: Any,
    origin: Any,
    scale: Any,
    to: Any,
) -> None:
    """Store `(row - origin) * scale` for four columns of sixteen rows, as lanes for each column.

    The rows start at `offsets[first:]`. Only `count` columns are read, in the precision of `data`.
    """
    element = data.type.pointee
    base, offsets = builder.gep(data, [column]), builder.gep(offsets, [first])
    starts = [builder.load(builder.gep(offsets, [_INT(lane)])) for lane in range(WIDTH)]
    rows = [_load_four(builder, base, start, count, element) for start in starts]
    centre = _load_four(builder, origin, column, count, element)
    centre = _shuffle(builder, centre, centre, [0, 1, 2, 3] * 4)
    scale = repeat(builder, _resize(builder, scale, element))
    blocks = []
    for row in range(4):
        halves = [_shuffle(builder, rows[at], rows[at + 4], [*range(8)]) for at in (row, row + 8)]
        block = builder.fsub(_shuffle(builder, halves[0], halves[1], [*range(WIDTH)]), centre)
        blocks.append(_resize(builder, builder.fmul(block, scale), _FLOATS))

    def mix(a: Any, b: Any, *pattern: int) -> Any:
        return _shuffle(builder, a, b, [at + pick for at in (0, 4, 8, 12) for pick in pattern])

    for low in (0, 2):
        a, b = (mix(blocks[at], blocks[at + 1], low, low + 16, low + 1, low + 17) for at in (0, 2))
        for t, lanes in enumerate((mix(a, b, 0, 1, 16, 17), mix(a, b, 2, 3, 18, 19)), low):
            at = builder.mul(builder.add(column, column.type(t)), column.type(WIDTH))
            builder.store(lanes, address_of(builder, to, at, _FLOATS), align=4)


@instruction(_LANES)
def look_up(builder: Any, table: Any, indices: Any, first: Any) -> Any:
    """`table[indices[first + lane]]`, of float32 by uint16."""
    lanes, base = _FLOATS(ir.Undefined), builder.gep(indices, [first])
    for lane in map(_INT, range(WIDTH)):
        index = builder.zext(builder.load(builder.gep(base, [lane])), ir.IntType(64))
        lanes = builder.insert_element(lanes, builder.load(builder.gep(table, [index])), lane)
    return lanes


@instruction(_LANES)
def load_short(builder: Any, data: Any, offset: Any) -> Any:
    """Floats that `store_short` stored."""
    halves = _halves(builder, data, offset)
    return builder.bitcast(builder.shl(builder.zext(halves, _BITS), _BITS([16] * WIDTH)), _FLOATS)


@instruction(types.void)
def store_short(builder: Any, data: Any, offset: Any, lanes: Any) -> None:
    """Store the top half of each float as uint16, which rounds it towards zero."""
    bits = builder.lshr(builder.bitcast(lanes, _BITS), _BITS([16] * WIDTH))
    builder.store(builder.trunc(bits, _HALVES), address_of(builder, data, offset, _HALVES), align=2)


@instruction(types.void)
def copy_short(builder: Any, to: Any, offset: Any, source: Any, first: Any) -> None:
    """Copy sixteen uint16."""
    builder.store(
        _halves(builder, source, first), address_of(builder, to, offset, _HALVES), align=2
    )


@instruction(types.uint64)
def differ(builder: Any, data: Any, offset: Any, other: Any, first: Any) -> Any:
    """A bit for each of sixteen uint16 that is not the same in two arrays."""
    a, b = _halves(builder, data, offset), _halves(builder, other, first)
    return _pack(builder, builder.icmp_unsigned("!=", a, b))


@instruction(types.uint16)
def shorten(builder: Any, value: Any) -> Any:
    """What `store_short` stores, for one float."""
    bits = builder.bitcast(_resize(builder, value, ir.FloatType()), _INT)
    return builder.trunc(builder.lshr(bits, _INT(16)), ir.IntType(16))


@instruction(types.float32)
def widen(builder: Any, half: Any) -> Any:
    """The inverse of `shorten`."""
    return builder.bitcast(builder.shl(builder.zext(half, _INT), _INT(16)), ir.FloatType())


@instruction(types.uint64)
def not_positive(builder: Any, lanes: Any) -> Any:
    """A bit for each lane that is zero, negative or NaN."""
    return _pack(builder, builder.fcmp_unordered("<=", lanes, _FLOATS(None)))


@instruction()
def times_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _call(builder, "fmuladd", a, b, c)


@instruction()
def fused(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c` with one rounding, which recovers what a product rounded away. Floats too."""
    return _call(builder, "fma", a, b, c)


@instruction()
def root(builder: Any, lanes: Any) -> Any:
    return _call(builder, "sqrt", lanes)


@instruction()
def lesser(builder: Any, a: Any, b: Any) -> Any:
    """The minimum of positive lanes, where NaN is the largest."""
    return _pick(builder, "<", a, b)


@instruction()
def greater(builder: Any, a: Any, b: Any) -> Any:
    return _pick(builder, ">", a, b)


@instruction()
def tag(builder: Any, lanes: Any, mask: Any, tags: Any, at: Any) -> Any:
    """Drop the sign, and put `tags[at]` in the bits of `mask`, to ride along with a minimum."""
    keep = builder.sub(_INT(0x7FFFFFFF), builder.trunc(mask, _INT))
    bits = builder.and_(builder.bitcast(lanes, _BITS), repeat(builder, keep))
    number = repeat(builder, builder.load(builder.gep(tags, [at])))
    return builder.bitcast(builder.or_(bits, number), _FLOATS)


@instruction(types.void)
def store_tags(builder: Any, data: Any, offset: Any, lanes: Any, mask: Any) -> None:
    """Store the numbers that `tag` wrote, as uint16."""
    bits = builder.and_(builder.bitcast(lanes, _BITS), repeat(builder, builder.trunc(mask, _INT)))
    builder.store(builder.trunc(bits, _HALVES), address_of(builder, data, offset, _HALVES), align=2)


@instruction()
def pair_up(builder: Any, low: Any, high: Any, scale: Any) -> Any:
    """Two lanes times `scale`, rounded, as a pair of int16 in each lane."""
    # Adding this leaves the nearest integer in a float's low bits.
    magic = _FLOATS([1.5 * 2**23] * WIDTH)
    low, high = (
        builder.bitcast(_call(builder, "fmuladd", lanes, scale, magic), _BITS)
        for lanes in (low, high)
    )
    low, high = builder.and_(low, _BITS([0xFFFF] * WIDTH)), builder.shl(high, _BITS([16] * WIDTH))
    return builder.bitcast(builder.or_(low, high), _FLOATS)


@instruction()
def dot_pairs(builder: Any, pairs: Any, data: Any, offset: Any, sums: Any) -> Any:
    """Add to int32 `sums` each lane's pair times the pair at `offset` in an int16 array."""
    other = repeat(builder, builder.load(address_of(builder, data, offset, _INT), align=2))
    short, wide = (ir.VectorType(ir.IntType(bits), 2 * WIDTH) for bits in (16, 32))
    products = builder.mul(*(builder.sext(builder.bitcast(x, short), wide) for x in (pairs, other)))
    halves = (_shuffle(builder, products, products, [*range(at, 2 * WIDTH, 2)]) for at in (0, 1))
    # The fence stops LLVM from regrouping the sums, which would hide that this is one instruction.
    dots = _call(builder, "arithmetic.fence", builder.bitcast(builder.add(*halves), _FLOATS))
    sums = builder.add(builder.bitcast(dots, _BITS), builder.bitcast(sums, _BITS))
    return builder.bitcast(sums, _FLOATS)


@instruction()
def counted(builder: Any, sums: Any) -> Any:
    """The int32 sums of `dot_pairs`, as floats."""
    return builder.sitofp(builder.bitcast(sums, _BITS), _FLOATS)


@instruction(_QUAD)
def quad(builder: Any, value: Any) -> Any:
    """A float64, four times."""
    return repeat(builder, value, 4)


@instruction(_QUAD)
def load_quad(builder: Any, data: Any, offset: Any, count: Any) -> Any:
    """`count` floats of either precision, at most four, and then zeros."""
    return _resize(builder, _load_four(builder, data, offset, count, data.type.pointee), _DOUBLES)


@instruction(types.float64)
def total(builder: Any, values: Any) -> Any:
    """The sum of a quad."""
    pairs = builder.fadd(values, _shuffle(builder, values, values, [2, 3, 0, 1]))
    return builder.fadd(*(builder.extract_element(pairs, _INT(at)) for at in (0, 1)))


@instruction(types.int64)
def lowest_bit(builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, ir.IntType(1)(0))


@instruction(types.uint64)
def count_bits(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


@instruction(types.uint64)
def nonzero_bytes(builder: Any, data: Any, offset: Any) -> Any:
    """A bit for each of 64 bytes."""
    kind = ir.VectorType(ir.IntType(8), 64)
    values = builder.load(address_of(builder, data, offset, kind), align=1)
    return _pack(builder, builder.icmp_unsigned("!=", values, kind(None)))
