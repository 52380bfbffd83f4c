"""What is over a limit is refused before the slow work."""

import pytest

from bench import InputError, evaluate
from bench.datasets.synthetic import Synthetic
from bench.protocols.galleries import GalleryProtocol
from bench.protocols.verification import Verification
from bench.registry.discovery import discover
from bench.tasks import identification


@pytest.mark.parametrize("name", ["identification", "identification_unseen", "watchlist"])
def test_too_large_a_gallery_fold_stops_the_first_draw(name, monkeypatch):
    draws, divide = [], GalleryProtocol.divide
    monkeypatch.setattr(GalleryProtocol, "divide", lambda *given: draws.append(1) or divide(*given))
    monkeypatch.setattr(identification, "MAX_FOLD_TRIALS", 100)
    with pytest.raises(InputError, match=rf"^protocol={name}: fold 0 has \d+ probes × \d+ people, over"):
        discover().get("protocol", name).cls().plan(Synthetic(), 0)
    assert len(draws) == 1


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("eigen_pep", {"step": 1}),
        ("pep_svm", {"step": 1}),
        ("eigen_pep_fusion", {"lbp_step": 1}),
        ("eigen_pep_plus", {"windows": [4]}),
        ("fisher_vector", {"step": 1}),
    ],
)
def test_too_many_patches_are_refused_before_a_clip_is_read(name, settings, monkeypatch):
    monkeypatch.setattr(Synthetic, "media", lambda *_: pytest.fail("a clip was read"))
    method = discover().get("method", name).cls(**settings)
    with pytest.raises(InputError, match="patches each, and the limit is 1,000,000"):
        evaluate(method, Synthetic(size=1024), Verification())
