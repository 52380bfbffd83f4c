"""Joining the tracks of a video's segments."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median_low

import numpy as np

from ..contracts.detector import overlaps
from ..contracts.tracker import Tracker
from .searching import FoundTrack, Searched
from .sightings import Sightings

_SAME_FACE = 0.5
"""The overlap of two segments' boxes, in a frame that both searched."""
_MOST_REMEMBERED = 16
Chain = list[FoundTrack]
"""One person's tracks, in the order of their segments."""


def joined_tracks(segments: Sequence[Searched], tracker: Tracker) -> list[FoundTrack]:
    """With positions counted through the whole video."""
    chains, reaching, remembered, start = list[Chain](), list[Chain](), list[Chain](), 0
    for segment in segments:
        tracks = [_shifted(track, start) for track in segment.tracks]
        continued = dict(_continuations(reaching, tracks))
        current = []
        for place, track in sorted(enumerate(tracks), key=lambda pair: -pair[1].weight):
            free = (c for c in remembered if not any(c is other for other in continued.values()))
            chain = continued.get(place) or next((c for c in free if _resumes(c, track, tracker)), None)
            if chain is None:
                chains.append(chain := [])
            chain.append(track)
            current.append(chain)
        start += len(segment.stamps)
        reaching = [chain for chain in current if chain[-1].sightings.numbers[-1] >= start]
        earlier = sorted(remembered, key=_weight, reverse=True)[:_MOST_REMEMBERED]
        known = {id(chain): chain for chain in (*current, *earlier) if chain[-1].appearance is not None}
        remembered = list(known.values())
    return list(map(_as_one, chains))


def _shifted(track: FoundTrack, start: int) -> FoundTrack:
    return replace(track, sightings=track.sightings.renumbered(track.sightings.numbers + start))


def _continuations(chains: Sequence[Chain], tracks: Sequence[FoundTrack]) -> Iterator[tuple[int, Chain]]:
    """The place of each track that shares frames and boxes with a chain, and that chain."""
    shared = [
        (_shared_frames(chain[-1].sightings, track.sightings), row, place)
        for row, chain in enumerate(chains)
        for place, track in enumerate(tracks)
    ]
    rows, places = set(), set()
    for count, row, place in sorted(shared, reverse=True):
        if count and row not in rows and place not in places:
            rows.add(row)
            places.add(place)
            yield place, chains[row]


def _shared_frames(first: Sightings, second: Sightings) -> int:
    _, ours, theirs = np.intersect1d(first.numbers, second.numbers, return_indices=True)
    return int((overlaps(first.rectangles[ours], second.rectangles[theirs]) >= _SAME_FACE).sum())


def _resumes(chain: Chain, track: FoundTrack, tracker: Tracker) -> bool:
    gaps = [int(track.sightings.numbers[0] - part.sightings.numbers[-1]) for part in chain[-4:]]
    if track.appearance is None or gaps[-1] <= 0:
        return False
    known = ((part.appearance, gap) for part, gap in zip(chain[-4:], gaps, strict=True))
    return any(one is not None and tracker.is_same_face(one, track.appearance, gap) for one, gap in known)


def _weight(chain: Chain) -> float:
    return sum(track.weight for track in chain)


def _as_one(chain: Chain) -> FoundTrack:
    if len(chain) == 1:
        return chain[0]
    tilts = [track.tilt for track in chain if track.tilt is not None]
    return FoundTrack(
        Sightings.joined([track.sightings for track in chain]),
        _weight(chain),
        thumbnail=next((track.thumbnail for track in chain if track.thumbnail), None),
        tilt=median_low(tilts) if tilts else None,
    )
