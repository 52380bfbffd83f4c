"""The plots of one run. Pictures with faces in them go under `faces/`, which stays on the user's machine."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..contracts.protocol import Fold
from ..contracts.result import Result
from ..errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .faces import ClipsOf


def with_plots(
    result: Result,
    folder: Path,
    first: Fold | None = None,
    clips_of: tuple[ClipsOf, ClipsOf] | None = None,
    method_plots: Mapping[str, bytes] | None = None,
) -> Result:
    """Write the plots, and return the result. A plot that fails costs a note in it, and no score."""
    try:
        save_plots(result, first, clips_of, method_plots or {}, folder)
    except Exception as error:
        return replace(result, notes=[*result.notes, f"Some plots are missing: {error}"])
    return result


def save_plots(
    result: Result,
    first: Fold | None,
    clips_of: tuple[ClipsOf, ClipsOf] | None,
    method_plots: Mapping[str, bytes],
    folder: Path,
) -> None:
    """Write a finished run's plots. The sheets of faces show `first`, the first fold that ran.

    `clips_of` gives the clips of probes, and of references.
    """
    from matplotlib import style  # slow to import

    from . import curves, faces

    _CURVES = {
        "verification": (curves.score_distributions,),
        "identification": (curves.cmc, curves.score_distributions),
        "watchlist": (curves.fnir, curves.cmc, curves.score_distributions),
        "frame_identification": (curves.cmc, curves.per_person, curves.score_distributions),
    }
    # A user's own style may send text through TeX, and a name may have letters that the font lacks.
    with style.context("default"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        pictures = {f"{plot.__name__}.png": png(plot(result)) for plot in _CURVES[result.conditions.task]}
        if result.conditions.task == "verification":
            rocs = curves.roc_curves(result)
            pictures |= {f"{plot.__name__}.png": png(plot(result, rocs)) for plot in (curves.roc, curves.det)}
        if clips_of and first:
            pictures["faces/contact_sheet.png"] = png(faces.contact_sheet(result, first, *clips_of))
        if clips_of and first and first.same is None:
            pictures["faces/top_matches.png"] = png(faces.top_matches(result, first, *clips_of))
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


def png(figure: Figure) -> bytes:
    """The figure as a PNG file."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", pil_kwargs={"compress_level": 2})
    return buffer.getvalue()
