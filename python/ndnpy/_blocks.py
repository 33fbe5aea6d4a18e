"""What is assigned or appended to a file, as an array whose values have not changed on the way.

NumPy's own conversions wrap integers, cut text and drop the time of a date without a word. So a
value keeps a dtype that holds it exactly, and the crate converts that, or says what does not fit.
"""

import datetime
import importlib
import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _dtypes, _native
from ._save import refuse_masked

# A list that holds only one of these gets the dtype that each item would.
_UNIFORM = {bool, float, complex, str, bytes, datetime.date, datetime.datetime}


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
    if type(value).__name__ == "DataFrame" and dtype.names is None:
        # Its own conversion takes one dtype for all columns.
        return _item_by_item([column for _, column in value.items()], dtype).T
    if isinstance(value, list | tuple) and _is_mixed(value, dtype):
        return _item_by_item(value, dtype)
    if dtype.names is not None:
        return _records(value, dtype)
    block = np.asarray(value)
    if block.size == 0:
        return np.empty(block.shape, dtype)
    if dtype.kind == "V" and not _is_from_a_package(dtype) and not block.dtype.hasobject:
        return _opaque(block, dtype)
    if _is_from_a_package(block.dtype):
        block = block.astype(np.float64)
    if _is_from_a_package(dtype):
        return _narrowed(_exactly(block, np.dtype(np.float64)), dtype)
    if block.dtype.hasobject:
        return _objects(block, dtype)
    if dtype.kind in "Mm" and block.dtype.kind in "US":
        return _parsed(block, dtype)
    if dtype.kind not in "Mm" and block.dtype.kind in "Mm" and np.isnat(block).any():
        raise ValueError(f"NaT does not fit {dtype}")
    # The crate makes no long doubles.
    return block.astype(dtype) if dtype.char in "gG" and np.can_cast(block.dtype, dtype) else block


def _is_mixed(items: list[Any] | tuple[Any, ...], dtype: np.dtype[Any]) -> bool:
    """Whether NumPy would look for a dtype that suits all the items, which may not hold them."""
    types = set(map(type, items))
    if dtype.names is not None:
        return isinstance(items, list) and not types <= {tuple}
    if types == {int}:
        return not -(2**63) <= min(items) <= max(items) < 2**63
    if len(types) > 1 or types <= _UNIFORM:
        return len(types) > 1
    dtypes = [getattr(item, "dtype", None) for item in items]
    return not all(isinstance(own, np.dtype) and own == dtypes[0] for own in dtypes)


def _item_by_item(items: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    return np.array([_exactly(item, dtype) for item in items], dtype)


def _objects(block: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    if block.ndim == 0:
        return _convertible(_plain(block.item(), dtype), dtype)
    items = list(block.flat)
    types = set(map(type, items))
    if dtype.kind == "M" and types in ({datetime.date}, {datetime.datetime}):
        return block.astype("M8")
    convert = _convertible if types in ({int}, {float}, {str}) else _item_by_item
    flat = convert(items, dtype)
    return flat.reshape(block.shape + flat.shape[1:])


def _plain(item: Any, dtype: np.dtype[Any]) -> Any:
    """A value that NumPy has a dtype for, in place of a Python object."""
    if not np.asarray(item).dtype.hasobject:
        return item
    if dtype.kind in "fcMm" and (item is None or type(item).__name__ in ("NaTType", "NAType")):
        return np.array(None, dtype)
    if dtype.kind in "Mm" and isinstance(item, datetime.date | datetime.timedelta):
        # NumPy would drop the nanoseconds of pandas' subclasses.
        if hasattr(item, "to_numpy"):
            return item.to_numpy()
        if isinstance(item, datetime.date):
            return np.datetime64(item)
        return np.int64(item // datetime.timedelta(microseconds=1)).astype("m8[us]")
    if isinstance(item, numbers.Number):
        number: Any = item
        if dtype.kind in "iub" and int(number) == number and -(2**63) <= number < 2**64:
            return int(number)
        if dtype.kind in "fc":
            rounded = float(number)
            may_round = not isinstance(item, int) and not math.isinf(rounded)
            if may_round or rounded == number:
                return rounded
    raise ValueError(f"{item!r} does not fit {dtype}")


def _parsed(texts: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    # Without a unit, NumPy takes the finest that the texts have, and wraps what that cannot reach.
    times = texts.astype(f"{dtype.kind}8")
    if dtype.kind == "m" or np.array_equal(times.astype("M8[s]"), texts.astype("M8[s]"), True):
        return times
    if texts.ndim:
        return _item_by_item(texts, dtype)
    text = texts.astype(str).item()
    if "." not in text or not text.endswith("0"):
        raise ValueError(f"{text!r} is out of the range of {times.dtype}")
    return _parsed(np.asarray(text.rstrip("0").rstrip(".")), dtype)


def _is_from_a_package(dtype: np.dtype[Any]) -> bool:
    return dtype.isbuiltin == 2


def _exactly(value: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    block = _convertible(value, dtype)
    return block if block.dtype == dtype else values_of(block).cast(_dtypes.spell(dtype))


def _records(value: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    names = dtype.names or ()
    given = getattr(getattr(value, "dtype", None), "names", None)
    if given not in (None, names):
        raise ValueError(f"the fields are {given}, but the file's are {names}")
    if given is None and isinstance(value, np.ndarray | np.generic):
        if value.size and not value.dtype.hasobject:
            raise ValueError(f"records are tuples or have fields, but this is {value.dtype}")
        return _convertible(value.tolist(), dtype)
    table = np.asarray(value, None if given else [(name, object) for name in names])
    records = np.zeros(table.shape, dtype)
    for name in names if table.size else ():
        values = table[name] if given else table[name].tolist()
        column = _exactly(values, dtype[name].base)
        refuse_masked(values, column.ndim)
        # One value may stand for all of a field that is an array.
        missing = range(table.ndim, table.ndim + records[name].ndim - column.ndim)
        records[name] = np.expand_dims(column, tuple(missing))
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
