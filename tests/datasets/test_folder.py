import shutil
import unicodedata

import numpy as np
import pytest

from bench import Crop, InputError
from bench.datasets.folder import Folder
from bench.names import plain_name


@pytest.fixture
def root(layouts, tmp_path):
    return layouts.folder(tmp_path / "footage", people=2, frames=2)


def listed(root):
    return Folder(manifest=root / "manifest.csv").samples()


def test_footage_as_people_keep_it(layouts, tmp_path):
    person = tmp_path / unicodedata.normalize("NFD", "José Ñú")
    sideways = [np.rot90(layouts.picture(0, frame=frame)) for frame in range(3)]
    layouts.save_video(person / "IMG 1.MOV", sideways, rotation=-90)
    layouts.save_image(person / "写真.JPG", layouts.picture(0, 1)[..., 1])
    for number, side in ((9, 90), (10, 140), (12, 200)):
        layouts.save_image(person / f"walk/f{number}.png", layouts.picture(0, 2, side=side, box=side // 2))
    for folder in (tmp_path, person, person / "walk"):
        for litter in (".DS_Store", "._f9.png", "Thumbs.db", "notes.txt"):
            (folder / litter).write_text("litter")
    (tmp_path / "__MACOSX").mkdir()

    dataset = Folder(tmp_path)
    assert {sample.id: dataset.clip(sample).numbers for sample in dataset.samples()} == {
        "José Ñú/IMG 1.MOV": (0, 1, 2),
        "José Ñú/walk": (9, 10, 12),
        "José Ñú/写真.JPG": (0,),
    }
    assert {sample.person for sample in dataset.samples()} == {"José Ñú"}
    assert len({sample.scene for sample in dataset.samples()}) == 3
    assert dataset.conditions()["scenes"] == "told by their look"
    assert dataset.crop == Crop(1.32, 150, 150)

    (tmp_path / "list.csv").write_text("path,person\nJosé Ñú\\walk,José\n", encoding="utf-8")
    assert [s.id for s in Folder(manifest=tmp_path / "list.csv").samples()] == ["José Ñú/walk"]


def test_tree_and_manifest_agree(root):
    for samples in (Folder(root).samples(), listed(root)):
        assert [s.id for s in samples[:3]] == [
            "Aa_Doe/day0/take0.mp4",
            "Aa_Doe/day0/take1",
            "Aa_Doe/day1/take0.mp4",
        ]
        scenes = [sample.scene for sample in samples]
        assert [scenes.index(scene) for scene in scenes] == [0, 0, 2, 2, 4, 4, 6, 6]
    assert Folder(root).conditions()["scenes"] == "given"


def test_ready_crops_are_taken_whole_and_no_face_is_no_clip(layouts, tmp_path, pixels):
    image = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)
    layouts.save_image(tmp_path / "Ann/a.png", image)
    ready = Folder(tmp_path, detect=False, size=32)
    assert np.array_equal(pixels(ready)[0], image)
    assert ready.crop == Crop(None, 32, 32)
    assert np.array_equal(pixels(Folder(tmp_path, detect=False, margin=1.32, size=32))[0], image)
    assert Folder(tmp_path, detect=True).clip(ready.samples()[0]) is None


def test_a_key_follows_the_pixels_and_not_the_name(layouts, tmp_path):
    def key():
        dataset = Folder(tmp_path, detect=False)
        return dataset.clip(dataset.samples()[0]).key

    image = layouts.picture(0)
    layouts.save_image(tmp_path / "Ann/a.png", image)
    before = key()
    (tmp_path / "Ann").rename(tmp_path / "Bob")
    (tmp_path / "Bob/a.png").rename(tmp_path / "Bob/b.png")
    assert key() == before
    image[5, 5, 0] ^= 1
    layouts.save_image(tmp_path / "Bob/b.png", image)
    assert key() != before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda root: (root / "Cy").mkdir(), "Cy: holds no videos or images"),
        (lambda root: (root / "a.mp4").touch(), r"a\.mp4: lies outside any person's folder"),
        (lambda root: (root / "Aa_Doe/a.HEIC").touch(), r"a\.HEIC: .*convert it"),
        (lambda root: (root / "Cy").symlink_to(root / "gone"), "Cy: the link's target is missing"),
        (lambda root: (root / "Aa_Doe/day0/take1/more").mkdir(), "take1: nested deeper"),
        (lambda root: shutil.copytree(root / "Aa_Doe/day0", root / "Ab_Doe/day7"), "is a copy of .*Aa_Doe"),
    ],
)
def test_bad_trees(root, change, message):
    change(root)
    with pytest.raises(InputError, match=message):
        Folder(root).samples()


@pytest.mark.slow
def test_a_manifest_saved_another_way_reads_the_same(root, resave, edit):
    clean = listed(root)
    edit(root / "manifest.csv", lambda rows: [rows[0].title(), *reversed(rows[1:])])
    resave(root / "manifest.csv", ",")
    assert listed(root) == clean


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: [*rows, "./" + rows[1]], "line 10: .* is a duplicate of line 2"),
        (lambda rows: [*rows, "gone.mp4,Cy,"], r"line 10: 1 of the 9 clips is missing: gone\.mp4"),
        (
            lambda rows: [*rows, "Aa_Doe/day0/take1/8.png,Aa_Doe,"],
            "line 10: is a frame of the clip on line 3",
        ),
        (
            lambda rows: [*rows, "Aa_Doe,Aa_Doe,"],
            "line 10: .* is not a video, an image or a folder of frames",
        ),
        (lambda rows: [rows[0], "Aa_Doe/day0/take1,,x"], "line 2: the person cell is empty"),
        (lambda rows: [rows[0], "Aa_Doe/day0/take1,Doe,Aa,x"], "line 2: has more cells"),
        (lambda rows: [rows[0], 'Aa_Doe/day0/take1,"Doe,x', *rows[3:]], "line 2: .*quotation mark"),
        (
            lambda rows: [*rows[:2], "Aa_Doe/day0/take1,aa_doe,x"],
            "line 3: is 'aa_doe' the 'Aa_Doe' of line 2",
        ),
        (lambda rows: ["path,person,x", *rows[1:]], "line 2: is the column x part of a face box"),
        (lambda rows: ["path,person,x,y,w,h", "Aa_Doe/day0/take1,A,0.1,0.1,0.5,0.5"], "line 2: .* in pixels"),
        (lambda rows: [rows[0], "Aa_Doe/day0/take1,????,x"], "line 2: .*an encoding has lost"),
        (lambda rows: ["path,person,person", *rows[1:]], "line 1: two columns"),
        (lambda rows: rows[1:], "no header row with the columns path and person"),
        (
            lambda rows: [*rows[:2], "Aa_Doe/day0/take1,Aa Doe\u200b,x"],
            "line 3: .* Spell each person one way",
        ),
        (lambda rows: [rows[0], "Aa_Doe/day0/take1,Aa\0,x"], "line 2: the person cell holds a control"),
        (lambda rows: rows[:1], "lists no clips"),
    ],
)
def test_bad_manifests(root, edit, change, message):
    edit(root / "manifest.csv", change)
    with pytest.raises(InputError, match=r"manifest\.csv.*" + message):
        listed(root)


def test_a_manifest_must_be_utf8(root):
    (root / "manifest.csv").write_bytes("path,person\na.mp4,José\n".encode("cp1252"))
    with pytest.raises(InputError, match=r"manifest\.csv, line 2: not UTF-8"):
        listed(root)


@pytest.mark.slow
@pytest.mark.parametrize("column", ["video", "Recording", "session_id", "Source Video", "scenes"])
def test_a_column_of_recordings_gives_the_scenes(root, edit, column):
    edit(root / "manifest.csv", lambda rows: [f"path,person,{column}", *rows[1:]])
    scenes = [sample.scene for sample in listed(root)]
    assert [scenes.index(scene) for scene in scenes] == [0, 0, 2, 2, 4, 4, 6, 6]


@pytest.mark.parametrize(
    ("columns", "left", "right"),
    [
        ("x,y,width,height", "24,24,48,48", "120,24,48,48"),
        ("x1,y1,x2,y2", "24,24,72,72", "120,24,168,72"),
        ("width,height,FACE_X,FACE_Y,FACE_WIDTH,FACE_HEIGHT", "192,96,24,24,48,48", "192,96,120,24,48,48"),
    ],
)
def test_a_manifests_boxes_choose_the_faces(layouts, tmp_path, pixels, columns, left, right):
    both = np.hstack([layouts.picture(0), layouts.picture(1)])
    layouts.save_image(tmp_path / "two.png", both)
    (tmp_path / "list.csv").write_text(f"path,person,{columns}\ntwo.png,Ann,{left}\ntwo.png,Bob,{right}\n")
    dataset = Folder(manifest=tmp_path / "list.csv", margin=1, size=48)
    assert np.array_equal(pixels(dataset, 0)[0], both[24:72, 24:72])
    assert np.array_equal(pixels(dataset, 1)[0], both[24:72, 120:168])


@pytest.mark.parametrize("width", [112, 96])
def test_aligned_crops_arrive_whole_and_in_proportion(layouts, tmp_path, pixels, width):
    edge = (112 - width) // 2
    crops = [layouts.picture(person, side=112, box=90)[:, edge : 112 - edge] for person in range(3)]
    for person, crop in enumerate(crops):
        layouts.save_image(tmp_path / f"p{person}/a.png", crop)
    assert np.array_equal(pixels(Folder(tmp_path, size=112))[0][:, edge : 112 - edge], crops[0])


@pytest.mark.parametrize(
    "names", [("José", "Jose"), ("Ann Lee", "AnnLee"), ("José", "JosÃ©"), ("007", "7"), ("O'Neil", "ONeil")]
)
def test_two_spellings_of_a_name_are_refused(layouts, tmp_path, names):
    for person, name in enumerate(names):
        layouts.save_image(tmp_path / name / "a.png", layouts.picture(person))
    with pytest.raises(InputError, match="is this the same person as"):
        Folder(tmp_path).samples()


def test_names_that_differ_stay_apart():
    names = ["1-12", "11-2", "10", "1", "ガク", "カク", "राम", "रमा", "Ann", "Ann 2"]
    assert len(set(map(plain_name, names))) == len(names)


@pytest.mark.parametrize("name", ["????", "Jos\ufffd", "unknown", "1.23E+11"])
def test_a_name_that_may_hide_several_people_is_refused(layouts, tmp_path, name):
    layouts.save_image(tmp_path / name / "a.png", layouts.picture(0))
    with pytest.raises(InputError, match="people"):
        Folder(tmp_path).samples()
