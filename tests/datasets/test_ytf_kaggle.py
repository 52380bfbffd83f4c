import numpy as np
import pytest

from bench import InputError
from bench.datasets import ytf_kaggle
from bench.datasets.ytf import YTF

CLIPS = ["Aa_Doe_0", "Aa_Doe_10", "Aa_Doe_2", "Bb_Doe_1"]
FRAMES = np.random.default_rng(0).integers(0, 256, (30, 40, 3, 3), np.uint8)
CORNERS = np.array([(12, 4), (12, 20), (28, 4), (28, 20)], float)[..., None] + np.arange(3)
LIST = "youtube_faces_with_keypoints_full.csv"


@pytest.fixture
def root(tmp_path):
    for part, clip in enumerate(CLIPS, 1):
        (folder := tmp_path / f"youtube_faces_with_keypoints_full_{part}" / "again").mkdir(parents=True)
        np.savez_compressed(folder / f"{clip}.npz", colorImages=FRAMES, boundingBox=CORNERS)
    rows = "".join(f"{clip},{clip.rpartition('_')[0]},40\n" for clip in CLIPS)
    (tmp_path / LIST).write_text(f"videoID,personName,imageWidth\n{rows}")
    return tmp_path


def rewrite(root, **arrays):
    np.savez(next(root.rglob("Aa_Doe_0.npz")), **{"colorImages": FRAMES, "boundingBox": CORNERS} | arrays)


def test_each_frame_is_cut_at_its_box(root, pixels):
    dataset = YTF(str(root), size=16)
    assert [sample.id for sample in dataset.samples()] == ["Aa_Doe/0", "Aa_Doe/2", "Aa_Doe/10", "Bb_Doe/1"]
    expected = [FRAMES[4 + n : 20 + n, 12 + n : 28 + n, :, n] for n in range(3)]
    np.testing.assert_array_equal(pixels(dataset), expected)


def test_it_is_marked_and_has_no_official_splits(root):
    dataset = YTF(str(root))
    assert dataset.conditions()["source"] == "kaggle"
    assert dataset.official_pairs() is None
    with pytest.raises(InputError, match="the original YouTube Faces"):
        YTF(str(root), trials="rep_ytf_config.mat").official_open_sets()


def test_a_part_is_counted_however_the_list_is_saved(root, resave):
    resave(root / LIST, ",")
    next(root.rglob("Aa_Doe_2.npz")).unlink()
    assert "Listed clips with no archive: 1: Aa_Doe_2." in YTF(str(root)).notes()


def test_the_list_names_the_people(root, edit):
    edit(root / LIST, lambda lines: [line.replace("Aa_Doe_2,Aa_Doe", "Aa_Doe_2,Cc_Doe") for line in lines])
    assert [sample.person for sample in YTF(str(root)).samples()] == ["Aa_Doe", "Cc_Doe", "Aa_Doe", "Bb_Doe"]


@pytest.mark.parametrize("blank", [0, np.nan])
def test_a_blank_box_is_a_frame_with_no_face(root, blank):
    dataset = YTF(str(root))
    rewrite(root, boundingBox=np.where([False, True, False], blank, CORNERS))
    assert dataset.clip(dataset.samples()[0]).numbers == (0, 2)
    rewrite(root, boundingBox=np.full_like(CORNERS, blank))
    assert dataset.clip(dataset.samples()[0]) is None


def test_too_large_a_clip_is_refused_before_its_frames_are_asked_for(root, monkeypatch):
    monkeypatch.setattr(ytf_kaggle, "_MOST_BYTES", FRAMES.nbytes - 1)
    dataset = YTF(str(root))
    with pytest.raises(InputError, match=r"Aa_Doe_0\.npz: colorImages is over the limit"):
        dataset.clip(dataset.samples()[0])


def test_the_key_follows_the_pixels(root):
    dataset = YTF(str(root))
    before = dataset.clip(dataset.samples()[0]).key
    rewrite(root, colorImages=255 - FRAMES)
    assert dataset.clip(dataset.samples()[0]).key != before


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"colorImages": FRAMES.astype(object)}, "not a plain array"),
        ({"colorImages": FRAMES / 255}, "must be uint8"),
        ({"colorImages": FRAMES[..., :2]}, "3 frames as in boundingBox"),
        ({"boundingBox": CORNERS[0]}, "4 × 2 × frames"),
    ],
)
def test_a_faulty_archive_is_named(root, pixels, arrays, message):
    rewrite(root, **arrays)
    with pytest.raises(InputError, match=rf"Aa_Doe_0\.npz: .*{message}"):
        pixels(YTF(str(root)))


def test_a_file_of_features_is_no_copy(tmp_path):
    np.savez(tmp_path / "resnet_50.npz", features=np.eye(2))
    assert YTF(str(tmp_path)).source == "aligned"
