"""Decoding video files one frame at a time."""

from __future__ import annotations

import os
import struct
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from fractions import Fraction
from functools import cached_property
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from bench import Crop, Frame, FrameSource, InputError
from bench.contracts.clip import Original
from bench.errors import reading

from .files import file_digest
from .image_file import upright
from .image_header import check_size
from .images import Region, crop_digest, cut, original
from .tones import HDR_TRANSFERS, tone_map
from .video_checks import checked_frames

if TYPE_CHECKING:
    from av import VideoFrame, VideoStream
    from av.container import InputContainer

# FFmpeg goes by content, and would also follow a playlist to other files or hosts.
_CONTAINERS = "avi,mov,matroska,flv,mpeg,mpegts,asf,ogg,gif"


def video_frames(path: Path) -> Iterator[Frame]:
    """Every frame, upright. Damage is raised where it is met, and truncation at the end."""
    return (_picture(path, frame, stretch) for frame, stretch in _decode(path))


def count_frames(path: Path) -> int:
    """Decode the whole video, which also proves it sound."""
    return sum(1 for _ in _decode(path))


def _decode(path: Path) -> Generator[tuple[VideoFrame, float], None, None]:
    """Each frame, with its pixels' width over their height."""
    import av  # slow to import

    with reading(path), open(path, "rb") as file:
        if not os.fstat(file.fileno()).st_size:
            raise InputError(f"{path}: the file is empty")
    # Merging keeps the video of joined transport streams in one stream, however each part numbers it.
    options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "file", "merge_pmt_versions": "1"}
    try:
        with av.open(f"file:{path}", container_options=options, metadata_errors="ignore") as container:
            stream = _main_stream(path, container)
            stretch = float(stream.sample_aspect_ratio or 1)
            if not 0.25 <= stretch <= 4:
                raise InputError(f"{path}: damaged: its pixels claim to be {stretch:g} times as wide as high")
            for frame in _progressive(checked_frames(path, container, stream)):
                yield frame, stretch
    except av.FFmpegError as error:
        raise InputError(f"{path}: truncated, damaged or not a video: {error.strerror}") from None


def _main_stream(path: Path, container: InputContainer) -> VideoStream:
    streams = [
        s
        for s in container.streams.video
        if s.codec_context and not s.disposition & s.disposition.attached_pic
    ]
    if not streams:
        raise InputError(f"{path}: holds no video that can be decoded")
    # Cover art is not always marked as such.
    stream = min(streams, key=lambda s: (s.frames == 1, s.codec_context.name in ("mjpeg", "png")))
    check_size(path, stream.width, stream.height)
    stream.codec_context.thread_count = 1  # clips are read side by side instead
    return stream


def _progressive(frames: Iterable[VideoFrame]) -> Iterator[VideoFrame]:
    """One whole picture for each frame, at the moment of its first field if it is interlaced."""
    import av

    runs = groupby(frames, lambda f: f.interlaced_frame and (f.width, f.height, f.format.name))
    for layout, run in runs:
        if not layout:
            yield from run
            continue
        graph = av.filter.Graph()
        graph.threads = 1
        source = graph.add_buffer(None, *layout, time_base=Fraction(1))
        graph.link_nodes(source, graph.add("bwdif", "mode=send_frame"), graph.add("buffersink")).configure()
        for frame in chain(run, [None]):
            graph.vpush(frame)
            with suppress(av.BlockingIOError, av.EOFError):
                while True:
                    yield graph.vpull()


def _picture(path: Path, frame: VideoFrame, stretch: float) -> Frame:
    hdr, width = frame.color_trc in HDR_TRANSFERS, round(frame.width * stretch)
    try:
        pixels: NDArray[Any] = frame.to_ndarray(format="rgb48le" if hdr else "rgb24", width=width)
    except OSError:
        raise InputError(f"{path}: its colour space cannot be converted; export it as BT.709") from None
    if hdr:
        pixels = tone_map(pixels, frame.color_trc, frame.color_primaries)
    # The display matrix shows the pixel (x, y) at (ax + cy, bx + dy).
    matrix = frame.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = struct.unpack_from("5i", matrix) if matrix else (1, 0, 0, 0, 1)
    turned = abs(b) > abs(a)
    return upright(pixels, transpose=turned, mirror=(c if turned else a) < 0, flip=(b if turned else d) < 0)


class VideoFile(FrameSource):
    """A clip in a video file. Frames are numbered from 0, in the order in which they play."""

    def __init__(self, path: Path, region: Region, crop: Crop) -> None:
        self._path, self._region, self._crop = path, region, crop

    def read(self, numbers: Sequence[int]) -> Iterator[Frame]:
        return (self.cut(picture, number) for number, picture in self._pictures(numbers))

    def cut(self, picture: Frame, number: int) -> Frame:
        return cut(picture, self._region.locate(number, *picture.shape[:2]), self._crop, self._path)

    def originals(self, numbers: Sequence[int]) -> Iterator[Original]:
        return (original(image, self._region, number) for number, image in self._pictures(numbers))

    def _pictures(self, numbers: Sequence[int]) -> Iterator[tuple[int, Frame]]:
        with closing(_decode(self._path)) as decoded:
            frames = enumerate(decoded)
            for number in numbers:
                found = next((frame for i, frame in frames if i == number), None)
                if found is None:
                    raise InputError(f"{self._path}: frame {number} is gone; the file changed during the run")
                yield number, _picture(self._path, *found)

    def digest(self, numbers: Sequence[int]) -> str:
        parts = (f"{number} {self._region.describe(number)}" for number in numbers)
        return crop_digest(self._crop, parts) + self._content

    @cached_property
    def _content(self) -> str:
        return file_digest(self._path)
