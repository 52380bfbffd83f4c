"""Integers in the vectors of `simd`.

A lane can hold a whole number of 32 bits, or a pair of 16 bits each. Pairs multiply twice as fast as floats.
"""

from typing import Any

from llvmlite import ir

from .simd import call_llvm, comparison, lanewise, reduction

_INT = ir.IntType(32)


def _ints(builder: Any, value: Any, bits: int = 32) -> Any:
    return builder.bitcast(value, ir.VectorType(ir.IntType(bits), value.type.count * 32 // bits))


def _lanes(builder: Any, a: Any, b: Any, chosen: range) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INT, len(chosen)), list(chosen)))


def _rounded(builder: Any, value: Any) -> Any:
    return builder.fptosi(call_llvm(builder, "rint", value), ir.VectorType(_INT, value.type.count))


def _extreme(builder: Any, sign: str, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_signed(sign, a, b), a, b)


def _greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.bitcast(_extreme(builder, ">", _ints(builder, a), _ints(builder, b)), a.type)


def _pair_up(builder: Any, a: Any, b: Any) -> Any:
    count = 2 * a.type.count
    both = _lanes(builder, _rounded(builder, a), _rounded(builder, b), range(count))
    return builder.bitcast(builder.trunc(both, ir.VectorType(ir.IntType(16), count)), a.type)


def _add_pairs(builder: Any, a: Any, b: Any, sums: Any) -> Any:
    count = 2 * a.type.count
    products = builder.mul(*(builder.sext(_ints(builder, v, 16), ir.VectorType(_INT, count)) for v in (a, b)))
    even, odd = (_lanes(builder, products, products, range(i, count, 2)) for i in (0, 1))
    return builder.bitcast(builder.add(builder.add(even, odd), _ints(builder, sums)), a.type)


def _pair_gaps(builder: Any, *limits: Any) -> Any:
    low, high, other_low, other_high = (_ints(builder, v, 16) for v in limits)
    gap = _extreme(builder, ">", builder.sub(low, other_high), builder.sub(other_low, high))
    return builder.bitcast(_extreme(builder, ">", gap, ir.Constant(gap.type, None)), limits[0].type)


def _tagged(builder: Any, values: Any, tags: Any, mask: Any) -> Any:
    own, tags, mask = (_ints(builder, v) for v in (values, tags, mask))
    return builder.bitcast(builder.xor(own, builder.and_(builder.xor(own, tags), mask)), values.type)


rounded = lanewise(1, lambda builder, a: builder.bitcast(_rounded(builder, a), a.type))
"""rounded(a): the nearest whole numbers, which must fit."""
as_floats = lanewise(1, lambda builder, a: builder.sitofp(_ints(builder, a), a.type))
maximum = lanewise(2, _greater)
most = reduction(_greater)
"""most(a): the greatest, as the bits of a float32."""
at_most = comparison(lambda builder, a, b: builder.icmp_signed("<=", _ints(builder, a), _ints(builder, b)))
tagged = lanewise(3, _tagged)
"""tagged(values, tags, mask): the values, with the tags' bits where the mask has ones.

The greatest of some values that have their numbers in their last bits tells which one it is.
"""
pair_up = lanewise(2, _pair_up)
"""pair_up(a, b): the lanes of a and then of b, rounded, as pairs."""
add_pairs = lanewise(3, _add_pairs)
"""add_pairs(a, b, sums): to each lane's whole number, add the dot product of its two pairs."""
pair_gaps = lanewise(4, _pair_gaps)
"""pair_gaps(low, high, other_low, other_high): for each entry of each pair, the gap between two ranges."""
