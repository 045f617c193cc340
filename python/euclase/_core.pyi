from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "MAX_DIMENSION",
    "MAX_POINTS",
    "BudgetError",
    "EuclaseError",
    "Index",
    "InputError",
    "LimitError",
    "Model",
    "ModelFileError",
    "NotPositiveDefiniteError",
    "Sample",
    "__version__",
    "add_correlations",
    "available_memory",
    "compress",
    "compress_on",
    "crystallize",
    "cut_losses",
    "fiedler_order",
    "merge_scans",
    "mosaic",
    "pool_summaries",
    "run_jobs",
    "scan_piece",
    "set_thread_limit",
    "summarize_piece",
    "threads",
]

__version__: str

class EuclaseError(ValueError): ...
class InputError(EuclaseError): ...
class LimitError(EuclaseError): ...
class BudgetError(EuclaseError): ...
class NotPositiveDefiniteError(EuclaseError): ...
class ModelFileError(EuclaseError): ...

def threads(n_jobs: int | None = None) -> int: ...
def set_thread_limit(limit: int | None) -> None: ...

# Covariance

@final
class Model:
    @staticmethod
    def from_bytes(data: bytes) -> Model: ...
    @staticmethod
    def load(path: str | PathLike[str], progress: Callable[[float], None]) -> Model: ...
    def save(self, path: str | PathLike[str]) -> None: ...
    def to_bytes(self) -> bytes: ...
    def report(self) -> dict[str, Any]: ...
    def method(self) -> str: ...
    def size(self) -> int: ...
    def variances(self) -> NDArray[np.float64]: ...
    def mean(self) -> NDArray[np.float64]: ...
    def labels(self) -> list[str | int] | None: ...
    def blocks(self) -> list[NDArray[np.intp]]: ...
    def logdet(self) -> float: ...
    def transform(
        self, name: str, x: NDArray[np.float64], out: NDArray[np.float64], progress: Callable[[float], None]
    ) -> None: ...
    def score(
        self, x: NDArray[np.float64], first: int, density: bool, progress: Callable[[float], None]
    ) -> NDArray[np.float64]: ...
    def submatrix(self, variables: Sequence[int], out: NDArray[Any], progress: Callable[[float], None]) -> None: ...
    def condition(
        self,
        variables: Sequence[int],
        values: NDArray[np.float64],
        means: NDArray[np.float64],
        progress: Callable[[float], None],
    ) -> NDArray[np.float64]: ...
    def kl(self, source: object, resources: object, progress: Callable[[float], None]) -> float: ...

def compress(
    source: object, request: object, resources: object, progress: Callable[[float], None]
) -> tuple[Model, int | None]: ...
def available_memory() -> int: ...

# Partition

def fiedler_order(subject: Any, plain: bool) -> NDArray[np.uintp]: ...
def cut_losses(subject: Any, shrinkage: float) -> NDArray[np.float64]: ...
def mosaic(subject: Any, side: int) -> NDArray[np.float64]: ...

# Cluster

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

# Delaunay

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

# Regression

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
