"""The library's option tables: what form the value of each key takes. The classes of settings, the keywords
and the reference all derive from them."""

from __future__ import annotations

import functools
import keyword
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from . import _core

#: Where a key's name does not suit the class of its value.
_TITLES = {
    "balls": "Ball",
    "energies": "EnergyGrid",
    "filters": "Absorber",
    "materials": "Material",
    "motion": "Waypoint",
    "optimize": "Span",
    "radius": "RadiusRange",
    "simulation": "Numerics",
    "spot": "SpotImage",
    "sweep": "Progression",
}


@dataclass(eq=False)
class Key:
    name: str
    form: Form
    help: str
    default: str = ""
    required: bool = False
    #: For a command's row: false if Python takes it in another way, or not at all.
    is_keyword: bool = True
    #: Likewise: its spellings on the command line, and its heading in the help.
    flag: str = ""
    group: str = ""

    def __post_init__(self) -> None:
        if "default" in self.help:
            self.default = ""  # The help has the whole rule.

    @property
    def attribute(self) -> str:
        return self.name + "_" if keyword.iskeyword(self.name) else self.name


@dataclass(eq=False)
class Form:
    kind: str
    name: str = ""
    placeholder: str = ""
    pattern: str = ""
    words: list[str] = field(default_factory=list)
    parts: list[Form] = field(default_factory=list)
    keys: list[Key] = field(default_factory=list)
    #: Of the class that stands for a map, and what that is for.
    title: str = ""
    purpose: str = ""

    @property
    def shape(self) -> str | None:
        """Of a body."""
        return self.name if self.keys and self.keys[0].name == "shape" else None

    def alternatives(self) -> list[Form]:
        return (
            [one for part in self.parts for one in part.alternatives()] if self.kind == "either" else [self]
        )


class Tables:
    def __init__(self) -> None:
        described = _core.tables()
        self._described = described["named"]
        self._named: dict[str, Form] = {}
        self.experiment = self._form(described["experiment"])
        self.commands = {name: self._keys(rows) for name, rows in described["commands"].items()}
        self.purposes: dict[str, str] = described["purposes"]
        self.material = self._named["material"]
        for form in self._named.values():
            if form.shape:
                self._let_define_materials(form)
        #: By their titles, from the outside in.
        self.sections: dict[str, Form] = {}
        self._give_titles(Key("experiment", self.experiment, ""))
        self.experiment.purpose = "The sections of an experiment file"
        for key in self.keywords():
            self._give_titles(key)

    def keywords(self) -> Iterator[Key]:
        return (key for keys in self.commands.values() for key in keys)

    def _keys(self, rows: list[dict[str, Any]]) -> list[Key]:
        return [Key(**{**row, "form": self._form(row["form"])}) for row in rows]

    def _form(self, described: str | dict[str, Any]) -> Form:
        if isinstance(described, str):
            return self._named.get(described) or self._form(self._described[described])
        form = Form(**{**described, "words": [word for word in described["words"] if word]})
        if form.name:
            self._named[form.name] = form
        form.parts = [self._form(part) for part in described["parts"]]
        form.keys = self._keys(described["keys"])
        return form

    def _let_define_materials(self, body: Form) -> None:
        """In a file a body names its material. In Python it may define it too."""
        for key in body.keys:
            if key.name in ("material", "fill"):
                key.form = self.material
            elif key.name == "labels":
                key.form.parts = [self.material]
            elif key.name == "substrate":
                self._let_define_materials(key.form)

    def _give_titles(self, key: Key, form: Form | None = None) -> None:
        form = form or key.form
        for part in form.parts:
            self._give_titles(key, part)
        names = [inner.name for inner in form.keys]
        if form.title or set(names) <= {"x", "y", "z"}:
            return
        form.title = _TITLES.get(key.name) or (form.name or key.name).title().replace("_", "")
        if key.name == "spectrum":
            form.title = "SpectrumTable" if "file" in names else "Line"
        form.purpose = f"A body of the shape `{form.shape}`" if form.shape else f"The keys under `{key.name}`"
        first = self.sections.setdefault(form.title, form)
        assert names == [inner.name for inner in first.keys], f"two maps are called {form.title}"
        for inner in form.keys:
            self._give_titles(inner)


@functools.cache
def tables() -> Tables:
    return Tables()
