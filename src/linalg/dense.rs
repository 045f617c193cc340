//! Vectors and row-major matrices held in plain slices.

use faer::{Accum, MatMut, MatRef, Par};

use super::simd::vectorized;
use crate::runtime::{Context, Interrupted};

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
pub fn dot_inline<T: Copy + Into<f64>>(x: &[T], y: &[f64]) -> f64 {
    let (x_chunks, x_rest) = x.as_chunks::<PARTIAL_SUMS>();
    let (y_chunks, y_rest) = y[..x.len()].as_chunks::<PARTIAL_SUMS>();
    let mut sums = [0.0; PARTIAL_SUMS];
    for (x, y) in x_chunks.iter().zip(y_chunks) {
        for lane in 0..PARTIAL_SUMS {
            sums[lane] = x[lane].into().mul_add(y[lane], sums[lane]);
        }
    }
    let mut eight = [0.0; 8];
    for lane in 0..8 {
        eight[lane] = (sums[lane] + sums[lane + 8]) + (sums[lane + 16] + sums[lane + 24]);
    }
    let ((x_chunks, x_rest), (y_chunks, y_rest)) = (x_rest.as_chunks::<8>(), y_rest.as_chunks::<8>());
    for (x, y) in x_chunks.iter().zip(y_chunks) {
        for lane in 0..8 {
            eight[lane] = x[lane].into().mul_add(y[lane], eight[lane]);
        }
    }
    // Hidden from the optimizer, which would otherwise narrow the loops above to suit this last sum.
    let eight = std::hint::black_box(eight);
    let total = ((eight[0] + eight[4]) + (eight[2] + eight[6])) + ((eight[1] + eight[5]) + (eight[3] + eight[7]));
    x_rest.iter().zip(y_rest).fold(total, |sum, (&x, y)| sum + x.into() * y)
}

/// `y += alpha · x`, for use inside a [`vectorized`] kernel.
#[inline(always)]
pub fn axpy_inline<T: Copy + Into<f64>>(y: &mut [f64], alpha: f64, x: &[T]) {
    for (y, &x) in y.iter_mut().zip(x) {
        *y = alpha.mul_add(x.into(), *y);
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

/// Whether every number is zero.
#[inline]
pub fn is_zero(numbers: &[f64]) -> bool {
    numbers.chunks(64).all(|part| part.iter().fold(0, |bits, x| bits | x.to_bits() << 1) == 0)
}

/// The inner products of the rows of `rows`, which has `length` columns, as a square row-major matrix.
pub fn gram(rows: &[f64], length: usize, context: Context) -> Result<Vec<f64>, Interrupted> {
    const STRIP: usize = 64;
    let (count, all) = (rows.len() / length, matrix(rows, length));
    let mut products = vec![0.0; count * count];
    context.for_each(products.chunks_mut(STRIP * count).zip(rows.chunks(STRIP * length)), |(out, strip)| {
        add_product(matrix_mut(out, count), 1.0, matrix(strip, length), all.transpose());
    })?;
    Ok(products)
}

/// The sum of squares of each column of `rows`, which has `width` of them.
pub fn column_squares(rows: &[f64], width: usize) -> Vec<f64> {
    let mut sums = vec![0.0; width];
    vectorized(
        #[inline(always)]
        || rows.chunks_exact(width).for_each(|row| sums.iter_mut().zip(row).for_each(|(sum, x)| *sum += x * x)),
    );
    sums
}

/// Copies the lower triangle of a square matrix over its upper one.
pub fn mirror_lower<T: Copy + Send + Sync>(square: MatMut<'_, T>, context: Context) -> Result<(), Interrupted> {
    const STRIP: usize = 16;
    let (mut rest, mut strips) = (square, Vec::new());
    while rest.nrows() > 0 {
        let side = STRIP.min(rest.nrows());
        let (mut corner, right, below, inner) = rest.split_at_mut(side, side);
        (0..side).for_each(|row| (0..row).for_each(|column| corner[(column, row)] = corner[(row, column)]));
        strips.push((right, below));
        rest = inner;
    }
    context.for_each(strips, |(mut right, below)| {
        for column in 0..right.ncols() {
            (0..right.nrows()).for_each(|row| right[(row, column)] = below[(column, row)]);
        }
    })
}
