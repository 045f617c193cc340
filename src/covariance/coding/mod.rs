//! From numbers to bytes: plain fields, and entropy-coded rows of integers.

mod bytes;
mod channel;
mod integers;
mod rows;

pub use bytes::{Reader, Writer, packed_bytes, varint_bytes};
pub use channel::{Channel, Decoder, Encoder};
pub use rows::RowModel;

/// Bytes that passed the checksum are not what any writer of the format produces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub &'static str);
