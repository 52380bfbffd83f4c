"""The settings that the protocols share."""

from collections.abc import Callable
from typing import Annotated, Literal, TypeVar

from pydantic import Field

from bench import InputError, OfficialGallery, OfficialPairs, Protocol
from bench.contracts.settings import settings_in

S = TypeVar("S")
MAX_PAIRS = 2_000_000
NO_TRAINING = "the lists have no training part. Train it on other people with dataset@train="
Splits = Literal["auto", "official", "drawn"]
Draws = Annotated[int, Field(ge=1, le=1000)]
PairCount = Annotated[int, Field(ge=0, le=MAX_PAIRS)]
Distractors = Annotated[int, Field(ge=0)] | None
People = Annotated[int, Field(ge=2)] | None


def kind_of(*lists: OfficialPairs | OfficialGallery) -> Literal["official", "listed"]:
    return "official" if all(one.published for one in lists) else "listed"


def official_splits(protocol: Protocol, read: Callable[[], S | None], *drawing: str) -> S | None:
    """The official splits if they apply, else `None`. `drawing` are the settings that only draws obey."""
    given, declared = vars(protocol), settings_in(type(protocol))
    official = None if given["splits"] == "drawn" else read()
    if official is None and given["splits"] == "official":
        raise InputError(
            "protocol.splits=official: this data set has no official splits for this protocol. "
            "Use protocol.splits=drawn."
        )
    if official is None:
        return None
    for name in drawing:
        if name in declared and given[name] != declared[name].default:
            raise InputError(
                f"protocol.{name} applies to drawn splits, and this data set has official ones. "
                "Add protocol.splits=drawn, or leave the setting out."
            )
    return official
