"""Covariance compression."""

from euclase.covariance.compression import ShrinkageWarning, compress, compress_samples
from euclase.covariance.model import CompressedCovariance, load
from euclase.covariance.poster import cut_losses, fiedler_order
from euclase.covariance.report import Report

__all__ = [
    "CompressedCovariance",
    "Report",
    "ShrinkageWarning",
    "compress",
    "compress_samples",
    "cut_losses",
    "fiedler_order",
    "load",
]
