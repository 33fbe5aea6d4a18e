"""Dtypes as text, which is how they pass to the crate and back."""

import ast
import importlib
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr


def parse(text: str) -> np.dtype[Any]:
    """`text` is the crate's own spelling of a dtype, or a name from NumPy or ml_dtypes."""
    dtype: np.dtype[Any]
    if text.startswith(("[", "(")):
        dtype = descr_to_dtype(ast.literal_eval(text))
        return dtype
    if text.isidentifier() and text not in np.sctypeDict:
        # That package adds its names to NumPy's.
        importlib.import_module("ml_dtypes")
    dtype = np.dtype(text)
    return dtype


def spell(dtype: np.dtype[Any]) -> str:
    """As NumPy does, this warns of metadata, and spells a new kind of dtype as objects."""
    if dtype.isbuiltin == 1:
        return dtype.str
    descr = dtype_to_descr(dtype)
    return descr if isinstance(descr, str) else repr(descr)


def record(fields: list[tuple[str, Any, int, str | None]], size: int) -> np.dtype[Any]:
    layout: Any = dict(
        zip(("names", "formats", "offsets", "titles"), zip(*fields, strict=True), strict=True)
    )
    dtype: np.dtype[Any] = np.dtype(layout | {"itemsize": size})
    return dtype
