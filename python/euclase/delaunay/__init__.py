"""Delaunay interpolation and regression."""
