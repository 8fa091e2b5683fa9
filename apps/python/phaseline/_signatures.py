"""Puts the keywords of an option table into a function's signature and docstring."""

import difflib
import functools
import inspect
import textwrap
from collections.abc import Callable, Sequence
from typing import ParamSpec, TypeVar

from ._keywords import DESCRIPTIONS

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def takes(
    table: type, but: Sequence[str] = ()
) -> Callable[[Callable[_Parameters, _Result]], Callable[_Parameters, _Result]]:
    """For a function that ends in `**keywords`. It then refuses all others."""
    rows = {key: row for key, row in DESCRIPTIONS[table.__name__].items() if key not in but}

    def decorate(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
        signature = inspect.signature(function)
        parameters = list(signature.parameters.values())[:-1] + [
            inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for key, (annotation, _) in rows.items()
        ]
        known = [parameter.name for parameter in parameters]

        @functools.wraps(function)
        def checked(*arguments: _Parameters.args, **keywords: _Parameters.kwargs) -> _Result:
            for key in keywords.keys() - known:
                nearest = difflib.get_close_matches(key, known, 1, 0)[0]
                raise TypeError(f"unknown keyword {key!r}; did you mean {nearest!r}?")
            return function(*arguments, **keywords)

        lines = [inspect.cleandoc(function.__doc__ or ""), "", "Parameters", "----------"]
        for key, (annotation, meaning) in rows.items():
            lines += [f"{key} : {annotation}", textwrap.indent(meaning, "    ")]
        checked.__doc__ = "\n".join(lines).lstrip()
        vars(checked)["__signature__"] = signature.replace(parameters=parameters)
        return checked

    return decorate
