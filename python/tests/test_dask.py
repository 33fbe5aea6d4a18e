"""Dask takes the lazy array and the writer as they are."""

import dask.array as da
import ndnpy
import numpy as np
import pytest


@pytest.mark.parametrize("order", "CF")
def test_dask_reads_and_stores(tmp_path, order):
    array = np.arange(6000.0).reshape(100, 60).copy(order)
    np.save(tmp_path / "a", array)
    lazy = da.from_array(ndnpy.open(tmp_path / "a.npy"), chunks=(30, 25))
    for index in (np.s_[::-3, 5], np.s_[:, [7, 1, 40]], np.s_[[50, 2]], np.s_[3:, None]):
        np.testing.assert_array_equal(lazy[index].compute(), array[index])
    out = ndnpy.create(tmp_path / "b.npy", array.shape, "f4", order)
    da.store(lazy + 1, out, lock=False)
    np.testing.assert_array_equal(np.load(tmp_path / "b.npy"), array + 1)


def test_chunks_follow_the_files_and_names_their_versions(tmp_path):
    paths = [tmp_path / f"{number}.npy" for number in range(3)]
    for path, rows in zip(paths, (100_000, 0, 70_000), strict=True):
        ndnpy.create(path, (rows, 1000), "f4")
    for files in (paths[0], paths):
        lazy = da.from_array(ndnpy.open(files))
        assert lazy.chunks[1] == (1000,) and 8000 <= lazy.chunks[0][0] <= 50_000
        assert lazy.name == da.from_array(ndnpy.open(files)).name
    ndnpy.create(paths[2], (70_000, 1000), "f4")
    assert lazy.name != da.from_array(ndnpy.open(paths)).name
    ndnpy.create(paths[0], (10_000, 10_000), "f4", "F")
    assert da.from_array(ndnpy.open(paths[0])).chunks[0] == (10_000,)
