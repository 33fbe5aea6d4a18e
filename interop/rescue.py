"""Checks that NumPy loads what `npy convert --unpickle` and `npy repair` write, with no pickle."""

import io
import subprocess
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from cases import pick, random_array

Command = Callable[..., subprocess.CompletedProcess[str]]


def succeeds(npy: Command, *arguments: object) -> None:
    done = npy(*arguments)
    assert done.returncode == 0, done.stderr


def assert_same(ours: Any, theirs: Any) -> None:
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), (ours, theirs)
    for name in ours.dtype.names or []:
        assert_same(ours[name], theirs[name])
    assert ours.dtype.names is not None or ours.tobytes() == theirs.tobytes(), (ours, theirs)


def unpickled_dict(npy: Command, folder: Path) -> None:
    rng = np.random.default_rng(0)
    layers = {f"w{number}": random_array(rng) for number in range(100)}
    plain: dict[str, Any] = {"step": 7, "rate": 0.1, "note": "héllo", "flags": [True, False]}
    plain |= {"loss": [1, 0.5], "grid": [[1, 2], [3, 4]], "stack": [np.arange(3), np.arange(3)]}
    np.save(folder / "in.npy", np.array(plain | {"layers": layers}))
    succeeds(npy, "convert", folder / "in.npy", folder / "out.npz", "--unpickle")
    # Unpickling gives NumPy's arrays its own byte order, so the expected values are the saved ones.
    wanted = plain | {f"layers/{name}": array for name, array in layers.items()}
    with np.load(folder / "out.npz") as archive:
        assert archive.files == list(wanted)
        for name, value in wanted.items():
            assert_same(archive[name], np.asarray(value))


def unpickled_arrays(npy: Command, folder: Path) -> None:
    rows = [(1, "Oslo", 0.5), (2, "Quito", 1.5)]
    table = np.array(rows, [("id", "i8"), ("city", "O"), ("t", "f8")])
    matrix = np.asfortranarray(np.arange(12.0).reshape(4, 3))
    for pickled, plain in [
        (table, table.astype([("id", "i8"), ("city", "U5"), ("t", "f8")])),
        (matrix.astype(object), matrix),
        (np.array(["a", "héllo"], np.dtypes.StringDType()), np.array(["a", "héllo"])),
    ]:
        np.save(folder / "in.npy", pickled)
        succeeds(npy, "convert", folder / "in.npy", folder / "out.npy", "--unpickle")
        assert_same(np.load(folder / "out.npy"), plain)


def compressed_zeros(npy: Command, folder: Path) -> None:
    """This grows a thousandfold, and is still an ordinary file."""
    np.savez_compressed(folder / "in.npz", run=np.array({"zeros": np.zeros((4500, 4500))}))
    succeeds(npy, "show", folder / "in.npz", "run/zeros")


def cut_arrays(npy: Command, folder: Path) -> None:
    rng = np.random.default_rng(0)
    for _ in range(50):
        rows, dtype = int(rng.integers(2, 50)), pick(rng, ["u1", ">f4", "U3", "i2,f8"])
        array, is_fortran = rng.integers(0, 99, (rows, 3, 2)).astype(dtype), rng.random() < 0.5
        file = io.BytesIO()
        np.save(file, array.T if is_fortran else array)
        row_len = array[0].nbytes
        missing = int(rng.integers(1, array.nbytes - row_len))
        (folder / "in.npy").write_bytes(file.getvalue()[:-missing])
        succeeds(npy, "repair", folder / "in.npy", folder / "out.npy")
        kept = array[: (array.nbytes - missing) // row_len]
        assert_same(np.load(folder / "out.npy"), kept.T if is_fortran else kept)


class Pipe(io.BytesIO):
    """zipfile cannot go back in this, so it writes each member's sizes after its data."""

    def seek(self, *_: int) -> int:
        raise OSError


def cut_archives(npy: Command, folder: Path) -> None:
    rng = np.random.default_rng(0)
    arrays: dict[str, Any] = {f"x{number}": rng.random(300) for number in range(5)}
    for save in [np.savez, np.savez_compressed]:
        for file in [io.BytesIO(), Pipe()]:
            save(file, **arrays)
            whole = zipfile.ZipFile(io.BytesIO(file.getvalue()))
            ends = [member.header_offset for member in whole.infolist()[1:]] + [whole.start_dir]
            for count, end in enumerate(ends, 1):
                for extra in [0, 2, 100]:
                    (folder / "in.npz").write_bytes(file.getvalue()[: end + extra])
                    succeeds(npy, "repair", folder / "in.npz", folder / "out.npz")
                    with np.load(folder / "out.npz") as archive:
                        assert archive.files == list(arrays)[:count]
                        for name in archive.files:
                            assert_same(archive[name], arrays[name])


CHECKS = [unpickled_dict, unpickled_arrays, compressed_zeros, cut_arrays, cut_archives]
