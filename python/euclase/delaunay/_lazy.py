"""Maps a fitted model over a Dask array of queries."""

import pickle
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from euclase._optional import is_instance


def is_lazy(value: object) -> bool:
    """Whether `value` is a Dask array."""
    return is_instance(value, "dask.array", "Array")


class _Shipped:
    """A model that travels as bytes, and is rebuilt by the first task that needs it on each worker."""

    def __init__(self, pickled: bytes) -> None:
        self._pickled, self._lock = pickled, threading.Lock()
        self._model: Any = None

    def model(self) -> Any:
        with self._lock:
            if self._model is None:
                self._model = pickle.loads(self._pickled)
            return self._model

    def __reduce__(self) -> tuple[Any, ...]:
        return _Shipped, (self._pickled,)

    def __sizeof__(self) -> int:
        return len(self._pickled)


def _answer_block(block: NDArray[Any], shipped: _Shipped, answer: Callable[[Any, NDArray[Any]], NDArray[Any]]) -> Any:
    return answer(shipped.model(), block)


def map_queries(
    answer: Callable[[Any, NDArray[Any]], NDArray[Any]],
    model: object,
    queries: Any,
    trailing: tuple[int, ...],
    dtype: DTypeLike,
) -> Any:
    """Lazily apply ``answer(model, block)`` to each block of queries.

    The model is one task of the graph, so each worker receives it once and builds its index once. It is pickled
    now, so later changes to it do not reach the result.

    Parameters
    ----------
    answer : callable
        A module-level function that maps a block of shape (..., d) to an array of shape (..., *trailing).
    model : object
        Anything that pickles.
    queries : dask.array.Array, shape (..., d)
    trailing : tuple of int
        The shape of one query's answer.
    dtype : dtype
        Its type.

    Returns
    -------
    dask.array.Array, shape (..., *trailing)
    """
    import dask
    import dask.array
    from dask.base import tokenize

    pickled = pickle.dumps(model, pickle.HIGHEST_PROTOCOL)
    shipped = dask.delayed(_Shipped, name=f"euclase-model-{tokenize(pickled)}", pure=True)(pickled)
    leading = tuple(range(queries.ndim - 1))
    added = dict(enumerate(trailing, start=queries.ndim))
    return dask.array.blockwise(
        _answer_block,
        (*leading, *added),
        queries.rechunk({queries.ndim - 1: -1}),
        (*leading, queries.ndim - 1),
        shipped,
        None,
        answer=answer,
        new_axes=added,
        concatenate=True,
        meta=np.empty((0,) * (len(leading) + len(added)), dtype),
    )
