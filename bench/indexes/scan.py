"""The exact search of many vectors, which never holds their matrix of scores.

Products are taken of 16-bit integers, twice as fast as floats. Their rounding has a known bound, so the few
that come near a probe's mate or its shortlist are scored again in double precision, and none is misplaced.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from .. import wholes
from ..parallel import map_threads, thread_count
from ..simd import aligned, empty, inline, kernel, lanewise, load16, lowest_bit, repeat16, store

Floats = NDArray[np.float32]
_GROUP, _STEP, _TILE = 32, 4, 128
"""Probes and references whose sums stay in registers; references that stay in the nearest cache."""
_MOST_PROBES, _BLOCK = 2048, 2**16
_LEAST, _MOST = -(2**31), 2**31 - 1


def scan(
    probes: Floats, gallery: Floats, mates: NDArray[np.intp], count: int, euclidean: bool
) -> tuple[NDArray[np.int32], Floats, NDArray[np.int64]]:
    """Search by inner product or, if `euclidean`, by minus the distance. `mates` are rows, or -1 for none.

    Returns the rows and the scores, probes × (1 + `count`), of the mate and then the best others; and how
    many others reach the mate's score. An empty place has the row -1 and the score NaN.
    """
    probes, gallery = np.ascontiguousarray(probes, np.float32), np.ascontiguousarray(gallery, np.float32)
    centre = np.zeros(gallery.shape[1], np.float32)
    if euclidean:  # Distances do not change, and shorter vectors lose less in rounding.
        centre[:] = gallery[:: 1 + len(gallery) // 1024].mean(axis=0, dtype=np.float64)
    longest = max(_longest(probes, centre), _longest(gallery, centre))
    scale = 32000 / longest if longest else 1.0
    rows = np.full((len(probes), 1 + count), -1, np.int32)
    scores, ahead = np.full(rows.shape, -np.inf, np.float32), np.zeros(len(probes), np.int64)
    rows[:, 0] = mates
    size = min(_MOST_PROBES, _GROUP * -(-len(probes) // (_GROUP * thread_count())))

    def search(start: int) -> None:
        part = slice(start, start + size)
        packed, found = _packed(probes[part], centre, scale), (rows[part], scores[part], ahead[part])
        for first in range(0, len(gallery), _BLOCK):  # Ctrl-C is heard between blocks.
            _scan(probes[part], packed, gallery, first, centre, scale, euclidean, *found)

    map_threads(search, range(0, len(probes), size))
    scores[rows < 0] = np.nan
    return rows, scores, ahead


def _packed(probes: Floats, centre: Floats, scale: float) -> Floats:
    """groups × pairs of entries × the probes of a group, in 16 bits an entry."""
    groups, pairs = -(-len(probes) // _GROUP), -(-probes.shape[1] // 2)
    rounded = np.zeros((groups * _GROUP, 2 * pairs), np.int16)
    rounded[: len(probes), : probes.shape[1]] = np.rint((probes.astype(np.float64) - centre) * scale)
    packed = aligned((groups, pairs, _GROUP))
    packed.view(np.int32)[...] = rounded.view(np.int32).reshape(groups, _GROUP, pairs).transpose(0, 2, 1)
    return np.asarray(packed)


def _count_greater(builder: Any, values: Any, limits: Any, counts: Any) -> Any:
    integers = ir.VectorType(ir.IntType(32), values.type.count)
    greater = builder.icmp_signed(">", *(builder.bitcast(v, integers) for v in (values, limits)))
    total = builder.sub(builder.bitcast(counts, integers), builder.sext(greater, integers))
    return builder.bitcast(total, values.type)


count_greater = lanewise(3, _count_greater)
"""count_greater(values, limits, counts): the counts, with one more where the value is over its limit."""


def _longest(vectors: Floats, centre: Floats) -> float:
    blocks = (vectors[start : start + 1024] for start in range(0, len(vectors), 1024))
    if centre.any():
        blocks = (block - centre for block in blocks)
    longest = 0.0
    for block in blocks:
        with np.errstate(over="ignore"):
            square = float(np.vecdot(block, block).max())
        if not 1e-30 < square < 1e30:
            square = float(np.vecdot(block, block, dtype=np.float64).max())
        longest = max(longest, square**0.5)
    return longest


@kernel
def _score(probe: Floats, reference: Floats, euclidean: bool) -> np.float32:
    total = 0.0
    if euclidean:
        for d in range(len(probe)):
            total += (np.float64(probe[d]) - reference[d]) ** 2
        return np.float32(-np.sqrt(total))
    for d in range(len(probe)):
        total += np.float64(probe[d]) * reference[d]
    return np.float32(total)


@inline
def _level(score: float, square: float, scale: float, euclidean: bool, shift: float) -> int:
    """The sum that stands for a score, moved by `shift`. `square` is the centred probe's squared length."""
    exact = (square - np.float64(score) ** 2) / 2 if euclidean else np.float64(score)
    return int(min(max(exact * scale * scale + shift, _LEAST), _MOST))


@kernel
def _round(
    vectors: Floats, centre: Floats, scale: float, euclidean: bool, tile: NDArray[Any], starts: NDArray[Any]
) -> None:
    """For a distance, a reference's sums start from minus half its squared length."""
    for j in range(len(vectors)):
        vector, rounded = vectors[j], tile[j]
        for d in range(len(vector)):
            rounded[d] = np.int32(np.rint((np.float64(vector[d]) - centre[d]) * scale))
        if euclidean:
            square = np.int64(0)
            for d in range(len(vector)):
                square += np.int32(rounded[d]) * np.int32(rounded[d])
            starts[j] = -(square // 2)


@inline
def _multiply(packed: Floats, at: int, tile: Floats, starts: Floats, j: int, sums: Floats) -> None:
    """One group of probes with `_STEP` references from the j-th."""
    pairs = tile.shape[1]
    a0 = b0 = repeat16(starts, j)
    a1 = b1 = repeat16(starts, j + 1)
    a2 = b2 = repeat16(starts, j + 2)
    a3 = b3 = repeat16(starts, j + 3)
    for d in range(pairs):
        a, b = load16(packed, at + d * _GROUP), load16(packed, at + d * _GROUP + 16)
        r0, r1 = repeat16(tile, j * pairs + d), repeat16(tile, (j + 1) * pairs + d)
        r2, r3 = repeat16(tile, (j + 2) * pairs + d), repeat16(tile, (j + 3) * pairs + d)
        a0, b0 = wholes.add_pairs(a, r0, a0), wholes.add_pairs(b, r0, b0)
        a1, b1 = wholes.add_pairs(a, r1, a1), wholes.add_pairs(b, r1, b1)
        a2, b2 = wholes.add_pairs(a, r2, a2), wholes.add_pairs(b, r2, b2)
        a3, b3 = wholes.add_pairs(a, r3, a3), wholes.add_pairs(b, r3, b3)
    for place, vector in enumerate((a0, b0, a1, b1, a2, b2, a3, b3)):
        store(sums, j * _GROUP + 16 * place, vector)


@kernel
def _scan(
    probes: Floats,
    packed: Floats,
    gallery: Floats,
    first: int,
    centre: Floats,
    scale: float,
    euclidean: bool,
    rows: NDArray[np.int32],
    scores: Floats,
    ahead: NDArray[np.int64],
) -> None:
    """Take one block of the gallery into `rows`, `scores` and `ahead`."""
    groups, pairs, _ = packed.shape
    # Each entry is off by up to a half, in the probe, in the reference and in its squared length.
    slack = 1.6 * np.sqrt(2.0 * pairs) * 2**15 + pairs
    slack += 4096 + 2.0**-149 * scale * scale  # A score is rounded too, to single precision.
    # Sums from `low` to `high` may tie with the mate, and those from `floor` may join the shortlist.
    low = np.full(groups * _GROUP, _MOST, np.int32)
    high, floor = low.copy(), low.copy()
    counts, squares = np.zeros(groups * _GROUP, np.int32), np.zeros(len(probes))
    for i in range(len(probes)):
        squares[i] = ((probes[i].astype(np.float64) - centre) ** 2).sum()
        floor[i] = _level(scores[i, -1], squares[i], scale, euclidean, -slack)
        if rows[i, 0] >= 0:
            scores[i, 0] = _score(probes[i], gallery[rows[i, 0]], euclidean)
            low[i] = _level(scores[i, 0], squares[i], scale, euclidean, -slack)
            high[i] = _level(scores[i, 0], squares[i], scale, euclidean, slack)
    tile, starts = np.zeros((_TILE, 2 * pairs), np.int16), np.zeros(_TILE, np.int32)
    tile_lanes, start_lanes = tile.view(np.float32), starts.view(np.float32)
    count_lanes = counts.view(np.float32)
    low_lanes, high_lanes, floor_lanes = low.view(np.float32), high.view(np.float32), floor.view(np.float32)
    sums = empty(_TILE * _GROUP)
    for start in range(first, min(first + _BLOCK, len(gallery)), _TILE):
        size = min(_TILE, len(gallery) - start)
        _round(gallery[start : start + size], centre, scale, euclidean, tile, starts)
        for group in range(groups):
            for j in range(0, size, _STEP):
                _multiply(packed, group * pairs * _GROUP, tile_lanes, start_lanes, j, sums)
            for half in range(0, _GROUP, 16):
                at = group * _GROUP + half
                lows, highs, floors = load16(low_lanes, at), load16(high_lanes, at), load16(floor_lanes, at)
                over = load16(count_lanes, at)
                for j in range(size):
                    found = load16(sums, j * _GROUP + half)
                    over = count_greater(found, highs, over)
                    near = wholes.at_most(lows, found) & wholes.at_most(found, highs)
                    doubtful = near | wholes.at_most(floors, found)
                    while doubtful:
                        lane = lowest_bit(doubtful)
                        doubtful &= doubtful - 1
                        i, row = at + lane, start + j
                        if row == rows[i, 0]:
                            continue
                        score = _score(probes[i], gallery[row], euclidean)
                        if (near >> lane) & 1 and score >= scores[i, 0]:
                            ahead[i] += 1
                        if score > scores[i, -1]:
                            _insert(rows[i], scores[i], row, score)
                            floor[i] = _level(scores[i, -1], squares[i], scale, euclidean, -slack)
                            floors = load16(floor_lanes, at)
                store(count_lanes, at, over)
    ahead += counts[: len(probes)]


@kernel
def _insert(rows: NDArray[np.int32], scores: Floats, row: int, score: float) -> None:
    """Into a falling shortlist, whose first place is the mate's."""
    place = len(rows) - 1
    while place > 1 and scores[place - 1] < score:
        rows[place], scores[place] = rows[place - 1], scores[place - 1]
        place -= 1
    rows[place], scores[place] = row, score
