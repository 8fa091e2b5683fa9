"""What all classes of settings have in common. The classes themselves are written from the option tables."""

from __future__ import annotations

import dataclasses
import difflib
import os
import pathlib
import re
import sys
import textwrap
from collections.abc import Mapping
from typing import Any, NoReturn, TypeVar

import numpy as np

from . import _core
from ._arrays import is_array
from ._forms import Form, tables
from ._lent import saved_beside
from ._types import Path
from ._values import plain

_Self = TypeVar("_Self", bound="Section")
_LINE = 100
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Section:
    """A map of an experiment file. What is None is left out, and takes its default. Values are checked when
    the experiment is used; `phaseline.check` does that at once."""

    __slots__ = ()

    @classmethod
    def from_dict(cls: type[_Self], values: Mapping[str, Any]) -> _Self:
        """From the keys of the file."""
        return _section(cls, values, None)

    @classmethod
    def from_yaml(cls: type[_Self], source: Path) -> _Self:
        """From a file, whose paths then lead from its folder, or from the text of one."""
        if isinstance(source, str) and re.search(r"\n|:\s", source) and not os.path.exists(source):
            return _section(cls, _core.parse_yaml(source), None)
        return _section(cls, _core.load_yaml(os.fsencode(source)), pathlib.Path(source).absolute().parent)

    def to_dict(self) -> dict[str, Any]:
        """With the keys of the file."""
        shape = _form_of(type(self)).shape
        given = {name.removesuffix("_"): _in_dicts(value) for name, value in self._given().items()}
        return {"shape": shape, **given} if shape else given

    def to_yaml(self, file: Path | None = None) -> str:
        """Its text, which it also writes to `file`. Arrays are saved beside that, in FILE.arrays."""
        if file is None:
            return os.fsdecode(_core.to_yaml(plain(self, _refuse_array)))
        folder = pathlib.Path(file).absolute().parent
        with saved_beside(file) as save:
            text = _core.to_yaml(_seen_from(folder, _form_of(type(self)), plain(self, save)))
        pathlib.Path(file).write_bytes(text)
        return os.fsdecode(text)

    def _given(self: Any) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return {name: value for name, value in values.items() if value is not None}

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Section)
            and type(other) is type(self)
            and _same(self.to_dict(), other.to_dict())
        )

    def __repr__(self) -> str:
        return _as_code(self)


def _form_of(kind: type) -> Form:
    return next(
        tables().sections[base.__name__] for base in kind.__mro__ if base.__name__ in tables().sections
    )


def _refuse_array(_: Any, key: str) -> NoReturn:
    raise _core.InputError(f"{key}: YAML cannot hold an array; name a file, and it is saved beside that")


def _in_dicts(value: Any) -> Any:
    if isinstance(value, Section):
        return value.to_dict()
    if isinstance(value, Mapping):
        return {key: _in_dicts(entry) for key, entry in value.items()}
    return [_in_dicts(entry) for entry in value] if isinstance(value, list | tuple) else value


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):
        ones, others = ({str(key): entry for key, entry in side.items()} for side in (one, other))
        return ones.keys() == others.keys() and all(_same(ones[key], others[key]) for key in ones)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same, one, other))
    if hasattr(one, "units") or hasattr(other, "units"):
        return bool(np.shape(one) == np.shape(other) and np.all(one == other))
    return bool(np.array_equal(one, other) if is_array(one) or is_array(other) else one == other)


def _as_code(value: Any) -> str:
    """On one line if that is short, and otherwise with a line for each part."""
    if isinstance(value, Section):
        ends = f"{type(value).__name__}(", ")"
        parts = [f"{name}={_as_code(entry)}" for name, entry in value._given().items()]
    elif isinstance(value, Mapping):
        ends, parts = ("{", "}"), [f"{key!r}: {_as_code(entry)}" for key, entry in value.items()]
    elif isinstance(value, list):
        ends, parts = ("[", "]"), [_as_code(entry) for entry in value]
    elif is_array(value) and len(value.shape) > 1:
        return f"<{value.dtype} array of shape {tuple(value.shape)}>"
    else:
        return repr(value)
    line = ends[0] + ", ".join(parts) + ends[1]
    if len(line) <= _LINE and "\n" not in line:
        return line
    return "\n".join([ends[0], *(textwrap.indent(part, "    ") + "," for part in parts), ends[1]])


def _section(kind: type[_Self], values: Any, folder: pathlib.Path | None) -> _Self:
    form = _form_of(kind)
    keys = {key.name: key for key in form.keys}
    if not isinstance(values, Mapping) or (form.shape and values.get("shape", form.shape) != form.shape):
        raise _core.InputError(f"expected the keys of {form.title}, not {values!r}")
    for name in values.keys() - keys:
        nearest = difflib.get_close_matches(str(name), keys, 1, 0)[0]
        raise _core.InputError(f"unknown key {name!r} in {form.title}; did you mean {nearest!r}?")
    own = (keys[name] for name in values if name != "shape")
    return kind(**{key.attribute: _typed(key.form, values[key.name], folder) for key in own})


def _alternative(form: Form, value: Any) -> Form | None:
    """The one that a list or a map is of."""
    kinds = ("map", "dictionary") if isinstance(value, Mapping) else ("list",)
    fitting = [one for one in form.alternatives() if one.kind in kinds]
    if isinstance(value, Mapping) and len(fitting) > 1:
        if fitting[0].shape:
            return next((one for one in fitting if one.shape == value.get("shape")), None)
        return next(
            (one for one in fitting if not one.keys or value.keys() <= {key.name for key in one.keys}), None
        )
    return fitting[0] if fitting else None


def _form_under(form: Form, name: str) -> Form:
    return (
        form.parts[0]
        if form.parts
        else next((key.form for key in form.keys if key.name == name), Form("anything"))
    )


def _number_in(text: str) -> int | float | None:
    if re.fullmatch(r"[-+]?\d+", text):
        return int(text)
    return float(text) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text) else None


def _names_file(form: Form, text: str, folder: pathlib.Path) -> bool:
    forms = form.alternatives()
    if form.kind == "anything":  # A value of a sweep.
        return "." in text and _number_in(text) is None and os.path.isfile(folder / text)
    if not any(one.kind == "path" or one.placeholder.startswith("FILE") for one in forms):
        return False
    is_other = _number_in(text) is not None or any(
        text in one.words or (one.kind == "text" and re.search(one.pattern, text)) for one in forms
    )
    return not is_other or (folder / text).is_file()


def _typed(form: Form, value: Any, folder: pathlib.Path | None) -> Any:
    """A value of a file, whose scalars are all texts, as Python would write it."""
    if isinstance(value, Mapping | list) and (own := _alternative(form, value)):
        if isinstance(value, list):
            return [_typed(own.parts[0], entry, folder) for entry in value]
        if own.title:
            return _section(getattr(sys.modules[f"{__package__}._settings"], own.title), value, folder)
        return {name: _typed(_form_under(own, name), entry, folder) for name, entry in value.items()}
    if not isinstance(value, str):
        return value
    if folder and _names_file(form, value, folder):
        return str(folder / value)
    kinds = {one.kind for one in form.alternatives()}
    if "boolean" in kinds and value.lower() in _BOOLEANS:
        return _BOOLEANS[value.lower()]
    number = _number_in(value) if kinds & {"whole", "number", "anything"} else None
    return value if number is None else number


def _seen_from(folder: pathlib.Path, form: Form, value: Any) -> Any:
    """A plain value whose paths lead from a folder, so that it can move with the files in it."""
    if isinstance(value, dict | list) and (own := _alternative(form, value)):
        if isinstance(value, list):
            return [_seen_from(folder, own.parts[0], entry) for entry in value]
        return {name: _seen_from(folder, _form_under(own, name), entry) for name, entry in value.items()}
    if not isinstance(value, str | bytes) or not _names_file(form, os.fsdecode(value), pathlib.Path()):
        return value
    file = pathlib.Path(os.fsdecode(value)).absolute()
    return str(file.relative_to(folder) if file.is_relative_to(folder) else file)
