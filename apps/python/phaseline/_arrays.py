"""NumPy, CuPy, PyTorch and JAX arrays behind one interface. Only NumPy is ever imported for its own sake."""

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._messages import warn
from ._types import Array

Shape = tuple[int, ...]

_CUDA_DEVICE_TYPES = (2, 13)  # DLPack's numbers for device memory and for managed memory.


def is_array(value: Any) -> bool:
    return hasattr(value, "shape") and hasattr(value, "dtype")


def _is_tensor(array: Array) -> bool:
    return "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor)


def readable_type(dtype: np.dtype[Any]) -> str:
    """The nearest that the library reads."""
    if dtype.kind not in "biufc" and dtype.name != "bfloat16":
        raise TypeError(f"expected an array of numbers, not of {dtype}")
    return {"bool": "uint8", "bfloat16": "float32", "float128": "float64"}.get(dtype.name, dtype.name)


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
            array = array.detach().cpu().resolve_conj()
            array = array.float() if dtype_of(array) == "bfloat16" else array
        elif hasattr(array, "mask") and np.ma.is_masked(array):
            warn("the mask of a masked array is ignored; a retrieval takes it as `mask`, or repairs NaN")
        elif is_array(array) and not hasattr(array, "__array__") and _gpu_of(array) is None:
            array = array[...]
        elif _gpu_of(array) is not None and hasattr(array, "get"):
            array = array.get()
        array = np.asarray(array)
        own = readable_type(array.dtype)
        return np.require(array, dtype or own, ["C_CONTIGUOUS", "ALIGNED"])

    def empty(self, shape: Shape, dtype: str) -> Array:
        return np.empty(shape, dtype)

    def lend(self, array: Array, stream: int, shape: Shape | None = None) -> object:
        """What the library borrows for work on `stream`: a stack, by default of the array's last two axes."""
        return np.asarray(array).reshape(shape or stack_shape(array.shape))

    def hand_back(self, operation: _core.Prepared) -> None:
        """Makes what the caller does next wait for the operation."""

    def result(self, out: Array | None, shape: Shape, dtype: str) -> Array:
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

    def lend(self, array: Array, stream: int, shape: Shape | None = None) -> object:
        # The array's own library makes `stream` wait for what it has queued.
        return array.__dlpack__(stream=stream), shape or stack_shape(array.shape)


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

    def empty(self, shape: Shape, dtype: str) -> Array:
        with self._device:
            return self._cupy.empty(shape, dtype)

    def lend(self, array: Array, stream: int, shape: Shape | None = None) -> object:
        with self._device:
            return super().lend(array, stream, shape)

    def hand_back(self, operation: _core.Prepared) -> None:
        operation.hand_over(self._cupy.cuda.get_current_stream(self.gpu).ptr)

    def is_writable(self, array: Array) -> bool:
        return isinstance(array, self._cupy.ndarray) and bool(array.flags.c_contiguous)


class _Torch(_Gpu):
    def __init__(self, gpu: int) -> None:
        super().__init__(gpu)
        self._torch = sys.modules["torch"]

    def adopt(self, array: Array, dtype: str | None = None) -> Array:
        own = {"bool": "uint8", "bfloat16": "float32"}.get(dtype_of(array), dtype_of(array))
        return array.detach().resolve_conj().to(getattr(self._torch, dtype or own)).contiguous()

    def empty(self, shape: Shape, dtype: str) -> Array:
        return self._torch.empty(shape, dtype=getattr(self._torch, dtype), device=f"cuda:{self.gpu}")

    def lend(self, array: Array, stream: int, shape: Shape | None = None) -> object:
        with self._torch.cuda.device(self.gpu):
            return super().lend(array, stream, shape)

    def hand_back(self, operation: _core.Prepared) -> None:
        operation.hand_over(self._torch.cuda.current_stream(self.gpu).cuda_stream)

    def is_writable(self, array: Array) -> bool:
        return _is_tensor(array) and bool(array.is_contiguous())


class _Jax(_Gpu):
    def __init__(self, gpu: int, array: Array) -> None:
        super().__init__(gpu)
        self._jax = sys.modules["jax"]
        (self._device,) = array.devices()

    def adopt(self, array: Array, dtype: str | None = None) -> Array:
        return self._jax.numpy.asarray(array, self._available(dtype or readable_type(array.dtype)))

    def empty(self, shape: Shape, dtype: str) -> Array:
        # Nothing else has seen this buffer, so filling it breaks no promise of JAX's.
        return self._jax.numpy.empty(shape, self._available(dtype), device=self._device)

    def _available(self, dtype: str) -> str:
        if self._jax.dtypes.canonicalize_dtype(dtype) != dtype:
            raise _core.InputError(f"JAX has no {dtype} without jax_enable_x64")
        return dtype

    def hand_back(self, operation: _core.Prepared) -> None:
        operation.wait()  # JAX does not say which stream is its own.

    def is_writable(self, array: Array) -> bool:
        return False


def place_of(array: Array) -> Host:
    gpu = _gpu_of(array)
    if gpu is None:
        return Host()
    if "jax" in sys.modules and isinstance(array, sys.modules["jax"].Array):
        return _Jax(gpu, array)
    return _Torch(gpu) if _is_tensor(array) else _CuPy(gpu)


def dtype_of(array: Array) -> str:
    return str(array.dtype).removeprefix("torch.")


def stack_shape(shape: Shape) -> tuple[int, int, int]:
    """As frames, rows and columns."""
    if len(shape) < 2 or 0 in shape:
        raise _core.InputError(f"expected an image or a stack of them, not an array of shape {tuple(shape)}")
    return math.prod(shape[:-2]), shape[-2], shape[-1]


def host_stack(array: Array) -> NDArray[Any]:
    stack: NDArray[Any] = Host().adopt(array).reshape(stack_shape(array.shape))
    return stack
