//! Covariance compression.

pub mod budget;
mod error;

pub use error::Error;
