"""What is assigned or appended to a file, as an array whose values have not changed on the way.

NumPy's own conversions wrap integers, cut text and drop the time of a date without a word. So a
value keeps a dtype that holds it exactly, and the crate converts that, or says what does not fit.
"""

import importlib
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _dtypes, _native
from ._save import refuse_masked


def stored_dtype(given: DTypeLike) -> np.dtype[Any]:
    dtype = np.dtype(given)
    if dtype.base.kind in "US" and dtype.itemsize == 0:
        raise ValueError("text that is written in parts needs a width, such as 'U16'")
    return dtype


def values_of(block: NDArray[Any]) -> _native.Values:
    return _native.Values(_dtypes.spell(block.dtype), block, None)


def as_block(value: Any, dtype: np.dtype[Any] | None) -> NDArray[Any]:
    """An array that the crate can convert to `dtype`, or without one, as NumPy makes it."""
    try:
        block = np.asarray(value) if dtype is None else _convertible(value, dtype)
    except OverflowError as error:
        raise ValueError(f"a value does not fit {dtype}: {error}") from None
    refuse_masked(value, block.ndim)
    return block


def _convertible(value: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    own = getattr(value, "dtype", None)
    if isinstance(own, np.dtype) and own == dtype:
        return np.asarray(value)
    if dtype.names is not None:
        return _records(value, dtype)
    block = np.asarray(value)
    if block.size == 0:
        return np.empty(block.shape, dtype)
    if dtype.kind == "V" and not _is_from_a_package(dtype):
        return _opaque(block, dtype)
    if _is_from_a_package(block.dtype):
        block = block.astype(np.float64)
    if _is_from_a_package(dtype):
        return _narrowed(_exactly(block, np.dtype(np.float64)), dtype)
    if dtype.kind in "Mm" and block.dtype.kind in "OUS":
        if block.dtype.hasobject and any(isinstance(item, int | np.integer) for item in block.flat):
            raise ValueError("times and plain numbers cannot be mixed")
        # Without a unit, NumPy takes the finest that the values have.
        block = block.astype(f"{dtype.kind}8")
    elif dtype.kind in "iub" and (
        block.dtype.hasobject or own is None and block.dtype.kind in "fc"
    ):
        # A list may have integers that no float holds.
        block = _integers(np.asarray(value, object), dtype)
    elif block.dtype.hasobject:
        block = np.asarray(block.tolist())
        if block.dtype.hasobject and dtype.kind in "fc":
            block = block.astype(np.result_type(dtype, np.float64))
    # The crate makes no long doubles.
    return block.astype(dtype) if dtype.char in "gG" and np.can_cast(block.dtype, dtype) else block


def _is_from_a_package(dtype: np.dtype[Any]) -> bool:
    return dtype.isbuiltin == 2


def _exactly(value: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    block = _convertible(value, dtype)
    return block if block.dtype == dtype else values_of(block).cast(_dtypes.spell(dtype))


def _integers(objects: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    items = [item.item() if isinstance(item, np.generic) else item for item in objects.flat]
    whole = [int(item.real if isinstance(item, complex) else item) for item in items]
    if whole != items:
        raise ValueError(f"a value is no integer, so it does not fit {dtype}")
    return np.array(whole, np.int64 if min(whole) < 0 else np.uint64).reshape(objects.shape)


def _records(value: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    names = dtype.names or ()
    given = getattr(getattr(value, "dtype", None), "names", None)
    if given not in (None, names):
        raise ValueError(f"the fields are {given}, but the file's are {names}")
    if given is None and isinstance(value, np.ndarray):
        value = value.tolist()
    loose = [(name, object, dtype[name].shape) for name in names]
    table = np.asarray(value) if given else np.asarray(value, loose)
    records = np.zeros(table.shape, dtype)
    for name in names if table.size else ():
        records[name] = _exactly(table[name] if given else table[name].tolist(), dtype[name].base)
    return records


def _opaque(block: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """A header spells the types of ml_dtypes as opaque bytes, so those may come as themselves."""
    if _is_from_a_package(block.dtype) and block.itemsize == dtype.itemsize:
        return block.view(dtype)
    is_short = block.dtype.kind == "S" and block.itemsize <= dtype.itemsize
    return block.astype(f"S{dtype.itemsize}").view(dtype) if is_short else block


def _narrowed(wide: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    with np.errstate(all="ignore"):
        narrow = wide.astype(dtype)
    back = narrow.astype(np.float64)
    fits = (back == wide) | (np.isnan(back) & np.isnan(wide))
    if "int" not in dtype.name:
        largest = float(importlib.import_module("ml_dtypes").finfo(dtype).max)
        fits |= (abs(wide) <= largest) & np.isfinite(back)
    if not fits.all():
        raise ValueError(f"{wide[~fits].flat[0]} does not fit {dtype}")
    return narrow
