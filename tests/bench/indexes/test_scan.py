import numpy as np
import pytest

from bench.indexes import scan as scanning
from bench.parallel import using_threads


def literal(probes, gallery, mates, count, euclidean):
    a, b = probes.astype(np.float64)[:, None], gallery.astype(np.float64)
    matrix = (-np.sqrt(np.square(a - b).sum(axis=2)) if euclidean else (a * b).sum(axis=2)).astype(np.float32)
    rows, scores, ahead = np.full((len(a), 1 + count), -1), np.full((len(a), 1 + count), np.nan), []
    for i, (row, mate) in enumerate(zip(matrix, mates, strict=True)):
        others = [j for j in np.argsort(-row, kind="stable") if j != mate]
        listed = np.array([mate, *others[:count]])
        rows[i, : len(listed)], scores[i, : len(listed)] = listed, np.where(listed < 0, np.nan, row[listed])
        ahead.append(0 if mate < 0 else np.count_nonzero(row[others] >= row[mate]))
    return rows, scores, ahead


@pytest.mark.slow
@pytest.mark.parametrize("euclidean", [False, True])
def test_the_scan_equals_a_literal_search(euclidean):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        width, people, searches = rng.choice([1, 2, 7, 33]), rng.choice([1, 5, 130, 700]), rng.integers(1, 70)
        # Offsets, extreme scales, and crowds that 16 bits cannot tell apart.
        spread, offset = rng.choice([1e-4, 1]), rng.choice([0, 1, 100])
        unit = rng.choice([1, 1, 1e-18, 1e15])
        vectors = rng.normal(offset, spread, (people + searches, width))
        vectors[0] += rng.choice([0, 30])
        gallery, probes = np.split((unit * vectors).astype(np.float32), [people])
        gallery[rng.integers(people, size=people // 3)] = gallery[rng.integers(people, size=people // 3)]
        mates = rng.integers(-1, people, searches)
        with using_threads(1 + seed % 3):
            found = scanning.scan(probes, gallery, mates, 6, euclidean)
        np.testing.assert_equal(found, literal(probes, gallery, mates, 6, euclidean), f"seed {seed}")


@pytest.mark.slow
def test_a_gallery_of_several_blocks():
    rng = np.random.default_rng(0)
    gallery, probes = (rng.normal(size=(count, 4)).astype(np.float32) for count in (70_001, 3))
    mates = np.array([70_000, -1, 3])
    found = scanning.scan(probes, gallery, mates, 20, False)
    np.testing.assert_equal(found, literal(probes, gallery, mates, 20, False))
