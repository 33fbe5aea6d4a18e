"""`load`."""

import contextlib
import io
import os
from typing import IO, TYPE_CHECKING, Any, Literal, cast

from . import _native
from ._archive import NpzFile
from ._files import MapMode, PathLike, blank_before, can_seek, map_array, source_of

if TYPE_CHECKING:
    from ._native import Rules

_MAP_MODES: dict[str, MapMode] = {
    "r": "r",
    "readonly": "r",
    "r+": "r+",
    "readwrite": "r+",
    "c": "c",
    "copyonwrite": "c",
}


def load(
    file: PathLike | IO[bytes],
    mmap_mode: MapMode | None = None,
    allow_pickle: bool | None = None,
    fix_imports: bool = True,
    encoding: Literal["ASCII", "latin1", "bytes"] = "ASCII",
    *,
    max_header_size: int = 10000,
    max_bytes: int | None = None,
    keep_state: bool = False,
) -> Any:
    """Loads an `.npy` file, an `.npz` archive or a pickle, as `np.load` does, but runs no code.

    Parameters
    ----------
    file
        A path, or a binary file object, which need not be able to seek.
    mmap_mode
        Maps the file instead of reading it. `"r"` and `"c"` also map an archive's stored members.
    allow_pickle
        `False` refuses objects. Otherwise they load, if their classes are known to hold plain data.
    fix_imports
        Has no effect, since nothing that a file names is imported.
    encoding
        How to read the strings of Python 2.
    max_header_size
        The longest header to accept, unless `allow_pickle` is true.
    max_bytes
        The most that may be read from a file that you do not trust.
    keep_state
        Gives an inert `Instance` for an unknown class, in place of an error.

    Returns
    -------
    An array, an `NpzFile` for an archive, or the value of a bare pickle.
    """
    if encoding not in ("ASCII", "latin1", "bytes"):
        raise ValueError("encoding must be 'ASCII', 'latin1', or 'bytes'")
    rules: Rules = (
        allow_pickle is None or bool(allow_pickle),
        None if allow_pickle else max_header_size,
        max_bytes,
        encoding,
        keep_state,
    )
    if type(file) is not str:
        if hasattr(file, "read"):
            return _load_object(cast(IO[bytes], file), rules, bool(mmap_mode))
        file = os.fsdecode(file)
    if mmap_mode:
        if mmap_mode not in _MAP_MODES:
            raise ValueError(f"mmap_mode must be 'r', 'r+' or 'c', not {mmap_mode!r}")
        return _map(file, _MAP_MODES[mmap_mode], rules)
    loaded = _native.load_path(file, rules)
    return NpzFile(loaded, file) if type(loaded) is _native.Archive else loaded


def _load_object(file: IO[bytes], rules: "Rules", is_mapped: bool) -> Any:
    loaded = _native.load_stream(file, rules)
    is_other = type(loaded) is _native.OtherFile
    if is_mapped and not (is_other and loaded.is_archive):
        raise ValueError("only a path can be mapped, not a file object")
    if not is_other:
        return loaded
    if can_seek(file):
        start = file.tell() - len(loaded.head)
    else:
        file, start = io.BytesIO(loaded.head + file.read()), 0
    if loaded.is_archive:
        return NpzFile(_native.Archive(blank_before(start, source_of(file)), rules), file)
    value, end = _native.load_source(source_of(file, start), rules)
    file.seek(start + end)
    return value


def _map(path: str, mode: MapMode, rules: "Rules") -> Any:
    """The header and the map come from one open file, since another may take its name."""
    with contextlib.ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(open(path, "rb"))
        place = _native.locate(source_of(file), rules)
        if place is not None and mode == "r+":
            file = stack.enter_context(open(path, "r+b"))
            place = _native.locate(source_of(file), rules)
        if place is not None:
            return map_array(file, place, mode)
        file.seek(0)
        other = _native.load_stream(file, rules)
        if not other.is_archive:
            return _native.load_source(source_of(file), rules)[0]
        archive = _native.Archive(source_of(file), rules)
        stack.pop_all()
        # A member that was changed in place would fail its CRC, so `r+` gives copies, as in NumPy.
        return NpzFile(archive, path, file, None if mode == "r+" else mode)
