from collections.abc import Callable
from typing import Any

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
