"""The mapping that `load` gives for an archive."""

import functools
import zipfile
from typing import IO, Any

import numpy as np

from . import _native
from ._errors import printable
from ._files import MapMode, map_array


class NpzFile(np.lib.npyio.NpzFile):
    """The members of an archive by name, each read when it is asked for.

    It is used as NumPy's class is, but threads and forked workers can share it.
    """

    _archive: _native.Archive | None = None
    fid: IO[Any] | None = None

    def __init__(
        self,
        archive: _native.Archive,
        origin: str | IO[bytes],
        own_file: IO[bytes] | None = None,
        mmap_mode: MapMode | None = None,
    ) -> None:
        self._archive, self._origin, self.fid, self._mmap_mode = (
            archive,
            origin,
            own_file,
            mmap_mode,
        )
        self.files = archive.names()

    def _opened(self) -> _native.Archive:
        if (archive := self._archive) is None:
            raise ValueError("the archive is closed")
        return archive

    def __getitem__(self, key: str) -> Any:
        archive = self._opened()
        if key not in archive:
            raise KeyError(f"{key} is not a file in the archive")
        if self._mmap_mode and self.fid:
            place = archive.locate(key)
            if place is not None and 0 not in place[0][1]:
                return map_array(self.fid, place, self._mmap_mode)
        return archive.load(key)

    def __contains__(self, key: object) -> bool:
        return key in (self.files if self._archive is None else self._archive)

    def close(self) -> None:
        """Closes the file, unless the caller has opened it. Arrays that were read stay valid."""
        self._archive = None
        if self.fid is not None:
            self.fid.close()
        if "zip" in vars(self):
            vars(self).pop("zip").close()

    @functools.cached_property
    def zip(self) -> zipfile.ZipFile:  # type: ignore[override]
        """The archive as Python's `zipfile` sees it, opened on first use."""
        self._opened()
        return zipfile.ZipFile(self._origin)

    @property
    def f(self) -> Any:  # type: ignore[override]
        """The members as attributes."""
        return _Attributes(self)

    def __repr__(self) -> str:
        name = self._origin if isinstance(self._origin, str) else "object"
        keys = ", ".join(self.files[:5]) + "..." * (len(self.files) > 5)
        return f"NpzFile {name!r} with keys: {printable(keys)}"


class _Attributes:
    def __init__(self, archive: NpzFile) -> None:
        self.__archive = archive

    def __getattr__(self, name: str) -> Any:
        if name not in self.__archive:
            raise AttributeError(name)
        return self.__archive[name]

    def __dir__(self) -> list[str]:
        return self.__archive.files
