"""Operations that keep their plans between calls. A result is of its input's kind, on its device."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._arrays import Array, as_stack, dtype_of, is_array, place_of
from ._keywords import RetrieveKeywords, RunningKeywords
from ._values import Step, arguments, plain, steps_of, takes, type_name, with_scans

if TYPE_CHECKING:
    from typing_extensions import Unpack

_LARGEST_BATCH = 64


class Retriever:
    """Phase retrieval for any number of frames.

    The keywords are the flags of `phaseline retrieve`, with underscores; `flats` and `darks` may be arrays.
    It prepares at the first call, and again if the size or the device of the frames changes.

    >>> paganin = Retriever(energy="20 keV", distance="50 cm", pixel_size="1.6 um", material="PMMA")
    >>> paganin(np.ones((64, 64))).shape
    (64, 64)
    """

    @takes(RetrieveKeywords, but=("frames", "format"))
    def __init__(self, **keywords: Unpack[RetrieveKeywords]) -> None:
        self._keywords = keywords
        self._lock = threading.Lock()
        self._prepared: _core.Retrieval | None = None
        self._prepared_for: tuple[object, ...] = ()
        self._batch = 0

    def __call__(self, frames: Array | Sequence[Array], out: Array | None = None) -> Array:
        """Retrieves an image or a stack; for several distances, a list with one of them for each.

        A series of steps gives one image, and `quantity="all"` a dict of stacks.
        """
        is_list = isinstance(frames, list | tuple) and frames and is_array(frames[0])
        given = list(frames) if is_list else [frames]
        place = place_of(given[0])
        inputs = [place.adopt(array) for array in given]
        if any(array.shape != inputs[0].shape or "complex" in dtype_of(array) for array in inputs):
            raise _core.InputError("the frames must be real, and of one shape at all distances")
        stacks = [as_stack(array) for array in inputs]
        with self._lock:
            prepared = self._prepare(place.gpu, len(stacks), stacks[0].shape)
            dtype = "float64" if self._keywords.get("precision") == "double" else "float32"
            names = prepared.outputs
            is_one_for_one = prepared.group == len(names) == 1
            images = inputs[0].shape[:-2] if is_one_for_one else (prepared.images_from(stacks[0].shape[0]),)
            result = place.result(out, (*images, *prepared.output_shape), dtype)
            lent = [place.lend(stack, prepared.stream) for stack in (*stacks, as_stack(result))]
            prepared.run(lent[:-1], lent[-1])
            prepared.hand_over(place.current_stream())
        return result if len(names) == 1 else {name: result[i :: len(names)] for i, name in enumerate(names)}

    def _prepare(self, gpu: int | None, distances: int, shape: tuple[int, ...]) -> _core.Retrieval:
        frames, height, width = shape
        batch = 1 if gpu is None else min(frames, _LARGEST_BATCH)
        wanted = (gpu, distances, height, width)
        if self._prepared is None or self._prepared_for != wanted or batch > self._batch:
            keywords = with_scans([np.empty((1, height, width), np.uint8)] * distances, self._keywords)
            self._prepared = None  # Its memory goes first.
            self._prepared = _core.Retrieval(arguments(keywords, gpu), batch)
            self._prepared_for, self._batch = wanted, batch
        return self._prepared


class Filter:
    """A chain of image operations.

    A step is text, as `--step` takes it, or a dict such as {"convolve": {"kernel": array}}. `dtype` rounds
    and saturates the result. `color` says whether the last axis holds channels; by default it does if the
    array has three axes or more, and that one has 2 to 4 entries.

    >>> Filter(["gaussian:sigma=1.5", {"bin": {"factor": 2}}])(np.ones((8, 6))).shape
    (4, 3)
    """

    @takes(RunningKeywords)
    def __init__(
        self,
        steps: Step | Sequence[Step],
        *,
        dtype: DTypeLike | None = None,
        color: bool | None = None,
        **running: Unpack[RunningKeywords],
    ) -> None:
        self._keywords = {**running, "steps": steps_of(steps), "dtype": type_name(dtype)}
        self._color = color
        self._lock = threading.Lock()
        self._prepared: dict[int | None, _core.Filter] = {}

    def __call__(self, images: Array, out: Array | None = None) -> Array:
        """Filters an image or a stack."""
        place = place_of(images)
        images = place.adopt(images)
        color = images.ndim > 2 and 2 <= images.shape[-1] <= 4 if self._color is None else self._color
        if color and (images.ndim < 3 or images.shape[-1] > 4):
            raise _core.InputError(
                f"expected up to 4 channels on the last axis, not an array of shape {tuple(images.shape)}"
            )
        channels = images.shape[-1] if color else 1
        rows = images.reshape(*images.shape[:-2], -1) if color else images
        stack = as_stack(rows)
        with self._lock:
            if place.gpu not in self._prepared:
                self._prepared[place.gpu] = _core.Filter(arguments(self._keywords, place.gpu))
            prepared = self._prepared[place.gpu]
            given = (stack.shape[1], stack.shape[2] // channels, channels)
            height, width, left, dtype = prepared.output_format(*given)
            shape = (*rows.shape[:-2], height, width, *([left] if left > 1 else []))
            result = place.result(out, shape, dtype)
            target = result.reshape(-1, height, width * left)
            prepared.run(place.lend(stack, prepared.stream), channels, place.lend(target, prepared.stream))
            prepared.hand_over(place.current_stream())
        return result


class Propagator:
    """Free-space propagation of complex waves on their own periodic grid; pad first to avoid wrap-around.

    `propagator` is "fresnel" or "angular_spectrum". The precision is double for complex128 and float64.
    """

    @takes(RunningKeywords)
    def __init__(
        self, *, pixel_size: Any, propagator: str = "fresnel", **running: Unpack[RunningKeywords]
    ) -> None:
        self._keywords = {**running, "pixel_size": pixel_size, "propagator": propagator}
        self._lock = threading.Lock()
        self._prepared: dict[int | None, _core.Propagator] = {}

    def __call__(self, wave: Array, *, energy: Any, distance: Any, out: Array | None = None) -> Array:
        """The wave after `distance`, which may be negative."""
        place = place_of(wave)
        wave = place.adopt(wave)
        is_double = self._keywords.get("precision") == "double" or dtype_of(wave) in ("float64", "complex128")
        wave = place.adopt(wave, "complex128" if is_double else "complex64")
        with self._lock:
            if place.gpu not in self._prepared:
                self._prepared[place.gpu] = _core.Propagator(arguments(self._keywords, place.gpu))
            prepared = self._prepared[place.gpu]
            result = place.result(out, tuple(wave.shape), dtype_of(wave))
            lent = [place.lend(as_stack(array), prepared.stream) for array in (wave, result)]
            prepared.run(lent[0], lent[1], plain({"energy": energy, "distance": distance}))
            prepared.hand_over(place.current_stream())
        return result


def propagate(wave: Array, *, energy: Any, distance: Any, pixel_size: Any, **keywords: Any) -> Array:
    """One call of a `Propagator`."""
    return Propagator(pixel_size=pixel_size, **keywords)(wave, energy=energy, distance=distance)
