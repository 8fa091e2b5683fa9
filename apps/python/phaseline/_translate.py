"""From Python's values to the words of the command line."""

import difflib
import json
import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from . import _core
from ._arrays import host_stack, is_array

Path: TypeAlias = str | os.PathLike[str]
Experiment: TypeAlias = Path | Mapping[str, Any]
Step: TypeAlias = str | Mapping[str, Any]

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
    """The value in what JSON can hold, with Pint's quantities as text."""
    if hasattr(value, "magnitude") and hasattr(value, "units"):
        return _spell(value)
    if isinstance(value, Mapping):
        return {str(key): plain(entry) for key, entry in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple | range):
        return [plain(entry) for entry in value]
    if isinstance(value, slice):
        return ":".join("" if end is None else str(end) for end in (value.start, value.stop, value.step))
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def as_json(value: Any) -> str:
    return json.dumps(plain(value), ensure_ascii=False)


def assignments(values: Mapping[str, Any] | None) -> list[str]:
    return [f"{key}={as_json(value)}" for key, value in (values or {}).items()]


def encoded(path: Path | None) -> bytes:
    return b"" if path is None else os.fsencode(path)


def names_of(inputs: Any) -> list[bytes] | None:
    """None unless the inputs are one path or several."""
    paths = inputs if isinstance(inputs, list | tuple) else [inputs]
    return (
        [os.fsencode(path) for path in paths]
        if all(isinstance(path, str | os.PathLike) for path in paths)
        else None
    )


def document(experiment: Experiment | None) -> tuple[bytes, str]:
    return (b"", as_json(experiment)) if isinstance(experiment, Mapping) else (encoded(experiment), "")


@dataclass(frozen=True)
class Running:
    """The keywords that every function takes."""

    device: str = "auto"
    precision: str = "single"
    threads: int | None = None
    set: Mapping[str, Any] | None = None
    overwrite: bool = False
    resume: bool = False

    @classmethod
    def taken_from(cls, keywords: dict[str, Any], others: Sequence[str] = ()) -> "Running":
        """Removes its own keywords, and refuses any that are not among `others`."""
        own = {key: keywords.pop(key) for key in cls.__dataclass_fields__ if key in keywords}
        for key in keywords:
            if key not in others:
                nearest = difflib.get_close_matches(key, [*others, *cls.__dataclass_fields__], 1, 0)[0]
                raise TypeError(f"unknown keyword {key!r}; did you mean {nearest!r}?")
        return cls(**own)

    def options(self, gpu: int | None = None) -> _core.Options:
        """`gpu` is where the arrays lie, which settles the device."""
        if gpu is not None and self.device not in ("auto", "cuda", f"cuda:{gpu}"):
            raise _core.InputError(f"the array is on cuda:{gpu}, but the device is {self.device}")
        device = self.device if gpu is None else f"cuda:{gpu}"
        return _core.Options(
            device, self.precision, self.threads or 0, assignments(self.set), self.overwrite, self.resume
        )


def retrieval_request(
    inputs: list[Any], config: Experiment | None, settings: Mapping[str, Any], simulated: str = ""
) -> dict[str, Any]:
    """`inputs` are encoded paths, or a stack for each distance."""
    flags = {key: value for key, value in settings.items() if value is not None}
    has_files = isinstance(inputs[0], bytes)
    scans = [] if has_files else [{"projections": stack, "flats": None, "darks": None} for stack in inputs]
    for key in ("flats", "darks"):
        if key not in flags or names_of(flags[key]) is not None:
            continue
        arrays = flags.pop(key)
        each = [arrays] * len(scans) if is_array(arrays) or len(scans) == 1 else arrays
        if has_files or len(each) != len(scans):
            raise _core.InputError(
                f"{key}: give files with files, and with arrays one array, or one for each distance"
            )
        for scan, array in zip(scans, each, strict=True):
            scan[key] = host_stack(array)
    for key in ("mask", "total_thickness", "flats_after"):
        if is_array(flags.get(key)) and np.ndim(flags[key]) > 1:
            raise _core.InputError(f"{key}: give a file, not an array")
    return {
        "inputs": inputs if has_files else [],
        "scans": scans,
        "settings": as_json(flags),
        "config": document(config),
        "simulated": simulated,
    }


def step_texts(steps: Step | Sequence[Step]) -> tuple[list[str], list[Any]]:
    """The steps as --step spells them, and the arrays that those name as @0, @1 and so on."""
    arrays: list[Any] = []

    def spell(value: Any) -> str:
        if np.ndim(value) == 2:
            arrays.append(host_stack(value))
            return f"@{len(arrays) - 1}"
        value = plain(value)
        return "x".join(map(str, value)) if isinstance(value, list) else str(value)

    texts = []
    for step in [steps] if isinstance(steps, str | Mapping) else steps:
        if isinstance(step, str):
            texts.append(step)
            continue
        for name, keys in step.items():
            texts.append(
                f"{name}:" + ",".join(f"{key}={spell(value)}" for key, value in (keys or {}).items())
            )
    return texts, arrays
