import pytest

from bench import InputError, evaluate
from bench.datasets.folder import Folder
from bench.datasets.lfw import LFW
from bench.datasets.ytf import YTF
from bench.methods.vdp import Vdp
from bench.protocols.identification import Identification
from bench.protocols.verification import Verification

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def root(layouts, tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    layouts.lfw(root / "lfw", folds=2), layouts.ytf(root / "ytf"), layouts.folder(root / "own", people=2)
    return root


@pytest.mark.parametrize(
    ("key", "dataset", "protocol"),
    [
        ("dataset.view", lambda root: LFW(root / "lfw", view=1), Identification()),
        ("dataset.labels", lambda root: YTF(root / "ytf", labels="corrected"), Verification(splits="drawn")),
        ("dataset.margin", lambda root: Folder(root / "own", detect=False, margin=2), Identification()),
        ("dataset.root", lambda root: Folder(root, manifest=root / "own/manifest.csv"), Identification()),
        (
            "dataset.frame_policy",
            lambda r: Folder(r / "lfw/lfw_funneled", frame_policy="first:2"),
            Identification(scenes="any"),
        ),
        ("protocol.training_pairs", lambda root: LFW(root / "lfw"), Verification(training_pairs=9)),
    ],
)
def test_a_setting_without_effect_is_refused(root, key, dataset, protocol):
    with pytest.raises(InputError, match=f"^{key}=.* has no effect here"):
        evaluate(Vdp(), dataset(root), protocol)
