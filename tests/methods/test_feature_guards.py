"""Features are matched to samples, and guarded, as pictures are."""

import numpy as np
import pytest

import bench
from bench.aggregators.means import Quality
from bench.contracts.sources import stored_rows
from bench.datasets.folder import Folder
from bench.datasets.ijb import IJB
from bench.faces.guessed_scenes import GuessedScenes
from bench.methods.features import Features
from bench.methods.networks.feature_file import FeatureFile
from bench.protocols.all_pairs import AllPairs
from bench.protocols.identification import Identification
from bench.protocols.verification import Verification
from bench.runner.preparing import Source

STILLS = [f"p{person}/{photo}.jpg" for person in range(12) for photo in range(3)]


def drawn(groups, each, noise=1.0, width=64):
    rng = np.random.default_rng(0)
    return rng.normal(size=(groups, width)).repeat(each, 0) + noise * rng.normal(size=(groups * each, width))


@pytest.fixture
def saved(tmp_path):
    def save(paths, vectors=None, **more):
        vectors = drawn(len(paths), 1) if vectors is None else vectors
        np.savez(tmp_path / "f.npz", paths=paths, features=vectors, **more)
        return tmp_path / "f.npz"

    return save


@pytest.fixture
def absent(tmp_path):
    return Folder(str(tmp_path / "absent"))


def listed(folder, people, name="list.csv"):
    (folder / name).write_text("path,person\n" + "".join(f"{path},{who}\n" for path, who in people.items()))
    return Folder(manifest=str(folder / name))


def rows_of(file, dataset):
    features = FeatureFile(file)
    dataset = features.adapt(dataset, None)
    clips = {s.id: features.clip(dataset, s, features.crop(dataset, None)) for s in dataset.samples()}
    return {name: stored_rows(clip)[1].tolist() for name, clip in clips.items()}


def scenes_in(file, dataset, **settings):
    method = Features(file, **settings)
    return len({sample.scene for sample in Source.of(dataset, method.preprocess, method).dataset.samples()})


@pytest.mark.parametrize("start", ["", "./", "/mnt/data/", "D:\\faces\\", "crops/"])
def test_rows_go_to_their_own_clips(saved, absent, tmp_path, start):
    paths = [f"{start}{clip}/{frame}.png" for clip in ("0001", "0002") for frame in ("0002", "0001")]
    dataset = listed(tmp_path, {"0001": "Ann", "0002": "Bob"})
    assert rows_of(saved(paths), dataset) == {"0001": [1, 0], "0002": [3, 2]}
    paths = ["A/x#1.mp4#10", "A/x#1.mp4#9", "B/#2.jpg", "B/c/b_10_x1.jpg", "B/c/b_9_x1.jpg"]
    expected = {"A/x#1.mp4": [1, 0], "B/#2.jpg": [2], "B/c": [4, 3]}
    assert rows_of(saved([start + path for path in paths]), absent) == expected


def test_a_clip_may_be_named_like_a_frame(saved, tmp_path):
    dataset = listed(tmp_path, {"take#1": "Ann", "take": "Bob"})
    assert rows_of(saved(["take#2", "take#1"]), dataset) == {"take#1": [1], "take": [0]}


def test_a_stretch_takes_only_rows_that_name_it(saved, tmp_path):
    (tmp_path / "list.csv").write_text("path,person,start,end\nv.mp4,Ann,0,2\nv.mp4,Bob,3,5\n")
    dataset = Folder(manifest=str(tmp_path / "list.csv"))
    with pytest.raises(bench.InputError, match=r"2 samples are missing.*v\.mp4@\S+#FRAME"):
        rows_of(saved([f"v.mp4#{frame}" for frame in range(9)]), dataset)
    first, second = (sample.id for sample in dataset.without_images([]).listed_samples())
    assert rows_of(saved([f"{second}#80", f"{first}#1", f"{first}#2"]), dataset) == {
        first: [1, 2],
        second: [0],
    }


def test_two_rows_for_one_picture_are_refused(saved, tmp_path):
    dataset = listed(tmp_path, {"a.jpg": "Ann", "b.jpg": "Bob"})
    with pytest.raises(bench.InputError, match=r"several rows stand for one frame of a\.jpg"):
        rows_of(saved(["a.jpg", "a.png", "b.jpg"]), dataset)


def test_what_is_not_read_is_counted(saved, tmp_path):
    dataset = listed(tmp_path, {path: path.split("/")[0] for path in STILLS[:-2]})
    notes = bench.evaluate(Features(saved(STILLS, labels=[1])), dataset, AllPairs()).notes
    assert "Rows of f.npz that fit no sample: 2, such as p11/1.jpg, p11/2.jpg." in notes
    assert "Parts of f.npz that were not read: 1, such as labels." in notes


def test_rows_of_zeros_are_frames_with_no_face(saved, absent):
    paths = [
        f"p{person}/c{clip}/{frame}.jpg" for person in range(6) for clip in range(3) for frame in range(2)
    ]
    vectors = drawn(6, 6)
    vectors[[0, 1, 2]] = 0
    result = bench.evaluate(Features(saved(paths, vectors), euclidean=True), absent, AllPairs())
    assert result.faceless == ["p0/c0"]
    assert any(note.startswith("Rows of zeros in f.npz") and ": 3," in note for note in result.notes)
    trials = result.scores[0]
    at = list(zip(trials.probe_ids, trials.reference_ids, strict=True)).index(("p0/c1", "p0/c2"))
    assert trials.scores[at] == pytest.approx(-np.linalg.norm(vectors[3] - vectors[4:6].mean(axis=0)))


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0.1, 0.7])
def test_frames_of_one_video_never_meet(saved, absent, noise):
    paths = [
        f"p{p}/video{video}_{frame:04}.jpg" for p in range(12) for video in range(2) for frame in range(6)
    ]
    file = saved(paths, drawn(24, 6, noise))
    assert scenes_in(file, absent) == 24
    assert bench.evaluate(Features(file), absent, Identification(draws=2)).metrics["rank_1"] < 0.35


def test_frames_that_drift_are_one_recording(saved, absent):
    paths = [f"p{person}/{frame:04}.jpg" for person in range(6) for frame in range(8)]
    steps = drawn(48, 1, 0).reshape(6, 8, -1)
    assert scenes_in(saved(paths, steps.cumsum(axis=1).reshape(48, -1)), absent) == 6


@pytest.mark.parametrize(("offset", "euclidean"), [(0, False), (50, False), (50, True)])
def test_frames_are_joined_and_photos_are_not(saved, absent, offset, euclidean):
    vectors = drawn(12, 3, 0.6)
    vectors[1] = 0.9 * vectors[0] + 0.1 * vectors[1]
    assert scenes_in(saved(STILLS, vectors + offset), absent, euclidean=euclidean) == len(STILLS) - 2
    two_series = [f"p{p}/{kind}_{i}.jpg" for p in range(12) for kind in "ab" for i in range(3)]
    assert scenes_in(saved(two_series, drawn(12, 6, 0.6) + offset), absent, euclidean=euclidean) == 72


@pytest.mark.parametrize(("second", "scenes"), [("", len(STILLS) - 2), ("work", len(STILLS))])
def test_a_frame_with_no_scene_joins_a_given_one(saved, tmp_path, second, scenes):
    vectors, given = drawn(12, 3, 0.6), {"p0/0.jpg": "party", "p0/1.jpg": second}
    vectors[1] = 0.7 * vectors[0] + 0.3 * vectors[1]
    assert scenes_in(saved(STILLS, vectors), with_scenes(tmp_path, given)) == scenes


def with_scenes(tmp_path, given):
    rows = (f"{path},{path.split('/')[0]},{given.get(path, '')}\n" for path in STILLS)
    (tmp_path / "list.csv").write_text("path,person,scene\n" + "".join(rows))
    return Folder(manifest=str(tmp_path / "list.csv"))


def test_a_frame_that_links_two_given_scenes_is_refused(saved, tmp_path):
    vectors = drawn(12, 3, 0.6)
    vectors[2] = 0.6 * vectors[0] + 0.4 * vectors[2]
    vectors[1] = (vectors[0] + vectors[2]) / 2
    with pytest.raises(bench.InputError, match=r"p0/1.jpg: no scene .* both p0/0.jpg and p0/2.jpg"):
        scenes_in(saved(STILLS, vectors), with_scenes(tmp_path, {"p0/0.jpg": "party", "p0/2.jpg": "work"}))


def test_a_frame_joins_the_scene_that_it_is_like_and_not_one_like_that():
    party, work, frame = clips = [bench.Sample(name, "Ann", name) for name in ("party", "work", "frame")]
    person = GuessedScenes(clips, given={party, work})
    person.join_alike(clips, np.array([[1, 1, 0], [1, 1, 1], [0, 1, 1]], bool))
    assert person.recordings() == [[work, frame]]


def test_too_many_clips_are_refused_before_their_scenes_are_told(saved, absent, monkeypatch):
    monkeypatch.setattr("bench.protocols.all_pairs._MOST_CLIPS", 5)
    monkeypatch.setattr(FeatureFile, "recordings", lambda *_: pytest.fail("they were told"))
    with pytest.raises(bench.InputError, match="36 clips are too many"):
        bench.evaluate(Features(saved(STILLS, drawn(12, 3))), absent, AllPairs())


def test_copies_across_people_are_refused_or_counted(saved, absent):
    vectors = drawn(12, 3)
    vectors[3] = vectors[0].astype(np.float16)
    with pytest.raises(bench.InputError, match=r"1 of its rows are copies.*p1/0\.jpg of p0/0\.jpg"):
        scenes_in(saved(STILLS, vectors), absent)
    vectors[3] += 0.1 * vectors[30]
    notes = bench.evaluate(Features(saved(STILLS, vectors)), absent, AllPairs()).notes
    assert "Pairs of clips that show the same picture: 1, such as p0/0.jpg and p1/0.jpg." in notes


def test_a_copy_takes_its_person_out_of_training(saved, tmp_path):
    vectors = drawn(12, 3)
    vectors[-1] = vectors[0] + 0.05 * vectors[10]
    test, train = (
        listed(tmp_path, {path: path.split("/")[0] for path in paths}, name)
        for paths, name in ((STILLS[:18], "test.csv"), (STILLS[18:], "train.csv"))
    )
    result = bench.evaluate(Features(saved(STILLS, vectors)), test, AllPairs(), train=train)
    assert result.metrics["train_people_removed"] == 1
    assert not any("fit no sample" in note for note in result.notes)


@pytest.fixture
def ijb(tmp_path):
    """Templates 2p + 1 and 2p + 2, of two images each, are of person p."""
    (meta := tmp_path / "meta").mkdir()
    lists = {
        "face_tid_mid": (f"{i}.jpg {i // 2 + 1} {i}" for i in range(40)),
        "name_5pts_score": (f"{i}.jpg 38 52 74 52 56 72 42 92 71 92 1" for i in range(40)),
        "template_pair_label": (f"{2 * a + 1} {2 * b + 2} {int(a == b)}" for a, b in np.ndindex(10, 10)),
    }
    for name, lines in lists.items():
        (meta / f"ijbc_{name}.txt").write_text("\n".join(lines))

    def run(vectors, paths=None, **settings):
        np.savez(tmp_path / "f.npz", features=vectors, **({} if paths is None else {"paths": paths}))
        method = Features(tmp_path / "f.npz", **settings)
        return bench.evaluate(method, IJB(str(tmp_path)), Verification(), aggregate=Quality())

    return run


def cosines(vectors):
    pooled = vectors.reshape(20, 2, -1).sum(axis=1)
    pooled /= np.linalg.norm(pooled, axis=1, keepdims=True)
    return (pooled[::2] @ pooled[1::2].T).ravel()


def test_ijbs_mirror_halves_are_added(ijb):
    first = drawn(10, 4)
    noise = np.random.default_rng(1).normal(size=first.shape)
    both = np.hstack([first, first + 0.5 * noise])
    added = ijb(both)
    np.testing.assert_allclose(added.scores[0].scores, cosines(2 * first + 0.5 * noise), atol=1e-6)
    assert any("mirror" in note for note in added.notes)
    np.testing.assert_allclose(ijb(both, mirror_halves=False).scores[0].scores, cosines(both), atol=1e-6)
    positive = (first + 9) * np.linspace(1, 3, 40)[:, None]
    np.testing.assert_allclose(ijb(positive).scores[0].scores, cosines(positive), atol=1e-6)
    with pytest.raises(bench.InputError, match=r"method\.mirror_halves=true"):
        ijb(np.hstack([first, first + 2.8 * noise]))


def test_ijb_takes_absolute_paths_and_counts_empty_templates(ijb):
    vectors = drawn(10, 4)
    vectors[:3] = 0
    result = ijb(vectors[::-1], [f"/data/IJBC/loose_crop/{i}.png" for i in range(39, -1, -1)])
    assert result.faceless == ["1"]
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(result.scores[0].scores, cosines(vectors), atol=1e-6)


@pytest.mark.parametrize("euclidean", [False, True])
def test_templates_are_the_same_one_by_one_and_together(saved, absent, euclidean):
    paths = [f"p{person}/talk.mp4#{frame}" for person in range(5) for frame in range(person + 1)]
    method = Features(saved(paths, drawn(15, 1).astype(np.float32)), euclidean)
    features = method.preprocess
    dataset = features.adapt(absent, None)
    clip_sets = [[features.clip(dataset, s, features.crop(dataset, None))] for s in dataset.samples()]
    np.testing.assert_array_equal(method.encode_many(clip_sets), list(map(method.encode, clip_sets)))


@pytest.mark.parametrize(("kind", "scale"), [(np.float16, 3e4), (np.float32, 1e-30), (np.uint8, 16)])
def test_rows_whose_squares_overflow_or_vanish_are_kept(saved, absent, kind, scale):
    vectors = (scale * np.random.default_rng(0).integers(2, size=(len(STILLS), 64))).astype(kind)
    assert len(rows_of(saved(STILLS, vectors), absent)) == len(STILLS)
