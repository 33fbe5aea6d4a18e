"""The crate's errors as the exceptions that NumPy raises for the same causes."""

import errno
import os
import pickle
import zipfile


class DataError(pickle.UnpicklingError, ValueError):
    """A file or a value is not as it must be. For a file, NumPy raises one or the other."""


class BadZipFile(zipfile.BadZipFile, ValueError):
    """The archive or a member is damaged."""


class MemberError(KeyError, ValueError):
    """No member has this name, or a new one cannot have it."""

    def __str__(self) -> str:
        return str(self.args[0])


_BY_KIND: dict[str, type[Exception]] = {
    "Archive": BadZipFile,
    "EndOfStream": EOFError,
    "Memory": MemoryError,
    "Name": MemberError,
    "NotNpy": DataError,
    "Slice": IndexError,
    "Truncated": DataError,
    "Value": DataError,
}
_ERRNO_BY_IO_KIND = {
    "AlreadyExists": errno.EEXIST,
    "IsADirectory": errno.EISDIR,
    "NotFound": errno.ENOENT,
    "PermissionDenied": errno.EACCES,
    "TimedOut": errno.ETIMEDOUT,
}
_ADVICE = {
    "Archive": "name one of its members",
    "Csv": "if it is a table, `np.loadtxt` reads it",
    "MaxBytes": "if you trust the file, raise `max_bytes`",
    "RawData": "if it is raw data, `np.fromfile` reads it",
    "Repair": "`npy repair` saves what can be saved",
    "Unpickle": "only `ndnpy.load` reads objects",
    "WriteInPlace": "to overwrite in place instead, pass an open file",
}


def printable(text: str) -> str:
    """Text from a file must not drive the terminal that shows it."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def exception_for(
    kind: str,
    message: str,
    causes: list[str],
    hint: str | None,
    place: tuple[str | None, str | None],
    system_code: int | None,
    io_kind: str,
) -> Exception:
    path, member = place
    parts = [f"member {member!r}"] * (member is not None) + [message, *causes]
    text = printable(": ".join(parts)) + (f"; {_ADVICE[hint]}" if hint in _ADVICE else "")
    code = (system_code if os.name == "posix" else None) or _ERRNO_BY_IO_KIND.get(io_kind)
    if kind == "Io" and code is not None:
        return OSError(code, text, path)
    if path is not None:
        text = f"{printable(path)}: {text}"
    return OSError(text) if kind == "Io" else _BY_KIND.get(kind, ValueError)(text)
