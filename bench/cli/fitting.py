"""The keys `train_seed`, `save_model`, `fitted` and `fitted_fold`, from and to a command line."""

import os
from collections.abc import Collection, Sequence
from pathlib import PureWindowsPath
from typing import Any

from ..contracts.result import Result
from ..contracts.settings import settings_in
from ..errors import IdleSetting, InputError
from ..result_files.finding import find_run
from ..runner.fit_choices import LEARNS_NOTHING, FitChoices
from .overrides import key_of, literal, typed

FIT_KEYS = {name: setting.hint for name, setting in settings_in(FitChoices).items()}


def with_run_found(keys: dict[str, Any], overrides: Sequence[str]) -> tuple[dict[str, Any], list[str]]:
    """With the folder that `fitted=` means, since `last` or a name would soon mean another run."""
    if keys["fitted"] is None:
        return keys, list(overrides)
    try:
        folder = str(find_run(keys["fitted"], keys["results_dir"]))
    except InputError as error:
        raise InputError(f"fitted={error}") from None
    others = [override for override in overrides if key_of(override) != "fitted"]
    return keys | {"fitted": folder}, [*others, f"fitted={literal(folder)}"]


def is_for_another_cell(idle: IdleSetting, varied: Collection[str]) -> bool:
    """Whether a sweep's cell that learns nothing is to run without these keys, as the others' baseline."""
    methods_differ = any(key in ("method", "aggregate", "experiment") for key in varied)
    return idle.args[2] == LEARNS_NOTHING and methods_differ


def recorded_fit_keys(result: Result) -> list[str]:
    """What to type to fit as a finished run did. A model's run may have moved with its results folder."""
    given = {key: value for key in FIT_KEYS if (value := result.provenance.config.get(key)) is not None}
    if "fitted" in given and not os.path.isdir(given["fitted"]):
        given["fitted"] = PureWindowsPath(given["fitted"]).name  # Such a path takes either kind of slash.
    return [f"{key}={typed(value, is_path=True)}" for key, value in given.items()]
