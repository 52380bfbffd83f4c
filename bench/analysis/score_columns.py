"""What each column of a score file holds: by its name or, without a header, by all of its values."""

import re
from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from ..result_files.score_files import SHORTLIST_COLUMNS

NUMBER = re.compile(r"[-+]?(([0-9]+[.,]?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|nan|inf)", re.IGNORECASE)
_WHOLE = re.compile(r"[-+]?[0-9]+")
_THING = "(path|img|image|file|name|id|template|video|face)(path|name|id)?"
_NAMES = {
    "score": ("score", "scores|yscores?|sims?|similarity|similarities|cosine(similarity)?|dists?|distances?"),
    # One pattern, so that no name wins: beside `gt`, a column `label` may hold the method's decisions.
    "label": ("(true|gt)?labels?|ytrue|(is)?(same|genuine)|target|gt|(ground)?truth",),
    "fold": ("fold", "folds|foldid"),
    "probe": ("probetemplateid", "probekey", "probereferenceid", f"probe|{_THING}[1a]"),
    "reference": ("bioreftemplateid", "biorefreferenceid", "biorefkey", f"reference|gallery|{_THING}[2b]"),
    "probe_person": ("probesubjectid",),
    "reference_person": ("biorefsubjectid",),
}
"""By role, the patterns of a column's name in letters and digits. An earlier one wins."""
_LABELS = {"1": 1, "0": 0, "-1": -1, "true": 1, "false": 0}


def label_of(cell: str) -> int | None:
    """1, 0 or -1, however it is written."""
    if (word := cell.lower()) in _LABELS:
        return _LABELS[word]
    value = float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else None
    return int(value) if value is not None and value in (1, 0, -1) else None


def roles_of(header: Sequence[str], where: str | None = None) -> dict[str, int]:
    """The place of each role's column. Given `where` the header is, one that leaves doubt is refused."""
    names, roles = [re.sub(r"[\W_]", "", cell.casefold()) for cell in header], {}
    if where and tuple(header) == SHORTLIST_COLUMNS:
        raise InputError(
            f"{where}: these are each probe's best candidates, from a run with a large gallery. "
            "Rates of such trials alone would be wrong. Use the run's own folder instead"
        )
    for role, patterns in _NAMES.items():
        fitting = ([at for at, name in enumerate(names) if re.fullmatch(p, name)] for p in patterns)
        if places := next(filter(None, fitting), None):
            if where and len(places) > 1:
                both = " and ".join(header[at] for at in places)
                raise InputError(f"{where}: each of {both} could be the {role}. Keep one")
            roles[role] = places[0]
    if "probe" not in roles or not {"reference", "reference_person"} & roles.keys():
        return {role: at for role, at in roles.items() if role not in ("probe", "reference")}
    return roles


def bare_roles(columns: Sequence[Sequence[str]], path: Path, lines: Sequence[int]) -> dict[str, int]:
    """As `roles_of`, for a file without a header."""
    labels = [_labels_in(column) for column in columns]
    doubt = InputError(
        f"{path}: its columns can be read in several ways. Add a header that names them, from probe, "
        "reference, score, label and fold. If it is a single column of scores, write them with decimal "
        "points, not commas"
    )

    def score_and_label(first: int, second: int) -> dict[str, int]:
        label, score = (first, second) if labels[first] else (second, first)
        if not labels[label]:
            line = max(lines[_first_without_label(columns[at])] for at in (first, second))
            raise InputError(f"{path}, line {line}: one of its two numbers must be a label, 1 or 0")
        # `0,53` may be one number.
        if labels[score] or all(map(_WHOLE.fullmatch, columns[score])):
            raise doubt
        return {"label": label, "score": score}

    pair = {"probe": 0, "reference": 1}
    match len(columns):
        case 1:
            return {"score": 0}
        case 2:  # bob's two columns, or else a script's.
            is_bobs = labels[0] and 0 not in labels[0]
            return {"label": 0, "score": 1} if is_bobs else score_and_label(0, 1)
        case 3 if labels[2]:
            raise InputError(f"{path}: its last column holds labels. Name its columns, if one holds scores")
        case 3:
            return pair | {"score": 2}
        case 4 if labels[2] or (labels[3] and all(map(NUMBER.fullmatch, columns[2]))):
            return pair | score_and_label(2, 3)
        case 4 if labels[0] and not set(columns[0]) & set(columns[1]):
            return {"label": 0, "probe": 1, "reference": 2, "score": 3}
        case 4:
            return {"reference_person": 0, "probe_person": 1, "probe": 2, "score": 3}
        case _ if labels[4] and all(map(NUMBER.fullmatch, columns[3])):
            raise doubt
    return {"reference_person": 0, "reference": 1, "probe_person": 2, "probe": 3, "score": 4}


def _labels_in(column: Sequence[str]) -> set[int]:
    """Its labels; none if it holds anything else."""
    found = set()
    for cell in set(column):
        if (label := label_of(cell)) is None:
            return set()
        found.add(label)
    return found


def _first_without_label(column: Sequence[str]) -> int:
    return next(at for at, cell in enumerate(column) if label_of(cell) is None)
