"""Stretches, landmarks and the other columns of a manifest."""

import av
import numpy as np
import pytest

from bench import InputError
from bench.contracts.clip import ARCFACE, originals
from bench.datasets.folder import Folder
from bench.media.video import frames_from, read_timeline, video_frames
from bench.preprocessors.align import Align

NUMBERED = ",".join(f"x{i},y{i}" for i in range(1, 6))
NAMED = ",".join(f"{p}_x,{p}_y" for p in ("left_eye", "right_eye", "nose", "mouth_left", "mouth_right"))


@pytest.fixture(scope="module")
def root(layouts, tmp_path_factory):
    """`talk` shows one person in frames 0 to 9, another up to 19, and the first again up to 29."""
    root = tmp_path_factory.mktemp("listed")
    frames = [layouts.picture(number // 10 % 2, frame=number) for number in range(30)]
    layouts.save_video(root / "talk.mp4", frames)
    layouts.save_video(root / "talk.h264", frames, "libx264")
    for number, frame in enumerate(frames[:22]):
        layouts.save_image(root / f"talk/{number}.png", frame)
    layouts.save_image(root / "a.png", layouts.picture(2, side=160, box=80))
    layouts.save_image(root / "b.png", layouts.picture(3, side=160, box=80))
    return root


@pytest.fixture
def listed(root):
    def make(columns, *rows, **settings):
        (root / "list.csv").write_text("\n".join([f"path,person,{columns}", *rows]) + "\n")
        dataset = Folder(manifest=root / "list.csv", **settings)
        dataset.samples()
        return dataset

    return make


def cells(points):
    return ",".join(map(str, np.ravel(points)))


@pytest.mark.slow
@pytest.mark.parametrize("detect", [True, False])
@pytest.mark.parametrize(
    ("columns", "row"),
    [
        ("start,end", "talk.mp4,Bob,0.4,0.8"),
        ("Start Time,End Time", 'talk.mp4,Bob,0:00.4,"00:00:00,800"'),
        ("start_frame,end_frame", "talk.mp4,Bob,10,19"),
        ("start_frame,end_frame", "talk.h264,Bob,10,19"),
        ("first_frame,last_frame", "talk,Bob,10,19"),
    ],
)
def test_start_and_end_cut_the_clip(listed, columns, row, detect):
    dataset = listed(columns, row, detect=detect)
    assert dataset.clip(dataset.samples()[0]).numbers == tuple(range(10, 20))


def test_stretches_have_their_own_pixels_keys_and_origins_and_share_a_scene(listed, root):
    dataset = listed("start,end", "talk.mp4,Ann,,0.4", "talk.mp4,Bob,0.4,0.8", "talk.mp4,Ann,0.8,2")
    first, again, other = samples = sorted(dataset.samples(), key=lambda s: (s.person, s.id))
    assert [s.id for s in samples] == ["talk.mp4@-0.4s", "talk.mp4@0.8-2s", "talk.mp4@0.4-0.8s"]
    assert first.scene == again.scene != other.scene
    assert len({dataset.clip(s).key for s in samples}) == len({dataset.origin(s) for s in samples}) == 3
    pictures = [original.picture for original in originals(dataset.clip(again))]
    assert np.array_equal(pictures, list(video_frames(root / "talk.mp4"))[20:])


def test_a_box_is_of_the_stretchs_first_frame(listed):
    dataset = listed("start_frame,frame,x,y,w,h", "talk.mp4,Ann,20,20,22,24,50,50")
    clip = dataset.clip(dataset.samples()[0])
    assert (clip.numbers[0], next(originals(clip)).face) == (20, pytest.approx((47, 49, 50)))


def test_seconds_follow_the_frames_own_time_stamps(layouts, listed, root):
    with av.open(root / "uneven.mkv", "w") as file:
        stream = file.add_stream("ffv1", 10, width=96, height=96)
        for number, tenths in enumerate([0, 1, 2, 30, 31, 50]):
            frame = av.VideoFrame.from_ndarray(layouts.picture(0, frame=number))
            frame.pts = tenths
            file.mux(stream.encode(frame))
    dataset = listed("start,end", "uneven.mkv,Ann,1,5", detect=False)
    assert dataset.clip(dataset.samples()[0]).numbers == (3, 4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("a.mkv", "libx264"),
        ("a.ts", "libx264"),
        ("a.mpg", "mpeg2video"),
        ("a.avi", "mpeg4"),
    ],
)
def test_a_late_stretch_is_entered_at_a_key_frame_and_has_the_same_pixels(tmp_path, name, codec):
    noise = np.random.default_rng(0).integers(0, 256, (160, 250, 3), np.uint8)
    with av.open(tmp_path / name, "w") as file:
        stream = file.add_stream(
            codec, 25, {"g": "12", "bf": "0" if name == "a.avi" else "2"}, width=160, height=160
        )
        for frame in [*(av.VideoFrame.from_ndarray(noise[:, i : i + 160].copy()) for i in range(90)), None]:
            file.mux(stream.encode(frame))
    timeline = read_timeline(tmp_path / name)
    assert timeline.key_before(70).number > 50
    assert (
        len(list(frames_from(tmp_path / name, timeline.key_before(70))))
        == 90 - timeline.key_before(70).number
    )
    late = video_frames(tmp_path / name, range(70, 90), timeline)
    assert np.array_equal(list(late), list(video_frames(tmp_path / name))[70:])


@pytest.mark.parametrize("order", [[0, 1, 2, 3, 4], [1, 0, 2, 4, 3]])
@pytest.mark.parametrize("columns", [NUMBERED, NAMED])
@pytest.mark.parametrize("detect", [None, False])
def test_landmarks_align_the_face(listed, root, columns, order, detect):
    dataset = listed(columns, f"a.png,Ann,{cells(np.add(ARCFACE, (30, 20))[order])}", detect=detect)
    (sample,) = dataset.samples()
    aligned = Align().clip(dataset, sample, Align().crop(dataset, None))
    picture = next(originals(aligned)).picture
    assert np.array_equal(next(aligned.frames()), picture[20:132, 30:142])
    assert "landmarks" in dataset.conditions()["faces"]


def test_landmarks_give_the_box_unless_there_is_one_and_are_in_the_key(listed):
    def clip(columns, values):
        dataset = listed(columns, f"a.png,Ann,{values}")
        return dataset.clip(dataset.samples()[0])

    assert next(originals(clip(NUMBERED, cells(ARCFACE)))).face == pytest.approx((56, 72, 100), abs=1)
    boxed = [clip(f"{NUMBERED},x,y,w,h", f"{cells(ARCFACE + shift)},10,20,90,90") for shift in (0, 1)]
    assert next(originals(boxed[0])).face == (55, 65, 90)
    assert boxed[0].key != boxed[1].key


@pytest.mark.parametrize(
    ("columns", "rows", "message"),
    [
        ("start,end", "talk.mp4,Ann,0,25", "line 2: .* lasts 1.20 s. They are seconds"),
        ("start,end", "talk.mp4,Ann,0.41,0.42", "line 2: .* no frame between"),
        ("start,end", "talk.mp4,Ann,0.5,0.5", "line 2: the end must come after"),
        ("start,end", "talk.mp4,Ann,0:00:00:12,", "line 2: the start is .* Give seconds"),
        ("start,end", 'talk.mp4,Ann,0,"1,000"', "line 2: the end is"),
        ("start,end", "talk.h264,Ann,0,0.4", "line 2: .* no time stamps"),
        ("start,end", "talk,Ann,1,2", "line 2: .* have no time stamps"),
        ("start,end", "a.png,Ann,1,2", "line 2: a.png is a still"),
        ("start,end", "talk.mp4,Ann,0,0.4 talk.mp4,Ann,0.3,0.6", "line 3: shares frames .* with line 2"),
        ("start,end", "talk.mp4,Ann,, talk.mp4,Ann,0.3,0.6", "line 3: shares frames"),
        ("start,end", "talk.mp4,Ann,0,0.4 talk.mp4,Bob,0.3,0.6", "line 3: .* taken for both people"),
        ("start_frame,end_frame", "talk.mp4,Ann,20,30", "line 2: .* numbered 0 to 29"),
        ("start,end_frame", "talk.mp4,Ann,0,9", "line 2: .* and not both"),
        ("start,start_frame", "talk.mp4,Ann,0, talk.mp4,Bob,,9", "line 3: gives frame numbers"),
        ("start,frame,x,y,w,h", "talk.mp4,Ann,0.4,0,24,24,48,48", "line 2: the box is of frame 0"),
        ("start,duration", "talk.mp4,Ann,0.4,0.4", "column duration .* give start and end"),
        ("begin_ms", "talk.mp4,Ann,400", "column begin_ms"),
        ("frame", "talk.mp4,Ann,12", "column frame"),
        ("split", "a.png,Ann,dev b.png,Bob,eval", "column split .* role"),
        ("fold", "a.png,Ann,1 b.png,Bob,2", "column fold"),
        ("type", "a.png,Ann,gallery b.png,Bob,probe", "column type"),
        ("role", "a.png,Ann,G b.png,Bob,P", "line 2: the role is 'G'"),
        ("role", "a.png,Ann,gallery b.png,Bob,test", "line 3: the role is test"),
        ("rotation", "a.png,Ann,0 b.png,Bob,90", "column rotation"),
        ("ignore", "a.png,Ann, b.png,Bob,1", "column ignore"),
        ("kps", "a.png,Ann,[[1;2]]", "column kps"),
        ("x1,y1,x2,y2,x3,y3", "a.png,Ann,1,2,30,40,5,6", "6 columns look like landmarks"),
        (NUMBERED, f"a.png,Ann,{cells(ARCFACE)} b.png,Bob", "line 3: .* for every row or for none"),
        (NUMBERED, f"talk.mp4,Ann,{cells(ARCFACE)}", "line 2: five landmarks describe one picture"),
        (NUMBERED, f"a.png,Ann,{cells(ARCFACE / 112)}", "line 2: .* in pixels"),
        (NUMBERED, "a.png,Ann,82,52,66,52,30,52,46,52,56,78", "not arranged like a face"),
    ],
    ids=lambda value: value[:24],
)
def test_what_cannot_be_followed_is_refused(listed, columns, rows, message):
    with pytest.raises(InputError, match=r"list\.csv.*" + message):
        listed(columns, *rows.split())


def test_other_columns_are_named_and_na_is_a_scene(listed):
    dataset = listed(
        "scene,Age,frame,split,note_role,", "a.png,Ann,NA,3,7,all,train,x", "b.png,Ann,NA,4,9,all,test,"
    )
    assert dataset.notes() == [
        "Columns of list.csv that are not used: 5 (age, frame, split, note_role, number 8)."
    ]
    assert len({sample.scene for sample in dataset.samples()}) == 1


def test_a_stretch_of_frames_without_plain_numbers_is_refused(layouts, tmp_path):
    for number in range(4):
        layouts.save_image(tmp_path / f"talk/{number}_of_{9 - number}.png", layouts.picture(0, frame=number))
    (tmp_path / "list.csv").write_text("path,person,start_frame,end_frame\ntalk,Ann,1,2\n")
    dataset = Folder(manifest=tmp_path / "list.csv", detect=False)
    with pytest.raises(InputError, match="line 2: start_frame and end_frame need frames whose names differ"):
        dataset.clip(dataset.samples()[0])


def test_a_file_above_the_manifest_may_be_named_from_its_own_folder(layouts, tmp_path):
    layouts.save_image(tmp_path / "faces/a.png", layouts.picture(0))
    (tmp_path / "lists").mkdir()
    (tmp_path / "lists/list.csv").write_text("path,person\n../faces/a.png,Ann\n")
    dataset = Folder(manifest=tmp_path / "lists/list.csv", detect=False)
    assert {"../faces/a.png", "faces/a.png"} <= set(dataset.paths(dataset.samples()[0]))
