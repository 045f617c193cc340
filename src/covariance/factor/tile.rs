//! One tile of a stored triangle, sparse or dense, in the narrowest type that holds its entries exactly.

use std::cell::RefCell;
use std::ops::Range;

use super::kernels::SparseRow;
use crate::linalg::dense::{add_product, axpy_inline, dot_inline, matrix, matrix_mut};
use crate::linalg::lower::{Op, TILE};
use crate::linalg::simd::vectorized;
use crate::runtime::Aligned;

/// Below this share of nonzeros a sparse tile is both smaller and faster than a dense one.
const SPARSE_BELOW: f64 = 0.3;
/// A dense tile is widened this many rows at a time, so that they stay in cache for the product.
const STRIP_ROWS: usize = 64;

enum Values {
    I8(Vec<i8>),
    I16(Vec<i16>),
    F32(Vec<f32>),
    F64(Vec<f64>),
}

impl Values {
    fn narrowest(values: &[f64]) -> Self {
        let all = |exact: fn(f64) -> bool| values.chunks(TILE).all(|part| part.iter().fold(true, |a, &v| a & exact(v)));
        let integers = all(|v| v.abs() <= 32767.0 && v == v.trunc());
        if integers && all(|v| v.abs() <= 127.0) {
            Self::I8(values.iter().map(|&v| v as i8).collect())
        } else if integers {
            Self::I16(values.iter().map(|&v| v as i16).collect())
        } else if all(|v| v == f64::from(v as f32)) {
            Self::F32(values.iter().map(|&v| v as f32).collect())
        } else {
            Self::F64(values.to_vec())
        }
    }

    /// The values in `range`, written to the start of `space`.
    #[inline(always)]
    fn widen<'a>(&self, range: Range<usize>, space: &'a mut [f64]) -> &'a [f64] {
        #[inline(always)]
        fn convert<T: Copy + Into<f64>>(values: &[T], out: &mut [f64]) {
            out.iter_mut().zip(values).for_each(|(out, &value)| *out = value.into());
        }
        let out = &mut space[..range.len()];
        match self {
            Self::I8(values) => convert(&values[range], out),
            Self::I16(values) => convert(&values[range], out),
            Self::F32(values) => convert(&values[range], out),
            Self::F64(values) => convert(&values[range], out),
        }
        out
    }
}

/// Where the nonzeros of a sparse tile are: row i has those from `ends[i - 1]` to `ends[i]`.
#[derive(Default)]
struct Pattern {
    ends: Vec<u32>,
    columns: Vec<u8>,
}

impl Pattern {
    #[inline(always)]
    fn range(&self, row: usize) -> Range<usize> {
        let end = |row: usize| self.ends.get(row).map_or(self.columns.len(), |&end| end as usize);
        row.checked_sub(1).map_or(0, end)..end(row)
    }
}

/// Collects a tile's entries, a row at a time.
#[derive(Default)]
pub struct TileBuilder {
    pattern: Pattern,
    values: Vec<f64>,
}

impl TileBuilder {
    /// Adds a row. It is zero past the end of `entries`.
    pub fn push_row(&mut self, entries: &[f64]) {
        let (mut columns, mut values, mut count) = ([0u8; TILE], [0.0; TILE], 0);
        for (first, eight) in (0..).step_by(8).zip(entries.chunks(8)) {
            if eight.iter().fold(false, |any, &entry| any | (entry != 0.0)) {
                for (column, &entry) in (first..).zip(eight) {
                    (columns[count % TILE], values[count % TILE]) = (column as u8, entry);
                    count += usize::from(entry != 0.0);
                }
            }
        }
        self.pattern.columns.extend_from_slice(&columns[..count]);
        self.values.extend_from_slice(&values[..count]);
        self.pattern.ends.push(self.values.len() as u32);
    }

    /// The tile, of `width` columns. One on the `diagonal` is always sparse.
    pub fn finish(self, width: usize, diagonal: bool) -> Tile {
        let Self { mut pattern, mut values } = self;
        let (height, nonzeros) = (pattern.ends.len(), values.len());
        let sparse = diagonal || (nonzeros as f64) < SPARSE_BELOW * (height * width) as f64;
        if !sparse {
            let mut dense = vec![0.0; height * width];
            for (row, out) in dense.chunks_exact_mut(width).enumerate() {
                pattern.range(row).for_each(|at| out[usize::from(pattern.columns[at])] = values[at]);
            }
            values = dense;
        }
        if nonzeros == 0 {
            pattern.ends = Vec::new();
        }
        pattern.columns.shrink_to_fit();
        let values = vectorized(
            #[inline(always)]
            || Values::narrowest(&values),
        );
        Tile { width, nonzeros, pattern: sparse.then_some(pattern), values }
    }
}

/// At most [`TILE`] rows and columns.
pub struct Tile {
    width: usize,
    nonzeros: usize,
    pattern: Option<Pattern>,
    values: Values,
}

impl Tile {
    /// The number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// How many entries are not zero.
    pub fn nonzeros(&self) -> usize {
        self.nonzeros
    }

    /// Writes row `row` to the start of `out`, which must hold zeros as far as the row has entries.
    pub fn expand_row(&self, row: usize, out: &mut [f64]) {
        match &self.pattern {
            None => _ = self.values.widen(row * self.width..(row + 1) * self.width, out),
            Some(pattern) if pattern.range(row).is_empty() => {}
            Some(pattern) => {
                let mut space = [0.0; TILE];
                let row = self.sparse_row(pattern, row, &mut space);
                row.columns.iter().zip(row.values).for_each(|(&column, &value)| out[usize::from(column)] = value);
            }
        }
    }

    #[inline(always)]
    fn sparse_row<'a>(&self, pattern: &'a Pattern, row: usize, space: &'a mut [f64]) -> SparseRow<'a> {
        let range = pattern.range(row);
        SparseRow { columns: &pattern.columns[range.clone()], values: self.values.widen(range, space) }
    }

    /// `y += alpha · T x` on panels of `width` vectors, with T this tile or its transpose.
    pub fn add_product(&self, transposed: bool, alpha: f64, x: &[f64], y: &mut [f64], width: usize) {
        if self.nonzeros == 0 {
            return;
        }
        if self.pattern.is_none() && width > 1 {
            return self.add_dense_product(transposed, alpha, x, y, width);
        }
        let height = if transposed { x.len() } else { y.len() } / width;
        vectorized(
            #[inline(always)]
            || {
                let mut space = [0.0; TILE];
                for row in 0..height {
                    let own = row * width..(row + 1) * width;
                    if let Some(pattern) = &self.pattern {
                        let entries = self.sparse_row(pattern, row, &mut space);
                        match transposed {
                            _ if entries.values.is_empty() => {}
                            true => entries.scatter(alpha, &x[own], y),
                            false => entries.gather(alpha, x, &mut y[own]),
                        }
                    } else {
                        let entries = self.values.widen(row * self.width..(row + 1) * self.width, &mut space);
                        match transposed {
                            true => axpy_inline(y, alpha * x[row], entries),
                            false => y[row] += alpha * dot_inline(entries, x),
                        }
                    }
                }
            },
        );
    }

    fn add_dense_product(&self, transposed: bool, alpha: f64, x: &[f64], y: &mut [f64], width: usize) {
        thread_local!(static SPACE: RefCell<Aligned> = RefCell::default());
        let (x, mut y) = (matrix(x, width), matrix_mut(y, width));
        let height = if transposed { x.nrows() } else { y.nrows() };
        SPACE.with_borrow_mut(|space| {
            for first in (0..height).step_by(STRIP_ROWS) {
                let (rows, space) = (STRIP_ROWS.min(height - first), space.take(STRIP_ROWS * TILE));
                let strip = vectorized(
                    #[inline(always)]
                    || self.values.widen(first * self.width..(first + rows) * self.width, space),
                );
                let strip = matrix(strip, self.width);
                match transposed {
                    true => add_product(y.as_mut(), alpha, strip.transpose(), x.subrows(first, rows)),
                    false => add_product(y.as_mut().subrows_mut(first, rows), alpha, strip, x),
                }
            }
        });
    }

    /// Applies diag(`diagonal`) plus this tile, which is strictly lower triangular, to a panel in place.
    pub fn apply_triangle(&self, diagonal: &[f64], op: Op, panel: &mut [f64], width: usize) {
        let Some(pattern) = &self.pattern else { unreachable!("tiles on the diagonal are sparse") };
        let alpha = if op.inverse { -1.0 } else { 1.0 };
        let descending = op.inverse == op.transposed;
        vectorized(
            #[inline(always)]
            || {
                let mut space = [0.0; TILE];
                for step in 0..diagonal.len() {
                    let row = if descending { diagonal.len() - 1 - step } else { step };
                    let (earlier, own) = panel[..(row + 1) * width].split_at_mut(row * width);
                    let entries = self.sparse_row(pattern, row, &mut space);
                    let factor = if op.inverse { diagonal[row].recip() } else { diagonal[row] };
                    if descending {
                        own.iter_mut().for_each(|x| *x *= factor);
                    }
                    match op.transposed {
                        true => entries.scatter(alpha, own, earlier),
                        false => entries.gather(alpha, earlier, own),
                    }
                    if !descending {
                        own.iter_mut().for_each(|x| *x *= factor);
                    }
                }
            },
        );
    }
}
