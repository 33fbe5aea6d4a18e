"""Whatever NumPy saves, we save the same bytes and load the same array."""

import io
import itertools
import warnings
import zipfile

import cases
import ml_dtypes
import ndnpy
import numpy as np
import pytest

pytestmark = pytest.mark.filterwarnings("ignore:Stored array in format")


def generated(count):
    rng = np.random.default_rng(26)
    for _ in range(count):
        shape = tuple(rng.choice([0, 1, 2, 3, 7], rng.integers(4), p=[0.04, 0.16, 0.3, 0.3, 0.2]))
        dtype = cases.random_dtype(rng, int(rng.integers(3)))
        array = cases.zeros(shape, dtype, cases.pick(rng, "CF"))
        cases.fill(rng, array)
        steps = [slice(None, None, cases.pick(rng, [1, 1, 1, -1, 2, -2])) for _ in shape]
        yield array[(*steps, ...)].transpose(rng.permutation(len(shape)))


ODD = [
    np.ndarray((2, 3), "U0"),
    np.ndarray(3, "S0"),
    np.zeros((2, 2), []),
    np.broadcast_to(np.arange(3), (4, 3)),
    np.frombuffer(bytes(range(17)), "f8", offset=1),
    np.ones((1,) * 32),
    np.array([0, 2, 255], "u1").view(bool),
    np.arange(6).astype(ml_dtypes.bfloat16),
    np.arange(6).astype(ml_dtypes.int4),
    np.arange(6.0).reshape(2, 3).view(np.matrix),
    np.rec.fromarrays([[1, 2], ["a", "b"]]),
    np.ma.MaskedArray([1, 2], [False, False]),
    "text",
    [[1, 2.5]],
]


def saved(save, *arrays):
    file = io.BytesIO()
    save(file, *arrays)
    return file.getvalue()


def assert_same(found, wanted):
    assert (found.dtype, found.shape, found.flags.fnc) == (
        wanted.dtype,
        wanted.shape,
        wanted.flags.fnc,
    )
    assert found.tobytes("A") == wanted.tobytes("A")


def test_the_bytes_and_the_loaded_arrays_are_numpys(tmp_path):
    for number, array in enumerate(itertools.chain(generated(400), ODD)):
        theirs, ours = tmp_path / f"theirs{number}.npy", tmp_path / f"{number}.npy"
        np.save(theirs, np.asarray(array))
        ndnpy.save(tmp_path / str(number), array)
        assert ours.read_bytes() == theirs.read_bytes() == saved(ndnpy.save, array)

        wanted = np.load(theirs if np.asarray(array).nbytes else io.BytesIO(theirs.read_bytes()))
        for file in (theirs, bytes(theirs), io.BytesIO(theirs.read_bytes())):
            loaded = ndnpy.load(file)
            assert type(loaded) is np.ndarray and loaded.flags.writeable
            assert_same(loaded, wanted)
        assert_same(np.asarray(ndnpy.open(theirs)), wanted)
        if wanted.nbytes:
            assert_same(ndnpy.load(theirs, "r"), wanted)


@pytest.mark.parametrize("call", ["savez", "savez_compressed"])
def test_archives_pass_both_ways(tmp_path, call):
    arrays = {f"a/{number} π": array for number, array in enumerate(generated(200))}
    getattr(np, call)(tmp_path / "theirs", 7, **arrays)
    getattr(ndnpy, call)(tmp_path / "ours", 7, **arrays)
    stream = io.BytesIO()
    getattr(ndnpy, call)(stream, 7, **arrays)
    stream.seek(0)
    theirs = tmp_path / "theirs.npz"
    with np.load(theirs) as wanted, open(theirs, "rb") as file:
        readers = [np.load(tmp_path / "ours.npz"), np.load(stream), ndnpy.load(theirs)]
        readers += [
            ndnpy.load(theirs, "r"),
            ndnpy.load(file),
            ndnpy.load(tmp_path / "ours.npz", "c"),
        ]
        for found in readers:
            with found:
                assert found.files == wanted.files
                for name in wanted:
                    # NumPy does not keep the padding of a record that it reads from a member.
                    assert found[name].dtype == wanted[name].dtype
                    assert found[name].shape == wanted[name].shape
                    assert repr(found[name].tolist()) == repr(wanted[name].tolist())


def test_large_arrays_pass_through_the_threads(tmp_path):
    array = np.random.default_rng(0).integers(0, 700, (3000, 2000), "i4")
    for part in (array, array.T, array[::-1, ::2]):
        ndnpy.save(tmp_path / "a", part)
        ndnpy.savez_compressed(tmp_path / "a", part)
        np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), part)
        np.testing.assert_array_equal(ndnpy.load(tmp_path / "a.npy"), part)
        for load in (np.load, ndnpy.load):
            with load(tmp_path / "a.npz") as archive:
                np.testing.assert_array_equal(archive["arr_0"], part)


def test_a_map_writes_through_only_in_a_plain_file(tmp_path):
    np.save(tmp_path / "a", [1, 2])
    np.savez(tmp_path / "a", x=[1, 2])
    for mode, wanted in [("c", 1), ("r+", 9)]:
        ndnpy.load(tmp_path / "a.npy", mode)[0] = 9
        assert np.load(tmp_path / "a.npy")[0] == wanted
        with ndnpy.load(tmp_path / "a.npz", mode) as archive:
            assert isinstance(archive["x"], np.memmap) == (mode == "c")
            archive["x"][0] = 9
            assert archive["x"].tolist() == [1, 2]
    with pytest.raises(ValueError, match="mmap_mode"):
        ndnpy.load(tmp_path / "a.npy", "w+")
    assert np.load(tmp_path / "a.npy").tolist() == [9, 2]


def test_an_archive_is_numpys_mapping(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_LZMA) as out:
        out.writestr("x.npy", saved(np.save, [1]))
        out.writestr("x", b"note")
        out.writestr("empty", b"")
    with ndnpy.load(tmp_path / "a.zip") as found, np.load(tmp_path / "a.zip") as wanted:
        assert isinstance(found, np.lib.npyio.NpzFile) and len(found) == len(wanted)
        assert [found[name] for name in ("x.npy", "x", "empty")] == [[1], b"note", b""]
        assert found.zip.namelist() == wanted.zip.namelist()
        assert found.get("y", 3) == 3 and 1 not in found
    with pytest.raises(ValueError, match="closed"):
        found["x"]


def test_a_mask_is_never_dropped(tmp_path):
    masked = np.ma.MaskedArray([1, 2], [False, True])
    for save in (ndnpy.save, ndnpy.savez, lambda path, value: ndnpy.Appender(path).append(value)):
        for value in (masked, [[masked]]):
            with pytest.raises(NotImplementedError, match="mask"):
                save(tmp_path / "a", value)
    assert list(tmp_path.iterdir()) == []


def test_only_a_dtype_that_loses_something_warns():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        saved(ndnpy.save, np.zeros(1, [("é", ">f4")]))
    with pytest.warns(UserWarning, match="format 3.0"):
        saved(ndnpy.save, np.zeros(1, [("π", "f4")]))
