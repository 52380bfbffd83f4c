"""`vfbench discard`."""

import argparse
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from ..analysis.discard import IDEAL, RANDOM, Discarding
from ..analysis.genuine import Genuine
from ..analysis.qualities import Floats, by_columns, by_measure, by_norm
from ..analysis.run_data import RunData, source_of
from ..analysis.saved import Finished
from ..analysis.unchanged import Changed, require_unchanged
from ..cache import using_cache
from ..cache.runs import new_run
from ..cache.sources import outside_modules
from ..contracts.quality import Quality
from ..errors import InputError, Skip, Unavailable, suggest
from ..lists import bare_name
from ..parallel import using_threads
from ..registry.axes import FINDERS, OTHER_DATA
from ..registry.discovery import BUILT_IN, Catalog
from ..runner.clips import ClipSet
from ..runner.preparing import Source
from ..runner.rehearsal import rehearsing_data, rehearsing_finder
from .arguments import Parser, real_path, value_of
from .command_line import keys_of
from .finished_runs import beside, finished_runs, only_keys, only_moved
from .overrides import key_of
from .run import load_catalog, typed_cell
from .tables import columns, near

_NORM = "norm"
_WORKING_KEYS = ("results_dir", "cache", "cache_dir", "n_jobs")


def main(arguments: Sequence[str]) -> int:
    parser = Parser("discard")
    parser.add_runs(
        "the run; then dataset.attributes=FILE, quality.KEY=VALUE, and keys for data that have moved"
    )
    parser.add_argument(
        "--by",
        action="append",
        default=[],
        metavar="NAME|FILE.csv",
        help="only this measure, `norm`, or the columns of this attribute file; may be repeated",
    )
    parser.add_argument(
        "--reject",
        type=_share,
        default=0.05,
        metavar="SHARE",
        help="of genuine pairs, at the start (default: 0.05)",
    )
    parser.add_argument(
        "--up-to",
        type=_share,
        default=0.2,
        metavar="SHARE",
        help="discarded, where the area ends (default: 0.2)",
    )
    options = parser.parse_intermixed_args(arguments)
    (run,), keys = finished_runs(parser, options.words, 1, 1)
    try:
        genuine = Genuine.of(run.result)
    except InputError as error:
        raise InputError(f"{near(run.folder)}: {error}.") from None
    discarding, catalog = Discarding(genuine, options.reject, options.up_to), load_catalog()
    wanted = _Wanted.of(run, options.by, keys, catalog)
    with ExitStack() as stack:
        study = _Study(genuine)
        study.open(run, wanted, catalog, stack)
        study.measure(wanted)
    table, chart = discarding.write(run, study.qualities)
    print(columns([table.columns, *table.cells], "  "), *table.notes, *study.notes, sep="\n")
    print(f"Table: {near(chart.with_suffix('.csv'))}", f"Chart: {near(chart)}", sep="\n")
    return 0


def _share(text: str) -> float:
    if not 0 < float(text) < 1:
        raise argparse.ArgumentTypeError("it must be a fraction between 0 and 1, such as 0.1")
    return float(text)


@dataclass(frozen=True)
class _Wanted:
    """What the command's words ask for."""

    measures: dict[str, Quality]
    names: list[str]
    """Those given with --by that are no file. With no --by at all, everything is drawn that can be."""
    files: list[Path]
    """Those given with --by."""
    attributes: Path | None
    keys: list[str]
    """For opening the run's data."""

    @classmethod
    def of(cls, run: Finished, by: Sequence[str], keys: Sequence[str], catalog: Catalog) -> "_Wanted":
        known, config = catalog.plugins["quality"], run.result.provenance.config
        files = [word for word in by if word != _NORM and word not in known and _is_file_name(word)]
        names = list(dict.fromkeys(word for word in by if word not in files))
        settings = [key for key in keys if key_of(key).startswith("quality.")]
        given = [key for key in keys if key_of(key) == "dataset.attributes"]
        keys = [key for key in keys if key not in (*settings, *given)]
        if chosen := [key for key in keys if key_of(key) == "quality"]:
            raise InputError(f"{chosen[0]}: write --by {chosen[0].partition('=')[2]}")
        only_keys(keys, "dataset", *OTHER_DATA, "method", *FINDERS, *_WORKING_KEYS)
        only_moved(run, keys, catalog)
        attributes = config.get("attributes") and Path(run.result.provenance.directory, config["attributes"])
        own = (config.get("quality") or {}).get("name")
        plugins = [name for name in names if name in known]
        if settings and len(plugins) != 1:
            raise InputError(f"{settings[0]}: give its measure, and no other, with --by NAME.")
        if not by:
            plugins = [name for name, plugin in known.items() if plugin.origin == BUILT_IN or name == own]
        if given and by and all(name in known or name == _NORM for name in names):
            raise InputError(f"{given[0]}: --by names none of its columns. To draw them all, give --by FILE.")

        def built(name: str) -> Quality:
            if name != own and not settings:
                return known[name].build("quality", {})
            words = [f"quality={name}", *settings]
            if name == own:
                words = keys_of(run.result, catalog, words, ["quality"])
            return typed_cell(words, catalog)[1]["quality"]

        return cls(
            {name: built(name) for name in plugins},
            names,
            list(dict.fromkeys(map(real_path, files))),
            real_path(file) if (file := value_of("dataset.attributes", given)) else attributes,
            keys,
        )

    @property
    def is_everything(self) -> bool:
        return not (self.names or self.files)


def _spelt_plainly(column: str) -> str:
    return bare_name(column.casefold())


def _is_file_name(word: str) -> bool:
    return word.lower().endswith((".csv", ".tsv", ".txt")) or real_path(word).is_file()


@dataclass
class _Study:
    """The qualities of a run's genuine pairs, as they are gathered."""

    genuine: Genuine
    qualities: dict[str, Floats] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    data: RunData | None = None
    method: Any = None
    unread: str = ""
    """Why there are no data."""

    def open(self, run: Finished, wanted: _Wanted, catalog: Catalog, stack: ExitStack) -> None:
        """As in the run, so that the cache gives the faces and vectors that it left there."""
        result, nodes = run.result, ["dataset", "protocol", *OTHER_DATA]
        if result.conditions.scores_from == "method":
            nodes += ["method", "preprocess", "quality", *FINDERS]
        moved = [key for key in wanted.keys if key_of(key) not in _WORKING_KEYS]
        if result.conditions.scores_from != "method" and result.dataset not in catalog.plugins["dataset"]:
            only_keys(moved, *_WORKING_KEYS)
            self.unread = "the scores were imported without their data set"
            return
        try:
            cell, built = typed_cell(keys_of(result, catalog, beside(run, wanted.keys), nodes), catalog)
            plugins = {node: built.get(node) for node in nodes}
            in_use = filter(None, [*plugins.values(), *wanted.measures.values()])
            stack.enter_context(using_threads(cell.keys["n_jobs"]))
            stack.enter_context(using_cache(*cell.cache))
            stack.enter_context(new_run({name for one in in_use for name in outside_modules(type(one))}))
            source = source_of(plugins)
            stack.enter_context(rehearsing_finder(source))
            stack.enter_context(rehearsing_data(source))
            data = RunData.of(result, plugins, cell.shared(catalog)["exclude"], same_crops=True)
            self.data, self.method = data, plugins.get("method")
        except Changed as error:
            self.unread = str(error)
        except (InputError, Skip) as error:
            if moved:
                raise InputError(str(error)) from None
            self.unread = f"the data were not read ({error}). If they have moved, add dataset.root=PATH"

    def measure(self, wanted: _Wanted) -> None:
        """Files go first, since a mistake in one shows at once."""
        names = [name for name in wanted.names if name != _NORM and name not in wanted.measures]
        files = {path: self._columns(path) for path in wanted.files}
        if wanted.attributes and wanted.attributes not in files and (names or wanted.is_everything):
            files[wanted.attributes] = self._columns(wanted.attributes)
        headings = {_spelt_plainly(heading): heading for found in files.values() for heading in found}
        for name in names:
            if _spelt_plainly(name) not in headings:
                options = [*load_catalog().plugins["quality"], _NORM, *headings.values()]
                raise InputError(f"--by {name}: there is no such measure or column. {suggest(name, options)}")
        self._add_measures(wanted)
        measured = len(self.qualities)
        for path, found in files.items():
            if not found and path in wanted.files:
                raise InputError(f"{path}: it has no column of numbers.")
            for heading, values in found.items():
                if not names or _spelt_plainly(heading) in map(_spelt_plainly, names):
                    is_taken = heading in (*self.qualities, IDEAL, RANDOM)
                    label = f"{heading} ({near(path)})" if is_taken else heading
                    self._add(label, partial(np.asarray, values), is_named=bool(names))
        if len(self.qualities) > measured and self.genuine.result.conditions.degraded:
            self.notes.append(
                "The run degraded its probes. A file has one value for a sample and cannot know that, "
                "whereas measures and norm see the degraded frames. So a file is at a disadvantage."
            )
        if not self.qualities:
            advice = "Give qualities of your own with --by FILE.csv." if wanted.is_everything else ""
            raise InputError(" ".join(["There is nothing to draw.", *self.notes, advice]).strip())

    def _add_measures(self, wanted: _Wanted) -> None:
        names = (
            [*wanted.measures, _NORM] if wanted.is_everything or _NORM in wanted.names else wanted.measures
        )
        if self.data is None:
            if names and not wanted.is_everything:
                raise InputError(f"--by {next(iter(names))}: it cannot be measured, since {self.unread}.")
            if wanted.is_everything:
                self.notes.append(f"No built-in measure is drawn, since {self.unread}.")
            elif self.genuine.result.dataset != "scores":
                self.notes.append(f"Samples go by their ids alone, since {self.unread}.")
            return
        for name in names:
            measure: Callable[[Source, Sequence[ClipSet]], Floats] = self._by_norm
            if name in wanted.measures:
                measure = partial(by_measure, wanted.measures[name])
            self._add(name, partial(measure, self.data.source, self._clips), name in wanted.names)

    def _by_norm(self, source: Source, sides: Sequence[ClipSet]) -> Floats:
        require_unchanged(self.genuine.result, "method", self.method)
        return by_norm(self.method, source, sides)

    def _add(self, name: str, measure: Callable[[], Floats], is_named: bool) -> None:
        try:
            qualities = self.genuine.lower_of(measure())
            known = qualities[~np.isnan(qualities)]
            if not known.size:
                raise Unavailable("no pair has a value for both of its sides")
            if not np.ptp(known):
                raise Unavailable(f"it gives every pair {known[0]:g}")
        except Unavailable as error:
            if is_named:
                raise InputError(f"--by {name}: it cannot be drawn, since {error}.") from None
            self.notes.append(f"{name} is left out, since {error}.")
        else:
            self.qualities[name] = qualities

    def _columns(self, path: Path) -> dict[str, Floats]:
        found, notes = by_columns(path, self.genuine, self.data)
        self.notes += notes
        return found

    @cached_property
    def _clips(self) -> list[ClipSet]:
        assert self.data
        return self.genuine.clips(self.data)
