"""NumPy's indices, as what to take from each axis."""

import operator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from ._native import Take


class Selection(NamedTuple):
    takes: "list[Take]"
    # A list or a mask on the first axis, which `takes` then leaves whole.
    rows: NDArray[np.intp] | None
    # The shape of what `takes` gives, and that of NumPy's result. They differ by `None` and `rows`.
    taken_shape: tuple[int, ...]
    shape: tuple[int, ...]
    is_scalar: bool


def _unsupported(what: str) -> IndexError:
    return IndexError(
        f"{what} cannot index an array in a file, which takes integers, slices, `...`, `None`,"
        " a field's name, and a list or a mask on the first axis"
    )


def _classify(part: Any) -> Any:
    """An `int`, a slice, `None`, `...` or an array of integers or booleans."""
    if part is None or part is ... or isinstance(part, slice):
        return part
    if type(part) is int:
        return part
    if not isinstance(part, bool | np.bool_ | np.ndarray) and hasattr(part, "__index__"):
        # A tensor has the method even if it holds many numbers.
        if getattr(part, "ndim", 0) == 0:
            return operator.index(part)
    array = np.asarray(part)
    if array.size == 0 and not isinstance(part, np.ndarray):
        return array.astype(np.intp)
    if array.dtype.kind in "iu":
        return array if array.ndim else int(array)
    if array.dtype.kind == "b" and array.ndim == 1:
        return array
    raise _unsupported(f"a {array.ndim}-d index of {array.dtype}")


def _rows(index: NDArray[Any], length: int) -> NDArray[np.intp]:
    if index.dtype.kind == "b":
        if len(index) != length:
            raise IndexError(f"the mask has {len(index)} items, but axis 0 has {length}")
        return np.flatnonzero(index)
    # The cast would wrap such a number round to a negative one, which is a valid index.
    if index.dtype.kind == "u" and index.size and (most := int(index.max())) >= length:
        raise IndexError(f"index {most} is out of bounds for axis 0 with size {length}")
    return index.astype(np.intp, copy=False)


def select(key: Any, shape: tuple[int, ...]) -> Selection:
    parts = [_classify(part) for part in (key if isinstance(key, tuple) else (key,))]
    ellipses = sum(part is ... for part in parts)
    given = sum(part is not None for part in parts) - ellipses
    if ellipses > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    if given > len(shape):
        raise IndexError(f"too many indices: the array has {len(shape)} axes, not {given}")

    takes: list[Take] = []
    rows, rows_at = None, 0
    result: list[int] = []
    for part in parts if ellipses else [*parts, ...]:
        axis = len(takes)
        if part is None:
            result.append(1)
        elif part is ...:
            whole = shape[axis : axis + len(shape) - given]
            takes += [(0, length, 1) for length in whole]
            result += whole
        elif isinstance(part, slice):
            kept = range(shape[axis])[part]
            takes.append((kept[0] if kept else 0, len(kept), kept.step if len(kept) > 1 else 1))
            result.append(len(kept))
        elif isinstance(part, int):
            if not -shape[axis] <= part < shape[axis]:
                size = shape[axis]
                raise IndexError(f"index {part} is out of bounds for axis {axis} with size {size}")
            takes.append(part)
        elif axis == 0:
            rows, rows_at = _rows(part, shape[0]), len(result)
            takes.append((0, shape[0], 1))
        else:
            raise _unsupported(f"a list or a mask on axis {axis}")

    if rows is not None:
        # Beside a list, NumPy counts integers as lists too. If anything stands between them, their
        # axes go to the front.
        places = [at for at, part in enumerate(parts) if isinstance(part, int | np.ndarray)]
        at = rows_at if places[-1] - places[0] == len(places) - 1 else 0
        result[at:at] = rows.shape
        rows = rows.reshape(-1)
    taken_shape = tuple(take[1] for take in takes if isinstance(take, tuple))
    return Selection(takes, rows, taken_shape, tuple(result), not result and not ellipses)
