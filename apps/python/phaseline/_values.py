"""From a caller's values to those that the library takes."""

import difflib
import functools
import inspect
import numbers
import os
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ParamSpec, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._arrays import host_stack, is_array

Path: TypeAlias = str | os.PathLike[str]
Experiment: TypeAlias = Path | Mapping[str, Any]
Step: TypeAlias = str | Mapping[str, Any]
_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

_UNITS = {
    "m": "m",
    "keV": "keV",
    "g/cm**3": "g/cm3",
    "s": "s",
    "A": "A",
    "T": "T",
    "1/s/mm**2": "photons/s/mm2",
}
_DIMENSIONLESS_UNITS = {
    "degree": "deg",
    "radian": "rad",
    "milliradian": "mrad",
    "microradian": "urad",
    "percent": "%",
    "pixel": "px",
}


class PhaselineWarning(UserWarning):
    """What the command line prints as a warning."""


def warn(message: bytes) -> None:
    """Blames the first caller outside this package."""
    level, frame = 2, sys._getframe(1)
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message.decode(errors="replace"), PhaselineWarning, stacklevel=level)


def _spell(quantity: Any) -> Any:
    if np.ndim(quantity.magnitude) > 0:
        return [_spell(part) for part in quantity]
    if str(quantity.units) in _DIMENSIONLESS_UNITS:
        return f"{float(quantity.magnitude)!r} {_DIMENSIONLESS_UNITS[str(quantity.units)]}"
    for unit, spelling in _UNITS.items():
        if quantity.check(unit):
            return f"{quantity.m_as(unit):.15g} {spelling}"
    return float(quantity.m_as("")) if quantity.dimensionless else f"{quantity:~}"


def plain(value: Any) -> Any:
    """The value in dicts, lists, numbers and bytes, with Pint's quantities spelt out. Lent arrays stay."""
    if hasattr(value, "magnitude") and hasattr(value, "units"):
        return plain(_spell(value))
    if isinstance(value, Lent):
        return value.stack
    if isinstance(value, Mapping):
        return {str(key): plain(entry) for key, entry in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple | range):
        return [plain(entry) for entry in value]
    if isinstance(value, slice):
        ends = (value.start, value.stop, value.step)
        return plain(":".join("" if end is None else str(end) for end in ends))
    if isinstance(value, str):
        return os.fsencode(value.replace("\N{NO-BREAK SPACE}", " "))
    if value is None or isinstance(value, bool | int | float):
        return value
    return os.fsencode(value)


class Lent:
    """An array whose pixels the library reads where they lie, as against a list of numbers."""

    def __init__(self, array: Any) -> None:
        self.stack = host_stack(array)


def names_of(inputs: Any) -> list[bytes] | None:
    """None unless the inputs are one path or several."""
    paths = inputs if isinstance(inputs, list | tuple) else [inputs]
    is_named = all(isinstance(path, str | os.PathLike) for path in paths)
    return [os.fsencode(path) for path in paths] if is_named else None


def takes(
    table: type, but: Sequence[str] = ()
) -> Callable[[Callable[_Parameters, _Result]], Callable[_Parameters, _Result]]:
    """Shows the keywords of a table in a function's signature, and refuses all others."""

    def decorate(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
        signature = inspect.signature(function)
        parameters = list(signature.parameters.values())[:-1] + [
            inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for key, annotation in table.__annotations__.items()
            if key not in but
        ]
        known = [parameter.name for parameter in parameters]

        @functools.wraps(function)
        def checked(*arguments: _Parameters.args, **keywords: _Parameters.kwargs) -> _Result:
            for key in keywords.keys() - known:
                nearest = difflib.get_close_matches(key, known, 1, 0)[0]
                raise TypeError(f"unknown keyword {key!r}; did you mean {nearest!r}?")
            return function(*arguments, **keywords)

        vars(checked)["__signature__"] = signature.replace(parameters=parameters)
        return checked

    return decorate


def arguments(keywords: Mapping[str, Any], gpu: int | None = None, **more: Any) -> dict[str, Any]:
    """What `_core` takes. `gpu` is where the arrays lie, which settles the device."""
    device = keywords.get("device") or "auto"
    if gpu is not None and device not in ("auto", "cuda", f"cuda:{gpu}"):
        raise _core.InputError(f"the array is on cuda:{gpu}, but the device is {device}")
    settled = {"device": device if gpu is None else f"cuda:{gpu}", "threads": keywords.get("threads") or None}
    paths = {key: os.fsencode(more[key]) for key in more if isinstance(more[key], str)}
    return dict(plain({**keywords, **settled, **more, **paths}))


def with_scans(
    inputs: list[Any], settings: Mapping[str, Any], simulated: str | None = None
) -> dict[str, Any]:
    """The settings and the inputs of a retrieval: encoded paths, or a stack for each distance."""
    given = dict(settings)
    scans = [{"projections": Lent(stack)} for stack in inputs if not isinstance(stack, bytes)]
    for key in ("flats", "darks"):
        if given.get(key) is None or isinstance(given[key], numbers.Real) or names_of(given[key]) is not None:
            continue
        arrays = given.pop(key)
        each = [arrays] * len(scans) if is_array(arrays) or len(scans) == 1 else arrays
        if not scans or len(each) != len(scans):
            raise _core.InputError(
                f"{key}: give files with files, and with arrays one array, or one for each distance"
            )
        for scan, array in zip(scans, each, strict=True):
            scan[key] = Lent(array)
    for key in ("mask", "open_beam", "total_thickness", "flats_after", "flat_darks"):
        if is_array(given.get(key)) and np.ndim(given[key]) > 1:
            raise _core.InputError(f"{key}: give a file, not an array")
    return {**given, "inputs": {"scans": scans, "experiment": simulated} if scans else inputs}


def steps_of(steps: Step | Sequence[Step], lend: Callable[[Any], Lent] = Lent) -> list[Any]:
    """A list of steps, whose kernels and maps have gone through `lend`."""

    def with_arrays(keys: Mapping[str, Any] | None) -> dict[str, Any]:
        return {key: lend(value) if np.ndim(value) == 2 else value for key, value in (keys or {}).items()}

    return [
        step if isinstance(step, str) else {name: with_arrays(keys) for name, keys in step.items()}
        for step in ([steps] if isinstance(steps, str | Mapping) else steps)
    ]


def type_name(dtype: DTypeLike | None) -> str | None:
    return None if dtype is None else np.dtype(dtype).name
