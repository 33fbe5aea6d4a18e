"""NumPy's `.npy` and `.npz` files: loaded and saved fast, sliced in place, and never run.

`load`, `save`, `savez` and `savez_compressed` replace NumPy's. `open` gives an array that stays in
its file, `create` one that many processes fill, and `Appender` a log that grows.
"""

from ._appender import Appender
from ._archive import NpzFile
from ._dataset import Dataset, open
from ._load import load
from ._native import VERSION as __version__
from ._objects import Instance
from ._save import save, savez, savez_compressed
from ._slice_writer import SliceWriter, create

__all__ = [
    "Appender",
    "Dataset",
    "Instance",
    "NpzFile",
    "SliceWriter",
    "__version__",
    "create",
    "load",
    "open",
    "save",
    "savez",
    "savez_compressed",
]
