"""Pickled values come back as NumPy gives them, or not at all, and no code runs."""

import argparse
import collections
import dataclasses
import datetime as dt
import decimal
import fractions
import io
import os
import pathlib
import pickle
import sys
import types
import zoneinfo

import ml_dtypes
import ndnpy
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

OSLO = zoneinfo.ZoneInfo("Europe/Oslo")
TABLE = np.array(
    [("a", [1], "2020-01-01", (1, 2)), (None, {}, "NaT", (3, 4))],
    [("s", "O"), ("o", "O"), ("t", "M8[s]"), ("p", ">f4", (2,))],
)
WEIGHTS = collections.OrderedDict(b=np.ones(2), a=1)
WEIGHTS._metadata = {"version": 1}
VALUES = [
    *(None, True, -(2**70), 10**4500, 1.5, 2j, "π\0", "\ud800\0", b"\0", bytearray(b"a"), ...),
    *([1, (2, [3])], {1, 2}, frozenset([1]), {(1, frozenset()): {}}, range(1, 9, 2), slice(3)),
    *(WEIGHTS, collections.Counter("aab"), collections.defaultdict(list, a=[1])),
    *(collections.defaultdict(), collections.deque([1], 3), collections.deque()),
    collections.defaultdict(collections.Counter),
    np.ones(2, [("a", ml_dtypes.bfloat16), ("b", ml_dtypes.int4, (2,)), ("c", "f4", (2,))]),
    *(argparse.Namespace(rate=0.1), types.SimpleNamespace(a=[1]), int, np.float32),
    *(decimal.Decimal("1.10"), fractions.Fraction(1, 3), pathlib.Path("/a/b"), pathlib.Path()),
    *(pathlib.PureWindowsPath("C:/a"), dt.date(2024, 2, 29), dt.timedelta(-1, 2, 3)),
    *(dt.time(1, 2, 3, 4), dt.datetime(2024, 1, 1, tzinfo=dt.UTC)),
    *(dt.datetime(2024, 10, 27, 2, 30, fold=1, tzinfo=OSLO), OSLO, dt.UTC),
    *(np.float32(1.5), np.str_("a"), np.bytes_(b"a"), np.datetime64("2020"), np.bool_(1)),
    *(np.dtype(">f4"), np.dtype("M8[ms]"), np.dtype("O"), np.dtype(("f4", (2,))), TABLE.dtype),
    *(np.arange(6).reshape(2, 3).T, np.zeros(2, "i1,f8"), np.zeros(2, "i1,f8")[0]),
    *(np.ones(2, ml_dtypes.bfloat16), np.ones(2, ml_dtypes.float8_e4m3fn)),
    *(np.array([[1, "a"], [None, ()]], object).T, np.empty((0, 2), object), np.array({})),
    *(TABLE, TABLE[:0], TABLE[0], TABLE.view(np.recarray), np.eye(2).view(np.matrix)),
    *(np.ma.MaskedArray([1, 2], [0, 1], fill_value=7), np.ma.MaskedArray([None, 1], [1, 0])),
    *(np.ma.masked, pd.NA, pd.NaT, pd.Timedelta(5, "ms"), pd.Timestamp("2020-01-01 00:00:01.5")),
    pd.Timestamp("2020-06-01", tz=OSLO),
    *(scipy.sparse.coo_array(np.eye(3)).asformat(form) for form in ("coo", "csr", "bsr", "dia")),
    scipy.sparse.csc_matrix(np.eye(3)),
]
if hasattr(np.dtypes, "StringDType"):
    VALUES.append(np.array(["a", None], np.dtypes.StringDType(na_object=None)))
    VALUES.append(np.array([["a", "bc"]], "T"))
OBJECT_ARRAYS = [v for v in VALUES if isinstance(v, np.ndarray) and v.dtype.hasobject]


def describe(value):
    """Text that differs if the class or the contents do."""
    if scipy.sparse.issparse(value):
        return type(value), describe(value.toarray())
    if isinstance(value, np.ndarray) and value is not np.ma.masked:
        return type(value), repr(value), repr(value.tolist()), value.dtype, value.flags.fnc
    if type(value) is int:
        return hex(value)
    return type(value), repr(value), getattr(value, "_metadata", None)


def loaded(value, **options):
    file = io.BytesIO()
    np.save(file, {"value": value})
    file.seek(0)
    return ndnpy.load(file, **options).item()["value"]


@pytest.mark.parametrize("number", range(len(VALUES)))
def test_a_value_keeps_its_class_and_contents(number):
    value = VALUES[number]
    # NumPy 1 pickles with a protocol that has no room for a time's `fold`.
    saved = value if np.__version__ >= "2.1" else pickle.loads(pickle.dumps(value, 3))
    assert describe(loaded(value)) == describe(saved)
    for protocol in range(2, 6):
        bare = pickle.dumps([value], protocol)
        assert describe(ndnpy.load(io.BytesIO(bare))[0]) == describe(pickle.loads(bare)[0])


@pytest.mark.filterwarnings("ignore:Custom dtypes")
@pytest.mark.parametrize("array", OBJECT_ARRAYS, ids=lambda array: str(array.dtype))
def test_an_array_of_objects_passes_both_ways(array, tmp_path):
    ndnpy.save(tmp_path / "ours", array)
    np.save(tmp_path / "theirs", array)
    wanted = describe(np.load(tmp_path / "theirs.npy", allow_pickle=True))
    assert describe(np.load(tmp_path / "ours.npy", allow_pickle=True)) == wanted
    assert describe(ndnpy.load(tmp_path / "theirs.npy")) == wanted
    if np.__version__ >= "2.1":
        assert (tmp_path / "ours.npy").read_bytes() == (tmp_path / "theirs.npy").read_bytes()
    with pytest.raises(ValueError, match="allow_pickle=False"):
        ndnpy.load(tmp_path / "theirs.npy", allow_pickle=False)


class Calls:
    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce__(self):
        return self.reduced


@pytest.mark.parametrize("allow_pickle", [None, True])
def test_no_code_runs(tmp_path, allow_pickle):
    mark = str(tmp_path / "ran")
    for call in [(os.mkdir, (mark,)), (eval, (f"open({mark!r}, 'w')",))]:
        with pytest.raises(pickle.UnpicklingError, match=call[0].__name__):
            loaded(Calls(*call), allow_pickle=allow_pickle)
        assert loaded(Calls(*call), keep_state=True).state == call[1]
    with pytest.raises(ValueError, match="mkdir"):
        loaded(collections.defaultdict(os.mkdir))
    with pytest.raises(ValueError, match="this.s"):
        ndnpy.load(io.BytesIO(b"\x80\x02cthis\ns\n."))
    assert not os.path.exists(mark) and "this" not in sys.modules


@dataclasses.dataclass
class Model:
    weights: object


class Settings(dict):
    pass


def test_an_unknown_class_is_named_or_inert(monkeypatch):
    monkeypatch.setitem(sys.modules, __name__, types.SimpleNamespace(**globals()))
    frame = pd.DataFrame({"a": [1]})
    for value, name in [(Model(1), "Model"), (Settings(a=1), "Settings"), (frame, "DataFrame")]:
        with pytest.raises(ValueError, match=name):
            loaded(value)
    model = loaded(Model(np.arange(2)), keep_state=True)
    assert model.class_name.endswith(".Model") and model.state["weights"].tolist() == [0, 1]
    assert loaded(Settings(a=1), keep_state=True).state == {"a": 1}


def test_a_value_that_cannot_be_right_is_refused():
    loop = []
    loop.append(loop)
    matrix = scipy.sparse.csr_array(np.eye(2))
    matrix.indices[0] = 10**6
    for value, words in [(loop, "holds itself"), (matrix, "csr_array")]:
        with pytest.raises(pickle.UnpicklingError, match=words):
            loaded(value)
    with pytest.raises(ValueError, match="max_bytes"):
        loaded(np.zeros(1000), max_bytes=100)


def test_text_from_python_2_follows_the_encoding():
    def load(**options):
        return ndnpy.load(io.BytesIO(b"\x80\x02U\x01\xe9."), **options)

    assert (load(encoding="latin1"), load(encoding="bytes")) == ("é", b"\xe9")
    with pytest.raises(UnicodeError):
        load()
