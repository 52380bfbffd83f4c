"""The rules of the tracker contract. Each returns what is wrong and how to fix it, or `None`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

import cloudpickle

from ..contracts.clip import Frame
from ..contracts.detector import FaceBox
from ..contracts.tracker import Track, Tracker
from ..faces.finder import Finder
from .scene import WALKS, BorderDetector, Scene, Walk

_EVERY = 4
_NUMBER_THEM = (
    "Store each face under the position of its frame among the frames that were given, with its box in "
    "that frame's pixels."
)


@dataclass
class Trial:
    tracker: Tracker
    scene: Scene = field(default_factory=Scene)

    def run(self, frames: Iterable[Frame], every: int = 1, start: FaceBox | None = None) -> list[Track]:
        """As in a run: a fresh copy tracks, and the form of its answer is checked."""
        finder = Finder("box", BorderDetector(), self.tracker)
        tracks = finder.tracks(islice(frames, 0, None, every), every, start)
        return [Track({at * every: face for at, face in track.faces.items()}) for track in tracks]

    @cached_property
    def tracks(self) -> list[Track]:
        return self.run(self.scene.frames())


def places_faces(trial: Trial) -> str | None:
    if not trial.tracks:
        return "It gave no track, though the detector found every face."
    return _misplaced(trial.tracks)


def tracks_everyone(trial: Trial) -> str | None:
    return _untracked(trial.tracks, WALKS, 1)


def keeps_people_apart(trial: Trial) -> str | None:
    if any(len(set(_people(track).values())) > 1 for track in trial.tracks):
        return (
            "One track holds two people. Link a face to a track by where it is or how it looks, never by its "
            "place in the detector's list, and start a new track if none is near."
        )
    return None


def honours_every(trial: Trial) -> str | None:
    tracks = trial.run(trial.scene.frames(), _EVERY)
    problem = _misplaced(tracks) or _untracked(tracks, WALKS, _EVERY)
    return problem and f"With every={_EVERY}: {problem}"


def forgets_each_video(trial: Trial) -> str | None:
    trial.run(trial.scene.frames(WALKS[:1], 9))
    if _boxes(trial.run(trial.scene.frames())) != _boxes(trial.tracks):
        return (
            "The same video gave other tracks after another video. Keep state in `track`'s own variables, "
            "never in the class or the module, and draw no random numbers."
        )
    return None


def takes_any_video(trial: Trial) -> str | None:
    for every in (1, _EVERY):
        for count in (0, 5):
            if trial.run(trial.scene.frames((), count), every):
                return "It gave a track in a video that shows no face."
        if not trial.run(trial.scene.frames(count=1), every):
            return "It gave no track in a video of one frame, so a short clip would count as having no face."
    return None


def follows_the_marked_face(trial: Trial) -> str | None:
    for walk in WALKS[:2]:
        tracks = trial.run(trial.scene.frames(), start=walk.box(0))
        if _untracked(tracks, [walk], 1) or set(_people(tracks[0]).values()) - {walk, None}:
            return "`follow` must give the track of the face that is at `start` in the first frame."
    return None


def survives_pickling(trial: Trial) -> str | None:
    try:
        sent = replace(trial, tracker=cloudpickle.loads(cloudpickle.dumps(trial.tracker)))
    except (TypeError, AttributeError, RuntimeError, cloudpickle.pickle.PicklingError) as error:
        return f"It cannot be pickled: {error}. Open models and files in `track`, not in the constructor."
    if _boxes(sent.tracks) != _boxes(trial.tracks):
        return "A pickled copy of it gives other tracks. Keep the constructor's arguments on `self`."
    return None


def _people(track: Track) -> dict[int, Walk | None]:
    """Whose place the track's box is at, in each of its frames."""
    return {
        position: next((walk for walk in WALKS if _is_at(face.box, walk, position)), None)
        for position, face in track.faces.items()
    }


def _is_at(box: FaceBox, walk: Walk, position: int) -> bool:
    """A tracker may hold a box for a few frames after its person has left."""
    nearest = min(max(position, walk.positions[0]), walk.positions[-1])
    return box.coincides(walk.box(position)) or box.coincides(walk.box(nearest))


def _misplaced(tracks: Sequence[Track]) -> str | None:
    wrong = [position for track in tracks for position, walk in _people(track).items() if walk is None]
    return f"A track has a box in frame {min(wrong)} where no face is. {_NUMBER_THEM}" if wrong else None


def _untracked(tracks: Sequence[Track], walks: Sequence[Walk], every: int) -> str | None:
    people = list(map(_people, tracks))
    for walk in walks:
        searched = [position for position in walk.positions if position % every == 0]
        longest = max(
            (sum(found.get(position) == walk for position in searched) for found in people), default=0
        )
        if longest < 0.75 * len(searched):
            return (
                f"A face was detected in {len(searched)} frames, and no track has it in more than {longest}. "
                "Give every face one track, also one that comes late or leaves early."
            )
    return None


def _boxes(tracks: Sequence[Track]) -> list[list[tuple[int, FaceBox]]]:
    return sorted([(position, face.box) for position, face in track.faces.items()] for track in tracks)


RULES: dict[str, Callable[[Trial], str | None]] = {
    "tracks lie on faces, at valid positions": places_faces,
    "every face gets a track": tracks_everyone,
    "no track holds two people": keeps_people_apart,
    "it follows faces in every Nth frame": honours_every,
    "nothing is kept between videos": forgets_each_video,
    "empty, faceless and one-frame videos work": takes_any_video,
    "follow gives the marked face": follows_the_marked_face,
    "it survives pickling": survives_pickling,
}
