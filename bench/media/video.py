"""Decoding video files one frame at a time."""

from __future__ import annotations

import os
import struct
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import chain, dropwhile, groupby, islice, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..cache.files import check_unchanged, file_digest
from ..contracts.clip import Frame, FrameSource, Original
from ..contracts.dataset import Crop
from ..errors import InputError, reading
from .image_file import upright
from .image_header import check_size
from .images import Region, crop_digest, cut, original
from .tones import HDR_TRANSFERS, tone_map
from .video_checks import checked_frames

if TYPE_CHECKING:
    from av import VideoFrame, VideoStream
    from av.container import InputContainer

# FFmpeg goes by content, and would also follow a playlist to other files or hosts.
_BARE_STREAMS = ("h264", "hevc", "m4v", "mpegvideo")
_FORMATS = ",".join(["avi,mov,matroska,flv,mpeg,mpegts,asf,ogg,gif,dhav", *_BARE_STREAMS])


class KeyFrame(NamedTuple):
    """A frame from which decoding can start."""

    number: int
    stamp: int


@dataclass(frozen=True, eq=False)
class Timeline:
    count: int
    times: NDArray[np.float64] | None
    """Each frame's seconds after the first, and then the video's length; `None` if the file does not say."""
    key_frames: Sequence[KeyFrame]

    def key_before(self, number: int) -> KeyFrame | None:
        """Not the frame itself, since deinterlacing looks at the one before."""
        return next((key for key in reversed(self.key_frames) if 0 < key.number < number), None)


def video_frames(path: Path, numbers: range | None = None, key: KeyFrame | None = None) -> Iterator[Frame]:
    """Every frame, upright. Damage is raised where it is met, and truncation at the end.

    With `numbers`, just those frames, which may be reached from a `key` frame before them.
    """
    if numbers is not None:
        return (picture for _, picture in _pictures(path, numbers, key))
    return (_picture(path, frame, stretch) for frame, stretch in _decode(path))


def read_timeline(path: Path) -> Timeline:
    """Decode the whole video, which also proves it sound."""
    with _opened(path) as (container, stream, _):
        frames = [(f.pts, f.duration, f.key_frame) for f in checked_frames(path, container, stream)]
        kind, tick = container.format.name, float(stream.time_base or 0)
    given = [stamp for stamp, _, _ in frames if stamp is not None]
    stamps = sorted(given) if kind == "avi" else given  # AVI stamps its frames in the order of decoding.
    # FFmpeg makes up a rate for a bare stream.
    if kind in _BARE_STREAMS or len(stamps) < len(frames) or any(a >= b for a, b in pairwise(stamps)):
        return Timeline(len(frames), None, ())
    last = frames[-1][1] or (stamps[-1] - stamps[0]) // max(len(stamps) - 1, 1)
    times = (np.array([*stamps, stamps[-1] + max(last, 1)]) - stamps[0]) * tick
    keys = [KeyFrame(number, stamps[number]) for number, (_, _, is_key) in enumerate(frames) if is_key]
    return Timeline(len(frames), times, keys if stamps == given else ())


def _decode(path: Path, key: KeyFrame | None = None) -> Generator[tuple[VideoFrame, float], None, None]:
    """Each frame, with its pixels' width over their height. A `key` to start at is from `read_timeline`."""
    if key:
        with _opened(path) as (container, stream, stretch):
            if frames := _seek(container, stream, key):
                yield from ((frame, stretch) for frame in _progressive(frames))
                return
    with _opened(path) as (container, stream, stretch):
        frames = _progressive(checked_frames(path, container, stream))
        yield from ((frame, stretch) for frame in islice(frames, key.number if key else 0, None))


def _seek(container: InputContainer, stream: VideoStream, key: KeyFrame) -> Iterator[VideoFrame] | None:
    """The frames from this one on; `None` if the file cannot be entered there."""
    import av

    with suppress(av.FFmpegError):
        # A second early, since a file with no index is entered only near the time asked for.
        container.seek(max(0, key.stamp - round(1 / (stream.time_base or 1))), stream=stream)
        frames = dropwhile(lambda f: f.pts is not None and f.pts < key.stamp, container.decode(stream))
        first = next(frames, None)
        if first and first.pts == key.stamp and first.key_frame:
            return chain([first], frames)
    return None


def _pictures(path: Path, numbers: Sequence[int], key: KeyFrame | None) -> Iterator[tuple[int, Frame]]:
    with closing(_decode(path, key)) as decoded:
        frames = enumerate(decoded, key.number if key else 0)
        for number in numbers:
            found = next((frame for i, frame in frames if i == number), None)
            if found is None:
                raise InputError(f"{path}: frame {number} is gone; the file changed during the run")
            yield number, _picture(path, *found)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[InputContainer, VideoStream, float]]:
    """The file, its video, and that video's pixels' width over their height."""
    import av  # slow to import

    with reading(path), open(path, "rb") as file:
        if not os.fstat(file.fileno()).st_size:
            raise InputError(f"{path}: the file is empty")
    # Merging keeps the video of joined transport streams in one stream, however each part numbers it.
    options = {"format_whitelist": _FORMATS, "protocol_whitelist": "file", "merge_pmt_versions": "1"}
    try:
        with av.open(f"file:{path}", container_options=options, metadata_errors="ignore") as container:
            stream = _main_stream(path, container)
            stretch = float(stream.sample_aspect_ratio or 1)
            if not 0.25 <= stretch <= 4:
                raise InputError(f"{path}: damaged: its pixels claim to be {stretch:g} times as wide as high")
            try:
                yield container, stream, stretch
            finally:
                check_unchanged(path)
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

    def __init__(self, path: Path, region: Region, crop: Crop, key: KeyFrame | None = None) -> None:
        self._path, self._region, self._crop, self._key = path, region, crop, key

    def read(self, numbers: Sequence[int]) -> Iterator[Frame]:
        return (self.cut(picture, number) for number, picture in _pictures(self._path, numbers, self._key))

    def cut(self, picture: Frame, number: int) -> Frame:
        return cut(picture, self._region.locate(number, *picture.shape[:2]), self._crop, self._path)

    def originals(self, numbers: Sequence[int]) -> Iterator[Original]:
        pictures = _pictures(self._path, numbers, self._key)
        return (original(image, self._region, number) for number, image in pictures)

    def digest(self, numbers: Sequence[int]) -> str:
        parts = (f"{number} {self._region.describe(number)}" for number in numbers)
        return crop_digest(self._crop, parts) + self._content

    @cached_property
    def _content(self) -> str:
        return file_digest(self._path)

    def __getstate__(self) -> dict[str, Any]:
        # A worker digests the file that it reads itself.
        return {name: value for name, value in vars(self).items() if name != "_content"}
