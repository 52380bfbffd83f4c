"""Opening the model that `fitted=RUN` names, and refusing one of another kind than this run needs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..cache.files import file_digest
from ..cache.sources import is_outside
from ..contracts.method import Method
from ..contracts.result import PluginVersion, Result
from ..contracts.settings import settings_in, shown
from ..errors import InputError, described, some_of
from ..result_files import load_result
from ..result_files.finding import find_run
from ..result_files.model_files import (
    FOLDER,
    INDEX,
    NOT_SAVED,
    Input,
    SavedModel,
    Trainees,
    read_index,
    read_model,
)
from .state import learners, restored
from .trainees import as_saved

_CHANGE_NO_VECTOR = ("batch_size", "device", "runtime")


@dataclass(frozen=True)
class OpenedModel:
    folder: Path
    run: Result
    """Of the run that fitted it."""
    models: list[SavedModel]
    place: int
    """Of the chosen one among `models`."""
    given: Input
    trainees: Trainees
    notes: list[str]

    @classmethod
    def of(
        cls, run: Path | str, fold: int | None, blank: Result, plugins: Mapping[str, Any]
    ) -> "OpenedModel":
        """`blank` and `plugins` are those of the run that is to use it."""
        folder = find_run(run)
        result = load_result(folder, scores=False)
        if result.status != "finished" or not (folder / FOLDER / INDEX).exists():
            raise InputError(f"fitted={folder.name}: {_why_none(result)}")
        models, given, trainees = read_index(folder / FOLDER)
        folds = sorted(number for model in models for number in model.folds)
        places = [place for place, model in enumerate(models) if fold is None or fold in model.folds]
        if not places:
            raise InputError(
                f"fitted_fold={fold}: that run has the folds {some_of(list(map(str, folds)), 10)}."
            )
        if len(places) > 1:
            raise InputError(
                f"fitted={folder.name}: that run fitted {len(models)} models, one for each training set. "
                f"Name one by its fold, such as fitted_fold={folds[0]}."
            )
        opened = cls(folder, result, models, places[0], given, trainees, [])
        return replace(opened, notes=opened._check_plugins(blank, plugins))

    @property
    def model(self) -> SavedModel:
        return self.models[self.place]

    @property
    def config(self) -> dict[str, Any]:
        """What a run that uses it records."""
        fold = {"fitted_fold": self.model.folds[0]} if len(self.models) > 1 else {}
        digest = file_digest(self.folder / FOLDER / self.model.file)
        return {"fitted": str(self.folder), **fold, "fitted_digest": digest}

    def fault(self, text: str) -> InputError:
        return InputError(f"fitted={self.folder.name}: {text}")

    def load_into(self, method: Method[Any]) -> Method[Any]:
        arrays = read_model(self.folder / FOLDER, self.model)
        if not {name.partition("/")[0] for name in arrays} <= learners(method).keys():
            raise self.fault("the plugin that was fitted then has no `fit` now.")
        try:
            loaded = restored(method, arrays)
        except Exception as error:
            raise self.fault(
                f"`load_state` failed with {described(error)}. If the plugin has changed since, fit it again."
            ) from error
        if loaded.supervision != "none":  # It needs no labels from this run.
            vars(loaded)["supervision"] = "none"
        return loaded

    def _check_plugins(self, blank: Result, plugins: Mapping[str, Any]) -> list[str]:
        """Refuse another method, aggregator, setting or file of weights. What may pass gives notes."""
        ours, theirs, notes = blank.provenance, self.run.provenance, []
        nodes = ["method", "aggregate"]
        # A measure that only chooses frames is no part of what the model learned from.
        if plugins.get("quality") and "qualities" in getattr(plugins["aggregate"], "needs", ()):
            nodes.append("quality")
        now = {node: dict(ours.config[node]) for node in nodes}
        # Beside a file of features, one of distractors is no part of what the model learned from either.
        crowd = None if self.given.height else now["method"].pop("distractors", None)
        wrong = [
            words
            for node in nodes
            for words in _differences(node, theirs.config.get(node), now[node], plugins[node])
        ]
        if wrong:
            there, here = (" ".join(side) for side in zip(*wrong, strict=True))
            raise self.fault(f"it was fitted with {there}, and this run has {here}. Give the same here.")
        for node in nodes:
            old, new = (side.plugins.get(node, PluginVersion()) for side in (theirs, ours))
            changed = [
                Path(path).name
                for path, digest in new.files.items()
                if digest not in old.files.values() and not (crowd and Path(path) == Path(crowd).expanduser())
            ]
            if changed and node == "method" and not self.given.height:
                notes.append(
                    f"The model was fitted on the features of another file than {changed[0]}. The figures "
                    "hold only if one network made both files, which vfbench cannot tell."
                )
            elif changed:
                raise self.fault(f"it was fitted with other files than this run's {some_of(changed)}.")
            if old.source != new.source and is_outside(type(plugins[node]).__module__):
                notes.append(f"The source of {node}={ours.config[node]['name']} has changed since the fit.")
        return notes

    def check_input(self, now: Input) -> list[str]:
        """Refuse other crops, or features of another length."""
        then = self.given
        margins = {then.margin, now.margin}
        shapes = [(side.preprocess, side.height, side.width) for side in (then, now)]
        if shapes[0] != shapes[1] or len(margins - {None}) > 1:
            raise self.fault(f"it was fitted on {_describe(then)}, and this run has {_describe(now)}.")
        if len(margins) > 1:
            return ["Ready crops have no known margin, so only their size was compared with the model's."]
        return []


def _why_none(result: Result) -> str:
    if result.status != "finished":
        return f"that run is {result.status}, so it has no model."
    if origin := result.provenance.config.get("fitted"):
        return f"that run fitted nothing itself. Its model is that of {Path(str(origin)).name}."
    for note in result.notes:
        if note.startswith(NOT_SAVED):
            return f"that run has no model. {note}"
    return (
        "that run has no model: it learned nothing, had save_model=false, or is from a release that saved "
        "none. If its method or aggregator learns, run it again."
    )


def _differences(node: str, then: Any, now: Any, plugin: object) -> Iterator[tuple[str, str]]:
    """As they are typed: each setting of the fit that this run has otherwise, and this run's."""
    then, now = then or {}, as_saved(now)
    if then.get("name") != now["name"]:
        yield f"{node}={then.get('name')}", f"{node}={now['name']}"
        return
    declared = {} if plugin is None else settings_in(type(plugin))  # type: ignore[arg-type]
    for key, value in now.items():
        setting = declared.get(key)
        # A setting that is newer than the model had its default. Of a file, only the content counts.
        before = then.get(key, as_saved(setting.default) if setting else None)
        has_moved = setting and setting.is_path and None not in (before, value)
        if before != value and not has_moved and key not in _CHANGE_NO_VECTOR:
            yield f"{node}.{key}={shown(before)}", f"{node}.{key}={shown(value)}"


def _describe(given: Input) -> str:
    if not given.height:
        return f"features of {given.width:,} numbers"
    words = [f"preprocess={given.preprocess.get('name')}"]
    words += [
        f"preprocess.{k}={shown(v)}" for k, v in given.preprocess.items() if k != "name" and v is not None
    ]
    words += [] if given.margin is None else [f"margin {given.margin}"]
    return f"crops of {given.width}×{given.height} px ({', '.join(words)})"
