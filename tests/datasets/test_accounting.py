"""Copies of the published data sets that lack files, hold others, or were saved in another format."""

import shutil

import numpy as np
import pytest
from PIL import Image

import bench
from bench import InputError
from bench.datasets import cfp
from bench.datasets.celebrity1000 import Celebrity1000
from bench.datasets.cfp import CFP
from bench.datasets.ijb import IJB
from bench.datasets.lfw import LFW
from bench.datasets.pair_file import read_pairs
from bench.datasets.pair_lists import list_digest
from bench.datasets.ytc import YTC
from bench.datasets.ytf import YTF
from bench.protocols.all_pairs import AllPairs

CLIPS = ["Aa_Doe/0", "Aa_Doe/1", "Bb_Doe/0", "Bb_Doe/1"]
SETS = {
    "ytf": (YTF, lambda layouts, root: layouts.ytf_clips(root, CLIPS)),
    "ytf-frames": (YTF, lambda layouts, root: layouts.ytf_clips(root, CLIPS, sources=["frames"])),
    "celebrity1000": (Celebrity1000, lambda layouts, root: layouts.celebrity1000(root, 2, 2, 1)),
    "ijb": (IJB, lambda layouts, root: layouts.ijb_c(root, people=2, images=True)),
    "cfp": (CFP, lambda layouts, root: layouts.cfp(root)),
    "lfw": (LFW, lambda layouts, root: layouts.lfw(root, folds=2)),
    "ytc": (YTC, lambda layouts, root: layouts.ytc(root, people=1, videos=1, frames=2)),
}


class Corner(bench.EmbeddingMethod):
    def embed(self, frames):
        return frames[:, :4, :4].reshape(len(frames), -1)


@pytest.fixture
def copy_of(tmp_path, layouts):
    """Writes a data set under `tmp_path`, and gives a function that opens it."""

    def write(name):
        kind, layout = SETS[name]
        layout(layouts, tmp_path)
        return lambda: kind(str(tmp_path))

    return write


def all_pixels(dataset):
    return np.array([frame for sample in dataset.samples() for frame in dataset.clip(sample).frames()])


def as_png(root, keep=False):
    for path in list(root.rglob("*.jpg")):
        with Image.open(path) as image:
            image.save(path.with_suffix(".png"), compress_level=1)
        if not keep:
            path.unlink()


@pytest.mark.parametrize(
    ("name", "pattern", "message"),
    [
        ("ytf", "aligned*/*/*/*.9.jpg", r"lacks 4 of the frames .*Aa_Doe/0/aligned_detect_0\.9\.jpg"),
        ("ytf-frames", "*/*/*/*.9.jpg", r"lacks 4 of the frames .*Aa_Doe/0/0\.9\.jpg"),
        ("celebrity1000", "*/*/*/*/9*_ori.jpg", r"lacks 4 of its frames .*0001/1/1/9_ori\.jpg"),
        ("celebrity1000", "*/*/*/*/9.jpg.txt", r"lacks 4 of its frames .*0001/1/1/9\.jpg\.txt"),
        ("ijb", "loose_crop/1?.jpg", r"lacks 9 of the 18 listed images: 10\.jpg"),
    ],
)
def test_missing_images_are_counted_over_the_whole_copy(name, pattern, message, copy_of, tmp_path):
    opened = copy_of(name)
    for path in list(tmp_path.glob(pattern)):
        path.unlink()
    with pytest.raises(InputError, match=message):
        all_pixels(opened())


def test_a_missing_clip_counts_with_all_its_frames(copy_of, tmp_path):
    opened = copy_of("ytf-frames")
    shutil.rmtree(tmp_path / "frame_images_DB/Aa_Doe/1")
    shutil.rmtree(tmp_path / "frame_images_DB/Bb_Doe")
    with pytest.raises(InputError, match="lacks 9 of the frames"):
        all_pixels(opened())


def test_frames_with_no_box_are_counted(copy_of, tmp_path, edit):
    opened = copy_of("ytf-frames")
    for path in tmp_path.glob("*/*.txt"):
        edit(path, lambda lines: lines[:-2])
    with pytest.raises(InputError, match="no box in all: 4"):
        all_pixels(opened())


def test_an_ijb_template_is_read_though_another_lacks_an_image(copy_of, tmp_path):
    dataset = copy_of("ijb")()
    (tmp_path / "loose_crop/18.jpg").unlink()
    assert len(list(dataset.clip(dataset.samples()[0]).frames())) == 3


def test_an_ijb_name_that_fits_two_files_is_refused(copy_of, tmp_path):
    opened = copy_of("ijb")
    as_png(tmp_path)
    shutil.copy(tmp_path / "loose_crop/1.png", tmp_path / "loose_crop/1.bmp")
    with pytest.raises(InputError, match=r"1\.jpg fits 2 images"):
        all_pixels(opened())


def test_both_lists_of_lfw_view_1_count_together(copy_of, tmp_path):
    copy_of("lfw")
    for name, person in (("Train", "Xx_Doe"), ("Test", "Yy_Doe")):
        (tmp_path / f"pairsDev{name}.txt").write_text(f"1\n{person}\t1\t2\nAa_Doe\t1\t{person}\t1\n")
    with pytest.raises(InputError, match="4 of the 5 listed images are missing"):
        LFW(str(tmp_path), view=1).official_pairs()


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in SETS if name != "ytc"])
def test_images_in_another_format_give_the_same_pixels(name, copy_of, tmp_path):
    opened = copy_of(name)
    before = all_pixels(opened())
    as_png(tmp_path)
    dataset = opened()
    np.testing.assert_array_equal(all_pixels(dataset), before)
    assert "Not read" not in " ".join(dataset.notes())


def test_cfp_in_another_format_keeps_its_published_lists(copy_of, tmp_path, monkeypatch):
    opened = copy_of("cfp")
    monkeypatch.setitem(cfp._FIRST_FOLDS, "fp", list_digest(opened().official_pairs().blocks))
    monkeypatch.setattr(cfp, "_is_regular", lambda block: True)
    as_png(tmp_path)
    assert opened().official_pairs().published


def test_a_video_in_another_format_is_a_clip_unless_its_avi_is_there(copy_of, tmp_path):
    opened = copy_of("ytc")
    before, (first, second) = opened().samples(), sorted(tmp_path.glob("*/*.avi"))
    first.rename(first.with_suffix(".mp4"))
    shutil.copy(second, second.with_suffix(".mkv"))
    assert opened().samples() == before
    assert f"1 image or video: {second.stem}.mkv" in opened().notes()[0]


@pytest.mark.parametrize(
    ("name", "folder"),
    [
        ("ytf", "aligned_images_DB/Aa_Doe"),
        ("celebrity1000", "face_data/0001/1"),
        ("ijb", "loose_crop/more"),
        ("cfp", "Data/Images/001"),
        ("lfw", "lfw_funneled/Aa_Doe/more"),
        ("ytc", "ytcelebrity/more"),
    ],
)
def test_footage_that_is_not_read_is_counted(name, folder, copy_of, tmp_path):
    opened = copy_of(name)
    (tmp_path / folder).mkdir(exist_ok=True)
    for file in ("a.jpg", "b.mp4", "readme.txt", ".hidden.jpg"):
        (tmp_path / folder / file).touch()
    assert (
        f"2 images or videos: {folder.split('/', 2 if name == 'cfp' else 1)[-1]}/a.jpg"
        in opened().notes()[-1]
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ytf", "celebrity1000"])
def test_a_run_counts_the_other_images_in_its_clips(name, copy_of, tmp_path):
    opened = copy_of(name)
    before = bench.evaluate(Corner(), opened(), AllPairs())
    as_png(tmp_path, keep=True)
    after = bench.evaluate(Corner(), opened(), AllPairs())
    np.testing.assert_array_equal(after.scores[0].scores, before.scores[0].scores)
    (note,) = set(after.notes) - set(before.notes)
    assert "12 images or videos" in note


def test_a_part_of_lfw_is_counted(copy_of):
    assert copy_of("lfw")().notes() == ["This copy has only a part of LFW: 12 of its 13,233 images."]


@pytest.mark.parametrize("start", ["face_data/", "C:\\data\\face_data\\"])
def test_a_split_list_may_lead_to_face_data(start, copy_of, tmp_path, edit):
    copy_of("celebrity1000")
    path = tmp_path / "closed.csv"
    before = Celebrity1000(str(tmp_path), closed_list=str(path)).official_galleries("identification")
    edit(path, lambda lines: [lines[0], *(start + line for line in lines[1:])])
    assert Celebrity1000(str(tmp_path), closed_list=str(path)).official_galleries("identification") == before


def test_a_pair_lists_unused_columns_are_named(tmp_path):
    path = tmp_path / "pairs.csv"
    path.write_text("first,second,label,part,age gap\na/1.jpg,a/2.jpg,1,1,3\na/1.jpg,b/1.jpg,0,1,9\n")
    assert "Columns of pairs.csv that are not used: 2: part, agegap." in read_pairs([path]).notes
