//! Criterion benchmarks of the inner loops. Run them with `cargo bench`.

mod covariance;
mod crystal;
mod lanczos;
mod locate;

criterion::criterion_group!(benches, covariance::bench, crystal::bench, lanczos::bench, locate::bench);
criterion::criterion_main!(benches);
