//! Covariance compression.
