"""The settings that `box` and `align` share."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from bench import Dataset, Preprocessor
from bench.faces.pipeline import idle_parts

Every = Annotated[int, Field(ge=1, le=1000)]


@dataclass(eq=False, kw_only=True)
class FindsFaces(Preprocessor):
    """A preprocessor whose detector and tracker the user may choose.

    Args:
        detector: What finds the faces. Its own settings are `detector.KEY`.
        tracker: What follows them through a video: `appearance`, or under surveillance `overlap`. Its own
            settings are `tracker.KEY`.
        detect_every: The detector looks at every so many frames. By default, as often as the protocol
            and the frame policy need.
    """

    detector: str = "viola_jones"
    tracker: str | None = None
    detect_every: Every | None = None

    def idle_settings(self, dataset: Dataset) -> Mapping[str, str]:
        idle = idle_parts(dataset, self.face_search().needs)
        parts = {
            "detector": "detector",
            "confidence": "detector",
            "tracker": "tracker",
            "detect_every": "tracker",
        }
        return {setting: idle[part] for setting, part in parts.items() if part in idle}
