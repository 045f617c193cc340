//! Any payload, in a valid file. This reaches the codecs with payloads of any length.
//!
//! The input is a byte for the codec, two for the number of variables, and then the payload.

#![no_main]

use euclase::covariance::Method;
use euclase::covariance::codec::{Block, Codec};
use euclase::covariance::file::{Contents, Record, Variables};

/// Enough for three rows of tiles.
const MOST_VARIABLES: usize = 600;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [codec, low, high, payload @ ..] = bytes else { return };
    let codec = [Codec::Lattice, Codec::Cholesky32, Codec::Cholesky64][usize::from(codec % 3)];
    let p = usize::from(u16::from_le_bytes([*low, *high])).clamp(2, MOST_VARIABLES);
    let contents = Contents {
        variables: Variables { variances: vec![1.0; p], mean: None, labels: None },
        blocks: vec![Block { variables: (0..p).collect(), codec, payload: payload.to_vec() }],
        record: Record { method: Method::Lattice, kl: None, retained: 0.0, variance_range: None, shrinkage: 0.0 },
    };
    euclase_fuzz::load_and_use(contents.into_bytes().unwrap());
});
