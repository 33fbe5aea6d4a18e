"""Checks that the command keeps every name, shape and number of what Python pickled.

The values are random and seeded, and made by NumPy, pandas and SciPy. The argument is the path of
an `npy`.
"""

import pickle
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse

NPY = Path(sys.argv[1]).resolve()
SUFFIXES = [".npy", ".npz", ".pkl"]
# The stem of each input, and the member of an archive. The command names a nameless value after it.
ROOT = "root"
# The member for the array of a subclass that is the whole file.
OWN_ARRAY = "value"
# These stand for values that no array need hold.
MISSING, EMPTY_DICT = ("missing",), ("empty dict",)


class Settings(dict[Any, Any]):
    pass


class Series(list[Any]):
    pass


class Tagged(np.ndarray[Any, Any]):
    """Appends its attributes to the array's state, as astropy's `Quantity` does."""

    def __reduce__(self) -> Any:
        plain: Any = super().__reduce__()
        return *plain[:2], (*plain[2], vars(self))


def objects(items: list[Any], shape: tuple[int, ...]) -> Any:
    array = np.empty(len(items), object)
    for index, item in enumerate(items):
        array[index] = item
    return array.reshape(shape)


class Maker:
    """Makes a value in which no two names or numbers are alike.

    Each name, shape, key and number is a detail, and they are counted. Makers with one seed make
    the same value, but for the detail whose count is `changed`.
    """

    def __init__(self, seed: int, changed: int | None = None) -> None:
        self.random = random.Random(seed)
        self.changed = changed
        self.details = 0

    def detail(self, usual: Any, other: Any) -> Any:
        self.details += 1
        return other if self.details - 1 == self.changed else usual

    def integer(self) -> int:
        usual = 1000 + 2 * self.details
        return int(self.detail(usual, usual + 1))

    def real(self) -> float:
        return self.integer() + 0.5

    def name(self) -> str:
        return f"{self.random.choice(['n', 'é', 'a b'])}{self.integer()}"

    def key(self) -> str | int:
        return self.name() if self.random.random() < 0.8 else self.integer()

    def shape(self) -> tuple[int, ...]:
        usual = self.random.choice([(2,), (3,), (1, 2), (2, 1), (2, 2), (2, 3), (2, 1, 2)])
        other = usual[::-1] if usual != usual[::-1] else (*usual, 1)
        return tuple(self.detail(usual, other))

    def grid(self, make: Callable[[], Any]) -> Any:
        shape = self.shape()
        return objects([make() for _ in np.ndindex(shape)], shape)

    def several(self, make: Callable[[], Any]) -> list[Any]:
        return [make() for _ in range(self.random.randint(1, 3))]

    def with_attributes(self, value: Any, depth: int) -> Any:
        vars(value).update(self.several(lambda: (self.name(), self.value(depth - 1))))
        return value

    def column(self) -> Callable[[], Any]:
        """What makes the cells of one column, some of which may be missing."""
        zone = self.random.choice([None, "UTC", "Asia/Tokyo"])
        unit = self.random.choice(["s", "ms", "us", "ns"])
        kinds: list[tuple[Callable[[], Any], list[Any]]] = [
            (self.integer, [None, pd.NA]),
            (self.real, [None, pd.NA]),
            (self.name, [None, pd.NA]),
            (lambda: pd.Timestamp(self.integer(), unit=unit, tz=zone), [pd.NaT]),
            (lambda: pd.Timedelta(self.integer(), unit=unit), [pd.NaT]),
        ]
        make, markers = self.random.choice(kinds)
        marker, gaps = self.random.choice(markers), self.random.choice([0, 0, 0, 0.4])
        return lambda: marker if self.random.random() < gaps else make()

    def frame(self, is_named: bool = True) -> Any:
        columns = [objects([make(), make()], (2,)) for make in self.several(self.column)]
        names = [self.name() if is_named else number for number in range(len(columns))]
        return pd.DataFrame(dict(zip(names, columns, strict=True)))

    def array(self) -> Any:
        dtype = self.random.choice(["i4", ">i8", "u2", "f4", ">f8", "c16", "M8[s]", "U6"])
        return self.grid(self.integer).astype(dtype, order=self.random.choice("CF"))

    def masked(self) -> Any:
        data = self.grid(self.real).astype("f8")
        masks = [self.random.random() < 0.3 for _ in data.flat]
        mask = np.reshape([self.detail(own, not own) for own in masks], data.shape)
        fill_value = self.real() if self.random.random() < 0.5 else None
        return np.ma.array(data, mask=mask, fill_value=fill_value)

    def sparse(self, formats: list[str]) -> Any:
        kind = f"{self.random.choice(formats)}_{self.random.choice(['matrix', 'array'])}"
        dense = np.zeros((self.detail(2, 3), self.detail(4, 5)))
        dense[0, self.detail(1, 2)], dense[1, 3] = self.real(), self.real()
        return getattr(scipy.sparse, kind)(dense)

    def records(self, depth: int) -> Any:
        shape = self.shape() if self.random.random() < 0.5 else (1, 1)
        first, second = self.name(), self.name()
        table = np.empty(shape, [(first, object), (second, "f8")])
        for index in np.ndindex(shape):
            table[first][index], table[second][index] = self.value(depth - 1), self.real()
        return table

    def kinds(self, depth: int) -> list[Callable[[], Any]]:
        def item() -> Any:
            return self.value(depth - 1)

        def pairs() -> list[Any]:
            return self.several(lambda: (self.key(), item()))

        leaves: list[Callable[[], Any]] = [
            self.array,
            self.masked,
            lambda: self.column()(),
            lambda: {self.name(): self.array()},
            lambda: objects([self.integer(), pd.NA, self.integer()], (3,)),
            lambda: objects([self.real(), None, self.real()], (3,)),
            lambda: np.float32(self.real()),
            lambda: self.grid(self.column()),
            lambda: np.empty((0, self.detail(2, 3))),
            lambda: self.random.choice([None, {}, []]),
            lambda: self.sparse(["csr", "csc", "coo"]),
            lambda: self.sparse(["dok", "lil"]),
            lambda: self.frame(is_named=False).to_numpy(object),
            lambda: np.asarray(self.frame().to_records(index=False)),
            lambda: objects([pd.Timestamp(self.integer(), unit="s"), self.integer()], (1, 2)),
            lambda: self.frame().to_dict("records"),
        ]
        containers: list[Callable[[], Any]] = [
            lambda: dict(pairs()),
            lambda: self.several(item),
            lambda: tuple(self.several(item)),
            lambda: self.grid(item),
            lambda: self.records(depth),
            lambda: self.with_attributes(Settings(pairs()), depth),
            lambda: self.with_attributes(OrderedDict(pairs()), depth),
            lambda: self.with_attributes(Series(self.several(item)), depth),
            lambda: self.with_attributes(self.array().view(Tagged), depth),
            lambda: self.with_attributes(self.sparse(["csr", "coo"]), depth),
        ]
        return leaves + containers if depth > 0 else leaves

    def value(self, depth: int) -> Any:
        return self.random.choice(self.kinds(depth))()


ROUND = len(Maker(0).kinds(1)) * len(SUFFIXES)


def make(seed: int, changed: int | None = None) -> tuple[Any, int]:
    """A value and the count of its details.

    Each round of seeds has every outermost kind with every suffix, and is deeper than the last.
    """
    maker = Maker(seed, changed)
    kinds = maker.kinds(1 + seed // ROUND)
    return kinds[seed // len(SUFFIXES) % len(kinds)](), maker.details


def save(value: Any, path: Path, seed: int) -> Path:
    array = value if type(value) is np.ndarray else objects([value], ())
    if path.suffix == ".npy":
        np.save(path, array)
    elif path.suffix == ".npz":
        np.savez(path, root=array)
    else:
        path.write_bytes(pickle.dumps(value, protocol=seed // len(SUFFIXES) % 6))
    return path


class Place(NamedTuple):
    """Where a cell is. Names and indices are apart, so stacking a list or splitting a table into
    columns moves no cell, while a change of shape does."""

    names: tuple[str, ...] = ()
    indices: tuple[int, ...] = ()

    def at(self, *steps: object) -> "Place":
        names, indices = self
        for step in map(str, steps):
            # The columns of a table without names are `f0`, `f1` and so on.
            if re.fullmatch(r"f?\d{1,3}", step):
                indices += (int(step.removeprefix("f")),)
            elif step not in (ROOT, OWN_ARRAY):
                names += (step,)
        return Place(names, indices)

    def holds(self, other: "Place") -> bool:
        return (other.names[: len(self.names)], other.indices[: len(self.indices)]) == self


Cell = tuple[Place, Any]


def scalar(value: Any) -> Any:
    """A form in which equal numbers, texts and times are equal, whatever their types."""
    if pd.isna(value):
        return MISSING
    if isinstance(value, pd.Timestamp | np.datetime64):
        return "time", pd.Timestamp(value).value
    if isinstance(value, pd.Timedelta | np.timedelta64):
        return "duration", pd.Timedelta(value).value
    return value.item() if isinstance(value, np.generic) else value


def added_attributes(matrix: Any) -> dict[str, Any]:
    """What `Maker` has put on a sparse matrix. None of SciPy's own names ends in a digit."""
    added = {name: item for name, item in vars(matrix).items() if name[-1].isdigit()}
    return {"__state__": added} if added else {}


def sparse_parts(matrix: Any) -> dict[str, Any]:
    if matrix.format == "dok":
        items = {f"({row}, {column})": item for (row, column), item in matrix.items()}
        return {**items, "__state__": {"_shape": matrix.shape}}
    names = {"lil": ["_shape", "rows", "data"], "coo": ["shape", "row", "col", "data"]}
    compressed = ["shape", "indices", "indptr", "data"]
    parts = {name: getattr(matrix, name) for name in names.get(matrix.format, compressed)}
    return parts | added_attributes(matrix)


def cells(value: Any, place: Place) -> Iterator[Cell]:
    """Every number, text and gap in a value, with the names and indices that lead to it."""
    if isinstance(value, Settings | OrderedDict | Series | Tagged):
        yield place.at("__class__"), f"{type(value).__module__}.{type(value).__name__}"
        yield from cells(vars(value), place.at("__state__"))
    if scipy.sparse.issparse(value):
        yield from cells(sparse_parts(value), place)
    elif isinstance(value, np.ma.MaskedArray):
        # The property `fill_value` would put a default in the place of `None`.
        parts = {"data": value.data, "mask": value.mask, "fill_value": vars(value)["_fill_value"]}
        yield from cells({name: part for name, part in parts.items() if part is not None}, place)
    elif isinstance(value, Tagged):
        yield from cells(np.asarray(value), place)
    elif isinstance(value, dict):
        if not value:
            yield place, EMPTY_DICT
        for key, item in value.items():
            yield from cells(item, place.at(key))
    elif isinstance(value, np.void):
        for name in value.dtype.names or ():
            yield from cells(value[name], place.at(name))
    elif isinstance(value, np.ndarray) and (value.ndim == 0 or is_lone_record(value)):
        yield from cells(value.flat[0], place)
    elif isinstance(value, list | tuple | np.ndarray):
        if len(value) == 0:
            yield place, ("empty", np.shape(value))
        for index, item in enumerate(value):
            yield from cells(item, place.at(index))
    else:
        yield place, scalar(value)


def is_lone_record(array: Any) -> bool:
    return array.shape == (1, 1) and array.dtype.names is not None


def cells_in(path: Path) -> set[Cell]:
    """The cells of a file, which NumPy has to load without unpickling."""
    if path.suffix == ".npy":
        return set(cells(np.load(path), Place()))
    with np.load(path) as members:
        return {
            cell for name in members for cell in cells(members[name], Place().at(*name.split("/")))
        }


def npy(*arguments: object) -> subprocess.CompletedProcess[str]:
    command = [str(NPY), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert result.returncode in (0, 1, 2), (command, result.returncode, result.stderr)
    return result


def left_out(messages: str) -> list[Place]:
    """The members that the command says it has left out."""
    names = re.findall(rf"{ROOT}\.\w+: ([^:;\n]+): left out", messages)
    names += re.findall(rf'left out, [^:]+: {ROOT}\.\w+: member "([^"]+)"', messages)
    return [Place().at(*name.split("/")) for name in names]


def check_diff(seed: int, path: Path) -> str:
    value, details = make(seed)
    other = path.with_stem("other")
    save(value, path, seed)
    # The copy has other bytes where it can, so that the command has to compare values.
    copy = other.with_suffix({".npy": ".pkl", ".pkl": ".npy"}.get(path.suffix, path.suffix))
    result = npy("diff", path, save(make(seed)[0], copy, seed))
    assert result.returncode == 0, f"differs from its copy: {result.stdout}{result.stderr}"
    for changed in random.Random(seed).sample(range(details), min(details, 3)):
        unlike, _ = make(seed, changed)
        result = npy("diff", path, save(unlike, other, seed))
        assert result.returncode == 1, f"no difference from {unlike!r}: {result.stderr}"
    return "changed" if details else "copied"


def check_convert(seed: int, path: Path) -> str:
    value, _ = make(seed)
    expected = set(cells(value, Place()))
    gaps = [place for place, item in expected if item in (MISSING, EMPTY_DICT)]
    out = Path("out.npz")
    out.unlink(missing_ok=True)
    result = npy("convert", save(value, path, seed), out, "--unpickle")
    if result.returncode != 0:
        assert gaps and re.search("makes (an|no) array|--cast lossy", result.stderr), result.stderr
        assert not out.exists(), "a refusal wrote a file"
        return "refused"
    named = left_out(result.stderr)
    for member in named:
        assert any(map(member.holds, gaps)), f"left out for no reason: {result.stderr}"
    lost = [
        cell for cell in expected - cells_in(out) if not any(own.holds(cell[0]) for own in named)
    ]
    assert not lost, f"lost without a warning: {min(lost, key=repr)} {result.stderr}"
    return "warned" if named else "whole"


def check_convert_onto_itself(seed: int, path: Path) -> str:
    value, _ = make(seed)
    before = save(value, path, seed).read_bytes()
    result = npy("convert", path, path, "--unpickle")
    if result.returncode != 0:
        assert result.stderr, "a refusal gave no reason"
        assert path.read_bytes() == before, "a refusal changed the file"
        return "refused"
    expected = set(cells(value, Place()))
    if scipy.sparse.issparse(value) and path.suffix == ".npy":
        # One array holds a sparse matrix in its dense form.
        expected = set(cells(value.toarray(), Place()))
        if added := added_attributes(value):
            expected |= set(cells(added, Place()))
    lost = expected - cells_in(path)
    assert not lost, f"lost with the input: {min(lost, key=repr)} {result.stderr}"
    return "replaced"


def run(check: Callable[[int, Path], str], outcomes: set[str]) -> bool:
    """Runs a check on every seed, and prints the failures that have the smallest inputs.

    Each of `outcomes` has to occur, so that a command cannot pass by refusing everything.
    """
    seen: Counter[str] = Counter()
    failures = []
    for seed in range(3 * ROUND):
        path = Path(ROOT + SUFFIXES[seed % len(SUFFIXES)])
        try:
            seen[check(seed, path)] += 1
        except AssertionError as error:
            value, details = make(seed)
            failures.append((details, seed, f"as {path}: {value!r}\n    {error}"))
    for _, seed, message in sorted(failures)[:5]:
        print(f"seed {seed} {message.rstrip()}")
    problems = [f"no case was {outcome}" for outcome in sorted(outcomes - set(seen))]
    problems += [f"{len(failures)} failed"] if failures else []
    print(f"{check.__name__}: {', '.join(problems) or 'ok'} {dict(seen)}", flush=True)
    return not problems


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        passed = [
            run(check_diff, {"changed"}),
            run(check_convert, {"whole", "warned"}),
            run(check_convert_onto_itself, {"replaced", "refused"}),
        ]
    sys.exit(0 if all(passed) else 1)
