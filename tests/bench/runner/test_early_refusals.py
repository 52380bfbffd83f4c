"""What is over a limit is refused before the slow work."""

import pytest

from bench import InputError, evaluate
from bench.datasets.synthetic import Synthetic
from bench.protocols.verification import Verification
from bench.registry.discovery import discover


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
