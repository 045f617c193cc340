//! The numerical building blocks that both jobs share.

pub mod random;
pub mod simd;
