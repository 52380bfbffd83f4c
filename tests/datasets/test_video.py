import re
import tracemalloc

import av
import numpy as np
import pytest

from bench import InputError
from bench.datasets.folder import Folder
from bench.datasets.video import count_frames, video_frames

FORMATS = [
    ("a.avi", "mpeg4", None),
    ("a.mp4", "libx264", None),
    ("a.mp4", "libx264", {"movflags": "faststart"}),
    ("a.mov", "mpeg4", {"movflags": "faststart"}),
    ("a.mkv", "mpeg4", None),
    ("a.webm", "libvpx", None),
    ("a.flv", "flv", None),
]


@pytest.fixture(scope="module")
def frames(layouts):
    return [layouts.picture(0, frame=frame, side=64)[:48] for frame in range(20)]


def difference(path, frames):
    return np.abs(np.array(list(video_frames(path)), int) - frames).mean()


@pytest.mark.parametrize(("name", "codec", "options"), FORMATS)
def test_whole_videos_are_read_and_truncated_ones_named(
    layouts, frames, tmp_path, capfd, name, codec, options
):
    path = layouts.save_video(tmp_path / name, frames, codec, options=options)
    assert difference(path, frames) < 6
    data = path.read_bytes()
    with av.open(path) as container:
        between_frames = [packet.pos for packet in container.demux() if packet.size][12]
    capfd.readouterr()
    for length in (0, 30, between_frames, between_frames - 8, between_frames + 40, len(data) * 3 // 4):
        path.write_bytes(data[:length])
        with pytest.raises(InputError, match=re.escape(str(path))):
            count_frames(path)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", ["a.mpg", "a.ts", "a.wmv"])
def test_other_containers(layouts, frames, tmp_path, name):
    codec = "wmv2" if name == "a.wmv" else "mpeg2video"
    assert difference(layouts.save_video(tmp_path / name, frames, codec), frames) < 6


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_phone_video_is_turned_upright(layouts, frames, tmp_path, turns):
    stored = [np.rot90(frame, -turns) for frame in frames[:3]]
    assert difference(layouts.save_video(tmp_path / "a.mp4", stored, rotation=90 * turns), frames[:3]) < 6


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.avi"])
def test_dropped_frames_and_longer_sound_are_not_truncation(frames, tmp_path, name):
    with av.open(tmp_path / name, "w") as container:
        video = container.add_stream("mpeg4", rate=25, width=64, height=48)
        sound = container.add_stream("aac", rate=8000, layout="mono")
        for tick, image in zip([0, 1, 2, 7, 8, 20], frames, strict=False):
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
            frame.pts = tick
            container.mux(video.encode(frame))
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 24000), np.float32), "fltp", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        container.mux([*video.encode(), *sound.encode(silence), *sound.encode()])
    assert count_frames(tmp_path / name) == 6


def test_tags_in_an_old_encoding_do_no_harm(layouts, frames, tmp_path):
    path = layouts.save_video(tmp_path / "a.avi", frames)
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", "José".encode("cp1252")))
    assert count_frames(path) == len(frames)


def test_a_playlist_is_not_followed(layouts, frames, tmp_path):
    layouts.save_video(tmp_path / "other.avi", frames)
    (tmp_path / "a.avi").write_text("ffconcat version 1.0\nfile other.avi\n")
    with pytest.raises(InputError, match=r"a\.avi: .*not a video"):
        count_frames(tmp_path / "a.avi")


def test_memory_does_not_grow_with_the_clip(layouts, frames, tmp_path):
    layouts.save_video(tmp_path / "Ann" / "a.avi", frames * 20)
    dataset = Folder(tmp_path, detect=False)
    tracemalloc.start()
    total = sum(frame.nbytes for frame in dataset.clip(dataset.samples()[0]).frames())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 400 * 150 * 150 * 3
    assert peak < total / 20
