"""An ONNX file, and the files of weights that it names."""

import functools
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

from bench import InputError
from bench.cache.files import file_digest
from bench.errors import reading
from bench.runtime.session import loading

LARGEST = 2**31 - 1
"""Bytes. Protocol Buffers hold no larger message."""


def weights_files(path: Path) -> tuple[str, ...]:
    """The files that the graph takes weights from, relative to its folder."""
    with reading(path):
        _check_size(path)
        return _weights_files(path, file_digest(path))


def read_model(path: Path) -> Any:
    """The whole model, with its weights inside it, its functions written out, and its true inputs alone."""
    import onnx.inliner

    model = _parsed(path)
    room = LARGEST - path.stat().st_size
    for name, tensors in _external_tensors(path, model).items():
        room = _fill(tensors, path.parent / name, path, room)
    if model.functions:
        with loading(path):
            model = onnx.inliner.inline_local_functions(model)
    # Older exports list their weights as inputs too, even some that quantising has replaced.
    weights = {weight.name for weight in model.graph.initializer}
    needed = {name for node in model.graph.node for name in node.input} - weights
    inputs = [entry for entry in model.graph.input if entry.name in needed]
    if len(inputs) < len(model.graph.input):
        model.graph.ClearField("input")
        model.graph.input.extend(inputs)
        model.ir_version = max(model.ir_version, 4)
    return model


@functools.lru_cache(maxsize=64)
def _weights_files(path: Path, digest: str) -> tuple[str, ...]:
    return tuple(sorted(_external_tensors(path, _parsed(path))))


def _check_size(path: Path) -> None:
    if path.stat().st_size > LARGEST:
        raise InputError(f"{path}: it is larger than 2 GiB, which is the limit")


def _parsed(path: Path) -> Any:
    import onnx

    with reading(path):
        _check_size(path)
        content = path.read_bytes()
    with loading(path):
        model = onnx.load_model_from_string(content)
        if not model.graph.node:
            raise ValueError("it holds no graph")
    return model


def _external_tensors(path: Path, model: Any) -> dict[str, list[Any]]:
    """The tensors that each file holds."""
    found = defaultdict(list)
    for tensor in _tensors(model):
        if tensor.data_location == tensor.EXTERNAL:
            location = os.fsdecode(_entries(tensor).get("location", ""))
            place = PureWindowsPath(location)  # It knows both separators, and drives.
            if place.anchor or not place.parts or ".." in place.parts:
                raise InputError(
                    f"{path}: it takes {tensor.name} from {location!r}, which is not a file within the "
                    "model's folder. Export it again, with its weights beside it"
                )
            found[place.as_posix()].append(tensor)
    return found


def _tensors(message: Any) -> Iterator[Any]:
    """Every tensor at any depth: in subgraphs, functions and attributes too."""
    if message.DESCRIPTOR.name == "TensorProto":
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _tensors(part)


def _entries(tensor: Any) -> dict[str, str]:
    return {entry.key: entry.value for entry in tensor.external_data}


def _fill(tensors: list[Any], weights: Path, graph: Path, room: int) -> int:
    """Read these tensors in, and return the room left. ONNX's own reader refuses the hub cache's links."""
    with reading(weights), weights.open("rb") as file:
        size = weights.stat().st_size
        for tensor in tensors:
            entries = _entries(tensor)
            with loading(graph):
                offset = int(entries.get("offset", 0))
                length = int(entries.get("length", size - offset))
            if not 0 <= offset <= offset + length <= size:
                raise InputError(
                    f"{weights}: it is cut short, or belongs to another model: it has {size:,} bytes, and "
                    f"{graph.name} takes {tensor.name} from bytes {offset:,} to {offset + length:,}"
                )
            if (room := room - length) < 0:
                raise InputError(f"{graph}: with its weights it is larger than 2 GiB, which is the limit")
            file.seek(offset)
            tensor.raw_data = file.read(length)
            tensor.ClearField("data_location")
            tensor.ClearField("external_data")
    return room
