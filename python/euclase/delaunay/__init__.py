"""Interpolation and regression on Delaunay simplices, in any dimension."""

from euclase.delaunay._crystal import Crystal
from euclase.delaunay._index import DelaunayIndex, Located
from euclase.delaunay._interpolator import DelaunayInterpolator, OutsideHullError, OutsideHullWarning, griddata

__all__ = [
    "Crystal",
    "DelaunayIndex",
    "DelaunayInterpolator",
    "Located",
    "OutsideHullError",
    "OutsideHullWarning",
    "griddata",
]
