"""`Appender`."""

import os
import threading
import weakref
from collections.abc import Sequence
from typing import Any, Self, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _dtypes, _native
from ._blocks import as_block, stored_dtype, values_of
from ._files import PathLike
from ._locations import resolve
from ._slice_writer import as_shape


class Appender:
    """Grows an `.npy` file along its first axis. An existing file is resumed.

    The file is a valid array at every moment. If the process is killed, it has every frame that was
    flushed. While one appender has it open, a second is refused.

    Parameters
    ----------
    file
        The exact path.
    frame_shape, dtype
        The shape of one frame, and the dtype to store. They default to the file's, or else to those
        of the first frame. Floats may round, but any other value that does not fit is a
        `ValueError`.
    """

    def __init__(
        self,
        file: PathLike,
        frame_shape: SupportsIndex | Sequence[SupportsIndex] | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self._path = resolve(file)
        self._frame_shape = None if frame_shape is None else as_shape(frame_shape)
        self._dtype = None if dtype is None else stored_dtype(dtype)
        if self._dtype is not None and self._dtype.shape:
            if self._frame_shape is not None:
                self._frame_shape += self._dtype.shape
            self._dtype = self._dtype.base
        self._log: _native.Appender | None = None
        self._is_closed, self._starting = False, threading.Lock()
        exists = os.path.exists(self._path) and os.path.getsize(self._path) != 0
        if exists or (frame_shape is not None and dtype is not None):
            self._start(self._frame_shape, self._dtype)

    def _start(self, frame_shape: tuple[int, ...] | None, dtype: np.dtype[Any] | None) -> None:
        descr = None if dtype is None else _dtypes.spell(dtype)
        log = _native.Appender(self._path, descr, frame_shape)
        stored, shape = log.describe()
        self._dtype, self._frame_shape = np.dtype(stored if dtype is None else dtype), tuple(shape)
        self._log = log
        # Python need not free the appender before it exits.
        weakref.finalize(self, log.close)

    def append(self, frame: ArrayLike) -> None:
        """Adds one frame. Small ones wait in a buffer until it is full or flushed."""
        self._add(as_block(frame, self._dtype)[np.newaxis])

    def extend(self, frames: ArrayLike) -> None:
        """Adds all the frames along the first axis, or none of them."""
        block = as_block(frames, self._dtype)
        if block.ndim == 0:
            raise ValueError("`extend` takes a batch of frames, and `append` one frame")
        if block.shape != (0,):
            self._add(block)

    def _add(self, frames: NDArray[Any]) -> None:
        if self._frame_shape not in (None, shape := frames.shape[1:]):
            raise ValueError(f"a frame has shape {shape}, but the file's have {self._frame_shape}")
        if self._log is None:
            with self._starting:
                if self._log is None and not self._is_closed:
                    self._start(shape, frames.dtype if self._dtype is None else self._dtype)
        if self._log is None:
            raise ValueError("the appender is closed")
        self._log.extend(values_of(frames))

    def __len__(self) -> int:
        """The number of frames, flushed or not."""
        return 0 if self._log is None else self._log.count()

    def __bool__(self) -> bool:
        return True

    def truncate(self, length: int) -> None:
        """Keeps only the first frames: back to a checkpoint."""
        if not 0 <= length <= len(self):
            raise ValueError(f"cannot keep {length} of {len(self)} frames")
        if self._log is not None:
            self._log.truncate(length)

    def flush(self) -> None:
        """Makes every frame so far visible to readers, and safe if the process dies."""
        if self._log is not None:
            self._log.flush()

    def sync(self) -> None:
        """Flushes, and waits until the frames are on the disk."""
        if self._log is not None:
            self._log.sync()

    def close(self) -> None:
        """Flushes, and closes the file."""
        if self._log is not None:
            self._log.close()
        self._is_closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<ndnpy.Appender {self._path!r}: frames of {self._frame_shape}, {self._dtype}>"
