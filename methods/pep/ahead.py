"""Selecting parts for several folds in one pass over the videos. Only the time taken depends on it."""

from collections.abc import Sequence
from functools import partial

from bench import Clip, map_clips, memo
from bench.cache import room
from bench.progress import progress

from .blocks import CHUNK, spans
from .parts import FRAMES_TO_KEEP, PartRecipe, Selector, fit_parts

MOST_PARTS = 10 * 1024
CACHE_SHARE = 0.65


def select_ahead(
    recipes: Sequence[PartRecipe], trainings: Sequence[Sequence[Clip]], clips: Sequence[Clip], seed: int
) -> int:
    """Leave the clips' sums in the cache for as many of the folds as it has room for, and say how many."""
    videos = [clip for clip in clips if len(clip) >= FRAMES_TO_KEEP]
    size = sum(4 * len(videos) * recipe.parts * recipe.descriptor.size for recipe in recipes)
    folds = size and min(len(trainings), MOST_PARTS // recipes[0].parts, int(CACHE_SHARE * room() / size))
    if folds < 2:
        return len(trainings)
    for recipe in recipes:
        # Each fold's parts come from its own training clips, exactly as in `fit`, which finds them cached.
        models = [
            memo(fit_parts, recipe, list(train), seed) for train in progress(trainings[:folds], "mixtures")
        ]
        keep = partial(_keep, Selector(tuple(models)))
        for span in progress(spans(len(videos), CHUNK // 2), f"selecting parts for {folds} folds"):
            map_clips(keep, videos[span])
    return folds


def _keep(selector: Selector, clip: Clip) -> None:
    selector.kept_sums(clip)
