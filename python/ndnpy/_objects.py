"""The classes whose instances `load` makes again.

The crate reads a pickle as inert data. A class that it names is only ever a key of the tables here,
whose functions call public constructors on plain values.
"""

import argparse
import builtins
import collections
import datetime
import decimal
import fractions
import functools
import importlib
import os
import pathlib
import types
import zoneinfo
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _dtypes
from ._errors import DataError


@dataclass(eq=False)
class Instance:
    """What was pickled of an instance whose class is unknown, from `load(..., keep_state=True)`.

    Attributes
    ----------
    class_name
        The name of the class, with its module.
    state
        Usually a dict of the instance's attributes. For a subclass of a dict, a list or an array,
        it is that value. It is `...` where instances refer to each other without end.
    attributes
        What such a subclass holds besides, or `None`.
    """

    class_name: str
    state: Any
    attributes: Any = None


def _object_array(parts: tuple[Any, np.dtype[Any], bool]) -> Any:
    items, dtype, fortran = parts
    if dtype != items.dtype:
        items = np.fromiter(items.flat, dtype, items.size).reshape(items.shape)
    return items.copy("F") if fortran else items


def _string_dtype(options: tuple[Any, ...]) -> Any:
    return np.dtypes.StringDType(**dict(zip(("coerce", "na_object"), options, strict=False)))


def _default_dict(parts: tuple[tuple[Any, ...], dict[Any, Any]]) -> Any:
    arguments, entries = parts
    return collections.defaultdict(arguments[0] if arguments else None, entries)


def _with_attributes(instance: Any, attributes: dict[str, Any]) -> Any:
    vars(instance).update(attributes)
    return instance


def _masked(parts: dict[str, Any]) -> Any:
    return np.ma.MaskedArray(parts["data"], parts["mask"], fill_value=parts["fill_value"])


def _sparse(name: str, parts: dict[str, Any]) -> Any:
    arrays = [part for key, part in parts.items() if key not in ("format", "shape")]
    matrix = getattr(importlib.import_module("scipy.sparse"), name)(tuple(arrays), parts["shape"])
    # SciPy trusts its indices, so one that is out of range would corrupt memory later.
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return matrix


def _pandas() -> Any:
    return importlib.import_module("pandas")


_POSIX_PATH, _WINDOWS_PATH = (
    (pathlib.PurePosixPath, pathlib.Path)
    if os.name == "nt"
    else (pathlib.Path, pathlib.PureWindowsPath)
)
_SPARSE = [
    f"{form}_{kind}" for form in ("csr", "csc", "bsr", "dia", "coo") for kind in ("matrix", "array")
]
_FROM_VALUE: dict[str, Callable[[Any], Any]] = {
    "argparse.Namespace": lambda entries: _with_attributes(argparse.Namespace(), entries),
    "builtins.bytearray": bytearray,
    "builtins.frozenset": frozenset,
    "builtins.str": lambda text: "".join(map(chr, text.reshape(1).view(np.uint32).tolist())),
    "collections.Counter": collections.Counter,
    "collections.OrderedDict": collections.OrderedDict,
    "collections.defaultdict": _default_dict,
    "decimal.Decimal": decimal.Decimal,
    "numpy.dtype": _dtypes.parse,
    "numpy.dtypes.StringDType": _string_dtype,
    "numpy.ma.MaskedArray": _masked,
    "numpy.matrix": lambda array: array.view(np.matrix),
    "numpy.memmap": lambda array: array,
    "numpy.ndarray": _object_array,
    "numpy.rec.recarray": lambda array: array.view(np.recarray),
    "numpy.recarray": lambda array: array.view(np.recarray),
    "numpy.void": lambda array: array[()],
    "pandas.NA": lambda _: _pandas().NA,
    "pandas.NaT": lambda _: _pandas().NaT,
    "pandas.Timedelta": lambda span: _pandas().Timedelta(span),
    "pandas.Timestamp": lambda instant: _pandas().Timestamp(instant),
    "pathlib.PosixPath": _POSIX_PATH,
    "pathlib.PurePosixPath": pathlib.PurePosixPath,
    "pathlib.PureWindowsPath": pathlib.PureWindowsPath,
    "pathlib.WindowsPath": _WINDOWS_PATH,
    "types.SimpleNamespace": lambda entries: _with_attributes(types.SimpleNamespace(), entries),
    "zoneinfo.ZoneInfo": zoneinfo.ZoneInfo,
    **{f"scipy.sparse.{name}": functools.partial(_sparse, name) for name in _SPARSE},
}
_FROM_ARGUMENTS: dict[str, Callable[..., Any]] = {
    f"datetime.{name}": getattr(datetime, name)
    for name in ("date", "time", "datetime", "timedelta", "timezone")
}
# The crate has no meaning for these, and gives the arguments that were pickled.
_FROM_STATE: dict[str, Callable[[Any], Any]] = {
    "builtins.range": lambda bounds: range(*bounds),
    "builtins.slice": lambda bounds: slice(*bounds),
    "fractions.Fraction": lambda terms: fractions.Fraction(*map(int, _terms(terms))),
    "numpy.ma.core.MaskedConstant": lambda _: np.ma.masked,
}
_BUILT_IN_TYPES = "bool bytes complex dict float frozenset int list object range set str tuple"
_TYPES: dict[str, Any] = {
    **{f"builtins.{name}": getattr(builtins, name) for name in _BUILT_IN_TYPES.split()},
    **{f"numpy.{kind.__name__}": kind for kind in np.sctypeDict.values()},
    **{
        f"collections.{name}": getattr(collections, name)
        for name in ("Counter", "OrderedDict", "defaultdict", "deque")
    },
    "builtins.Ellipsis": ...,
    "builtins.long": int,
    "builtins.unicode": str,
    "builtins.xrange": range,
    "numpy.bool": np.bool_,
    "numpy.bool_": np.bool_,
}


def _terms(terms: tuple[Any, ...]) -> Any:
    """Some versions pickle a fraction as text, in which an exponent could take hours to expand."""
    return terms[0].split("/") if isinstance(terms[0], str) else terms


def _in_python3(name: str) -> str:
    return name.replace("__builtin__.", "builtins.", 1)


class Classes:
    """What the native half asks while it converts one pickle."""

    def __init__(self, encoding: str, keeps_state: bool) -> None:
        self._encoding, self._keeps_state = encoding, keeps_state

    def integer(self, digits: str) -> int:
        # `int` refuses long text.
        return int(decimal.Decimal(digits))

    def objects(self, items: list[Any], shape: list[int]) -> Any:
        return np.fromiter(items, object, len(items)).reshape(shape)

    def opaque(self, name: str) -> Instance:
        if name == "..." and not self._keeps_state:
            raise DataError("the file has a container that holds itself")
        return self._unknown(name, ...)

    def maker(self, name: str, is_known: bool) -> Callable[[Any, list[Any], Any], Any]:
        """The function that makes an instance from its value, its arguments and its attributes."""
        if name == "__builtin__.str" and is_known:
            return lambda text, *_: (
                text if self._encoding == "bytes" else text.decode(self._encoding)
            )
        if name == "builtins.type" and is_known:
            return lambda name, *_: _TYPES.get(_in_python3(name)) or self._unknown(name, None)
        name = _in_python3(name).replace("builtins.xrange", "builtins.range")
        # A time may be unknown only for its zone, which is then the class to name.
        tables = (_FROM_VALUE, ["collections.deque"]) if is_known else (_FROM_STATE,)
        if name not in _FROM_ARGUMENTS and not any(name in table for table in tables):
            self._unknown(name, None)
            return lambda value, _, attributes: Instance(name, value, attributes)
        return functools.partial(self._make, name, is_known)

    def _make(
        self, name: str, is_known: bool, value: Any, arguments: list[Any], attributes: Any
    ) -> Any:
        try:
            if not is_known:
                return _FROM_STATE[name](value)
            if name in _FROM_ARGUMENTS:
                return _FROM_ARGUMENTS[name](*arguments)
            if name == "collections.deque":
                return collections.deque(value, *arguments)
            instance = _FROM_VALUE[name](value)
            if attributes is None:
                return instance
            if name == "pandas.Timestamp":
                return instance.tz_localize("UTC").tz_convert(attributes["tz"])
            return _with_attributes(instance, attributes)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            if self._keeps_state:
                return Instance(name, value, attributes)
            raise DataError(f"the file has an invalid {name!r}: {error}") from error
        except ImportError:
            if self._keeps_state:
                return Instance(name, value, attributes)
            raise

    def _unknown(self, name: str, state: Any) -> Instance:
        if not self._keeps_state:
            raise DataError(
                f"the file needs {name!r}, and ndnpy runs no code from a file;"
                " `keep_state=True` gives what was pickled, as an inert `ndnpy.Instance`"
            )
        return Instance(name, state)
