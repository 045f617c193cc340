//! Covariance compression, and Delaunay interpolation and regression in high dimensions.

#![forbid(unsafe_code)]

pub mod covariance;
pub mod delaunay;
pub mod linalg;
pub mod runtime;
