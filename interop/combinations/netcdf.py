"""NetCDF: each version, with the attributes that scale and mask values in any combination."""

from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

from .choices import INTEGERS, Choices

SUFFIX = ".nc"
VERSIONS = ["3_CLASSIC", "3_64BIT_OFFSET", "3_64BIT_DATA", "4_CLASSIC", "4", "4"]
CLASSIC_TYPES = ["i1", "i2", "i4", "f4", "f8"]


def attributes(choose: Choices, stored: Any) -> dict[str, Any]:
    some = np.sort(choose.numpy().choice(stored.ravel(), 2))
    float_type = choose.choice([np.float32, np.float64])
    options = {
        "scale_factor": float_type(choose.choice([0.1, 2.0, -1e-3])),
        "add_offset": choose.choice([float_type, np.float32])(273.15),
        "missing_value": some[: choose.randint(1, 2)],
        "valid_range": some,
        "valid_min": some[0],
        "valid_max": some[1],
        "units": choose.choice(["days since 1850-01-01", "°C", ""]),
    }
    if stored.dtype.kind == "i":
        options["_Unsigned"] = "true"
    return {name: value for name, value in options.items() if choose.chance(0.2)}


def add_variable(choose: Choices, group: Any, name: str, lens: dict[str, int]) -> None:
    version = group.data_model
    is_wide = version in ["NETCDF4", "NETCDF3_64BIT_DATA"]
    dtype = np.dtype(choose.choice([*INTEGERS, "f4", "f8"] if is_wide else CLASSIC_TYPES))
    axes = [axis for axis in lens if choose.chance()]
    # A variable may end before its unlimited dimension does.
    shape = tuple(choose.randint(1, lens[axis]) if axis == "t" else lens[axis] for axis in axes)
    if choose.chance(0.1):
        is_string = version == "NETCDF4" and choose.chance()
        texts = choose.texts(shape, 5, "aé ") if is_string else choose.texts(shape, 1).astype("S1")
        variable = group.createVariable(name, str if is_string else "S1", axes)
        variable[tuple(map(slice, shape)) or ...] = texts.astype(object) if is_string else texts
        return
    stored, options = choose.numbers(shape, dtype), dict[str, Any]()
    if dtype.kind in "iu" and dtype.itemsize == 8:
        # Larger ones are refused if one is missing, which a fixture shows.
        stored = np.asarray(np.abs(stored >> 12), dtype)
    if version.startswith("NETCDF4"):
        options["endian"] = choose.choice(["little", "big"])
        dtype = dtype.newbyteorder(options["endian"])
        if axes and choose.chance():
            options["compression"] = choose.choice([None, "zlib", "zlib", "zstd", "bzip2"])
            options |= {"shuffle": choose.chance(), "fletcher32": choose.chance()}
            options["chunksizes"] = [choose.randint(1, lens[axis]) for axis in axes]
    fill = choose.choice([None, None, stored.flat[0]])
    variable = group.createVariable(name, dtype, axes, fill_value=fill, **options)
    variable.set_auto_maskandscale(False)
    if choose.chance(0.9):
        variable[tuple(map(slice, shape)) or ...] = stored
    variable.setncatts(attributes(choose, stored))


def write(path: Path, choose: Choices) -> None:
    version: Any = f"NETCDF{choose.choice(VERSIONS)}"
    lens = {name: choose.randint(1, 9) for name in "tzyx"}
    with netCDF4.Dataset(path, "w", format=version) as file:
        file.setncatts({"title": "a run", "levels": choose.numbers((3,), "f4")})
        for name, length in lens.items():
            file.createDimension(name, None if name == "t" else length)
        if choose.chance():
            file.createVariable("x", "f8", "x")[:] = choose.numbers((lens["x"],), "f8")
        groups: list[Any] = [file]
        if version == "NETCDF4":
            groups += [file.createGroup("inner"), file.createGroup("inner/most")]
        # The records of a classic file are not padded if it has only one such variable.
        for number in range(choose.choice([2, 25, 25])):
            add_variable(choose, choose.choice(groups), f"v{number}", lens)
