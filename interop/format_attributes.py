"""Compares what `info --attrs` shows with what each format's own library reads."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import eccodes
import format_answers
import h5py
import netCDF4
import numpy as np
from astropy.io import fits

# The name of an array or a group, the name of an attribute, and its value.
Facts = Iterator[tuple[str, str, Any]]
GRIB_ALWAYS = ["edition", "centre", "dataDate", "dataTime"]
# The command gives these in the words and the units of GRIB2's tables, in both editions.
GRIB_WORDS = ("name", "units", "valueOf", "stepUnits", "startStep", "endStep")
SECONDS = {"s": 1, "m": 60, "h": 3600, "D": 86_400}


def hdf5(path: Path) -> Facts:
    with h5py.File(path) as file:
        members = {"": file}
        file.visititems(lambda name, member: members.update({name: member}))
        for name, member in members.items():
            for key in member.attrs:
                try:
                    value = member.attrs[key]
                except (OSError, TypeError):
                    continue
                if np.asarray(value).dtype.kind in "biufSU" or h5py.check_string_dtype(
                    member.attrs.get_id(key).dtype
                ):
                    yield name, key, value


def netcdf_group(group: Any) -> Facts:
    prefix = group.path[1:]
    yield from ((prefix, key, group.getncattr(key)) for key in group.ncattrs())
    for own, variable in group.variables.items():
        name = f"{prefix}/{own}".lstrip("/")
        yield from ((name, key, variable.getncattr(key)) for key in variable.ncattrs())
        if variable.dimensions and not variable.dimensions[0].startswith("phony_dim"):
            yield name, "_ARRAY_DIMENSIONS", variable.dimensions
    for inner in group.groups.values():
        yield from netcdf_group(inner)


def netcdf(path: Path) -> Facts:
    with netCDF4.Dataset(path) as file:
        yield from netcdf_group(file)


def fits_file(path: Path) -> Facts:
    """The cards as they are stored, where a key comes only once."""
    with fits.open(path, disable_image_compression=True) as file:
        for name, hdu in format_answers.named_hdus(file).items():
            keys = [card.keyword for card in hdu.header.cards]
            for card in hdu.header.cards:
                try:
                    card.verify("exception")
                except fits.VerifyError:
                    continue
                is_plain = card.keyword not in ["COMMENT", "HISTORY", ""] and "=" in card.image
                if is_plain and keys.count(card.keyword) == 1 and not card.field_specifier:
                    yield (
                        name,
                        card.keyword,
                        None if card.value is fits.card.UNDEFINED else card.value,
                    )


def grib(path: Path, ours: dict[str, Any]) -> Facts:
    """ecCodes has hundreds of keys, so this asks for those that the command has chosen."""
    for number, message in enumerate(format_answers.messages(path)):
        name = str(number)
        own = dict.fromkeys(GRIB_ALWAYS, 0) | ours.get(name, {})
        for key, value in own.items():
            if not key.startswith(GRIB_WORDS) and eccodes.codes_is_defined(message, key):
                yield name, key, eccodes.codes_get(message, key, type(value))
        if own.get("stepUnits") in SECONDS and "endStep" in own:
            eccodes.codes_set(message, "stepUnits", "s")
            for key in ["startStep", "endStep"]:
                yield name, key, eccodes.codes_get(message, key, int) / SECONDS[own["stepUnits"]]


def is_same(ours: Any, theirs: Any, rtol: float) -> bool:
    if isinstance(theirs, list | tuple) or np.ndim(theirs):
        is_as_long = isinstance(ours, list) and len(ours) == len(theirs)
        return is_as_long and all(is_same(a, b, rtol) for a, b in zip(ours, theirs, strict=True))
    if isinstance(theirs, h5py.Empty):
        return ours is None
    if isinstance(theirs, str):
        theirs = theirs.encode(errors="surrogateescape")
    if isinstance(theirs, bytes):
        return bool(ours == theirs.decode(errors="replace"))
    if isinstance(theirs, float | np.floating) and not isinstance(ours, list | None):
        number = type(theirs)(ours)
        return (
            math.isclose(number, theirs, rel_tol=rtol) or math.isnan(number) and math.isnan(theirs)
        )
    return bool(ours == theirs)


def differences(path: Path, ours: dict[str, Any]) -> dict[str, str]:
    kind, found = format_answers.kind_of(path), {}
    readers = {"hdf5": hdf5, "netcdf": netcdf, "fits": fits_file}
    for name, key, theirs in grib(path, ours) if kind == "grib" else readers[kind](path):
        own = ours.get(name, {})
        if key not in own or not is_same(own[key], theirs, 1e-12 if kind == "grib" else 0):
            found[f"{name} attribute {key}"] = f"{own.get(key, 'nothing')!r}, not {theirs!r}"
    return found
