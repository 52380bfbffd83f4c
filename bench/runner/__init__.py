"""Running one cell: fit, encode and score each fold, then measure and save."""

from .cell import evaluate

__all__ = ["evaluate"]
