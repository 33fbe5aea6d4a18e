"""FITS: scaled and blank pixels, tiles in each method, and both kinds of table."""

from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits

from .choices import Choices

SUFFIX = ".fits"
# A header's cards are set after the data is written, so that astropy does not scale it.
Cards = dict[str, Any]
COLUMN_TYPES = dict(B="u1", I="i2", J="i4", K="i8", E="f4", D="f8", C="c8", M="c16")


def scaling(choose: Choices, dtype: Any, scale: str, zero: str) -> Cards:
    options: list[Cards] = [{}, {}, {scale: 0.1}, {zero: 1000.3}, {scale: -2.5, zero: 7}]
    if dtype.kind in "iu":
        options += [{zero: -128 if dtype.kind == "u" else 1 << 8 * dtype.itemsize - 1}] * 2
    return choose.choice(options)


def image(choose: Choices) -> tuple[Any, Cards]:
    dtype = np.dtype(choose.choice(["u1", "i2", "i4", "i8", "f4", "f8"]))
    stored = choose.numbers(choose.shape(1), dtype)
    cards = scaling(choose, dtype, "BSCALE", "BZERO")
    # astropy fails on signed bytes with a blank, and a fixture has 64 bits with one.
    may_be_blank = dtype.kind != "f" and dtype.itemsize < 8 and cards.get("BZERO") != -128
    if may_be_blank and choose.chance(0.4):
        cards = cards | {"BLANK": int(stored.flat[0]) if choose.chance(0.8) else 101}
    return fits.ImageHDU(stored), cards


def tiles(choose: Choices) -> tuple[Any, Cards]:
    method = choose.choice(["RICE_1", "GZIP_1", "GZIP_2", "HCOMPRESS_1", "PLIO_1", "NOCOMPRESS"])
    dtype = np.dtype(choose.choice(["u1", "i2", "u2", "i4", "u4", "f4", "f4", "f8"]))
    shape = choose.shape(1, 3)
    tile = choose.choice([None, shape, tuple(choose.randint(1, length) for length in shape)])
    options: Cards = {}
    if method == "HCOMPRESS_1":
        tile = (choose.randint(4, 20), choose.randint(4, 30))
        shape = (choose.randint(1, 3) * tile[0], choose.randint(1, 2) * tile[1])
        options["hcomp_scale"] = choose.choice([0, 0, 2])
    if method == "PLIO_1":
        dtype, tile = np.dtype(choose.choice(["u1", "i2", "i4"])), (choose.randint(4, 9), 200)
        shape = (2 * tile[0], 400)
    pixels = choose.numbers(shape, dtype)
    if method in ["PLIO_1", "HCOMPRESS_1"] and dtype.kind != "f":
        # astropy overruns its buffer for these methods if a tile does not shrink.
        pixels = np.sort(pixels % 100, None).reshape(shape)
    if dtype.kind == "f":
        levels = [16.0, 4.0, -0.01] + ([0.0] * 2 if "GZIP" in method else [])
        # Other quantized doubles are refused, which a fixture shows.
        if dtype.itemsize == 8 and method not in ["RICE_1", "HCOMPRESS_1"]:
            method, levels = choose.choice(["GZIP_1", "GZIP_2"]), [0.0]
        options["quantize_level"] = choose.choice(levels)
        options["quantize_method"] = choose.choice([-1, 1] if "HCOMP" in method else [-1, 1, 2])
        options["dither_seed"] = choose.randint(1, 10_000)
        if method != "HCOMPRESS_1" and choose.chance():
            pixels.flat[::7], pixels.flat[1::9] = np.nan, 0
    return fits.CompImageHDU(pixels, compression_type=method, tile_shape=tile, **options), {}


def binary_table(choose: Choices) -> tuple[Any, Cards]:
    rows, columns, cards = choose.choice([0, 1, 5, 40]), [], Cards()
    for number in range(1, choose.randint(2, 8)):
        letter, cell = choose.choice([*COLUMN_TYPES, *"LXA"]), choose.choice([(), (), (3,), (2, 3)])
        # astropy forgets the shape of a cell if there are no rows.
        if rows == 0:
            letter, cell = choose.choice([*COLUMN_TYPES, *"LA"]), ()
        count, dim = int(np.prod(cell)), "(3,2)" if len(cell) == 2 else None
        if letter == "A":
            width = choose.randint(1, 9)
            values, count = choose.texts((rows, *cell), width), count * width
            dim = str((width, *cell[::-1])).replace(" ", "") if cell else None
        elif letter == "X":
            count, dim = choose.randint(1, 20), None
            values = choose.numbers((rows, count), "f4") > 0
        elif letter == "L":
            values = choose.numbers((rows, *cell), "f4") > 0
        else:
            values = choose.numbers((rows, *cell), COLUMN_TYPES[letter])
            if letter in "BIJED":
                cards |= scaling(choose, values.dtype, f"TSCAL{number}", f"TZERO{number}")
            elif letter == "K" and choose.chance():
                cards[f"TZERO{number}"] = 1 << 63
        columns.append(fits.Column(f"c{number}", f"{count}{letter}", dim=dim, array=values))
    return fits.BinTableHDU.from_columns(columns), cards


def ascii_table(choose: Choices) -> tuple[Any, Cards]:
    rows, columns = choose.randint(1, 30), []
    formats = dict(I4="i1", I7="i2", I11="i4", I20="i8")
    formats |= {"F12.3": "f4", "E15.7": "f4", "D25.17": "f8", "A6": "U"}
    for number in range(choose.randint(1, 6)):
        form, dtype = choose.choice(list(formats.items()))
        values = choose.texts((rows,), 6) if dtype == "U" else choose.numbers((rows,), dtype)
        columns.append(fits.Column(f"c{number}", form, array=values, ascii=True))
    return fits.TableHDU.from_columns(columns), {}


def write(path: Path, choose: Choices) -> None:
    primary = fits.PrimaryHDU()
    # astropy takes a slash after a quote for the start of a comment.
    primary.header["LONG"] = str(choose.texts((), 200, choose.choice(["ab &/", "ab &'"]))) + "."
    primary.header["HIERARCH ESO DET GAIN"] = choose.random()
    makers = [image, image, tiles, tiles, tiles, binary_table, binary_table, ascii_table]
    made = [choose.choice(makers)(choose) for _ in range(15)]
    fits.HDUList([primary, *(hdu for hdu, _ in made)]).writeto(path)
    options = {"do_not_scale_image_data": True, "disable_image_compression": True}
    with fits.open(path, "update", **options) as file:
        for hdu, (_, cards) in zip(file[1:], made, strict=True):
            hdu.header.update(cards)
