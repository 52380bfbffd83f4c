"""The search of all of a benchmark's galleries at once, from which InsightFace's figures come."""

from ..contracts.protocol import Fold
from .loading import ClipTable
from .planning import CheckedPlan


def joined_fold(plan: CheckedPlan, clips: ClipTable, learns: bool) -> Fold | None:
    """Every mated probe against every gallery's people.

    `None` unless the run searches all the galleries with one model, and no two of them share a person.
    """
    folds = list(clips.folds.values())
    if not plan.task.joins_galleries or len(folds) < len(plan.whole.folds):
        return None
    if learns and len({fold.training for fold in folds}) > 1:
        return None
    references = [entry for fold in folds for entry in fold.references]
    enrolled = {entry.person for entry in references}
    if len(enrolled) < len(references):
        return None
    probes = {entry.id: entry for fold in folds for entry in fold.probes if entry.person in enrolled}
    return Fold(folds[0].training, list(probes.values()), references)
