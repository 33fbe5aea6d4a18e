from collections.abc import Iterable, Sequence
from typing import IO, Any, TypeAlias, final

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._files import Source
from ._locations import Remote

VERSION: str

# Whether objects are allowed, max_header_size, max_bytes, encoding and keep_state.
Rules: TypeAlias = tuple[bool, int | None, int | None, str, bool]
# The dtype, the shape, and whether the order is Fortran's.
Description: TypeAlias = tuple[DTypeLike, list[int], bool]
# An array, and the offset of its items in the file.
Place: TypeAlias = tuple[Description, int]
# An index, or the first index, a count and a step.
Take: TypeAlias = int | tuple[int, int, int]

def load_path(path: str, rules: Rules) -> Any:
    """An array, a pickled value or an `Archive`."""

def load_stream(file: IO[bytes], rules: Rules) -> Any:
    """An array, a pickled value or an `OtherFile`. No byte after the array is read."""

def load_source(source: Source, rules: Rules) -> tuple[Any, int]:
    """An array or a pickled value, and where it ends."""

def locate(source: Source, rules: Rules) -> Place | None:
    """`None` for an archive."""

def save(file: str | IO[bytes], values: Values) -> None: ...
def save_archive(
    file: str | IO[bytes], members: Iterable[tuple[str, Values]], is_compressed: bool
) -> None: ...

@final
class OtherFile:
    head: bytes
    is_archive: bool

@final
class Values:
    def __new__(cls, descr: str, array: NDArray[Any], pickle: bytes | None) -> Values: ...
    def format_version(self) -> int: ...

@final
class Archive:
    def __new__(cls, source: Source, rules: Rules) -> Archive: ...
    def __contains__(self, name: object) -> bool: ...
    def names(self) -> list[str]: ...
    def load(self, name: str) -> Any: ...
    def locate(self, name: str) -> Place | None:
        """`None` for a member that cannot be mapped."""

@final
class Dataset:
    @staticmethod
    def open_path(path: str, member: str | None) -> Dataset: ...
    @staticmethod
    def open_url(url: str, member: str | None, remote: Remote) -> Dataset: ...
    @staticmethod
    def concat(shards: Sequence[Dataset]) -> Dataset: ...
    def version(self) -> str | None: ...
    def describe(self) -> Description: ...
    def field(self, name: str) -> Dataset: ...
    def read(self, takes: list[Take] | None, rows: NDArray[np.intp] | None) -> NDArray[Any]: ...

@final
class SliceWriter:
    @staticmethod
    def create(path: str, descr: str, shape: Sequence[int], fortran: bool) -> SliceWriter: ...
    @staticmethod
    def open(path: str, descr: str) -> SliceWriter: ...
    def identity(self) -> tuple[int | None, list[int], bool]: ...
    def write(self, takes: list[Take], values: Values) -> None: ...
    def sync(self) -> None: ...

@final
class Appender:
    def __new__(cls, path: str, descr: str | None, frame_shape: Sequence[int] | None) -> Appender:
        """Without a shape, the file must exist."""
    def describe(self) -> tuple[DTypeLike, list[int]]: ...
    def count(self) -> int: ...
    def extend(self, frames: Values) -> None: ...
    def truncate(self, len: int) -> None: ...
    def flush(self) -> None: ...
    def sync(self) -> None: ...
    def close(self) -> None: ...
