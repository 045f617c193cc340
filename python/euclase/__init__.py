"""Compress huge covariance matrices, and interpolate and regress on Delaunay simplices in high dimensions."""

from euclase import _threads, plot  # noqa: F401  (_threads registers our pool with threadpoolctl)
from euclase._core import (
    BudgetError,
    EuclaseError,
    InputError,
    LimitError,
    ModelFileError,
    NotPositiveDefiniteError,
    __version__,
)
from euclase.covariance import CompressedCovariance, ShrinkageWarning, compress, compress_samples, load
from euclase.delaunay import DelaunayIndex, DelaunayInterpolator, OutsideHullError, OutsideHullWarning, griddata

__all__ = [
    "BudgetError",
    "CompressedCovariance",
    "DelaunayIndex",
    "DelaunayInterpolator",
    "EuclaseError",
    "InputError",
    "LimitError",
    "ModelFileError",
    "NotPositiveDefiniteError",
    "OutsideHullError",
    "OutsideHullWarning",
    "ShrinkageWarning",
    "__version__",
    "compress",
    "compress_samples",
    "griddata",
    "load",
    "plot",
]
