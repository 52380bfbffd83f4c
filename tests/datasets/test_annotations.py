"""A manifest with uncut footage, and its annotations in every form."""

import random

import numpy as np
import pytest

from bench import InputError, Use, evaluate
from bench.contracts.clip import ARCFACE
from bench.contracts.surveillance import Recording, Span
from bench.datasets.annotated import rows, table
from bench.datasets.folder import Folder
from bench.registry.discovery import with_defaults
from bench.runner.roles import for_training

GALLERY = ["photos/ann.png,Ann Lee,gallery", "photos/bob.png,Bob,gallery"]
FOOTAGE = ["videos/door.mp4,,probe", "videos/hall.mp4,,probe"]
HEADER = "path,frame,person,x,y,width,height"
BOXES = [
    "videos/door.mp4,0,Ann Lee,10,20,30,40",
    "videos/door.mp4,1,Ann Lee,12.1,20,30.2,40",
    "videos/door.mp4,1,Cy,50,5,20,20",
    "videos/hall.mp4,19,Bob,0,0,96,96",
]


@pytest.fixture(scope="module")
def root(layouts, tmp_path_factory):
    """Each piece of footage has 20 frames of 96×96 pixels."""
    root = tmp_path_factory.mktemp("uncut")
    for person, name in enumerate(["door.mp4", "hall.mp4", "bare.h264", "old/door.mp4"]):
        frames = [layouts.picture(person)] * 20
        layouts.save_video(root / "videos" / name, frames, "libx264" if "264" in name else "mpeg4")
    (root / "copy.mp4").write_bytes((root / "videos/door.mp4").read_bytes())
    for number in range(20):
        layouts.save_image(root / f"yard/img1/{number + 1 + number // 15:06}.png", frames[0])
    for person, name in enumerate(["ann", "bob"]):
        layouts.save_image(root / f"photos/{name}.png", layouts.picture(person, box=80))
    return root


@pytest.fixture
def listed(root):
    def make(lines=(*GALLERY, *FOOTAGE), columns="", **settings):
        (root / "manifest.csv").write_text("\n".join([f"path,person,role{columns}", *lines]) + "\n")
        return Folder(manifest=root / "manifest.csv", **settings)

    return make


@pytest.fixture
def read(listed, tmp_path):
    """The annotations in these files. One file is named itself, and several by their folder."""

    def make(files, footage=FOOTAGE, named=None, **settings):
        files = files if isinstance(files, dict) else {"faces.csv": files}
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text if isinstance(text, str) else "\n".join(text) + "\n", "utf-8")
        path = tmp_path / (next(iter(files)) if named is None else named)
        return listed([*GALLERY, *footage], annotations=path, **settings).uncut().annotations

    return make


@pytest.fixture(params=["short", "long"])
def any_length(request, monkeypatch):
    """Long tables are read another way."""
    monkeypatch.setattr(table, "_SHORT_BYTES", 0 if request.param == "long" else 2**20)
    monkeypatch.setattr(table, "_CHUNK_ROWS", 2)


def fitted(annotations, names=("videos/door.mp4", "videos/hall.mp4"), frames=20):
    return annotations.fitted_to({n: Recording(n, np.arange(frames + 1) / 25, 96, 96) for n in names})


def said(annotations):
    return " ".join(fitted(annotations)[1])


def cvat(*tracks, meta="<source>door.mp4</source>", task="", size=(96, 96)):
    size = "<original_size><width>{}</width><height>{}</height></original_size>".format(*size)
    labels = "<labels><label><name>face</name></label></labels>"
    head = f"<version>1.1</version><meta><task><name>job 7</name>{task}{labels}{size}</task>{meta}</meta>"
    return "\n".join(
        ['<?xml version="1.0" encoding="utf-8"?>', "<annotations>", head, *tracks, "</annotations>"]
    )


def track(label, *boxes, person=None):
    name = "" if person is None else f'<attribute name="person">{person}</attribute>'
    shapes = [
        f'<box frame="{frame}" outside="{outside}" xtl="{a}" ytl="{b}" xbr="{c}" ybr="{d}">{name}</box>'
        for frame, outside, a, b, c, d in boxes
    ]
    return "\n".join([f'<track id="0" label="{label}">', *shapes, "</track>"])


def test_the_manifest_parts_gallery_footage_and_training(listed):
    dataset = listed([*GALLERY, *FOOTAGE, "videos/old/door.mp4,Di,train"])
    uncut = dataset.uncut()
    assert [s.person for s in (*uncut.gallery, *uncut.footage, *uncut.train)] == [
        "Ann Lee",
        "Bob",
        "",
        "",
        "Di",
    ]
    assert uncut.annotations is None
    assert not dataset.needs_recordings
    assert "scenes" not in dataset.conditions()
    assert dataset.notes() == []
    assert listed(GALLERY).uncut() is None


def test_photos_may_have_landmarks_and_are_never_taken_as_crops(listed):
    columns = "".join(f",x{i},y{i}" for i in range(1, 6))
    points = ",".join(map(str, (ARCFACE * 0.8).ravel()))
    dataset = listed([*(f"{row},{points}" for row in GALLERY), *FOOTAGE], columns)
    assert [bool(dataset.media(s).landmarks) for s in dataset.samples()] == [False, False, True, True]
    assert (dataset.has_unlisted_faces, dataset.has_landmarks) == (True, False)
    assert dataset.conditions()["faces"] == "tracks, and listed landmarks for enrolment"
    assert listed(GALLERY).has_crops
    assert not listed([*GALLERY, "yard/img1,,probe"]).has_crops


@pytest.mark.parametrize(
    ("lines", "columns", "settings", "message"),
    [
        (["videos/door.mp4,Bob,probe"], "", {}, "line 4: the probe has a person"),
        (["videos/door.mp4,,gallery"], "", {}, "line 4: the person cell is empty. Only uncut"),
        (["yard/img1/000001.png,,probe"], "", {}, "line 4: the person cell is empty"),
        (["videos/door.mp4,,probe,0,0.2"], ",start,end", {}, "line 4: uncut footage is searched whole"),
        (["videos/door.mp4,,probe,1,1,9,9"], ",x,y,w,h", {}, "line 4: uncut footage takes no face box"),
        ([FOOTAGE[0], "videos/door.mp4,Di,gallery,0,0.2"], ",start,end", {}, "line 5: is part of the uncut"),
        ([FOOTAGE[0], "copy.mp4,,probe"], "", {}, "is a copy of the uncut footage"),
        ([FOOTAGE[0], "copy.mp4,Di,gallery"], "", {}, "line 5: is a copy of the uncut footage on line 4"),
        (["yard/img1,,probe"], "", {}, "line 4: yard/img1 has no time stamps. Give dataset.frame_rate"),
        (["videos/bare.h264,,probe"], "", {}, "has no time stamps"),
        (FOOTAGE, "", {"detect": False}, "have to be found"),
        (FOOTAGE, "", {"annotations": "absent.csv"}, "absent.csv: missing"),
        ([], "", {"annotations": "faces.csv"}, "needs a dataset.manifest that enrols"),
    ],
)
def test_a_faulty_manifest_is_refused(listed, lines, columns, settings, message):
    with pytest.raises(InputError, match=message):
        listed([*GALLERY, *lines], columns, **settings).uncut()


def test_other_protocols_take_neither_the_footage_nor_its_settings(listed):
    method, watchlist = with_defaults("method", "vdp"), with_defaults("protocol", "watchlist")
    assert "only protocol=surveillance takes: videos/door.mp4" in evaluate(method, listed(), watchlist).reason
    with pytest.raises(InputError, match="has uncut footage"):
        for_training(listed())
    assert {"annotations", "frame_rate"} <= listed(GALLERY).idle_settings(Use("watchlist", False)).keys()
    assert not {"annotations", "frame_rate"} & listed().idle_settings(Use("surveillance", False)).keys()


@pytest.mark.slow
def test_a_frame_rate_is_refused_where_every_video_has_time_stamps(listed):
    method, surveillance = with_defaults("method", "vdp"), with_defaults("protocol", "surveillance")
    with pytest.raises(InputError, match="frame_rate=25 has no effect"):
        evaluate(method, listed([*GALLERY, FOOTAGE[0]], frame_rate=25), surveillance)


def test_gaps_in_a_folder_of_frames_are_named(listed):
    assert "gaps in their files' numbers: 1" in listed([*GALLERY, "yard/img1,,probe"]).notes()[0]


def test_boxes_come_by_video_and_frame(read, any_length):
    annotations = read(
        [HEADER, *BOXES[::-1], "videos/door.mp4,1,unknown,1,1,9,9", "videos/door.mp4,1,,2,1,9,9"]
    )
    truth, notes = fitted(annotations)
    door = truth["videos/door.mp4"]
    assert door.frames.tolist() == [0, 1, 1, 1, 1]
    assert door.people == door.identities == ["Ann Lee", "", "", "Ann Lee", "Cy"]
    assert door.rectangles[3].tolist() == [12.1, 20, 30.2, 40]
    assert truth["videos/hall.mp4"].people == ["Bob"]
    assert (annotations.has_boxes, annotations.people) == (True, {"Ann Lee", "Bob", "Cy"})
    assert notes == ["Annotated people who are not enrolled, and so are strangers: 1 (Cy)."]


def test_any_way_of_saving_says_the_same(read, listed, tmp_path, resave, any_length):
    digest = read([HEADER, *BOXES]).digest
    resave(tmp_path / "faces.csv", ",")
    assert listed(annotations=tmp_path / "faces.csv").uncut().annotations.digest == digest


def test_every_form_of_boxes_has_one_digest(read, root):
    digest = read([HEADER, *BOXES]).digest
    for folder in ("", "../videos/", f"{root}/videos/", "VIDEOS\\"):
        assert read([HEADER, *(row.replace("videos/", folder) for row in BOXES)]).digest == digest
    assert read([HEADER, *BOXES[2:], HEADER.upper(), *BOXES[:2]]).digest == digest
    assert (
        read(
            [row.replace(",", ";").replace(".1", ",1").replace(".2", ",2") for row in (HEADER, *BOXES)]
        ).digest
        == digest
    )
    mot = {
        "mot/door/gt/gt.txt": [
            "2,7,51,6,20,20,1,3,1",
            "1,4,11,21,30,40,1,1,1",
            "2,4,13.1,21,30.2,40,1,1,0.5",
        ],
        "mot/door/gt/labels.txt": ["Ann Lee", "Bob", "Cy"],
        "mot/hall.txt": ["20, 1, 1, 1, 96, 96, -1, -1, -1, -1", "3, 2, 1, 1, 9, 9, 0, -1, -1, -1"],
        "mot/hall.names.csv": ["track,person", "1,Bob"],
        "mot/door/det/det.txt": "1,-1,5,5,9,9,0.4",
    }
    annotations = read(mot, named="mot")
    assert annotations.digest == digest
    assert "flagged as ignored, and are left out: 1 in hall.txt." in said(annotations)
    assert "not read: 1 (door/det/det.txt)" in said(annotations)
    ann = track(
        "face", (0, 0, 10, 20, 40, 60), (1, 0, 12.1, 20, 42.3, 60), (2, 1, 0, 0, 9, 9), person="Ann Lee"
    )
    xml = {
        "cvat/task 1/annotations.xml": cvat(ann, track("Cy", (1, 0, 50, 5, 70, 25))),
        "cvat/hall.xml": cvat(track("Bob", (19, 0, 0, 0, 48, 48)), meta="", size=(48, 48)),
    }
    annotations = read(xml, named="cvat")
    assert annotations.digest == digest
    assert "scaled to the video's size: those made at 48×48 in hall.xml" in said(annotations)


def test_the_digest_follows_every_cell_and_not_the_order(read):
    rng = random.Random(0)
    lines = [
        f"videos/door.mp4,{frame},,{rng.randrange(9)},{face},9,9,t{face}"
        for frame in range(9)
        for face in range(4)
    ]
    digest = read([f"{HEADER},track", *lines]).digest
    assert read([f"{HEADER},track", *(row + "x" for row in rng.sample(lines, len(lines)))]).digest == digest
    digests = {digest}
    for column, cell in enumerate(["videos/hall.mp4", "12", "Bob", "50", "50", "50", "50", "t9"]):
        cells = lines[5].split(",")
        cells[column] = cell
        digests.add(read([f"{HEADER},track", ",".join(cells), *lines[:5], *lines[6:]]).digest)
    assert len(digests) == 9


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("videos/gate.mp4,0,Bob,1,1,9,9", "1 of the 3 listed videos is missing"),
        ("photos/bob.png,0,Bob,1,1,9,9", "missing from the uncut footage"),
        (",0,Bob,1,1,9,9", "the path is empty"),
        (
            "videos/door.mp4,20,Bob,1,1,9,9",
            "the box lies past the end of videos/door.mp4, which has 20 frames",
        ),
        ("videos/door.mp4,-1,Bob,1,1,9,9", "the frame is '-1'"),
        ("videos/door.mp4,1.5,Bob,1,1,9,9", "the frame is '1.5'"),
        ("videos/door.mp4,1.000,Bob,1,1,9,9", "in digits alone"),
        ("videos/door.mp4,2,Bob,nan,1,9,9", "the x is 'nan'"),
        ("videos/door.mp4,2,Bob,1,1,9", "the height is empty"),
        ("videos/door.mp4,2,Bob,1,1,9,9,9", "has more cells"),
        ("videos/door.mp4,2,Bob,0.1,0.1,0.3,0.3", "not fractions from 0 to 1"),
        ("videos/door.mp4,2,Bob,1,1,-9,9", "no area"),
        ("videos/door.mp4,2,Bob,200,1,9,9", "outside the 96×96 pixels .* another resolution"),
        ("videos/door.mp4,2,ann_lee,1,1,9,9", "is 'ann_lee' the enrolled 'Ann Lee'"),
        ("videos/door.mp4,2,B?b,1,1,9,9", "an encoding has lost"),
        ("videos/door.mp4,0,Ann Lee,1,1,9,9", "Ann Lee is in two places in one frame, here and on line 2"),
        (BOXES[2], "is a duplicate of line 4"),
    ],
)
def test_a_faulty_box_is_refused_with_its_line(read, any_length, row, message):
    with pytest.raises(InputError, match=f"faces.csv, line 7: .*{message}"):
        read([HEADER, *BOXES, "", row])


@pytest.mark.slow
def test_a_long_table_that_turns_untidy_keeps_its_rows_and_lines(tmp_path):
    lines = ["a title", "", "a,b", *(f"{n},{'x' * 40}" for n in range(60_000))]
    lines[100], lines[50_000] = "", "7"
    (tmp_path / "long.csv").write_text("\r\n".join(lines))
    header = table.first_row(tmp_path / "long.csv", ",", lambda row: row.cells == ["a", "b"])
    chunks = list(table.read_table(tmp_path / "long.csv", header, has_names=True))
    found = [row for c in chunks for row in zip(c.lines.tolist(), c.columns[0].texts(), strict=True)]
    assert found == [(line, text.split(",")[0]) for line, text in enumerate(lines, 1) if text][2:]


def test_frames_that_count_from_1_are_refused_or_named(read):
    with pytest.raises(InputError, match="seem to count from 1"):
        read([HEADER, BOXES[1], "videos/door.mp4,20,Bob,1,1,9,9"])
    assert "start at frame 1" in said(read([HEADER, BOXES[1]]))


def test_the_decoded_footage_has_the_last_word(read):
    with pytest.raises(InputError, match=r"line 5: .* which has 19 frames"):
        fitted(read([HEADER, *BOXES]), frames=19)
    truth, notes = fitted(read([HEADER, *BOXES]), ["videos/hall.mp4"])
    assert list(truth) == ["videos/hall.mp4"]
    assert "footage that this run leaves out: 3" in notes[1]


def test_what_is_not_refused_is_counted(read, any_length):
    lines = [f"videos/door.mp4,{n % 20},,{n // 20},1,9,9,x" for n in range(120)]
    lines += ["videos/door.mp4,3,Lee Ann,1,-20,9,9", "videos/door.mp4,3,Ann Lea,1,1,9,9", "videos/hall.mp4,4"]
    annotations = read([f"{HEADER},pose", *lines])
    truth, notes = fitted(annotations)
    assert [len(boxes.frames) for boxes in truth.values()] == [121, 0]
    for part in (
        "not used: 1 (pose) in faces.csv",
        "skipped: 1 in faces.csv",
        "misspelt: 2 (Ann Lea and Ann Lee, Lee Ann and Ann Lee)",
        "nobody who is enrolled, so every alarm is false",
        "outside the picture, and are left out: 1, the first in faces.csv, line 122",
        "lower resolution",
        "no annotation, which is taken to show nobody who is enrolled: 1 (videos/hall.mp4)",
    ):
        assert part in " ".join(notes)


@pytest.mark.parametrize("header", [HEADER, "path,person,start,end"])
def test_a_header_alone_says_that_nobody_appears(read, header):
    annotations = read([header])
    assert "nobody who is enrolled: 2" in said(annotations)
    assert annotations.digest != read([HEADER, *BOXES]).digest


def test_times_are_seconds_or_clock_times(read):
    lines = [
        "path,person,start,end",
        "door,Bob,0:00:00.4,0:01",
        "door,Ann Lee,0,.5",
        "door,,0,.5",
        "door,,0,.5",
    ]
    annotations = read(lines)
    truth, notes = fitted(annotations)
    assert not annotations.has_boxes
    assert truth["videos/door.mp4"][1:] == [Span("", 0, 0.5), Span("Ann Lee", 0, 0.5), Span("Bob", 0.4, 0.8)]
    assert truth["videos/hall.mp4"] == []
    assert "end just after their video does, and are shortened to fit: 1" in notes[0]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("door,Cy,0.5,0.2", "the end must come after the start"),
        ("door,Cy,0.5,", "the end is empty"),
        ("door,Cy,0,soon", "Give seconds"),
        ("door,Cy,0,19", "past the end of videos/door.mp4, which lasts 0.8"),
        ("door,Bob,0.3,0.6", "Bob is in view twice at one time, here and on line 2"),
        ("door,Bob,0,0.4", "is a duplicate of line 2"),
    ],
)
def test_a_faulty_time_is_refused_with_its_line(read, row, message):
    with pytest.raises(InputError, match=f"faces.csv, line 3: .*{message}"):
        read(["path,person,start,end", "door,Bob,0,0.4", row])


def test_a_mot_sequence_is_found_by_its_folder(read):
    files = {
        "yard/gt/gt.txt": ["1,1,1,1,9,9,1,1,1", "20,2,1,1,9,9,1,1,1"],
        "yard/gt/gt.names.csv": ["track,person", "2,Bob"],
    }
    annotations = read(files, [*FOOTAGE, "yard/img1,,probe"], frame_rate=25)
    boxes = fitted(annotations, ["yard/img1"])[0]["yard/img1"]
    assert (boxes.frames.tolist(), boxes.people, boxes.identities) == ([0, 19], ["", "Bob"], ["?0", "Bob"])
    assert boxes.rectangles[0].tolist() == [0, 0, 9, 9]


def test_cvat_key_frames_are_interpolated_at_the_step_until_outside(read):
    keys = (4, 0, 0, 0, 20, 20), (8, 0, 8, 4, 28, 24), (10, 1, 8, 4, 28, 24), (16, 0, 1, 1, 9, 9)
    task = "<start_frame>4</start_frame><stop_frame>16</stop_frame><frame_filter>step=2</frame_filter>"
    polygon = '<track label="Cy"><polygon frame="4"><attribute name="person">Cy</attribute></polygon></track>'
    annotations = read({"a.xml": cvat(track("Bob", *keys), polygon, task=task)})
    boxes = fitted(annotations)[0]["videos/door.mp4"]
    assert boxes.frames.tolist() == [4, 6, 8, 16]
    assert boxes.rectangles[1].tolist() == [4, 2, 20, 20]
    for part in ("key frames: 1 in a.xml", "not boxes, and are left out: 1", "frames 4 to 16 of 20"):
        assert part in said(annotations)


BOB = track("Bob", (0, 0, 1, 1, 9, 9))
MOT = "1,1,1,1,9,9,1,1,1"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.csv": "path,person,frame"}, "line 1: annotations need the columns"),
        ({"a.csv": "video,name\n"}, "found no header row"),
        (
            {"a.csv": [f"{HEADER},ignore", f"{BOXES[0]},0", f"{BOXES[1]},1"]},
            "line 3: the column ignore cannot",
        ),
        (
            {"a.csv": [HEADER, *BOXES], "b.csv": [HEADER, BOXES[0]]},
            "b.csv, line 2: is a duplicate of .*a.csv",
        ),
        ({"a.csv": [HEADER], "b.csv": ["path,person,start,end"]}, "Use the same kind"),
        ({"a.csv": [HEADER], "b.zip": "PK"}, "b.zip: is an archive"),
        ({"door.txt": MOT}, "does not say who each track is. Write door.names.csv"),
        ({"gate.txt": MOT, "labels.txt": "Bob"}, "gate fits nothing"),
        (
            {"door.txt": "0" + MOT[1:], "labels.txt": "Bob"},
            "line 1: the frame is '0'. Give a whole number from 1",
        ),
        ({"door.txt": "1,1,1,1,9,9,1,2,1", "labels.txt": "Bob"}, "the class is '2'. labels.txt has 1"),
        ({"door.txt": MOT, "labels.txt": "face"}, "no track has a person's name"),
        (
            {"door.txt": MOT, "door.names.csv": "track,person\n5,Bob"},
            "names.csv, line 2: no box has the track",
        ),
        (
            {"door.txt": [MOT, "1,1,5,5,9,9,1,1,1"], "labels.txt": "unknown"},
            "line 2: its track is in two places",
        ),
        ({"a.xml": cvat(BOB)[:-5]}, "line 7: the XML is incomplete"),
        ({"a.xml": '<!DOCTYPE a [<!ENTITY b "c">]><annotations>&b;</annotations>'}, "line 1: has a DOCTYPE"),
        ({"a.xml": "<annotation/>"}, "does not belong"),
        ({"a.xml": cvat('<image id="0"/>')}, "line 4: .*CVAT for video"),
        ({"a.xml": cvat(meta="<project/>")}, "Export each task"),
        ({"a.xml": cvat(BOB.replace('xtl="1"', ""))}, "line 5: a box needs"),
        ({"a.xml": cvat(BOB, BOB.replace('xtl="1"', 'xtl="2"'))}, "line 8: Bob is in two places"),
        ({"a.xml": cvat(BOB, size=(96, 54))}, "another shape"),
        ({"a.xml": cvat(BOB, task="<stop_frame>40</stop_frame>")}, "its last frame is 40"),
        ({"a.xml": cvat(BOB, meta="<source>gate.mp4</source>")}, "gate.mp4 fits nothing"),
        ({"hall.xml": cvat(BOB)}, "is named after videos/hall.mp4, and says that it is of videos/door.mp4"),
        ({"a.xml": cvat(track("Bob", (0, 0, 1, 1, 9, 9), (2**30, 0, 1, 1, 9, 9)))}, "rows at most"),
    ],
)
def test_faulty_files_are_refused(read, files, message):
    with pytest.raises(InputError, match=message):
        read(files, named="")


def test_a_name_that_fits_two_videos_needs_its_folder(read):
    footage = [*FOOTAGE, "videos/old/door.mp4,,probe"]
    with pytest.raises(InputError, match="fits several videos"):
        read({"a.xml": cvat(BOB)}, footage)
    annotations = read({"all/old/door.xml": cvat(BOB)}, footage, named="all")
    assert fitted(annotations, ["videos/old/door.mp4"])[0]["videos/old/door.mp4"].people == ["Bob"]


def test_too_many_rows_are_refused(read, monkeypatch):
    monkeypatch.setattr(rows, "MAX_ROWS", 3)
    read([HEADER, *BOXES[:3]])
    monkeypatch.setattr("bench.datasets.annotated.table._chunks", lambda *_: pytest.fail("it was parsed"))
    with pytest.raises(InputError, match="3 rows at most"):
        read([HEADER, *BOXES])
