//! The Cholesky factorization, the rounding, the coder, and a model's sweeps, on a smooth field with noise.

use std::hint::black_box;

use criterion::{Criterion, Throughput};
use euclase::covariance::codec::lattice::encode_band;
use euclase::covariance::exact::Exact;
use euclase::covariance::input::DenseMatrix;
use euclase::covariance::lattice::rounding::round;
use euclase::covariance::{Budget, Model, Options, Transform, compress};
use euclase::linalg::dense::matrix;
use euclase::linalg::random::uniform;
use euclase::linalg::symmetric::Square;
use euclase::runtime::{Context, Workspace};
use faer::Mat;

const ORDER: usize = 1536;

fn field() -> Square<Vec<f64>> {
    let sites: Vec<f64> = uniform(0).take(2 * ORDER).collect();
    let entry = |i: usize, j: usize| {
        let distance = (sites[2 * i] - sites[2 * j]).hypot(sites[2 * i + 1] - sites[2 * j + 1]);
        if i == j { 1.0 } else { 0.8 * (-5.0 * distance).exp() }
    };
    Square { order: ORDER, entries: (0..ORDER * ORDER).map(|at| entry(at / ORDER, at % ORDER)).collect() }
}

pub fn bench(criterion: &mut Criterion) {
    let (field, workspace, context) = (field(), Workspace::default(), Context::new(1));
    let mut group = criterion.benchmark_group("covariance");
    group.sample_size(10);
    let factor = || Exact::new(&field, 0.0, &workspace, context).unwrap();
    group.bench_function("cholesky", |b| b.iter(factor));

    let (exact, rows): (_, Vec<usize>) = (factor(), (ORDER - 256..ORDER).collect());
    group.throughput(Throughput::Elements(rows.iter().sum::<usize>() as u64));
    for (name, step) in [("sparse", 1e-2), ("dense", 1e-4)] {
        let rounding = || round(&exact.unit, &rows, step, 0.5, &[0; ORDER], context).unwrap();
        group.bench_function(format!("rounding/{name}"), |b| b.iter(rounding));
        let rounded = rounding();
        let encode = || encode_band([(&rounded.scales, &rounded.tiles)], rows.iter().copied(), context);
        group.bench_function(format!("encode/{name}"), |b| b.iter(encode));
    }

    let input = DenseMatrix::new(matrix(&field.entries, ORDER)).unwrap();
    let model = compress(&input, Budget::Ratio(60.0), &Options::default(), &workspace, context).unwrap().model;
    group.throughput(Throughput::Elements((ORDER * ORDER / 2) as u64));
    group.bench_function("decode", |b| b.iter(|| Model::from_bytes(model.as_bytes().to_vec(), context)));
    for count in [1, 128] {
        let (x, mut out) = (Mat::full(ORDER, count, 1.0), Mat::zeros(ORDER, count));
        let mut solve = || model.transform(Transform::Solve, black_box(x.transpose()), out.transpose_mut(), context);
        group.bench_function(format!("solve/{count}"), |b| b.iter(&mut solve));
    }
}
