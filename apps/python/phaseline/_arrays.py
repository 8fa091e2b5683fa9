"""NumPy, CuPy and PyTorch arrays behind one interface. Only NumPy is ever imported for its own sake."""

import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core

#: A NumPy array, or one on a GPU.
Array: TypeAlias = Any

_CUDA_DEVICE_TYPES = (2, 13)  # DLPack's numbers for device memory and for managed memory.


def is_array(value: Any) -> bool:
    return hasattr(value, "shape") and hasattr(value, "dtype")


def _is_tensor(array: Array) -> bool:
    return "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor)


def _gpu_of(array: Array) -> int | None:
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack_device__"):
        return None
    kind, index = array.__dlpack_device__()
    return int(index) if kind in _CUDA_DEVICE_TYPES else None


class Host:
    """Where arrays live, and how to make and share them there."""

    gpu: int | None = None

    def adopt(self, array: Array, dtype: str | None = None) -> Array:
        """The array itself if the library can read it as it is, and otherwise a copy that it can."""
        if _is_tensor(array):
            array = array.detach().cpu()
        elif _gpu_of(array) is not None:
            array = array.get()
        array = np.asarray(array)
        if array.dtype.kind not in "biufc":
            raise TypeError(f"expected an array of numbers, not of {array.dtype}")
        own = {"bool": "uint8", "float128": "float64"}.get(array.dtype.name, array.dtype.name)
        return np.require(array, dtype or own, ["C_CONTIGUOUS", "ALIGNED"])

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        return np.empty(shape, dtype)

    def lend(self, array: Array, stream: int) -> object:
        """What the library borrows, for work on `stream`."""
        return array

    def current_stream(self) -> int:
        return 0

    def result(self, out: Array | None, shape: tuple[int, ...], dtype: str) -> Array:
        """`out` if it is fit to hold a result, or a new array."""
        if out is None:
            return self.empty(shape, dtype)
        is_fit = _gpu_of(out) == self.gpu and tuple(out.shape) == shape and dtype_of(out) == dtype
        if not (is_fit and self.is_writable(out)):
            raise _core.InputError(
                f"out must be a writable, contiguous {dtype} array of shape {shape}, where the input is"
            )
        return out

    def is_writable(self, array: Array) -> bool:
        return isinstance(array, np.ndarray) and bool(array.flags.carray) and array.dtype.isnative


class _Gpu(Host):
    def __init__(self, gpu: int) -> None:
        self.gpu = gpu

    def lend(self, array: Array, stream: int) -> object:
        # The array's own library makes `stream` wait for what it has queued.
        return array.__dlpack__(stream=stream)


class _CuPy(_Gpu):
    def __init__(self, gpu: int) -> None:
        import cupy

        super().__init__(gpu)
        self._cupy = cupy
        self._device = cupy.cuda.Device(gpu)

    def adopt(self, array: Array, dtype: str | None = None) -> Array:
        with self._device:
            own = array if isinstance(array, self._cupy.ndarray) else self._cupy.from_dlpack(array)
            return self._cupy.ascontiguousarray(own, dtype or ("uint8" if own.dtype == bool else None))

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        with self._device:
            return self._cupy.empty(shape, dtype)

    def lend(self, array: Array, stream: int) -> object:
        with self._device:
            return super().lend(array, stream)

    def current_stream(self) -> int:
        return int(self._cupy.cuda.get_current_stream(self.gpu).ptr)

    def is_writable(self, array: Array) -> bool:
        return isinstance(array, self._cupy.ndarray) and bool(array.flags.c_contiguous)


class _Torch(_Gpu):
    def __init__(self, gpu: int) -> None:
        super().__init__(gpu)
        self._torch = sys.modules["torch"]

    def adopt(self, array: Array, dtype: str | None = None) -> Array:
        own = {"bool": "uint8", "bfloat16": "float32"}.get(dtype_of(array), dtype_of(array))
        return array.detach().resolve_conj().to(getattr(self._torch, dtype or own)).contiguous()

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        return self._torch.empty(shape, dtype=getattr(self._torch, dtype), device=f"cuda:{self.gpu}")

    def lend(self, array: Array, stream: int) -> object:
        with self._torch.cuda.device(self.gpu):
            return super().lend(array, stream)

    def current_stream(self) -> int:
        return int(self._torch.cuda.current_stream(self.gpu).cuda_stream)

    def is_writable(self, array: Array) -> bool:
        return _is_tensor(array) and bool(array.is_contiguous())


def place_of(array: Array) -> Host:
    gpu = _gpu_of(array)
    if gpu is None:
        return Host()
    return _Torch(gpu) if _is_tensor(array) else _CuPy(gpu)


def dtype_of(array: Array) -> str:
    return str(array.dtype).removeprefix("torch.")


def as_stack(array: Array) -> Array:
    """A contiguous array as frames, rows and columns."""
    if array.ndim < 2 or 0 in array.shape:
        raise _core.InputError(
            f"expected an image or a stack of them, not an array of shape {tuple(array.shape)}"
        )
    return array if array.ndim == 3 else array.reshape(-1, *array.shape[-2:])


def host_stack(array: Array) -> NDArray[Any]:
    stack: NDArray[Any] = as_stack(Host().adopt(array))
    return stack
