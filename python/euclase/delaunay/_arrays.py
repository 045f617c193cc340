"""Turns what users pass as points and queries into tables that the core reads in place."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from euclase._core import MAX_DIMENSION, MAX_POINTS, InputError, LimitError
from euclase._optional import is_instance, is_pandas

Floats = NDArray[np.floating[Any]]

_READABLE = (np.dtype(np.float64), np.dtype(np.float32))


def as_numbers(value: Any, argument: str) -> NDArray[Any]:
    """An array of real or complex numbers, with NaN for masked entries. It may share memory with `value`."""
    if type(value) is np.ndarray and value.dtype.kind == "f":
        return value
    if is_instance(value, "pandas", "DataFrame") and np.asarray(value).dtype.kind == "O":
        return np.stack([as_numbers(column, f"column {name!r} of {argument}") for name, column in value.items()], -1)
    try:
        array = np.asarray(value)
        if array.dtype.kind == "O":
            array = array.astype(complex if any(isinstance(x, complex) for x in array.flat) else float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{argument} must be a dense, rectangular array of numbers: {error}") from error
    if array.dtype.kind not in "biufc":
        raise InputError(f"{argument} has dtype {array.dtype}: convert it to numbers")
    if is_instance(value, "numpy.ma", "MaskedArray"):
        return np.where(np.ma.getmaskarray(value), np.nan, array)
    return array


def as_coordinates(value: Any, argument: str) -> NDArray[Any]:
    """An array with the coordinates on its last axis. A tuple holds one array for each, as in SciPy."""
    if isinstance(value, tuple) and len(value) == 1:
        value = value[0]
    if isinstance(value, tuple) and not all(isinstance(x, float | int) for x in value):
        columns = [as_numbers(column, argument) for column in value]
        try:
            shape = np.broadcast_shapes(*{column.shape for column in columns})
        except ValueError as error:
            shapes = ", ".join(str(column.shape) for column in columns)
            raise InputError(f"the coordinates in {argument} have shapes {shapes}, which do not broadcast") from error
        array = np.empty((*shape, len(columns)), np.result_type(*columns))
        for axis, column in enumerate(columns):
            array[..., axis] = column
    else:
        array = as_numbers(value, argument)
    if array.dtype.kind == "c":
        raise InputError(f"{argument} is complex: give the real and imaginary parts as two coordinates")
    return array


def as_table(array: NDArray[Any]) -> Floats:
    """The two-dimensional `array` itself if the core can read it, and otherwise a float64 copy."""
    if array.dtype in _READABLE and (flags := array.flags).forc and flags.aligned:
        return array
    return np.array(array, dtype=np.float64, order="C")


def as_points(points: Any) -> Floats:
    """Points as an (n, d) table. A flat array is n points in one dimension."""
    array = as_coordinates(points, "points")
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2 or array.size == 0:
        raise InputError(f"points has shape {array.shape}: give an (n, d) array with at least one point, one a row")
    # Refused here as well as in the core, before a conversion could take the memory.
    if len(array) > MAX_POINTS or array.shape[1] > MAX_DIMENSION:
        raise LimitError(
            f"points has shape {array.shape}, and the limits are {MAX_POINTS:,} rows and {MAX_DIMENSION:,} columns: "
            "give one point a row, and thin the points or reduce their dimension"
        )
    return as_table(array)


def query_shape(shape: tuple[int, ...], dimension: int) -> tuple[int, ...]:
    """The shape of the answers to an array of queries. As in SciPy, a flat array is one query after another."""
    if len(shape) == 1 and shape[0] % dimension == 0:
        return (shape[0] // dimension,)
    if shape[-1:] == (dimension,) or (not shape and dimension == 1):
        return shape[:-1]
    raise InputError(f"the queries have shape {shape}, but the points have {dimension} coordinates: put those last")


def column_names(points: Any) -> tuple[str, ...]:
    """The columns of a DataFrame if they are distinct strings, and otherwise none."""
    names = tuple(points.columns) if is_instance(points, "pandas", "DataFrame") else ()
    return names if all(isinstance(name, str) for name in names) and len(set(names)) == len(names) else ()


def _by_name(queries: Any, names: tuple[str, ...]) -> Any:
    """The named columns of a DataFrame, or of one of its rows. Other queries are read by position."""
    if not is_pandas(queries):
        return queries
    given = list(queries.keys())
    missing = [name for name in names if name not in given]
    if not missing:
        return queries[list(names)]
    if any(name in names and names.index(name) != place for place, name in enumerate(given)):
        raise InputError(f"the queries lack the columns {missing} of the points: add them, or pass an array")
    return queries


def as_queries(queries: Any, dimension: int, names: tuple[str, ...] = ()) -> tuple[Floats, tuple[int, ...]]:
    """Queries as an (m, d) table, and the shape in which they were given. `names` are the points' columns."""
    if names:
        queries = _by_name(queries, names)
    array = as_coordinates(queries, "queries")
    if array.ndim == 1 and isinstance(queries, tuple) and len(queries) > 1:
        # One number for each coordinate is one query, whose answer has no axis of its own.
        array = array[None]
        shape = query_shape(array.shape, dimension)[1:]
    else:
        shape = query_shape(array.shape, dimension)
    return as_table(array.reshape(-1, dimension)), shape
