"""SIMD values for numba, for loops that must stay in the processor's vector registers.

There are three: sixteen float32, eight float32 (where many must be alive at once) and four
float64. Names that end in 8 or 4 make the last two. All do arithmetic lane by lane, in which a
number stands for a vector of itself, and LLVM maps them onto whatever the processor has.
Offsets into arrays are flat and unchecked.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from kmeans_studio.engine.kernels.jit import instruction

WIDTH = 16

INT = ir.IntType(32)
FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
BITS = ir.VectorType(INT, WIDTH)
HALVES = ir.VectorType(ir.IntType(16), WIDTH)
SHORTS = ir.VectorType(ir.IntType(16), 2 * WIDTH)
FLOATS8 = ir.VectorType(ir.FloatType(), 8)
BITS8 = ir.VectorType(INT, 8)
DOUBLES = ir.VectorType(ir.DoubleType(), 4)
_LANE_TAG = 0xFF


class _Vector(types.Type):  # type: ignore[misc]
    pass


F32X16, F32X8, F64X4 = _Vector("f32x16"), _Vector("f32x8"), _Vector("f64x4")
_LAYOUTS = {F32X16: FLOATS, F32X8: FLOATS8, F64X4: DOUBLES}
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _LAYOUTS[kind]))


def _define_operator(symbol: Any, opcode: str) -> None:
    def result(a: Any, b: Any) -> Any:
        return a if isinstance(a, _Vector) else b if isinstance(b, _Vector) else None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        layout = _LAYOUTS[signature.return_type]
        # TwoSum needs each float64 operation rounded by itself.
        flags = () if layout == DOUBLES else ("contract",)
        return getattr(builder, opcode)(*(_as(builder, x, layout) for x in values), flags=flags)

    type_callable(symbol)(lambda context: result)
    for kinds in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
        lower_builtin(symbol, *kinds)(emit)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _as(builder: Any, value: Any, layout: Any) -> Any:
    """A vector as it is, or a number in every lane."""
    if value.type == layout:
        return value
    convert = builder.sitofp if isinstance(value.type, ir.IntType) else builder.fptrunc
    return _repeat(builder, convert(value, layout.element), layout.count)


def _call(builder: Any, name: str, result: Any, *values: Any, fastmath: Any = ()) -> Any:
    shape = ir.FunctionType(result, [value.type for value in values])
    function = builder.module.globals.get(name) or ir.Function(builder.module, shape, name)
    return builder.call(function, values, fastmath=fastmath)


def _shuffle(builder: Any, a: Any, b: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(INT, len(picks))(picks))


def _repeat(builder: Any, value: Any, count: int = WIDTH) -> Any:
    empty = ir.VectorType(value.type, count)(ir.Undefined)
    return _shuffle(builder, builder.insert_element(empty, value, INT(0)), empty, [0] * count)


def _suffix(kind: Any) -> str:
    if isinstance(kind, ir.VectorType):
        return f"v{kind.count}{kind.element.intrinsic_name}"
    return str(kind.intrinsic_name)


def _call_llvm(builder: Any, name: str, *values: Any, result: Any = None, tail: str = "") -> Any:
    result = result or values[0].type
    return _call(builder, f"llvm.{name}.{_suffix(result)}{tail}", result, *values)


def _address_of(builder: Any, data: Any, offset: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(data, [offset]), kind.as_pointer())


def _resize(builder: Any, value: Any, kind: Any) -> Any:
    if value.type == kind:
        return value
    return (builder.fpext if kind == DOUBLES else builder.fptrunc)(value, kind)


def _load_four(builder: Any, data: Any, offset: Any, count: Any, element: Any) -> Any:
    """Up to `count` of four elements, and zeros for the rest, which are not read."""
    kind, places = ir.VectorType(element, 4), ir.VectorType(INT, 4)([0, 1, 2, 3])
    mask = builder.icmp_signed("<", places, _repeat(builder, builder.trunc(count, INT), 4))
    address = _address_of(builder, data, offset, kind)
    return _call_llvm(
        builder, "masked.load", address, INT(4), mask, kind(None), result=kind, tail=".p0"
    )


def _load_halves(builder: Any, data: Any, offset: Any) -> Any:
    return builder.load(_address_of(builder, data, offset, HALVES), align=2)


def _pack(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), ir.IntType(64))


def _choose(builder: Any, comparison: str, a: Any, b: Any) -> Any:
    # Positive floats sort as their bits do, and more of the processor can compare integers.
    a, b = builder.bitcast(a, BITS), builder.bitcast(b, BITS)
    return builder.bitcast(builder.select(builder.icmp_signed(comparison, a, b), a, b), FLOATS)


@instruction(F32X16)
def splat(builder: Any, value: Any) -> Any:
    """A number in every lane."""
    return _as(builder, value, FLOATS)


@instruction(F32X8)
def splat8(builder: Any, value: Any) -> Any:
    return _as(builder, value, FLOATS8)


@instruction(F64X4)
def splat4(builder: Any, value: Any) -> Any:
    return _as(builder, value, DOUBLES)


@instruction(F32X16)
def splat_at(builder: Any, data: Any, offset: Any) -> Any:
    """One element of a float32 array in every lane."""
    return _repeat(builder, builder.load(builder.gep(data, [offset])))


@instruction(F32X16)
def load(builder: Any, data: Any, offset: Any) -> Any:
    return builder.load(_address_of(builder, data, offset, FLOATS), align=4)


@instruction(F32X8)
def load8(builder: Any, data: Any, offset: Any) -> Any:
    return builder.load(_address_of(builder, data, offset, FLOATS8), align=4)


@instruction(F64X4)
def load4(builder: Any, data: Any, offset: Any, count: Any) -> Any:
    """`count` floats of either precision, at most four, and then zeros."""
    return _resize(builder, _load_four(builder, data, offset, count, data.type.pointee), DOUBLES)


@instruction(types.void)
def store4(builder: Any, data: Any, offset: Any, values: Any) -> None:
    """Four float64, in the precision of `data`."""
    values = _resize(builder, values, ir.VectorType(data.type.pointee, 4))
    builder.store(values, _address_of(builder, data, offset, values.type), align=4)


@instruction(types.void)
def store(builder: Any, data: Any, offset: Any, vector: Any) -> None:
    builder.store(vector, _address_of(builder, data, offset, vector.type), align=4)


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
    starts = [builder.load(builder.gep(offsets, [INT(lane)])) for lane in range(WIDTH)]
    rows = [_load_four(builder, base, start, count, element) for start in starts]
    centre = _load_four(builder, origin, column, count, element)
    centre = _shuffle(builder, centre, centre, [0, 1, 2, 3] * 4)
    scale = _repeat(builder, _resize(builder, scale, element))
    blocks = []
    for row in range(4):
        halves = [_shuffle(builder, rows[at], rows[at + 4], [*range(8)]) for at in (row, row + 8)]
        block = builder.fsub(_shuffle(builder, halves[0], halves[1], [*range(WIDTH)]), centre)
        blocks.append(_resize(builder, builder.fmul(block, scale), FLOATS))

    def mix(a: Any, b: Any, *pattern: int) -> Any:
        return _shuffle(builder, a, b, [at + pick for at in (0, 4, 8, 12) for pick in pattern])

    for low in (0, 2):
        a, b = (mix(blocks[at], blocks[at + 1], low, low + 16, low + 1, low + 17) for at in (0, 2))
        for t, lanes in enumerate((mix(a, b, 0, 1, 16, 17), mix(a, b, 2, 3, 18, 19)), low):
            at = builder.mul(builder.add(column, column.type(t)), column.type(WIDTH))
            builder.store(lanes, _address_of(builder, to, at, FLOATS), align=4)


@instruction(F32X16)
def look_up(builder: Any, table: Any, indices: Any, first: Any) -> Any:
    """`table[indices[first + lane]]`, of float32 by uint16."""
    lanes, base = FLOATS(ir.Undefined), builder.gep(indices, [first])
    for lane in map(INT, range(WIDTH)):
        index = builder.zext(builder.load(builder.gep(base, [lane])), ir.IntType(64))
        lanes = builder.insert_element(lanes, builder.load(builder.gep(table, [index])), lane)
    return lanes


@instruction(F32X16)
def load_short(builder: Any, data: Any, offset: Any) -> Any:
    """Floats that `store_short` stored."""
    halves = _load_halves(builder, data, offset)
    return builder.bitcast(builder.shl(builder.zext(halves, BITS), BITS([16] * WIDTH)), FLOATS)


@instruction(types.void)
def store_short(builder: Any, data: Any, offset: Any, lanes: Any) -> None:
    """Store each float as bfloat16, its top half, which rounds it towards zero."""
    bits = builder.lshr(builder.bitcast(lanes, BITS), BITS([16] * WIDTH))
    builder.store(builder.trunc(bits, HALVES), _address_of(builder, data, offset, HALVES), align=2)


@instruction(types.void)
def copy_short(builder: Any, to: Any, offset: Any, source: Any, first: Any) -> None:
    """Copy sixteen uint16."""
    builder.store(
        _load_halves(builder, source, first), _address_of(builder, to, offset, HALVES), align=2
    )


@instruction(types.uint64)
def differ(builder: Any, data: Any, offset: Any, other: Any, first: Any) -> Any:
    """A bit for each of sixteen uint16 that is not the same in two arrays."""
    a, b = _load_halves(builder, data, offset), _load_halves(builder, other, first)
    return _pack(builder, builder.icmp_unsigned("!=", a, b))


@instruction(types.uint16)
def shorten(builder: Any, value: Any) -> Any:
    """What `store_short` stores, for one float."""
    bits = builder.bitcast(_resize(builder, value, ir.FloatType()), INT)
    return builder.trunc(builder.lshr(bits, INT(16)), ir.IntType(16))


@instruction(types.float32)
def widen(builder: Any, half: Any) -> Any:
    """The inverse of `shorten`."""
    return builder.bitcast(builder.shl(builder.zext(half, INT), INT(16)), ir.FloatType())


@instruction(types.uint64)
def not_positive(builder: Any, lanes: Any) -> Any:
    """A bit for each lane that is zero, negative or NaN."""
    return _pack(builder, builder.fcmp_unordered("<=", lanes, FLOATS(None)))


@instruction()
def times_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _call_llvm(builder, "fmuladd", a, b, c)


@instruction()
def fused(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c` with one rounding, which recovers what a product rounded away. Floats too."""
    return _call_llvm(builder, "fma", a, b, c)


@instruction()
def root(builder: Any, lanes: Any) -> Any:
    return _call_llvm(builder, "sqrt", lanes)


@instruction()
def lesser(builder: Any, a: Any, b: Any) -> Any:
    """The minimum of positive lanes, where NaN is the largest."""
    return _choose(builder, "<", a, b)


@instruction()
def greater(builder: Any, a: Any, b: Any) -> Any:
    return _choose(builder, ">", a, b)


@instruction()
def tag(builder: Any, lanes: Any, mask: Any, tags: Any, at: Any) -> Any:
    """Drop the sign, and put `tags[at]` in the bits of `mask`, to ride along with a minimum."""
    keep = builder.sub(INT(0x7FFFFFFF), builder.trunc(mask, INT))
    bits = builder.and_(builder.bitcast(lanes, BITS), _repeat(builder, keep))
    number = _repeat(builder, builder.load(builder.gep(tags, [at])))
    return builder.bitcast(builder.or_(bits, number), FLOATS)


@instruction(types.void)
def store_tags(builder: Any, data: Any, offset: Any, lanes: Any, mask: Any) -> None:
    """Store the numbers that `tag` wrote, as uint16."""
    bits = builder.and_(builder.bitcast(lanes, BITS), _repeat(builder, builder.trunc(mask, INT)))
    builder.store(builder.trunc(bits, HALVES), _address_of(builder, data, offset, HALVES), align=2)


@instruction(F32X8)
def tag_lanes(builder: Any, values: Any, first: Any) -> Any:
    """Eight lanes, with their last eight bits replaced by `first`, `first + 1` and so on."""
    tags = builder.or_(_repeat(builder, builder.trunc(first, INT), 8), BITS8([*range(8)]))
    cleared = builder.and_(builder.bitcast(values, BITS8), BITS8([~_LANE_TAG] * 8))
    return builder.bitcast(builder.or_(cleared, tags), FLOATS8)


@instruction(types.int32)
def tag_of(builder: Any, value: Any) -> Any:
    """What `tag_lanes` wrote in one float."""
    return builder.and_(builder.bitcast(value, INT), INT(_LANE_TAG))


@instruction(F32X8)
def gather(builder: Any, data: Any, offset: Any, values: Any) -> Any:
    """`data[offset + tag]` for each tag that `tag_lanes` wrote."""
    first, found = builder.gep(data, [offset]), FLOATS8(None)
    tags = builder.and_(builder.bitcast(values, BITS8), BITS8([_LANE_TAG] * 8))
    for lane in map(INT, range(8)):
        value = builder.load(builder.gep(first, [builder.extract_element(tags, lane)]))
        found = builder.insert_element(found, value, lane)
    return found


@instruction()
def maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@instruction(F32X8)
def if_less(builder: Any, *values: Any) -> Any:
    """`if_less(a, b, then, otherwise)`, for each of eight lanes."""
    a, b, then, otherwise = (_as(builder, value, FLOATS8) for value in values)
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


@instruction(types.float32)
def least(builder: Any, values: Any) -> Any:
    """The minimum over float32 lanes, of which none is NaN."""
    name = f"llvm.vector.reduce.fmin.{_suffix(values.type)}"
    return _call(builder, name, ir.FloatType(), values, fastmath=("nnan", "nsz"))


@instruction(F32X8)
def least_of_rows(builder: Any, data: Any) -> Any:
    """`least` for each row of an (8, 16) float32 array, in far fewer steps."""

    def fold(a: Any, b: Any, picks: list[int], distance: int) -> Any:
        a, b = (_shuffle(builder, a, b, [at + step for at in picks]) for step in (0, distance))
        return builder.select(builder.fcmp_ordered("<", a, b), a, b)

    rows = [
        builder.load(_address_of(builder, data, INT(8 * at), FLOATS8), align=4) for at in range(16)
    ]
    rows = [fold(a, b, [*range(8)], 8) for a, b in zip(rows[::2], rows[1::2], strict=True)]
    rows = [fold(rows[at], rows[at + 4], [0, 1, 2, 3, 8, 9, 10, 11], 4) for at in range(4)]
    a, b = (fold(rows[at], rows[at + 1], [0, 1, 8, 9, 4, 5, 12, 13], 2) for at in (0, 2))
    return fold(a, b, [0, 2, 8, 10, 4, 6, 12, 14], 1)


@instruction()
def pair_up(builder: Any, low: Any, high: Any, scale: Any) -> Any:
    """Two lanes times `scale`, rounded, as a pair of int16 in each lane."""
    # Adding this leaves the nearest integer in a float's low bits.
    magic = FLOATS([1.5 * 2**23] * WIDTH)
    low, high = (
        builder.bitcast(_call_llvm(builder, "fmuladd", lanes, scale, magic), BITS)
        for lanes in (low, high)
    )
    low, high = builder.and_(low, BITS([0xFFFF] * WIDTH)), builder.shl(high, BITS([16] * WIDTH))
    return builder.bitcast(builder.or_(low, high), FLOATS)


@instruction()
def dot_pairs(builder: Any, pairs: Any, data: Any, offset: Any, sums: Any) -> Any:
    """Add to int32 `sums` each lane's pair times the pair at `offset` in an int16 array."""
    other = _repeat(builder, builder.load(_address_of(builder, data, offset, INT), align=2))
    dots = _dot_shorts(builder, builder.bitcast(pairs, SHORTS), builder.bitcast(other, SHORTS))
    sums = builder.add(dots, builder.bitcast(sums, BITS))
    return builder.bitcast(sums, FLOATS)


@instruction()
def counted(builder: Any, sums: Any) -> Any:
    """The int32 sums of `dot_pairs` or `add_shorts`, as floats."""
    return builder.sitofp(builder.bitcast(sums, BITS), FLOATS)


@instruction(types.float64)
def total(builder: Any, values: Any) -> Any:
    """The sum over the lanes, taken in pairs."""
    for distance in (8, 4, 2, 1):
        if distance < values.type.count:
            values = _add_across(builder, values, distance)
    return builder.fpext(builder.extract_element(values, INT(0)), ir.DoubleType())


def _add_across(builder: Any, values: Any, distance: int) -> Any:
    partners = [lane ^ distance for lane in range(values.type.count)]
    return builder.fadd(values, _shuffle(builder, values, values, partners))


@instruction()
def pair_totals(builder: Any, lanes: Any) -> Any:
    """In each lane, the sum over all that `dot_bytes` would send to the same int16 as it."""
    for distance in (8, 4, 1):
        lanes = _add_across(builder, lanes, distance)
    return lanes


@instruction(types.void)
def store_bytes(builder: Any, data: Any, offset: Any, lanes: Any) -> None:
    """Store the last eight bits of each lane."""
    kind = ir.VectorType(ir.IntType(8), WIDTH)
    bits = builder.trunc(builder.bitcast(lanes, BITS), kind)
    builder.store(bits, _address_of(builder, data, offset, kind), align=1)


@instruction()
def dot_bytes(builder: Any, signed: Any, data: Any, offset: Any, sums: Any) -> Any:
    """Multiply each lane's four int8 by the four uint8 at `offset`, and add them to `sums`.

    Each lane of `sums` is two int16, which take two products each and wrap around. The two
    products together must fit in an int16.
    """
    unsigned = _repeat(builder, builder.load(_address_of(builder, data, offset, INT), align=1))
    a, b = (builder.bitcast(x, ir.VectorType(ir.IntType(8), 64)) for x in (unsigned, signed))
    dots = _x86(builder, "avx512.pmaddubs.w.512", "avx2.pmadd.ub.sw", SHORTS, a, b)
    dots = dots or _dot_neighbours(builder, a, builder.lshr, b)
    return builder.bitcast(builder.add(dots, builder.bitcast(sums, SHORTS)), FLOATS)


@instruction()
def add_shorts(builder: Any, sums: Any, lanes: Any) -> Any:
    """Add to int32 `lanes` the two int16 that `dot_bytes` left in each lane of `sums`."""
    both = _dot_shorts(builder, builder.bitcast(sums, SHORTS), SHORTS([1] * 2 * WIDTH))
    return builder.bitcast(builder.add(both, builder.bitcast(lanes, BITS)), FLOATS)


def _dot_shorts(builder: Any, a: Any, b: Any) -> Any:
    dots = _x86(builder, "avx512.pmaddw.d.512", "avx2.pmadd.wd", BITS, a, b)
    return dots or _dot_neighbours(builder, a, builder.ashr, b)


def _dot_neighbours(builder: Any, a: Any, shift_right: Any, b: Any) -> Any:
    """On any processor: the products of two vectors of integers, summed in twos."""
    (a, c), (b, d) = _split(builder, a, shift_right), _split(builder, b, builder.ashr)
    return builder.add(builder.mul(a, b), builder.mul(c, d))


def _split(builder: Any, values: Any, shift_right: Any) -> tuple[Any, Any]:
    """The even integers of a vector and the odd ones, each twice as wide."""
    bits, count = values.type.element.width, values.type.count // 2
    kind = ir.VectorType(ir.IntType(2 * bits), count)
    pairs, half = builder.bitcast(values, kind), kind([bits] * count)
    return shift_right(builder.shl(pairs, half), half), shift_right(pairs, half)


def _x86(builder: Any, whole: str, half: str, result: Any, *values: Any) -> Any:
    """An AVX-512 instruction, or else an AVX2 one on each half, or else None."""
    if "+avx512bw" in builder.features:
        return _call(builder, f"llvm.x86.{whole}", result, *values)
    if "+avx2" not in builder.features:
        return None
    kind, size = ir.VectorType(result.element, result.count // 2), values[0].type.count // 2
    halves = []
    for at in (0, size):
        parts = (_shuffle(builder, x, x, [*range(at, at + size)]) for x in values)
        halves.append(_call(builder, f"llvm.x86.{half}", kind, *parts))
    return _shuffle(builder, halves[0], halves[1], [*range(result.count)])


@instruction(types.void)
def barrier(builder: Any) -> None:
    """Keeps what was stored in memory, where LLVM would carry it in registers that are needed."""
    builder.fence("seq_cst", "singlethread")


@instruction(types.void)
def prefetch(builder: Any, data: Any, offset: Any) -> None:
    """Start bringing an element into the cache. One that does not exist does no harm."""
    address = builder.bitcast(builder.gep(data, [offset]), ir.IntType(8).as_pointer())
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, INT(0), INT(3), INT(1))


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
    values = builder.load(_address_of(builder, data, offset, kind), align=1)
    return _pack(builder, builder.icmp_unsigned("!=", values, kind(None)))
