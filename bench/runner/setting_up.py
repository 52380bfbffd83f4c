"""All that comes before the first fit: the method, the plan and the clips, with every check of them."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

from ..contracts.method import Method
from ..contracts.protocol import Protocol
from ..contracts.registration import name_of
from ..contracts.result import Result
from ..errors import Skip
from ..registry.axes import OTHER_DATA
from ..tasks.lookup import task_named
from ..tasks.shortlisting import RIVALS
from .loading import ClipTable, load_clips
from .planning import CheckedPlan, plan_folds
from .preparing import Source, pooling
from .quality import refuse_idle_weighing, refuse_ineffective, refuse_unused
from .rehearsal import rehearsing_data, rehearsing_finder
from .request import Request
from .reusing import Reuse
from .saved_model import OpenedModel
from .searching import checked_index
from .train_options import check_options, with_degraded_training
from .watching import Watch, load_enrolment, watch


@dataclass(frozen=True)
class Ready:
    method: Method[Any]
    """With its aggregator, and with the saved model that `fitted=` names."""
    plan: CheckedPlan
    clips: ClipTable
    clean_clips: ClipTable
    """The same, without `train.degrade`."""
    train: Source | None
    watch: Watch | None
    """The tracks of uncut footage."""
    reuse: Reuse | None

    @property
    def trials(self) -> int:
        """How many scores are kept."""
        if self.plan.keeps_shortlists:
            return sum(len(fold.probes) * (1 + RIVALS) for fold in self.plan.folds.values())
        if self.watch:
            return len(self.watch.probes) * len(self.watch.gallery)
        return sum(fold.size for fold in self.plan.folds.values())


def set_up(request: Request, blank: Result, stack: ExitStack) -> Ready:
    """The rehearsals of the user's detector, tracker and data sets last as long as `stack`."""
    plugins, probe, options, seed = request.plugins, request.probe, request.options, request.seed
    method, opened = _method(request, blank)
    source, train, others = _sources(request, method)
    facts = [one.facts for one in (source, train, others) if one]
    refuse_unused(plugins.get("quality"), facts)
    stack.enter_context(rehearsing_finder(source, train, others))
    stack.enter_context(rehearsing_data(source, train, others))

    plan = plan_folds(plugins["protocol"], source, train, seed, request.exclude, others)
    plan = replace(plan, index=checked_index(plugins["index"], method, plan))
    reuse = Reuse(opened, plan) if opened else None
    plan = reuse.plan if reuse else plan
    check_options(options, plan, method, train, probe)

    found = None
    if plan.task.tracks_footage:
        clean = load_enrolment(plan, source, train, method, seed, options.labels)
        found = watch(plan, clean, probe)
    else:
        clean = load_clips(plan, source, train, method, seed, probe, options.labels)
    if reuse:
        reuse.check(clean)
    clean = replace(clean, train_seed=opened.model.seed if opened else request.choices.train_seed)
    clips = with_degraded_training(clean, train or source, probe) if options.degrade else clean
    refuse_ineffective(plugins.get("quality"), facts, method, plan.task, clips)
    refuse_idle_weighing(method, plan.task, clips)
    return Ready(method, plan, clips, clean, train, found, reuse)


def _method(request: Request, blank: Result) -> tuple[Method[Any], OpenedModel | None]:
    plugins, choices = request.plugins, request.choices
    plugins["method"].files()  # It may skip, and should before any data are read.
    _check_task(plugins["method"], plugins["protocol"])
    method = pooling(plugins["method"], plugins["aggregate"])
    choices.check(method, plugins["train"], request.options, request.folder)
    if choices.fitted is None:
        return method, None
    opened = OpenedModel.of(choices.fitted, choices.fitted_fold, blank, plugins)
    return opened.load_into(method), opened


def _sources(request: Request, method: Method[Any]) -> tuple[Source, Source | None, Source | None]:
    """The data set that is tested, and those for training and for distractors."""
    plugins, preprocessor, finder = request.plugins, request.preprocessor, request.finder
    policy, quality = plugins["protocol"].frame_policy, plugins.get("quality")
    tested = Source.of(plugins["dataset"], preprocessor, method, "dataset", finder, policy, quality)
    train, others = (
        plugins.get(key) and Source.of(plugins[key], preprocessor, method, key, finder, quality=quality)
        for key in OTHER_DATA
    )
    return tested, train, others


def _check_task(method: Method[Any], protocol: Protocol) -> None:
    if method.needs_gallery and not task_named(protocol.task).searches_people:
        raise Skip(
            f"{name_of(method)} scores a probe against a whole gallery of people, and "
            f"protocol={name_of(protocol)} compares single clips or frames."
        )
