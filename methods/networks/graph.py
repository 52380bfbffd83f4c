"""What an ONNX graph says about its input and outputs, whichever runtime runs it."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench import InputError
from bench.errors import some_of
from bench.runtime.session import loading

_TYPES = {"FLOAT": np.float32, "FLOAT16": np.float16, "UINT8": np.uint8}
_RESHAPING = {"Cast", "Flatten", "Identity", "Reshape", "Squeeze", "Transpose", "Unsqueeze"}
"""These pass on the values of their first input."""
_KEEPING_RANGE = _RESHAPING | {"Clip", "Floor", "Gather", "Pad", "Relu", "Resize", "Round", "Slice"}
"""These leave the scale of their first input as it is."""

Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class Scaling:
    """A graph's first steps make `gain * x + shift` of a pixel. Each is one number, or one a channel."""

    gain: Numbers
    shift: Numbers
    statistics: tuple[Numbers, Numbers] | None = None
    """The mean and standard deviation of the pixels in training, if a batch normalisation comes next."""


@dataclass(frozen=True)
class Graph:
    path: Path
    input: str
    dtype: Any
    channels: int
    channels_last: bool
    size: tuple[int, int] | None
    """Height and width; `None` if the model takes any."""
    batch: int | None
    scaling: Scaling
    outputs: tuple[str, ...]
    unscaled: tuple[str, ...]
    """The tensors that an output may be the unit vector of, if there is another output to hold the norm."""


def describe(path: Path, model: Any) -> Graph:
    from onnx import TensorProto

    inputs = [(entry.name, entry.type.tensor_type) for entry in model.graph.input]
    shapes = [[side.dim_value if side.dim_value > 0 else None for side in t.shape.dim] for _, t in inputs]
    with loading(path):
        types = [TensorProto.DataType.Name(tensor.elem_type) for _, tensor in inputs]
    shape = shapes[0] if len(inputs) == 1 and types[0] in _TYPES else []
    channels = 3 if 3 in shape[1::2] else 1
    if len(shape) != 4 or (shape[1] == channels) == (shape[3] == channels):
        found = [f"{name} {shapes[i]} of {types[i].lower()}" for i, (name, _) in enumerate(inputs)]
        raise InputError(
            f"{path}: a face model takes one batch of pictures with 1 or 3 channels, and this takes "
            f"{some_of(found, 3) or 'nothing'}"
        )
    name, channels_last = inputs[0][0], shape[3] == channels
    height, width = shape[1:3] if channels_last else shape[2:]
    size = (height, width) if height and width else None
    tensors = [
        entry for entry in model.graph.output if entry.type.WhichOneof("value") in ("tensor_type", None)
    ]
    if not tensors:
        raise InputError(
            f"{path}: a face model returns a vector for each picture, and this returns no tensor"
        )
    outputs, wiring = tuple(entry.name for entry in tensors), _Wiring(model.graph)
    with loading(path):
        scaling = wiring.scaling(name, channels)
        unscaled = sorted({tensor for output in outputs for tensor in wiring.unscaled(output)})
    if len(outputs) == 1:
        unscaled = []
    dtype = _TYPES[types[0]]
    return Graph(path, name, dtype, channels, channels_last, size, shape[0], scaling, outputs, (*unscaled,))


class _Wiring:
    """Which node makes each tensor, and which nodes read its values."""

    def __init__(self, graph: Any) -> None:
        self.weights = {weight.name: weight for weight in graph.initializer}
        self.maker = {name: node for node in graph.node for name in node.output}
        self.readers: dict[str, list[Any]] = defaultdict(list)
        for node in graph.node:
            if node.op_type != "Shape":
                for name in node.input:
                    self.readers[name].append(node)

    def scaling(self, name: str, channels: int) -> Scaling:
        """The arithmetic with constants that a tensor meets before anything else."""
        gain, shift = np.ones(1), np.zeros(1)
        for _ in self.maker:  # A damaged graph may go round in a circle.
            if len(self.readers[name]) != 1:
                break
            (node,) = self.readers[name]
            first = node.input[0] == name
            if first and node.op_type == "BatchNormalization":
                constants = [value for value in map(self._constant, node.input[1:]) if value is not None]
                if [value.size for value in constants] != [channels] * 4 or not gain.all():
                    break
                scale, bias, mean, variance = constants
                if not np.allclose(variance, 1, atol=1e-3):
                    return Scaling(gain, shift, ((mean - shift) / gain, np.sqrt(variance) / np.abs(gain)))
                # A variance of 1 was not measured: the step only holds a converter's arithmetic.
                gain, shift = gain * scale, (shift - mean) * scale + bias
            elif not (first and node.op_type in _KEEPING_RANGE):
                if node.op_type not in ("Add", "Sub", "Mul", "Div"):
                    break
                value = self._constant(node.input[1 if first else 0])
                if value is None:
                    break
                if value.size not in (1, channels):
                    if node.op_type in ("Mul", "Div") and not (value > 0).all():
                        break
                    value = value.mean(keepdims=True)  # A mean image, or an image of deviations.
                if node.op_type == "Add":
                    shift = shift + value
                elif node.op_type == "Sub":
                    gain, shift = (gain, shift - value) if first else (-gain, value - shift)
                elif node.op_type == "Mul":
                    gain, shift = gain * value, shift * value
                elif first and value.all():
                    gain, shift = gain / value, shift / value
                else:
                    break
            name = node.output[0]
        return Scaling(gain, shift)

    def unscaled(self, output: str) -> list[str]:
        """What the output's last step scales, if another step reads that too, as a norm would."""
        node = self.maker.get(self._origin(output))
        if node is None or node.op_type not in ("Div", "Mul", "LpNormalization"):
            return []
        names = {form for name in node.input for form in (name, self._origin(name))}
        return [name for name in names if name in self.maker and len(self.readers[name]) > 1]

    def _origin(self, name: str) -> str:
        for _ in self.maker:
            if name not in self.maker or self.maker[name].op_type not in _RESHAPING:
                break
            name = self.maker[name].input[0]
        return name

    def _constant(self, name: str) -> Numbers | None:
        from onnx import TensorProto, helper, numpy_helper

        name = self._origin(name)
        if name in self.weights:
            value = self.weights[name]
        elif name in self.maker and self.maker[name].op_type == "Constant":
            value = helper.get_attribute_value(self.maker[name].attribute[0])
        else:
            return None
        return np.ravel(numpy_helper.to_array(value) if isinstance(value, TensorProto) else value).astype(
            float
        )
