"""One cell, from its plugins to its files. Each step gives a frozen value, which the next one takes."""

import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, get_args

from ..cache.runs import new_run
from ..cache.sources import is_outside, outside_modules
from ..contracts.aggregator import Aggregator
from ..contracts.dataset import Dataset
from ..contracts.detector import Detector
from ..contracts.index import Index
from ..contracts.method import Method, Supervision
from ..contracts.preprocessor import Preprocessor
from ..contracts.protocol import Protocol
from ..contracts.quality import Quality
from ..contracts.registration import name_of
from ..contracts.result import Result
from ..contracts.tracker import Tracker
from ..errors import InputError, Skip
from ..faces.degrading import Degradation
from ..faces.finder import Finder
from ..metrics import insightface
from ..parallel import using_threads
from ..plots.footage_pictures import Pictures
from ..plots.run import with_plots
from ..progress import progress
from ..registry.axes import AXES, NAMED, OTHER_DATA
from ..result_files import ScoreKeeper, save_result
from ..tasks.base import Outcome
from ..tasks.lookup import task_named
from .ahead import forecast
from .fit_choices import FitChoices
from .footage_pictures import pictures_of
from .joining import joined_fold
from .labels import label
from .loading import ClipTable, load_clips
from .lost_frames import with_lost_frames
from .measuring import Measured, measure
from .meter import Meter
from .planning import plan_folds
from .preparing import Source, chosen_preprocessor, declared_preprocessor, face_search, pooling
from .provenance import blank_result, with_choices, with_files_read, with_runtimes
from .quality import refuse_ineffective, refuse_unused
from .rehearsal import rehearsing_data, rehearsing_finder, rehearsing_method
from .reusing import Reuse
from .saved_model import OpenedModel
from .saving import ModelKeeper
from .scoring import Scorer
from .searching import checked_index, index_notes, shortlists_of
from .summary import summarise
from .train_options import TrainOptions, check_options, with_degraded_training
from .watching import Watch, load_enrolment, watch, watched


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
    plugins["index"] = index
    if distractors is not None:
        plugins["distractors"] = distractors
    if quality is not None:
        plugins["quality"] = quality
    _check_arguments(plugins, seed)
    seed, folder = int(seed), None if folder is None else Path(folder)
    plugins["preprocess"] = chosen_preprocessor(method, preprocess, protocol)
    preprocessor = plugins["preprocess"] or declared_preprocessor(method)
    finder = Finder.of(face_search(preprocessor, protocol), detector, tracker)
    for part in ("detector", "tracker"):  # A built-in one at its defaults is recorded by its name alone.
        if plugins[part] is not None or is_outside(type(getattr(finder, part)).__module__):
            plugins[part] = getattr(finder, part)
    probe, options = probe or Degradation(), train_options or TrainOptions()
    choices = FitChoices(train_seed, save_model, fitted, fitted_fold)
    in_use = (*plugins.values(), preprocessor, task_named(protocol.task))
    modules = {name for plugin in in_use if plugin is not None for name in outside_modules(type(plugin))}
    meter = Meter(started=time.perf_counter())
    try:
        with using_threads(n_jobs), new_run(modules), meter.watching_memory(), ExitStack() as stack:
            blank = blank_result(plugins, {**(config or {}), **choices.settings}, seed, n_jobs, command)
            blank = with_choices(replace(blank, name=name), probe.settings, exclude, options.settings)
            with meter.stage("data"):
                method.files()  # It may skip, and should before any data are read.
                _check_task(method, protocol)
                method = pooling(method, aggregate)
                choices.check(method, train, options, folder)
                opened = (
                    None if fitted is None else OpenedModel.of(fitted, choices.fitted_fold, blank, plugins)
                )
                method = opened.load_into(method) if opened else method
                source = Source.of(
                    dataset, preprocessor, method, "dataset", finder, protocol.frame_policy, quality
                )
                trained, others = (
                    plugins.get(key)
                    and Source.of(plugins[key], preprocessor, method, key, finder, quality=quality)
                    for key in OTHER_DATA
                )
                facts = [one.facts for one in (source, trained, others) if one]
                refuse_unused(quality, facts)
                stack.enter_context(rehearsing_finder(source, trained, others))
                stack.enter_context(rehearsing_data(source, trained, others))
                plan = plan_folds(protocol, source, trained, seed, exclude, others)
                plan = replace(plan, index=checked_index(index, method, plan))
                reuse = Reuse(opened, plan) if opened else None
                plan = reuse.plan if reuse else plan
                check_options(options, plan, method, trained, probe)
                if plan.task.tracks_footage:
                    clips = load_enrolment(plan, source, trained, method, seed, options.labels)
                    found = watch(plan, clips, probe)
                    trials = len(found.probes) * len(found.gallery)
                else:
                    clips, found = (
                        load_clips(plan, source, trained, method, seed, probe, options.labels),
                        None,
                    )
                    trials = sum(fold.size for fold in plan.folds.values())
                if reuse:
                    reuse.check(clips)
                clips = replace(clips, train_seed=opened.model.seed if opened else choices.train_seed)
                models = stack.enter_context(ModelKeeper(folder, save_model, clips, trained))
                if options.degrade:
                    clips = with_degraded_training(clips, trained or source, probe)
                refuse_ineffective(quality, facts, method, plan.task, clips)
                keeper = stack.enter_context(ScoreKeeper(folder, trials))
                scoring = stack.enter_context(ExitStack())
                rehearsal = scoring.enter_context(rehearsing_method(method, source))
            threshold = reuse.threshold if reuse else None
            scorer = Scorer(method, plan, clips, meter, rehearsal.covers_folds, models, threshold)
            if found:
                folds, figures, plots = _run_footage(scorer, found, keeper)
            else:
                folds, figures, plots = _run_folds(scorer, keeper)
            notes = rehearsal.closing_notes()
            scoring.close()  # What is saved of the training clips rests on no method, and is cached for all.
            result = summarise(blank, plan, clips, folds, figures, notes)
            result = replace(result, notes=[*result.notes, *index_notes(result.metrics, meter.seconds)])
            result = models.save(reuse.marked(result) if reuse else result)
            result = with_files_read(result, plugins)
            result = with_runtimes(result, {"method": method.runs_on(), "detector": source.faces.runs_on()})
            if folder is not None:  # Before the plots, since none is worth losing the scores.
                keeper.save(meter.timed(result))
    except Skip as skip:
        result = replace(blank, reason=str(skip))
        if folder is not None:
            save_result(result, folder)
        return result
    if folder is None:
        return meter.timed(result)
    footage = pictures_of(found.recordings, plan, source, found.gallery) if found else None
    with using_threads(n_jobs):
        return _plot(result, clips, plots, footage, meter, folder)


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


def _plot(
    result: Result,
    clips: ClipTable,
    plots: Mapping[str, bytes],
    footage: Pictures | None,
    meter: Meter,
    folder: Path,
) -> Result:
    """Add the plots to a saved result."""
    with meter.stage("plots"):
        faces = (clips.probes.of, clips.tested.of) if clips.source.crop.height else None
        first = next(iter(clips.folds.values()))
        result = with_plots(result, folder, first, faces, plots, footage, clips.distractors.clips)
    result = meter.timed(result)
    with suppress(InputError):
        save_result(replace(result, scores=[]), folder)
    return result


def _check_task(method: Method[Any], protocol: Protocol) -> None:
    if method.needs_gallery and not task_named(protocol.task).searches_people:
        raise Skip(
            f"{name_of(method)} scores a probe against a whole gallery of people, and "
            f"protocol={name_of(protocol)} compares single clips or frames."
        )


def _check_arguments(plugins: Mapping[str, Any], seed: int) -> None:
    for key, plugin in plugins.items():
        if not isinstance(plugin, AXES[key].cls) and not (plugin is None and key not in NAMED):
            hint = f": write {plugin.__name__}()" if isinstance(plugin, type) else ""
            raise InputError(f"{key}={plugin!r}: expected an instance of bench.{AXES[key].base}{hint}")
    if isinstance(seed, bool) or not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise InputError(f"seed={seed}: expected a whole number from 0 to {2**32 - 1}")
    if (method := plugins["method"]).supervision not in get_args(Supervision):
        raise InputError(
            f"{type(method).__name__}.supervision={method.supervision!r}: "
            f"expected one of {', '.join(get_args(Supervision))}"
        )
