"""Checks ndnpy against a pinned NumPy, in both directions: `python3 interop/check.py [FOLDER...]`.

NumPy writes random arrays, ndnpy reads and rewrites them, and the result must be byte for byte
what NumPy writes. Every .npy and .npz file in the folders is compared with `np.load` too.
It needs `unzip`, which tests the deflated archives.
"""

import subprocess
import sys

import environment

if __name__ == "__main__":
    script = environment.ROOT / "interop" / "compare.py"
    sys.exit(subprocess.run([environment.install(), script, *sys.argv[1:]]).returncode)
