from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from euclase._core_covariance import Model

def compress_on(stages: object, summary: object, request: object) -> tuple[Model, int | None]: ...
def summarize_piece(source: object, place: object, site: object) -> dict[str, Any]: ...
def pool_summaries(runs: Sequence[object], place: object) -> dict[str, Any]: ...
def add_correlations(
    samples: NDArray[np.float64],
    whole: object,
    pairs: Sequence[tuple[list[int], list[int]]],
    out: NDArray[np.float64],
    site: object,
) -> float: ...
def scan_piece(
    source: object,
    place: object,
    pairs: Sequence[tuple[list[int], list[int]]],
    strongest: bool,
    fourth_moments: float,
    site: object,
) -> bytes: ...
def merge_scans(scans: Sequence[bytes]) -> bytes: ...
def run_jobs(source: object, groups: Sequence[Sequence[int]], jobs: Sequence[bytes], site: object) -> list[bytes]: ...
