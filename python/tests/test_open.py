"""A lazy array gives what the same index gives in NumPy, wherever it lies and whoever reads it."""

import copy
import multiprocessing
import operator
import pickle
import signal
import subprocess
import sys
import time

import ndnpy
import numpy as np
import pytest


def random_index(rng, shape):
    def on_axis(axis, length):
        def bound():
            return None if rng.random() < 0.4 else int(rng.integers(-length - 2, length + 3))

        choice = rng.integers(7 if axis == 0 else 3)
        if choice == 0:
            return rng.choice([int, np.int16, np.array])(rng.integers(-length - 1, length + 1))
        if choice < 3:
            return slice(bound(), bound(), rng.choice([None, 1, -1, 2, -3, 10**30]))
        rows = rng.integers(-length, max(length, 1) + (rng.random() < 0.1), rng.integers(5))
        if choice == 3:
            return rng.random(length + (rng.random() < 0.1)) < 0.5
        return [rows.tolist(), rows[::-1], np.stack([rows, rows]).astype(">i2")][choice - 4]

    parts = [on_axis(axis, length) for axis, length in enumerate(shape)]
    start = int(rng.integers(len(parts) + 1))
    if rng.random() < 0.4:
        parts[start : rng.integers(start, len(parts) + 1)] = [...]
    elif rng.random() < 0.5:
        del parts[start:]
    for _ in range(rng.choice([0, 0, 1, 2])):
        parts.insert(rng.integers(len(parts) + 1), None)
    return parts[0] if len(parts) == 1 and rng.random() < 0.8 else tuple(parts)


def opened_everywhere(array, folder, server):
    np.save(folder / "c", array)
    np.save(folder / "f", np.array(array, order="F"))
    np.savez(folder / "stored", x=array)
    np.savez_compressed(folder / "theirs", x=array)
    ndnpy.savez_compressed(folder / "ours", x=np.array(array, order="F"))
    yield from (ndnpy.open(folder / name) for name in ("c.npy", "f.npy"))
    yield from (ndnpy.open(folder / f"{name}.npz", "x") for name in ("stored", "theirs", "ours"))
    yield ndnpy.open(f"{server.url}/ours.npz", "x")
    if array.ndim:
        for number, shard in enumerate(np.split(array, [2, 2, 5])):
            np.savez_compressed(folder / str(number), x=np.array(shard, order="CF"[number % 2]))
        yield ndnpy.open([folder / f"{number}.npz" for number in range(4)], "x")


@pytest.mark.parametrize("shape", [(), (9,), (7, 4), (6, 3, 5), (6, 1, 2, 3), (0, 3), (6, 0)])
def test_generated_indices_mean_what_they_do_in_numpy(tmp_path, server, shape):
    rng = np.random.default_rng(len(shape))
    array = np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(">i4")
    for lazy in opened_everywhere(array, tmp_path, server):
        assert (lazy.shape, lazy.dtype, lazy.ndim, lazy.size) == (
            shape,
            array.dtype,
            array.ndim,
            array.size,
        )
        for _ in range(300):
            index = random_index(rng, shape)
            try:
                wanted = array[index]
            except (IndexError, DeprecationWarning):
                with pytest.raises(IndexError):
                    lazy[index]
                continue
            try:
                found = lazy[index]
            except IndexError:
                # NumPy lets an index be out of bounds if the result is empty anyway.
                assert wanted.size == 0, index
                continue
            assert (type(found), found.dtype, found.shape) == (
                type(wanted),
                wanted.dtype,
                wanted.shape,
            ), index
            assert found.tolist() == wanted.tolist(), index


def test_fields_rows_and_batches(tmp_path, server):
    table = np.zeros(6, [(("Title", "id"), "i4"), ("at", "f4", (2,)), ("sub", "i1,U2")])
    table["id"], table["at"], table["sub"]["f1"] = range(6), [1, 2], "é"
    for lazy in opened_everywhere(table, tmp_path, server):
        for name in ("id", "Title", "at", "sub"):
            np.testing.assert_array_equal(lazy[name], table[name], strict=True)
        assert lazy.field("sub").field("f1")[[1, -1]].tolist() == ["é", "é"]
        assert lazy[3] == table[3] and len(lazy) == 6
        assert [row["id"] for row in lazy] == list(range(6))
        assert [row["id"] for row in lazy.__getitems__([5, 0, 5])] == [5, 0, 5]
        with pytest.raises(ValueError, match="no field"):
            lazy["other"]


@pytest.mark.parametrize(
    "index",
    [1.0, True, "name", [0.5], ["a"], np.s_[:, [0]], np.s_[[0], [0]], np.s_[..., ...], (0, 0, 0)]
    + [np.ones((2, 2), bool), np.array([2**64 - 1], "u8"), [2**70], 2**70, {0}],
    ids=repr,
)
def test_any_other_index_is_refused(tmp_path, index):
    np.save(tmp_path / "a", np.eye(2))
    with pytest.raises(IndexError):
        ndnpy.open(tmp_path / "a.npy")[index]


def test_shards_are_promoted_only_without_loss(tmp_path):
    for name, shard in dict(a=np.int8([-1]), b=np.float32([0.5]), c=np.int64([2**60 + 1])).items():
        np.save(tmp_path / name, shard)
    assert ndnpy.open([tmp_path / "a.npy", tmp_path / "b.npy"])[:].tolist() == [-1, 0.5]
    with pytest.raises(ValueError, match="c.npy"):
        ndnpy.open([tmp_path / "b.npy", tmp_path / "c.npy"])


def test_what_is_no_lazy_array_says_so(tmp_path):
    np.savez(tmp_path / "a", x=[1], run={})
    for member, kind, words in [(None, ValueError, "name one"), ("y", KeyError, '"x"')]:
        with pytest.raises(kind, match=words):
            ndnpy.open(tmp_path / "a.npz", member)
    with pytest.raises(ValueError, match="ndnpy.load"):
        ndnpy.open(tmp_path / "a.npz", "run")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_handle_works_in_other_processes(tmp_path, server, monkeypatch, method):
    array = np.arange(20_000).reshape(-1, 4)
    monkeypatch.chdir(tmp_path)
    handles = list(opened_everywhere(array, tmp_path.relative_to(tmp_path), server))
    monkeypatch.chdir("/")
    assert all(len(pickle.dumps(handle)) < 2000 for handle in handles)
    with multiprocessing.get_context(method).Pool(2) as pool:
        rows = pool.starmap(operator.getitem, [(handle, [4999, 3]) for handle in handles])
    assert [part.tolist() for part in rows] == [array[[4999, 3]].tolist()] * len(handles)


def test_a_handle_never_reads_another_version(tmp_path, server):
    array = np.arange(20_000)
    handles = list(opened_everywhere(array, tmp_path, server))
    pickles = [pickle.dumps(handle) for handle in handles]
    tokens = [handle.__dask_tokenize__() for handle in handles]
    # The system's clock for files ticks only every few milliseconds.
    time.sleep(0.05)
    newer = list(opened_everywhere(array[::-1], tmp_path, server))
    assert len({*tokens, *(handle.__dask_tokenize__() for handle in newer)}) == 2 * len(handles)
    for pickled in pickles:
        with pytest.raises(OSError, match="changed or replaced"):
            pickle.loads(pickled)[:]
    for handle in handles:
        try:
            np.testing.assert_array_equal(handle[:], array)
        except OSError:
            continue


@pytest.mark.parametrize(
    "query, options",
    [("?sig=sesame", {}), ("", {"token": "sesame"}), ("", {"headers": {"x-key": "sesame"}})],
)
def test_no_secret_is_pickled_or_shown(tmp_path, server, query, options):
    np.save(tmp_path / "secret", [1, 2])
    lazy = ndnpy.open(f"{server.url}/secret.npy{query}", **options)
    pickled = pickle.dumps(lazy)
    assert "sesame" not in f"{pickled} {lazy} {lazy.__dask_tokenize__()}"
    assert copy.deepcopy(lazy)[:].tolist() == [1, 2]
    del lazy
    with pytest.raises(PermissionError) as raised:
        pickle.loads(pickled)[:]
    assert "never pickled" in raised.value.__notes__[0]


def test_a_bucket_is_read_with_its_credentials(tmp_path, server):
    np.save(tmp_path / "secret", [1, 2])
    options = {"endpoint": server.url, "region": "local", "credentials": ("sesame", "hidden key")}
    lazy = ndnpy.open("s3://bucket/secret.npy", **options)
    assert lazy[:].tolist() == [1, 2]
    assert b"sesame" not in pickle.dumps(lazy) and b"hidden" not in pickle.dumps(lazy)
    with pytest.raises(FileNotFoundError):
        ndnpy.open("s3://bucket/other.npy", **options)


@pytest.mark.parametrize("shards", [1, 2])
def test_ctrl_c_stops_a_wait_for_a_server(server, shards):
    server.delay = 3
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        ndnpy.open([f"{server.url}/a.npy"] * shards, retries=0)
    assert server.answered == 0
    signal.signal(signal.SIGALRM, before)


FORKS_WHILE_READING = """
import os, resource, sys, threading
import ndnpy, numpy as np
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
paths = [f"{sys.argv[1]}/{number}.npy" for number in range(40)]
for number, path in enumerate(paths):
    np.save(path, [[number]])
x, rows = ndnpy.open(paths), np.arange(4000) % 40

def read():
    while True:
        x[rows]

for _ in range(3):
    threading.Thread(target=read, daemon=True).start()
for _ in range(200):
    if os.fork() == 0:
        os._exit(any(x[row, 0] != row for row in range(40)))
    assert os.wait()[1] == 0
os._exit(0)
"""


def test_a_child_gets_the_right_shards_while_threads_open_and_close_them(tmp_path):
    subprocess.run([sys.executable, "-c", FORKS_WHILE_READING, tmp_path], check=True, timeout=120)
