"""Telling a sound video from a damaged or truncated one, which FFmpeg would play without complaint."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError, reading
from .timeline import KeyFrame

if TYPE_CHECKING:
    from av import Packet, VideoFrame, VideoStream
    from av.container import InputContainer

_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_MPEG_VIDEO_PACKET = re.compile(rb"\0\0\x01[\xe0-\xef]")
_MOST_BETWEEN_BLOCKS = 100
"""Bytes, for the headers of a cluster and of a block."""
_ENDS = 2**17  # holds the headers, or Ogg's longest page


def checked_frames(
    path: Path, container: InputContainer, stream: VideoStream, key: KeyFrame | None = None
) -> Iterator[VideoFrame]:
    """With a `key`, the frames from that one on, or none if the file cannot be entered there."""
    kind = container.format.name.split(",")[0]
    frames = packets = first = key.number if key else 0
    last_tick, end, reached = 0, 0.0, 0
    places: dict[int | None, int] = {}
    seam: list[Packet] = []
    skipping = _Skipping()
    for packet in _packets_from(container, stream, key) if key else container.demux():
        if packet.pts is not None and packet.time_base:
            end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        if kind == "matroska" and skipping.has_lost_frames(packet, packet.stream is stream):
            raise InputError(f"{path}: truncated or damaged at frame {frames}")
        if packet.stream is not stream:
            continue
        packets += packet.size > 0
        last_tick = max(last_tick, packet.dts or 0)
        places[packet.pts] = packet.pos or 0
        for frame in stream.decode(packet):
            if key and frames == first:
                if frame.pts is not None and frame.pts < key.tick:  # It rests on frames before the key.
                    continue
                if frame.pts != key.tick or not frame.key_frame or frame.is_corrupt:
                    return
            if frame.is_corrupt:
                raise InputError(f"{path}: truncated or damaged at frame {frames}")
            frames += 1
            reached = max(reached, places.pop(frame.pts, 0))
            yield frame
        # A transport stream's packet counter breaks at a join as at a loss. It shows two packets early.
        if len(seam) == 2 and _starts_anew(seam[-1], packet):
            seam = []
        if seam or packet.is_corrupt:
            seam.append(packet)
            if kind != "mpegts" or len(seam) > 2 or not packet.size:
                raise InputError(f"{path}: truncated or damaged at frame {frames}")

    if key and frames == first:
        return
    if not frames:
        raise InputError(f"{path}: holds no frames")
    short = _lacks_its_end(path, kind)
    if kind == "avi":  # whose header also counts the frames that a recorder dropped, each a tick long
        short = short and max(packets, last_tick + 1) < stream.frames
    elif kind == "mov":  # an edit list may hide frames, but the index shows where all of them lie
        size = path.stat().st_size
        short = _has_cut_index(path) or any(entry.pos + entry.size > size for entry in stream.index_entries)
    elif kind in ("matroska", "flv"):  # these may state only a duration, which the sound may fill
        slack = max(0.1, 1.5 / float(stream.average_rate or 1))
        short = short or end + slack < (container.duration or 0) / 1e6
    if short:
        raise InputError(f"{path}: truncated: it breaks off after {frames} frames")
    if kind == "mpegts" and _pictures_after(path, reached) > 4 * len(container.streams.video):
        raise InputError(
            f"{path}: after {frames} frames, a second video in another format begins; save the two as "
            "separate files"
        )


class _Skipping:
    """FFmpeg passes over damage in Matroska to the next cluster. Then both bytes and time are missing."""

    def __init__(self) -> None:
        self._end: int | None = None
        self._tick: int | None = None
        self._has_skipped_bytes = False

    def has_lost_frames(self, packet: Packet, is_video: bool) -> bool:
        if packet.pos is None or packet.pts is None:
            return False
        self._has_skipped_bytes |= self._end is not None and packet.pos - self._end > _MOST_BETWEEN_BLOCKS
        # Blocks that are laced together have one position.
        self._end = (
            max(packet.pos, self._end or 0) + packet.size + sum(d.data_size for d in packet.iter_sidedata())
        )
        if not is_video:
            return False
        has_leapt = self._tick is not None and packet.pts - self._tick > 1.5 * (packet.duration or math.inf)
        has_lost = has_leapt and self._has_skipped_bytes
        self._tick, self._has_skipped_bytes = max(packet.pts, self._tick or 0), False
        return has_lost


def _has_cut_index(path: Path) -> bool:
    """Whether an MP4 file ends within its `moov` box. FFmpeg then plays as much as it finds listed."""
    with reading(path), open(path, "rb") as file:
        size, place = path.stat().st_size, 0
        while len(header := file.read(16)) == 16:
            length, name, long_length = struct.unpack(">I4sQ", header)
            length = long_length if length == 1 else length
            if length < 8 or place + length > size:
                return length >= 8 and name == b"moov"
            file.seek(place := place + length)
    return False


def _packets_from(container: InputContainer, stream: VideoStream, key: KeyFrame) -> Iterator[Packet]:
    import av

    packets = container.demux()
    try:
        # A second early, since a file with no index is entered only near the time asked for.
        container.seek(max(0, key.tick - round(1 / (stream.time_base or 1))), stream=stream)
        first = next(p for p in packets if p.stream is stream and (p.pts is None or p.pts >= key.tick))
    except (av.FFmpegError, StopIteration):
        return
    if first.pts == key.tick:
        yield first
        yield from packets


def _starts_anew(before: Packet, packet: Packet) -> bool:
    """Whether another recording or segment begins here. Lost frames make the clock skip a little instead."""
    if not packet.is_keyframe or packet.dts is None or before.dts is None:
        return False
    return not 1.5 * (before.duration or 0) < packet.dts - before.dts < 1 / packet.time_base


def _pictures_after(path: Path, place: int) -> int:
    with reading(path), open(path, "rb") as file:
        file.seek(place)
        return len(_MPEG_VIDEO_PACKET.findall(file.read(2**24)))


def _lacks_its_end(path: Path, kind: str) -> bool:
    """`kind` is FFmpeg's name for the container. False where the file gives no way to tell."""
    with reading(path), open(path, "rb") as file:
        size, head = path.stat().st_size, file.read(_ENDS)
        file.seek(max(0, size - _ENDS))
        tail = file.read()
    if kind == "avi":  # the length of a large file's first part says nothing of the rest
        return int.from_bytes(head[4:8], "little") + 8 != size
    if kind == "gif":
        return not tail.rstrip(b"\0\r\n ").endswith(b"\0;")
    if kind == "ogg":  # the last page must be whole, and marked as last
        page = tail[tail.rfind(b"OggS\0") :]
        return len(page) < 27 or not page[5] & 4 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
    if kind == "mpegts":  # packets have one length, with or without a checksum, and begin with a G
        return bool(size % 188) and b"G" not in (tail[-188:-187], tail[-204:-203])
    return size < _stated_size(head, kind)


def _stated_size(head: bytes, kind: str) -> float:
    if kind == "matroska" and (found := re.search(_MATROSKA_SEGMENT + rb"(.{8})", head, re.DOTALL)):
        width = 9 - found[1][0].bit_length()
        unknown = 2 ** (7 * width) - 1
        length = int.from_bytes(found[1][:width]) & unknown
        return 0 if length == unknown else found.start(1) + width + length
    if kind == "flv" and (found := re.search(rb"\x08filesize\0(.{8})", head, re.DOTALL)):
        return struct.unpack(">d", found[1])[0]
    if kind == "asf" and len(fields := head.partition(_ASF_FILE_PROPERTIES)[2]) >= 76:
        length, flags = struct.unpack_from("<24xQ40xI", fields)
        return 0 if flags & 1 else length  # a broadcast has no length
    return 0
