"""Checks that saved Python values are equal: `objects.py ORIGINAL COPY [ORIGINAL COPY...]`.

`compare.py` calls this for the copies that ndnpy writes. It does so under NumPy 2 and
under NumPy 1.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

WRITABLE = "standard arrays ragged ragged_lists none fortran bfloat16 numbers dates".split()


def assert_same(a: Any, b: Any) -> None:
    if scipy.sparse.issparse(a):
        assert type(a) is type(b)
        assert_same(a.toarray(), b.toarray())
    elif isinstance(a, np.ma.MaskedArray):
        assert_same([a.data, a.mask, a.fill_value], [b.data, b.mask, b.fill_value])
    elif isinstance(a, np.ndarray):
        assert a.shape == b.shape and a.dtype.names == b.dtype.names, (a, b)
        assert a.dtype.names or a.dtype == b.dtype, (a, b)
        assert_same(a.tolist(), b.tolist())
    elif isinstance(a, dict):
        assert_same(list(a.items()), list(b.items()))
    elif isinstance(a, list | tuple):
        assert type(a) is type(b), (a, b)
        for own, other in zip(a, b, strict=True):
            assert_same(own, other)
    else:
        assert type(a) is type(b) and a == b, (a, b)


def assert_same_files(original: Path, copy: Path) -> None:
    assert_same(np.load(original, allow_pickle=True), np.load(copy, allow_pickle=True))


if __name__ == "__main__":
    copies = [np.load(path, allow_pickle=True) for path in sys.argv[2::2]]
    # NumPy 2 wrote the originals, and they name a module that NumPy 1 lacks. The copies must not.
    sys.modules.setdefault("numpy.rec", np.rec)
    for path, copy in zip(sys.argv[1::2], copies, strict=True):
        assert_same(np.load(path, allow_pickle=True), copy)
