"""Cuts the power to an ext4 image after every kind of save, and has NumPy read what is left.

A copy of a mounted image holds what the disk would hold after a cut. Run it by `.ci/power-cut`.
"""

import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

HELPER, COMMAND = sys.argv[1:]
OLD, NEW = np.full(1_200_000, 1.0), np.full(1_200_000, 2.0)
OLD_LOG = np.repeat(1000.0 + np.arange(100), 1000).reshape(100, 1000)

# The files that the helper replaces, each named for the kind of save, and what it puts there.
SAVES = {
    "whole.npy": NEW,
    "gathered.npy": NEW,
    "atomic.npy": NEW,
    "struct.npz": NEW,
    "stored.npz": NEW,
    "deflated.npz": NEW,
    "update.npz": NEW,
    "slices.npy": 0 * NEW,
    "mapped.npy": 0 * NEW,
    "new_log.npy": NEW[:0],
}
OTHERS = ["many/a.npy", "many/b.npy", "converted.npy", "converted.npz", "unpacked/x.npy"]
# The frames that each log must keep of its first run. Of an `early` one, the disk gets the
# header before the frames, as it may when the system writes back.
KEPT = {"grown": 100, "rewound": 50, "rewound_finished": 50}
LOGS = [(kind, f"{kind}.{when}.npy") for kind in KEPT for when in ("early", "late")]


def run(*words: str | Path, **options: Any) -> None:
    subprocess.run(words, check=True, timeout=60, **options)


def save(path: Path, array: Any) -> None:
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".npz":
        np.savez(path, x=array)
    else:
        np.save(path, array)


def load(path: Path) -> Any:
    """The array, or None if NumPy refuses the file."""
    try:
        if path.suffix != ".npz":
            return np.load(path)
        with np.load(path) as archive:
            return archive["x"]
    except Exception as error:
        print(f"NumPy refuses {path.name}: {error}")
        return None


@contextmanager
def mounted(image: Path) -> Iterator[Path]:
    folder = image.with_suffix("")
    folder.mkdir()
    # Other file systems lack ext4's protection of renames, so no save may rely on it.
    run("mount", "-o", "loop,noauto_da_alloc", image, folder)
    try:
        yield folder
    finally:
        run("umount", folder)


def write_back_header(path: Path) -> None:
    wait_write_and_wait = 7
    with path.open("rb") as file:
        start, length = ctypes.c_int64(0), ctypes.c_int64(4096)
        libc = ctypes.CDLL(None)
        assert libc.sync_file_range(file.fileno(), start, length, wait_write_and_wait) == 0


def commit_journal(disk: Path) -> None:
    """Syncing a new file commits every rename so far, but not the data of other files."""
    with (disk / "commit").open("wb") as file:
        os.fsync(file.fileno())


def make_saves(disk: Path, work: Path) -> None:
    for name in [*SAVES, *OTHERS, "unsynced.npy"]:
        save(disk / name, OLD)
    for _, name in LOGS:
        save(disk / name, OLD_LOG)
    run("sync", "--file-system", disk)

    # Only the next step may sync a whole file system, so it comes first.
    check_unreadable_folder(disk, work)
    run(HELPER, "synced", disk / "new_name.npy")
    for name in SAVES:
        run(HELPER, Path(name).stem, disk / name)
    run(HELPER, "many", disk / "many")
    save(work / "new.npy", NEW)
    save(work / "new.npz", NEW)
    run(COMMAND, "convert", work / "new.npy", disk / "converted.npy")
    run(COMMAND, "convert", work / "new.npz", disk / "converted.npz")
    run(COMMAND, "convert", work / "new.npz", f"{disk}/unpacked/")
    for kind, name in LOGS:
        run(HELPER, kind, disk / name)
        if "early" in name:
            write_back_header(disk / name)
    run(HELPER, "unsynced", disk / "unsynced.npy")
    commit_journal(disk)


def check_unreadable_folder(disk: Path, work: Path) -> None:
    """A folder that its user cannot open must not fail a synced save."""
    (disk / "drop_box").mkdir()
    (disk / "drop_box").chmod(0o333)
    work.chmod(0o755)
    nobody = 65534
    run(shutil.copy(HELPER, work), "synced", disk / "drop_box/x.npy", user=nobody)


def check_mounted_file(work: Path) -> None:
    """A file that is a mount point cannot be replaced, and the error must say so."""
    target = work / "mounted/x.npy"
    save(target, OLD)
    run("mount", "--bind", target, target)
    try:
        result = subprocess.run([HELPER, "whole", target], capture_output=True, timeout=60)
    finally:
        run("umount", target)
    assert b"mounted on its own" in result.stderr, result
    assert np.array_equal(load(target), OLD) and os.listdir(target.parent) == ["x.npy"]


def check_log(path: Path, kept: int) -> None:
    def check(frames: Any, resumed: int) -> None:
        runs = [1] * kept + [2] * (len(frames) - kept - resumed) + [3] * resumed
        wanted = 1000 * np.array(runs) + np.arange(len(runs))
        assert np.array_equal(frames, np.repeat(wanted, 1000).reshape(-1, 1000)), path.name

    frames = load(path)
    # Only a header that counts more frames than the file holds may be refused.
    if frames is not None or path.name != "grown.early.npy":
        check(frames, 0)
    run(HELPER, "resumed", path)
    check(np.load(path), 20)


def cut_power(work: Path) -> bool:
    """Returns whether the cut was a real one, which loses a save that did not wait."""
    image, copy = work / "before.img", work / "after.img"
    run("mkfs.ext4", "-q", "-b", "4096", image, "600M", stdout=subprocess.DEVNULL)
    with mounted(image) as disk:
        make_saves(disk, work)
        run("cp", "--sparse=always", image, copy)
    with mounted(copy) as disk:
        wanted = SAVES | dict.fromkeys([*OTHERS, "new_name.npy", "drop_box/x.npy"], NEW)
        lost = [name for name in wanted if not np.array_equal(load(disk / name), wanted[name])]
        assert not lost, f"the cut lost {lost}"
        for kind, name in LOGS:
            check_log(disk / name, KEPT[kind])
        return load(disk / "unsynced.npy") is None


def main() -> None:
    with tempfile.TemporaryDirectory() as work:
        check_mounted_file(Path(work))
    # Another process may sync every disk just before the cut.
    for _ in range(3):
        with tempfile.TemporaryDirectory() as work:
            if cut_power(Path(work)):
                print("every save that waited came through the power cut")
                return
    sys.exit("even a save that did not wait survived, so the cut proves nothing")


if __name__ == "__main__":
    main()
