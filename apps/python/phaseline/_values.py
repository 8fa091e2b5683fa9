"""From a caller's values to those that the library takes."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._arrays import Host, is_array
from ._bodies import name_materials, with_volume_facts
from ._lent import Lender, Lent, lend
from ._types import Step

_UNITS = {
    "m": "m",
    "keV": "keV",
    "g/cm**3": "g/cm3",
    "s": "s",
    "A": "A",
    "kV": "kV",
    "Gy": "Gy",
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


#: Under these an array lists values, whatever its shape.
_VARIED = ("sweep", "optimize")
#: These take frames.
REFERENCES = ("flats", "flats_after", "darks", "flat_darks")


def _spell(quantity: Any) -> Any:
    if np.ndim(quantity.magnitude) > 0:
        return [_spell(part) for part in quantity]
    if str(quantity.units) in _DIMENSIONLESS_UNITS:
        return f"{float(quantity.magnitude)!r} {_DIMENSIONLESS_UNITS[str(quantity.units)]}"
    for unit, spelling in _UNITS.items():
        if quantity.check(unit):
            return f"{quantity.m_as(unit):.15g} {spelling}"
    return float(quantity.m_as("")) if quantity.dimensionless else f"{quantity:~}"


def _plain_mapping(values: Mapping[Any, Any], lender: Lender | None) -> dict[str, Any]:
    given = with_volume_facts(values) if str(values.get("shape")) == "voxels" else values
    found = {}
    for key, value in given.items():
        name = str(key).rpartition(".")[2]
        found[str(key)] = plain(value, None if name in _VARIED else lender, name)
    name_materials(found)
    return found


def plain(value: Any, lender: Lender | None = lend, key: str = "") -> Any:
    """The value in dicts, lists, numbers and texts, with Pint's quantities spelt out. An array that stands
    for a file goes through `lender`."""
    if hasattr(value, "magnitude") and hasattr(value, "units"):
        if lender and np.ndim(value.magnitude) > 1 and key != "positions":
            raise _core.InputError(f"{key}: give an image or a table as its magnitude, without Pint's unit")
        return _spell(value)
    if isinstance(value, Lent):
        return value
    if hasattr(value, "to_dict") and not is_array(value):
        return _plain_mapping(value.to_dict(), lender)
    if isinstance(value, Mapping):
        return _plain_mapping(value, lender)
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and value.dtype.kind in "OSU"):
        return plain(value.tolist(), lender, key)
    if is_array(value):
        if lender and len(value.shape) == 1 and key in ("spectrum", "file"):
            value = Host().adopt(value)[:, np.newaxis]
        if lender and len(value.shape) >= 2:
            return plain(lender(value, key))
        return (value if hasattr(value, "tolist") else np.asarray(value)).tolist()
    if isinstance(value, list | tuple | range):
        return [plain(entry, lender, key) for entry in value]
    if isinstance(value, slice):
        return ":".join("" if end is None else str(end) for end in (value.start, value.stop, value.step))
    if isinstance(value, str):
        return value.replace("\N{NO-BREAK SPACE}", " ")
    if value is None or isinstance(value, bool | int | float):
        return value
    return os.fsencode(value)


def names_of(inputs: Any) -> list[bytes] | None:
    """None unless the inputs are one path or several."""
    paths = inputs if isinstance(inputs, list | tuple) else [inputs]
    is_named = all(isinstance(path, str | os.PathLike) for path in paths)
    return [os.fsencode(path) for path in paths] if is_named else None


def holds_array(value: Any) -> bool:
    """Of a value that is plain already."""
    entries = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return isinstance(value, Lent) or any(map(holds_array, entries))


def arguments(keywords: Mapping[str, Any], gpu: int | None = None, lender: Lender = lend) -> dict[str, Any]:
    """What `_core` takes. `gpu` is where the arrays lie, which settles the device."""
    device = keywords.get("device") or "auto"
    if gpu is not None and device not in ("auto", "cuda", f"cuda:{gpu}"):
        raise _core.InputError(f"the array is on cuda:{gpu}, but the device is {device}")
    settled = {"device": device if gpu is None else f"cuda:{gpu}", "threads": keywords.get("threads") or None}
    paths = {
        key: os.fsencode(keywords[key])
        for key in ("experiment", "file", "output")
        if isinstance(keywords.get(key), str)
    }
    return _plain_mapping({**keywords, **settled, **paths, "progress": None}, lender)


def with_references(settings: Mapping[str, Any], distances: int, lender: Lender = lend) -> dict[str, Any]:
    """The settings, with the flats and darks among them lent. A stack of stacks has one for each distance."""

    def lent(value: Any, key: str) -> Any:
        if isinstance(value, list | tuple) and value and np.ndim(value[0]) == 1:
            value = np.asarray(value)
        if is_array(value) and len(value.shape) == 4 and value.shape[0] == distances > 1:
            value = list(value)
        return plain(value, lender, key)

    return {key: lent(value, key) if key in REFERENCES else value for key, value in settings.items()}


def steps_of(steps: Step | Sequence[Step]) -> list[Any]:
    """A list of steps, with their kernels and maps as arrays."""

    def with_arrays(keys: Mapping[str, Any] | None) -> dict[str, Any]:
        return {
            key: Host().adopt(value) if np.ndim(value) == 2 else value for key, value in (keys or {}).items()
        }

    return [
        step if isinstance(step, str) else {name: with_arrays(keys) for name, keys in step.items()}
        for step in ([steps] if isinstance(steps, str | Mapping) else steps)
    ]


def type_name(dtype: DTypeLike | None) -> str | None:
    return None if dtype is None else np.dtype(dtype).name
