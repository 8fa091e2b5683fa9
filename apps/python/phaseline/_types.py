"""What the values of settings may be."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias


class HasUnits(Protocol):
    """A Pint quantity."""

    @property
    def magnitude(self) -> Any: ...
    @property
    def units(self) -> Any: ...


class ArrayLike(Protocol):
    """An array of NumPy, CuPy, PyTorch or JAX; or one that is read as needed, such as a dataset of h5py."""

    @property
    def shape(self) -> Any: ...
    @property
    def dtype(self) -> Any: ...


#: A result, of its input's kind.
Array: TypeAlias = Any
Path: TypeAlias = str | os.PathLike[str]
File: TypeAlias = Path | ArrayLike
#: Such as "15 keV".
Quantity: TypeAlias = str | HasUnits
#: One for both axes, or one for each of x and y.
Lengths: TypeAlias = Quantity | Sequence[Quantity] | Mapping[str, Quantity]
#: Along x, y and z; a coordinate may be 0.
Point: TypeAlias = Sequence[Quantity | int] | Mapping[str, Quantity | int] | HasUnits
Step: TypeAlias = str | Mapping[str, Any]
#: Whether to show it, or a function of how much is done and how much there is.
Progress: TypeAlias = bool | Callable[[int, int], object]
