import shutil
from pathlib import Path
from urllib.error import URLError

import cv2
import numpy as np
import pytest

from bench import Crop, InputError
from bench.datasets import ytf
from bench.datasets.lfw import LFW
from bench.datasets.pair_lists import list_digest
from bench.datasets.ytf_lists import read_text_splits
from bench.protocols.verification import Verification


@pytest.fixture(scope="module")
def original(layouts, tmp_path_factory):
    return layouts.lfw(tmp_path_factory.mktemp("copy"), folds=3, pairs=2)


@pytest.fixture
def root(original, tmp_path):
    return shutil.copytree(original, tmp_path / "lfw")


def test_default_crop_is_the_central_150_pixels_untouched(root, pixels):
    image = cv2.imread(root / "lfw_funneled/Aa_Doe/Aa_Doe_0001.jpg")
    assert np.array_equal(pixels(LFW(root))[0], image[50:200, 50:200, ::-1])
    assert np.array_equal(pixels(LFW(root, margin=2.2, size=250))[0], image[..., ::-1])
    halved = cv2.resize(image[50:200, 50:200, ::-1], (75, 75), interpolation=cv2.INTER_AREA)
    assert np.array_equal(pixels(LFW(root, size=75))[0], halved)
    assert LFW(root).crop == Crop(1.32, 150, 150)


def test_views(root):
    two, one = LFW(root).official_pairs(), LFW(root, view=1).official_pairs()
    assert list(two.tested) == [0, 1, 2]
    assert [(p.first.id, p.second.id, p.same) for p in two.blocks[1]] == [
        ("Ac_Doe_0001", "Ac_Doe_0002", True),
        ("Ad_Doe_0001", "Ad_Doe_0002", True),
        ("Ac_Doe_0001", "Ad_Doe_0001", False),
        ("Ac_Doe_0002", "Ad_Doe_0002", False),
    ]
    assert [len(block) for block in one.blocks] == [8, 4]
    assert list(one.tested) == [1]


@pytest.mark.parametrize(
    ("folder", "variant"),
    [("lfw", "original"), ("lfw_funneled", "funneled"), ("lfw-deepfunneled", "deepfunneled")],
)
def test_the_only_variant_is_found_from_either_folder(root, folder, variant):
    (root / "lfw_funneled").rename(root / folder)
    (root / "pairs.txt").rename(root / folder / "pairs.txt")
    for given in (root, root / folder):
        assert LFW(given).conditions()["variant"] == variant
        assert len(LFW(given).samples()) == 18
        assert len(LFW(given).official_pairs().blocks) == 3


def test_several_variants_need_a_choice(root):
    shutil.copytree(root / "lfw_funneled", root / "lfw")
    with pytest.raises(InputError, match=r"dataset\.variant to original or funneled"):
        LFW(root).samples()
    assert LFW(root, variant="original").conditions()["variant"] == "original"
    with pytest.raises(InputError, match="no lfw-deepfunneled folder"):
        LFW(root, variant="deepfunneled").samples()


def test_pairs_saved_another_way_read_the_same(root, resave):
    clean = LFW(root).official_pairs()
    resave(root / "pairs.txt", "\t")
    assert LFW(root).official_pairs() == clean


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: [*rows[:2], "Aa_Doe 1", *rows[3:]], "line 3: expected `name i j`"),
        (lambda rows: [*rows[:2], "Aa_Doe 1 x", *rows[3:]], "line 3: expected"),
        (
            lambda rows: [*rows[:2], "Aa_Doe 1 9", *rows[3:]],
            "line 3: 1 of the 13 listed images is missing.*Aa_Doe_0009",
        ),
        (lambda rows: [*rows[:3], "Aa_Doe 1 3", *rows[4:]], "line 4: a genuine pair is out of place"),
        (lambda rows: [*rows[:3], "Aa_Doe 1 Aa_Doe 2", *rows[4:]], "line 4: .* names Aa_Doe twice"),
        (lambda rows: rows[:-1], "has 11 pairs, but its header says 12"),
        (lambda rows: rows[1:-1], "has 11 pairs, but its folds need 12"),
    ],
)
def test_bad_pairs(root, edit, change, message):
    edit(root / "pairs.txt", change)
    with pytest.raises(InputError, match=r"pairs\.txt.*" + message):
        LFW(root).official_pairs()


def test_a_missing_list_is_an_error(root):
    (root / "pairs.txt").unlink()
    with pytest.raises(InputError, match=r"pairs\.txt: missing"):
        LFW(root).official_pairs()


class TestDownload:
    @pytest.fixture(autouse=True)
    def mirror(self, monkeypatch, original):
        self.calls, self.error = [], None

        def fetch(*, data_home, funneled, **_):
            self.calls.append(funneled)
            shutil.copytree(original, Path(data_home, "lfw_home"))
            if self.error:
                raise self.error

        monkeypatch.setattr("sklearn.datasets.fetch_lfw_pairs", fetch)

    def test_is_offered_but_not_started(self, tmp_path):
        with pytest.raises(InputError, match=r"no copy of LFW.*dataset\.download=true"):
            LFW(tmp_path / "lfw").samples()
        assert self.calls == []

    def test_happens_once(self, tmp_path):
        for _ in range(2):
            assert len(LFW(tmp_path / "lfw", download=True).official_pairs().blocks) == 3
        assert self.calls == [True]

    @pytest.mark.parametrize("error", [URLError("no route"), OSError("SHA256 checksum differs")])
    def test_failure_is_plain_and_leaves_no_half_copy(self, tmp_path, error):
        self.error = error
        with pytest.raises(InputError, match=r"download of LFW failed: .*(no route|checksum)"):
            LFW(tmp_path, download=True).samples()
        with pytest.raises(InputError, match="no copy of LFW"):
            LFW(tmp_path).samples()


@pytest.mark.slow
def test_the_real_lists(real_data):
    dataset = LFW(real_data / "lfw")
    blocks = dataset.official_pairs().blocks
    assert (len(dataset.samples()), len({s.person for s in dataset.samples()})) == (13233, 5749)
    assert [(len(block), sum(p.same for p in block)) for block in blocks] == [(600, 300)] * 10
    assert len({s for block in blocks for p in block for s in (p.first, p.second)}) == 7701
    assert [len(block) for block in LFW(real_data / "lfw", view=1).official_pairs().blocks] == [2200, 1000]


def test_a_home_made_list_is_not_official(root):
    assert Verification().plan(LFW(root), 0).splits == "listed"


@pytest.mark.slow
def test_the_real_lists_are_official(real_data):
    for view in (1, 2):
        assert Verification().plan(LFW(real_data / "lfw", view=view), 0).splits == "official"
    pairs = read_text_splits(real_data / "ytf-protocol/splits.txt", corrected=False)
    assert list_digest(pairs) == ytf._PUBLISHED


def test_kaggles_folders_and_lists(root, tmp_path):
    nested = tmp_path / "kaggle/lfw-funneled/lfw_funneled"
    shutil.copytree(root / "lfw_funneled", nested)

    def save(name, lines):
        rows = ["name,imagenum1,imagenum2,", *(line.replace("\t", ",") for line in lines)]
        (tmp_path / "kaggle" / f"{name}.csv").write_text("\n".join(rows))

    save("pairs", (root / "pairs.txt").read_text().splitlines()[1:])
    for name in ("pairsDevTrain", "pairsDevTest"):
        lines = (root / f"{name}.txt").read_text().splitlines()[1:]
        save(f"match{name}", lines[: len(lines) // 2])
        save(f"mismatch{name}", lines[len(lines) // 2 :])
    for view in (1, 2):
        assert (
            LFW(tmp_path / "kaggle", view=view).official_pairs().blocks
            == LFW(root, view=view).official_pairs().blocks
        )


@pytest.mark.parametrize("name", ["{}.png", "{}_0.png", "aligned_{}.bmp", "{}.jpg.png"])
def test_crops_as_aligners_save_them(layouts, tmp_path, pixels, name):
    crop = layouts.picture(0, side=112, box=90)[:, 8:104]
    layouts.save_image(tmp_path / "lfw-112X96/Ann_Lee" / name.format("Ann_Lee_0002"), crop)
    dataset = LFW(tmp_path, size=112)
    assert [sample.id for sample in dataset.samples()] == ["Ann_Lee_0002"]
    assert np.array_equal(pixels(dataset)[0][:, 8:104], crop)
    assert dataset.conditions() == {"variant": "lfw-112X96", "view": "2", "faces": "ready crops"}


def test_images_that_may_be_crops_or_only_scaled_are_refused(layouts, tmp_path, pixels):
    image = layouts.picture(0, side=125, box=57)
    layouts.save_image(tmp_path / "lfw/Ann/Ann_0001.png", image)
    with pytest.raises(InputError, match=r"125×125.*dataset\.cropped"):
        pixels(LFW(tmp_path))
    assert np.array_equal(pixels(LFW(tmp_path, cropped=False, size=75))[0], image[25:100, 25:100])
