"""Standardises compressed shards into one file, on workers that have less memory than the data.

For many machines, give `Client` the address of a scheduler, and use a folder that they all mount.
"""

import tempfile
from pathlib import Path

import dask
import dask.array as da
import ndnpy
import numpy as np
from distributed import Client, LocalCluster

SHARDS, ROWS, COLUMNS = 16, 16_384, 1024
WORKER_MEMORY = 384 << 20


def shard(number: int) -> np.ndarray[tuple[int, ...], np.dtype[np.float32]]:
    levels = np.random.default_rng(number).integers(0, 100, (ROWS, COLUMNS), np.uint8)
    return levels.astype(np.float32)


def peak_memory() -> int:
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) << 10


def main(folder: Path) -> None:
    paths = [folder / f"{number}.npz" for number in range(SHARDS)]
    for number, path in enumerate(paths):
        ndnpy.savez_compressed(path, x=shard(number))

    dask.config.set({"array.chunk-size": "16 MiB"})
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        memory_limit=WORKER_MEMORY,
        host="127.0.0.1",
        dashboard_address=None,
    )
    with cluster, Client(cluster) as client:
        x = da.from_array(ndnpy.open(paths, "x"))
        mean, spread = dask.compute(x.mean(dtype="f8"), x.std(dtype="f8"))
        out = ndnpy.create(folder / "standard.npy", x.shape, np.float32)
        da.store((x - float(mean)) / float(spread), out, lock=False)
        peak = max(client.run(peak_memory).values())

    result = np.load(folder / "standard.npy", mmap_mode="r")
    assert abs(mean - 49.5) < 0.01
    for number in range(SHARDS):
        wanted = (shard(number) - float(mean)) / float(spread)
        assert np.array_equal(result[number * ROWS :][:ROWS], wanted)
    assert peak < WORKER_MEMORY
    print(f"{x.nbytes >> 20} MiB in {x.npartitions} chunks; a worker took at most {peak >> 20} MiB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
