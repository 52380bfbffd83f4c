"""A listed name stands for one thing, or is refused."""

import unicodedata

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from bench import InputError
from bench.resolver import Resolver


def resolve(paths, names):
    return Resolver((path, path) for path in paths).resolve(dict.fromkeys(names, "list"), "image", "data")


NUMBERED = [f"{person}/{image}.jpg" for person in range(1, 13) for image in range(1, 4)]
FOLDERS = [f"{person}/" for person in range(1, 13)]


@pytest.mark.parametrize(
    ("others", "missing"),
    [
        (FOLDERS, "3/7.jpg"),
        (["7.jpg"], "3/7.jpg"),
        (["7.jpg"], "40/7.jpg"),
        (["5/40/7.jpg"], "40/7.jpg"),
        (["3/7/"], "3/7.jpg"),
        (["3/7.mp4"], "3/7.jpg"),
    ],
)
@pytest.mark.parametrize("start", ["", "/mnt/faces/"])
def test_a_missing_file_passes_for_no_other(others, missing, start):
    with pytest.raises(InputError, match=f"1 of the 37 listed images is missing from data: {start}{missing}"):
        resolve([*NUMBERED, *others], [start + name for name in (*NUMBERED, missing)])


@pytest.mark.parametrize(
    "spell",
    [
        lambda path: f"./{path}",
        lambda path: f"data/1/{path}",
        lambda path: f"/home/ann/data/{path}",
        lambda path: "C:\\data\\" + path.replace("/", "\\"),
        lambda path: path.replace(".jpg", ".PNG"),
        lambda path: path.removesuffix(".jpg"),
    ],
)
def test_other_spellings_of_whole_paths(spell):
    assert resolve([*NUMBERED, *FOLDERS], map(spell, NUMBERED)) == NUMBERED


def test_ends_of_paths_must_fit_one():
    assert resolve(["a/x.jpg", "b/y.jpg"], ["y.jpg", "a/x.jpg", "x"]) == ["b/y.jpg", "a/x.jpg", "a/x.jpg"]
    with pytest.raises(InputError, match=r"1\.jpg fits 12 images in data, such as 1/1\.jpg.* 2 names fit"):
        resolve(NUMBERED, ["1.jpg", "2.jpg"])


def test_case_and_suffix_count_where_they_tell_paths_apart():
    paths = ["a/x.jpg", "a/X.jpg", "a/y.jpg", "a/y.png"]
    assert resolve(paths, paths) == paths
    for name in ("A/x.jpg", "a/y"):
        with pytest.raises(InputError, match="fits 2 images"):
            resolve(paths, [name])


def test_a_frame_stands_for_its_folder_and_no_other():
    clips = [f"{clip:04}/" for clip in range(1, 5)]
    frames = [f"/data/{clip:04}/{frame:04}.jpg" for clip in range(1, 6) for frame in range(1, 5)]
    found = Resolver((clip, clip) for clip in clips).find(dict.fromkeys(frames, ""), "clip", "", frames=True)
    assert found == [clip for clip in (*clips, None) for _ in range(4)]


part = st.one_of(
    st.sampled_from(
        ["1", "01", "7", "a", "A", "é", "e\u0301", "a b", " a", "a#1", "a\\1", "1.jpg", "a,b", "ß"]
    ),
    st.text(st.characters(exclude_characters="/\0"), min_size=1, max_size=4),
).filter(lambda text: text not in (".", ".."))
path = st.builds(
    lambda parts, suffix: "/".join(parts) + suffix,
    st.lists(part, min_size=1, max_size=3),
    st.sampled_from([".jpg", ".png", ".JPG", ".mp4", "/"]),
)
trees = st.lists(path, min_size=3, max_size=12, unique_by=lambda path: path.rstrip("/"))


@pytest.mark.slow
@settings(max_examples=200)
@given(trees, st.sampled_from(["", "./", "/mnt/some where/"]))
def test_awkward_names_are_resolved_rightly_or_refused(paths, start):
    names = [start + path.rstrip("/") for path in paths]
    if not start:
        assert resolve(paths, names) == paths
    try:
        assert resolve(paths, names) == paths
    except InputError as error:
        assert "fits" in str(error) or "missing" in str(error)  # noqa: PT017


@pytest.mark.slow
@settings(max_examples=200)
@given(trees, st.sampled_from(["", "/mnt/some where/"]))
def test_an_awkward_name_of_a_missing_file_is_refused(paths, start):
    def loosely(path):
        text = unicodedata.normalize("NFC", unicodedata.normalize("NFC", path).casefold()).replace("\\", "/")
        text = "/".join(part for part in text.split("/") if part not in ("", "."))
        return text.removesuffix(".jpg").removesuffix(".png").removesuffix(".mp4")

    missing, *there = paths
    assume(loosely(missing) not in map(loosely, there))
    with pytest.raises(InputError):
        resolve(there, [start + path.rstrip("/") for path in paths])
