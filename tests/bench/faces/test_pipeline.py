"""From footage to crops: what is decoded, what is recorded, and what is no face."""

from collections import Counter

import cv2
import numpy as np
import pytest

from bench import Detection, Detector, EmbeddingMethod, InputError, Method, evaluate
from bench.cache import using_cache
from bench.contracts.clip import ARCFACE
from bench.datasets.folder import Folder
from bench.datasets.lfw import LFW
from bench.detectors.viola_jones import ViolaJones
from bench.faces.finder import Finder
from bench.media import video
from bench.methods.vdp import Vdp
from bench.preprocessors.align import Align
from bench.preprocessors.auto import Auto
from bench.preprocessors.box import Box
from bench.preprocessors.none import Untouched
from bench.protocols.all_pairs import AllPairs
from bench.protocols.frame_identification import FrameIdentification
from bench.protocols.identification import Identification
from bench.runner.preparing import Source

pytestmark = pytest.mark.slow


class Thumbnail(EmbeddingMethod):
    def embed(self, frames):
        return frames[:, ::4, ::4].reshape(len(frames), -1) - 128.0


class Aligned(Thumbnail):
    preprocess = "align"


class Pixels(Method):
    def encode(self, clips):
        return np.mean([frame[::8, ::8].ravel() for clip in clips for frame in clip.frames()], axis=0)

    def score(self, probes, references):
        return -np.abs(np.array(probes)[:, None] - np.array(references)).mean(axis=2)


class Pointing(Detector):
    """Viola and Jones's faces, with the landmarks of an average face."""

    has_landmarks = takes_grey = thread_safe = True

    def __init__(self, upside_down=False, darkest=0):
        self.upside_down, self.darkest = upside_down, darkest

    def detect(self, pictures):
        found = ViolaJones().detect(pictures)
        return [
            [
                face._replace(landmarks=self.points(face.box))
                for face in faces
                if picture[0, 0] >= self.darkest
            ]
            for picture, faces in zip(pictures, found, strict=True)
        ]

    def points(self, box):
        return (ARCFACE - 56) * (-1 if self.upside_down else 1) * box.side / 112 + box[:2]


class OnTemplate(Detector):
    """Finds a face in any picture, with its landmarks on the template but for a shift to the right."""

    has_landmarks = thread_safe = True

    def __init__(self, shift=0.0):
        self.shift = shift

    def detect(self, pictures):
        return [self.detect_near(picture, None) for picture in pictures]

    def detect_near(self, picture, box):
        side = len(picture)
        return [Detection(0, 0, side, side, 1.0, (ARCFACE + np.array([self.shift, 0])) * side / 112)]


def aligned_by(detector, dataset):
    return Source.of(dataset, Align(), Thumbnail(), finder=Finder.of(Align().face_search(), detector))


@pytest.fixture(scope="module")
def videos(layouts, tmp_path_factory):
    root = tmp_path_factory.mktemp("videos")
    for person, scene in np.ndindex(3, 2):
        frames = [layouts.picture(person, scene, frame=i) for i in range(6)]
        layouts.save_video(root / f"p{person}/{'ab'[scene]}.mp4", frames)
    return root


@pytest.fixture
def decodes(monkeypatch):
    counts, decoded = Counter(), video.checked_frames
    monkeypatch.setattr(
        video, "checked_frames", lambda path, *rest: counts.update([path]) or decoded(path, *rest)
    )
    return counts


@pytest.mark.parametrize(
    ("method", "protocol", "keys", "settings"),
    [
        (Thumbnail(), Identification(draws=2), {}, {}),
        (Pixels(), FrameIdentification(), {"preprocess": Box(tracker="overlap")}, {}),
        (Vdp(), AllPairs(), {}, {"detect": False, "size": 32}),
        (Aligned(), Identification(draws=1), {}, {"frame_policy": "spread:2"}),
    ],
)
def test_a_video_is_decoded_once_and_then_never(
    videos, decodes, tmp_path, request, method, protocol, keys, settings
):
    if isinstance(method, Aligned):
        request.getfixturevalue("real_data")  # For YuNet.
    with using_cache(tmp_path / "cache"):
        cold = evaluate(method, Folder(videos, **settings), protocol, folder=tmp_path / "cold", **keys)
        # A method of one's own is rehearsed on first frames, which a frame policy may have left out.
        assert sorted(decodes.values()) == [1, 1, 1, *[2 if "frame_policy" in settings else 1] * 3]
        decodes.clear()
        warm = evaluate(method, Folder(videos, **settings), protocol, folder=tmp_path / "warm", **keys)
    assert not decodes
    assert (warm.metrics, warm.notes) == (cold.metrics, cold.notes)
    assert (tmp_path / "warm/faces/contact_sheet.png").exists()


def test_the_plugins_that_ran_are_recorded_and_the_trials_are_the_same(videos):
    default = evaluate(Thumbnail(), Folder(videos), AllPairs())
    keys = {"preprocess": Auto(tracker="overlap", detect_every=2), "detector": Pointing()}
    other = evaluate(Aligned(), Folder(videos), AllPairs(), **keys)
    found = [
        [r.conditions.data[key] for key in ("detector", "tracker", "detect_every")] for r in (default, other)
    ]
    assert found == [["viola_jones", "appearance", "1"], ["Pointing", "overlap", "2"]]
    assert (other.conditions.trials, other.conditions.source) == (
        default.conditions.trials,
        default.conditions.source,
    )
    assert "frames_without_face" not in other.metrics


@pytest.fixture(scope="module")
def dimmed(layouts, tmp_path_factory):
    """In six of each clip's twelve frames, a black corner makes `Pointing(darkest=1)` miss the face."""
    root, rows = tmp_path_factory.mktemp("dimmed"), ["path,person,scene"]
    for person, clip in np.ndindex(3, 2):
        rows.append(f"p{person}/{clip},p{person},one")
        for i in range(12):
            picture = layouts.picture(person, 0, clip, i).clip(1)
            picture[0, 0] *= i >= 6
            layouts.save_image(root / f"p{person}/{clip}/{i}.png", picture)
    (root / "list.csv").write_text("\n".join(rows))
    return root / "list.csv"


def test_frames_that_the_detector_loses_are_misses(dimmed):
    def metrics(darkest):
        keys = {"preprocess": Align(tracker="overlap"), "detector": Pointing(darkest=darkest)}
        return evaluate(
            Thumbnail(), Folder(manifest=dimmed, detect=True), FrameIdentification(), **keys
        ).metrics

    whole, halved = metrics(0), metrics(1)
    assert (whole["frames_total"], whole["rank_1"]) == (36, 1)
    assert (halved["frames_total"], halved["rank_1"], halved["frames_without_face"]) == (36, 0.5, 0.5)


@pytest.mark.parametrize("policy", ["spread:6", "first:3"])
def test_a_frame_policy_leaves_the_share_of_misses_as_it_is(dimmed, policy):
    dataset = Folder(manifest=dimmed, detect=True, frame_policy=policy)
    keys = {"preprocess": Align(tracker="overlap"), "detector": Pointing(darkest=1)}
    assert evaluate(Thumbnail(), dataset, FrameIdentification(), **keys).metrics["rank_1"] == 0.5


def test_the_frame_policy_chooses_among_frames_with_a_face(dimmed):
    dataset, align = Folder(manifest=dimmed, detect=True, frame_policy="first:2"), Align(tracker="overlap")
    finder = Finder.of(align.face_search(), Pointing(darkest=1))
    source = Source.of(dataset, align, Thumbnail(), finder=finder)
    assert source.clip(dataset.listed_samples()[0]).numbers == (6, 7)


@pytest.mark.parametrize("sides", [(112, 112), (448, 448), (112, 28)])
def test_ready_crops_are_used_as_they_are_at_any_resolution(layouts, tmp_path, sides):
    crops = {}
    for person, scene in np.ndindex(3, 2):
        crop = layouts.picture(person, scene, side=sides[scene], box=sides[scene] * 0.85)
        crops[f"p{person}/{'ab'[scene]}.png"] = crop
        layouts.save_image(tmp_path / f"p{person}/{'ab'[scene]}.png", crop)
    source = aligned_by(OnTemplate(shift=2), Folder(tmp_path))
    for sample in source.dataset.samples():
        kind = cv2.INTER_AREA if len(crops[sample.id]) > 112 else cv2.INTER_LINEAR
        expected = cv2.resize(crops[sample.id], (112, 112), interpolation=kind)
        assert np.array_equal(next(source.clip(sample).frames()), expected)


def test_crops_that_are_not_aligned_are_aligned(layouts, tmp_path):
    crop = layouts.picture(0, side=112, box=96)
    layouts.save_image(tmp_path / "p0/a.png", crop)
    source = aligned_by(OnTemplate(shift=10), Folder(tmp_path))
    (frame,) = source.clip(source.dataset.samples()[0]).frames()
    assert np.array_equal(frame[:, :100], crop[:, 10:110])


@pytest.mark.parametrize("side", [112, 250])
def test_photographs_among_crops_are_not_taken_for_crops(layouts, tmp_path, side):
    for person in range(4):
        for scene in range(2):
            layouts.save_image(
                tmp_path / f"p{person}/{'ab'[scene]}.png", layouts.picture(person, scene, side=112, box=96)
            )
    assert Folder(tmp_path).has_crops
    for person in range(4):
        layouts.save_image(
            tmp_path / f"p{person}/c.png", layouts.picture(person, 2, side=side, box=0.4 * side)
        )
    assert not Folder(tmp_path).has_crops


def test_lfws_ready_crops_are_not_aligned_again_and_a_black_one_is_no_face(layouts, tmp_path):
    root = layouts.lfw(tmp_path, folds=2)
    first, *others = sorted(root.glob("*/*/*.jpg"))
    for path in others:
        cv2.imwrite(str(path), cv2.resize(cv2.imread(str(path))[60:190, 60:190], (112, 112)))
    cv2.imwrite(str(first), np.zeros((112, 112, 3), np.uint8))
    aligned = evaluate(Aligned(), LFW(root), AllPairs(), detector=OnTemplate(shift=2))
    plain = evaluate(Aligned(), LFW(root), AllPairs(), preprocess=Untouched())
    assert np.array_equal(aligned.scores[0].scores, plain.scores[0].scores, equal_nan=True)
    assert aligned.faceless == [first.stem]


def test_blank_crops_are_no_faces_and_no_copies(layouts, tmp_path):
    for person, scene in np.ndindex(3, 3):
        crop = layouts.picture(person, scene, side=64, box=56)
        layouts.save_image(tmp_path / f"p{person}/{'abc'[scene]}.png", crop * (scene < 2))
    assert evaluate(Thumbnail(), Folder(tmp_path), AllPairs()).faceless == [
        "p0/c.png",
        "p1/c.png",
        "p2/c.png",
    ]


@pytest.mark.parametrize("suffix", [".png", ".mp4"])
def test_a_box_on_the_background_is_no_face(layouts, tmp_path, suffix):
    rows, rng = ["path,person,x,y,width,height"], np.random.default_rng(0)
    for person, scene in np.ndindex(3, 2):
        wall = cv2.resize(rng.integers(0, 255, (3, 3, 3), np.uint8), (96, 96))
        picture, name = np.hstack([layouts.picture(person, scene), wall]), f"{person}{'ab'[scene]}{suffix}"
        if suffix == ".png":
            layouts.save_image(tmp_path / name, picture)
        else:
            layouts.save_video(tmp_path / name, [picture] * 2)
        rows.append(f"{name},p{person},{124 if name.startswith('0a') else 24},24,48,48")
    (tmp_path / "list.csv").write_text("\n".join(rows))
    assert evaluate(Thumbnail(), Folder(manifest=tmp_path / "list.csv"), AllPairs()).faceless == [
        f"0a{suffix}"
    ]


def test_landmarks_that_are_upside_down_are_no_face(videos):
    with pytest.raises(InputError, match="no face was found"):
        evaluate(Aligned(), Folder(videos), AllPairs(), detector=Pointing(upside_down=True))


def test_an_empty_room_is_no_copy_of_itself(layouts, tmp_path):
    room = cv2.resize(np.random.default_rng(0).integers(40, 220, (3, 4, 3), np.uint8), (192, 96))
    for person, day in np.ndindex(3, 3):
        frames = [room.copy() for _ in range(3)]
        for frame in frames[1:] if day < 2 else ():
            frame[:, 48 * person : 48 * person + 96] = layouts.picture(person, day)
        layouts.save_video(tmp_path / f"p{person}/{'abc'[day]}.mp4", frames)
    result = evaluate(Thumbnail(), Folder(tmp_path), AllPairs(same_scene=True))
    assert result.faceless == ["p0/c.mp4", "p1/c.mp4", "p2/c.mp4"]


class Giving(Detector):
    def __init__(self, answer):
        self.answer = answer

    def detect(self, pictures):
        return [self.answer for _ in pictures]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "must return a list of bench.Detection"),
        ([(1, 2, 30, 40)], "gave a tuple for a face"),
        ([Detection(0.2, 0.2, 0.5, 0.5, 1)], "size in pixels"),
        ([Detection(20, 20, 40, 40, 87)], "confidence of 87"),
        ([Detection(20, 20, 40, 40)], "must give each face a confidence"),
        ([Detection(20, 20, 40, 40, 1, ARCFACE / 2)], "gave landmarks, and its has_landmarks is False"),
        ([Detection(60, 60, 20, 20, 1, ARCFACE / 112)], "landmarks outside their box"),
    ],
)
def test_a_detectors_wrong_answer_stops_the_run(videos, answer, message):
    with pytest.raises(InputError, match=rf"^Giving\.detect .*{message}"):
        evaluate(Thumbnail(), Folder(videos), AllPairs(), detector=Giving(answer))
