"""Decoding video files one frame at a time."""

from __future__ import annotations

import os
import struct
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from fractions import Fraction
from functools import partial
from itertools import chain, dropwhile, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..cache.files import check_unchanged
from ..contracts.clip import Frame
from ..errors import InputError, reading
from .image_file import upright
from .image_header import check_size
from .timeline import BARE_STREAMS, NO_TICK, KeyFrame, Stamp, Timeline
from .tones import HDR_TRANSFERS, tone_map
from .video_checks import checked_frames

if TYPE_CHECKING:
    from av import VideoFrame, VideoStream
    from av.container import InputContainer
    from av.video.reformatter import VideoReformatter

# FFmpeg goes by content, and would also follow a playlist to other files or hosts.
_FORMATS = ",".join(["avi,mov,matroska,flv,mpeg,mpegts,asf,ogg,gif,dhav", *BARE_STREAMS])
_WORTH_SEEKING = 32
"""Fewer frames than this are decoded sooner than the file is opened anew."""


class LazyFrame(NamedTuple):
    """A frame whose colours are converted only if its picture is asked for."""

    picture: Callable[[], Frame]
    stamp: Stamp


def video_frames(
    path: Path, numbers: Sequence[int] | None = None, timeline: Timeline | None = None
) -> Iterator[Frame]:
    """Every frame, upright. Damage is raised where it is met, and truncation at the end.

    With `numbers`, just those frames. A `timeline` lets it leap over the others.
    """
    frames = frames_from(path) if numbers is None else frames_numbered(path, numbers, timeline)
    return (frame.picture() for frame in frames)


def read_timeline(path: Path) -> Timeline:
    """Decode the whole video, which also proves it sound."""
    with opened(path) as (container, stream, _):
        stamps = [_stamp(frame) for frame in checked_frames(path, container, stream)]
        return Timeline.of(np.array(stamps, np.int64), container.format.name, float(stream.time_base or 0))


def frames_from(path: Path, key: KeyFrame | None = None) -> Generator[LazyFrame, None, None]:
    """The frames from this one on. There are none if the file cannot be entered there."""
    from av.video.reformatter import VideoReformatter

    converter = VideoReformatter()
    with opened(path) as (container, stream, stretch):
        for frame, stamp in _progressive(checked_frames(path, container, stream, key)):
            yield LazyFrame(partial(_picture, path, frame, stretch, converter), stamp)


def frames_from_tick(path: Path, key: KeyFrame | None) -> Iterator[LazyFrame]:
    """As `frames_from`, but from the beginning if need be."""
    with closing(frames_from(path, key)) as frames:
        if first := next(frames, None):
            yield from chain([first], frames)
            return
    with closing(frames_from(path)) as frames:
        yield from dropwhile(lambda frame: key and frame.stamp.tick < key.tick, frames)


def frames_numbered(path: Path, numbers: Sequence[int], timeline: Timeline | None) -> Iterator[LazyFrame]:
    frames: Iterator[tuple[int, LazyFrame]] | None = None
    reached = 0
    with ExitStack() as stack:
        for number in numbers:
            key = timeline and timeline.key_before(number)
            if key and key.number - reached >= _WORTH_SEEKING:
                leap = frames_from(path, key)
                if first := next(leap, None):
                    stack.close()
                    frames = enumerate(chain([first], stack.enter_context(closing(leap))), key.number)
                else:
                    timeline = None
            frames = frames or enumerate(stack.enter_context(closing(frames_from(path))))
            found = next((frame for at, frame in frames if at == number), None)
            if found is None:
                raise InputError(f"{path}: frame {number} is gone; the file changed during the run")
            reached = number
            yield found


@contextmanager
def opened(path: Path) -> Iterator[tuple[InputContainer, VideoStream, float]]:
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


def _stamp(frame: VideoFrame) -> Stamp:
    tick = NO_TICK if frame.pts is None else frame.pts
    return Stamp(tick, frame.duration or 0, frame.key_frame, frame.interlaced_frame)


def _progressive(frames: Iterable[VideoFrame]) -> Iterator[tuple[VideoFrame, Stamp]]:
    """One whole picture for each frame, at the moment of its first field if it is interlaced."""
    import av

    runs = groupby(frames, lambda f: f.interlaced_frame and (f.width, f.height, f.format.name))
    for layout, run in runs:
        if not layout:
            yield from ((frame, _stamp(frame)) for frame in run)
            continue
        graph = av.filter.Graph()
        graph.threads = 1
        source = graph.add_buffer(None, *layout, time_base=Fraction(1))
        graph.link_nodes(source, graph.add("bwdif", "mode=send_frame"), graph.add("buffersink")).configure()
        stamps = deque[Stamp]()  # The filter changes them.
        for frame in chain(run, [None]):
            if frame is not None:
                stamps.append(_stamp(frame))
            graph.vpush(frame)
            with suppress(av.BlockingIOError, av.EOFError):
                while True:
                    yield graph.vpull(), stamps.popleft()


def _picture(path: Path, frame: VideoFrame, stretch: float, converter: VideoReformatter) -> Frame:
    hdr, width = frame.color_trc in HDR_TRANSFERS, round(frame.width * stretch)
    try:
        converted = converter.reformat(frame, format="rgb48le" if hdr else "rgb24", width=width, threads=1)
        pixels: NDArray[Any] = converted.to_ndarray()
    except OSError:
        raise InputError(f"{path}: its colour space cannot be converted; export it as BT.709") from None
    if hdr:
        pixels = tone_map(pixels, frame.color_trc, frame.color_primaries)
    # The display matrix shows the pixel (x, y) at (ax + cy, bx + dy).
    matrix = frame.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = struct.unpack_from("5i", matrix) if matrix else (1, 0, 0, 0, 1)
    turned = abs(b) > abs(a)
    return upright(pixels, transpose=turned, mirror=(c if turned else a) < 0, flip=(b if turned else d) < 0)
