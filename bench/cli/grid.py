"""From a command line and its presets to the overrides of each cell."""

import itertools
import math
from collections.abc import Sequence

from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from ..errors import InputError
from .composer import Composer
from .overrides import key_of

MAX_CELLS = 10_000


def is_hydra_key(override: str) -> bool:
    return key_of(override).startswith(("hydra.", "hydra/"))


def sweeps_by_itself(config: DictConfig) -> bool:
    return config.hydra.mode == RunMode.MULTIRUN or bool(config.hydra.sweeper.get("params"))


def any_method(composer: Composer, overrides: Sequence[str]) -> list[str]:
    """The first method that is typed. A config that is composed only for Hydra's own keys would otherwise
    import the default one."""
    names = (o.partition("=")[2].partition(",")[0] for o in overrides if o.startswith("method="))
    return [f"method={name}" for name in names if composer.offers("method", name)][:1]


def expand(composer: Composer, overrides: Sequence[str], within: tuple[str, ...] = ()) -> list[list[str]]:
    """Every combination, once. The command line wins over a preset's `hydra.sweeper.params`.

    Hydra's basic sweeper reads the parameters of one preset only. Here a preset may sweep over presets,
    and those may sweep too.
    """
    axes = {key_of(override): override for override in overrides}
    chosen = axes.pop("experiment", None)
    cells = []
    for preset in _values(composer, chosen) if chosen else [None]:
        preset_choice = [preset] if preset else []
        if preset in within:
            raise InputError(f"{preset}: this preset sweeps over itself")
        setup = [*preset_choice, *filter(is_hydra_key, axes.values())]
        config = composer.compose([*setup, *any_method(composer, overrides)])
        params = OmegaConf.to_container(config.hydra.sweeper).get("params") or {}  # type: ignore[union-attr]
        merged = {key_of(key): f"{key}={_text(value)}" for key, value in params.items()} | axes
        if "experiment" in merged:
            _check_sets_nothing(composer, composer.compose(setup), str(preset))
            cells += expand(composer, list(merged.values()), (*within, str(preset)))
        else:
            values = [_values(composer, o) for o in merged.values() if not is_hydra_key(o)]
            _check_size(len(cells) + math.prod(map(len, values)))
            cells += [[*preset_choice, *combination] for combination in itertools.product(*values)]
    return [list(cell) for cell in dict.fromkeys(map(tuple, cells))]


def varied_keys(cells: Sequence[Sequence[str]]) -> list[str]:
    shared = set(cells[0]).intersection(*cells)
    return list(dict.fromkeys(key_of(o) for cell in cells for o in cell if o not in shared))


def _text(value: object) -> str:
    return "null" if value is None else str(value)


def _values(composer: Composer, override: str) -> list[str]:
    (parsed,) = composer.parse([override])
    if not parsed.is_sweep_override():
        return [override]
    if not parsed.is_discrete_sweep():
        raise InputError(
            f"{override}: interval(...) needs an optimising sweeper, such as hydra/sweeper=optuna. For a "
            "grid, use range(...)."
        )
    values = list(itertools.islice(composer.values(parsed), MAX_CELLS + 1))
    _check_size(len(values))
    if not values:
        raise InputError(f"{override}: this gives no value to sweep over")
    return [f"{parsed.get_key_element()}={value}" for value in values]


def _check_size(cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"this sweep has more than {MAX_CELLS:,} cells: split it into several")


def _check_sets_nothing(composer: Composer, config: DictConfig, preset: str) -> None:
    """Each cell takes one preset, so whatever else the outer one sets would be lost."""
    with_preset, default = (OmegaConf.to_container(c) for c in (config, composer.compose([])))
    assert isinstance(with_preset, dict)
    assert isinstance(default, dict)
    for key in with_preset.keys() - {"hydra"}:
        if with_preset[key] != default.get(key):
            raise InputError(
                f"{preset} sweeps over presets, so it cannot set {key!s} itself: "
                "move that under hydra.sweeper.params"
            )
