"""File objects as sources that are read by offset, and as maps."""

import io
import os
import threading
from collections.abc import Callable
from typing import IO, TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from ._native import Place

PathLike: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
MapMode: TypeAlias = Literal["r", "r+", "c"]


class Source(NamedTuple):
    size: int
    # It takes an offset and a count, and may give fewer bytes.
    read_at: Callable[[int, int], bytes]


def can_seek(file: IO[bytes]) -> bool:
    return file.seekable() if hasattr(file, "seekable") else hasattr(file, "seek")


def source_of(file: IO[bytes], start: int = 0) -> Source:
    """The bytes of `file` from `start` on."""
    is_buffered = type(file) in (io.BufferedReader, io.BufferedRandom)
    raw = getattr(file, "raw", None) if is_buffered else file
    file.seek(0, os.SEEK_END)
    size = max(file.tell() - start, 0)
    if type(raw) is io.FileIO and hasattr(os, "pread"):
        # Forked workers share the file's position, so these reads must not use it.
        file.flush()
        return Source(size, lambda offset, count: os.pread(file.fileno(), count, start + offset))
    turn = threading.Lock()

    def read_at(offset: int, count: int) -> bytes:
        with turn:
            file.seek(start + offset)
            return file.read(count)

    return Source(size, read_at)


def blank_before(start: int, source: Source) -> Source:
    """Hides what precedes an archive, whose offsets may still count from the start of the file."""

    def read_at(offset: int, count: int) -> bytes:
        return (
            source.read_at(offset, count) if offset >= start else bytes(min(count, start - offset))
        )

    return Source(source.size, read_at)


def map_array(file: IO[bytes], place: "Place", mode: MapMode) -> np.memmap[Any, Any]:
    (dtype, shape, fortran), offset = place
    return np.memmap(file, np.dtype(dtype), mode, offset, tuple(shape), "F" if fortran else "C")
