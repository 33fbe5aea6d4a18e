"""`open`, and the lazy array that it gives."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._files import PathLike
from ._indexing import select
from ._locations import Files, Remote, resolve

_INTP = np.dtype(np.intp)
# Enough to keep the cores busy, and little enough for any worker.
_BLOCK_BYTES = 8 << 20


def open(
    file: PathLike | Iterable[PathLike],
    member: str | None = None,
    *,
    endpoint: str | None = None,
    region: str | None = None,
    anonymous: bool = False,
    credentials: tuple[str, str] | None = None,
    token: str | None = None,
    headers: Mapping[str, str] | None = None,
    timeout: float | None = None,
    retries: int | None = None,
) -> "Dataset":
    """Opens an array without reading more than its header.

    Parameters
    ----------
    file
        A path or a URL (`http`, `https`, `s3`, `gs` or `az`), or a list of shards, which are joined
        along their first axis.
    member
        The array's name, if the files are archives. It may be stored or compressed.
    endpoint, region, anonymous
        Where a bucket is, and whether it is public.
    credentials, token, headers
        A key's ID and secret; a session or bearer token; further headers. By default, a bucket's
        credentials come from the environment. These three are never pickled.
    timeout, retries
        The seconds that a server may be silent, and how often a request is tried again.
    """
    shards = [file] if isinstance(file, str | bytes | os.PathLike) else file
    if hasattr(file, "read"):
        raise TypeError("`open` takes paths and URLs; `load` takes a file object")
    locations = [resolve(shard) for shard in shards]
    if not locations:
        raise ValueError("there must be at least one shard")
    pairs = tuple((headers or {}).items())
    remote = Remote(endpoint, region, anonymous, timeout, retries, credentials, token, pairs)
    return Dataset(Files(locations, member, remote))


class Dataset:
    """An array that stays in its files, from `open`. Indexing reads a part as an ordinary array.

    An index means what it does in NumPy. It may have integers, slices, `...`, `None` and a list or
    a mask on the first axis, or be a field's name.

    Threads and forked workers can share one. It pickles as a reference to these versions of its
    files: if one has changed, a read gives the old values or an `OSError`.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __init__(self, files: Files, fields: tuple[str, ...] = ()) -> None:
        self._files, self._fields = files, fields
        self._opened: _native.Dataset | None = None
        dtype, shape, self._is_fortran = self._open().describe()
        self.shape, self.dtype = tuple(shape), np.dtype(dtype)

    def _open(self) -> _native.Dataset:
        if self._opened is None:
            opened = self._files.joined()
            for name in self._fields:
                opened = opened.field(name)
            self._opened = opened
        return self._opened

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of items."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The bytes that all items take in memory."""
        return self.size * self.dtype.itemsize

    @property
    def chunks(self) -> tuple[Any, ...]:
        """Blocks that each lie in one stretch of one file. Dask builds its chunks from them."""
        block = block_shape(self.shape, self.dtype, self._is_fortran)
        if len(self._files.lengths) == 1 or self.size == 0:
            return block
        cuts = [self._files.lengths, *((length,) for length in self.shape[1:])]
        return tuple(
            tuple(min(step, part - start) for part in parts for start in range(0, part, step))
            for parts, step in zip(cuts, block, strict=True)
        )

    def field(self, name: str) -> "Dataset":
        """One field of each record, without reading anything."""
        return Dataset(self._files, (*self._fields, name))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        opened = self._opened or self._open()
        if type(key) is np.ndarray and key.dtype is _INTP and key.ndim == 1 and self.shape:
            return opened.read(None, key)
        if isinstance(key, str) and self.dtype.names is not None:
            return opened.field(key).read(None, None)
        selection = select(key, self.shape)
        result = opened.read(selection.takes, selection.rows)
        if result.shape != selection.shape:
            result = result.reshape(selection.shape)
        return result[()] if selection.is_scalar else result

    def __getitems__(self, indices: Sequence[int]) -> list[Any]:
        """The rows of a batch from one read, for PyTorch's `DataLoader`."""
        return list(self[np.asarray(indices) if len(indices) else []])

    def __iter__(self) -> Iterator[Any]:
        step = block_shape((len(self), *self.shape[1:]), self.dtype, False)[0]
        return (row for start in range(0, len(self), step) for row in self[start : start + step])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("an array in a file cannot be had without a copy")
        whole = self._open().read(None, None)
        return whole if dtype is None else whole.astype(dtype, copy=False)

    def __eq__(self, other: object) -> bool:
        if np.isscalar(other) or isinstance(other, np.ndarray):
            raise TypeError("read the array before comparing it, as in `x[:] == 0`")
        return self is other

    __hash__ = object.__hash__

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_opened": None}

    def __dask_tokenize__(self) -> tuple[Any, ...]:
        files = self._files
        return "ndnpy.Dataset", files.locations, files.versions, files.member, self._fields

    def __repr__(self) -> str:
        first, *others = self._files.locations
        shards = f" and {len(others)} more" if others else ""
        member = "" if self._files.member is None else f", member {self._files.member!r}"
        return f"<ndnpy.Dataset {first!r}{shards}{member}: shape {self.shape}, {self.dtype}>"


def block_shape(shape: tuple[int, ...], dtype: np.dtype[Any], fortran: bool) -> tuple[int, ...]:
    """The largest block within the limit whose items follow each other in the file."""
    room, block = _BLOCK_BYTES // max(dtype.itemsize, 1), []
    for length in shape if fortran else reversed(shape):
        block.append(max(min(length, room), 1))
        room //= max(length, 1)
    return tuple(block if fortran else reversed(block))
