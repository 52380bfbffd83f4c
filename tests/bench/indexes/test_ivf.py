import numpy as np
import pytest

from bench import InputError
from bench.errors import Unavailable
from bench.indexes.ivf import Ivf
from bench.parallel import using_threads

pytest.importorskip("faiss")


def drawn(width=17, entries=1500):
    rng = np.random.default_rng(0)
    gallery = rng.normal(5, 1, (entries, width))
    probes = gallery[:200] + rng.normal(0, 0.5, (200, width))
    return probes.astype(np.float32), gallery.astype(np.float32), np.square(gallery).sum(axis=1) / -2


@pytest.mark.slow
@pytest.mark.parametrize("unevenness", [0, 3])
def test_the_best_product_and_offset_is_among_the_candidates(unevenness):
    probes, gallery, offsets = drawn()
    offsets += np.random.default_rng(1).normal(0, unevenness, len(offsets))
    best = (probes.astype(float) @ gallery.T + offsets).argmax(axis=1)
    assert (best != np.arange(200)).any()
    found = Ivf().build(gallery, offsets, 0).candidates(probes)
    assert (found == best[:, None]).any(axis=1).mean() > 0.97
    assert all(len(set(row[row >= 0])) == (row >= 0).sum() for row in found)


@pytest.mark.slow
def test_each_setting_and_the_seed_change_the_candidates_and_the_threads_do_not():
    probes, gallery, offsets = drawn(8, 300)

    def candidates(seed=0, threads=1, **settings):
        with using_threads(threads):
            index = Ivf(**{"searched": 1, "copies": 1} | settings).build(gallery, offsets, seed)
            return index.candidates(np.tile(probes, (6, 1)))

    usual = candidates()
    assert np.array_equal(candidates(threads=3), usual)
    for change in ({"seed": 1}, {"lists": 9}, {"searched": 2}, {"copies": 2}, {"candidates": 3}):
        assert not np.array_equal(candidates(**change), usual), change


@pytest.mark.parametrize(
    ("settings", "entries", "message"),
    [
        ({}, 63, "the gallery has 63 people"),
        ({"lists": 101}, 100, "index.lists=101"),
        ({"searched": 21}, 100, "index.searched=21: there are only 20 lists"),
        ({"lists": 2}, 100, "index.copies=8"),
    ],
)
def test_what_cannot_be_built_is_refused(settings, entries, message):
    with pytest.raises(InputError, match=message):
        Ivf(**settings).check(entries)


def test_without_faiss_the_package_is_named(monkeypatch):
    monkeypatch.setattr("bench.indexes.ivf.find_spec", lambda name: None)
    with pytest.raises(Unavailable, match="pip install faiss-cpu"):
        Ivf().check(1000)
