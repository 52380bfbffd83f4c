"""The vectors behind a finished run, as the arrays of a file for `method=features`."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..cache.runs import new_run
from ..cache.sources import outside_modules
from ..contracts.clip import Clip, whole_of
from ..contracts.dataset import Dataset, Sample
from ..contracts.embedding import EmbeddingMethod, inherits
from ..contracts.protocol import Entry
from ..contracts.registration import name_of
from ..contracts.result import Result
from ..errors import InputError
from ..memory import require_memory
from ..progress import chunks
from ..registry.axes import OTHER_DATA
from ..runner.clips import Clips
from ..runner.degrading import Degradation
from ..runner.preparing import Source
from ..runner.rehearsal import rehearsing_data, rehearsing_finder, rehearsing_method
from ..suffixes import IMAGE_SUFFIXES
from ..tasks.lookup import task_of
from .run_data import RunData, source_of

_CLIPS_AT_ONCE = 256
_OWN_WAYS = {
    "makes its templates in its own way": ("encode", "encode_many", "encode_frames"),
    "compares its templates in its own way": ("score", "score_pairs"),
}


@dataclass(frozen=True)
class Exported:
    arrays: dict[str, NDArray[Any]]
    is_cut: bool
    """Whether it gives only the frames that the frame policy chose."""
    has_listing: bool
    """Whether the data set has a list of images, which the rows stand for."""


@dataclass(frozen=True)
class _Wanted:
    """One sample's rows."""

    clip: Clip | None
    paths: list[str]
    """Of the clip's frames."""
    faceless: list[str]
    passed_over: list[str]


def refuse_what_no_file_can_hold(result: Result) -> None:
    """What shows from the result alone."""
    if result.conditions.scores_from != "method":
        raise InputError(f"its scores were {result.conditions.scores_from}, so it has no features.")
    if task_of(result).tracks_footage:
        raise InputError(
            "it is a run on uncut footage. Its probes are the tracks that it found, and a file of features "
            "has no place for tracks."
        )
    if result.provenance.config.get("fitted"):
        raise InputError("it used another run's model, which is tied to that run's method.")
    if Degradation(**result.provenance.config.get("probe", {})).changes_pictures:
        raise InputError(
            "its probes' pictures were degraded, and a file has one vector for each frame. "
            "Export the run without probe.blur, probe.resolution, probe.noise and probe.jpeg."
        )


def feature_arrays(result: Result, plugins: Mapping[str, Any], exclude: Path | str | None) -> Exported:
    method = _plain_network(plugins["method"])
    needs = getattr(plugins["aggregate"], "needs", ())
    if "qualities" in needs and (quality := plugins.get("quality")) and set(quality.needs) - {"confidences"}:
        raise InputError(
            f"aggregate={name_of(plugins['aggregate'])} reads each frame's quality={name_of(quality)}, and a "
            "file of features has no place for qualities. Export a run with aggregate=mean, which has the "
            "same vectors."
        )
    if "times" in needs:
        raise InputError(
            f"aggregate={name_of(plugins['aggregate'])} reads each frame's time, and a file of features has "
            "no place for times. Export a run with aggregate=mean, which has the same vectors."
        )
    in_use = [plugin for plugin in plugins.values() if plugin is not None]
    with ExitStack() as stack:
        # As in a run, so that the cache gives the vectors that the run left there.
        stack.enter_context(new_run({name for one in in_use for name in outside_modules(type(one))}))
        source = source_of(plugins)
        preprocessor, finder, quality = source.preprocessor, source.faces.finder, plugins.get("quality")
        train, others = (
            plugins.get(key) and Source.of(plugins[key], preprocessor, method, key, finder, quality=quality)
            for key in OTHER_DATA
        )
        stack.enter_context(rehearsing_finder(source, train, others))
        stack.enter_context(rehearsing_data(source, train, others))
        data = RunData.of(result, plugins, exclude, same_crops=True)
        entries = [entry for fold in data.folds.values() for entry in fold.tested()]
        if train is None:
            trainings = dict.fromkeys(fold.training for fold in data.folds.values())
            entries += [entry for training in trainings for entry in training.entries]
        wanted_of = partial(_wanted, counts_frames="numbers" in needs)
        wanted = list(wanted_of(data.source, entries, bool(data.probe.frames)))
        if train is not None:
            wanted += wanted_of(train, list(map(Entry.of, train.dataset.samples())), bool(data.probe.frames))
        if others and data.distractors:
            wanted += wanted_of(others, list(data.distractors.folds[0].references), every_frame=False)
        stack.enter_context(rehearsing_method(method, data.source))
        arrays = _arrays(method, wanted)
    is_cut = any(one.passed_over or (one.clip and len(one.clip) < len(whole_of(one.clip))) for one in wanted)
    return Exported(arrays, is_cut, data.source.dataset.listed_images() > 0)


def _plain_network(method: Any) -> EmbeddingMethod:
    name = name_of(method)
    if not isinstance(method, EmbeddingMethod):
        raise InputError(
            f"{name} does not make one vector for each frame, so method=features cannot stand in for it. "
            "vfbench export-scores writes its scores."
        )
    if method.learns:
        raise InputError(f"{name} learns in each fold, so no one file holds the vectors of all folds.")
    for way, members in _OWN_WAYS.items():
        if not inherits(method, *members):
            raise InputError(f"{name} {way}, which method=features cannot repeat.")
    return method


def _wanted(
    source: Source, entries: list[Entry], every_frame: bool, counts_frames: bool
) -> Iterator[_Wanted]:
    """`every_frame` is for a run that draws frames from whole clips, whatever the frame policy chooses.

    `counts_frames` is for an aggregator that is told how far each frame lies from the start of its clip.
    """
    if source.faces.policy.kind == "best" and (every_frame or any(e.part != "whole" for e in entries)):
        raise InputError(
            "it chose the best frames within parts of clips, and a file has no pictures to choose by."
        )
    dataset, clips = source.faces.dataset, Clips(source, entries)
    samples, acquired = {s.id: s for entry in entries for s in entry.samples}, clips.acquired()
    named = {(s.id, entry.part) for entry in entries if isinstance(entry.part, int) for s in entry.samples}
    is_listed = dataset.listed_images() > 0  # Then one row may serve several samples, which choose apart.
    # Otherwise the other frames change no score or figure, and naming them would only swell the file.
    others_matter = (every_frame or counts_frames or named or clips.frames_without_face) and not is_listed
    for name, sample in sorted(samples.items()):
        lost = clips.frames_without_face.get(name, [])
        if (clip := acquired.get(name)) is None:
            yield _Wanted(None, [], _paths(dataset, sample, lost or [0]), [])
            continue
        whole, chosen = whole_of(clip), set(clip.numbers)
        if every_frame or is_listed:
            clip = whole
        elif named:
            clip = whole.select(i for i, n in enumerate(whole.numbers) if n in chosen or (name, n) in named)
        others = [number for number in whole.numbers if others_matter and number not in chosen]
        paths = _paths(dataset, sample, [*clip.numbers, *others, *lost])
        end = len(clip) + len(others)
        yield _Wanted(clip, paths[: len(clip)], paths[end:], paths[len(clip) : end])


def _paths(dataset: Dataset, sample: Sample, numbers: list[int]) -> list[str]:
    if listing := dataset.listing(sample):
        used = [listing.paths[number] for number in numbers]
        return [*used, *sorted(set(listing.paths) - set(used))]  # Each listed image needs a row.
    names = dataset.paths(sample)
    still = next((name for name in names if name.lower().endswith(IMAGE_SUFFIXES)), None)
    if still and numbers == [0]:
        return [still]
    return [f"{names[0].rstrip('/')}#{number}" for number in numbers]


def _arrays(method: EmbeddingMethod, wanted: list[_Wanted]) -> dict[str, NDArray[Any]]:
    """A frame with no face has a row of zeros."""
    paths = dict.fromkeys(path for one in wanted for path in (*one.paths, *one.faceless))
    rows = {path: row for row, path in enumerate(paths)}
    confidences, media, is_set = np.ones(len(rows)), np.zeros(len(rows), np.int32), np.zeros(len(rows), bool)
    table: NDArray[Any] | None = None
    for chunk in chunks([one for one in wanted if one.clip], _CLIPS_AT_ONCE, "features"):
        for one, found in zip(chunk, method.features([one.clip for one in chunk if one.clip]), strict=True):
            vectors, at = found.vectors.swapaxes(0, 1), np.array([rows[path] for path in one.paths])
            if table is None:
                table = _empty_table(vectors, len(rows))
            if table.dtype == np.float32 and not np.array_equal(vectors.astype(np.float32), vectors):
                table = table.astype(np.float64)
            _check(one.paths, vectors, table[:, at], is_set[at])
            table[:, at], confidences[at], media[at], is_set[at] = (
                vectors,
                found.confidences,
                found.media,
                True,
            )
    if table is None:
        raise InputError("no face is found in its data any more.")
    arrays = {"paths": np.array(list(paths), str), "features": table[0], "confidences": confidences}
    if len(table) > 1:
        arrays["mirror_features"] = table[1]
    if media.any():
        arrays["media"] = media
    if passed_over := [path.encode() for one in wanted for path in one.passed_over]:
        arrays["passed_over"] = np.array(passed_over)
    return arrays


def _empty_table(vectors: NDArray[Any], rows: int) -> NDArray[np.float32]:
    """views × rows × d."""
    views, _, width = vectors.shape
    if views > 2:
        raise InputError(
            f"it has {views} vectors for each frame, and a file holds a frame and its mirror image."
        )
    require_memory(4 * views * rows * width, f"A table of {rows:,} vectors", "export a run on fewer frames")
    return np.zeros((views, rows, width), np.float32)


def _check(paths: list[str], vectors: NDArray[Any], earlier: NDArray[Any], is_set: NDArray[np.bool_]) -> None:
    if len(zeros := np.flatnonzero(~vectors[0].any(axis=1))):
        raise InputError(f"the vector of {paths[zeros[0]]} is all zeros, which in a file means no face.")
    if len(clashes := np.flatnonzero(is_set & (earlier != vectors).any(axis=(0, 2)))):
        raise InputError(
            f"{paths[clashes[0]]} is the path of two different faces, as when two of the run's data sets "
            "share a name. A file has one row for each path."
        )
