"""A long video is searched in segments and read in pieces, which must change no frame and no track."""

from itertools import pairwise

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import Detection, Detector, EmbeddingMethod, InputError
from bench.cache import using_cache
from bench.contracts.clip import originals, pieces
from bench.contracts.preprocessor import FaceSearch
from bench.datasets.folder import Folder
from bench.faces.finder import Finder
from bench.faces.pipeline import Pipeline
from bench.faces.sightings import Sightings
from bench.media import footage, segments, video
from bench.media.footage import Video
from bench.media.video import read_timeline, video_frames
from bench.parallel import using_threads
from bench.preprocessors.box import Box
from bench.runner.preparing import Source

FRAMES = 100
WALL = cv2.resize(np.random.default_rng(0).integers(20, 110, (4, 8, 3), np.uint8), (192, 64))
FACE = cv2.resize(np.random.default_rng(1).integers(0, 255, (5, 5, 3), np.uint8), (26, 26))
FACE = np.pad(FACE, [(3, 3), (3, 3), (0, 0)], constant_values=255)


class Bright(Detector):
    """A bright frame is a face."""

    takes_grey = thread_safe = True

    def detect(self, pictures):
        boxes = (cv2.connectedComponentsWithStats((grey > 200).astype(np.uint8))[2][1:] for grey in pictures)
        return [[Detection(*box[:4], 1.0) for box in found if min(box[2:4]) > 16] for found in boxes]


class Corner(EmbeddingMethod):
    thread_safe = True

    def embed(self, frames):
        return frames[:, ::16, ::16].reshape(len(frames), -1)


@pytest.fixture(autouse=True)
def short_segments(monkeypatch):
    monkeypatch.setattr(segments, "_SHORTEST", 24)
    monkeypatch.setattr(segments, "_SHORTEST_LAST", 12)
    monkeypatch.setattr(video, "_WORTH_SEEKING", 4)
    yield
    footage._read_once.cache_clear()


def film(path, codec="libx264", absent=(), barred=(), **options):
    """The face moves a pixel a frame."""
    path.parent.mkdir(exist_ok=True)
    with av.open(path, "w") as file:
        stream = file.add_stream(
            codec, 25, {"g": "12", "bf": "2", "qmax": "8", **options}, width=192, height=64
        )
        for number in range(FRAMES):
            picture = WALL.copy()
            if number not in absent:
                picture[16:48, 20 + number : 52 + number] = FACE
            if number in barred:
                picture[30:34] = 0
            file.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
        file.mux(stream.encode())
    return path


def pipeline(path, policy="all", tracker="overlap", every=None):
    finder = Finder.of(FaceSearch(tracker=tracker, every=every), Bright())
    return Pipeline(Folder(path.parents[1], frame_policy=policy), finder)


def clip_of(faces):
    return faces.clip(faces.dataset.listed_samples()[0])


@pytest.mark.parametrize(
    ("name", "codec", "options", "is_split"),
    [
        ("a.mp4", "libx264", {}, True),
        ("a.mp4", "libx264", {"x264-params": "open-gop=1:b-adapt=0:scenecut=0"}, True),
        ("a.mkv", "libx264", {}, True),
        ("a.ts", "libx264", {}, True),
        ("a.ts", "mpeg2video", {}, True),
        ("a.avi", "mpeg4", {"bf": "0"}, True),
        ("a.avi", "mpeg4", {}, False),
        ("a.h264", "libx264", {}, False),
        ("a.mp4", "libx264", {"x264-params": "interlaced=1"}, False),
    ],
    ids=str,
)
def test_segments_have_the_frames_of_one_pass(tmp_path, name, codec, options, is_split):
    path = film(tmp_path / "p" / name, codec, **options)
    assert (len(Video(path=path).segments()) > 2) == is_split
    faces, whole = pipeline(path, every=3), list(video_frames(path))
    clip = clip_of(faces)
    assert clip.numbers == tuple(range(FRAMES))
    assert [frame.face[0] for frame in originals(clip)] == pytest.approx(36 + np.arange(FRAMES), abs=1.5)
    assert (len(pieces(clip)) > 2) == is_split
    assert np.array_equal([frame.picture for piece in pieces(clip) for frame in originals(piece)], whole)
    assert np.array_equal(
        [frame.picture for frame in originals(clip.select([5, 50, 51, 97]))],
        [whole[i] for i in (5, 50, 51, 97)],
    )
    assert np.array_equal(faces.surveyor.survey(Video(path=path)).timeline.times, read_timeline(path).times)


@pytest.mark.parametrize("missed", [range(24, 25), range(24, 27), range(23, 28)])
def test_a_face_that_is_missed_at_a_segments_start_keeps_its_track(tmp_path, missed):
    path = film(tmp_path / "p/a.mp4", barred=missed, sc_threshold="0")
    assert Video(path=path).segments()[1].start.number == 24
    assert clip_of(pipeline(path)).numbers == (*range(missed.start), *range(missed.stop, FRAMES))


def test_a_brief_appearance_is_not_lost_between_searched_frames(tmp_path):
    path = film(tmp_path / "p/a.mp4", barred=[*range(33), *range(39, FRAMES)], sc_threshold="0")
    assert clip_of(pipeline(path, "spread:4")).numbers == (33, 35, 36, 38)


@pytest.mark.parametrize("codec", ["libvpx", "libvpx-vp9"])
def test_a_webm_that_has_lost_a_stretch_is_refused(tmp_path, codec):
    path = film(tmp_path / "p/a.webm", codec, deadline="realtime", qmax="63", bf="0")
    with av.open(path) as file:
        place = [packet.pos for packet in file.demux()][40]
    whole = path.read_bytes()
    assert read_timeline(path).count == FRAMES
    path.write_bytes(whole[: place - 4] + bytes(8) + whole[place + 4 :])
    with pytest.raises(InputError, match="damaged at frame"):
        read_timeline(path)


def test_an_mp4_that_breaks_off_in_its_index_is_refused(tmp_path):
    path = film(tmp_path / "p/a.mp4")
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="truncated"):
        read_timeline(path)


def test_a_face_that_is_away_for_a_whole_segment_is_known_again(tmp_path):
    path = film(tmp_path / "p/a.mp4", absent=range(20, 55), sc_threshold="0")
    assert clip_of(pipeline(path, tracker="appearance")).numbers == (*range(20), *range(55, FRAMES))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_long_video_that_breaks_off_is_refused(tmp_path, name):
    path = film(tmp_path / "p" / name)
    if name == "a.mp4":  # With its index first, so that it can be opened.
        with (
            av.open(path) as source,
            av.open(tmp_path / name, "w", options={"movflags": "faststart"}) as file,
        ):
            stream = file.add_stream_from_template(source.streams.video[0])
            for packet in filter(lambda packet: packet.size, source.demux()):
                packet.stream = stream
                file.mux(packet)
        (tmp_path / name).replace(path)
    path.write_bytes(path.read_bytes()[: int(0.9 * path.stat().st_size)])
    with pytest.raises(InputError, match="truncated"):
        clip_of(pipeline(path))


def test_a_spread_policy_searches_and_converts_few_frames(tmp_path, monkeypatch):
    monkeypatch.setattr(segments, "_SHORTEST", 400)
    converted, convert = [], video._picture
    monkeypatch.setattr(video, "_picture", lambda *given: converted.append(1) or convert(*given))
    faces = pipeline(film(tmp_path / "p/a.mp4"), "spread:4")
    source = Source.of(faces.dataset, Box(), Corner(), finder=faces.finder)
    clip = source.clip(faces.dataset.listed_samples()[0])
    assert (clip.numbers, len(list(clip.frames()))) == ((8, 40, 64, 96), 4)
    assert len(converted) == len([*range(0, FRAMES, 8), FRAMES - 1])
    assert (source.faces.frames_without_face, source.faces.conditions()["detect_every"]) == ({}, "8")


def test_vectors_do_not_depend_on_the_cores(tmp_path):
    path, found = film(tmp_path / "p/a.mp4"), []
    for threads in (1, 3):
        with using_threads(threads):
            faces = pipeline(path)
            clip = Source.of(faces.dataset, Box(), Corner(), finder=faces.finder).clip(
                faces.dataset.listed_samples()[0]
            )
            found += Corner(mirror=False, batch_size=7).frame_vectors([clip])
    assert np.array_equal(found[0], found[1])
    assert np.array_equal(found[0][:, 0], Corner().embed(np.stack(list(clip_of(faces).frames()))))


def test_a_search_that_was_stopped_goes_on_where_it_was(tmp_path, monkeypatch):
    path, starts, decode = film(tmp_path / "p/a.mp4", sc_threshold="0"), [], footage.frames_from_tick

    def stopping_once(path, start):
        starts.append(start.number if start else 0)
        if len(starts) == 3:
            raise KeyboardInterrupt
        return decode(path, start)

    monkeypatch.setattr(footage, "frames_from_tick", stopping_once)
    with using_cache(tmp_path / ".cache"), using_threads(1):
        with pytest.raises(KeyboardInterrupt):
            clip_of(pipeline(path))
        assert len(clip_of(pipeline(path))) == FRAMES
    assert starts == [0, 24, 48, 48, 72]


@given(st.dictionaries(st.integers(0, 40), st.none() | st.integers(0, 99), min_size=1))
def test_filling_in_is_as_a_loop_would_do_it(lefts):
    searched = sorted(lefts)
    faces = {n: Detection(lefts[n], 0, 9, 9, 1.0) for n in searched if lefts[n] is not None}
    expected = {number: face.left for number, face in faces.items()}
    for a, b in pairwise(searched):
        if a in faces and b in faces:
            expected |= {n: lefts[a] + (lefts[b] - lefts[a]) * (n - a) / (b - a) for n in range(a, b)}
    if faces:
        filled = Sightings.of(faces).filled_in(np.array(searched))
        assert filled.numbers.tolist() == sorted(expected)
        assert filled.rectangles[:, 0] == pytest.approx([expected[n] for n in sorted(expected)])
