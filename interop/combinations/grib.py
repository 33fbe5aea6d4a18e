"""GRIB: both editions, in each packing and at any depth, with bitmaps, scans and spans of time."""

from pathlib import Path
from typing import Any

import grib_messages
import numpy as np

from .choices import Choices

SUFFIX = ".grib"
PACKINGS = ["simple", "complex", "complex_spatial_differencing", "jpeg", "png", "ccsds", "ieee"]


def field(choose: Choices, packing: str) -> Any:
    # ecCodes overruns its buffer if a PNG or JPEG is larger than its pixels, so these compress.
    rows, columns = choose.randint(24, 40), choose.randint(40, 60)
    # It also fails to write a constant field as PNG.
    if packing != "png" and choose.chance(0.1):
        return np.full((rows, columns), choose.choice([0, 273.15, -5]))
    steps = choose.numpy().standard_normal((rows, 1)) + np.arange(columns) // 16 / 3
    return choose.choice([0, 280, -1e4]) + choose.choice([1e-2, 1, 1e3]) * steps


def product(choose: Choices, edition: int) -> dict[str, Any]:
    keys: dict[str, Any] = {"dataDate": choose.choice([19991231, 20000101, 20240229])}
    keys |= {"dataTime": choose.choice([0, 630, 1800]), "level": choose.choice([1, 850])}
    start = choose.choice([0, 6, 48])
    if edition == 1:
        keys |= {"number": choose.randint(0, 50), "timeRangeIndicator": choose.choice([0, 3, 4])}
        return keys | {"P1": start, "P2": start + 12 if keys["timeRangeIndicator"] else 0}
    template = choose.choice([0, 1, 8, 11])
    keys |= {"productDefinitionTemplateNumber": template, "forecastTime": start}
    if template in [1, 11]:
        keys["perturbationNumber"] = choose.randint(0, 50)
    if template in [8, 11]:
        keys |= {"typeOfStatisticalProcessing": choose.randint(0, 3), "stepRange": f"{start}-60"}
    return keys


def message(choose: Choices) -> bytes:
    edition = choose.choice([1, 2, 2, 2, 2])
    packing = choose.choice(PACKINGS) if edition == 2 else "simple"
    keys, values = product(choose, edition), field(choose, packing)
    scans = ["iScansNegatively", "jScansPositively", "jPointsAreConsecutive"]
    scans += ["alternativeRowScanning"] if edition == 2 else []
    keys |= {name: 1 for name in scans if choose.chance(0.2)}
    keys["packingType"] = f"grid_{packing}"
    if packing == "ieee":
        keys["precision"] = choose.randint(1, 2)
    else:
        keys["decimalScaleFactor"] = choose.choice([0, 0, 1, 2, -1])
        keys["bitsPerValue"] = choose.randint(1, 32 if packing in ["simple", "ccsds"] else 28)
    if packing == "jpeg" and choose.chance(0.3):
        keys |= {"typeOfCompressionUsed": 1, "targetCompressionRatio": choose.randint(2, 20)}
    if packing == "ccsds":
        keys |= {"ccsdsFlags": choose.choice([0, 2, 4, 8, 10, 12, 14])}
        keys |= {"ccsdsBlockSize": choose.choice([8, 16, 32, 64])}
        keys |= {"ccsdsRsi": choose.choice([1, 16, 128])}
    if packing == "complex_spatial_differencing":
        keys["orderOfSpatialDifferencing"] = choose.randint(1, 2)
    if choose.chance(0.3):
        values[choose.randrange(8) :: 8, choose.randrange(20) :] = grib_messages.MISSING
        # Complex packing can also mark missing values by itself.
        keys["bitmapPresent"] = int("complex" not in packing or choose.chance())
    return grib_messages.message(values, keys, f"regular_ll_pl_grib{edition}")


def write(path: Path, choose: Choices) -> None:
    path.write_bytes(b"".join(message(choose) + bytes(choose.choice([0, 5])) for _ in range(30)))
