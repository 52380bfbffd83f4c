import shutil

import cv2
import numpy as np
import pytest

from bench import Crop, InputError
from bench.datasets.ytf import YTF
from bench.datasets.ytf_lists import read_mat_splits, read_text_splits

BOXES = "frame_images_DB/Aa_Doe.labeled_faces.txt"


@pytest.fixture
def root(layouts, tmp_path):
    return layouts.ytf_clips(tmp_path, ["Aa_Doe/2", "Aa_Doe/10", "Ab_Doe/1"], frames=4)


@pytest.fixture(scope="module")
def original(layouts, tmp_path_factory):
    return layouts.ytf(tmp_path_factory.mktemp("ytf"), clips=2, frames=1, pairs=2, sources=["frames"])


@pytest.fixture
def folds(original, tmp_path):
    return shutil.copytree(original, tmp_path / "ytf")


def clips(root, source):
    dataset = YTF(root, source)
    return [dataset.clip(sample) for sample in dataset.samples()]


def blocks(root, **settings):
    return YTF(root, "frames", **settings).official_pairs().blocks


def test_aligned_is_the_central_100_pixels_in_numeric_order(root, pixels):
    assert [sample.id for sample in YTF(root).samples()] == ["Aa_Doe/2", "Aa_Doe/10", "Ab_Doe/1"]
    for number, frame in zip(range(8, 12), pixels(YTF(root)), strict=True):
        image = cv2.imread(root / f"aligned_images_DB/Aa_Doe/2/aligned_detect_2.{number}.jpg")
        edge = len(image) // 2 - 50
        assert np.array_equal(frame, image[edge:-edge, edge:-edge, ::-1])


def test_frames_are_cut_around_the_centre_of_the_box(root, pixels):
    image = cv2.imread(root / "frame_images_DB/Aa_Doe/2/2.10.jpg")
    assert np.array_equal(pixels(YTF(root, "frames", margin=1.5, size=72))[2], image[16:88, 24:96, ::-1])
    assert YTF(root, "frames", margin=1.32, size=150).crop == Crop(1.32, 150, 150)


def test_a_jump_is_a_gap_and_a_moved_box_another_key(root, edit):
    (root / "frame_images_DB/Aa_Doe/2/2.10.jpg").unlink()
    edit(root / BOXES, lambda rows: rows[:2] + rows[3:])
    clip = clips(root, "frames")[0]
    assert (clip.numbers, clip.gaps) == ((8, 9, 11), (2,))
    edit(root / BOXES, lambda rows: [rows[0].replace(",60,", ",61,"), *rows[1:]])
    assert clips(root, "frames")[0].key != clip.key


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "path"),
    [
        ("frames", "frame_images_DB/Aa_Doe/2/2.9.jpg"),
        ("frames", "frame_images_DB/Aa_Doe/2"),
        ("frames", "frame_images_DB/Ab_Doe"),
        ("frames", BOXES),
        ("aligned", "aligned_images_DB/Aa_Doe/2/aligned_detect_2.9.jpg"),
        ("aligned", "aligned_images_DB/Aa_Doe/10"),
    ],
)
def test_what_is_missing_is_named(root, source, path):
    (root / path).rename(root / "elsewhere")
    with pytest.raises(InputError, match=f"{path}: missing"):
        clips(root, source)


def test_aligned_frames_need_no_boxes(root):
    shutil.rmtree(root / "frame_images_DB")
    assert [len(clip) for clip in clips(root, "aligned")] == [4, 4, 4]
    with pytest.raises(InputError, match=r"dataset\.source=aligned reads what is there"):
        clips(root, "frames")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: [], r"has no box for the frame Aa_Doe/2/2\.8\.jpg"),
        (lambda rows: rows[:-1], r"has no box for the frame Aa_Doe/10/10\.11\.jpg"),
        (lambda rows: [*rows[:-1], rows[-1][:-7]], "line 8: expected"),
        (lambda rows: [rows[0].replace(",60,", ",nan,")], "line 1: expected"),
        (lambda rows: [*rows, rows[0].replace(",60,", ",50,")], "line 9: a second, different box"),
        (lambda rows: [rows[0].replace("Aa_", "Ab_")], "line 1: the frame is of Ab_Doe"),
    ],
)
def test_bad_boxes(root, edit, change, message):
    edit(root / BOXES, change)
    with pytest.raises(InputError, match=r"labeled_faces\.txt.*" + message):
        clips(root, "frames")


@pytest.mark.slow
def test_lists_saved_another_way_read_the_same(folds, resave):
    clean, key = blocks(folds), clips(folds, "frames")[0].key
    resave(folds / "splits.txt", ", ")
    resave(folds / BOXES, ",")
    assert blocks(folds) == clean
    assert clips(folds, "frames")[0].key == key


def test_every_splits_file_gives_the_original_labels(folds):
    listed = blocks(folds)
    assert [(p.first.id, p.second.id, p.same) for p in listed[1][1:3]] == [
        ("Ad_Doe/0", "Ad_Doe/1", True),
        ("Ac_Doe/0", "Ad_Doe/0", False),
    ]
    for name in ("splits.txt", "splits_corrected.txt"):
        (folds / name).unlink()
        assert blocks(folds) == listed
    shutil.rmtree(folds / "meta_data")
    with pytest.raises(InputError, match=r"has no splits\.txt"):
        blocks(folds)


def test_corrected_labels_come_from_the_sixth_column(folds):
    assert [pair.same for pair in blocks(folds, labels="corrected")[0]] == [False, True, False, False]
    for name in ("splits.txt", "meta_data/meta_and_splits.mat"):
        with pytest.raises(InputError, match="corrected"):
            blocks(folds, labels="corrected", pairs_file=folds / name)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows[:-1], "pair 4 of fold 10 is missing"),
        (lambda rows: rows[:-4], "has 9 folds"),
        (lambda rows: [*rows, rows[1]], "line 42: pair 1 of fold 1 is listed twice"),
        (lambda rows: [rows[0], rows[1][:-1] + "2", *rows[2:]], "line 2: the label is '2'"),
        (lambda rows: [rows[0], rows[1][:-3], *rows[2:]], "line 2: expected"),
        (
            lambda rows: [row.replace("Aa_Doe/1", "Aa_Doe/7") for row in rows],
            "line 2: 1 of the 40 .* missing.*Aa_Doe/7",
        ),
        (lambda rows: rows[:1], "holds no pairs"),
    ],
)
def test_bad_splits(folds, edit, change, message):
    edit(folds / "splits.txt", change)
    with pytest.raises(InputError, match=r"splits\.txt.*" + message):
        blocks(folds)


def test_a_truncated_mat_file(folds):
    path = folds / "meta_data/meta_and_splits.mat"
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(InputError, match=r"\.mat: not a complete MATLAB file"):
        blocks(folds, pairs_file=path)


def test_the_real_splits_files_agree(real_data):
    text = read_text_splits(real_data / "ytf-protocol/splits.txt", False)
    mat = read_mat_splits(real_data / "ytf-protocol/meta_data/meta_and_splits.mat", False)
    assert [(len(fold), sum(pair.same for pair in fold)) for fold in text] == [(500, 250)] * 10
    assert [[pair[1:] for pair in fold] for fold in text] == [[pair[1:] for pair in fold] for fold in mat]


def test_the_real_sample(real_data):
    found = clips(real_data / "ytf-sample", "frames")
    assert [len(clip) for clip in found] == [48] * 103
    assert sum(bool(clip.gaps) for clip in found) == 3
