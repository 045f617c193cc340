"""Covariance compression."""

from euclase.covariance.compression import ShrinkageWarning, compress, compress_samples
from euclase.covariance.model import CompressedCovariance, load
from euclase.covariance.report import Report

__all__ = ["CompressedCovariance", "Report", "ShrinkageWarning", "compress", "compress_samples", "load"]
