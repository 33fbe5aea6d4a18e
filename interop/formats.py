"""Checks the command against NumPy and the libraries of other formats. `.ci/formats` runs it.

The argument is the path of `npy`.
"""

import io
import json
import os
import pty
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import other_formats
from format_comparison import check_equal, run

NPY = Path(sys.argv[1]).resolve()


def npy(*arguments: object) -> str:
    command = [str(NPY), *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def check_formats() -> None:
    """These arrays are large enough to be decoded in parts."""
    warnings.simplefilter("ignore")
    for file, write in other_formats.writers((5, 301, 602)).items():
        write(Path(file))
        arrays = other_formats.answers(Path(file))
        listing = json.loads(run(NPY, "info", file, "--json").stdout)
        names = [one["name"] for one in listing if one.get("error") is None]
        if file.endswith(".grib2"):
            arrays = dict(zip(names, arrays.values(), strict=True))
        assert sorted(names) == sorted(arrays), (file, names)
        for name, theirs in arrays.items():
            npy("convert", file, "out.npy", "--member", name)
            check_equal(np.load("out.npy"), theirs, (file, name))
            if np.ndim(theirs) == 3:
                npy("convert", file, "out.npy", "--member", name, "--slice", "::-2, 7:, ::5")
                check_equal(np.load("out.npy"), theirs[::-2, 7:, ::5], (file, name))
    npy("convert", "model.safetensors", "model.npz")
    npy("convert", "model.npz", "copy.safetensors", "--assume", "bfloat16")
    assert Path("copy.safetensors").read_bytes() == Path("model.safetensors").read_bytes()


@np.errstate(invalid="ignore")
def check_csv() -> None:
    bits = np.random.default_rng(0).integers(0, 2**64, (20_000, 3), "u8")
    for array in [bits.view("f8"), bits.view("f4"), bits.view("f2")[:, 0]]:
        np.save("in.npy", array)
        npy("convert", "in.npy", "out.csv")
        check_equal(np.loadtxt("out.csv", delimiter=","), array.astype("f8"), "written")
        np.savetxt("in.csv", array, header="made by savetxt")
        npy("convert", "in.csv", "out.npy")
        check_equal(np.load("out.npy"), np.loadtxt("in.csv"), "read")


def check_concat() -> None:
    shape = (3, 301, 602)
    joins: list[tuple[list[str], Any]] = [([], np.concatenate), (["--stack"], np.stack)]
    for dtypes in [("f8", ">f8", "f8"), ("u1", "i1", "?"), ("i2", "f2", "f4"), ("i4", "c8", "f4")]:
        parts = [other_formats.values(shape, dtype) for dtype in dtypes]
        np.save("0.npy", parts[0])
        np.save("1.npy", np.asfortranarray(parts[1]))
        np.savez_compressed("2.npz", parts[2])
        for axis in [0, 1, -1]:
            for flags, join in joins:
                npy(
                    "concat",
                    "0.npy",
                    "1.npy",
                    "2.npz",
                    "out.npy",
                    "--force",
                    "--axis",
                    axis,
                    *flags,
                )
                check_equal(np.load("out.npy"), join(parts, axis), (dtypes, axis, flags))


def check_statistics() -> None:
    array = 1e6 + other_formats.values((4, 300, 500), "f8")
    array[array > 1e6 + 200] = np.nan
    functions: dict[str, Any] = {
        "min": np.nanmin,
        "max": np.nanmax,
        "mean": np.nanmean,
        "std": np.nanstd,
    }
    for order in [array, np.asfortranarray(array)]:
        np.save("in.npy", order)
        for axis in [None, 0, 1, -1]:
            flags = [] if axis is None else ["--axis", axis]
            ours = json.loads(npy("show", "in.npy", "--stats", "--json", *flags))
            np.testing.assert_array_equal(ours["nan"], np.isnan(array).sum(axis))
            for key, function in functions.items():
                np.testing.assert_allclose(
                    np.array(ours[key], "f8"), function(array, axis), 1e-8, 1e-8
                )


def check_printing() -> None:
    halves = np.arange(2**16, dtype="u2").view("f2")
    powers = np.ldexp(np.float32(1), np.arange(-149, 128))
    edges = [np.array([1e-4], "f4"), np.array([1e-4, 0.1], "f2"), np.array([2**-6], "f2")]
    for array in [halves, powers, other_formats.values((40, 30), "f8"), *edges]:
        np.save("in.npy", array)
        for precision in [0, 3, 8]:
            with np.printoptions(threshold=sys.maxsize, precision=precision):
                ours = npy("show", "in.npy", "--all", "--precision", precision)
                assert ours == f"{array}\n", (array.dtype, array.shape, precision)
    scalars = [*halves[::7], *powers, *np.ldexp(np.float16(1), np.arange(-24, 16)), edges[0][0]]
    series = io.BytesIO()
    for scalar in scalars:
        np.save(series, scalar)
    Path("in.npy").write_bytes(series.getvalue())
    for ours, scalar in zip(npy("show", "in.npy").splitlines()[1::3], scalars, strict=True):
        assert ours == str(scalar), (ours, scalar)


def on_terminal(*arguments: str) -> bytes:
    """What the command writes to a pseudo-terminal."""
    ours, theirs = pty.openpty()
    environment = {"TERM": "xterm-256color"}
    with subprocess.Popen(
        [NPY, *arguments], stdout=theirs, stderr=theirs, env=environment
    ) as process:
        os.close(theirs)
        output = b""
        try:
            while part := os.read(ours, 1 << 16):
                output += part
        except OSError:
            # This is how Linux tells that the other side has closed.
            pass
    os.close(ours)
    assert process.returncode == 0, output
    return output


def check_terminal() -> None:
    np.save("long.npy", np.zeros(80 << 20, "u1"))
    np.save("short.npy", np.eye(3))
    for line in ["convert long.npy out.npy", "concat long.npy long.npy joined.npy"]:
        shown = on_terminal(*line.split())
        assert b"0.00 MiB" in shown and shown.endswith(b"\x1b[2K"), shown
    assert on_terminal("check", "long.npy").endswith(b"\x1b[2Kok: long.npy\r\n")
    assert on_terminal("convert", "short.npy", "out.npy") == b""
    piped = subprocess.run([NPY, "convert", "long.npy", "out.npy"], capture_output=True, check=True)
    assert piped.stderr == b""
    assert b"\x1b[38;2;" in on_terminal("plot", "short.npy")


if __name__ == "__main__":
    checks = [check_formats, check_csv, check_concat, check_statistics, check_printing]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for check in [*checks, check_terminal]:
            check()
            print(f"{check.__name__}: ok", flush=True)
