"""Arrays for the live check."""

from typing import Any

import numpy as np

NUMBERS = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
TIMES = ["M8[D]", "M8[ns]", "M8[10ms]", "M8[Y]", "m8[s]", "m8[3W]", "m8"]
OTHERS = [*TIMES, "U1", "U7", "S1", "S6", "V3", "g", "G"]
CHARACTERS = "ab '\"\\\n\t\x7fé\xa0\xadπ数\u0301\u200b😀"


def pick(rng: np.random.Generator, choices: Any) -> Any:
    return choices[rng.integers(len(choices))]


def text(rng: np.random.Generator, most: int) -> str:
    return "".join(pick(rng, CHARACTERS) for _ in range(rng.integers(most + 1)))


def random_dtype(rng: np.random.Generator, depth: int) -> Any:
    if depth == 0:
        return np.dtype(pick(rng, "<>") + pick(rng, NUMBERS + OTHERS))
    fields = []
    for number in range(rng.integers(1, 5)):
        name = f"{text(rng, 3)}{number}"
        label = (f"title {number} ", name) if rng.random() < 0.1 else name
        shape = pick(rng, [(), (), (), (2,), (1,), (2, 3)])
        fields.append((label, random_dtype(rng, int(rng.integers(depth))), shape))
    return np.dtype(fields, align=rng.random() < 0.3)


def zeros(shape: Any, dtype: Any, order: Any = "C") -> Any:
    """Unlike other new arrays, its padding is zero too."""
    size = int(np.prod(shape)) * dtype.itemsize
    return np.ndarray(shape, dtype, bytearray(size), order=order)


def fill(rng: np.random.Generator, array: Any) -> None:
    if array.dtype.names is not None:
        for name in array.dtype.names:
            fill(rng, array[name])
    elif array.dtype.kind == "U":
        words = [text(rng, array.dtype.itemsize // 4) for _ in range(array.size)]
        array[...] = np.array(words, array.dtype).reshape(array.shape)
    elif array.dtype.kind == "b":
        array[...] = rng.random(array.shape) < 0.5
    else:
        noise = rng.bytes(array.nbytes)
        array[...] = np.frombuffer(noise, array.dtype).reshape(array.shape)


def random_array(rng: np.random.Generator) -> Any:
    shape = [pick(rng, [0, 1, 1, 2, 2, 3, 3, 4, 5, 11]) for _ in range(rng.integers(5))]
    array = zeros(shape, random_dtype(rng, pick(rng, [0, 0, 1, 3])), pick(rng, "CF"))
    fill(rng, array)
    return array


def typical_arrays() -> dict[str, Any]:
    """Kinds of data that want different deflate settings, each several chunks long."""
    rng, size = np.random.default_rng(0), 1 << 20
    noise, wave = rng.standard_normal(size, "f4"), np.sin(np.arange(1024) / 50, dtype="f4")
    return {
        "noise": noise,
        "field": np.outer(wave, wave + 2),
        "labels": rng.integers(0, 10, size),
        "many labels": rng.integers(0, 700, size),
        "sparse": np.where(rng.random(size) < 0.95, 0, noise),
        "walk": rng.integers(-8, 9, size, "i2").cumsum(dtype="i2"),
        "wide walk": rng.integers(-90, 91, size, "i2").cumsum(dtype="i2"),
        "counting": np.arange(size, dtype="i4"),
        "mask": rng.random(4 * size) < 0.1,
        "rounded": noise.astype("f8").round(2),
        "patches": np.where(np.arange(size) % 100_000 < 60_000, noise, 1),
    }


def periodic_arrays() -> dict[str, Any]:
    """Kinds of data that a chunk must not spell out again, each several chunks long."""
    noise = np.random.default_rng(0).standard_normal((40, 8000), "f4")
    across, down = np.meshgrid(np.linspace(0, 1, 1500), np.linspace(0, 1, 700))
    return {
        "one row": np.tile(noise[0, :5000], (500, 1)),
        "longest row": np.tile(noise[0], (300, 1)),
        "repeated rows": np.repeat(noise[:, :2000], 30, 0),
        "tiles": np.tile(noise[:16, :16], (96, 96)),
        "across": across,
        "down": down,
        "grid": np.mgrid[:700, :700],
        "odd period": np.resize(noise[0, :2501].view("u1")[:-1], 1 << 23),
    }
