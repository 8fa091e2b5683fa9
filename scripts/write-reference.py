#!/usr/bin/env python3
"""Writes the reference pages from the option tables and the docstrings. It needs the Python module.

scripts/write-reference.py [FOLDER]
"""

import inspect
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import phaseline
import phaseline.torch
from phaseline._forms import Form, Key, tables
from phaseline._keywords import DESCRIPTIONS

NOTICE = "<!-- Written by scripts/write-reference.py from the option tables. Change those, not this. -->"
SCALARS = {
    "boolean": "true or false",
    "whole": "whole number",
    "number": "number",
    "path": "file",
    "anything": "any",
}
NAMED = {"bodies": "list of [bodies](#bodies)", "lengths": "length, or one for x and y", "point": "point"}
#: Their keys are a command's flags.
OF_COMMANDS = {"Retrieval": "retrieve", "Reconstruction": "reconstruct"}


def table(heading: list[str], rows: Iterable[list[str]]) -> str:
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def values_of(form: Form) -> list[str]:
    if form.name in NAMED:
        return [NAMED[form.name]]
    if form.title:
        return [f"[{form.title}](#{form.title.lower()})"]
    if form.kind == "either":
        each = list(dict.fromkeys(one for part in form.parts for one in values_of(part)))
        is_one_or_many = each[0] == f"list of {' or '.join(each[1:])}"
        return [*each[1:], "list of those"] if is_one_or_many else each
    if form.kind in ("list", "dictionary"):
        return [f"{'list' if form.kind == 'list' else 'map'} of {' or '.join(values_of(form.parts[0]))}"]
    if form.kind == "word":
        return [f"`{word}`" for word in form.words]
    if form.kind == "map":
        return ["`{x, y}`"]
    if form.kind == "text":
        return [form.name or ("text" if form.placeholder in ("", "NAME") else f"`{form.placeholder}`")]
    return [SCALARS[form.kind]]


def default_of(key: Key) -> str:
    return "required" if key.required else key.default


def section_of(form: Form, level: str) -> list[str]:
    heading = f"{level} {form.title}"
    if form.title in OF_COMMANDS:
        command = OF_COMMANDS[form.title]
        names = ", ".join(f"`{key.name}`" for key in form.keys)
        return [heading, f"The [flags of `{command}`](flags.md#{command}), with underscores: {names}."]
    keys = [key for key in form.keys if not form.shape or key.name not in common_keys()]
    return [heading, f"{form.purpose}.", key_table(keys)]


def key_table(keys: list[Key]) -> str:
    rows = ([f"`{key.name}`", ", ".join(values_of(key.form)), key.help, default_of(key)] for key in keys)
    return table(["key", "value", "meaning", "default"], rows)


def common_keys() -> list[str]:
    """Those of every body."""
    return [key.name for key in tables().sections["Group"].keys if key.name != "bodies"]


def keys_page() -> list[str]:
    sections = tables().sections.values()
    parts = [
        "# Keys of an experiment",
        "Each heading is a map of [the experiment file](../experiment.md), and a class in Python."
        " Where no default is given, a number is 0, a switch is off, and anything else is absent.",
    ]
    for form in sections:
        parts += [] if form.shape else section_of(form, "##")
    shared = [key for key in tables().sections["Group"].keys if key.name in common_keys()[1:]]
    parts += [
        "## Bodies",
        "A body has a `shape`, the keys of that shape, and these. In a file its materials are names; only in"
        " Python may it define one.",
        key_table(shared),
    ]
    for form in sections:
        parts += section_of(form, "###") if form.shape else []
    return parts


def flag_table(keys: list[Key]) -> str:
    def row(key: Key) -> list[str]:
        spellings = ", ".join(f"`{flag}`" for flag in key.flag.split(","))
        is_switch = key.form.kind == "boolean"
        values = [one for one in values_of(key.form) if not one.startswith(("list of", "map of", "[", "`{"))]
        meaning = f"Turn off: {key.help}" if key.flag.startswith("--no-") else key.help
        return [
            spellings,
            "" if is_switch else ", ".join(values),
            meaning,
            "" if is_switch else default_of(key),
        ]

    return table(["flag", "value", "meaning", "default"], map(row, keys))


def flags_page() -> list[str]:
    parts = [
        "# Flags",
        "Every command also takes [the common flags](../commands.md#common-flags). In Python a"
        " command's own flags are keywords with underscores, but for the live ones:"
        " `--no-align` is `align=False`.",
    ]
    of_retrieval = {key.name: key.help for key in tables().commands["retrieve"] if key.group}
    for command, purpose in tables().purposes.items():
        parts += [f"## {command}", f"{purpose}."]
        keys = tables().commands[command]
        if command in ("reconstruct", "tune"):
            parts[-1] += " It also takes the settings of [`retrieve`](#retrieve)."
            keys = [key for key in keys if of_retrieval.get(key.name) != key.help]
        for group in sorted(dict.fromkeys(key.group for key in keys), key=bool):
            parts += [f"**{group}**"] if group else []
            parts.append(flag_table([key for key in keys if key.group == group]))
    return parts


def signature_of(name: str, function: Any) -> str:
    """With the keywords of its table as one."""
    signature = inspect.signature(inspect.unwrap(function))
    own = [one.replace(annotation=one.empty) for one in signature.parameters.values() if one.name != "self"]
    return f"{name}{signature.replace(parameters=own, return_annotation=signature.empty)}"


def prose_of(value: Any) -> str:
    """A docstring without its table of keywords and its examples."""
    return re.split(r"(?m)^(?:Parameters\n-|>>>)", inspect.cleandoc(value.__doc__ or ""))[0].strip()


def keywords_of(function: Any) -> list[str]:
    own = inspect.signature(inspect.unwrap(function)).parameters
    names = [name for name in inspect.signature(function).parameters if name not in own]
    common = DESCRIPTIONS["RunningKeywords"].keys()
    listed = [f"`{name}`" for name in names if name not in common or not common <= set(names)]
    listed += ["[the common ones](#common-keywords)"] if common <= set(names) else []
    return [f"Keywords: {', '.join(listed)}."] if listed else []


def entry_of(name: str, value: Any) -> list[str]:
    function = value.__init__ if inspect.isclass(value) else value
    parts = [f"### {name}"]
    if hasattr(function, "__wrapped__") or inspect.isfunction(value):
        parts += [f"`{signature_of(name, function)}`", prose_of(value), *keywords_of(function)]
    else:
        parts.append(prose_of(value))
    return parts + (members_of(value) if inspect.isclass(value) else [])


def members_of(kind: type) -> list[str]:
    lines = []
    for name, member in vars(kind).items():
        member = getattr(member, "__func__", member)
        is_public = name == "__call__" or not name.startswith("_")
        if (
            is_public
            and isinstance(member, property)
            or is_public
            and inspect.isfunction(member)
            and member.__doc__
        ):
            shown = (
                name if isinstance(member, property) else signature_of(name.replace("__call__", ""), member)
            )
            lines.append(f"- `{shown.replace('(cls, ', '(')}`: {' '.join(prose_of(member).split())}")
    return ["\n".join(lines)] if lines else []


def python_page() -> list[str]:
    public = {
        name: getattr(phaseline, name) for name in sorted(vars(phaseline)["__all__"]) if name != "__version__"
    }
    classes = {
        name: value
        for name, value in public.items()
        if inspect.isclass(value) and name not in tables().sections
    }
    common = (
        [f"`{name}`", " ".join(row[1].split())] for name, row in DESCRIPTIONS["RunningKeywords"].items()
    )
    parts = [
        "# Python's names",
        "A keyword means what [the flag of its name](flags.md) does, and `help()` has each with its type.",
        "## Functions",
        *(
            part
            for name, value in public.items()
            if inspect.isfunction(value)
            for part in entry_of(name, value)
        ),
        "## Common keywords",
        table(["keyword", "meaning"], common),
        "## Classes",
        *(part for name, value in classes.items() for part in entry_of(name, value)),
        *entry_of("torch.ForwardModel", phaseline.torch.ForwardModel),
        "## Settings",
        ", ".join(f"[`{title}`](keys.md#{title.lower()})" for title in sorted(tables().sections)) + ".",
    ]
    section = phaseline.Experiment.__mro__[1]
    return [*parts, prose_of(section), *members_of(section)]


def main() -> None:
    folder = (
        Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[1] / "docs/reference"
    )
    folder.mkdir(exist_ok=True)
    for name, parts in {"keys": keys_page(), "flags": flags_page(), "python": python_page()}.items():
        (folder / f"{name}.md").write_text("\n\n".join([*parts, NOTICE]) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
