"""Every file under a user's folder is read, refused or counted."""

import struct
import unicodedata

import av
import numpy as np
import pytest
from PIL import Image

from bench import InputError
from bench.datasets.folder import Folder
from bench.lists import csv_rows, field_rows
from bench.media.image_file import read_image
from bench.media.video import read_timeline, video_frames


def packets(frames, path, container, codec):
    with av.open(path, "w", format=container) as file:
        options = {"x265-params": "log-level=none"} if codec == "libx265" else {}
        stream = file.add_stream(codec, 25, options, width=64, height=64, bit_rate=2_000_000)
        coded = [
            p for frame in [*map(av.VideoFrame.from_ndarray, frames), None] for p in stream.encode(frame)
        ]
        data = list(map(bytes, coded))
        file.mux(coded)
    return data


@pytest.fixture(scope="module")
def frames(layouts):
    return [layouts.picture(0, frame=frame, side=64) for frame in range(5)]


@pytest.mark.parametrize(
    ("name", "container", "codec"),
    [
        ("a.264", "h264", "libx264"),
        ("a.dav", "h264", "libx264"),
        ("a.mp4", "h264", "libx264"),
        ("a.265", "hevc", "libx265"),
        ("a.asf", "asf", "wmv2"),
        ("a.vob", "vob", "mpeg2video"),
        ("a.m2v", "mpeg2video", "mpeg2video"),
    ],
)
def test_recorders_files_are_read(frames, tmp_path, pixels, name, container, codec):
    (tmp_path / "Ann").mkdir()
    packets(frames, tmp_path / "Ann" / name, container, codec)
    assert np.abs(pixels(Folder(tmp_path, detect=False, size=64)) - np.array(frames, int)).mean() < 6


def test_dahuas_container_is_read(frames, tmp_path):
    data = b""
    for number, packet in enumerate(packets(frames, tmp_path / "bare", "h264", "libx264")):
        size, date = len(packet) + 40, 24 << 26 | 1 << 22 | 1 << 17
        data += struct.pack(
            "<4s4BIIIH2B", b"DHAV", 0xFC if number else 0xFD, 0, 0, 0, number, size, date, 40 * number, 8, 0
        )
        data += bytes([0x80, 0, 8, 8, 0x81, 0, 8, 25]) + packet + struct.pack("<4sI", b"dhav", size)
    (tmp_path / "a.dav").write_bytes(data)
    assert np.abs(list(video_frames(tmp_path / "a.dav")) - np.array(frames, int)).mean() < 6


def test_a_playlist_under_a_recorders_suffix_is_not_followed(layouts, frames, tmp_path):
    layouts.save_video(tmp_path / "real.mp4", frames)
    (tmp_path / "a.264").write_text("ffconcat version 1.0\nfile real.mp4\n")
    with pytest.raises(InputError, match=r"a\.264"):
        read_timeline(tmp_path / "a.264")


def test_an_animation_is_not_taken_for_its_first_frame(frames, tmp_path):
    first, *others = map(Image.fromarray, frames)
    first.save(tmp_path / "a.webp", save_all=True, append_images=others)
    with pytest.raises(InputError, match="is an animation"):
        read_image(tmp_path / "a.webp")


def test_files_that_are_not_read_are_counted(layouts, tmp_path):
    layouts.save_image(tmp_path / "Ann/walk/1.png", layouts.picture(0))
    layouts.save_image(tmp_path / "Ann/a.jpg", layouts.picture(1))
    (tmp_path / "Ann/a.jpg").rename(tmp_path / "Ann/a.jfif")
    for name in ("README", "Ann/b.rm", "Ann/walk/2.RM", "Ann/.c.jpg", "Ann/.DS_Store", "Thumbs.db"):
        (tmp_path / name).touch()
    dataset = Folder(tmp_path, detect=False)
    assert [sample.id for sample in dataset.samples()] == ["Ann/a.jfif", "Ann/walk"]
    assert [dataset.paths(sample) for sample in dataset.samples()] == [["Ann/a.jfif"], ["Ann/walk/"]]
    on_scenes, *others = dataset.notes()
    assert on_scenes.startswith("No scenes were given")
    assert others == [
        "Files that are not read as footage: 2 .rm (Ann/b.rm, Ann/walk/2.RM); 1 hidden (Ann/.c.jpg); "
        "1 with no suffix (README)."
    ]


def test_names_that_differ_only_in_unicode_form_are_refused(layouts, tmp_path):
    for person, form in enumerate(("NFC", "NFD")):
        layouts.save_image(tmp_path / "Ann" / unicodedata.normalize(form, "é.png"), layouts.picture(person))
    if len(list((tmp_path / "Ann").iterdir())) < 2:
        pytest.skip("this file system takes them for one name")
    (tmp_path / "list.csv").write_text("path,person\nAnn/é.png,Ann\n", encoding="utf-8")
    for dataset in (Folder(tmp_path), Folder(manifest=tmp_path / "list.csv")):
        with pytest.raises(InputError, match="differ only in Unicode form"):
            dataset.samples()


def test_a_pair_list_among_numbered_folders(layouts, tmp_path):
    rows = [
        row for p in range(1, 11) for row in (f"{p}/1.png {p}/2.png 1", f"{p}/1.png {p % 10 + 1}/2.png 0")
    ]
    for person in range(1, 11):
        for image in (1, 2, 3):
            layouts.save_image(
                tmp_path / f"{person}/{image}.png", np.full((8, 8), 3 * person + image, np.uint8)
            )
    (tmp_path / "pairs.txt").write_text("\n".join(rows))
    dataset = Folder(pairs=tmp_path / "pairs.txt")
    assert "Images and videos that no pair names: 10, such as 1/3.png" in dataset.official_pairs().notes[-1]
    assert dataset.notes() == []
    (tmp_path / "pairs.txt").write_text("\n".join([*rows[:-2], "3/1.png 3/7.png 1", rows[-1]]))
    with pytest.raises(InputError, match=r"is missing .*3/7\.png"):
        Folder(pairs=tmp_path / "pairs.txt").samples()


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_quoted_names_survive_the_list_readers(tmp_path, separator):
    names = ['a "b".jpg', " c.jpg ", "d,e;f|g.jpg", ",h;", '"', "i\\j #k", '","']
    rows = [[name, name, "1"] for name in names]
    text = "".join(separator.join('"{}"'.format(c.replace('"', '""')) for c in row) + "\n" for row in rows)
    (path := tmp_path / "list.txt").write_text(text)
    assert [row for _, row in field_rows(path)] == rows
    if separator != " ":
        path.write_text(separator.join(["path", "other", "same\n"]) + text)
        assert [row["path"] for _, row in csv_rows(path, ["path"])] == names
    path.write_text(f'a.jpg{separator}b.jpg\n"c\nd.jpg"{separator}e.jpg\n')
    with pytest.raises(InputError, match="line 2: a quotation mark is left open"):
        list(field_rows(path))
