"""The library's messages speak of flags. Here they come to speak of keywords."""

import re
import sys
import warnings

from ._forms import Key, tables

_FLAG = re.compile(
    r"""(?<![^\s(`])--(?P<off>no-)?(?P<name>[a-z][a-z-]*[a-z])(?![\w/]|\.\w)
    (?:(?P<gap>[ =])(?P<value>[^\s;`'"(]*[^\s;`'"(),.:]))?""",
    re.VERBOSE,
)
#: What follows a flag as its value, as against the rest of the sentence.
_VALUE = re.compile(r".*[\d=].*|:.*|[A-Z]{2,}|water|cpu|cuda")


class PhaselineWarning(UserWarning):
    """What the command line prints as a warning."""


def warn(message: str) -> None:
    """Blames the first caller outside this package."""
    level, frame = 2, sys._getframe(1)
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, PhaselineWarning, stacklevel=level)


def _literal(key: Key, value: str) -> str:
    if "=" in value:
        dotted_key, _, assigned = value.partition("=")
        return f"{{{dotted_key!r}: {assigned!r}}}"
    is_number = key.form.kind != "text" and re.fullmatch(r"-?[\d.]+", value)
    return value if is_number else repr(value)


def _as_keyword(flag: re.Match[str]) -> str:
    name, value = flag["name"].replace("-", "_"), flag["value"] or ""
    rest = f"{flag['gap']}{value}" if value else ""
    keys = [key for key in tables().keywords() if key.name == name]
    if not keys:
        return flag[0]
    if flag.string.startswith(":", flag.end()) and not value:
        return name  # It is where the error lies: "energy: must be positive".
    if keys[0].form.kind == "boolean":
        return f"{name}={not flag['off']}{rest}"
    words = [word for key in keys for form in key.form.alternatives() for word in form.words]
    if flag["gap"] == "=" or value in words or _VALUE.fullmatch(value):
        return f"{name}={_literal(keys[0], value)}"
    return f"`{name}`{rest}"


def in_keywords(message: str) -> str:
    """With pixel_size='1um' in place of --pixel-size 1um."""
    return _FLAG.sub(_as_keyword, message)
