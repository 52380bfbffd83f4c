"""VLFeat's dense SIFT and Fisher encoding, through ctypes. Debian's package is libvlfeat-dev."""

import ctypes
import ctypes.util

import numpy as np
from numpy.typing import ArrayLike, NDArray


class _Filter(ctypes.Structure):
    """The start of VlDsiftFilter. Its accessors are inline functions, which the library does not export."""

    _fields_ = (
        ("sizes", ctypes.c_int * 13),
        ("flat_window", ctypes.c_int),
        ("window_size", ctypes.c_double),
        ("frames", ctypes.c_int),
    )


def available() -> bool:
    return ctypes.util.find_library("vl") is not None


class DenseSift:
    """A filter for one image size. It is made once, so that its buffers are no part of the time."""

    def __init__(self, shape: tuple[int, ...], step: int, cell: int) -> None:
        self._library = ctypes.CDLL(ctypes.util.find_library("vl"))
        self._library.vl_dsift_new_basic.restype = ctypes.POINTER(_Filter)
        self._filter = self._library.vl_dsift_new_basic(shape[1], shape[0], step, cell)
        self._filter.contents.flat_window = 1
        self.count: int = self._filter.contents.frames

    def __call__(self, image: NDArray[np.float32]) -> None:
        self._library.vl_dsift_process(self._filter, image.ctypes.data_as(ctypes.c_void_p))


class Fisher:
    """`vl_fisher_encode`, without normalising, on one thread."""

    def __init__(self, weights: ArrayLike, means: ArrayLike, variances: ArrayLike) -> None:
        self._library = ctypes.CDLL(ctypes.util.find_library("vl"))
        self._library.vl_set_num_threads(ctypes.c_uint64(1))
        self._model = [np.ascontiguousarray(array, np.float32) for array in (means, variances, weights)]

    def __call__(self, descriptors: NDArray[np.float32]) -> NDArray[np.float32]:
        out, single = np.empty(2 * self._model[0].size, np.float32), 1
        target, data, means, variances, weights = (
            array.ctypes.data_as(ctypes.c_void_p) for array in (out, descriptors, *self._model)
        )
        components, size, count = map(ctypes.c_uint64, (*self._model[0].shape, len(descriptors)))
        self._library.vl_fisher_encode(
            target, single, means, size, components, variances, weights, data, count, 0
        )
        return out
