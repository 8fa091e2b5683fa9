"""What the operations that keep their plans between calls have in common."""

import contextlib
import os
import threading
import weakref
from collections.abc import Iterator, Mapping
from typing import Any, Generic, TypeVar

from . import _core
from ._lent import lend_copy
from ._values import plain

_Prepared = TypeVar("_Prepared", bound=_core.Prepared)


class Operation(Generic[_Prepared]):
    """It has its own copy of its settings. Its plans belong to one process, so another makes them again."""

    def __init__(self, keywords: Mapping[str, Any]) -> None:
        self._progress = keywords.get("progress")
        self._keywords: dict[str, Any] = plain({**keywords, "progress": None}, lend_copy)
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._lock = threading.RLock()
        self._is_busy = False
        #: By what each is prepared for.
        self._prepared: dict[object, _Prepared] = {}
        _living[id(self)] = self

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        """Other threads wait for their turn."""
        with self._lock:
            if self._is_busy:
                raise RuntimeError("a prepared object cannot be called from its own `progress` function")
            self._is_busy = True
            try:
                yield
            finally:
                self._is_busy = False

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_lock", "_prepared")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start_afresh()


_living: weakref.WeakValueDictionary[int, Operation[Any]] = weakref.WeakValueDictionary()


def _after_fork() -> None:
    for operation in list(_living.values()):
        # Their threads have stayed in the parent, and a destructor would wait for them for ever.
        _core.abandon(operation._prepared)
        operation._start_afresh()


os.register_at_fork(after_in_child=_after_fork)
