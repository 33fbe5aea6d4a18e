"""Installs the pinned NumPy into a virtual environment, and prints the path of its Python."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def install(suffix: str = "") -> Path:
    """A suffix gives another environment: `_numpy1` has NumPy 1, and `_benches` the peers."""
    home = ROOT / "target" / f"venv{suffix}"
    python = home / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    requirements = ROOT / "interop" / f"requirements{suffix}.txt"
    installed = home / "requirements.txt"
    if not installed.exists() or installed.read_text() != requirements.read_text():
        venv.create(home, with_pip=True)
        command = [str(python), "-m", "pip", "install", "--quiet", "-r", str(requirements)]
        subprocess.run(command, check=True, stdout=sys.stderr)
        installed.write_text(requirements.read_text())
    return python


if __name__ == "__main__":
    print(install(*sys.argv[1:]))
