"""Operations that keep their plans between calls. A result is of its input's kind, on its device."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._arrays import Shape, dtype_of, is_array, place_of, stack_shape
from ._keywords import RetrieveKeywords, RunningKeywords
from ._lent import Lent, lend_copy
from ._operation import Operation
from ._results import Meaning, Result, compare_pixels, relabel, with_meaning
from ._signatures import takes
from ._types import Array, Lengths, Quantity, Step
from ._values import arguments, plain, steps_of, type_name, with_references

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Filter", "Propagator", "Retriever", "propagate"]

_LARGEST_BATCH = 64


def named_outputs(images: Array, outputs: Sequence[Mapping[str, Any]]) -> Array:
    """The one output, or a dict of those that take turns in the stack. On the host each is a `Result`."""
    stacks = [images] if len(outputs) == 1 else [images[i :: len(outputs)] for i in range(len(outputs))]
    if isinstance(images, np.ndarray):
        stacks = list(map(with_meaning, stacks, outputs))
    return stacks[0] if len(stacks) == 1 else {one["quantity"]: stacks[i] for i, one in enumerate(outputs)}


def count_distances(keywords: Mapping[str, Any]) -> int:
    return int(np.size(plain(keywords.get("fresnel_number")) or plain(keywords.get("distance"))))


def blank_scans(distances: int, height: int, width: int) -> dict[str, Any]:
    """Inputs that only give the size of the frames."""
    return {"inputs": {"scans": [{"projections": Lent(np.empty((height, width), np.uint8))}] * distances}}


class Retriever(Operation[_core.Retrieval]):
    """Phase retrieval for any number of frames, with the keywords of `retrieve`.

    It prepares at the first call, and again if the size or the device of the frames changes.

    >>> paganin = Retriever(energy="20 keV", distance="50 cm", pixel_size="1.6 um", material="PMMA")
    >>> paganin(np.ones((64, 64))).shape
    (64, 64)
    """

    @takes(RetrieveKeywords, but=("frames", "format"))
    def __init__(self, **keywords: Unpack[RetrieveKeywords]) -> None:
        super().__init__(with_references(keywords, count_distances(keywords), lend_copy))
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
        shape = stack_shape(inputs[0].shape)
        with self._alone():
            prepared = self._prepare(place.gpu, len(inputs), shape)
            dtype = "float64" if self._keywords.get("precision") == "double" else "float32"
            outputs = prepared.outputs
            is_one_for_one = prepared.group == len(outputs) == 1
            images = inputs[0].shape[:-2] if is_one_for_one else (prepared.images_from(shape[0]),)
            result = place.result(out, (*images, *prepared.output_shape), dtype)
            lent = [place.lend(array, prepared.stream) for array in (*inputs, result)]
            prepared.run(lent[:-1], lent[-1])
            place.hand_back(prepared)
        found = named_outputs(result, outputs)
        compare_pixels(frames, found)
        relabel(out, found)
        return out if out is not None and len(outputs) == 1 else found

    def _prepare(self, gpu: int | None, distances: int, shape: Shape) -> _core.Retrieval:
        frames, height, width = shape
        batch = 1 if gpu is None else min(frames, _LARGEST_BATCH)
        wanted = (gpu, distances, height, width)
        if wanted not in self._prepared or batch > self._batch:
            keywords = arguments(self._keywords | blank_scans(distances, height, width), gpu)
            self._prepared.clear()  # Its memory goes first.
            self._prepared[wanted] = _core.Retrieval(keywords, self._progress, batch)
            self._batch = batch
        return self._prepared[wanted]


def has_channels(shape: Shape, color: bool | None) -> bool:
    return len(shape) > 2 and 2 <= shape[-1] <= 4 if color is None else color


def _after_filter(images: Result, pixel_x: float, pixel_y: float, keeps_quantity: bool) -> Meaning:
    *others, y, x = images.spacing_um
    meaning = Meaning(images.quantity, images.unit) if keeps_quantity else Meaning("filtered")
    return replace(meaning, spacing_um=(*others, y and y * pixel_y, x and x * pixel_x))


class Filter(Operation[_core.Filter]):
    """A chain of image operations.

    A step is text, such as "gaussian:sigma=2", or a dict such as {"convolve": {"kernel": array}}. `dtype`
    rounds and saturates the result. `color` says whether the last axis holds channels; by default it does if
    the array has three axes or more, and that one has 2 to 4 entries.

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
        super().__init__({**running, "steps": steps_of(steps), "dtype": type_name(dtype)})
        self._color = color

    def __call__(self, images: Array, out: Array | None = None) -> Array:
        """Filters an image or a stack."""
        place = place_of(images)
        pixels = place.adopt(images)
        shape = tuple(pixels.shape)
        color = has_channels(shape, self._color)
        if color and (len(shape) < 3 or shape[-1] > 4):
            raise _core.InputError(
                f"expected up to 4 channels on the last axis, not an array of shape {shape}"
            )
        grey, channels = (shape[:-1], shape[-1]) if color else (shape, 1)
        frames, rows, columns = stack_shape(grey)
        with self._alone():
            if place.gpu not in self._prepared:
                self._prepared[place.gpu] = _core.Filter(arguments(self._keywords, place.gpu), self._progress)
            prepared = self._prepared[place.gpu]
            height, width, left, dtype = prepared.output_format(rows, columns, channels)
            result = place.result(out, (*grey[:-2], height, width, *([left] if left > 1 else [])), dtype)
            source = place.lend(pixels, prepared.stream, stack_shape((frames, rows, columns * channels)))
            prepared.run(
                source, channels, place.lend(result, prepared.stream, (frames, height, width * left))
            )
            place.hand_back(prepared)
            found = None
            if isinstance(images, Result) and not color:
                found = with_meaning(result, _after_filter(images, *prepared.effect(rows, columns, channels)))
        relabel(out, found)
        return result if found is None or out is not None else found


class Propagator(Operation[_core.Propagator]):
    """Free-space propagation of complex waves on their own periodic grid; pad first to avoid wrap-around.

    `propagator` is "fresnel" or "angular_spectrum". The precision is double for complex128 and float64.
    """

    @takes(RunningKeywords)
    def __init__(
        self,
        *,
        pixel_size: Lengths,
        propagator: Literal["fresnel", "angular_spectrum"] | str = "fresnel",
        **running: Unpack[RunningKeywords],
    ) -> None:
        super().__init__({**running, "pixel_size": pixel_size, "propagator": propagator})

    def __call__(
        self, wave: Array, *, energy: Quantity, distance: Quantity, out: Array | None = None
    ) -> Array:
        """The wave after `distance`, which may be negative."""
        place = place_of(wave)
        wave = place.adopt(wave)
        is_double = self._keywords.get("precision") == "double" or dtype_of(wave) in ("float64", "complex128")
        wave = place.adopt(wave, "complex128" if is_double else "complex64")
        with self._alone():
            if place.gpu not in self._prepared:
                self._prepared[place.gpu] = _core.Propagator(
                    arguments(self._keywords, place.gpu), self._progress
                )
            prepared = self._prepared[place.gpu]
            result = place.result(out, tuple(wave.shape), dtype_of(wave))
            lent = [place.lend(array, prepared.stream) for array in (wave, result)]
            prepared.run(lent[0], lent[1], plain({"energy": energy, "distance": distance}))
            place.hand_back(prepared)
        return result


@takes(RunningKeywords)
def propagate(
    wave: Array,
    *,
    energy: Quantity,
    distance: Quantity,
    pixel_size: Lengths,
    propagator: Literal["fresnel", "angular_spectrum"] | str = "fresnel",
    **running: Unpack[RunningKeywords],
) -> Array:
    """The `wave` after a `distance`, at an `energy` and a `pixel_size`: one call of a `Propagator`."""
    return Propagator(pixel_size=pixel_size, propagator=propagator, **running)(
        wave, energy=energy, distance=distance
    )
