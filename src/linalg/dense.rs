//! Vectors and row-major matrices held in plain slices.

use faer::{Accum, MatMut, MatRef, Par};

use super::simd::vectorized;

/// Independent partial sums in a dot product: enough to hide the latency of the widest multiply-add.
const PARTIAL_SUMS: usize = 32;

/// `numbers` as a row-major matrix with `columns` columns.
pub fn matrix(numbers: &[f64], columns: usize) -> MatRef<'_, f64> {
    MatRef::from_row_major_slice(numbers, numbers.len().checked_div(columns).unwrap_or(0), columns)
}

/// `numbers` as a mutable row-major matrix with `columns` columns.
pub fn matrix_mut(numbers: &mut [f64], columns: usize) -> MatMut<'_, f64> {
    let rows = numbers.len().checked_div(columns).unwrap_or(0);
    MatMut::from_row_major_slice_mut(numbers, rows, columns)
}

/// `sum += alpha · left · right`, on one thread.
#[inline(never)]
pub fn add_product(sum: MatMut<'_, f64>, alpha: f64, left: MatRef<'_, f64>, right: MatRef<'_, f64>) {
    faer::linalg::matmul::matmul(sum, Accum::Add, left, right, alpha, Par::Seq);
}

/// The inner product, for use inside a [`vectorized`] kernel.
#[inline(always)]
pub fn dot_inline(x: &[f64], y: &[f64]) -> f64 {
    let (x_chunks, x_rest) = x.as_chunks::<PARTIAL_SUMS>();
    let (y_chunks, y_rest) = y[..x.len()].as_chunks::<PARTIAL_SUMS>();
    let rest = x_rest.iter().zip(y_rest).map(|(x, y)| x * y).sum();
    if x_chunks.is_empty() {
        return rest;
    }
    let mut sums = [0.0; PARTIAL_SUMS];
    for (x, y) in x_chunks.iter().zip(y_chunks) {
        for lane in 0..PARTIAL_SUMS {
            sums[lane] = x[lane].mul_add(y[lane], sums[lane]);
        }
    }
    let eight: [f64; 8] = std::array::from_fn(|k| (sums[k] + sums[k + 8]) + (sums[k + 16] + sums[k + 24]));
    let four: [f64; 4] = std::array::from_fn(|k| eight[k] + eight[k + 4]);
    (four[0] + four[2]) + (four[1] + four[3]) + rest
}

/// `y += alpha · x`, for use inside a [`vectorized`] kernel.
#[inline(always)]
pub fn axpy_inline(y: &mut [f64], alpha: f64, x: &[f64]) {
    for (y, x) in y.iter_mut().zip(x) {
        *y = alpha.mul_add(*x, *y);
    }
}

/// The inner product.
pub fn dot(x: &[f64], y: &[f64]) -> f64 {
    vectorized(
        #[inline(always)]
        || dot_inline(x, y),
    )
}

/// `y += alpha · x`.
pub fn axpy(y: &mut [f64], alpha: f64, x: &[f64]) {
    vectorized(
        #[inline(always)]
        || axpy_inline(y, alpha, x),
    );
}

/// Multiplies each row of `rows`, which has `width` columns, by its factor.
pub fn scale_rows(rows: &mut [f64], width: usize, factors: impl IntoIterator<Item = f64>) {
    vectorized(
        #[inline(always)]
        || {
            for (row, factor) in rows.chunks_exact_mut(width).zip(factors) {
                row.iter_mut().for_each(|entry| *entry *= factor);
            }
        },
    );
}
