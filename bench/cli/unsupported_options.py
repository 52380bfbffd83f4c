"""Hydra's options and settings that vfbench does without, and what to type instead."""

import re
from collections.abc import Sequence
from typing import Any

from omegaconf import DictConfig, OmegaConf

from ..errors import InputError

_OPTIONS = {
    ("--config-name", "-cn"): "save the config as a preset, plugins/experiment/NAME.yaml, and write "
    "experiment=NAME",
    ("--config-path", "-cp"): "put presets in DIR/experiment/, and write --config-dir DIR experiment=NAME",
    ("--hydra-help",): "see `vfbench --help`. --cfg hydra and --info show Hydra's own settings",
    (
        "--shell-completion",
        "-sc",
    ): "vfbench has no shell completion. `vfbench list` shows every name and setting",
    ("--experimental-rerun",): "type the same command again. It goes on from the last finished fold",
}
_FOLDERS = "vfbench names each run's folder itself. Choose where they go with results_dir=PATH"
_UNSET = {
    "run.dir": _FOLDERS,
    "sweep.dir": _FOLDERS,
    "sweep.subdir": _FOLDERS,
    "job.chdir": "a run always works in the current folder, so that relative paths keep their meaning. "
    "Its files go to results_dir=PATH",
    "output_subdir": "leave it out. Each run's folder under results_dir has its config.yaml",
    "searchpath": "put presets in DIR/experiment/, and write --config-dir DIR",
    "sweeper.max_batch_size": "the launcher decides how many runs are done at once: "
    "write hydra.launcher.n_jobs (joblib) or hydra.launcher.array_parallelism (SLURM)",
}
"""Keys under `hydra` that must stay empty, as config.yaml leaves them."""
_UNUSED = re.compile(r"[+~]*hydra\.(help|hydra_help|runtime|overrides|job\.(config|override_dirname|id|num))")


def check_options(arguments: Sequence[str]) -> None:
    for name in (argument.partition("=")[0] for argument in arguments):
        for names, advice in _OPTIONS.items():
            if name in names:
                raise InputError(f"{name}: {advice}.")
        if _UNUSED.match(name):
            raise InputError(f"{name}: it has no effect here. Leave it out; `vfbench --help` lists the keys.")


def check_hydra_keys(config: DictConfig) -> None:
    """Refuse an unsupported key under `hydra`, whether it was typed or comes from a preset."""
    hydra: Any = OmegaConf.to_container(config.hydra)
    for key, advice in _UNSET.items():
        outer, _, name = key.rpartition(".")
        if (hydra.get(outer, {}) if outer else hydra).get(name):
            raise InputError(f"hydra.{key}: {advice}.")
