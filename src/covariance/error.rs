//! What can go wrong in compressing, using or loading a model.

use crate::runtime::{Interrupted, NoRoom};

/// An error of the covariance job.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A block's correlations are not positive definite.
    #[error("variable {variable} is a combination of others: the rank is {rank}")]
    Singular {
        /// The numerical rank.
        rank: usize,
        /// A variable that others determine.
        variable: usize,
    },
    /// The workspace does not fit.
    #[error(transparent)]
    NoRoom(#[from] NoRoom),
    /// The work was stopped.
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
}

impl From<crate::linalg::cholesky::CholeskyError> for Error {
    fn from(error: crate::linalg::cholesky::CholeskyError) -> Self {
        use crate::linalg::cholesky::CholeskyError::*;
        match error {
            Singular { rank, variable } => Self::Singular { rank, variable },
            NoRoom(error) => error.into(),
            Interrupted(error) => error.into(),
        }
    }
}
