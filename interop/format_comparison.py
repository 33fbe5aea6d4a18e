"""Compares the command with a format's own library on whole files.

As a script it counts the files that are read wholly right:

    PYTHONPATH=fixtures python interop/format_comparison.py target/debug/npy FILE...
"""

import json
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import format_answers
import format_attributes
import numpy as np


def check_equal(ours: Any, theirs: Any, name: object) -> None:
    rtol = 0.0
    if isinstance(theirs, format_answers.Near):
        theirs, rtol = theirs.values, theirs.rtol
    theirs = np.asarray(theirs)
    assert ours.shape == theirs.shape, (name, ours.shape, theirs.shape)
    if theirs.dtype.names:
        # HDF5 may list fields in any order, but NPY only by their offsets.
        by_offset = sorted(theirs.dtype.names, key=lambda one: theirs.dtype.fields[one][1])
        assert list(ours.dtype.names or []) == by_offset, (name, ours.dtype, theirs.dtype)
        for one in by_offset:
            check_equal(ours[one], theirs[one], (name, one))
        return
    assert ours.dtype.kind == theirs.dtype.kind, (name, ours.dtype, theirs.dtype)
    is_as_wide = ours.dtype.itemsize == theirs.dtype.itemsize
    assert is_as_wide or ours.dtype.kind == "U", (name, ours.dtype, theirs.dtype)
    if ours.dtype.kind == "V":
        assert ours.tobytes() == theirs.tobytes(), name
    elif rtol:
        # A value near zero is the difference of two larger ones.
        atol = rtol * np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
        np.testing.assert_allclose(ours, theirs, rtol, atol, err_msg=str(name))
    else:
        np.testing.assert_array_equal(ours, theirs, str(name))


@dataclass
class Outcome:
    """What became of each array of a file."""

    right: list[str] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)
    wrong: dict[str, str] = field(default_factory=dict)
    # The command reads these, but the library has no answer to compare with.
    unchecked: list[str] = field(default_factory=list)


def run(npy: Path, *arguments: object) -> subprocess.CompletedProcess[str]:
    command = [str(npy), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode in [0, 2] and "panicked" not in done.stderr, (command, done.stderr)
    return done


def converted(npy: Path, path: Path, names: list[str]) -> dict[str, Any]:
    """Each array, or the message that refuses it."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "out.npz"
        done = run(npy, "convert", path, out, *[f"--member={name}" for name in names])
        if done.returncode == 0:
            with np.load(out, max_header_size=1 << 24) as arrays:
                return {name: arrays[f"{name}.npy"] for name in names}
    if len(names) == 1:
        return {names[0]: done.stderr.strip()}
    half = len(names) // 2
    return converted(npy, path, names[:half]) | converted(npy, path, names[half:])


def compare(npy: Path, path: Path, theirs: format_answers.Arrays) -> Outcome:
    done = run(npy, "info", path, "--json")
    listing = json.loads(done.stdout or "[]")
    if done.returncode != 0 and not listing:
        return Outcome(refused={"": done.stderr.strip()})
    ours = {one["name"]: one.get("error") for one in listing}
    names = [name for name, error in ours.items() if error is None]
    for start in range(0, len(names), 2000):
        ours |= converted(npy, path, names[start : start + 2000])
    if format_answers.kind_of(path) == "grib":
        ours = {str(number): array for number, array in enumerate(ours.values())}
    outcome = Outcome(wrong={name: "it is not listed" for name in theirs if name not in ours})
    for name, array in ours.items():
        if isinstance(array, str):
            outcome.refused[name] = array
        elif name not in theirs:
            outcome.wrong[name] = "the library does not list it"
        elif theirs[name] is None:
            outcome.unchecked.append(name)
        else:
            try:
                check_equal(array, theirs[name], name)
                outcome.right.append(name)
            except AssertionError as error:
                outcome.wrong[name] = " ".join(str(error).split())[:400]
    attributes = json.loads(run(npy, "info", path, "--attrs", "--json").stdout)[0]["attributes"]
    if format_answers.kind_of(path) == "grib":
        attributes = {str(number): attributes[one["name"]] for number, one in enumerate(listing)}
    outcome.wrong |= format_attributes.differences(path, attributes)
    return outcome


def count(npy: Path, paths: list[Path]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for path in paths:
        try:
            theirs = format_answers.read(path)
        except Exception as error:  # Each library fails in ways of its own.
            print(f"{path}: its own library fails: {error!r}")
            counts["unread by the library"] += 1
            continue
        outcome = compare(npy, path, theirs)
        unchecked = dict.fromkeys(outcome.unchecked, "")
        faults = {"wrong": outcome.wrong, "refused": outcome.refused, "unchecked": unchecked}
        verdict = next((kind for kind, names in faults.items() if names), "right")
        counts[verdict] += 1
        if names := faults.get(verdict):
            print(f"{path}: {len(names)} of {len(theirs)} {verdict}:", *next(iter(names.items())))
    return counts


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(dict(count(Path(sys.argv[1]).resolve(), [Path(name) for name in sys.argv[2:]])))
