"""Covariance compression."""
