"""Arrays in place of files."""

import contextlib
import hashlib
import pathlib
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import Host, is_array, readable_type, stack_shape
from ._types import Path

_MOST_KEPT_BYTES = 1 << 29


class Lent:
    """Frames that the library reads where they lie; or, of a dataset or a memory map, as it needs them."""

    def __init__(self, array: Any, name: str = "the array") -> None:
        is_on_disk = isinstance(array, np.memmap) or (is_array(array) and not hasattr(array, "__dlpack__"))
        self.array = array if is_on_disk else Host().adopt(array)
        self.name = name
        self.shape = stack_shape(self.array.shape)
        self.dtype = readable_type(self.array.dtype)
        chunk = getattr(self.array, "chunksize", None) or getattr(self.array, "chunks", None)
        self._chunk_frames = chunk[0] if chunk and len(chunk) == 3 and isinstance(chunk[0], int) else 1
        #: The last that were read: their first frame, their first row, and their values.
        self._blocks: list[tuple[int, int, NDArray[Any]]] = []

    @property
    def stack(self) -> NDArray[Any] | None:
        """All of it, if the library can read that as it is."""
        array = self.array
        is_plain = isinstance(array, np.ndarray) and array.flags.c_contiguous and array.flags.aligned
        return np.asarray(array).reshape(self.shape) if is_plain and array.dtype == self.dtype else None

    def read_rows(self, frame: int, first: int, count: int) -> NDArray[Any]:
        if self._chunk_frames > 1:
            return self._rows_from_block(frame, first, count)
        place = map(int, np.unravel_index(frame, self.array.shape[:-2]))
        rows: NDArray[Any] = Host().adopt(self.array[(*place, slice(first, first + count))], self.dtype)
        return rows[np.newaxis]

    def _rows_from_block(self, frame: int, first: int, count: int) -> NDArray[Any]:
        """A chunk is unpacked whole, so the same rows of its other frames are kept."""
        start = frame - frame % self._chunk_frames
        for own_start, top, block in self._blocks:
            if own_start == start and top <= first and first + count <= top + block.shape[1]:
                break
        else:
            while sum(kept.nbytes for _, _, kept in self._blocks) > _MOST_KEPT_BYTES:
                del self._blocks[0]
            part = self.array[start : start + self._chunk_frames, first : first + count]
            top, block = first, Host().adopt(part, self.dtype)
            self._blocks.append((start, top, block))
        return block[np.newaxis, frame - start, first - top : first - top + count]


#: What becomes of the array under a key: a `Lent`, or the name of a file.
Lender: TypeAlias = Callable[[Any, str], Lent | pathlib.Path]


def lend(array: Any, key: str) -> Lent:
    return Lent(array, f"the array `{key}`")


def lend_copy(array: Any, key: str) -> Lent:
    """For settings that are read after the call that gave them."""
    return lend(Host().adopt(array).copy(), key)


@contextlib.contextmanager
def saved_beside(output: Path) -> Iterator[Lender]:
    """Saves arrays in OUTPUT.arrays, so that an experiment file in the output can name them. A name follows
    from the content, so a run can be resumed. If the work is refused, they are removed again."""
    folder = pathlib.Path(f"{pathlib.Path(output).absolute()}.arrays")
    saved: list[pathlib.Path] = []

    def save(array: Any, key: str) -> pathlib.Path:
        values = Host().adopt(array)
        digest = hashlib.sha256(f"{values.dtype} {values.shape}".encode())
        digest.update(values)
        file = folder / f"{key}-{digest.hexdigest()[:12]}.npy"
        if not file.exists():
            folder.mkdir(parents=True, exist_ok=True)
            unfinished = file.with_suffix(".partial.npy")
            np.save(unfinished, values)
            saved.append(unfinished.replace(file))
        return file

    try:
        yield save
    except _core.InputError:
        for file in saved:
            file.unlink()
        if saved and not any(folder.iterdir()):
            folder.rmdir()
        raise
