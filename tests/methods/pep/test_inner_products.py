from dataclasses import replace

import numpy as np
import pytest

from bench.indexes.exact import Exact
from bench.indexes.ivf import Ivf
from bench.methods.eigen_pep import EigenPep, Gallery
from bench.methods.eigen_pep_fusion import EigenPepFusion
from bench.methods.eigen_pep_plus import EigenPepPlus

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def eigen_pep(training, small):
    method = EigenPep(**small, pca_size=10)
    method.fit(training)
    return method


@pytest.mark.parametrize("name", ["eigen_pep", "fusion", "plus"])
def test_the_inner_product_orders_a_gallery_as_the_score_does(name, eigen_pep, training, small, people):
    method = eigen_pep
    if name == "fusion":
        method = EigenPepFusion(**small, pca_size=6, lbp_channels=["edges"], lbp_window=12, lbp_parts=8)
        method.fit(training)
        method._weights[0] *= -1
    elif name == "plus":
        method = EigenPepPlus(windows=[8], channels=[], parts=8, em_steps=2, em_descriptors=2000)
        method.fit(training)
    probes, references = (method.encode_many([[clips[i]] for clips in people]) for i in (0, 1))
    vectors, offsets = method.reference_vectors(references)
    products = method.probe_vectors(probes[:5]) @ vectors.T + offsets
    for ours, theirs in zip(products, method.score(probes[:5], references), strict=True):
        assert np.corrcoef(ours, theirs)[0, 1] == pytest.approx(1, abs=1e-8)


def test_an_indexed_gallery_finds_the_best_match_and_follows_later_changes(eigen_pep, people):
    pytest.importorskip("faiss")
    model, rng = eigen_pep.model, np.random.default_rng(0)
    real = [model.encode(clips[:1]) for clips in people]
    spread = np.std([template.vector for template in real], axis=0)

    def drawn():
        return replace(real[0], vector=rng.normal(0, spread).astype(np.float32))

    gallery, probes = Gallery(model), [drawn() for _ in range(40)]
    for number in range(1000):
        gallery.enrol(str(number), drawn())
    exact = [gallery.search(probe, 1)[0] for probe in probes]
    gallery.build_index(Ivf())
    found = [gallery.search(probe, 1)[0] for probe in probes]
    kept = [(a, b) for a, b in zip(found, exact, strict=True) if a.name == b.name]
    assert len(kept) >= 38
    assert all(a.score == pytest.approx(b.score, rel=1e-4, abs=1e-3) for a, b in kept)

    def names():
        return [match.name for match in gallery.search(probes[0], 2000)]

    before = names()
    assert len(before) <= 21
    outsider = next(name for name in gallery if name not in before)
    gallery.remove(before[0])
    gallery.enrol("new", drawn())
    gallery.update(outsider, add=drawn())
    assert set(names()) == {*before[1:], "new", outsider}
    gallery.build_index(Exact())
    assert len(names()) == 1000
