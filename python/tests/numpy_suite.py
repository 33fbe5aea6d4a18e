"""Runs NumPy's own tests of `load` and the three saves, with ours in their place.

Further arguments go to pytest.
"""

import functools
import sys
from pathlib import Path

import ndnpy
import numpy as np
import pytest

EXCEPTIONS = {
    "test_python2_python3_interoperability": (
        "It wants a warning that a header from Python 2 is slow to parse, which here it is not."
    ),
    "test_pickle_python2_python3": (
        "It wants an `ImportError` for `fix_imports=False`, but nothing is ever imported."
    ),
    "test_metadata_dtype[dt0-True]": (
        "In NumPy 1.26 it wants an error from a file that NumPy 1.26 spoils, and we write soundly."
    ),
}
MOST_EXCEPTIONS = 0.15


class Patch:
    """Counts the tests that call one of the four. The files have many that do not."""

    def __init__(self):
        self.current, self.ours, self.failed = None, set(), set()

    def pytest_sessionstart(self):
        for name in ("load", "save", "savez", "savez_compressed"):
            setattr(np, name, self.counted(getattr(ndnpy, name)))

    def counted(self, function):
        @functools.wraps(function)
        def call(*args, **kwargs):
            self.ours.add(self.current)
            return function(*args, **kwargs)

        return call

    def pytest_runtest_setup(self, item):
        self.current = item.nodeid

    def pytest_runtest_logreport(self, report):
        if report.failed:
            self.failed.add(report.nodeid)


def main():
    tests = Path(np.__file__).parent / "lib" / "tests"
    patch = Patch()
    files = [str(tests / "test_io.py"), str(tests / "test_format.py")]
    options = ["-q", "--tb=short", "-p", "no:cacheprovider", "-W", "ignore::pytest.PytestWarning"]
    options += ["-k", "not (LoadTxt or FromTxt)", *sys.argv[1:]]
    status = pytest.main([*files, *options], plugins=[patch])
    assert status in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED), status
    failed = {name.rpartition("::")[2] for name in patch.failed & patch.ours}
    print(f"NumPy {np.__version__}: {len(failed)} exceptions in {len(patch.ours)} tests")
    unexpected = failed - set(EXCEPTIONS)
    if unexpected or len(failed) >= MOST_EXCEPTIONS * len(patch.ours):
        sys.exit(f"unexpected failures: {sorted(unexpected)}")


if __name__ == "__main__":
    main()
