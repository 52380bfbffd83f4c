"""Runs that keep shortlists in place of a matrix: with distractors, an index or very many trials."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..contracts.embedding import inherits, matches_sets
from ..contracts.index import Index, InnerProduct
from ..contracts.method import Method
from ..contracts.protocol import Fold
from ..contracts.registration import name_of
from ..contracts.scores import Shortlists
from ..errors import IdleSetting, Skip
from ..tasks.shortlisting import BEST_KEPT, HITS_KEPT, Search
from .fold import RawScores
from .loading import ClipTable
from .planning import CheckedPlan


def checked_index(index: Index | None, method: Method[Any], plan: CheckedPlan) -> Index | None:
    """The index to build, or `None` for an exact search. One that cannot apply is refused."""
    if index is None or index.is_exact:
        return None
    if not plan.task.takes_shortlists:
        reason = f"protocol={name_of(plan.protocol)} needs the score of every trial"
        raise IdleSetting("index", name_of(index), reason)
    if cause := _why_no_inner_product(method):
        raise Skip(f"index={name_of(index)} searches by inner products, and {cause}. Use index=exact.")
    for size in {len(fold.references) + len(plan.distractors) for fold in plan.folds.values()}:
        index.check(size)
    return index


def _why_no_inner_product(method: Method[Any]) -> str | None:
    if matches_sets(method):
        return f"aggregate={name_of(vars(method)['aggregator'])} compares sets of frames"
    if method.needs_gallery:
        return f"a score of {name_of(method)} depends on the whole gallery"
    # A subclass that has a `score` of its own must say anew what its vectors are.
    nearest = next(cls for cls in type(method).__mro__ if {"score", "reference_vectors"} & vars(cls).keys())
    if inherits(method, "score") or (
        isinstance(method, InnerProduct) and "reference_vectors" in vars(nearest)
    ):
        return None
    return f"{name_of(method)} does not give its score as one (bench.InnerProduct)"


def search_of(fold: Fold, plan: CheckedPlan, clips: ClipTable) -> Search:
    places = {entry.person: place for place, entry in enumerate(fold.references)}
    mates = np.array([places.get(probe.person, -1) for probe in fold.probes], np.intp)
    return Search(mates, clips.distractors.clips, plan.index)


def shortlists_of(number: int, raw: RawScores, plan: CheckedPlan, clips: ClipTable) -> Shortlists:
    """What the fold's `Search` found, with its names and labels."""
    fold = clips.folds[number]
    (places, ranks), enrolled = raw.details, len(fold.references)
    labels = np.zeros(places.shape, bool)
    labels[:, 0] = places[:, 0] >= 0
    listed = np.unique(places[places >= enrolled]).tolist()
    probes, references = (sum(map(bool, side)) for side in clips.sides(fold))
    return Shortlists(
        number,
        [entry.id for entry in fold.probes],
        [entry.person for entry in fold.probes],
        [entry.id for entry in fold.references],
        [entry.person for entry in fold.references],
        raw.scores,
        labels,
        places,
        ranks,
        distractors=len(plan.distractors),
        left_out=clips.distractors.left_out,
        names={place: plan.distractors.name(place - enrolled) for place in listed},
        unscored=(fold.size - probes * references) / fold.size,
    )


def index_notes(metrics: Mapping[str, float], seconds: Mapping[str, float]) -> list[str]:
    """What an index kept and what it cost, from a run's metrics and the time of its stages."""
    if "index" not in seconds:
        return []
    kept = [
        f"{metrics[name]:.1%} of {what}"
        for name, what in (
            (HITS_KEPT, "the exact search's hits at rank 1"),
            (BEST_KEPT, "its best matches, whether right or wrong"),
        )
        if name in metrics
    ]
    cost = f"It took {seconds['index']:.1f} s to build, and holds {metrics['index_bytes'] / 1e6:,.2f} MB."
    return [f"The index kept {', and '.join(kept) or 'nothing'}. {cost}"]
