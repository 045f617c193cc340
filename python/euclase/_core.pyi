# ruff: noqa: F403, F405
from euclase._core_cluster import *
from euclase._core_covariance import *
from euclase._core_delaunay import *
from euclase._core_partition import *
from euclase._core_regression import *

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
