import re
import tracemalloc
from fractions import Fraction

import av
import numpy as np
import pytest

from bench import InputError
from bench.datasets.folder import Folder
from bench.media.video import read_timeline, video_frames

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


def encode(path, frames, codec="mpeg4", options=None, display=None, **tags):
    frames = [f if isinstance(f, av.VideoFrame) else av.VideoFrame.from_ndarray(f.copy()) for f in frames]
    with av.open(path, "w") as container:
        size = {"width": frames[0].width, "height": frames[0].height}
        stream = container.add_stream(codec, 25, options, bit_rate=4_000_000, **size, **tags)
        if display:
            stream.set_display_rotation(*display)
        for frame in [*frames, None]:
            container.mux(stream.encode(frame))
    return path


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
            read_timeline(path)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("a.mpg", "mpeg2video", "yuv420p"),
        ("a.ts", "libx264", "yuv420p"),
        ("a.m2ts", "mpeg2video", "yuv420p"),
        ("a.wmv", "wmv2", "yuv420p"),
        ("a.ogv", "libvpx", "yuv420p"),
        ("a.gif", "gif", "rgb8"),
        ("a.mkv", "mpeg4", "yuv420p"),
        ("a.flv", "flv", "yuv420p"),
    ],
)
def test_even_a_slight_truncation_is_named(frames, tmp_path, name, codec, pixels):
    path = encode(tmp_path / name, frames, codec, pix_fmt=pixels)
    assert difference(path, frames) < (25 if codec == "gif" else 6)
    data = path.read_bytes()
    for length in (len(data) // 2 - 3, *([] if name == "a.mpg" else [len(data) - 7])):
        path.write_bytes(data[:length])
        with pytest.raises(InputError, match=re.escape(str(path))):
            read_timeline(path)


@pytest.mark.parametrize("name", ["a.mkv", "a.flv"])
def test_a_streamed_recording_states_no_length_and_is_read(layouts, frames, tmp_path, name):
    options = {"live": "1"} if name == "a.mkv" else {"flvflags": "no_duration_filesize"}
    assert read_timeline(layouts.save_video(tmp_path / name, frames, "libx264", options=options)).count == 20


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_every_display_matrix_is_applied(frames, tmp_path, turns, mirrored):
    stored = [np.rot90(frame[:, ::-1] if mirrored else frame, -turns) for frame in frames[:3]]
    path = encode(tmp_path / "a.mp4", stored, display=(90 * turns, mirrored))
    assert difference(path, frames[:3]) < 6


@pytest.mark.parametrize("codec", ["mpeg2video", "libx264"])
@pytest.mark.parametrize(("order", "late"), [("tff", 1), ("bff", 0)])
def test_interlaced_frames_show_their_first_field(layouts, tmp_path, codec, order, late):
    moments = np.array([np.roll(layouts.picture(0), 5 * i, axis=1) for i in range(12)])
    woven = moments[::2].copy()
    woven[:, late::2] = moments[1::2, late::2]
    graph = av.filter.Graph()
    source = graph.add_buffer(None, 96, 96, "rgb24", time_base=Fraction(1, 25))
    graph.link_nodes(source, graph.add("setfield", order), graph.add("buffersink")).configure()
    flagged = [graph.push(av.VideoFrame.from_ndarray(image)) or graph.pull() for image in woven]
    path = encode(tmp_path / "a.ts", flagged, codec, {"flags": "+ildct+ilme"}, pix_fmt="yuv422p")
    assert difference(path, moments[::2]) < np.abs(woven - moments[::2].astype(int)).mean() * 0.6


@pytest.mark.parametrize(
    ("matrix", "red", "blue"), [(1, 0.2126, 0.0722), (6, 0.299, 0.114), (9, 0.2627, 0.0593)]
)
@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("flags", ["+ildct", "-ildct"])
def test_colours_are_read_as_tagged(tmp_path, matrix, red, blue, full, flags):
    colour = np.array([220, 60, 30])
    luma = colour @ [red, 1 - red - blue, blue]
    chroma = (colour[[2, 0]] - luma) / [2 - 2 * blue, 2 - 2 * red]
    yuv = [luma, *(128 + chroma)] if full else [16 + luma * 219 / 255, *(128 + chroma * 224 / 255)]
    frame = av.VideoFrame.from_ndarray(
        np.tile(np.rint(yuv).astype(np.uint8)[:, None, None], (32, 32)), "yuv444p"
    )
    tags = {"colorspace": matrix, "color_range": 1 + full, "pix_fmt": "yuv444p"}
    assert difference(encode(tmp_path / "a.mp4", [frame], "libx264", {"flags": flags}, **tags), colour) < 1.5


def test_a_matrix_that_cannot_be_converted_is_named(frames, tmp_path):
    frame = av.VideoFrame.from_ndarray(frames[0]).reformat(format="yuv420p")
    with pytest.raises(InputError, match=r"a\.mp4: its colour"):
        list(video_frames(encode(tmp_path / "a.mp4", [frame], "libx264", colorspace=14)))


@pytest.mark.parametrize("transfer", [16, 18], ids=["PQ", "HLG"])
def test_hdr_looks_like_the_same_scene_in_sdr(tmp_path, transfer):
    colours = np.array([(200, 150, 120), (90, 60, 45), (40, 160, 70), (255,) * 3, (340,) * 3, (440,) * 3])
    to_2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    nits = 203 * (colours / 255) ** 2.4 @ np.transpose(to_2020)
    if transfer == 16:
        power = (nits / 10_000) ** 0.1593
        signal = ((0.8359 + 18.8516 * power) / (1 + 18.6875 * power)) ** 78.8438
    else:
        scene = nits / 1000 * (nits @ [[0.2627], [0.678], [0.0593]] / 1000) ** (-1 / 6)
        signal = np.where(
            scene < 1 / 12, np.sqrt(3 * scene), 0.1788 * np.log(abs(12 * scene - 0.2847)) + 0.5599
        )
    stripes = np.tile((signal * 65535).astype(np.uint16).repeat(16, axis=0), (16, 1, 1))
    frame = av.VideoFrame.from_ndarray(stripes, "rgb48le")
    frame = frame.reformat(format="yuv420p10le", dst_colorspace="bt2020", dst_color_range=1)
    tags = {"pix_fmt": "yuv420p10le", "colorspace": 9, "color_primaries": 9, "color_trc": transfer}
    (picture,) = video_frames(encode(tmp_path / "a.mkv", [frame], "ffv1", **tags))
    seen = picture[8, 8::16].astype(int)
    assert np.abs(seen[:3] - colours[:3]).max() <= 3
    assert 235 < seen[3, 1] < seen[4, 1] < seen[5, 1], "highlights keep their order"


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4"])
def test_cover_art_is_passed_over(frames, tmp_path, name):
    with av.open(tmp_path / name, "w") as container:
        cover = container.add_stream("mjpeg", 25, width=64, height=48, pix_fmt="yuvj420p")
        video = container.add_stream("mpeg4", 25, width=64, height=48)
        for stream, count in ((cover, 1), (video, 20)):
            for frame in [*map(av.VideoFrame.from_ndarray, frames[:count]), None]:
                container.mux(stream.encode(frame))
    assert read_timeline(tmp_path / name).count == 20


@pytest.mark.parametrize("codec", ["mpeg2video", "libx264"])
def test_transport_streams_may_be_joined_but_not_lose_packets(layouts, frames, tmp_path, codec):
    def part(images, **options):
        return layouts.save_video(path, images, codec, options=options).read_bytes()

    path = tmp_path / "a.ts"
    first, second = part(frames[:9]), part(frames[9:])
    for rest in (second, part(frames[9:], mpegts_start_pid="300")):
        path.write_bytes(first + rest)
        assert difference(path, frames) < 6
    with av.open(path) as container:
        lost = [packet.pos for packet in container.demux()][4]
    for damaged in (first[:lost] + first[lost + 188 :] + second, first + second[:-50]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"a\.ts: truncated"):
            read_timeline(path)
    path.write_bytes(
        first + part(frames, mpegts_start_pid="300", mpegts_pmt_start_pid="99", mpegts_service_id="7")
    )
    with pytest.raises(InputError, match=r"a\.ts: after 9 frames, a second video in another format"):
        read_timeline(path)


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
    assert read_timeline(tmp_path / name).count == 6


def test_tags_in_an_old_encoding_do_no_harm(layouts, frames, tmp_path):
    path = layouts.save_video(tmp_path / "a.avi", frames)
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", "José".encode("cp1252")))
    assert read_timeline(path).count == len(frames)


def test_a_playlist_is_not_followed(layouts, frames, tmp_path):
    layouts.save_video(tmp_path / "other.avi", frames)
    (tmp_path / "a.avi").write_text("ffconcat version 1.0\nfile other.avi\n")
    with pytest.raises(InputError, match=r"a\.avi: .*not a video"):
        read_timeline(tmp_path / "a.avi")


@pytest.mark.slow
def test_memory_does_not_grow_with_the_clip(layouts, frames, tmp_path):
    layouts.save_video(tmp_path / "Ann" / "a.avi", frames * 20)
    dataset = Folder(tmp_path, detect=False)
    tracemalloc.start()
    total = sum(frame.nbytes for frame in dataset.clip(dataset.samples()[0]).frames())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 400 * 150 * 150 * 3
    assert peak < total / 20
