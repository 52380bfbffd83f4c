"""The plots of one run. Pictures with faces in them go under `faces/`, which stays on the user's machine."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..contracts.clip import Clip
from ..contracts.protocol import Fold
from ..contracts.result import Result
from ..errors import InputError
from ..metrics.alarm_wording import at_operating_point
from ..metrics.alarms import alarms_of
from ..tasks.lookup import task_of

if TYPE_CHECKING:
    from .faces import ClipsOf
    from .footage_pictures import Pictures


def with_plots(
    result: Result,
    folder: Path,
    first: Fold | None = None,
    clips_of: tuple[ClipsOf, ClipsOf] | None = None,
    method_plots: Mapping[str, bytes] | None = None,
    footage: Pictures | None = None,
    distractors: Sequence[Sequence[Clip]] = (),
) -> Result:
    """Write the plots, and return the result. A plot that fails costs a note in it, and no score."""
    try:
        if task_of(result).tracks_footage:
            _write(_of_footage(result, footage), method_plots or {}, folder)
        else:
            save_plots(result, first, clips_of, method_plots or {}, folder, distractors)
    except Exception as error:
        return replace(result, notes=[*result.notes, f"Some plots are missing: {error}"])
    return result


def save_plots(
    result: Result,
    first: Fold | None,
    clips_of: tuple[ClipsOf, ClipsOf] | None,
    method_plots: Mapping[str, bytes],
    folder: Path,
    distractors: Sequence[Sequence[Clip]] = (),
) -> None:
    """Write a finished run's plots. The sheets of faces show `first`, the first fold that ran.

    `clips_of` gives the clips of probes, and of references.
    """
    from . import faces, painting, scores  # slow to import

    task = task_of(result)
    outcomes = task.outcomes(result)
    sheets = {"score_distributions.png": scores.score_distributions(result)}
    if counts := task.per_person(outcomes):
        sheets["per_person.png"] = scores.per_person(result, counts)
    if clips_of and first:
        sheets["faces/contact_sheet.png"] = faces.contact_sheet(result, first, *clips_of)
    if clips_of and first and not task.compares_pairs:
        sheets["faces/top_matches.png"] = faces.top_matches(result, first, *clips_of, distractors)
    pictures = {name: painting.png(sheet) for name, sheet in sheets.items()}
    _write(_curves(result, outcomes) | pictures, method_plots, folder)


def _of_footage(result: Result, pictures: Pictures | None) -> dict[str, bytes]:
    from .footage_pages import footage_pages  # slow to import

    alarms = alarms_of(result.scores[0])
    pages = footage_pages(result, alarms.threshold, at_operating_point(alarms), pictures)
    files = {name: text.encode(errors="backslashreplace") for name, text in pages.files.items()}
    return files | _curves(result, task_of(result).outcomes(result)) if result.main_metric else files


def _curves(result: Result, outcomes: Sequence[Any]) -> dict[str, bytes]:
    from . import painting, scores  # slow to import

    task = task_of(result)
    curves = task.curves(outcomes, task.ranking_metric(result))
    return {f"{curve.name}.png": painting.png(scores.curve_plot(result, curve)) for curve in curves}


def _write(pictures: dict[str, bytes], method_plots: Mapping[str, bytes], folder: Path) -> None:
    for name, picture in method_plots.items():
        stem = "faces/" + re.sub(r"[^\w-]", "_", str(name))[:80]
        while f"{stem}.png" in pictures:
            stem += "_"
        pictures[f"{stem}.png"] = picture
    try:
        for name, picture in pictures.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(picture)
    except OSError as error:
        (folder / name).unlink(missing_ok=True)
        raise InputError(f"cannot write {name}: {error.strerror}") from error
