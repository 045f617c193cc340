"""Piecewise linear interpolation, with the calling conventions of SciPy's."""

import warnings
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from euclase._core import InputError
from euclase._optional import is_instance
from euclase._progress import Progress
from euclase.delaunay._arrays import as_numbers, as_queries, query_shape
from euclase.delaunay._index import DelaunayIndex
from euclase.delaunay._lazy import is_lazy, map_queries

Outside = Literal["fill", "project", "raise"]

_REMEDY = (
    'outside="project" answers at the nearest point of the hull, and f.index.locate(queries).distance says how far'
)


class OutsideHullError(InputError):
    """A query lies outside the convex hull of the points, under ``outside="raise"``."""


class OutsideHullWarning(UserWarning):
    """Most queries of a call lay outside the convex hull of the points, and got the fill value."""


class DelaunayInterpolator:
    """Linear interpolation on the Delaunay triangulation of scattered points, in any dimension.

    It takes the place of ``scipy.interpolate.LinearNDInterpolator``.

    Parameters
    ----------
    points : array_like, shape (n, d) or (n,)
        As for `DelaunayIndex`, or such an index, which is then shared.
    values : array_like, shape (n, ...)
        Real or complex values, which are copied. A repeated point gets the mean of its values.
    fill_value : scalar or array_like
        The answer outside the hull, and to a query that is not finite. It broadcasts to the shape of one value.
    rescale : bool
        Scale each coordinate to a range of 1 first. Use it when the columns have different units.
    outside : {"fill", "project", "raise"}
        Outside the hull: answer `fill_value`, answer at the nearest point of the hull, or raise `OutsideHullError`.
    n_jobs : int, optional
        The number of threads. By default, all that threadpoolctl and ``OMP_NUM_THREADS`` allow at each call.

    Attributes
    ----------
    index : DelaunayIndex
    tri : scipy.spatial.Delaunay or None
        The triangulation that was given as `points`, if one was. Only its points are used.
    """

    def __init__(
        self,
        points: ArrayLike | DelaunayIndex,
        values: ArrayLike,
        fill_value: ArrayLike = np.nan,
        rescale: bool = False,
        outside: Outside = "fill",
        n_jobs: int | None = None,
    ) -> None:
        self.outside = outside
        self.tri = points if is_instance(points, "scipy.spatial", "Delaunay") else None
        if rescale and self.tri is not None:
            raise InputError("rescale=True would change the triangulation given as points: pass its .points instead")
        if isinstance(points, DelaunayIndex):
            if rescale and not points.rescale:
                raise InputError("rescale=True cannot change the index given as points: build that with rescale=True")
            self.index = points
        else:
            self.index = DelaunayIndex(points, rescale, n_jobs)
        self.n_jobs = self.index.n_jobs if n_jobs is None else n_jobs
        self._fill_value = fill_value
        self.values = values

    @property
    def points(self) -> NDArray[np.float64]:
        """A copy of the points, shape (n, d)."""
        return self.index.points

    @property
    def values(self) -> NDArray[Any]:
        """The values, shape (n, ...), with repeated points at their mean. Assign to it to keep the index."""
        return self._values

    @values.setter
    def values(self, values: ArrayLike) -> None:
        given, count = as_numbers(values, "values"), self.index.shape[0]
        if given.shape[:1] != (count,):
            raise InputError(f"values has shape {given.shape}, but there are {count} points: give one value a point")
        own = np.array(given, dtype=np.complex128 if given.dtype.kind == "c" else np.float64, order="C")
        fill = _as_fill(self._fill_value, own)
        self.index._native.average_repeats(_flat(own), len(fill))
        self._values, self._fill = own, fill

    @property
    def fill_value(self) -> ArrayLike:
        """The answer outside the hull, and to a query that is not finite."""
        return self._fill_value

    @fill_value.setter
    def fill_value(self, fill_value: ArrayLike) -> None:
        self._fill, self._fill_value = _as_fill(fill_value, self._values), fill_value

    @property
    def outside(self) -> Outside:
        """What happens outside the hull."""
        return self._outside

    @outside.setter
    def outside(self, outside: Outside) -> None:
        if outside not in get_args(Outside):
            raise InputError(f'outside is {outside!r}: give "fill", "project" or "raise"')
        self._outside = outside

    def __call__(self, *queries: Any, progress: bool | None = None) -> Any:
        """Interpolate at the queries.

        Parameters
        ----------
        *queries : array_like
            One array of shape (..., d), or d coordinate arrays that broadcast together, also as one tuple.
        progress : bool, optional
            Whether a long call shows a progress bar. By default it does on a terminal or in a notebook.

        Returns
        -------
        ndarray, shape (..., *values.shape[1:])
            A Dask array if the queries are one.
        """
        return self._call(queries[0] if len(queries) == 1 else queries, progress)

    def _call(self, queries: Any, progress: bool | None) -> Any:
        if type(queries) is not np.ndarray and any(map(is_lazy, queries if isinstance(queries, tuple) else (queries,))):
            return self._call_lazily(queries)
        answers, filled, count = self._answer(queries, progress)
        if 2 * filled > count:
            message = f"most queries are outside the convex hull of the points, and got fill_value: {_REMEDY}"
            warnings.warn(message, OutsideHullWarning, stacklevel=3)
        return answers

    def _answer(self, queries: Any, progress: bool | None) -> tuple[NDArray[Any], int, int]:
        """The answers, how many of them were filled for being outside, and how many there are."""
        table, shape = as_queries(queries, self.index.shape[1], self.index._names)
        values, project = self._values, self._outside == "project"
        answers = np.empty(shape + values.shape[1:], values.dtype)
        with Progress("Interpolating", progress) as bar:
            filled, first = self.index._native.interpolate(
                _flat(values), table, project, self._fill, _flat(answers), self.n_jobs, bar
            )
        if first is not None and self._outside == "raise":
            raise OutsideHullError(
                f"{filled} of {len(table)} queries are outside the convex hull of the points, "
                f"first query {first} at {table[first]}: {_REMEDY}"
            )
        return answers, filled, len(table)

    def _call_lazily(self, queries: Any) -> Any:
        import dask.array

        dimension = self.index.shape[1]
        if isinstance(queries, tuple):
            queries = dask.array.stack(dask.array.broadcast_arrays(*queries), -1) if queries[1:] else queries[0]
        shape = query_shape(queries.shape, dimension)
        if queries.ndim < 2:
            queries = queries.reshape(*shape, dimension)
        return map_queries(_answer_block, self, queries, self._values.shape[1:], self._values.dtype)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of values {self._values.shape} in {self.index.shape[1]} dimensions>"


def _answer_block(interpolator: DelaunayInterpolator, block: NDArray[Any]) -> NDArray[Any]:
    answers, _, _ = interpolator._answer(block, progress=False)
    return answers.reshape(block.shape[:-1] + interpolator.values.shape[1:])


def _flat(array: NDArray[Any]) -> NDArray[np.float64]:
    """A view of a contiguous array as real numbers."""
    return array.reshape(-1).view(np.float64) if array.dtype.kind == "c" else array.ravel()


def _as_fill(fill_value: ArrayLike, values: NDArray[Any]) -> NDArray[np.float64]:
    """One whole value's worth of fill, as real numbers."""
    fill = as_numbers(fill_value, "fill_value")
    if fill.dtype.kind == "c" and values.dtype.kind != "c":
        raise InputError("fill_value is complex, but the values are real: make both the same")
    try:
        return _flat(np.full(values.shape[1:], fill, values.dtype))
    except ValueError as error:
        raise InputError(f"fill_value has shape {fill.shape}: give a number, or {values.shape[1:]}") from error


def griddata(
    points: ArrayLike,
    values: ArrayLike,
    xi: Any,
    method: str = "linear",
    fill_value: ArrayLike = np.nan,
    rescale: bool = False,
    outside: Outside = "fill",
) -> Any:
    """Interpolate scattered data once. It takes the place of ``scipy.interpolate.griddata``.

    Parameters
    ----------
    points, values, fill_value, rescale, outside
        As for `DelaunayInterpolator`.
    xi : array_like, shape (..., d), or tuple of d arrays that broadcast together
        The queries. In one dimension, an array of any shape.
    method : {"linear", "nearest", "cubic"}
        The last two are passed on to SciPy.

    Returns
    -------
    ndarray, shape (..., *values.shape[1:])
    """
    if method in ("nearest", "cubic"):
        if outside != "fill":
            raise InputError(f'outside={outside!r} needs method="linear"')
        from scipy import interpolate

        return interpolate.griddata(points, values, xi, method, fill_value, rescale)
    if method != "linear":
        raise InputError(f'method is {method!r}: give "linear", "nearest" or "cubic"')
    interpolator = DelaunayInterpolator(points, values, fill_value, rescale, outside)
    if interpolator.index.shape[1] == 1:
        xi = xi[0] if isinstance(xi, tuple) and len(xi) == 1 else xi
        xi = (xi if is_lazy(xi) else as_numbers(xi, "xi"))[..., None]
        if xi.ndim == 1:
            return interpolator._call(xi, None)[0, ...]
    return interpolator._call(xi, None)
