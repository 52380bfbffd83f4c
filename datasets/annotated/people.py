"""Telling the enrolled people in annotations from strangers."""

from __future__ import annotations

import difflib
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from bench import InputError
from bench.errors import some_of
from bench.names import composed, is_placeholder, name_fault, plain_name

from .rows import Rows, Texts

_NOBODY = re.compile(r"(?i:strangers?|unidentified|na|__undefined__)|\?+|-1|")
_ANYONE = re.compile("(?i:(human[ _]?)?(face|head)s?|person|people|pedestrian|human|object)")
_ALIKE = 0.8
_MOST_COMPARED = 1_000_000


def name_in_label(label: str) -> str:
    """A tool's label is a person's name, unless it says only what kind of thing a box holds."""
    return "" if _ANYONE.fullmatch(label) else label


def with_tidy_names(rows: Rows, enrolled: Collection[str]) -> Rows:
    """A stranger who has no name of their own gets an empty one."""
    by_plain_name, tidy = {plain_name(name): name for name in enrolled}, {}
    for written, row in rows.people.first_rows().items():
        name = composed(" ".join(written.split()))
        if name in enrolled:
            tidy[written] = name
        elif _NOBODY.fullmatch(name) or is_placeholder(name):
            tidy[written] = ""
        elif fault := name_fault(name):
            raise InputError(f"{rows.where(row)}: {name!r}: {fault}")
        elif near := by_plain_name.get(plain_name(name)):
            raise InputError(
                f"{rows.where(row)}: is {name!r} the enrolled {near!r}? Spell it as the manifest does, or "
                "give a stranger another name"
            )
        else:
            tidy[written] = name
    people = Texts(rows.people.codes, [tidy.get(written, "") for written in rows.people.values])
    return replace(rows, people=Texts.joined([people]))


def notes_on(named: Collection[str], enrolled: Collection[str]) -> list[str]:
    strangers, notes = sorted(set(named) - set(enrolled)), []
    if strangers:
        notes.append(
            f"Annotated people who are not enrolled, and so are strangers: {len(strangers):,} "
            f"({some_of(strangers)})."
        )
    if alike := _alike(strangers, enrolled):
        notes.append(
            f"Strangers whose names are nearly an enrolled person's, and may be misspelt: {len(alike):,} "
            f"({some_of(alike)})."
        )
    if len(strangers) == len(named):
        notes.append("The annotations name nobody who is enrolled, so every alarm is false.")
    return notes


def _alike(strangers: Collection[str], enrolled: Collection[str]) -> list[str]:
    """Names that differ by a letter or two, or in the order of their words. Numbers tell people apart."""
    by_numbers: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for name in enrolled:
        by_numbers[_numbers(name)] |= {plain_name(name): name, _in_order(name): name}
    found = []
    for name in strangers:
        others = by_numbers[_numbers(name)]
        close = [spelt for spelt in (_in_order(name),) if spelt in others]
        if not close and len(strangers) * len(others) <= _MOST_COMPARED:
            close = difflib.get_close_matches(plain_name(name), others, 1, _ALIKE)
        if close:
            found.append(f"{name} and {others[close[0]]}")
    return found


def _numbers(name: str) -> tuple[str, ...]:
    return tuple(digits.lstrip("0") for digits in re.findall("[0-9]+", name))


def _in_order(name: str) -> str:
    return "".join(sorted(map(plain_name, re.findall(r"[^\W_]+", name))))
