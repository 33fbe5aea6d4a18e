"""The checks that `check.py` runs, once NumPy is installed."""

import io
import json
import subprocess
import sys
import tempfile
import warnings
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import objects
import rescue
import scipy.sparse
from cases import NUMBERS, periodic_arrays, pick, random_array, typical_arrays, zeros
from environment import ROOT, install

RANDOM_CASES = 4000
MOST_HEADER = 1 << 24

Check = tuple[str, Callable[[], None]]


def build() -> dict[str, str]:
    """Builds the Rust programs, and returns the path of each."""
    targets = ["--bin", "npy", "--example", "interop", "--example", "sparse"]
    command = ["cargo", "build", "--profile", "test", "--workspace", "--all-features", *targets]
    output = subprocess.check_output([*command, "--quiet", "--message-format", "json"], cwd=ROOT)
    messages = [json.loads(line) for line in output.splitlines()]
    return {m["target"]["name"]: m["executable"] for m in messages if m.get("executable")}


PROGRAMS = build()
HELPER = subprocess.Popen(
    [PROGRAMS["interop"]], stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
)


def ndnpy(job: dict[str, Any]) -> None:
    assert HELPER.stdin and HELPER.stdout
    print(json.dumps(job, default=str), file=HELPER.stdin, flush=True)
    error = json.loads(HELPER.stdout.readline())
    assert error is None, error


def npy(*arguments: Any) -> subprocess.CompletedProcess[str]:
    return subprocess.run([PROGRAMS["npy"], *arguments], capture_output=True, encoding="utf-8")


def saved(array: Any, byte_order: str = "<", order: str | None = None) -> bytes:
    """What NumPy writes for the array in this byte order and memory order."""
    is_fortran = array.flags.f_contiguous and not array.flags.c_contiguous
    dtype = array.dtype.newbyteorder(byte_order)
    converted = zeros(array.shape, dtype, order or ("F" if is_fortran else "C"))
    converted[...] = array
    file = io.BytesIO()
    np.save(file, converted)
    return file.getvalue()


def round_trip(seed: int, folder: Path) -> None:
    rng = np.random.default_rng(seed)
    array = random_array(rng)
    job: dict[str, Any] = {"byte_order": pick(rng, "<>"), "order": pick(rng, "CF")}
    job |= {"from": folder / pick(rng, ["in.npy", "in.npz"]), "deflate": rng.random() < 0.5}
    job |= {"to": folder / pick(rng, ["out.npy", "out.npz"]), "stream": rng.random() < 0.5}
    if job["from"].suffix == ".npy":
        np.save(job["from"], array)
    else:
        pick(rng, [np.savez, np.savez_compressed])(job["from"], x=array)
        job["member"] = "x"
    if array.dtype.names and rng.random() < 0.3:
        job["field"] = pick(rng, array.dtype.names)
        array = array[job["field"]]
    if array.ndim and rng.random() < 0.3:
        job["steps"] = [pick(rng, [1, -1, 2, -3]) for _ in array.shape]
        array = array[tuple(slice(None, None, step) for step in job["steps"])]
    if array.dtype.str[1:] in NUMBERS and rng.random() < 0.4:
        # From a float to an integer, most random values are undefined in NumPy.
        job["as"] = pick(rng, NUMBERS if array.dtype.kind in "biu" else ["b1", *NUMBERS[9:]])
        array = array.astype(job["as"])

    ndnpy(job)
    if job["to"].suffix == ".npy":
        written = job["to"].read_bytes()
    else:
        with np.load(job["to"], max_header_size=MOST_HEADER) as archive:
            assert archive["x"].shape == array.shape
            written = archive.zip.read("x.npy")
    wanted = saved(array, job["byte_order"], job["order"])
    if "as" in job and written != wanted:
        # A cast may give another NaN than NumPy's.
        assert written[:128] == wanted[:128], job
        np.testing.assert_array_equal(np.load(io.BytesIO(written)), array)
    else:
        assert written == wanted, (job, array.dtype)


def special_floats(folder: Path) -> None:
    values = np.random.default_rng(0).standard_normal(1000).astype(np.longdouble) / 3
    cases: list[tuple[Any, str, Any]] = [
        (values.astype(ml_dtypes.bfloat16), "bfloat16", ml_dtypes.bfloat16),
        (values.astype("f4"), "bfloat16", ml_dtypes.bfloat16),
        (np.arange(1 << 16, dtype="u2").view("f2"), "f4", "f4"),
    ]
    if np.finfo(np.longdouble).nmant == 63:
        cases += [(values, "f8", "f8"), (values * 1j + 1, "c16", "c16")]
    for array, code, dtype in cases:
        np.save(folder / "in.npy", array)
        np.save(folder / "wanted.npy", array.astype(dtype))
        ndnpy({"from": folder / "in.npy", "to": folder / "out.npy", "as": code})
        assert (folder / "out.npy").read_bytes() == (folder / "wanted.npy").read_bytes(), code


def sparse_matrix(folder: Path) -> None:
    matrix = scipy.sparse.random(50, 70, 0.1, "csr", rng=0)
    scipy.sparse.save_npz(folder / "in.npz", matrix)
    command = [PROGRAMS["sparse"], str(folder / "in.npz"), str(folder / "out.npz")]
    subprocess.run(command, check=True, capture_output=True)
    doubled = scipy.sparse.load_npz(folder / "out.npz")
    assert doubled.format == "csr" and np.array_equal(doubled.toarray(), 2 * matrix.toarray())


def command_slices(folder: Path) -> None:
    rng, array = np.random.default_rng(0), np.arange(60).reshape(3, 4, 5)
    np.save(folder / "in.npy", array)
    for _ in range(200):
        bounds = ["", "", *map(str, range(-7, 8))]
        steps = ["", ":", ":2", ":-1", ":-2", ":9", ":-9"]
        ranges = [f"{pick(rng, bounds)}:{pick(rng, bounds)}{pick(rng, steps)}" for _ in range(3)]
        parts = [
            pick(rng, [part, part, "-1", "None", "2"]) for part in ranges[: rng.integers(1, 4)]
        ]
        parts.insert(rng.integers(len(parts) + 1), pick(rng, ["...", "None"]))
        text = ", ".join(parts)
        shown = npy("show", folder / "in.npy", "--json", "--slice", text)
        assert json.loads(shown.stdout) == eval(f"a[{text}]", {"a": array}).tolist(), text


def deflated_size(array: Any, folder: Path, is_periodic: bool = False) -> None:
    np.savez_compressed(folder / "in.npz", x=array)
    ndnpy({"from": folder / "in.npz", "member": "x", "to": folder / "out.npz", "deflate": True})
    with zipfile.ZipFile(folder / "out.npz") as archive:
        assert archive.read("x.npy") == saved(array)
    subprocess.run(["unzip", "-tq", folder / "out.npz"], check=True, capture_output=True)
    ours, theirs = ((folder / name).stat().st_size for name in ["out.npz", "in.npz"])
    most = max(1.1 * theirs, theirs + 0.002 * array.nbytes) if is_periodic else 1.03 * theirs
    assert ours <= most, f"{ours / theirs:.3f} times NumPy's size"


def scipy_arrays() -> Iterator[tuple[str, Any]]:
    """The real arrays of numbers that SciPy ships."""
    for path in sorted(Path(scipy.__file__).parent.rglob("*.npz")):
        with np.load(path) as archive:
            for info in archive.zip.infolist():
                if info.file_size > 20_000 and b"|O" not in archive.zip.read(info)[:128]:
                    yield f"{path.name}:{info.filename}", archive[info.filename]


def same_as_numpy(path: Path, member: str | None, folder: Path) -> None:
    where = [path] if member is None else [path, member]
    try:
        loaded = np.load(path, max_header_size=MOST_HEADER)
        array = loaded if member is None else loaded[member]
    except (ValueError, EOFError) as error:
        # Other people's pickles are never run, so for those only reading can be checked.
        shown = npy("show", *where, "--json")
        if "allow_pickle" in str(error):
            assert shown.returncode == 0, shown.stderr
            json.loads(shown.stdout)
        else:
            assert shown.returncode == 2 and path.name in shown.stderr, shown.stderr
        return
    if isinstance(array, bytes):
        return
    job = {"from": path, "member": member, "to": folder / "out.npy"}
    if array.dtype.kind == "U" and any("\ud800" <= c <= "\udfff" for c in "".join(array.flat)):
        job["as"] = "no String"
    ndnpy(job)
    wanted = array != 0 if array.dtype.kind == "b" else array
    assert (folder / "out.npy").read_bytes() == saved(np.asarray(wanted))


def object_copies(folder: Path) -> None:
    """The fixtures, and a dict of arrays with random dtypes."""
    rng = np.random.default_rng(0)
    arrays = {number: random_array(rng) for number in range(300)}
    np.save(folder / "in.npy", np.array(arrays))
    ndnpy({"from": folder / "in.npy", "as": "objects", "to": folder / "out.npy"})
    loaded = [np.load(folder / name, allow_pickle=True).item() for name in ["in.npy", "out.npy"]]
    for number in arrays:
        assert saved(loaded[0][number]) == saved(loaded[1][number]), number
    pairs: list[Path] = []
    for name in objects.WRITABLE:
        original = ROOT / "fixtures" / "objects" / f"{name}.npy"
        ndnpy({"from": original, "as": "objects", "to": folder / f"{name}.npy"})
        objects.assert_same_files(original, folder / f"{name}.npy")
        pairs += [original, folder / f"{name}.npy"]
    subprocess.run([install("_numpy1"), objects.__file__, *pairs], check=True)


def checks(folders: list[str], folder: Path) -> Iterator[Check]:
    for seed in range(RANDOM_CASES):
        yield f"seed {seed}", partial(round_trip, seed, folder)
    for check in [special_floats, sparse_matrix, command_slices, object_copies]:
        yield check.__name__, partial(check, folder)
    for rescuing in rescue.CHECKS:
        yield rescuing.__name__, partial(rescuing, npy, folder)
    for name, array in [*typical_arrays().items(), *scipy_arrays()]:
        yield name, partial(deflated_size, array, folder)
    for name, array in periodic_arrays().items():
        yield name, partial(deflated_size, array, folder, True)
    for given in folders:
        paths = sorted(Path(given).resolve().rglob("*.np[yz]"))
        assert paths, f"{given} holds no .npy or .npz file"
        for path in paths:
            members: list[str | None] = [None]
            if zipfile.is_zipfile(path):
                members = [*zipfile.ZipFile(path).namelist()]
            for member in members:
                yield f"{path} {member or ''}", partial(same_as_numpy, path, member, folder)


def main() -> int:
    warnings.simplefilter("ignore")
    passed = failed = 0
    with tempfile.TemporaryDirectory() as folder, HELPER:
        for name, check in checks(sys.argv[1:], Path(folder)):
            try:
                check()
                passed += 1
            except Exception as error:
                print(f"FAILED {name}: {error!r}"[:600])
                failed += 1
    print(f"{passed} passed, {failed} failed")
    return int(failed != 0)


if __name__ == "__main__":
    sys.exit(main())
