import shutil

import cv2
import numpy as np
import pytest

from bench import InputError
from bench.datasets.celebrity1000 import Celebrity1000

FIRST = "face_data/0001/1/1"


@pytest.fixture(scope="module")
def original(layouts, tmp_path_factory):
    return layouts.celebrity1000(tmp_path_factory.mktemp("celebrity"), people=4, videos=2)


@pytest.fixture
def root(original, tmp_path):
    return shutil.copytree(original, tmp_path / "celebrity")


def first_clip(root):
    dataset = Celebrity1000(root)
    return dataset.clip(dataset.samples()[0])


def splits(root, kind="identification"):
    return Celebrity1000(
        root, closed_list=root / "closed.csv", open_list=root / "open.csv"
    ).official_galleries(kind)


def test_samples(root, edit):
    edit(root / "names.txt", lambda rows: ["0001 Penélope Cruz", *rows[1:]])
    samples = Celebrity1000(root).samples()
    assert len(samples) == 16
    assert [(s.id, s.person, s.scene) for s in samples[1:3]] == [
        ("0001/1/2", "Penélope Cruz", "0001/1"),
        ("0001/2/1", "Penélope Cruz", "0001/2"),
    ]
    assert Celebrity1000(root).official_galleries("identification") is None


def test_the_best_face_is_cut_at_80_by_64_and_a_frame_with_none_is_a_gap(root, layouts):
    faces = [(0.2, 0, 0, 30, 30), (0.8, 20, 14, 64, 64), (0.5, 50, 50, 40, 40)]
    layouts.detector_file(root / FIRST / "10.jpg.txt", faces)
    layouts.detector_file(root / FIRST / "9.jpg.txt", [])
    clip = first_clip(root)
    assert (clip.numbers, clip.gaps) == ((8, 10), (1,))
    assert np.array_equal(list(clip.frames())[1], cv2.imread(root / FIRST / "10_ori.jpg")[6:86, 20:84, ::-1])


def test_an_empty_sequence_has_no_clip(root):
    for path in (root / FIRST).iterdir():
        path.unlink()
    assert first_clip(root) is None


@pytest.mark.parametrize("path", [f"{FIRST}/9_ori.jpg", f"{FIRST}/9.jpg.txt", "face_data/0002", "names.txt"])
def test_what_is_missing_is_named(root, path):
    (root / path).rename(root / "elsewhere")
    with pytest.raises(InputError, match=f"{path}: missing"):
        first_clip(root)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        (f"{FIRST}/9.jpg.txt", lambda rows: rows[:9], r"9\.jpg\.txt, line 12: expected a face's"),
        (f"{FIRST}/9.jpg.txt", lambda rows: [], "line 2: expected the number of faces"),
        ("names.txt", lambda rows: rows[1:], r"0001: names\.txt has no person"),
        ("names.txt", lambda rows: [*rows, "2 Other"], "line 5: the id 2 is listed twice"),
        ("names.txt", lambda rows: [*rows[:3], "4 Aa_Doe"], "line 4: Aa_Doe is also on line 1"),
        ("names.txt", lambda rows: [*rows[:3], "4"], "line 4: expected"),
        (
            "closed.csv",
            lambda rows: [*rows, "0001/1/2,probe"],
            "line 10: 0001/1/2 is already listed on line 2",
        ),
        ("closed.csv", lambda rows: [*rows, "0001/9,probe"], "line 10: 1 of the 9 .* missing.*0001/9"),
        ("closed.csv", lambda rows: [*rows[:-1], "0004/2,train"], r"line 9: .*dataset\.open_list"),
        ("closed.csv", lambda rows: [rows[0], *rows[2:]], "line 2: Aa_Doe is a probe but has no gallery"),
        ("closed.csv", lambda rows: rows[:2], "has no probe rows"),
        (
            "open.csv",
            lambda rows: [*rows[:-1], "0004/2,train"],
            "line 9: Ad_Doe is both trained on and tested",
        ),
    ],
)
def test_bad_files(root, edit, name, change, message):
    edit(root / name, change)
    with pytest.raises(InputError, match=message):
        (first_clip(root), splits(root), splits(root, "identification_unseen"))


def test_split_lists(root):
    (closed,), (unseen,) = splits(root), splits(root, "identification_unseen")
    assert closed.train == closed.gallery
    assert [s.id for s in closed.probes[:3]] == ["0001/2/1", "0001/2/2", "0002/2/1"]
    assert {s.person for s in unseen.train} == {"Aa_Doe", "Ab_Doe"}
    assert {s.scene for s in unseen.gallery} == {"0003/1", "0004/1"}

    rows = "fold,role,path\n2,gallery,0001/1/1\n2,probe,0001/2/1\n1,Probe,0001/1/1\n1,Gallery,0001\\2\\2\n"
    (root / "closed.csv").write_text(rows)
    assert [[s.id for s in split.gallery] for split in splits(root)] == [["0001/2/2"], ["0001/1/1"]]


def test_lists_saved_another_way_read_the_same(root, resave):
    clean = splits(root)
    resave(root / "names.txt", " ")
    resave(root / "closed.csv", ",")
    assert splits(root) == clean
