"""Seeded choices that all formats need."""

import random
from typing import Any

import numpy as np

INTEGERS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]


class Choices(random.Random):
    def chance(self, probability: float = 0.5) -> bool:
        return self.random() < probability

    def numpy(self) -> np.random.Generator:
        return np.random.default_rng(self.getrandbits(64))

    def shape(self, least_rank: int = 0, most_rank: int = 4) -> tuple[int, ...]:
        rank = self.randint(least_rank, most_rank)
        longest = [0, 300, 40, 12, 6][rank]
        return tuple(self.randint(1, longest) for _ in range(rank))

    def numbers(self, shape: tuple[int, ...], dtype: Any) -> Any:
        """Noise, or a few small values, which take other paths through a compressor."""
        dtype, numpy = np.dtype(dtype), self.numpy()
        if self.chance(0.3):
            return numpy.integers(0, self.choice([1, 3, 100]), shape).astype(dtype)
        if dtype.kind in "iu":
            limits, native = np.iinfo(dtype), dtype.newbyteorder("=")
            return numpy.integers(limits.min, limits.max, shape, native, True).astype(dtype)
        parts = 100 * numpy.standard_normal((2, *shape))
        return np.asarray(parts[0] + 1j * parts[1] if dtype.kind == "c" else parts[0], dtype)

    def texts(self, shape: tuple[int, ...], width: int, letters: str = "ab Z'&/") -> Any:
        count = int(np.prod(shape))
        words = ["".join(self.choices(letters, k=self.randint(0, width))) for _ in range(count)]
        return np.array(words, f"U{width}").reshape(shape)
