"""The progress of one call, which the library reports twenty times a second."""

import sys
import time
from typing import Any

from . import _notebook
from ._types import Progress

_QUIET_S = 1.0
_REDRAW_S = 0.25


class Meter:
    """By default a bar appears after a second, in a notebook or on a terminal, and goes at the end."""

    def __init__(self, wanted: Progress | None) -> None:
        self._wanted = wanted
        self._start = time.monotonic()
        self._next_drawing = self._start + (0 if wanted else _QUIET_S)
        self._reported = (0, 0)
        self._display: Any = None
        self._line = ""

    def update(self, done: int, total: int) -> None:
        now = time.monotonic()
        if callable(self._wanted):
            if (done, total) != self._reported:
                self._wanted(done, total)
            self._reported = (done, total)
        elif self._wanted is not False and now >= self._next_drawing:
            self._next_drawing = now + _REDRAW_S
            self._draw(done, total, f"{now - self._start:.0f} s")

    def finish(self, done: int, total: int) -> None:
        if callable(self._wanted):
            self.update(done, total)
        self.hide()

    def hide(self) -> None:
        if self._display is not None:
            self._display.update({"text/html": ""}, raw=True)
        if self._line:
            self._print("")

    def _draw(self, done: int, total: int, elapsed: str) -> None:
        words = f"{done} of {total}, {elapsed}" if total else elapsed
        if _notebook.is_running():
            bar = f'<progress value="{done}" max="{total}">' if total else "<progress>"
            markup = f"{bar}</progress> {words}"
            if self._display is None:
                self._display = _notebook.show(markup, display_id=True)
            else:
                self._display.update({"text/html": markup}, raw=True)
        elif self._wanted or (sys.stderr is not None and sys.stderr.isatty()):
            self._print(f"phaseline: {words}")

    def _print(self, line: str) -> None:
        print(line.ljust(len(self._line)), end="\r", file=sys.stderr, flush=True)
        self._line = line
