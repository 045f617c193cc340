from collections.abc import Callable
from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

MAX_DIMENSION: int
MAX_POINTS: int

@final
class Index:
    def __new__(cls, points: NDArray[np.floating[Any]], rescale: bool, n_jobs: int | None) -> Self: ...
    @property
    def rank(self) -> int: ...
    def table(self) -> NDArray[np.float64]: ...
    def locate(
        self, queries: NDArray[np.floating[Any]], n_jobs: int | None, progress: Callable[[float], None] | None
    ) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.bool_], NDArray[np.float64]]: ...
    def weight_matrix(
        self, queries: NDArray[np.floating[Any]], n_jobs: int | None, progress: Callable[[float], None] | None
    ) -> tuple[NDArray[np.float64], NDArray[np.int32], NDArray[np.int64]]: ...
    def interpolate(
        self,
        values: NDArray[np.float64],
        queries: NDArray[np.floating[Any]],
        project: bool,
        fill: NDArray[np.float64],
        answers: NDArray[np.float64],
        n_jobs: int | None,
        progress: Callable[[float], None] | None,
    ) -> tuple[int, int | None]: ...
    def average_repeats(self, values: NDArray[np.float64], columns: int) -> None: ...
