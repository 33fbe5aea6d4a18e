"""NumPy's side of the benchmarks: runs each line of input, and answers with one line."""

import sys
import time
import zlib
from typing import Any

import numpy as np


def crc(array: Any) -> int:
    """The checksum of the values in C order and native byte order."""
    native = np.ascontiguousarray(array, array.dtype.newbyteorder("="))
    return zlib.crc32(native.reshape(-1).view(np.uint8).data)


def main() -> None:
    names: dict[str, Any] = {"np": np, "crc": crc}
    exec("import io, os", names)
    for line in sys.stdin:
        command, code = line.rstrip("\n").split(" ", 1)
        if command == "eval":
            print(eval(code, names), flush=True)
            continue
        compiled = compile(code, "<job>", "exec")
        start = time.perf_counter()
        exec(compiled, names)
        print(time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    main()
