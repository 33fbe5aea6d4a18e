"""Has other ZIP readers judge our archives on both sides of 65,535 members and of 4 GiB.

The argument is the built example `large_archive`. It needs `unzip`, Java and 5 GiB of disk.
"""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

SMALL = 136
CASES = [
    ("file", "stored", 65_534, 200),
    ("file", "stored", 65_535, 200),
    ("pipe", "deflated", 65_535, 200),
    # The large member's size fits 32 bits, but the offsets after it do not.
    ("file", "stored", 2, 2**32 - 2),
    ("file", "deflated", 2, 2**32 - 1),
    ("pipe", "stored", 2, 2**32 + 1),
]


def judge(program: str, path: Path, target: str, method: str, members: int, size: int) -> None:
    counts = f"{members + 1} {size + SMALL * members}\n"
    command = [program, str(path), target, method, str(members), str(size)]
    assert subprocess.check_output(command, text=True) == counts
    with subprocess.Popen(["unzip", "-tqq", path]) as unzip:
        with zipfile.ZipFile(path) as archive:
            assert archive.testzip() is None and len(archive.namelist()) == members + 1
            with archive.open("large.npy") as large:
                np.lib.format.read_magic(large)
                assert np.lib.format.read_array_header_1_0(large)[0] == (size - 128,)
        with np.load(path) as arrays:
            assert arrays[str(members - 1)] == members - 1
        if target == "file":
            java = ["java", str(Path(__file__).with_name("ReadZip.java")), str(path)]
            assert subprocess.check_output(java, text=True) == counts
    assert unzip.returncode == 0
    path.unlink()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for case in CASES:
            print(*case, flush=True)
            judge(sys.argv[1], Path(folder) / "x.npz", *case)
