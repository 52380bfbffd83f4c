"""IJB-B's and IJB-C's figures as the scripts of InsightFace and AdaFace define them."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..contracts.scores import FoldScores
from .definition import Metric, false_rate_title
from .identification import cmc
from .verification import Ranked

PREFIX = "insightface_"
_BENCHMARKS = ("IJB-B", "IJB-C")
_RANKS, _SEARCH_RATES = (1, 5, 10), (0.1, 0.01)
_BLOCK_TRIALS = 2_000_000


def applies(data: Mapping[str, str], splits: str) -> bool:
    """Whether a run is on the lists that these scripts read. `data` are the data set's conditions."""
    return data.get("benchmark") in _BENCHMARKS and splits != "drawn"


def variant(metric: Metric) -> Metric:
    """The metric as these scripts compute it."""
    return replace(metric, name=PREFIX + metric.name, title=f"{metric.title} (InsightFace)")


SEARCH_METRICS = [
    *(variant(Metric(f"rank_{rank}", f"Rank {rank}")) for rank in _RANKS),
    *(variant(Metric(f"pr_at_far_{r}", f"PR at {false_rate_title('FAR', r)}")) for r in _SEARCH_RATES),
]


def nearest_tar(ranked: Ranked, far: float) -> float:
    """The true-accept rate at the point of scikit-learn's `roc_curve` that is nearest to `far`.

    That curve leaves out each point that lies midway between its neighbours. Of equally near points the
    highest counts. Only a stretch of the curve around `far` is made, and widened until it holds the point.
    """
    impostor, genuine, count = ranked.impostor, ranked.genuine, ranked.impostor.size
    centre, reach = count - round(far * count), 16
    while True:
        low, high = max(centre - reach, 0), min(centre + reach, count)
        first = genuine.searchsorted(impostor[low]) if low else 0
        last = genuine.searchsorted(impostor[high - 1], "right") if high < count else genuine.size
        fars, tars, _ = ranked.at(impostor[low:high], genuine[first:last])
        counts = np.rint([fars[1:] * count, tars[1:] * ranked.genuine_trials])
        kept = np.zeros(len(fars), bool)
        kept[2:-1] = np.diff(counts, 2).any(axis=0)
        kept[:2] = high == count
        kept[-1] |= low == 0
        distances = np.where(kept, np.abs(fars - far), np.inf)
        outside = min(far - fars[1] if high < count else np.inf, fars[-1] - far if low else np.inf)
        if distances.min() < outside:
            return float(tars[distances == distances.min()].max())
        reach *= 4


def search_metrics(joined: FoldScores) -> dict[str, float]:
    """Of one search of all the galleries together, in which every probe has its mate."""
    curve, mates = cmc(joined.scores, joined.labels), joined.scores[joined.labels]
    found = {f"{PREFIX}rank_{rank}": float(curve[rank - 1]) for rank in _RANKS if rank <= len(curve)}
    highest = _highest_impostors(joined, math.ceil(len(mates) * max(_SEARCH_RATES)))
    for rate in _SEARCH_RATES:
        if (place := math.ceil(len(mates) * rate)) <= len(highest):
            found[f"{PREFIX}pr_at_far_{rate}"] = float(np.mean(mates > highest[place - 1]))
    return found


def _highest_impostors(fold: FoldScores, count: int) -> NDArray[np.floating]:
    """Falling, from all the probes' scores together."""
    highest, rows = np.empty(0, fold.scores.dtype), max(1, _BLOCK_TRIALS // fold.scores.shape[1])
    for start in range(0, len(fold.scores), rows):
        block, mate = fold.scores[start : start + rows], fold.labels[start : start + rows]
        least = highest[-1] if len(highest) == count else -np.inf
        highest = np.sort(np.append(highest, block[(block > least) & ~mate]))[::-1][:count]
    return highest
