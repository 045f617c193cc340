//! Any bytes, as a file. This reaches the checks before the checksum, and the diagnosis of a damaged file.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| euclase_fuzz::load_and_use(bytes.to_vec()));
