"""File objects, failures, Ctrl-C, threads, forks and memory."""

import concurrent.futures
import gzip
import io
import os
import pickle
import signal
import subprocess
import sys
import types

import ndnpy
import numpy as np
import pytest


def saved(save, *arrays):
    file = io.BytesIO()
    save(file, *arrays)
    return file.getvalue()


NPY, NPZ = saved(np.save, np.arange(50)), saved(np.savez, np.arange(50))


@pytest.mark.parametrize("allow_pickle", [False, True])
@pytest.mark.parametrize(
    "data",
    [b"", b"text", NPY[:4], NPY[:30], NPY[:-1], NPY.replace(b"<i8", b"<x8"), NPZ[:-30]]
    + [NPZ[:300] + b"?" + NPZ[301:], NPY.replace(b"(50,)" + b" " * 9, b"(50000000000,)")],
    ids=len,
)
def test_damage_raises_what_numpy_does(tmp_path, data, allow_pickle):
    (tmp_path / "a").write_bytes(data)
    for opened in (lambda: tmp_path / "a", lambda: io.BytesIO(data)):
        with pytest.raises(Exception) as theirs:  # noqa: B017
            np.load(io.BytesIO(data), allow_pickle=allow_pickle)["arr_0"]
        with pytest.raises(
            (theirs.type, ValueError if theirs.type is MemoryError else theirs.type)
        ):
            ndnpy.load(opened(), allow_pickle=allow_pickle)["arr_0"]


def test_the_system_s_errors_keep_their_class_and_path(tmp_path):
    missing = tmp_path / "no" / "a.npy"
    for call in (ndnpy.load, ndnpy.open, lambda path: ndnpy.save(path, 1)):
        with pytest.raises(FileNotFoundError) as raised:
            call(missing)
        assert raised.value.filename == str(missing)
    with pytest.raises(IsADirectoryError):
        ndnpy.load(tmp_path)
    with pytest.raises(TypeError):
        ndnpy.load(io.StringIO("text"))


def test_a_cut_file_is_neither_mapped_nor_padded(tmp_path):
    (tmp_path / "a").write_bytes(NPY[:-8])
    with pytest.raises(ValueError, match="cut short"):
        ndnpy.load(tmp_path / "a", "r+")
    assert (tmp_path / "a").read_bytes() == NPY[:-8]


def test_a_stream_is_left_at_the_end_of_each_value():
    file = io.BytesIO(NPY + saved(np.save, {"a": 1}) + pickle.dumps([2]) + NPY)
    found = [ndnpy.load(file) for _ in range(4)]
    assert (found[0][-1], found[1].item(), found[2], found[3][-1]) == (49, {"a": 1}, [2], 49)
    with pytest.raises(EOFError):
        ndnpy.load(file)


def test_an_archive_may_follow_an_array_and_a_pickle_is_not_mapped(tmp_path):
    for savez in (np.savez, ndnpy.savez):
        file = io.BytesIO()
        np.save(file, 1)
        savez(file, b=2)
        file.seek(0)
        assert (ndnpy.load(file), ndnpy.load(file)["b"]) == (1, 2)
    (tmp_path / "a").write_bytes(pickle.dumps([1]))
    assert ndnpy.load(tmp_path / "a", "r") == [1]


def test_a_file_object_needs_only_read_or_write():
    def trickle(data):
        file = io.BytesIO(data)
        return types.SimpleNamespace(read=lambda count=-1: file.read(min(count, 7)))

    assert ndnpy.load(trickle(NPY))[-1] == ndnpy.load(trickle(NPZ))["arr_0"][-1] == 49
    assert ndnpy.load(gzip.open(io.BytesIO(gzip.compress(NPZ))))["arr_0"][-1] == 49
    pieces, array = [], np.arange(10**6)[::2]
    ndnpy.save(types.SimpleNamespace(write=pieces.append), array)
    assert b"".join(pieces) == saved(np.save, array)


def test_a_file_object_s_own_exception_comes_through():
    def fail(_):
        raise ZeroDivisionError

    broken = types.SimpleNamespace(read=fail, write=fail)
    for call in (ndnpy.load, lambda f: ndnpy.save(f, 1), lambda f: ndnpy.savez(f, 1)):
        with pytest.raises(ZeroDivisionError):
            call(broken)
    assert ndnpy.load(io.BytesIO(NPY))[-1] == 49


def test_a_failed_save_leaves_no_part_that_passes_for_the_whole(tmp_path):
    (tmp_path / "a.npz").write_bytes(NPZ)
    file = io.BytesIO()
    for target in (tmp_path / "a.npz", file):
        with pytest.raises(ValueError, match="allow_pickle"):
            ndnpy.savez(target, np.arange(10**5), {}, allow_pickle=False)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [NPZ]
    with pytest.raises(Exception, match="not a zip"):
        np.load(io.BytesIO(file.getvalue()))


@pytest.fixture
def ctrl_c_soon():
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    yield lambda: signal.setitimer(signal.ITIMER_REAL, 0.05)
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, before)


def test_ctrl_c_stops_a_save_that_would_take_hours(tmp_path, ctrl_c_soon):
    (tmp_path / "a.npz").write_bytes(NPZ)
    with pytest.raises(KeyboardInterrupt):
        ctrl_c_soon()
        ndnpy.savez_compressed(tmp_path / "a.npz", np.broadcast_to(0, 2**42))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [NPZ]


def test_ctrl_c_stops_a_wait_for_a_pipe(ctrl_c_soon):
    reading, writing = os.pipe()
    with pytest.raises(KeyboardInterrupt):
        ctrl_c_soon()
        ndnpy.load(f"/dev/fd/{reading}")
    os.close(reading)
    os.close(writing)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("as_object", [False, True])
def test_threads_and_forks_share_an_archive(tmp_path, as_object):
    arrays = [np.random.default_rng(seed).integers(0, 99, 50_000) for seed in range(8)]
    np.savez_compressed(tmp_path / "a", *arrays)
    with open(tmp_path / "a.npz", "rb") as file:
        archive = ndnpy.load(file if as_object else file.name)

        def reads_all(_):
            return all(np.array_equal(archive[f"arr_{n}"], a) for n, a in enumerate(arrays))

        children = []
        for _ in range(3):
            if (child := os.fork()) == 0:
                try:
                    os._exit(0 if all(map(reads_all, range(5))) else 1)
                finally:
                    os._exit(1)
            children.append(child)
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            assert all(pool.map(reads_all, range(12)))
        assert [os.waitpid(child, 0)[1] for child in children] == [0] * 3


PEAK = """
import io, os, sys, numpy as np, ndnpy
def peak():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) >> 10
os.chdir(sys.argv[1])
start = peak()
array = np.arange(2**25, dtype="i8").reshape(4096, -1)
ndnpy.save("a", array[::-1])
ndnpy.savez_compressed("a", array.T)
with open("b.npy", "wb") as file:
    ndnpy.save(file, array)
del array
ndnpy.load("a.npy")
ndnpy.load("a.npz")["arr_0"]
with open("b.npy", "rb") as file:
    ndnpy.load(file)
print(peak() - start - 256)
"""


def test_no_second_copy_of_the_array_is_made(tmp_path):
    output = subprocess.check_output([sys.executable, "-c", PEAK, tmp_path])
    assert int(output) < 100
