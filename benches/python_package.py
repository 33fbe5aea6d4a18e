"""Races the Python package against NumPy and SPDL in one process, and prints a Markdown table.

Run it with a Python that has the package and interop/requirements_benches.txt. Words on the command
line pick the jobs whose names hold one of them.
"""

import math
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ndnpy
import numpy as np
import spdl.io

Times = dict[str, float]
ROUNDS, SLOW_SECONDS = 5, 2.0


def race(repeats: int = 1, **contenders: Callable[[], Any]) -> Times:
    """Each contender runs twice in a row, they take turns, and the best run counts."""
    best: Times = {}
    for number in range(ROUNDS):
        for name, work in contenders.items():
            if best.get(name, 0) * repeats * number > SLOW_SECONDS:
                continue
            for _ in range(2):
                Path("out.npz").unlink(missing_ok=True)
                start = time.perf_counter()
                for _ in range(repeats):
                    result = work()
                seconds = (time.perf_counter() - start) / repeats
                best[name] = min(seconds, best.get(name, math.inf))
                del result
    return best


def race_reads(repeats: int = 1, **contenders: Callable[[], Any]) -> Times:
    wanted = contenders["numpy"]()
    assert all(np.array_equal(work(), wanted) for work in contenders.values()), "results differ"
    return race(repeats, **contenders)


def report(job: str, times: Times) -> None:
    ratios = [times.get(peer, math.nan) / times["ndnpy"] for peer in ("numpy", "spdl")]
    millis = [times.get(who, math.nan) * 1e3 for who in ("ndnpy", "numpy", "spdl")]
    cells = ["" if math.isnan(value) else f"{value:.3g}" for value in ratios + millis]
    print(f"| {job} | {' | '.join(cells)} |", flush=True)


def kinds() -> dict[str, Any]:
    """The arrays of 64 MiB that the benchmark in Rust deflates."""
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((2048, 8192), np.float32)
    y, x = np.arange(2048)[:, None], np.arange(8192)
    field = np.sin(y / 300) * np.cos(x / 200) + np.sin((y * 1.3 + x) / 777)
    return {
        "noise": noise,
        "smooth field": field.astype("f4"),
        "10 labels": rng.integers(0, 10, noise.nbytes // 8),
        "700 labels": rng.integers(0, 700, noise.nbytes // 8),
        "95% zeros": np.where(rng.random(noise.shape, np.float32) < 0.95, 0, noise),
        "random walk": rng.integers(-8, 9, noise.nbytes // 2, np.int16).cumsum(dtype="i2"),
    }


def for_each_kind(job: str, run: Callable[[Any], Times]) -> None:
    rows = {kind: run(array) for kind, array in kinds().items()}
    for kind, times in rows.items():
        report(f"{job}: {kind}", times)
    mean = {
        who: math.prod(times[who] for times in rows.values()) ** (1 / len(rows))
        for who in rows["noise"]
    }
    report(f"{job}: geometric mean", mean)


def spdl_load(path: str) -> Any:
    return spdl.io.load_npz(Path(path).read_bytes())


def save_compressed(job: str) -> None:
    def run(array: Any) -> Times:
        ndnpy.savez_compressed("out.npz", x=array)
        assert np.array_equal(np.load("out.npz")["x"], array)
        return race(
            ndnpy=lambda: ndnpy.savez_compressed("out.npz", x=array),
            numpy=lambda: np.savez_compressed("out.npz", x=array),
        )

    for_each_kind(job, run)


def load_compressed(job: str) -> None:
    def run(array: Any) -> Times:
        np.savez_compressed("in.npz", x=array)
        os.sync()
        return race_reads(
            ndnpy=lambda: ndnpy.load("in.npz")["x"],
            numpy=lambda: np.load("in.npz")["x"],
            spdl=lambda: spdl_load("in.npz")["x"],
        )

    for_each_kind(job, run)


def small_file(job: str) -> None:
    np.save("in.npy", np.arange(128, dtype="f4"))
    times = race_reads(
        2000,
        ndnpy=lambda: ndnpy.load("in.npy"),
        numpy=lambda: np.load("in.npy"),
        spdl=lambda: spdl.io.load_npy(Path("in.npy").read_bytes()),
    )
    report(job, times)


def small_archive(job: str) -> None:
    def read_all(load: Callable[[str], Any]) -> Callable[[], Any]:
        return lambda: list(load("in.npz").values())

    np.savez("in.npz", *np.arange(3 * 128, dtype="f4").reshape(3, 128))
    readers = {
        "ndnpy": read_all(ndnpy.load),
        "numpy": read_all(np.load),
        "spdl": read_all(spdl_load),
    }
    report(job, race_reads(1000, **readers))


def late_row(job: str) -> None:
    ndnpy.savez_compressed("in.npz", x=kinds()["noise"][:1024])
    times = race_reads(
        ndnpy=lambda: ndnpy.open("in.npz", "x")[1000],
        numpy=lambda: np.load("in.npz")["x"][1000],
        spdl=lambda: spdl_load("in.npz")["x"][1000],
    )
    report(job, times)


def batches(job: str) -> None:
    def run(width: int) -> Times:
        np.save("rows.npy", np.resize(kinds()["noise"], (2**28 // width, width)))
        os.sync()
        lazy, mapped = ndnpy.open("rows.npy"), np.load("rows.npy", mmap_mode="r")
        indices = np.random.default_rng(0).integers(0, len(lazy), (400, 256))

        def read(source: Any) -> Any:
            for rows in indices:
                batch = source[rows]
            return batch

        return race_reads(ndnpy=lambda: read(lazy), numpy=lambda: read(mapped))

    report(f"{job}, of 512 B", run(128))
    report(f"{job}, of 4 KiB", run(1024))


JOBS = {
    "`savez_compressed`": save_compressed,
    "`load` of NumPy's compressed archive": load_compressed,
    "`load` of a file of 128 values": small_file,
    "all of an archive with three small members": small_archive,
    "opening our compressed archive of 32 MiB and reading a late row": late_row,
    "400 shuffled batches of 256 cached rows": batches,
}

if __name__ == "__main__":
    target = Path(__file__).resolve().parent / "target"
    target.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target) as folder:
        os.chdir(folder)
        print("| Job | × NumPy | × SPDL | ndnpy, ms | NumPy | SPDL |\n|---|--:|--:|--:|--:|--:|")
        for name, job in JOBS.items():
            if any(word in name for word in sys.argv[1:] or [""]):
                job(name)
