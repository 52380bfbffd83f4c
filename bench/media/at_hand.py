"""Frames that this thread has just decoded, so that cutting them needs no second decoding."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..contracts.clip import Frame


class _Held(threading.local):
    pictures: dict[tuple[Path, int], Frame] | None = None
    room = 0


_held = _Held()


@contextmanager
def holding_pictures(most_bytes: int) -> Iterator[None]:
    before = _held.pictures, _held.room
    _held.pictures, _held.room = {}, most_bytes
    try:
        yield
    finally:
        _held.pictures, _held.room = before


def hold(path: Path, number: int, picture: Frame) -> None:
    """Keep the frame until the context ends. Once there is no room, all are let go."""
    if _held.pictures is not None:
        _held.pictures[path, number] = picture
        _held.room -= picture.nbytes
        if _held.room < 0:
            _held.pictures = None


def pictures_at_hand(path: Path, numbers: Sequence[int]) -> list[Frame]:
    """These frames, or none if any of them is not held."""
    pictures = _held.pictures or {}
    if all((path, number) in pictures for number in numbers):
        return [pictures[path, number] for number in numbers]
    return []
