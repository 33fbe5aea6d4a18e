"""`save`, `savez` and `savez_compressed`."""

import os
import pickle
import warnings
from typing import IO, Any, cast

import numpy as np
from numpy.typing import ArrayLike

from . import _dtypes, _native
from ._files import PathLike


def save(
    file: PathLike | IO[bytes], arr: ArrayLike, allow_pickle: bool = True, fix_imports: bool = True
) -> None:
    """Saves an array as an `.npy` file, with the bytes that `np.save` writes.

    A save to a path is all or nothing: after an error, Ctrl-C or a crash, the old file is whole.

    Parameters
    ----------
    file
        A binary file object, or a path, which gets `.npy` added if it lacks that.
    arr
        The array, or anything that NumPy makes one of.
    allow_pickle
        `False` refuses objects, which Python's `pickle` would otherwise write.
    fix_imports
        Has no effect.
    """
    _native.save(_target(file, ".npy"), _values(arr, allow_pickle))


def savez(
    file: PathLike | IO[bytes], *args: ArrayLike, allow_pickle: bool = True, **kwds: ArrayLike
) -> None:
    """Saves arrays as an `.npz` archive, as `np.savez` does.

    Each keyword names a member, and other arrays become `arr_0`, `arr_1` and so on. A path gets
    `.npz` added if it lacks that. The rest is as for `save`.
    """
    _save_archive(file, args, kwds, allow_pickle, is_compressed=False)


def savez_compressed(
    file: PathLike | IO[bytes], *args: ArrayLike, allow_pickle: bool = True, **kwds: ArrayLike
) -> None:
    """As `savez`, with the members deflated on all cores. `open` can seek in them."""
    _save_archive(file, args, kwds, allow_pickle, is_compressed=True)


def _save_archive(
    file: PathLike | IO[bytes],
    unnamed: tuple[ArrayLike, ...],
    named: dict[str, ArrayLike],
    allow_pickle: bool,
    is_compressed: bool,
) -> None:
    for number, array in enumerate(unnamed):
        if (name := f"arr_{number}") in named:
            raise ValueError(f"Cannot use un-named variables and keyword {name}")
        named[name] = array
    members = ((name, _values(array, allow_pickle)) for name, array in named.items())
    _native.save_archive(_target(file, ".npz"), members, is_compressed)


def _target(file: PathLike | IO[bytes], suffix: str) -> str | IO[bytes]:
    if hasattr(file, "write"):
        return cast(IO[bytes], file)
    path = os.fsdecode(file)
    return path if path.endswith(suffix) else path + suffix


def _values(value: ArrayLike, allow_pickle: bool) -> _native.Values:
    array = np.asanyarray(value)
    descr = _dtypes.spell(array.dtype)
    if array.dtype.hasobject or descr == "|O":
        if not allow_pickle:
            raise ValueError("Object arrays cannot be saved when allow_pickle=False")
        values = _native.Values(descr, array, pickle.dumps(array, protocol=4))
    else:
        refuse_masked(value, array.ndim)
        values = _native.Values(descr, array, None)
    if array.dtype.names is not None and (version := values.format_version()) > 1:
        message = f"Stored array in format {version}.0, which some readers do not know"
        warnings.warn(message, UserWarning, stacklevel=3)
    return values


def refuse_masked(value: Any, depth: int) -> None:
    """`np.save` refuses too, but `np.savez` writes the hidden values as if they were data."""
    if isinstance(value, list | tuple):
        if depth and not {int, float, str, np.ndarray}.issuperset(map(type, value)):
            for item in value:
                refuse_masked(item, depth - 1)
    elif hasattr(value, "_mask") and isinstance(value, np.ma.MaskedArray):
        if np.ma.getmask(value).tobytes().strip(b"\0"):
            raise NotImplementedError(
                "the file has no place for a mask; save `.filled()`, or `.data` and `.mask` apart"
            )
