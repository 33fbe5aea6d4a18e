"""Installs the pinned NumPy into a virtual environment, and prints the path of its Python."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HOME = ROOT / "target" / "venv"
PYTHON = HOME / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install() -> Path:
    requirements = ROOT / "interop" / "requirements.txt"
    installed = HOME / "requirements.txt"
    if not installed.exists() or installed.read_text() != requirements.read_text():
        venv.create(HOME, with_pip=True)
        command = [str(PYTHON), "-m", "pip", "install", "--quiet", "-r", str(requirements)]
        subprocess.run(command, check=True, stdout=sys.stderr)
        installed.write_text(requirements.read_text())
    return PYTHON


if __name__ == "__main__":
    print(install())
