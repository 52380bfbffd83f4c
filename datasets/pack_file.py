"""Reading a pack's pickle without running it: the few names that it may use are replaced by inert records."""

import io
import pickle
import pickletools
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench import InputError
from bench.errors import reading

MAX_BYTES, MAX_PAIRS = 2**30, 500_000
_MAX_STEPS = 60 * MAX_PAIRS
_LONGEST_NAME = 24
"""In bytes. Any longer string is an image or the labels."""
# Neither dictionaries nor sets, since hashing a deeply nested key can crash Python.
_STEPS = re.compile(
    "PROTO|FRAME|STOP|MARK|NONE|NEWTRUE|NEWFALSE|INT|BININT[12]?|LONG1|BINFLOAT|(EMPTY_)?(LIST|TUPLE[123]?)|"
    "APPENDS?|(SHORT_)?BIN(STRING|BYTES8?|UNICODE)|BYTEARRAY8|READONLY_BUFFER|(LONG_)?BIN(PUT|GET)|MEMOIZE|"
    "(STACK_)?GLOBAL|REDUCE|BUILD"
)
_NAMES_OF_STEPS = {ord(step.code): step.name for step in pickletools.opcodes}
_ARGUMENTS = {
    ord(step.code): step.arg.n if step.arg else 0
    for step in pickletools.opcodes
    if _STEPS.fullmatch(step.name) and step.name != "STOP"
}
"""The size of each step's argument or, below 0, how pickletools says that it is found."""
_PUTS = {ord(pickle.BINPUT): 1, ord(pickle.LONG_BINPUT): 4}
_LINES = {ord(pickle.INT): 1, ord(pickle.GLOBAL): 2}
_PREFIXES = {
    pickletools.TAKEN_FROM_ARGUMENT1: 1,
    pickletools.TAKEN_FROM_ARGUMENT4: 4,
    pickletools.TAKEN_FROM_ARGUMENT4U: 4,
    pickletools.TAKEN_FROM_ARGUMENT8U: 8,
}
_LENGTH_SIZES = {code: _PREFIXES[size] for code, size in _ARGUMENTS.items() if size in _PREFIXES}
_FIXED_SIZES = [
    _ARGUMENTS[code] if _ARGUMENTS.get(code, -1) >= 0 and code not in _PUTS else None for code in range(256)
]
_NAMES = {"_reconstruct", "_frombuffer", "scalar", "ndarray", "dtype", "encode", "bytearray", "bytes"}
_MODULES = {"numpy", "_codecs", "builtins", "__builtin__"}


class _Call:
    """What the pickle wanted called, and with what."""

    __slots__ = ("arguments", "name", "state")

    def __init__(self, name: str, *arguments: Any) -> None:
        self.name, self.arguments, self.state = name, arguments, ()

    def __call__(self, *arguments: Any) -> "_Call":
        return _Call(self.name, *arguments)

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> _Call:
        if module.partition(".")[0] not in _MODULES or name not in _NAMES:
            raise ValueError(
                f"it asks to run {module[:40]!a}.{name[:40]!a}, and vfbench never runs code from a file"
            )
        return _Call(name)


def read_pack(path: Path) -> tuple[list[bytes], NDArray[np.bool_]]:
    """The encoded images, two a pair, and the pairs' labels."""
    with reading(path):
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: a pack may have {MAX_BYTES >> 20:,} MB at most")
        data = path.read_bytes()
    try:
        _check_steps(data)
        images, labels = _Reader(io.BytesIO(data), encoding="bytes").load()
        if not isinstance(images, list | tuple) or not 0 < len(images) <= 2 * MAX_PAIRS:
            raise ValueError(_wrong_count())
        # An image that is referred to many times is unpacked once.
        unpacked, room = dict[int, bytes](), len(data)
        for image in images:
            if id(image) not in unpacked:
                unpacked[id(image)] = _array(image).astype(np.uint8, casting="equiv").tobytes()
                if (room := room - len(unpacked[id(image)])) < 0:
                    raise ValueError("its images are larger than the file")
        same = (
            _array(labels)
            if isinstance(labels, _Call)
            else np.array([_label(v) for v in labels[: len(images)]])
        )
        if len(images) != 2 * len(same) or not np.isin(same, (0, 1)).all():
            raise ValueError(
                f"it has {len(images):,} images, and needs one label of true or false for every two of them"
            )
    except Exception as error:  # A damaged pickle fails in many ways.
        raise InputError(f"{path}: not a pack of (images, same): {str(error)[:200]}") from None
    return [unpacked[id(image)] for image in images], same == 1


def _check_steps(data: bytes) -> None:
    """Walk to the pickle's end as `pickletools.genops` does, but without decoding what the steps hold."""
    at, end, long_strings = 0, len(data), 0
    for count in range(_MAX_STEPS):
        if at >= end:
            raise ValueError("it is cut short")
        code, at = data[at], at + 1
        if (size := _FIXED_SIZES[code]) is not None:
            at += size
        elif code in _PUTS:
            start, at = at, at + _PUTS[code]
            if int.from_bytes(data[start:at], "little") > count:  # The reader would make room for that many.
                break
        elif code in _LENGTH_SIZES:
            start, at = at, at + _LENGTH_SIZES[code]
            at += (length := int.from_bytes(data[start:at], "little"))
            long_strings += length > _LONGEST_NAME
            if long_strings > 2 * MAX_PAIRS + 1:
                raise ValueError(_wrong_count())
        elif code in _LINES:
            for _ in range(_LINES[code]):
                at = data.find(b"\n", at) + 1 or end
        elif code == ord(pickle.STOP):
            return
        else:
            break
    step = _NAMES_OF_STEPS.get(code, f"the byte {code}")
    raise ValueError(f"it holds more than images and labels ({step})")


def _wrong_count() -> str:
    return f"it must hold a list of 2 to {2 * MAX_PAIRS:,} images, since the limit is {MAX_PAIRS:,} pairs"


def _label(value: Any) -> float:
    return float(_array(value).item() if isinstance(value, _Call) else value + 0)


def _array(value: Any) -> NDArray[Any]:
    name = value.name if isinstance(value, _Call) else ""
    if name == "_reconstruct":
        kind, raw = value.state[-3], value.state[-1]
    elif name in ("scalar", "_frombuffer"):
        kind, raw = value.arguments[:2][:: 1 if name == "scalar" else -1]
    else:
        return np.frombuffer(_bytes(value), np.uint8)
    code = _bytes(kind.arguments[0]).decode()
    if code not in ("b1", "u1", "i1", "i2", "i4", "i8", "f4", "f8"):
        raise ValueError("it holds an array that is not of numbers")
    return np.frombuffer(_bytes(raw), code)


def _bytes(value: Any) -> bytes | bytearray:
    if isinstance(value, _Call):
        return _bytes(value.arguments[0]) if value.arguments else b""
    if not isinstance(value, str | bytes | bytearray):
        raise ValueError(f"it holds a {type(value).__name__} in place of an encoded image")
    return value.encode("latin-1") if isinstance(value, str) else value
