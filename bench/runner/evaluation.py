"""One cell, from its plugins to its files. Each step gives a frozen value, which the next one takes."""

import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..cache.runs import new_run
from ..contracts.aggregator import Aggregator
from ..contracts.dataset import Dataset
from ..contracts.detector import Detector
from ..contracts.index import Index
from ..contracts.method import Method
from ..contracts.preprocessor import Preprocessor
from ..contracts.protocol import Protocol
from ..contracts.quality import Quality
from ..contracts.result import Result
from ..contracts.tracker import Tracker
from ..errors import InputError, Skip
from ..faces.degrading import Degradation
from ..metrics import insightface
from ..parallel import using_threads
from ..plots.run import with_plots
from ..progress import progress
from ..result_files import ScoreKeeper, save_result
from ..tasks.base import Outcome
from .ahead import forecast
from .fit_choices import FitChoices
from .footage_pictures import pictures_of
from .joining import joined_fold
from .labels import label
from .lost_frames import with_lost_frames
from .measuring import Measured, measure
from .meter import Meter
from .provenance import with_files_read, with_runtimes
from .rehearsal import rehearsing_method
from .request import Request
from .saving import ModelKeeper
from .scoring import Scorer
from .searching import index_notes, shortlists_of
from .setting_up import Ready, set_up
from .summary import summarise
from .train_options import TrainOptions
from .watching import Watch, watched


def evaluate(
    method: Method[Any],
    dataset: Dataset,
    protocol: Protocol,
    *,
    preprocess: Preprocessor | None = None,
    detector: Detector | None = None,
    tracker: Tracker | None = None,
    quality: Quality | None = None,
    aggregate: Aggregator | None = None,
    train: Dataset | None = None,
    distractors: Dataset | None = None,
    index: Index | None = None,
    probe: Degradation | None = None,
    train_options: TrainOptions | None = None,
    exclude: Path | str | None = None,
    seed: int = 0,
    train_seed: int | None = None,
    save_model: bool | None = None,
    fitted: Path | str | None = None,
    fitted_fold: int | None = None,
    n_jobs: int = -1,
    folder: Path | str | None = None,
    config: Mapping[str, Any] | None = None,
    name: str | None = None,
    command: str = "",
) -> Result:
    """Run a method on a data set under a protocol.

    Args:
        method: An unfitted method. It is copied for each fit, and left as it is.
        dataset: The data to test on.
        protocol: What to train on and what to compare.
        preprocess: How faces are cropped; by default as the method declares.
        detector: What finds the faces; by default the one that the preprocessor names.
        tracker: What follows them; likewise.
        quality: What scores each face, for the frame policy `best:N` or an aggregator that needs it.
        aggregate: How an `EmbeddingMethod` pools its frames; by default their mean.
        train: Another data set to train on instead. People of `dataset` are taken out of it.
        distractors: Another data set, whose people enlarge the gallery.
        index: How the gallery is searched; by default exactly.
        probe: How to degrade the probes.
        train_options: Whether to degrade the training clips likewise, and which labels `train` gives.
        exclude: A file that lists samples to leave out.
        seed: Fixes the drawn splits, the degrading and the method's `train.seed`.
        train_seed: Takes the place of `seed` as the method's `train.seed`, and leaves the trials alone.
        save_model: Whether to save what is learned in `folder`; by default if that takes up to 64 MB.
        fitted: The folder of an earlier run, whose model takes the place of a fit.
        fitted_fold: The fold whose model that is, if the run fitted several.
        n_jobs: Threads to use; -1 for all cores. The result does not depend on it.
        folder: Where to write `result.json`, the scores and the plots. By default nothing is written.
        config: What to record as the run's config, beside the plugins' own settings.
        name: What reports call the run.
        command: The command line to record.

    Returns:
        The result, with status `finished`, or `skipped` if the plugins cannot work together.

    Raises:
        InputError: If a file, a setting or a plugin needs fixing. No result is written then.
    """
    plugins: dict[str, Any] = {"method": method, "dataset": dataset, "protocol": protocol, "train": train}
    plugins |= {"preprocess": preprocess, "aggregate": aggregate, "detector": detector, "tracker": tracker}
    plugins |= {"index": index, "distractors": distractors, "quality": quality}
    choices = FitChoices(train_seed, save_model, fitted, fitted_fold)
    request = Request.of(plugins, probe, train_options, choices, exclude, seed, folder)
    meter = Meter(started=time.perf_counter())
    try:
        with (
            using_threads(n_jobs),
            new_run(request.own_modules),
            meter.watching_memory(),
            ExitStack() as stack,
        ):
            blank = replace(request.blank_result(config or {}, n_jobs, command), name=name)
            with meter.stage("data"):
                ready = set_up(request, blank, stack)
            result, plots = _run(request, ready, blank, meter)
    except Skip as skip:
        result = replace(blank, reason=str(skip))
        if request.folder is not None:
            save_result(result, request.folder)
        return result
    if request.folder is None:
        return meter.timed(result)
    with using_threads(n_jobs):
        return _plot(result, ready, plots, meter, request.folder)


def _run(request: Request, ready: Ready, blank: Result, meter: Meter) -> tuple[Result, dict[str, bytes]]:
    """Score and measure every fold, and save the result. The method's plots are returned with it."""
    method, plan, clips, reuse = ready.method, ready.plan, ready.clips, ready.reuse
    with (
        ModelKeeper(request.folder, request.choices.save_model, ready.clean_clips, ready.train) as models,
        ScoreKeeper(request.folder, ready.trials) as keeper,
    ):
        # What is saved of the training clips rests on no method, so it comes after the rehearsal.
        with ExitStack() as scoring:
            with meter.stage("data"):
                rehearsal = scoring.enter_context(rehearsing_method(method, clips.source))
            threshold = reuse.threshold if reuse else None
            scorer = Scorer(method, plan, clips, meter, rehearsal.covers_folds, models, threshold)
            if ready.watch:
                folds, figures, plots = _run_footage(scorer, ready.watch, keeper)
            else:
                folds, figures, plots = _run_folds(scorer, keeper)
            notes = rehearsal.closing_notes()
        if meter.encoded_frames:
            tested = clips.tested.acquired().values()
            meter.quality_seconds_per_frame = clips.source.facts.seconds_per_kept_frame(tested)
        result = summarise(blank, plan, clips, folds, figures, notes)
        result = replace(result, notes=[*result.notes, *index_notes(result.metrics, meter.seconds)])
        result = models.save(reuse.marked(result) if reuse else result)
        result = with_files_read(result, request.plugins)
        result = with_runtimes(result, {"method": method.runs_on(), "detector": clips.source.faces.runs_on()})
        if request.folder is not None:  # Before the plots, since none is worth losing the scores.
            keeper.save(meter.timed(result))
    return result, plots


Run = tuple[list[Measured], dict[str, float], dict[str, bytes]]
"""The folds, the figures that belong to none of them, and the method's plots."""


def _run_folds(scorer: Scorer, keeper: ScoreKeeper) -> Run:
    """Score each fold; then put its labels back, and measure it."""
    plan, clips, meter = scorer.plan, scorer.clips, scorer.meter
    folds, plots = list[Measured](), dict[str, bytes]()
    forecast(scorer.method, clips)
    as_insightface = insightface.applies(clips.source.dataset.conditions(), plan.whole.splits)
    as_insightface &= not plan.keeps_shortlists
    for number, fold in progress(clips.folds.items(), "folds"):
        raw, _ = scorer.score(number, clips.sides(fold), illustrate=not folds and keeper.folder is not None)
        with meter.stage("metrics"):
            trials = (
                shortlists_of(number, raw, plan, clips)
                if plan.keeps_shortlists
                else label(number, fold, raw, clips.probes)
            )
            trials, figures = with_lost_frames(trials, fold, raw, clips.probes)
            outcome = Outcome(trials, raw.threshold, as_insightface)
            folds.append(measure(plan.task, outcome, keeper, figures, raw.notes))
        plots |= raw.plots
        del raw, trials, outcome
    joined = joined_fold(plan, clips, scorer.method.learns) if as_insightface else None
    if joined is None:
        return folds, {}, plots
    raw, _ = scorer.score(number, clips.sides(joined))  # With the last fold's model, which is every fold's.
    with meter.stage("metrics"):
        return folds, insightface.search_metrics(label(number, joined, raw, clips.probes)), plots


def _run_footage(scorer: Scorer, found: Watch, keeper: ScoreKeeper) -> Run:
    """Search every track; only then do the annotations say whose it is."""
    raw, replayed = scorer.score(0, found.sides, illustrate=keeper.folder is not None)
    with scorer.meter.stage("metrics"):
        task, was_cached = scorer.plan.task, replayed or "encode" in raw.meter.cached
        outcome = task.outcome_of_footage(*watched(found, scorer.plan, raw, was_cached))
        return [measure(task, outcome, keeper, raw.figures, [*found.notes, *raw.notes])], {}, raw.plots


def _plot(result: Result, ready: Ready, plots: Mapping[str, bytes], meter: Meter, folder: Path) -> Result:
    """Add the plots to a saved result."""
    clips, found = ready.clips, ready.watch
    footage = pictures_of(found.recordings, ready.plan, clips.source, found.gallery) if found else None
    with meter.stage("plots"):
        faces = (clips.probes.of, clips.tested.of) if clips.source.crop.height else None
        first = next(iter(clips.folds.values()))
        result = with_plots(result, folder, first, faces, plots, footage, clips.distractors.clips)
    result = meter.timed(result)
    with suppress(InputError):
        save_result(replace(result, scores=[]), folder)
    return result
