"""Exact curves and the metrics read off them. docs/metrics.md defines each one.

A NaN score is a trial with a clip in which no face was found.
"""

from . import insightface
from .definition import Metric, at_false_rates, false_rate_title
from .identification import (
    FnirCurve,
    cmc,
    cmc_of_ranks,
    fnir_at_fpir,
    fnir_curve,
    ranks,
    ranks_in,
    top_scores,
)
from .summary import average_folds, fold_metrics, is_reserved, nearest_measured
from .threshold import choose_threshold
from .verification import (
    Ranked,
    Roc,
    accuracy,
    auc,
    correct,
    det,
    eer,
    mean_step_curve,
    roc,
    tar_at_far,
    thinned,
)

__all__ = [
    "FnirCurve",
    "Metric",
    "Ranked",
    "Roc",
    "accuracy",
    "at_false_rates",
    "auc",
    "average_folds",
    "choose_threshold",
    "cmc",
    "cmc_of_ranks",
    "correct",
    "det",
    "eer",
    "false_rate_title",
    "fnir_at_fpir",
    "fnir_curve",
    "fold_metrics",
    "insightface",
    "is_reserved",
    "mean_step_curve",
    "nearest_measured",
    "ranks",
    "ranks_in",
    "roc",
    "tar_at_far",
    "thinned",
    "top_scores",
]
