//! The parts of the covariance job that Python cannot reach: the coder, stored tiles and the sharing of budgets.

mod budget;
mod coding;
mod tiles;

use proptest::test_runner::{Config, RngSeed};

/// The same `cases` on every run.
fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}
