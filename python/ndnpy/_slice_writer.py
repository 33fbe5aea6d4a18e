"""`create`, and the target for slice assignment that it gives."""

import operator
import uuid
from collections.abc import Sequence
from typing import Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from . import _dtypes, _native
from ._blocks import as_block, stored_dtype, values_of
from ._files import PathLike
from ._indexing import select
from ._locations import resolve


def create(
    file: PathLike,
    shape: SupportsIndex | Sequence[SupportsIndex],
    dtype: DTypeLike = float,
    order: Literal["C", "F"] = "C",
) -> "SliceWriter":
    """Makes an `.npy` file of zeros at exactly this path, replacing any, to be filled in slices.

    The zeros take no disk space. Writes are fastest if they split the first axis in C order, and
    the last in Fortran order.
    """
    if order not in ("C", "F"):
        raise ValueError(f"order must be 'C' or 'F', not {order!r}")
    dtype = stored_dtype(dtype)
    return SliceWriter(resolve(file), as_shape(shape) + dtype.shape, dtype.base, order == "F")


def as_shape(shape: SupportsIndex | Sequence[SupportsIndex]) -> tuple[int, ...]:
    lengths = tuple(map(operator.index, np.atleast_1d(np.asarray(shape, object))))
    if any(length < 0 for length in lengths):
        raise ValueError("negative dimensions are not allowed")
    return lengths


class SliceWriter:
    """A file that takes `out[a:b] = block`, from `create`.

    Any number of threads and processes can write slices that do not overlap, without a lock. It
    pickles as a reference to the file. A block is broadcast as in NumPy, and floats may round, but
    any other value that does not fit the dtype is a `ValueError`.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __init__(
        self, path: str, shape: tuple[int, ...], dtype: np.dtype[Any], fortran: bool
    ) -> None:
        self._path, self.shape, self.dtype = path, shape, dtype
        opened = _native.SliceWriter.create(path, _dtypes.spell(dtype), shape, fortran)
        self._opened: _native.SliceWriter | None = opened
        self._file_id = opened.file_id()
        # Dask must not take the writes to an earlier file of this name for done.
        self._token = uuid.uuid4().hex

    def _open(self) -> _native.SliceWriter:
        if self._opened is None:
            opened = _native.SliceWriter.open(self._path, _dtypes.spell(self.dtype))
            if not opened.is_file(self._file_id):
                raise OSError(f"{self._path!r} was replaced after it was created")
            self._opened = opened
        return self._opened

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    def __setitem__(self, key: Any, value: Any) -> None:
        selection = select(key, self.shape)
        if selection.rows is not None:
            raise IndexError("only integers, slices, `...` and `None` can be assigned to")
        block = as_block(value, self.dtype)
        while block.ndim > len(selection.shape) and len(block) == 1:
            block = block[0, ...]
        block = np.broadcast_to(block, selection.shape).reshape(selection.taken_shape)
        self._open().write(selection.takes, values_of(block))

    def sync(self) -> None:
        """Waits until what was written is on the disk. Other machines may not see it before."""
        self._open().sync()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_opened": None}

    def __dask_tokenize__(self) -> tuple[str, str]:
        return "ndnpy.SliceWriter", self._token

    def __repr__(self) -> str:
        return f"<ndnpy.SliceWriter {self._path!r}: shape {self.shape}, {self.dtype}>"
