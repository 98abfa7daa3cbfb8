"""Vector values for numba, for loops that must stay in the processor's vector registers.

*Lanes* are sixteen float32, one for each of sixteen points. A *quad* is four float64, columns of
one point. Both do arithmetic, and LLVM maps them onto whatever the processor has.
Offsets are flat and unchecked. After an edit here, delete the compiled kernels (`*.nbi`):
numba's cache does not notice it.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from kmeans_studio.engine.kernels.llvm import (
    BITS,
    DOUBLES,
    FLOATS,
    HALVES,
    INT,
    LANES,
    QUAD,
    address_of,
    call_llvm,
    choose,
    instruction,
    load_four,
    load_halves,
    pack,
    repeat,
    resize,
    shuffle,
)
from kmeans_studio.engine.kernels.llvm import WIDTH as WIDTH


@instruction(LANES)
def splat(builder: Any, value: Any) -> Any:
    """A float in every lane."""
    return repeat(builder, resize(builder, value, ir.FloatType()))


@instruction(LANES)
def splat_at(builder: Any, data: Any, offset: Any) -> Any:
    """One element of a float32 array in every lane."""
    return repeat(builder, builder.load(builder.gep(data, [offset])))


@instruction(LANES)
def load(builder: Any, data: Any, offset: Any) -> Any:
    return builder.load(address_of(builder, data, offset, FLOATS), align=4)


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
    starts = [builder.load(builder.gep(offsets, [INT(lane)])) for lane in range(WIDTH)]
    rows = [load_four(builder, base, start, count, element) for start in starts]
    centre = load_four(builder, origin, column, count, element)
    centre = shuffle(builder, centre, centre, [0, 1, 2, 3] * 4)
    scale = repeat(builder, resize(builder, scale, element))
    blocks = []
    for row in range(4):
        halves = [shuffle(builder, rows[at], rows[at + 4], [*range(8)]) for at in (row, row + 8)]
        block = builder.fsub(shuffle(builder, halves[0], halves[1], [*range(WIDTH)]), centre)
        blocks.append(resize(builder, builder.fmul(block, scale), FLOATS))

    def mix(a: Any, b: Any, *pattern: int) -> Any:
        return shuffle(builder, a, b, [at + pick for at in (0, 4, 8, 12) for pick in pattern])

    for low in (0, 2):
        a, b = (mix(blocks[at], blocks[at + 1], low, low + 16, low + 1, low + 17) for at in (0, 2))
        for t, lanes in enumerate((mix(a, b, 0, 1, 16, 17), mix(a, b, 2, 3, 18, 19)), low):
            at = builder.mul(builder.add(column, column.type(t)), column.type(WIDTH))
            builder.store(lanes, address_of(builder, to, at, FLOATS), align=4)


@instruction(LANES)
def look_up(builder: Any, table: Any, indices: Any, first: Any) -> Any:
    """`table[indices[first + lane]]`, of float32 by uint16."""
    lanes, base = FLOATS(ir.Undefined), builder.gep(indices, [first])
    for lane in map(INT, range(WIDTH)):
        index = builder.zext(builder.load(builder.gep(base, [lane])), ir.IntType(64))
        lanes = builder.insert_element(lanes, builder.load(builder.gep(table, [index])), lane)
    return lanes


@instruction(LANES)
def load_short(builder: Any, data: Any, offset: Any) -> Any:
    """Floats that `store_short` stored."""
    halves = load_halves(builder, data, offset)
    return builder.bitcast(builder.shl(builder.zext(halves, BITS), BITS([16] * WIDTH)), FLOATS)


@instruction(types.void)
def store_short(builder: Any, data: Any, offset: Any, lanes: Any) -> None:
    """Store the top half of each float as uint16, which rounds it towards zero."""
    bits = builder.lshr(builder.bitcast(lanes, BITS), BITS([16] * WIDTH))
    builder.store(builder.trunc(bits, HALVES), address_of(builder, data, offset, HALVES), align=2)


@instruction(types.void)
def copy_short(builder: Any, to: Any, offset: Any, source: Any, first: Any) -> None:
    """Copy sixteen uint16."""
    builder.store(
        load_halves(builder, source, first), address_of(builder, to, offset, HALVES), align=2
    )


@instruction(types.uint64)
def differ(builder: Any, data: Any, offset: Any, other: Any, first: Any) -> Any:
    """A bit for each of sixteen uint16 that is not the same in two arrays."""
    a, b = load_halves(builder, data, offset), load_halves(builder, other, first)
    return pack(builder, builder.icmp_unsigned("!=", a, b))


@instruction(types.uint16)
def shorten(builder: Any, value: Any) -> Any:
    """What `store_short` stores, for one float."""
    bits = builder.bitcast(resize(builder, value, ir.FloatType()), INT)
    return builder.trunc(builder.lshr(bits, INT(16)), ir.IntType(16))


@instruction(types.float32)
def widen(builder: Any, half: Any) -> Any:
    """The inverse of `shorten`."""
    return builder.bitcast(builder.shl(builder.zext(half, INT), INT(16)), ir.FloatType())


@instruction(types.uint64)
def not_positive(builder: Any, lanes: Any) -> Any:
    """A bit for each lane that is zero, negative or NaN."""
    return pack(builder, builder.fcmp_unordered("<=", lanes, FLOATS(None)))


@instruction()
def times_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return call_llvm(builder, "fmuladd", a, b, c)


@instruction()
def fused(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c` with one rounding, which recovers what a product rounded away. Floats too."""
    return call_llvm(builder, "fma", a, b, c)


@instruction()
def root(builder: Any, lanes: Any) -> Any:
    return call_llvm(builder, "sqrt", lanes)


@instruction()
def lesser(builder: Any, a: Any, b: Any) -> Any:
    """The minimum of positive lanes, where NaN is the largest."""
    return choose(builder, "<", a, b)


@instruction()
def greater(builder: Any, a: Any, b: Any) -> Any:
    return choose(builder, ">", a, b)


@instruction()
def tag(builder: Any, lanes: Any, mask: Any, tags: Any, at: Any) -> Any:
    """Drop the sign, and put `tags[at]` in the bits of `mask`, to ride along with a minimum."""
    keep = builder.sub(INT(0x7FFFFFFF), builder.trunc(mask, INT))
    bits = builder.and_(builder.bitcast(lanes, BITS), repeat(builder, keep))
    number = repeat(builder, builder.load(builder.gep(tags, [at])))
    return builder.bitcast(builder.or_(bits, number), FLOATS)


@instruction(types.void)
def store_tags(builder: Any, data: Any, offset: Any, lanes: Any, mask: Any) -> None:
    """Store the numbers that `tag` wrote, as uint16."""
    bits = builder.and_(builder.bitcast(lanes, BITS), repeat(builder, builder.trunc(mask, INT)))
    builder.store(builder.trunc(bits, HALVES), address_of(builder, data, offset, HALVES), align=2)


@instruction()
def pair_up(builder: Any, low: Any, high: Any, scale: Any) -> Any:
    """Two lanes times `scale`, rounded, as a pair of int16 in each lane."""
    # Adding this leaves the nearest integer in a float's low bits.
    magic = FLOATS([1.5 * 2**23] * WIDTH)
    low, high = (
        builder.bitcast(call_llvm(builder, "fmuladd", lanes, scale, magic), BITS)
        for lanes in (low, high)
    )
    low, high = builder.and_(low, BITS([0xFFFF] * WIDTH)), builder.shl(high, BITS([16] * WIDTH))
    return builder.bitcast(builder.or_(low, high), FLOATS)


@instruction()
def dot_pairs(builder: Any, pairs: Any, data: Any, offset: Any, sums: Any) -> Any:
    """Add to int32 `sums` each lane's pair times the pair at `offset` in an int16 array."""
    other = repeat(builder, builder.load(address_of(builder, data, offset, INT), align=2))
    short, wide = (ir.VectorType(ir.IntType(bits), 2 * WIDTH) for bits in (16, 32))
    products = builder.mul(*(builder.sext(builder.bitcast(x, short), wide) for x in (pairs, other)))
    halves = (shuffle(builder, products, products, [*range(at, 2 * WIDTH, 2)]) for at in (0, 1))
    # The fence stops LLVM from regrouping the sums, which would hide that this is one instruction.
    dots = call_llvm(builder, "arithmetic.fence", builder.bitcast(builder.add(*halves), FLOATS))
    sums = builder.add(builder.bitcast(dots, BITS), builder.bitcast(sums, BITS))
    return builder.bitcast(sums, FLOATS)


@instruction()
def counted(builder: Any, sums: Any) -> Any:
    """The int32 sums of `dot_pairs`, as floats."""
    return builder.sitofp(builder.bitcast(sums, BITS), FLOATS)


@instruction(QUAD)
def quad(builder: Any, value: Any) -> Any:
    """A float64, four times."""
    return repeat(builder, value, 4)


@instruction(QUAD)
def load_quad(builder: Any, data: Any, offset: Any, count: Any) -> Any:
    """`count` floats of either precision, at most four, and then zeros."""
    return resize(builder, load_four(builder, data, offset, count, data.type.pointee), DOUBLES)


@instruction(types.float64)
def total(builder: Any, values: Any) -> Any:
    """The sum of a quad."""
    pairs = builder.fadd(values, shuffle(builder, values, values, [2, 3, 0, 1]))
    return builder.fadd(*(builder.extract_element(pairs, INT(at)) for at in (0, 1)))


@instruction(types.void)
def prefetch(builder: Any, data: Any, offset: Any) -> None:
    """Start bringing an element into the cache. One that does not exist does no harm."""
    address = builder.bitcast(builder.gep(data, [offset]), cgutils.voidptr_t)
    shape = ir.FunctionType(ir.VoidType(), [address.type, INT, INT, INT])
    function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
    builder.call(function, [address, INT(0), INT(3), INT(1)])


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
    return pack(builder, builder.icmp_unsigned("!=", values, kind(None)))
