"""NumPy arrays that know what they hold."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import host_stack
from ._messages import warn


@dataclass(frozen=True)
class Meaning:
    quantity: str = ""
    unit: str = ""
    #: Along the last axes, where it is known.
    spacing_um: Sequence[float | None] = ()


def _spacing_after(index: Any, spacing: list[float | None]) -> list[float | None]:
    """Of the axes that an index leaves; unknown unless it only has numbers, slices and an ellipsis."""
    parts = list(index) if isinstance(index, tuple) else [index]
    if not all(part is ... or type(part) in (int, slice) or isinstance(part, np.integer) for part in parts):
        return []
    if ... not in parts:
        parts.append(...)
    at = parts.index(...)
    parts[at : at + 1] = [slice(None)] * (len(spacing) - len(parts) + 1)
    return [
        step and step * abs(part.step or 1)
        for part, step in zip(parts, spacing, strict=True)
        if isinstance(part, slice)
    ]


class Result(np.ndarray[Any, Any]):
    """An array with its `quantity`, `unit` and `pixel_size`. In Jupyter it shows itself as a picture.

    Indexing, `copy`, `astype`, `clip` and `pickle` keep these. Arithmetic gives a plain array.
    """

    _meaning = Meaning()

    @property
    def quantity(self) -> str:
        """Such as "thickness" or "mu"."""
        return self._meaning.quantity

    @property
    def unit(self) -> str:
        """Such as "um", "rad" or "1/cm"; empty for a pure number."""
        return self._meaning.unit

    @property
    def spacing_um(self) -> tuple[float | None, ...]:
        """The step along each axis, at the sample; None where that is no length, or is unknown."""
        return ((None,) * self.ndim + tuple(self._meaning.spacing_um))[len(self._meaning.spacing_um) :]

    @property
    def pixel_size(self) -> tuple[str, str] | None:
        """Along x and y at the sample. In a cone beam the keyword of this name is the detector's instead."""
        pixel = self._pixel_um()
        return pixel and (f"{pixel[0]:.12g} um", f"{pixel[1]:.12g} um")

    def _pixel_um(self) -> tuple[float, float] | None:
        y, x = (None, None, *self.spacing_um)[-2:]
        return (x, y) if x and y else None

    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        if isinstance(part, Result):
            part._meaning = replace(self._meaning, spacing_um=_spacing_after(index, list(self.spacing_um)))
        return part

    def __array_ufunc__(self, *arguments: Any, **options: Any) -> Any:
        ufunc, method, *inputs = arguments

        def bare(value: Any) -> Any:
            return np.asarray(value) if isinstance(value, Result) else value

        targets = options.get("out", ())
        for target in targets:
            if isinstance(target, Result):
                target._meaning = Meaning(spacing_um=target.spacing_um)
        options = {
            key: tuple(map(bare, value)) if key == "out" else bare(value) for key, value in options.items()
        }
        found = getattr(ufunc, method)(*map(bare, inputs), **options)
        return targets[0] if len(targets) == 1 else found

    def _like_this(self, array: Any) -> Any:
        if isinstance(array, np.ndarray) and array.shape == self.shape:
            array = array if isinstance(array, Result) else array.view(Result)
            array._meaning = self._meaning
        return array

    def copy(self, *arguments: Any, **options: Any) -> Any:
        return self._like_this(super().copy(*arguments, **options))

    def astype(self, *arguments: Any, **options: Any) -> Any:
        converted = super().astype(*arguments, **options)
        return self._like_this(converted) if isinstance(converted, Result) else converted

    def clip(self, *arguments: Any, **options: Any) -> Any:
        meaning = self._meaning
        clipped = super().clip(*arguments, **options)
        self._meaning = meaning  # It may have been its own target.
        return self._like_this(clipped)

    def __copy__(self) -> Any:
        return self.copy("K")

    def __deepcopy__(self, memo: Any) -> Any:
        return self.copy("K")

    def __reduce_ex__(self, protocol: Any) -> Any:
        return with_meaning, (np.asarray(self), self._meaning)

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def _repr_png_(self) -> bytes | None:
        is_picture = self.ndim >= 2 and self.size > 0 and self.dtype.kind in "iuf" and self.quantity
        return draw([self]) if is_picture else None


def with_meaning(array: NDArray[Any], meaning: Meaning | Mapping[str, Any]) -> Result:
    result = array.view(Result)
    result._meaning = meaning if isinstance(meaning, Meaning) else Meaning(**meaning)
    return result


def relabel(out: Any, like: Any) -> None:
    """An `out` no longer holds what it did."""
    if isinstance(out, Result):
        out._meaning = like._meaning if isinstance(like, Result) else Meaning()


def compare_pixels(frames: Any, result: Any, axes: int = 2) -> None:
    """Warns if the frames know another pixel size than the settings gave, along the last `axes`."""
    if not isinstance(frames, Result) or not isinstance(result, Result):
        return
    for own, taken in zip(frames.spacing_um[-axes:], result.spacing_um[-axes:], strict=True):
        if own and taken and abs(own / taken - 1) > 1e-3:
            return warn(
                f"the array has pixels of {own:.4g} um at the sample, and the settings make them "
                f"{taken:.4g} um; with a `source_distance`, `pixel_size` is the detector's"
            )


def draw(results: Sequence[Result]) -> bytes:
    """A PNG with the middle frame of each."""
    frames = []
    for result in results:
        middle = tuple(size // 2 for size in result.shape[:-2])
        place = f" - frame {' '.join(map(str, middle))}" if result.size > result[middle].size else ""
        frames.append((host_stack(result[middle]), result.quantity + place, result.unit, result._pixel_um()))
    return _core.draw(frames)
