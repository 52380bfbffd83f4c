"""Exact curves and the metrics read off them. docs/metrics.md defines each one.

A NaN score is a trial with a clip in which no face was found.
"""

from . import insightface
from .identification import FnirCurve, cmc, fnir_at_fpir, fnir_curve, per_person, ranks
from .summary import average_folds, fold_metrics, is_rate, lower_is_better, main_metric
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
    "Ranked",
    "Roc",
    "accuracy",
    "auc",
    "average_folds",
    "choose_threshold",
    "cmc",
    "correct",
    "det",
    "eer",
    "fnir_at_fpir",
    "fnir_curve",
    "fold_metrics",
    "insightface",
    "is_rate",
    "lower_is_better",
    "main_metric",
    "mean_step_curve",
    "per_person",
    "ranks",
    "roc",
    "tar_at_far",
    "thinned",
]
