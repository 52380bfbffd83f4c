from dataclasses import dataclass

import numpy as np
import pytest

from bench import Aggregator


@dataclass
class Layer:
    weights: np.ndarray
    gain: float


class Wide(Layer):
    pass


class Plain(Aggregator):
    learned = ("value",)

    def pool(self, features):
        return features.vectors[0, 0]


class Annotated(Plain):
    value: list[Layer] | None


def restored(kind, value):
    fitted, fresh = kind(), kind()
    fitted.value = value
    arrays = fitted.state()
    assert all(type(array) is np.ndarray and array.dtype != object for array in arrays.values())
    fresh.load_state(arrays)
    return fresh.value


@pytest.mark.parametrize(
    "value",
    [None, True, 3, 0.1, "a", np.float32(0.1), np.float64(0.1), np.eye(2), (1, [2.0]), {"a": np.ones(2)}],
)
def test_a_value_comes_back_with_its_type(value):
    assert repr(restored(Plain, value)) == repr(value)


def test_a_dataclass_comes_back_where_an_annotation_allows_it():
    layers = [Layer(np.eye(2), 1.5), Wide(np.ones(3), 2.0)]
    assert repr(restored(Annotated, layers)) == repr(layers)
    with pytest.raises(TypeError, match="no type annotation"):
        restored(Plain, layers)


def test_any_other_object_is_refused_by_name():
    with pytest.raises(TypeError, match=r"value\.1 is a set"):
        restored(Plain, [1, {2}])
