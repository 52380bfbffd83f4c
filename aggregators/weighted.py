"""A mean in which a better frame counts for more."""

from typing import Annotated

import numpy as np
from pydantic import Field

from bench import Aggregator, Features, register
from bench.contracts.aggregator import Doubles


@register("weighted")
class Weighted(Aggregator):
    """The mean of the frames, weighted by their `quality=NAME`.

    Args:
        power: Each weight is the quality to this power. A higher one favours the best frames more.
    """

    needs = ("qualities",)
    weighing_settings = ("power",)

    def __init__(self, power: Annotated[float, Field(gt=0, le=100)] = 1.0) -> None:
        self.power = power

    def pool(self, features: Features) -> Doubles:
        assert features.qualities is not None
        best = features.qualities.max()
        weights = (features.qualities / best) ** self.power if best else None
        return np.asarray(np.average(features.scaled.mean(axis=1), axis=0, weights=weights))
