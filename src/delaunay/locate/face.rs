//! The active points, and the point y of their hull that is nearest to the target: Wolfe's inner loop.
//!
//! The edges of the face have an orthonormal basis. Each basis vector q is stored in one row with the affine
//! combination s of the corners that cancels it, q + Σ sⱼδⱼ = 0, and so is the residual u with the weights w,
//! u + Σ wⱼδⱼ = target. Adding a corner is then Gram-Schmidt on whole rows and dropping one is a reflection: both
//! O(d²), with no triangular solve.

use pulp::Simd;

use crate::delaunay::lanes::{Aligned, LANES, add_rows, add_scaled, compiled, dot, scale};
use crate::delaunay::tolerance::{MAX_CONDITION, ROUNDING};

/// A vector is orthogonalised again once its square has shrunk by this factor, and lost as many bits.
const CANCELLATION: f64 = 1.0 / 32.0;

/// Each refinement gains the digits that the thinnest face leaves, at least two.
const REFINEMENTS: usize = 10;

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
    /// The corner that rounding has moved least, and the greatest blur of any so far.
    pub anchor: usize,
    pub blurriest: f64,
    /// The greatest squares, since the basis was built, of an edge and of the weights in a row.
    longest: f64,
    steepest: f64,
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
            anchor: 0,
            blurriest: 0.0,
            longest: 0.0,
            steepest: 0.0,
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

    /// Whether the basis has passed through a face thin enough to spoil it.
    #[inline(always)]
    pub fn is_worn(&self) -> bool {
        self.longest * self.steepest > MAX_CONDITION * MAX_CONDITION
    }

    /// Whether y is the target, as far as rounding can tell.
    #[inline(always)]
    pub fn is_reached(&self) -> bool {
        self.is_full() || self.squared <= self.blurriest * self.blurriest && self.distance() <= self.blur()
    }

    /// How far rounding may have moved y.
    #[inline(always)]
    fn blur(&self) -> f64 {
        self.corners.iter().map(|corner| corner.weight * corner.blur).sum()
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
        (self.anchor, self.blurriest) = (0, blur);
        self.rebuild(simd);
    }

    /// Measures the distance of the point at [`Self::next_offset`] from the affine hull of the corners.
    #[inline(always)]
    pub fn stage<S: Simd>(&mut self, simd: S) -> f64 {
        self.orthogonalize(simd, self.corners.len(), self.anchor)
    }

    /// The barycentric coordinates of the staged point's foot in that hull.
    #[inline(always)]
    pub fn foot(&self) -> &[f64] {
        &self.basis[(self.corners.len() - 1) * self.stride + self.width..][..self.corners.len()]
    }

    /// The corner of a whole simplex that the point at [`Self::next_offset`] replaces if y is to stay inside.
    #[inline(always)]
    pub fn first_to_leave<S: Simd>(&mut self, simd: S) -> Option<usize> {
        self.stage(simd);
        let mut first = (0.0, None);
        for (j, (corner, coordinate)) in self.corners.iter().zip(self.foot()).enumerate() {
            let pace = coordinate / corner.weight;
            first = if pace > first.0 { (pace, Some(j)) } else { first };
        }
        first.1
    }

    /// A bound on how fast the barycentric coordinates change with position.
    #[inline(always)]
    pub fn thinness<S: Simd>(&self, simd: S) -> f64 {
        let mut squared = 0.0;
        for row in self.basis.chunks_exact(self.stride).take(self.corners.len() - 1) {
            squared += dot(simd, &row[self.width..], &row[self.width..]);
        }
        squared.sqrt()
    }

    /// Adds to `gradient` that of the affine function with the given values at the corners.
    #[inline(always)]
    pub fn add_gradient<S: Simd>(&mut self, simd: S, gradient: &mut [f64], value: impl Fn(Corner) -> f64) {
        self.spare.fill(0.0);
        self.spare.iter_mut().zip(&self.corners).for_each(|(to, &corner)| *to = value(corner));
        let factors = &mut self.factors[..self.corners.len() - 1];
        for (factor, row) in factors.iter_mut().zip(self.basis.chunks_exact(self.stride)) {
            *factor = -dot(simd, &row[self.width..], &self.spare);
        }
        add_rows(simd, gradient, factors, &self.basis, self.stride);
    }

    /// Adds the staged point as a corner without weight. [`Self::descend`] then moves y.
    #[inline(always)]
    pub fn commit<S: Simd>(&mut self, simd: S, slot: usize, blur: f64, height: f64) {
        self.anchor = if blur < self.corners[self.anchor].blur { self.corners.len() } else { self.anchor };
        self.blurriest = self.blurriest.max(blur);
        self.corners.push(Corner { slot, blur, weight: 0.0 });
        self.absorb(simd, self.corners.len() - 1, height);
    }

    /// Fills the row of `corner` with its edge from `base`, less the part along earlier rows. Returns its length.
    #[inline(always)]
    fn orthogonalize<S: Simd>(&mut self, simd: S, corner: usize, base: usize) -> f64 {
        let width = self.width;
        let (earlier, row) = self.basis[..corner * self.stride].split_at_mut((corner - 1) * self.stride);
        let (to, from) = (&self.offsets[corner * width..][..width], &self.offsets[base * width..][..width]);
        row[..width].iter_mut().zip(to).zip(from).for_each(|((edge, to), from)| *edge = to - from);
        row[width..].fill(0.0);
        (row[width + base], row[width + corner]) = (1.0, -1.0);
        let row = &mut row[..width + (corner + 1).next_multiple_of(LANES)];
        let mut squared = dot(simd, &row[..width], row);
        self.longest = self.longest.max(squared);
        for _ in 0..2 {
            let before = squared;
            squared = project(simd, row, earlier, &mut self.factors[..corner - 1], width, self.stride);
            if squared > CANCELLATION * before || corner > self.rank {
                break;
            }
        }
        squared.sqrt()
    }

    /// Normalises the row of `corner`, and takes the residual's part along it into the weights.
    #[inline(always)]
    fn absorb<S: Simd>(&mut self, simd: S, corner: usize, height: f64) {
        let row = &mut self.basis[(corner - 1) * self.stride..][..self.stride];
        scale(simd, row, 1.0 / height.max(f64::MIN_POSITIVE));
        self.steepest = self.steepest.max(dot(simd, &row[self.width..], &row[self.width..]));
        let along = dot(simd, &row[..self.width], &self.state);
        add_scaled(simd, &mut self.state, -along, row);
    }

    /// Computes the basis and the state from the corners alone.
    fn rebuild<S: Simd>(&mut self, simd: S) {
        compiled(
            simd,
            #[inline(always)]
            || {
                (self.longest, self.steepest) = (0.0, 0.0);
                self.state.fill(0.0);
                self.state[self.width + self.anchor] = 1.0;
                self.measure_residual(simd);
                for corner in 1..self.corners.len() {
                    let height = self.orthogonalize(simd, corner, self.sharpest(corner));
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

    /// Measures the residual afresh from the corners and corrects the weights by it, until they settle.
    pub fn refine<S: Simd>(&mut self, simd: S) {
        compiled(
            simd,
            #[inline(always)]
            || {
                for _ in 0..REFINEMENTS {
                    let (count, weights) = (self.corners.len(), &mut self.state[self.width..]);
                    let total: f64 = weights[..count].iter().sum();
                    scale(simd, weights, 1.0 / total);
                    self.measure_residual(simd);
                    self.straighten(simd);
                    let moved = self.factors[..count - 1].iter().map(|x| x * x).sum::<f64>().sqrt();
                    self.descend(simd);
                    let settled = moved <= self.blur() + ROUNDING * self.distance();
                    if settled && (self.corners.len() == count || !self.is_worn()) {
                        return;
                    }
                }
            },
        );
    }

    /// Takes what rounding has left of the residual along the face into the weights.
    #[inline(always)]
    fn straighten<S: Simd>(&mut self, simd: S) {
        let factors = &mut self.factors[..self.corners.len() - 1];
        self.squared = project(simd, &mut self.state, &self.basis, factors, self.width, self.stride);
        self.peak = self.squared;
    }

    /// Moves y to the nearest point of the hull, dropping each corner whose weight falls to zero on the way.
    #[inline(always)]
    pub fn descend<S: Simd>(&mut self, simd: S) {
        loop {
            self.squared = dot(simd, self.residual(), &self.state);
            if self.squared < CANCELLATION * self.peak && !self.is_full() {
                self.straighten(simd);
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
                if self.anchor == corner || self.anchor == rows {
                    self.anchor = self.sharpest(rows);
                }
                self.offsets.copy_within(rows * width..(rows + 1) * width, corner * width);
                if self.is_worn() || rows == 1 {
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
