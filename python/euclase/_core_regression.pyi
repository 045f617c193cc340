from collections.abc import Callable
from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

from euclase._core_delaunay import Index

def crystallize(
    index: Index,
    queries: NDArray[np.floating[Any]],
    depth: int,
    n_jobs: int | None,
    progress: Callable[[float], None] | None,
) -> list[tuple[NDArray[np.int32], NDArray[np.int32]]]: ...

@final
class Sample:
    def __new__(
        cls, points: NDArray[np.float64], counts: NDArray[np.float64], values: NDArray[np.float64], n_jobs: int | None
    ) -> Self: ...
    @property
    def rank(self) -> int: ...
    def fit_at(
        self,
        queries: NDArray[np.float64],
        plan: object,
        detail: str,
        n_jobs: int | None,
        progress: Callable[[float], None] | None,
    ) -> dict[str, NDArray[Any]]: ...
    def fit_without(
        self, rows: list[int], plan: object, detail: str, n_jobs: int | None
    ) -> dict[str, NDArray[Any]]: ...
    def distances(self, queries: NDArray[np.float64], n_jobs: int | None) -> NDArray[np.float64]: ...
