"""The rules of the quality contract. Each returns what is wrong and how to fix it, or `None`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import cloudpickle
import cv2
import numpy as np

from ..contracts.clip import originals
from ..contracts.quality import Faces, Quality
from ..faces.quality import Doubles, check_needs, measured
from ..registry.discovery import plugin_class

_COUNT, _SIDE = 8, 112
Arrays = dict[str, Any]


@dataclass
class Trial:
    quality: Quality

    @cached_property
    def faces(self) -> Arrays:
        """Drawn ones, of the size that most networks take."""
        data = plugin_class("dataset", "synthetic")(
            people=_COUNT, clips=1, frames=1, size=_SIDE, variation=0.3
        )
        frames = [next(originals(data.clip(sample))) for sample in data.samples()]
        return {
            "crops": np.stack([frame.picture for frame in frames]),
            "widths": np.linspace(80, 120, _COUNT),
            "confidences": np.linspace(0.85, 0.99, _COUNT),
            "landmarks": np.array([frame.landmarks for frame in frames]),
        }

    @cached_property
    def poor_faces(self) -> Arrays:
        """The same, blurred, dim, small, doubtful and turned aside."""
        turned = self.faces["landmarks"].copy()
        turned[:, 2, 0] += _SIDE / 5
        return {
            "crops": np.stack([cv2.GaussianBlur(crop, (0, 0), 4) // 3 for crop in self.faces["crops"]]),
            "widths": self.faces["widths"] / 6,
            "confidences": self.faces["confidences"] / 2,
            "landmarks": turned,
        }

    @cached_property
    def mixed(self) -> Arrays:
        return {name: np.concatenate([good, self.poor_faces[name]]) for name, good in self.faces.items()}

    @cached_property
    def qualities(self) -> Doubles:
        return self.of(self.mixed)

    def of(self, faces: Arrays, rows: Any = slice(None)) -> Doubles:
        """As in a run: it gets only what it needs, and the form of its answer is checked."""
        check_needs(self.quality)
        return measured(self.quality, Faces(**{name: faces[name][rows] for name in self.quality.needs}))

    def differs(self, found: Doubles) -> bool:
        return not np.allclose(found, self.qualities, rtol=1e-5, atol=1e-3 * np.ptp(self.qualities))


def gives_numbers(trial: Trial) -> str | None:
    if not np.ptp(trial.qualities):
        return "Every face gets the same quality, good or poor. Make `measure` depend on the faces."
    return None


def points_the_right_way(trial: Trial) -> str | None:
    good, poor = trial.qualities.reshape(2, -1)
    if np.count_nonzero(poor > good) > 0.75 * _COUNT:
        return (
            "Blurred, dim, small, doubtful and turned faces get the higher quality. If `measure` gives a "
            "fault, such as blur, return 1 / (1 + fault)."
        )
    return None


def repeats_itself(trial: Trial) -> str | None:
    if trial.differs(trial.of(trial.mixed)):
        return "The same faces got other qualities. Keep no state in `measure`, and draw no random numbers."
    return None


def ignores_the_batch(trial: Trial) -> str | None:
    if trial.differs(np.concatenate([trial.of(trial.mixed, [row]) for row in range(2 * _COUNT)])):
        return (
            "A face's quality changes with the others in its batch. Use no statistics of the batch, and put "
            "any network in evaluation mode."
        )
    return None


def takes_any_face(trial: Trial) -> str | None:
    trial.of(
        {name: np.zeros_like(values) for name, values in trial.faces.items()} | {"widths": np.ones(_COUNT)}
    )
    return None


def survives_pickling(trial: Trial) -> str | None:
    try:
        sent = replace(trial, quality=cloudpickle.loads(cloudpickle.dumps(trial.quality)))
    except (TypeError, AttributeError, RuntimeError, cloudpickle.pickle.PicklingError) as error:
        return f"It cannot be pickled: {error}. Load its model in a `functools.cached_property`."
    if trial.differs(sent.qualities):
        return "A pickled copy of it gives other qualities. Keep the constructor's arguments on `self`."
    return None


RULES: dict[str, Callable[[Trial], str | None]] = {
    "each face gets a finite number of 0 or more": gives_numbers,
    "a higher quality means a better face": points_the_right_way,
    "same faces, same qualities": repeats_itself,
    "a quality depends on its face alone": ignores_the_batch,
    "black crops and collapsed landmarks work": takes_any_face,
    "it survives pickling": survives_pickling,
}
