"""`train_seed`, `save_model`, `fitted` and `fitted_fold`: each has an effect, or is refused."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from ..contracts.method import Method
from ..contracts.registration import name_of
from ..contracts.settings import settings_in, shown
from ..errors import IdleSetting, InputError
from .train_options import TrainOptions

LEARNS_NOTHING = "neither its method nor its aggregator learns anything"
_SUPPLIED = "fitted= supplies the model, and nothing is trained"


@dataclass(frozen=True)
class FitChoices:
    """The arguments of `evaluate` that have these names."""

    train_seed: Annotated[int, Field(ge=0, le=2**32 - 1)] | None = None
    save_model: bool | None = None
    fitted: str | Path | None = None
    fitted_fold: Annotated[int, Field(ge=0)] | None = None

    def __post_init__(self) -> None:
        for name, setting in settings_in(FitChoices).items():
            vars(self)[name] = setting.check(name, getattr(self, name))

    @property
    def settings(self) -> dict[str, Any]:
        """Those that are given."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        return given | ({} if self.fitted is None else {"fitted": str(self.fitted)})

    def check(self, method: Method[Any], train: object, options: TrainOptions, folder: Path | None) -> None:
        """`train` is the other data set to train on, if any."""
        if (
            self.fitted is not None
            and folder
            and folder.resolve() == Path(self.fitted).expanduser().resolve()
        ):
            raise InputError(
                f"fitted={self.fitted}: this run would replace that one. Give it another folder."
            )
        given, idle = self.settings, dict[str, str]()
        if not method.learns:
            idle = dict.fromkeys(given, LEARNS_NOTHING)
        elif self.fitted is None:
            idle = {"fitted_fold": "no fitted=RUN is given"}
            if folder is None and self.save_model:
                idle["save_model"] = "the run has no folder"
        else:
            given |= {f"train.{name}": value for name, value in options.settings.items()}
            given |= {} if train is None else {"dataset@train": name_of(train)}
            idle = dict.fromkeys((key for key in given if not key.startswith("fitted")), _SUPPLIED)
        for key, reason in idle.items():
            if key in given:
                raise IdleSetting(key, shown(given[key]), reason)
