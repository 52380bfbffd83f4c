"""The compact template, and its updates."""

from dataclasses import dataclass

import numpy as np

from bench import InputError

from ..common.arrays import Floats


@dataclass(frozen=True, eq=False)
class Template:
    vector: Floats
    frames: int
    """How many source frames it was made of."""
    model: str
    """The id of the model that made it."""


def require_model(template: Template, model: str) -> None:
    if template.model != model:
        raise InputError(
            f"this template was made by model {template.model}, not by model {model}: encode it again"
        )


def merge(template: Template, added: Template) -> Template:
    """Equation 4, for any number of frames: the Eigen-PEP of the frames of both."""
    return _reweigh(template, added, added.frames)


def retire(template: Template, removed: Template) -> Template:
    """Equation 5: the Eigen-PEP without the frames of `removed`, which must have been part of it."""
    if removed.frames >= template.frames:
        raise InputError(
            f"cannot retire {removed.frames} of a template's {template.frames} frames: at least one must stay"
        )
    return _reweigh(template, removed, -removed.frames)


def _reweigh(template: Template, other: Template, weight: int) -> Template:
    require_model(other, template.model)
    frames = template.frames + weight
    total = template.frames * template.vector.astype(np.float64) + weight * other.vector.astype(np.float64)
    return Template((total / frames).astype(np.float32), frames, template.model)
