"""HDF5: nested types, each kind of index of chunks, filters, and groups of any size."""

from pathlib import Path
from typing import Any

import h5py
import hdf5plugin
import numpy as np
from h5py import h5d, h5f, h5p, h5s, h5t, h5z

from .choices import INTEGERS, Choices

SUFFIX = ".h5"


def number_dtype(choose: Choices, kinds: list[str]) -> Any:
    return np.dtype(choose.choice("<>") + choose.choice(kinds))


def some_bits(choose: Choices, dtype: Any) -> Any:
    """HDF5 takes a type for damaged if over half of its bits are unused."""
    integer, room = h5t.py_create(dtype).copy(), 8 * dtype.itemsize
    integer.set_precision(choose.randint(room // 2 + 1, room))
    integer.set_offset(choose.randint(0, room - integer.get_precision()))
    return integer


def item_type(choose: Choices, depth: int = 0) -> Any:
    kinds = ["number", "number", "bits", "text", "enum", "opaque"]
    match choose.choice(kinds + (["record", "record", "array"] if depth < 3 else [])):
        case "number":
            return h5t.py_create(number_dtype(choose, [*INTEGERS, "f2", "f4", "f8", "c8", "c16"]))
        case "bits":
            return some_bits(choose, number_dtype(choose, INTEGERS))
        case "text":
            text = h5t.C_S1.copy()
            text.set_size(choose.randint(1, 9))
            text.set_strpad(choose.choice([h5t.STR_NULLTERM, h5t.STR_NULLPAD, h5t.STR_SPACEPAD]))
            return text
        case "enum":
            names = {"LOW": 0, "HIGH": 1}
            return h5t.py_create(h5py.enum_dtype(names, number_dtype(choose, INTEGERS)), True)
        case "opaque":
            return h5t.py_create(choose.choice([np.dtype("V3"), h5py.opaque_dtype("M8[s]")]), True)
        case "array":
            shape = choose.choice([(1,), (3,), (2, 3)])
            return h5t.array_create(item_type(choose, depth + 1), shape)
    fields, end = [], 0
    for number in range(choose.randint(1, 4)):
        field, offset = item_type(choose, depth + 1), end + choose.choice([0, 0, 1, 5])
        fields.append((f"field {number}".encode(), offset, field))
        end = offset + field.get_size()
    record = h5t.create(h5t.COMPOUND, end + choose.choice([0, 0, 3]))
    for name, offset, field in choose.sample(fields, len(fields)):
        record.insert(name, offset, field)
    return record


def add_any_type(choose: Choices, group: Any, name: str) -> None:
    """The stored bytes are noise, so unused bits and what follows a text's end are set too."""
    item, shape = item_type(choose), choose.shape(0, 2)
    if choose.chance(0.2):
        item = item.copy()
        item.commit(group.id, f"{name} type".encode())
    settings = h5p.create(h5p.DATASET_CREATE)
    size = int(np.prod(shape)) * item.get_size()
    if shape and choose.chance():
        settings.set_chunk(tuple(choose.randint(1, length) for length in shape))
        settings.set_shuffle()
        settings.set_deflate(1)
    elif size < 60_000 and choose.chance():
        settings.set_layout(h5d.COMPACT)
    dataset = h5d.create(group.id, name.encode(), item, h5s.create_simple(shape), settings)
    stored = choose.numpy().choice(np.array([0, 32, 32, 1, 65, 66, 128, 200], "u1"), size)
    dataset.write(h5s.ALL, h5s.ALL, stored, item)


def filters(choose: Choices, dtype: Any, chunk: tuple[int, ...]) -> dict[str, Any]:
    methods = [None, None, "gzip", "lzf", hdf5plugin.LZ4(), hdf5plugin.Zstd(), hdf5plugin.BZip2()]
    methods += ["szip"] if np.prod(chunk) >= 32 else []
    options: dict[str, Any] = {"compression": choose.choice(methods), "shuffle": choose.chance()}
    if options["compression"] == "szip":
        options["compression_opts"] = (choose.choice(["ec", "nn"]), choose.choice([8, 16, 32]))
    elif choose.chance(0.15):
        return options | {"scaleoffset": choose.randint(0, 3) if dtype.kind == "f" else 0}
    return options | {"fletcher32": choose.chance(0.3)}


def add_chunks(choose: Choices, group: Any, name: str) -> None:
    dtype, shape = number_dtype(choose, [*INTEGERS, "f4", "f8"]), choose.shape(1)
    chunk = shape if choose.chance(0.15) else tuple(choose.randint(1, one) for one in shape)
    if choose.chance(0.08):
        # With thousands of chunks, an index has pages or levels.
        shape, chunk = choose.choice([((4200,), (1,)), ((70, 90), (1, 2))])
    room = [choose.choice([one, one, one + choose.randint(1, 30), None]) for one in shape]
    settings, options = h5p.create(h5p.DATASET_CREATE), {}
    if choose.chance(0.2):
        settings.set_alloc_time(h5d.ALLOC_TIME_EARLY)
    elif choose.chance(0.8):
        options = filters(choose, dtype, chunk)
    fill = choose.choice([None, 7])
    dataset = group.create_dataset(
        name, shape, dtype, chunks=chunk, maxshape=room, fillvalue=fill, dcpl=settings, **options
    )
    part = tuple(slice(choose.randrange(one) if choose.chance(0.2) else 0, one) for one in shape)
    if choose.chance(0.95):
        dataset[part] = choose.numbers(shape, dtype)[part]
    for _ in range(choose.choice([0, 0, 1, 2])):
        lens = zip(shape, room, strict=True)
        dataset.resize([choose.randint(1, most or one + 9) for one, most in lens])


def add_packed_bits(choose: Choices, group: Any, name: str) -> None:
    dtype, shape = number_dtype(choose, INTEGERS), choose.shape(1, 2)
    item, settings = some_bits(choose, dtype), h5p.create(h5p.DATASET_CREATE)
    settings.set_chunk(tuple(choose.randint(1, length) for length in shape))
    settings.set_filter(h5z.FILTER_NBIT)
    dataset = h5d.create(group.id, name.encode(), item, h5s.create_simple(shape), settings)
    dataset.write(h5s.ALL, h5s.ALL, choose.numbers(shape, dtype), item)


def add_texts(choose: Choices, group: Any, name: str) -> None:
    texts = choose.texts(choose.shape(0, 2), 12, "ab é€").astype(object)
    chunks = True if texts.ndim and choose.chance() else None
    if choose.chance():
        group.create_dataset(name, data=texts, dtype=h5py.string_dtype(), chunks=chunks)
        return
    text = h5py.string_dtype()
    rows = np.zeros(texts.shape, [("id", ">i2"), ("name", text), ("pair", text, (2,))])
    rows["id"], rows["name"] = choose.numbers(texts.shape, "i2"), texts
    rows["pair"] = choose.texts((*texts.shape, 2), 4).astype(object)
    group.create_dataset(name, data=rows, chunks=chunks)


def add_references(choose: Choices, group: Any, name: str) -> None:
    targets = [group.ref, group.file.ref, h5py.Reference()]
    group.create_dataset(name, data=choose.choices(targets, k=4), dtype=h5py.ref_dtype)


def add_attributes(choose: Choices, member: Any) -> None:
    for number in range(choose.choice([0, 0, 0, 2, 20])):
        shape = choose.choice([(), (1,), (3,), (2, 2)])
        texts = choose.texts(shape, 6, "ab é")
        numbers = choose.numbers(shape, number_dtype(choose, [*INTEGERS, "f4", "f8"]))
        values = [numbers, numbers > 1, texts.astype(object), choose.texts(shape, 6).astype("S")]
        value = choose.choice(values)
        dtype = h5py.string_dtype() if value.dtype == object else None
        member.attrs.create(f"note {number}", value, dtype=dtype)


def write(path: Path, choose: Choices) -> None:
    creation, access = h5p.create(h5p.FILE_CREATE), h5p.create(h5p.FILE_ACCESS)
    creation.set_userblock(choose.choice([0, 0, 512, 2048]))
    versions = [h5f.LIBVER_EARLIEST, h5f.LIBVER_V18, h5f.LIBVER_V110, h5f.LIBVER_LATEST]
    version = choose.choice(versions)
    access.set_libver_bounds(version, h5f.LIBVER_LATEST)
    adders = [add_any_type] * 4 + [add_chunks] * 6 + [add_packed_bits, add_texts]
    # With short addresses, HDF5 cannot read back references, or the chunks of newer versions.
    if version == h5f.LIBVER_EARLIEST and choose.chance(0.3):
        creation.set_sizes(4, 4)
    else:
        adders.append(add_references)
    with h5py.File(h5f.create(bytes(path), fcpl=creation, fapl=access)) as file:
        groups = [file]
        for number in range(40):
            group, add = choose.choice(groups), choose.choice(adders)
            name = f"{add.__name__.removeprefix('add_')} {number}"
            add(choose, group, name)
            add_attributes(choose, group[name])
            if choose.chance(0.05):
                file[f"link {number}"] = h5py.SoftLink(group[name].name)
            if choose.chance(0.05):
                groups.append(group.create_group(f"group {number}", track_order=choose.chance()))
                add_attributes(choose, groups[-1])
