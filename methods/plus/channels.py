"""The pictures that have a PEP model each, and how their patches are taken."""

from dataclasses import dataclass
from typing import Literal

from ..pep.descriptor import Descriptor

STEPS_PER_WINDOW = 8
ChannelName = Literal["contrast", "edges", "slope", "curvature", "detail", "red_green", "yellow_blue"]


@dataclass(frozen=True)
class Channel:
    picture: str
    window: int = 24
    kind: str = "rootsift"
    smoothing: float = 0.0
    rigid: bool = False
    """Whether its parts hardly move or change their size, so that they show where a face's features lie."""

    def descriptor(self, scales: int) -> Descriptor:
        step, levels = max(self.window // STEPS_PER_WINDOW, 1), scales
        if self.rigid:
            step, levels = 2 * step, 1
        return Descriptor(self.kind, self.window, step, levels, self.smoothing, self.picture)

    def location_weight(self, usual: float) -> float:
        return 4 * usual if self.rigid else usual


CHANNELS = {
    "contrast": Channel("contrast"),
    "edges": Channel("edges"),
    "slope": Channel("slope"),
    "curvature": Channel("log_grey", kind="curvature", smoothing=1.4),
    "detail": Channel("log_grey", window=16, rigid=True),
    # Cameras and codecs keep less detail in colour.
    "red_green": Channel("red_green", window=32),
    "yellow_blue": Channel("yellow_blue", window=32),
}
