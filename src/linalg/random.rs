//! SplitMix64: a hash and a generator that give the same numbers on every machine and in every release.

const GOLDEN_GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;

/// Scrambles `x`, one to one.
#[inline]
pub fn mix(x: u64) -> u64 {
    let x = x.wrapping_add(GOLDEN_GAMMA);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// Maps random bits to [0, 1).
#[inline]
pub fn unit(bits: u64) -> f64 {
    (bits >> 11) as f64 / (1u64 << 53) as f64
}

/// An endless seeded stream of numbers, uniform in [0, 1).
pub fn uniform(seed: u64) -> impl Iterator<Item = f64> {
    let start = mix(seed);
    (0u64..).map(move |step| unit(mix(start.wrapping_add(step.wrapping_mul(GOLDEN_GAMMA)))))
}
