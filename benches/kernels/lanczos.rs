use std::convert::Infallible;

use criterion::Criterion;
use euclase::linalg::lanczos::{End, Lanczos};
use euclase::linalg::random::uniform;

/// The operator is diagonal, so that the time is the solver's own.
pub fn bench(criterion: &mut Criterion) {
    for (order, steps) in [(8, 8), (500, 40), (5657, 100)] {
        let spectrum: Vec<f64> = uniform(0).take(order).collect();
        let operator = |x: &[f64], y: &mut [f64]| {
            y.iter_mut().zip(x).zip(&spectrum).for_each(|((y, x), value)| *y = value * x);
            Ok::<_, Infallible>(())
        };
        criterion.bench_function(&format!("lanczos/{steps} steps of order {order}"), |bencher| {
            bencher.iter(|| Lanczos::new(order, None, &[]).extreme(End::Greatest, 0.0, steps, operator));
        });
    }
}
