//! Any bytes, with the checksum made right. This reaches the header, the order and the list of blocks.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut bytes = bytes.to_vec();
    if let Some((rest, checksum)) = bytes.split_last_chunk_mut() {
        *checksum = crc32fast::hash(rest).to_le_bytes();
    }
    euclase_fuzz::load_and_use(bytes);
});
