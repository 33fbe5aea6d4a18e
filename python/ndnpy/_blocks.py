"""What is assigned or appended to a file, as an array for the crate to convert."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _dtypes, _native
from ._save import refuse_masked


def as_block(value: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Numbers and text keep their own dtype, so that the crate sees any that do not fit `dtype`."""
    refuse_masked(value)
    # Only the dtype tells what a tuple, the text of a date or an empty list stands for.
    if not hasattr(value, "dtype") and dtype.kind in "VMm":
        return np.asarray(value, dtype)
    block = np.asarray(value)
    is_from_a_package = 2 in (dtype.isbuiltin, block.dtype.isbuiltin)
    if block.dtype.hasobject and dtype.kind != "V":
        return as_block(block.tolist(), dtype) if _is_plain(block) else block.astype(dtype)
    if is_from_a_package or block.dtype.hasobject or block.size == 0:
        return block.astype(dtype, copy=False)
    return block


def _is_plain(objects: NDArray[Any]) -> bool:
    """Whether NumPy has a dtype for the values."""
    return not np.asarray(objects.tolist()).dtype.hasobject


def values_of(block: NDArray[Any]) -> _native.Values:
    return _native.Values(_dtypes.spell(block.dtype), block, None)
