"""Where a lazy array's files are, and how another process finds the same ones."""

import dataclasses
import os
import re
import uuid
import weakref
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Self

from . import _native
from ._files import PathLike

_URL = re.compile(r"(https?|s3|gs|az)://", re.IGNORECASE)


@dataclass(frozen=True, repr=False)
class Remote:
    endpoint: str | None = None
    region: str | None = None
    anonymous: bool = False
    timeout: float | None = None
    retries: int | None = None
    credentials: tuple[str, str] | None = None
    token: str | None = None
    headers: tuple[tuple[str, str], ...] = ()

    def without_secrets(self) -> Self:
        endpoint = self.endpoint and _without_secrets(self.endpoint)
        return dataclasses.replace(
            self, endpoint=endpoint, credentials=None, token=None, headers=()
        )


def resolve(location: PathLike) -> str:
    """A URL stays as it is. A path becomes absolute, since the working directory may change."""
    text = os.fsdecode(location)
    # Unlike `abspath`, this keeps `..`, which a symbolic link gives another meaning.
    return text if _URL.match(text) or os.path.isabs(text) else os.path.join(os.getcwd(), text)


def _without_secrets(location: str) -> str:
    """A web address may have a password before its host, and a signature in its query."""
    if not location.lower().startswith(("http://", "https://")):
        return location
    return re.sub(r"://[^/]*@", "://", re.split("[?#]", location)[0], count=1)


# Files whose secrets were left out of a pickle, for as long as this process has them open.
_WITH_SECRETS: "weakref.WeakValueDictionary[str, Files]" = weakref.WeakValueDictionary()


class Files:
    """The shards of one array, each at one version. After unpickling, the first read opens them."""

    def __init__(self, locations: Sequence[str], member: str | None, remote: Remote) -> None:
        self.locations = tuple(map(_without_secrets, locations))
        self.member, self._remote = member, remote.without_secrets()
        shards = _open_all(locations, member, remote)
        self.versions = tuple(shard.version() for shard in shards)
        self.lengths = tuple(sum(shard.describe()[1][:1]) for shard in shards)
        self._joined: _native.Dataset | None = _join(shards)
        self._secrets_id = None
        if self.locations != tuple(locations) or self._remote != remote:
            self._secrets_id = uuid.uuid4().hex
            _WITH_SECRETS[self._secrets_id] = self

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_joined": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._secrets_id and (original := _WITH_SECRETS.get(self._secrets_id)):
            self._joined = original._joined

    def joined(self) -> _native.Dataset:
        # Threads that meet here each open the files, which is harmless. A lock would not outlive a
        # fork.
        if self._joined is None:
            try:
                self._joined = self._open_again()
            except OSError as error:
                if self._secrets_id:
                    error.add_note(
                        "Credentials, headers and a URL's query are never pickled. Give this "
                        "process credentials in its environment, or have it call `ndnpy.open`."
                    )
                raise
        return self._joined

    def _open_again(self) -> _native.Dataset:
        shards = _open_all(self.locations, self.member, self._remote)
        for location, version, shard in zip(self.locations, self.versions, shards, strict=True):
            if version is None or shard.version() != version:
                raise OSError(f"{location!r} was changed or replaced after it was opened")
        return _join(shards)


def _open_all(
    locations: Sequence[str], member: str | None, remote: Remote
) -> list[_native.Dataset]:
    def open_one(location: str) -> _native.Dataset:
        if _URL.match(location):
            return _native.Dataset.open_url(location, member, remote)
        return _native.Dataset.open_path(location, member)

    # Opening mostly waits, for a server or a disk.
    if len(locations) < (2 if _URL.match(locations[0]) else 256):
        return [open_one(location) for location in locations]
    pool = ThreadPoolExecutor(16)
    try:
        return list(pool.map(open_one, locations))
    finally:
        # After Ctrl-C or an error, a silent server must not keep the caller waiting.
        pool.shutdown(wait=False, cancel_futures=True)


def _join(shards: list[_native.Dataset]) -> _native.Dataset:
    return shards[0] if len(shards) == 1 else _native.Dataset.concat(shards)
