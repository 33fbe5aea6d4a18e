"""`create` and `Appender` leave what NumPy would have saved."""

import datetime
import decimal
import io
import itertools
import multiprocessing
import operator
import os
import pickle
import subprocess
import sys

import ml_dtypes
import ndnpy
import numpy as np
import pandas as pd
import pytest


def saved(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize("order", "CF")
def test_generated_assignments_do_what_they_do_in_numpy(tmp_path, order):
    rng = np.random.default_rng(0)
    wanted = np.zeros((5, 4, 3), ">f4", order)
    out = ndnpy.create(tmp_path / "a", wanted.shape, ">f4", order)
    parts = [0, -2, np.s_[:], np.s_[1:], np.s_[::-2], np.s_[2:0:-1], np.s_[9:], None]
    for _ in range(500):
        index = (*(parts[n] for n in rng.integers(len(parts), size=rng.integers(4))), ...)
        shape = [1 if rng.random() < 0.2 else length for length in wanted[index].shape]
        block = rng.random([1] * rng.integers(2) + shape[rng.integers(len(shape) + 1) :])
        wanted[index] = out[index] = block
        assert (tmp_path / "a").read_bytes() == saved(wanted)


@pytest.mark.parametrize(
    "dtype, value",
    [
        ("u1", 255),
        ("i2", [2.0, -3.0]),
        ("f4", np.array([1, 0.1], object)),
        ("U3", "ab"),
        ("M8[s]", "2020-01-01"),
        ("M8[s]", np.datetime64("2020")),
        ("i1,U2", (1, "é")),
        (("f4", (2,)), [1, 2]),
        (ml_dtypes.bfloat16, 1.5),
        ("f4", np.ones(2, ml_dtypes.bfloat16)),
        ("u8", [2**63 + 1, 1]),
        ("i8", [2**53 + 1, 1.0]),
        ("g", 0.1),
        ("?", [1.0, 0]),
        ("f8", [decimal.Decimal("0.1"), None]),
        ("m8[s]", [datetime.timedelta(1), None]),
        ("M8[ns]", [datetime.date(2020, 1, 1), "NaT"]),
        ("M8[s]", "NaT"),
        ("M8[us]", "1601-01-01T00:00:00.0000000"),
        ("V3", b"ab"),
        ("S3", "ab"),
        ([("a", "u8"), ("p", "f4", (2,)), ("r", "i1,M8[D]")], (2**63 + 1, [1, 2], (3, "2020"))),
        ("i1,f4", np.array([(1, 0.1)], "i8,f8")),
    ],
)
def test_a_value_is_stored_in_the_file_s_dtype(tmp_path, dtype, value):
    wanted = np.zeros((3, 2), dtype)
    wanted[:] = ndnpy.create(tmp_path / "a", (3, 2), dtype)[:] = value
    found = np.load(tmp_path / "a")
    assert found.dtype == np.load(io.BytesIO(saved(wanted))).dtype
    assert repr(found.view(wanted.dtype).tolist()) == repr(wanted.tolist())


@pytest.mark.parametrize(
    "dtype, value",
    [("u1", 256), ("u1", -1), ("i4", 1.5), ("f4", 1e300), ("U1", "ab"), ("f8", 1j), ("u8", 2**64)]
    + [("i1,U2", (1.7, "a")), ("i1,U2", (1, "abc")), ("i1,U2", (300, "a")), ("?", 2), ("U3", None)]
    + [("M8[ns]", "3000-01-01"), ("M8[D]", "2020-01-01T12:30"), ("V2", b"abcd")]
    + [("m8[s]", datetime.timedelta(milliseconds=1500)), ("i4", decimal.Decimal("1.5"))]
    + [("i1", ml_dtypes.bfloat16(300)), (ml_dtypes.int4, 100), (ml_dtypes.float8_e4m3fn, 1e6)]
    + [("M8[ns]", "2500-01-01T00:00:00.000000001"), ("M8[us]", pd.Timestamp(1))]
    + [("f8", decimal.Decimal("1e400")), ("f8", 2**70 + 1), ("m8[us]", datetime.timedelta.max)]
    + [("i8", None), ("i8", np.timedelta64("NaT", "s")), ([("t", "m8[s]")], np.array(5, "m8[ns]"))]
    + [([("a", "i4"), ("b", "i4")], [np.zeros((), [("b", "i4"), ("a", "i4")])[()]])]
    + [([("a", "i4"), ("b", "i4")], np.zeros((), [("b", "i4"), ("a", "i4")]))],
)
def test_a_value_that_does_not_fit_is_refused(tmp_path, dtype, value):
    with pytest.raises(ValueError):
        ndnpy.create(tmp_path / "a", 2, dtype)[0] = value
    with ndnpy.Appender(tmp_path / "log", (), dtype) as log, pytest.raises(ValueError):
        log.append(value)
    assert np.load(tmp_path / "log").shape == (0,)


def stored(path, dtype, values):
    """The bytes of the values in a file, or `None` if they are refused."""
    try:
        ndnpy.create(path, len(values), dtype)[:] = values
    except ValueError:
        return None
    return np.load(path).tobytes()


NUMBERS = [True, -1, 0.5, 2**53 + 1, 2**63 + 1, 2**70, np.float32(0.1), decimal.Decimal(3), None]
TIMES = ["9999-12-31", "2020-01-01T00:00:00.123456000", np.datetime64("2500-01-01"), pd.NaT]
TIMES += [np.datetime64(1, "ns"), pd.Timestamp(1), datetime.date(2020, 1, 1), None]


@pytest.mark.parametrize(
    "dtype, values",
    [(dtype, NUMBERS) for dtype in ("f8", "i8", "u8")]
    + [(dtype, TIMES) for dtype in ("M8[ns]", "M8[us]")]
    + [("U2", ["a", "abc", None, b"b"])],
)
def test_a_value_is_stored_as_if_it_were_alone(tmp_path, dtype, values):
    path = tmp_path / "a"
    for pair in itertools.product(values, repeat=2):
        alone = [stored(path, dtype, [value]) for value in pair]
        wanted = None if None in alone else b"".join(alone)
        assert stored(path, dtype, list(pair)) == wanted, pair
        assert stored(path, dtype, np.array(pair, object)) == wanted, pair
        assert stored(path, [("x", dtype)], [(value,) for value in pair]) == wanted, pair


def test_times_keep_their_nanoseconds(tmp_path):
    path, wanted = tmp_path / "a", np.array([999, 1001], "M8[ns]")
    zoned = pd.DatetimeIndex(wanted, tz="UTC").tz_convert("Europe/Oslo")
    for values in (zoned, list(zoned), list(wanted), wanted.astype(str)):
        assert stored(path, "M8[ns]", values) == wanted.tobytes()
    assert stored(path, "m8[ns]", [pd.Timedelta(999), pd.Timedelta(1001)]) == wanted.tobytes()
    days = np.array(["2020-01-01", "NaT"], "M8[D]")
    for row in ([days.astype("M8[ns]")], [days[0], pd.NaT]):
        assert stored(path, [("t", "M8[D]", (2,))], [(row,)]) == days.tobytes()


def test_columns_keep_their_digits_and_a_mask_in_a_record_is_refused(tmp_path):
    ndnpy.create(tmp_path / "a", (1, 2), "i8")[:] = pd.DataFrame({"a": [2**53 + 1], "b": [1.0]})
    assert np.load(tmp_path / "a").tolist() == [[2**53 + 1, 1]]
    out = ndnpy.create(tmp_path / "a", 1, [("p", "f8", (2,))])
    with pytest.raises(NotImplementedError, match="mask"):
        out[:] = [(np.ma.array([1.0, 2.0], mask=[0, 1]),)]


def test_processes_fill_one_file(tmp_path):
    out = ndnpy.create(tmp_path / "a", (100, 3), "i8")
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        pool.starmap(operator.setitem, [(out, np.s_[n::7], n) for n in range(7)])
    out.sync()
    np.testing.assert_array_equal(np.load(tmp_path / "a")[:, 2], np.arange(100) % 7)


def test_a_writer_never_fills_a_later_file(tmp_path):
    out = ndnpy.create(tmp_path / "a", 3)
    pickled = pickle.dumps(out)
    ndnpy.create(tmp_path / "a", 3)
    for stale in (out, pickle.loads(pickled)):
        with pytest.raises(OSError, match="replaced"):
            stale[:] = 1
    assert np.load(tmp_path / "a").tolist() == [0, 0, 0]
    for dtype in (object, str):
        with pytest.raises(ValueError):
            ndnpy.create(tmp_path / "b", 3, dtype)
    # The new file is likely to get the inode of the old one.
    for _ in range(20):
        pickled = pickle.dumps(ndnpy.create(tmp_path / "c.npy", 3))
        (tmp_path / "c.npy").unlink()
        np.save(tmp_path / "c.npy", np.zeros(3))
        with pytest.raises(OSError, match="replaced"):
            pickle.loads(pickled)[:] = 1


def test_a_log_grows_resumes_and_goes_back(tmp_path):
    frames, path = np.arange(24, dtype="f4").reshape(6, 2, 2), tmp_path / "log.npy"
    with ndnpy.Appender(path) as log:
        log.append(frames[0])
        log.extend(frames[1:3])
        log.extend([])
        log.flush()
        assert path.read_bytes() == saved(frames[:3])
        with pytest.raises(ValueError, match="shape"):
            log.append(frames)
        with pytest.raises(ValueError, match="appender"):
            ndnpy.Appender(path)
    with pytest.raises(ValueError, match="closed"):
        log.append(frames[0])
    with pytest.raises(ValueError, match="dtype"):
        ndnpy.Appender(path, dtype="f8")
    with ndnpy.Appender(path, (2, 2)) as log:
        log.truncate(2)
        log.extend(frames[2:].tolist())
        assert len(log) == 6
    assert path.read_bytes() == saved(frames)


FORKS = """
import os, sys, ndnpy
log = ndnpy.Appender(sys.argv[1])
log.append(1)
reading, writing = os.pipe()
if os.fork() == 0:
    os.read(reading, 1)
    try:
        log.append(0)
    except ValueError:
        sys.exit(0)
log.append(2)
log.flush()
os.write(writing, b"!")
assert os.wait()[1] == 0
log.append(3)
"""


def test_a_log_survives_a_fork_and_an_exit_without_closing(tmp_path):
    subprocess.run([sys.executable, "-c", FORKS, os.fspath(tmp_path / "a")], check=True)
    assert np.load(tmp_path / "a").tolist() == [1, 2, 3]
