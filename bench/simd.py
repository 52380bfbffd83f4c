"""Vectors of float32 for Numba kernels.

Numba's own vectoriser cannot keep a block of sums in registers. These types can: they lower to plain LLVM
vectors, which LLVM splits to fit whatever the processor has, so no instruction set is required.

Vectors take `+ - * /` with each other. Offsets count elements from the start of a C-contiguous float32 array,
and are not checked.
"""

import math
import operator
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from .compiling import compiled


def kernel(function: Callable[..., Any]) -> Any:
    """A compiled function that may use this module's vectors, and other modules' kernels."""
    # Numba's cache watches only a kernel's own file, so the other files that go into it join its name.
    called = [value.py_func for value in function.__globals__.values() if hasattr(value, "py_func")]
    files = {__file__, *(other.__code__.co_filename for other in called)} - {function.__code__.co_filename}
    function.__qualname__ += f"_{zlib.crc32(b''.join(Path(file).read_bytes() for file in sorted(files))):x}"
    return compiled(function)


inline: Callable[[Callable[..., Any]], Any] = njit(inline="always", error_model="numpy")


@inline
def empty(size: int) -> Any:
    """An array that starts on a cache line. A vector that straddles two lines is slow to move."""
    spare = np.empty(size + 15, np.float32)
    start = -(np.int64(spare.ctypes.data) // 4) % 16
    return spare[start : start + size]


def aligned(shape: tuple[int, ...], values: Any = None) -> Any:
    """The same outside a kernel."""
    array = getattr(empty, "py_func", empty)(math.prod(shape)).reshape(shape)
    if values is not None:
        array[...] = values
    return array


_FLOAT = ir.FloatType()
_INT = ir.IntType(32)


class _Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"float32x{lanes}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(_FLOAT, vector.lanes))


def _is_buffer(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(data, [args[1]])


def _spread(builder: Any, value: Any, lanes: int) -> Any:
    empty = ir.Constant(ir.VectorType(_FLOAT, lanes), None)
    first = builder.insert_element(empty, value, _INT(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INT, lanes), None))


def call_llvm(builder: Any, name: str, *args: Any) -> Any:
    kind = args[0].type
    function = ir.FunctionType(kind, [kind] * len(args))
    full_name = f"llvm.{name}.v{kind.count}f32"
    return builder.call(cgutils.get_or_insert_function(builder.module, function, full_name), args)


def _makers(lanes: int) -> tuple[Any, Any, Any]:
    vector = _Vector(lanes)

    def load(_: Any, array: Any, offset: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            kind = ir.VectorType(_FLOAT, lanes)
            address = builder.bitcast(_address(context, builder, signature, args), kind.as_pointer())
            return builder.load(address, align=4)

        return (vector(array, types.intp), build) if _is_buffer(array) else None

    def repeat(_: Any, array: Any, offset: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _spread(builder, builder.load(_address(context, builder, signature, args)), lanes)

        return (vector(array, types.intp), build) if _is_buffer(array) else None

    def fill(_: Any, value: Any) -> Any:
        return vector(types.float32), lambda context, builder, signature, args: _spread(
            builder, args[0], lanes
        )

    return intrinsic(load), intrinsic(repeat), intrinsic(fill)


# load(array, offset): consecutive elements. repeat(array, offset): one element in each lane. fill(number).
load8, repeat8, fill8 = _makers(8)
load16, repeat16, fill16 = _makers(16)


@inline
def load_eight(array: Any, offset: int) -> Any:
    """Eight vectors of 16 in a row, for a loop to keep in registers."""
    a, b = load16(array, offset), load16(array, offset + 16)
    c, d = load16(array, offset + 32), load16(array, offset + 48)
    e, f = load16(array, offset + 64), load16(array, offset + 80)
    return a, b, c, d, e, f, load16(array, offset + 96), load16(array, offset + 112)


def _store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, args), args[2].type.as_pointer())
        builder.store(args[2], address, align=4)

    return (types.void(array, types.intp, vector), build) if _is_buffer(array) else None


store: Any = intrinsic(_store)


def lanewise(arity: int, emit: Callable[..., Any]) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, *args)

    typers: dict[int, Any] = {
        1: lambda _, a: (a(a), build),
        2: lambda _, a, b: (a(a, a), build),
        3: lambda _, a, b, c: (a(a, a, a), build),
        4: lambda _, a, b, c, d: (a(a, a, a, a), build),
    }
    return intrinsic(typers[arity])


def _lesser(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


minimum = lanewise(2, _lesser)
maximum = lanewise(2, _greater)
root = lanewise(1, lambda builder, a: call_llvm(builder, "sqrt", a))
absolute = lanewise(1, lambda builder, a: call_llvm(builder, "fabs", a))
multiply_add = lanewise(3, lambda builder, a, b, c: call_llvm(builder, "fmuladd", a, b, c))


def _define(symbol: Any, instruction: str) -> None:
    apply = lanewise(2, lambda builder, a, b: getattr(builder, instruction)(a, b))

    def pick(a, b):  # type: ignore[no-untyped-def]  # Numba wants the same signature as the lambda's.
        return (lambda a, b: apply(a, b)) if isinstance(a, _Vector) and a == b else None

    overload(symbol)(pick)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def reduction(combine: Callable[..., Any]) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = args[0]
        while (half := value.type.count // 2) >= 1:
            low, high = (
                builder.shuffle_vector(value, value, ir.Constant(ir.VectorType(_INT, half), list(lanes)))
                for lanes in (range(half), range(half, 2 * half))
            )
            value = combine(builder, low, high)
        return builder.extract_element(value, _INT(0))

    return intrinsic(lambda _, a: (types.float32(a), build))


total = reduction(lambda builder, a, b: builder.fadd(a, b))
most = reduction(_greater)


def comparison(compare: Callable[..., Any]) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(compare(builder, *args), ir.IntType(args[0].type.count))
        return builder.zext(bits, ir.IntType(64))

    return intrinsic(lambda _, a, b: (types.int64(a, a), build))


def _lowest_bit(_: Any, bits: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.int64), build


def _bit_count(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, args: builder.ctpop(args[0])


at_most = comparison(lambda builder, a, b: builder.fcmp_ordered("<=", a, b))
"""at_most(a, b): an integer whose bit i is set where lane i of a <= lane i of b."""
lowest_bit: Any = intrinsic(_lowest_bit)
bit_count: Any = intrinsic(_bit_count)
