"""What `evaluate` was asked to do, checked, and with the defaults filled in."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, get_args

from ..cache.sources import is_outside, outside_modules
from ..contracts.method import Supervision
from ..contracts.preprocessor import Preprocessor
from ..contracts.result import Result
from ..errors import InputError
from ..faces.degrading import Degradation
from ..faces.finder import Finder
from ..registry.axes import AXES, NAMED
from ..tasks.lookup import task_named
from .fit_choices import FitChoices
from .preparing import chosen_preprocessor, declared_preprocessor, face_search
from .provenance import blank_result, with_choices
from .train_options import TrainOptions

_ONLY_IF_GIVEN = ("distractors", "quality")
"""A result's config has these keys only if they are in use."""


@dataclass(frozen=True)
class Request:
    plugins: dict[str, Any]
    """By their keys in the config. One that is left to the method or the protocol is `None`."""
    preprocessor: Preprocessor
    finder: Finder
    probe: Degradation
    options: TrainOptions
    choices: FitChoices
    exclude: Path | str | None
    seed: int
    folder: Path | None

    @classmethod
    def of(
        cls,
        plugins: Mapping[str, Any],
        probe: Degradation | None,
        options: TrainOptions | None,
        choices: FitChoices,
        exclude: Path | str | None,
        seed: int,
        folder: Path | str | None,
    ) -> Request:
        _check_arguments(plugins, seed)
        chosen = {key: one for key, one in plugins.items() if one is not None or key not in _ONLY_IF_GIVEN}
        method, protocol = plugins["method"], plugins["protocol"]
        chosen["preprocess"] = chosen_preprocessor(method, plugins["preprocess"], protocol)
        preprocessor = chosen["preprocess"] or declared_preprocessor(method)
        finder = Finder.of(face_search(preprocessor, protocol), plugins["detector"], plugins["tracker"])
        for part in ("detector", "tracker"):  # A built-in one at its defaults is recorded by its name alone.
            if plugins[part] is not None or is_outside(type(getattr(finder, part)).__module__):
                chosen[part] = getattr(finder, part)
        probe, options = probe or Degradation(), options or TrainOptions()
        folder = None if folder is None else Path(folder)
        return cls(chosen, preprocessor, finder, probe, options, choices, exclude, int(seed), folder)

    @property
    def own_modules(self) -> set[str]:
        """Those of the user's plugins."""
        in_use = (*self.plugins.values(), self.preprocessor, task_named(self.plugins["protocol"].task))
        return {name for plugin in in_use if plugin is not None for name in outside_modules(type(plugin))}

    def blank_result(self, config: Mapping[str, Any], n_jobs: int, command: str) -> Result:
        """A result with no figures yet, which records all that was asked."""
        blank = blank_result(self.plugins, {**config, **self.choices.settings}, self.seed, n_jobs, command)
        return with_choices(blank, self.probe.settings, self.exclude, self.options.settings)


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
