"""IJB, BLUFR and REP-YTF on generated features, against plain loops over their lists."""

import csv
from collections import defaultdict

import numpy as np
import pytest
from scipy.io import loadmat
from sklearn.metrics import roc_curve

import bench
from bench.aggregators.means import Media, Quality
from bench.datasets import columns, whole_numbers
from bench.datasets.columns import read_columns
from bench.datasets.ijb import IJB
from bench.datasets.ijb_lists import places_of
from bench.datasets.ytf import YTF
from bench.methods.features import Features
from bench.preprocessors.align import Align
from bench.protocols.all_pairs import AllPairs
from bench.protocols.identification import Identification
from bench.protocols.verification import Verification
from bench.protocols.watchlist import Watchlist


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def features_of(people, width=24):
    rng, numbers = np.random.default_rng(0), np.unique(people, return_inverse=True)[1]
    return rng.normal(size=(numbers.max() + 1, width))[numbers] + rng.normal(size=(len(people), width))


def tar(scores, same, rate):
    far, found, _ = roc_curve(same, scores, drop_intermediate=False)
    return found[far <= rate].max()


def search(probes, gallery, rate):
    """Rank 1 and FNIR. Both are lists of (person, vector)."""
    scores = np.array([v for _, v in probes]) @ np.array([v for _, v in gallery]).T
    people = [person for person, _ in gallery]
    mated = np.array([person in people for person, _ in probes])
    right = np.array(
        [people[row.argmax()] == person for row, (person, _) in zip(scores, probes, strict=True)]
    )
    alarms = np.sort(scores[~mated].max(axis=1))[::-1]
    found = right & (scores.max(axis=1) > alarms[int(rate * len(alarms))])
    return right[mated].mean(), 1 - found[mated].mean()


@pytest.fixture
def ijb_c(tmp_path, layouts):
    """A function that runs it, and the templates as InsightFace's script pools them."""
    layouts.ijb_c(tmp_path)
    np.save(tmp_path / "f.npy", vectors := features_of(np.arange(36).repeat(3) % 12))
    still, first, second = vectors.reshape(36, 3, -1).swapaxes(0, 1)

    def run(protocol):
        return bench.evaluate(Features(tmp_path / "f.npy"), IJB(str(tmp_path)), protocol, aggregate=Quality())

    return run, unit(0.5 * still + (0.75 * first + second) / 2)


@pytest.mark.slow
def test_ijb_c_pairs_however_the_lists_are_saved(ijb_c, tmp_path, resave):
    run, templates = ijb_c
    for file in tmp_path.glob("meta/*"):
        resave(file, " " if file.suffix == ".txt" else ",")
    result, expected = run(Verification()), (templates[:12] @ templates[12:].T).ravel()
    np.testing.assert_allclose(result.scores[0].scores, expected, atol=1e-6)
    assert result.main_metric == "tar_at_far_0.01"
    assert result.metrics[result.main_metric] == tar(expected, np.tile(np.eye(12), 2).ravel(), 0.01)
    probes = [(t % 12, templates[t]) for t in range(12, 36)]
    for start, fold in enumerate(run(Watchlist()).folds):
        expected = search(probes, [(t, templates[t]) for t in range(start, 12, 2)], 0.1)
        assert (fold.metrics["rank_1"], fold.metrics["fnir_at_fpir_0.1"]) == pytest.approx(expected)


def test_ijb_c_closed_set_leaves_out_probes_with_no_mate(ijb_c):
    assert [fold.scores.shape for fold in ijb_c[0](Identification()).scores] == [(12, 6)] * 2


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1 99 0", "names template 99"),
        ("1 x 0", "line 289: other template must be a whole"),
        ("1 13 7", "1 or 0"),
    ],
)
def test_a_faulty_row_is_named(row, message, ijb_c, tmp_path, edit):
    edit(tmp_path / "meta/ijbc_template_pair_label.txt", lambda lines: [*lines, row])
    with pytest.raises(bench.InputError, match=rf"pair_label\.txt.*{message}"):
        ijb_c[0](Verification())


def test_ijb_c_images_are_aligned_by_the_listed_landmarks(tmp_path, layouts):
    dataset = IJB(str(layouts.ijb_c(tmp_path, people=2, images=True)))
    clip = Align().clip(dataset, dataset.samples()[0], bench.Crop(None, 112, 112))
    assert len(clip) == 3
    assert np.abs(next(clip.frames()) - layouts.picture(0, 0, side=112, box=80).astype(int)).mean() < 4


@pytest.mark.slow
def test_the_real_lists_of_ijb_a_give_the_literal_rates(real_data, tmp_path):
    root, lists = real_data / "ijb-a-protocol", {}
    for file in root.glob("*/split1/*.csv"):
        lists[file.parts[-3][6:8], file.stem] = list(csv.DictReader(file.read_text().splitlines()))
    faces = sorted({(r["FILE"], r["SUBJECT_ID"]) for rows in lists.values() for r in rows if "FILE" in r})
    vectors, people = (
        dict(zip(faces, features_of([face[1] for face in faces]), strict=True)),
        defaultdict(set),
    )
    for file, person in faces:
        people[file].add(person)
    paths = [file + f"#{person}" * (len(people[file]) > 1) for file, person in faces]
    np.savez(tmp_path / "f.npz", paths=paths, features=list(vectors.values()))

    def templates(*name):
        media, owners = defaultdict(lambda: defaultdict(list)), {}
        for row in lists[name]:
            media[row["TEMPLATE_ID"]][row["MEDIA_ID"]].append(unit(vectors[row["FILE"], row["SUBJECT_ID"]]))
            owners[row["TEMPLATE_ID"]] = row["SUBJECT_ID"]
        return {
            t: (owners[t], unit(sum(np.mean(v, axis=0) for v in own.values()))) for t, own in media.items()
        }

    def run(protocol):
        return bench.evaluate(
            Features(tmp_path / "f.npz"), IJB(str(root)), protocol, aggregate=Media()
        ).metrics

    known, found = templates("11", "verify_metadata_1"), run(Verification())
    rows = next(root.glob("*/split1/verify_comparisons_1.csv")).read_text().split()
    pairs = [[known[number] for number in row.split(",")] for row in rows]
    scores, same = [a[1] @ b[1] for a, b in pairs], [a[0] == b[0] for a, b in pairs]
    for rate in (0.1, 0.01, 0.001):
        assert 0 < found[f"tar_at_far_{rate}"] == tar(scores, same, rate) < 1
    sides, found = (
        (list(templates("1N", f"search_{s}_1").values()) for s in ("probe", "gallery")),
        run(Watchlist()),
    )
    assert (found["rank_1"], found["fnir_at_fpir_0.01"]) == pytest.approx(search(*sides, 0.01))


@pytest.mark.slow
def test_the_real_trials_of_rep_ytf_give_the_literal_rates(real_data, tmp_path):
    config = loadmat(file := real_data / "ytf-protocol/rep_ytf_config.mat")
    videos, stills = (
        [c.item().replace("\\", "/") for c in config[k].ravel()] for k in ("videoList", "imgGalleryList")
    )
    people = np.array([video.split("/")[0] for video in videos])
    first, second = features_of(people.repeat(2)).reshape(len(videos), 2, -1).swapaxes(0, 1)
    paths = [f"{v}/{s.split('/')[-1]}" for v, s in zip(videos, stills, strict=True)] + [
        f"{v}/0.999999.jpg" for v in videos
    ]
    np.savez(tmp_path / "f.npz", paths=paths, features=np.concatenate([first, second]))
    pooled = unit(unit(first) + unit(second))

    def run(protocol, **settings):
        dataset = YTF(str(tmp_path), trials=str(file), **settings)
        result = bench.evaluate(Features(tmp_path / "f.npz"), dataset, protocol)
        assert result.conditions.splits == "official"
        return result.metrics

    tested = config["testIndex"][3, 0].ravel() - 1
    a, b = (tested[side] for side in np.triu_indices(len(tested), 1))
    expected = tar((pooled @ pooled.T)[a, b], people[a] == people[b], 0.001)
    assert 0 < run(AllPairs(folds=[3]))["tar_at_far_0.001"] == expected < 1
    for column, openness, kind, enrolled in ((0, 0.2, "video", pooled), (2, 0.9, "still", unit(first))):
        probes, gallery = (config[key][3, column].ravel() - 1 for key in ("probIndex", "galIndex"))
        expected = search(
            [(people[i], pooled[i]) for i in probes], [(people[i], enrolled[i]) for i in gallery], 0.01
        )
        found = run(Watchlist(folds=[3]), openness=openness, gallery=kind)
        assert (found["rank_1"], found["fnir_at_fpir_0.01"]) == pytest.approx(expected)


@pytest.mark.parametrize(
    "text",
    ["A, B\n a.jpg, 2.5\n   \nb.jpg, 3\n", "B;A\n2,5;a.jpg\n3;b.jpg\n", "A, B\n a.jpg, 2.5\nb.jpg, 3\n"],
)
def test_columns_are_read_without_their_spaces(text, tmp_path):
    (file := tmp_path / "a.csv").write_text(text)
    found = read_columns(file, {"A": str, "B": float}, header=True)
    assert [column.tolist() for column in found] == [["a.jpg", "b.jpg"], [2.5, 3]]


@pytest.mark.parametrize(
    "text", ['a.jpg,"3,155"\nb.jpg,2\n', "a.jpg;3,155\nb.jpg;2.5\n", "a.jpg n/a\nb.jpg 2\n"]
)
def test_grouped_thousands_and_a_faulty_first_row_are_refused(text, tmp_path):
    (file := tmp_path / "a.csv").write_text("A,B\n" * ('"' in text) + text)
    with pytest.raises(bench.InputError, match=r"line [12]: B must be a number"):
        read_columns(file, {"A": str, "B": float}, header='"' in text)


@pytest.mark.slow
def test_a_long_list_of_whole_numbers_is_read_as_a_short_one_is(tmp_path, monkeypatch):
    def outcome(long):
        monkeypatch.setattr(columns, "_LONG_BYTES", long)
        try:
            return [column.tolist() for column in read_columns(file, {"A": int, "B": int, "C": int})]
        except bench.InputError as error:
            return str(error)

    monkeypatch.setattr(whole_numbers, "_BLOCK_BYTES", 50)
    random, file = np.random.default_rng(0), tmp_path / "pairs.txt"
    for separator, end in ((" ", "\n"), (",", "\r\n"), ("\t", "\n")):
        numbers = random.integers(10 ** random.integers(1, 10, (30, 3)))
        text = end.join(separator.join(map(str, row)) for row in numbers)
        file.write_text(text, newline="")
        assert np.array_equal(
            np.hstack(list(whole_numbers.read_whole_numbers(file, separator, 3))), numbers.T
        )
        for stray in ("", "-", ".", "x", "\n", "\r", "\ufeff", separator, "9" * 10, "title\n"):
            for at in (0, len(text), *random.integers(len(text), size=4)):
                file.write_text(text[:at] + stray + text[at:], "utf-8", newline="")
                assert outcome(long=0) == outcome(long=10**9)


@pytest.mark.parametrize("largest", [30, 10**9])
def test_template_numbers_become_places(largest):
    random = np.random.default_rng(0)
    known = random.choice(largest, 20, replace=False)
    numbers = random.choice(known[::2], 100).astype(np.int32)
    assert known[list(places_of("pairs.txt", known, numbers.copy()))].tolist() == numbers.tolist()
    with pytest.raises(bench.InputError, match=f"names template {numbers[0]}, which has no"):
        places_of("pairs.txt", known[known != numbers[0]], numbers)
