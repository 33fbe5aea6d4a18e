"""Compares the command with h5py, netCDF4, astropy and ecCodes on generated files.

    PYTHONPATH=fixtures python interop/format_combinations.py target/debug/npy [FORMAT] [SEED...]

Without a format it runs all four, and without seeds those that CI uses.
"""

import shutil
import sys
import tempfile
import warnings
from pathlib import Path

import format_answers
from combinations import fits, grib, hdf5, netcdf
from combinations.choices import Choices
from format_comparison import compare

FORMATS = {"hdf5": hdf5, "netcdf": netcdf, "fits": fits, "grib": grib}
SEEDS = range(60)


def check(npy: Path, name: str, seeds: list[int]) -> bool:
    """The folder is kept if anything differs."""
    folder, right, faults = Path(tempfile.mkdtemp()), 0, 0
    for seed in seeds:
        path = folder / f"{seed}{FORMATS[name].SUFFIX}"
        FORMATS[name].write(path, Choices(seed))
        outcome = compare(npy, path, format_answers.read(path))
        unchecked = dict.fromkeys(outcome.unchecked, "the library has no answer")
        for member, why in (outcome.wrong | outcome.refused | unchecked).items():
            print(f"{path}: {member}: {why}")
            faults += 1
        right += len(outcome.right)
    print(f"{name}: {right} arrays are right, and {faults} are not", flush=True)
    if not faults:
        shutil.rmtree(folder)
    return right > 0 and not faults


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    npy, seeds = Path(sys.argv[1]).resolve(), list(map(int, sys.argv[3:] or SEEDS))
    passed = [check(npy, name, seeds) for name in sys.argv[2:3] or FORMATS]
    sys.exit(not all(passed))
