//! The active points, and the point y of their hull that is nearest to the target: Wolfe's inner loop.
//!
//! The edges of the face have an orthonormal basis. Each basis vector q is stored in one row with the affine
//! combination s of the corners that cancels it, q + Σ sⱼδⱼ = 0, and so is the residual u with the weights w,
//! u + Σ wⱼδⱼ = target. Adding a corner is then Gram-Schmidt on whole rows and dropping one is a reflection: both
//! O(d²), with no triangular solve.

use pulp::Simd;

use crate::delaunay::lanes::{Aligned, LANES, add_rows, add_scaled, compiled, dot, scale};
use crate::delaunay::tolerance::MAX_CONDITION;

/// A vector is orthogonalised again once its square has shrunk by this factor, and lost as many bits.
const CANCELLATION: f64 = 1.0 / 32.0;

/// A corner of the face.
#[derive(Clone, Copy)]
pub struct Corner {
    /// Its place among the candidates.
    pub slot: usize,
    /// How far rounding may have moved it.
    pub blur: f64,
    /// Its convex weight in y.
    pub weight: f64,
}

pub struct Face {
    pub corners: Vec<Corner>,
    /// The slots of corners that were dropped, for the caller to collect.
    pub dropped: Vec<usize>,
    rank: usize,
    /// The padded length of a position, and of a whole row.
    width: usize,
    stride: usize,
    offsets: Aligned<f64>,
    target: Aligned<f64>,
    /// One row for each corner but the first, and after them the staged one.
    basis: Aligned<f64>,
    /// The residual, then the weights of the nearest point of the affine hull.
    state: Aligned<f64>,
    spare: Aligned<f64>,
    factors: Vec<f64>,
    /// ‖u‖², and its greatest value since u was last orthogonalised.
    squared: f64,
    peak: f64,
    /// Whether the basis has passed through a face thin enough to spoil it.
    worn: bool,
}

impl Face {
    pub fn new(rank: usize) -> Self {
        let width = rank.next_multiple_of(LANES);
        let stride = width + (rank + 2).next_multiple_of(LANES);
        Self {
            corners: Vec::with_capacity(rank + 2),
            dropped: Vec::new(),
            rank,
            width,
            stride,
            offsets: Aligned::zeros((rank + 2) * width),
            target: Aligned::zeros(width),
            basis: Aligned::zeros((rank + 1) * stride),
            state: Aligned::zeros(stride),
            spare: Aligned::zeros(stride),
            factors: vec![0.0; rank + 2],
            squared: 0.0,
            peak: 0.0,
            worn: false,
        }
    }

    /// Empties the face, and returns the target for the caller to set.
    pub fn clear(&mut self) -> &mut [f64] {
        self.corners.clear();
        self.dropped.clear();
        &mut self.target[..self.rank]
    }

    /// Where the caller writes the offset of the next corner.
    #[inline(always)]
    pub fn next_offset(&mut self) -> &mut [f64] {
        &mut self.offsets[self.corners.len() * self.width..][..self.rank]
    }

    #[inline(always)]
    pub fn offset(&self, corner: usize) -> &[f64] {
        &self.offsets[corner * self.width..][..self.width]
    }

    /// The offset of the corner that rounding has moved least.
    #[inline(always)]
    pub fn anchor(&self) -> &[f64] {
        self.offset(self.sharpest(self.corners.len()))
    }

    #[inline(always)]
    fn sharpest(&self, among: usize) -> usize {
        let mut best = (f64::INFINITY, 0);
        for (j, corner) in self.corners[..among].iter().enumerate() {
            best = if corner.blur < best.0 { (corner.blur, j) } else { best };
        }
        best.1
    }

    /// target − y.
    #[inline(always)]
    pub fn residual(&self) -> &[f64] {
        &self.state[..self.width]
    }

    /// ‖target − y‖.
    #[inline(always)]
    pub fn distance(&self) -> f64 {
        self.squared.sqrt()
    }

    /// Whether the face is a whole simplex.
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.corners.len() > self.rank
    }

    /// Whether y is the target, as far as rounding can tell.
    #[inline(always)]
    pub fn is_reached(&self) -> bool {
        self.is_full() || self.distance() <= self.corners.iter().map(|corner| corner.weight * corner.blur).sum()
    }

    /// The unit normal of the face that was there before the newest corner, towards that corner.
    #[inline(always)]
    pub fn newest_normal(&self) -> &[f64] {
        &self.basis[(self.corners.len() - 2) * self.stride..][..self.width]
    }

    /// Makes the point at [`Self::next_offset`] the only corner.
    #[inline(always)]
    pub fn start<S: Simd>(&mut self, simd: S, slot: usize, blur: f64) {
        self.corners.push(Corner { slot, blur, weight: 1.0 });
        self.rebuild(simd);
    }

    /// Measures the point at [`Self::next_offset`]: its distance from the affine hull of the corners, and the
    /// barycentric coordinates of its foot there.
    #[inline(always)]
    pub fn stage<S: Simd>(&mut self, simd: S) -> (f64, &[f64]) {
        let count = self.corners.len();
        let height = self.orthogonalize(simd, count);
        (height, &self.basis[(count - 1) * self.stride + self.width..][..count])
    }

    /// The corner of a whole simplex that the point at [`Self::next_offset`] replaces if y is to stay inside.
    #[inline(always)]
    pub fn first_to_leave<S: Simd>(&mut self, simd: S) -> Option<usize> {
        self.stage(simd);
        let coordinates = &self.basis[self.rank * self.stride + self.width..];
        let mut first = (0.0, None);
        for (j, (corner, coordinate)) in self.corners.iter().zip(coordinates).enumerate() {
            let pace = coordinate / corner.weight;
            first = if pace > first.0 { (pace, Some(j)) } else { first };
        }
        first.1
    }

    /// Adds the staged point as a corner without weight. [`Self::descend`] then moves y.
    #[inline(always)]
    pub fn commit<S: Simd>(&mut self, simd: S, slot: usize, blur: f64, height: f64) {
        self.corners.push(Corner { slot, blur, weight: 0.0 });
        self.absorb(simd, self.corners.len() - 1, height);
    }

    /// Fills the row of `corner` with its edge, less the edge's part along the earlier rows. Returns its length.
    #[inline(always)]
    fn orthogonalize<S: Simd>(&mut self, simd: S, corner: usize) -> f64 {
        let (width, base) = (self.width, self.sharpest(corner));
        let (earlier, row) = self.basis[..corner * self.stride].split_at_mut((corner - 1) * self.stride);
        let (to, from) = (&self.offsets[corner * width..][..width], &self.offsets[base * width..][..width]);
        row[..width].iter_mut().zip(to).zip(from).for_each(|((edge, to), from)| *edge = to - from);
        row[width..].fill(0.0);
        (row[width + base], row[width + corner]) = (1.0, -1.0);
        let row = &mut row[..width + (corner + 1).next_multiple_of(LANES)];
        let mut squared = dot(simd, &row[..width], row);
        let length = squared;
        for _ in 0..2 {
            let before = squared;
            squared = project(simd, row, earlier, &mut self.factors[..corner - 1], width, self.stride);
            if squared > CANCELLATION * before || corner > self.rank {
                break;
            }
        }
        let magnified = dot(simd, &row[width..], &row[width..]);
        self.worn |= corner <= self.rank && magnified * length > MAX_CONDITION * MAX_CONDITION * squared;
        squared.sqrt()
    }

    /// Normalises the row of `corner`, and takes the residual's part along it into the weights.
    #[inline(always)]
    fn absorb<S: Simd>(&mut self, simd: S, corner: usize, height: f64) {
        let row = &mut self.basis[(corner - 1) * self.stride..][..self.stride];
        scale(simd, row, 1.0 / height.max(f64::MIN_POSITIVE));
        let along = dot(simd, &row[..self.width], &self.state);
        add_scaled(simd, &mut self.state, -along, row);
    }

    /// Computes the basis and the state from the corners alone.
    fn rebuild<S: Simd>(&mut self, simd: S) {
        compiled(
            simd,
            #[inline(always)]
            || {
                self.worn = false;
                self.state.fill(0.0);
                let base = self.sharpest(self.corners.len());
                self.state[self.width + base] = 1.0;
                self.measure_residual(simd);
                for corner in 1..self.corners.len() {
                    let height = self.orthogonalize(simd, corner);
                    self.absorb(simd, corner, height);
                }
            },
        );
    }

    #[inline(always)]
    fn measure_residual<S: Simd>(&mut self, simd: S) {
        let (residual, weights) = self.state.split_at_mut(self.width);
        let factors = &mut self.factors[..self.corners.len()];
        factors.iter_mut().zip(&*weights).for_each(|(factor, weight)| *factor = -weight);
        residual.copy_from_slice(&self.target);
        add_rows(simd, residual, factors, &self.offsets, self.width);
        self.squared = dot(simd, residual, residual);
        self.peak = self.squared;
    }

    /// Measures the residual afresh from the corners, and corrects the weights by it.
    pub fn refine<S: Simd>(&mut self, simd: S) {
        compiled(
            simd,
            #[inline(always)]
            || {
                let weights = &mut self.state[self.width..];
                let total: f64 = weights[..self.corners.len()].iter().sum();
                scale(simd, weights, 1.0 / total);
                self.measure_residual(simd);
                self.peak = f64::INFINITY;
                self.descend(simd);
            },
        );
    }

    /// Moves y to the nearest point of the hull, dropping each corner whose weight falls to zero on the way.
    #[inline(always)]
    pub fn descend<S: Simd>(&mut self, simd: S) {
        loop {
            self.squared = dot(simd, self.residual(), &self.state);
            if self.squared < CANCELLATION * self.peak && (!self.is_full() || self.peak.is_infinite()) {
                let factors = &mut self.factors[..self.corners.len() - 1];
                self.squared = project(simd, &mut self.state, &self.basis, factors, self.width, self.stride);
                self.peak = self.squared;
            }
            self.peak = self.peak.max(self.squared);
            let goals = &self.state[self.width..];
            let mut blocked = (1.0, None);
            for (j, (corner, &goal)) in self.corners.iter().zip(goals).enumerate() {
                if goal <= 0.0 {
                    let share = corner.weight / (corner.weight - goal).max(f64::MIN_POSITIVE);
                    blocked = if share <= blocked.0 { (share, Some(j)) } else { blocked };
                }
            }
            let (share, Some(leaving)) = blocked else {
                return self.corners.iter_mut().zip(goals).for_each(|(corner, &goal)| corner.weight = goal);
            };
            for (corner, goal) in self.corners.iter_mut().zip(goals) {
                corner.weight = (corner.weight + share * (goal - corner.weight)).max(0.0);
            }
            self.remove(simd, leaving);
        }
    }

    /// Drops a corner: reflects the basis so that only its last row involves the corner, and gives that row up.
    pub fn remove<S: Simd>(&mut self, simd: S, corner: usize) {
        compiled(
            simd,
            #[inline(always)]
            || {
                let (width, stride) = (self.width, self.stride);
                self.dropped.push(self.corners.swap_remove(corner).slot);
                let rows = self.corners.len();
                self.offsets.copy_within(rows * width..(rows + 1) * width, corner * width);
                if self.worn || rows == 1 {
                    return self.rebuild(simd);
                }
                let (column, last) = (width + corner, width + rows);
                let (basis, mirror) = (&mut self.basis[..rows * stride], &mut self.factors[..rows]);
                mirror.iter_mut().enumerate().for_each(|(i, entry)| *entry = basis[i * stride + column]);
                let length = mirror.iter().map(|x| x * x).sum::<f64>().sqrt().copysign(mirror[rows - 1]);
                mirror[rows - 1] += length;
                let image = &mut self.spare[..width + (rows + 1).next_multiple_of(LANES)];
                image.fill(0.0);
                add_rows(simd, image, mirror, basis, stride);
                scale(simd, image, -1.0 / (length * mirror[rows - 1]));
                for (i, &entry) in mirror.iter().enumerate() {
                    add_scaled(simd, &mut basis[i * stride..][..stride], entry, image);
                }
                let state = &mut *self.state;
                add_scaled(simd, state, state[column] / length, &basis[(rows - 1) * stride..]);
                for i in 0..rows - 1 {
                    basis[i * stride + column] = basis[i * stride + last];
                    basis[i * stride + last] = 0.0;
                }
                state[column] = state[last];
                state[last] = 0.0;
            },
        );
    }
}

/// Takes from `row` its part along the first rows of `basis`, one a factor. Returns the square of what is left.
#[inline(always)]
fn project<S: Simd>(simd: S, row: &mut [f64], basis: &[f64], factors: &mut [f64], width: usize, stride: usize) -> f64 {
    for (i, factor) in factors.iter_mut().enumerate() {
        *factor = -dot(simd, &row[..width], &basis[i * stride..][..width]);
    }
    add_rows(simd, row, factors, basis, stride);
    dot(simd, &row[..width], row)
}
