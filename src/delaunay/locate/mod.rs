//! Finds the face of the triangulation that holds one query z, or its nearest point of the hull.
//!
//! The `solver` grows an empty ball around z among a few near `candidates`, until the `face` that the ball touches
//! holds z. The tree then looks for other points in the ball. Any that it finds become candidates, and the face is
//! mended, so a search ends only with a ball that is proved empty. Likewise z is outside only once the tree finds
//! no point beyond the plane that parts it from the candidates. Candidates are only ever added, so the search ends.

mod candidates;
mod face;
mod solver;

use pulp::{Simd, WithSimd};

use super::tolerance::{COPLANAR, TIE, ZERO_WEIGHT};
use super::tree::{Probe, Search};
use super::{Index, Query};
use crate::linalg::simd::arch;
use crate::runtime::{Context, Interrupted};
use solver::Solver;

/// The points that a search may use.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scope<'a> {
    /// Only these points, or else all.
    pub among: Option<&'a [u32]>,
    /// Never this one. At least one other must be left.
    pub without: Option<u32>,
}

/// A ball through a face, with no point inside. With δ = x − [`Location::projection`] in the frame's coordinates,
///
/// ```text
/// slack(x)  = ‖δ‖²   − gradient·δ     − level
/// second(x) = tie(x) − tie_gradient·δ − tie_level
/// ```
///
/// Both are zero on the face. Elsewhere the slack is positive, or it is zero and the second slack is not negative.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Ball {
    pub gradient: Vec<f64>,
    pub level: f64,
    pub tie_gradient: Vec<f64>,
    pub tie_level: f64,
}

/// Where a query lies.
#[derive(Clone, Debug, Default)]
pub struct Location {
    /// The points of the face, in ascending order.
    pub vertices: Vec<u32>,
    /// Their weights: positive, with a sum of one.
    pub weights: Vec<f64>,
    /// Whether the query is within the frame's tolerance of the hull.
    pub inside: bool,
    /// Its distance from the hull in the user's units, and zero inside.
    pub distance: f64,
    /// The query, or outside the hull its nearest point there, in the frame's coordinates.
    pub projection: Vec<f64>,
    /// The proof that the face is Delaunay. Only [`Locator::locate`] fills it in.
    pub ball: Ball,
}

/// How much a caller needs to know.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Goal {
    /// The face of an inside query, and of an outside one only that it is outside.
    Inside,
    /// The face of any query.
    Face,
    /// Its ball too.
    Ball,
}

/// Locates queries one at a time. It holds the scratch space, so keep one for each thread.
pub struct Locator<'a> {
    index: &'a Index,
    solver: Solver<'a>,
    search: Search,
    found: Location,
    /// Scratch: a gradient in the frame's coordinates, and the corners of a face.
    gradient: Vec<f64>,
    corners: Vec<(u32, f64)>,
}

impl<'a> Locator<'a> {
    /// A locator whose long searches `context` can interrupt.
    pub fn new(index: &'a Index, context: Context<'a>) -> Self {
        Self {
            index,
            solver: Solver::new(index.points(), context),
            search: Search::default(),
            found: Location::default(),
            gradient: vec![0.0; index.points().rank()],
            corners: Vec::new(),
        }
    }

    /// The face of the triangulation of `scope` that holds `query` or its projection, with its empty ball.
    pub fn locate(&mut self, query: &Query, scope: Scope) -> Result<&Location, Interrupted> {
        self.find(query, scope, Goal::Ball)
    }

    pub(super) fn find(&mut self, query: &Query, scope: Scope, goal: Goal) -> Result<&Location, Interrupted> {
        struct Find<'s, 'a>(&'s mut Locator<'a>, &'s Query, Scope<'s>, Goal);
        impl WithSimd for Find<'_, '_> {
            type Output = Result<(), Interrupted>;
            fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
                self.0.find_with(simd, self.1, self.2, self.3)
            }
        }
        arch().dispatch(Find(self, query, scope, goal))?;
        Ok(&self.found)
    }

    /// Writes the `count` points nearest to `position` (in the frame's coordinates) into `nearest`, nearest first.
    pub fn nearest(&mut self, position: &[f64], count: usize, nearest: &mut Vec<u32>) {
        struct Nearest<'s>(&'s mut Search, &'s Index, Probe<'s>);
        impl WithSimd for Nearest<'_> {
            type Output = ();
            fn with_simd<S: Simd>(self, simd: S) {
                self.0.run(simd, self.1.tree(), self.2);
            }
        }
        let (points, origin) = (self.index.points(), &mut self.solver.candidates.origin);
        nearest.clear();
        if points.rank() == 0 || count == 0 {
            return nearest.extend((count > 0).then_some(0));
        }
        // About the nearest corner of the bounding box, so that a far position loses no digits.
        self.index.clamp(position, origin);
        self.gradient.iter_mut().zip(position).zip(&*origin).for_each(|((g, x), origin)| *g = 2.0 * (x - origin));
        let count = count.min(points.len());
        let probe = Probe { origin, curvature: 1.0, gradient: &self.gradient, bound: f64::INFINITY, count };
        arch().dispatch(Nearest(&mut self.search, self.index, probe));
        let value = |&point: &u32| {
            let terms = points.point(point).iter().zip(probe.origin).zip(probe.gradient);
            (point, terms.map(|((x, origin), g)| (x - origin) * (x - origin - g)).sum())
        };
        self.corners.clear();
        self.corners.extend(self.search.found.iter().map(value));
        self.corners.sort_unstable_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0)));
        nearest.extend(self.corners.iter().take(count).map(|&(point, _)| point));
    }

    fn find_with<S: Simd>(&mut self, simd: S, query: &Query, scope: Scope, goal: Goal) -> Result<(), Interrupted> {
        let (z, tolerance) = (&query.coordinates[..], self.index.points().frame().tolerance());
        // Where the nearest point of the bounding box is in the hull, as on a grid, it is the projection.
        self.found.projection.resize(z.len(), 0.0);
        self.index.clamp(z, &mut self.found.projection);
        let from_box = self.gap(query);
        self.found.inside = false;
        if goal == Goal::Inside && from_box > tolerance {
            return Ok(());
        }
        self.solver.candidates.clear();
        self.aim(true);
        self.seed(simd, scope);
        if !self.enclose(simd, scope, Some(if goal == Goal::Inside { tolerance } else { 0.0 }))? {
            if goal == Goal::Inside && self.search.found.is_empty() {
                return Ok(());
            }
            let distance = self.project(simd, query, scope)?;
            if goal == Goal::Ball || distance.is_none() {
                self.aim(true);
                self.seed(simd, scope);
                self.enclose(simd, scope, None)?;
            }
        }
        self.report(query, goal);
        Ok(())
    }

    /// The distance from `query` to the projection found so far.
    fn gap(&self, query: &Query) -> f64 {
        let within = query.coordinates.iter().zip(&self.found.projection).map(|(z, y)| (z - y).powi(2));
        (within.sum::<f64>() + query.off_span * query.off_span).sqrt()
    }

    /// Measures offsets from the projection found so far, whitened or in the user's metric.
    fn aim(&mut self, whitened: bool) {
        let (candidates, frame) = (&mut self.solver.candidates, self.index.points().frame());
        candidates.origin.copy_from_slice(&self.found.projection);
        candidates.stretch.copy_from_slice(frame.stretch());
        let (noise, whitened_noise) = frame.noise(&self.found.projection);
        candidates.noise = (noise, if whitened { whitened_noise } else { noise });
        if !whitened {
            candidates.stretch.fill(1.0);
        }
        candidates.moved();
    }

    /// Admits the points that are likeliest to be corners.
    fn seed<S: Simd>(&mut self, simd: S, scope: Scope) {
        let rank = self.gradient.len();
        if let Some(among) = scope.among {
            self.solver.candidates.admit(among, scope.without);
        } else if rank == 0 {
            self.solver.candidates.admit(&[0], None);
        } else {
            self.gradient.fill(0.0);
            self.fetch(simd, scope, 1.0, f64::INFINITY, (rank * rank + 3 * rank).min(6 * rank + 8));
        }
    }

    /// Admits the `count` points where curvature·‖δ‖² − gradient·δ is lowest and at most `bound`. Were any new?
    fn fetch<S: Simd>(&mut self, simd: S, scope: Scope, curvature: f64, bound: f64, count: usize) -> bool {
        let candidates = &mut self.solver.candidates;
        if scope.among.is_some() || candidates.ids.len() == self.index.points().len() {
            self.search.found.clear();
            self.search.found.extend(candidates.ids.first());
            return false;
        }
        self.gradient.iter_mut().zip(&candidates.stretch).for_each(|(g, stretch)| *g *= stretch);
        let probe = Probe { origin: &candidates.origin, curvature, gradient: &self.gradient, bound, count };
        self.search.run(simd, self.index.tree(), probe);
        candidates.admit(&self.search.found, scope.without)
    }

    /// Admits the points highest along the solver's normal, if they reach `level`.
    fn fetch_beyond<S: Simd>(&mut self, simd: S, scope: Scope, level: f64) -> bool {
        let rank = self.gradient.len();
        self.gradient.copy_from_slice(&self.solver.normal[..rank]);
        self.fetch(simd, scope, 0.0, -level, 2 * rank + 4)
    }

    /// Finds the face that holds the origin, with an empty ball. Returns false if no point comes within `margin` of
    /// the origin's side of some plane. Without a margin the origin is known to be in the hull, up to rounding.
    fn enclose<S: Simd>(&mut self, simd: S, scope: Scope, margin: Option<f64>) -> Result<bool, Interrupted> {
        let rank = self.gradient.len();
        loop {
            self.solver.start(simd, &self.found.projection);
            if !self.solver.grow(simd)? {
                let Some(margin) = margin else {
                    if self.fetch_beyond(simd, scope, self.solver.level) || self.fetch_enclosed(simd, scope) {
                        continue;
                    }
                    return Ok(true);
                };
                loop {
                    let normal = self.solver.normal[..rank].iter().zip(&self.solver.candidates.stretch);
                    let slope = normal.map(|(n, stretch)| (n * stretch).powi(2)).sum::<f64>().sqrt();
                    if !self.fetch_beyond(simd, scope, -margin * slope) {
                        return Ok(false);
                    }
                    if self.solver.approach(simd)? {
                        break;
                    }
                }
                continue;
            }
            loop {
                if !self.fetch_enclosed(simd, scope) {
                    return Ok(true);
                }
                if !self.solver.exchange(simd)? {
                    break;
                }
            }
        }
    }

    /// Admits the points deepest in the ball, or on it.
    fn fetch_enclosed<S: Simd>(&mut self, simd: S, scope: Scope) -> bool {
        let Solver { ball, candidates, face, .. } = &self.solver;
        let rank = self.gradient.len();
        self.gradient.copy_from_slice(&ball.gradient[..rank]);
        let steepness = self.gradient.iter().map(|g| g * g).sum::<f64>().sqrt();
        let tied = face.corners.iter().map(|corner| candidates.tolerance(corner.slot, steepness));
        let bound = ball.level + tied.fold(TIE * ball.level.abs(), f64::max) * 4.0;
        ball.level > 0.0 && self.fetch(simd, scope, 1.0, bound, 4 * rank + 4)
    }

    /// Finds the nearest point of the hull in the user's metric. Returns its distance if its face is certain to be
    /// one of the triangulation's, because no other point lies in the supporting plane.
    fn project<S: Simd>(&mut self, simd: S, query: &Query, scope: Scope) -> Result<Option<f64>, Interrupted> {
        let stretched = self.solver.candidates.stretch.iter().any(|&stretch| stretch != 1.0);
        if stretched || self.found.projection != query.coordinates {
            self.aim(false);
            self.solver.start(simd, &query.coordinates);
        }
        let mut reached = self.solver.approach(simd)?;
        while !reached {
            let blur = self.solver.face.corners.iter().map(|corner| corner.blur).fold(0.0, f64::max);
            if !self.fetch_beyond(simd, scope, self.solver.level - COPLANAR * blur) {
                break;
            }
            reached = self.solver.approach(simd)?;
        }
        let alone = !reached && !self.solver.has_coplanar(simd);
        self.solver.face.refine(simd);
        let face = &self.solver.face;
        self.gradient.fill(0.0);
        for (j, corner) in face.corners.iter().enumerate() {
            self.gradient.iter_mut().zip(face.offset(j)).for_each(|(y, x)| *y += corner.weight * x);
        }
        self.found.projection.iter_mut().zip(&self.gradient).for_each(|(y, offset)| *y += offset);
        Ok(alone.then(|| face.distance()))
    }

    fn report(&mut self, query: &Query, goal: Goal) {
        let (frame, gap) = (self.index.points().frame(), self.gap(query));
        let Solver { ball, candidates, face, .. } = &self.solver;
        let found = &mut self.found;
        found.inside = gap <= frame.tolerance();
        found.distance = if found.inside { 0.0 } else { gap * frame.unit() * query.shrunk };
        let weighty = face.corners.iter().filter(|corner| corner.weight >= ZERO_WEIGHT);
        self.corners.clear();
        self.corners.extend(weighty.map(|corner| (candidates.ids[corner.slot], corner.weight)));
        self.corners.sort_unstable_by_key(|&(point, _)| point);
        let total: f64 = self.corners.iter().map(|&(_, weight)| weight).sum();
        found.vertices.clear();
        found.vertices.extend(self.corners.iter().map(|&(point, _)| point));
        found.weights.clear();
        found.weights.extend(self.corners.iter().map(|&(_, weight)| weight / total));
        if goal == Goal::Ball {
            let unstretched = |gradient: &[f64]| gradient.iter().zip(frame.stretch()).map(|(g, s)| g * s).collect();
            let (gradient, tie_gradient) = (unstretched(&ball.gradient), unstretched(&ball.tie_gradient));
            found.ball = Ball { gradient, tie_gradient, ..*ball };
        }
    }
}
