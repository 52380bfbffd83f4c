import shutil

import numpy as np
import pytest

import bench
from bench import InputError
from bench.datasets.folder import Folder
from bench.datasets.lfw import LFW
from bench.datasets.pair_file import read_pairs
from bench.protocols.identification import Identification
from bench.protocols.verification import Verification
from bench.protocols.watchlist import Watchlist


class Thumbnail(bench.EmbeddingMethod):
    def embed(self, frames):
        return frames[:, ::10, ::10].reshape(len(frames), -1) - 128.0


class Learner(Thumbnail):
    def fit(self, train):
        self.clips = len(train.clips)


@pytest.fixture(scope="module")
def root(tmp_path_factory, layouts):
    return layouts.lfw(tmp_path_factory.mktemp("lfw"), pairs=3)


@pytest.fixture(scope="module")
def official(root):
    return trials(LFW(str(root)))


def trials(dataset):
    blocks = dataset.official_pairs().blocks
    return [(p.first.id, p.second.id, p.same, fold) for fold, block in enumerate(blocks) for p in block]


def path(name):
    return f"{name[:-5]}/{name}.jpg"


FORMS = {
    "label last": lambda a, b, same, fold: f"{path(a)} {path(b)} {int(same)}",
    "label first": lambda a, b, same, fold: f"{1 if same else -1} {path(a)} {path(b)}",
    "Windows paths": lambda a, b, same, fold: f"D:/lfw/{path(a)} D:/lfw/{path(b)} {same}".replace("/", "\\"),
    "two lines with folds": lambda a, b, same, fold: "\n".join(
        f"{n}.jpg {same * (fold + 1)}" for n in (a, b)
    ),
    "two lines of paths": lambda a, b, same, fold: f"{path(a)}\n{path(b)}",
    "LFW's, with no header": lambda a, b, same, fold: (
        f"{a[:-5]} {a[-1]} {'' if same else b[:-5] + ' '}{b[-1]}"
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_trials_however_it_is_saved(form, root, official, tmp_path, resave):
    (file := tmp_path / "list.txt").write_text("".join(f"{FORMS[form](*row)}\n" for row in official))
    resave(file, " ")
    assert trials(LFW(str(root), pairs=file)) == official


def test_a_header_may_name_the_columns_in_any_order(root, official, tmp_path, resave):
    rows = [f"{fold + 1},{path(a)},{same},{path(b)}\n" for a, b, same, fold in reversed(official)]
    (file := tmp_path / "list.csv").write_text("Fold,Image 1,Is same,Image 2\n" + "".join(rows))
    resave(file, ",")
    assert sorted(trials(LFW(str(root), pairs=file))) == sorted(official)


def test_a_list_sorted_by_label_gets_its_folds_back_and_says_so(root, official, tmp_path):
    rows = sorted(official, key=lambda row: not row[2])
    (file := tmp_path / "list.txt").write_text("\n".join(FORMS["label last"](*row) for row in rows))
    assert trials(dataset := LFW(str(root), pairs=file)) == official
    assert "each label's pairs were cut into 10 runs" in dataset.official_pairs().notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.jpg b.jpg 1\na.jpg c.jpg 0\na.jpg c.jpg 2\n", "line 3: expected `path path label`"),
        ("a.jpg b.jpg 1\na.jpg c.jpg 1\n", "no impostor pair"),
        ("a.jpg 1\nb.jpg 1\nc.jpg 0\n", "c.jpg, has no partner"),
        ("a.jpg 1\nb.jpg 0\n", "line 2: its number is not that of the line before"),
        ("2 1\nA 1 2\nA 1 B 1\nB 1 2\n", "has 3 pairs, but its header says 4"),
        ("My list\na.jpg b.jpg n/a\na.jpg c.jpg 0\nc.jpg d.jpg 1\n", "line 2: expected"),
        ("A_B 1 x\nA_B 1 2\nA_B 1 C_D 1\n", "line 1: expected"),
        ("nothing here\n", "holds no pairs"),
    ],
)
def test_a_faulty_list_is_refused_with_the_cause(text, message, tmp_path):
    (file := tmp_path / "list.txt").write_text(text)
    with pytest.raises(InputError, match=f"list.txt.*{message}"):
        read_pairs([file])


@pytest.mark.slow
def test_numbered_images_need_no_names_and_are_closed_to_a_learner(root, official, tmp_path):
    numbers = {}
    for name in (name for row in official for name in row[:2]):
        shutil.copy(
            root / "lfw_funneled" / path(name), tmp_path / f"{numbers.setdefault(name, len(numbers))}.jpg"
        )
    rows = [f"{numbers[a]}.jpg {numbers[b]}.jpg {int(same)}" for a, b, same, _ in official]
    (file := tmp_path / "list.txt").write_text("\n".join(rows))
    named = bench.evaluate(Thumbnail(), LFW(str(root), margin=2.2), Verification())
    result = bench.evaluate(Thumbnail(), dataset := Folder(pairs=file, detect=False), Verification())
    assert (result.conditions.splits, result.conditions.data["people"]) == ("listed", "unnamed")
    for ours, theirs in zip(result.scores, named.scores, strict=True):
        np.testing.assert_allclose(ours.scores, theirs.scores, atol=1e-6)
    assert "the list names no people" in bench.evaluate(Learner(), dataset, Verification()).reason


def test_a_pair_of_an_image_with_itself_is_pointed_out(tmp_path):
    (file := tmp_path / "list.txt").write_text("a.jpg b.jpg 0\nc.jpg c.jpg 1\n")
    assert "Pairs of an image with itself: 1, such as c.jpg (line 2)." in read_pairs([file]).notes


@pytest.mark.slow
def test_a_manifest_gives_the_gallery_and_the_probes(root, tmp_path):
    files = sorted(root.glob("lfw_funneled/*/*.jpg"))[:18]
    roles = ["Gallery", "probe", "probe"] * 4 + ["probe"] * 6
    rows = [
        f"{file},{file.parent.name},{i},{role}\n"
        for i, (file, role) in enumerate(zip(files, roles, strict=True))
    ]
    for count, protocol in ((12, Identification()), (18, Watchlist())):
        (manifest := tmp_path / "clips.csv").write_text("path,person,scene,role\n" + "".join(rows[:count]))
        result = bench.evaluate(Thumbnail(), Folder(manifest=str(manifest), detect=False), protocol)
        (fold,) = result.scores
        assert (result.conditions.splits, fold.scores.shape, fold.labels.sum()) == (
            "listed",
            (count - 4, 4),
            8,
        )
        assert all(name.endswith("0001.jpg") for name in fold.reference_ids)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lfw_test_pair.txt", "pairs_without_header.txt"])
def test_real_copies_of_the_official_list_are_known_as_such(name, real_data):
    dataset = LFW(str(real_data / "lfw"), pairs=real_data / "lfw-extras" / name)
    assert dataset.official_pairs().published
    assert sorted(trials(dataset)) == sorted(trials(LFW(str(real_data / "lfw"))))


@pytest.mark.parametrize("name", ["calfw_numbered_pairs.txt", "xqlfw_pairs.txt"])
def test_other_real_lists_have_ten_even_folds(name, real_data):
    listed = read_pairs([real_data / "lfw-extras" / name])
    assert np.bincount(2 * listed.folds + listed.same).tolist() == [300] * 20


@pytest.mark.parametrize("pair", ["a/{0}.jpg b/{0}.jpg {1}\n", "a/{0}.jpg {1}\n,\nb/{0}.jpg {1}\n"])
def test_a_list_may_have_just_so_many_pairs_besides_its_title_and_empty_rows(tmp_path, monkeypatch, pair):
    (file := tmp_path / "pairs.txt").write_text(
        "Our own\n\n" + "".join(pair.format(i, i % 2) for i in range(40))
    )
    monkeypatch.setattr("bench.datasets.pair_file.MAX_PAIRS", 40)
    assert len(read_pairs([file], fold=False).rows) == 40
    with pytest.raises(InputError, match="may have 40 pairs at most"):
        read_pairs([file, shutil.copy(file, tmp_path / "more.txt")], fold=False)
    monkeypatch.setattr("bench.datasets.pair_file.MAX_PAIRS", 39)
    with pytest.raises(InputError, match="may have 39 pairs at most"):
        read_pairs([file], fold=False)
