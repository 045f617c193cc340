//! The numerical building blocks, held to plain dense arithmetic.

mod cholesky;
mod krylov;
mod lanczos;
