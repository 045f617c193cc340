//! Covariance compression.

pub mod budget;
mod error;
pub mod partition;

pub use error::Error;
