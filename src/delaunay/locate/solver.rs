//! The search among the candidates: three ways to choose the next corner of one [`Face`].
//!
//! - [`Solver::grow`] keeps an empty ball through the corners. Its centre moves along u = z − y, the slack of x
//!   falls in proportion to its height u·(x − y), and the first point that the ball meets enters.
//! - [`Solver::approach`] takes the highest point instead. It is Wolfe's method, and finds the hull soonest.
//! - [`Solver::exchange`] mends a whole simplex whose ball holds points: it is the primal simplex method.

use pulp::Simd;

use super::Ball;
use super::candidates::Candidates;
use super::face::Face;
use crate::delaunay::Points;
use crate::delaunay::lanes::{LANES, add_scaled, compiled, dot};
use crate::delaunay::tolerance::{COPLANAR, DEGENERATE_WEIGHT, MAX_CONDITION, SECOND_TIE};
use crate::runtime::{Context, Interrupted};

/// The steps between checks for an interrupt.
const CHECK_EVERY: usize = 32;
/// A run of this many steps a corner, many times what real tables need, is going round on rounding errors. The
/// blur is then multiplied by `COARSENING`, as often as it takes, so every run ends.
const PATIENCE: usize = 256;
const COARSENING: f64 = 16.0;
/// Past this many exchanges a corner, growing the ball again is cheaper.
const EXCHANGES: usize = 6;

pub struct Solver<'a> {
    pub candidates: Candidates<'a>,
    pub face: Face,
    /// In the candidates' offsets, and padded.
    pub ball: Ball,
    /// The unit vector from y to the target, and normal·δ on the face.
    pub normal: Vec<f64>,
    pub level: f64,
    /// Points barred because they lie in the affine hull of the face.
    dependent: Vec<usize>,
    context: Context<'a>,
}

impl<'a> Solver<'a> {
    pub fn new(points: &'a Points, context: Context<'a>) -> Self {
        let zeros = vec![0.0; points.rank().next_multiple_of(LANES)];
        Self {
            candidates: Candidates::new(points),
            face: Face::new(points.rank()),
            ball: Ball { gradient: zeros.clone(), level: 0.0, tie_gradient: zeros.clone(), tie_level: 0.0 },
            normal: zeros,
            level: 0.0,
            dependent: Vec::new(),
            context,
        }
    }

    /// Starts from the ball centred on the origin that touches its nearest candidate, and aims at `target`.
    pub fn start<S: Simd>(&mut self, simd: S, target: &[f64]) {
        self.candidates.gather(simd);
        compiled(
            simd,
            #[inline(always)]
            || {
                let Self { candidates, ball, face, .. } = self;
                ball.gradient.fill(0.0);
                ball.tie_gradient.fill(0.0);
                (ball.level, ball.tie_level) = (candidates.release(simd), 0.0);
                candidates.enclose(simd, ball);
                candidates.pick_enclosed(simd, 0.0);
                // A point at the origin is the answer, however near the next one is.
                let eligible = |&slot: &usize| ball.level > 0.0 || candidates.lift(slot) == 0.0;
                let ties = candidates.picked.iter().copied().filter(eligible);
                let (slot, tie) = least(ties, |slot| candidates.second_slack(slot, ball)).unwrap_or_default();
                ball.tie_level = tie;
                for ((offset, x), origin) in face.clear().iter_mut().zip(target).zip(&candidates.origin) {
                    *offset = x - origin;
                }
                self.dependent.clear();
                self.load(slot);
                self.face.start(simd, slot, self.candidates.blur(slot));
                self.candidates.bar(slot, true);
            },
        );
    }

    /// Grows the ball until the face holds the target (true), or no candidate is left on its side (false).
    pub fn grow<S: Simd>(&mut self, simd: S) -> Result<bool, Interrupted> {
        self.run(
            simd,
            #[inline(always)]
            |solver| loop {
                let Self { candidates, ball, .. } = solver;
                candidates.pick_first_hit(simd, dot(simd, &ball.gradient, &ball.gradient).sqrt());
                let tied = candidates.picked.iter().copied();
                let second_ratio = |slot| candidates.second_slack(slot, ball) / candidates.height(slot);
                let Some((slot, second_step)) = least(tied.clone(), second_ratio) else { return false };
                // Tied points share their ratio, and the highest gives it most accurately.
                let (highest, _) = least(tied, |slot| -candidates.height(slot)).unwrap_or_default();
                let step = candidates.slack(highest).max(0.0) / candidates.height(highest);
                if solver.enter(simd, slot) {
                    solver.tilt(simd, step, second_step);
                    return true;
                }
            },
        )
    }

    /// Like [`Self::grow`], but with no regard for the ball.
    pub fn approach<S: Simd>(&mut self, simd: S) -> Result<bool, Interrupted> {
        self.candidates.gather(simd);
        self.run(
            simd,
            #[inline(always)]
            |solver| loop {
                solver.candidates.pick_above(simd, 1.0);
                let above = solver.candidates.picked.iter().copied();
                let Some((slot, _)) = least(above, |slot| -solver.candidates.height(slot)) else { return false };
                if solver.enter(simd, slot) {
                    return true;
                }
            },
        )
    }

    /// Whether, after a run that fell short, another candidate may lie in the plane that supports the face.
    pub fn has_coplanar<S: Simd>(&mut self, simd: S) -> bool {
        self.candidates.pick_above(simd, -COPLANAR);
        !(self.candidates.picked.is_empty() && self.dependent.is_empty())
    }

    /// Wolfe's outer loop. `add_corner` finds the heights measured, and says whether a point entered.
    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S, add_corner: impl Fn(&mut Self) -> bool) -> Result<bool, Interrupted> {
        compiled(
            simd,
            #[inline(always)]
            || {
                let (mut steps, mut patience) = (0, PATIENCE * self.normal.len());
                loop {
                    if self.face.is_reached() {
                        self.face.refine(simd);
                        self.collect_dropped();
                        if self.face.is_reached() {
                            return Ok(true);
                        }
                    }
                    let inverse = 1.0 / self.face.distance();
                    self.normal.iter_mut().zip(self.face.residual()).for_each(|(normal, u)| *normal = u * inverse);
                    self.measure(simd);
                    if !add_corner(self) {
                        return Ok(false);
                    }
                    self.face.descend(simd);
                    self.collect_dropped();
                    steps += 1;
                    if steps % CHECK_EVERY == 0 {
                        self.context.check()?;
                    }
                    if steps == patience {
                        self.candidates.coarsen(COARSENING);
                        patience += PATIENCE * self.normal.len();
                    }
                }
            },
        )
    }

    /// Swaps points of the ball into a whole simplex until none is left. Returns false, with the state spoilt, if
    /// the target is too near a facet for that to be sure to end.
    pub fn exchange<S: Simd>(&mut self, simd: S) -> Result<bool, Interrupted> {
        if !self.face.is_full() {
            return Ok(false);
        }
        self.candidates.gather(simd);
        compiled(
            simd,
            #[inline(always)]
            || {
                self.dependent.drain(..).for_each(|slot| self.candidates.bar(slot, false));
                self.candidates.enclose(simd, &self.ball);
                for steps in 1..=EXCHANGES * self.normal.len() {
                    if !self.face.is_full() || self.face.corners.iter().any(|c| c.weight < DEGENERATE_WEIGHT) {
                        break;
                    }
                    let Some(slot) = self.intruder(simd) else {
                        self.face.refine(simd);
                        return Ok(self.face.is_full());
                    };
                    self.load(slot);
                    let Some(leaving) = self.face.first_to_leave(simd) else { break };
                    self.face.remove(simd, leaving);
                    self.load(slot);
                    let (height, _) = self.face.stage(simd);
                    if height <= MAX_CONDITION * self.candidates.blur(slot) {
                        break;
                    }
                    self.face.commit(simd, slot, self.candidates.blur(slot), height);
                    self.candidates.bar(slot, true);
                    self.normal.copy_from_slice(self.face.newest_normal());
                    self.level = dot(simd, &self.normal, self.face.offset(0));
                    self.candidates.measure(simd, &self.normal, self.level);
                    let second_slack = self.candidates.second_slack(slot, &self.ball);
                    self.tilt(simd, self.candidates.slack(slot) / height, second_slack / height);
                    self.face.descend(simd);
                    self.collect_dropped();
                    if steps % CHECK_EVERY == 0 {
                        self.context.check()?;
                    }
                }
                Ok(false)
            },
        )
    }

    /// The candidate deepest in the ball, or else one on it that the second slack puts inside.
    #[inline(always)]
    fn intruder<S: Simd>(&mut self, simd: S) -> Option<usize> {
        let Self { candidates, ball, .. } = self;
        let steepness = dot(simd, &ball.gradient, &ball.gradient).sqrt();
        candidates.pick_enclosed(simd, steepness);
        let enclosed = candidates.picked.iter().copied();
        let deep = enclosed.clone().filter(|&slot| candidates.slack(slot) < -candidates.tolerance(slot, steepness));
        let second = || least(enclosed, |slot| candidates.second_slack(slot, ball)).filter(|s| s.1 < -SECOND_TIE);
        least(deep, |slot| candidates.slack(slot) / candidates.lift(slot)).or_else(second).map(|(slot, _)| slot)
    }

    #[inline(always)]
    fn measure<S: Simd>(&mut self, simd: S) {
        self.level = dot(simd, &self.normal, self.face.anchor());
        self.candidates.measure(simd, &self.normal, self.level);
    }

    #[inline(always)]
    fn load(&mut self, slot: usize) {
        self.face.next_offset().iter_mut().zip(self.candidates.offset(slot)).for_each(|(to, x)| *to = x);
    }

    /// Makes a candidate a corner, unless its height is only the noise of the corners, carried out to it.
    #[inline(always)]
    fn enter<S: Simd>(&mut self, simd: S, slot: usize) -> bool {
        self.load(slot);
        self.candidates.bar(slot, true);
        let (blur, distance) = (self.candidates.blur(slot), self.face.distance());
        let (height, foot) = self.face.stage(simd);
        let dependent = height < distance.min(MAX_CONDITION * blur)
            && height <= blur * foot.iter().map(|x| x.abs()).sum::<f64>()
            || height <= blur / 2.0;
        if dependent {
            self.dependent.push(slot);
        } else {
            self.face.commit(simd, slot, blur, height);
        }
        !dependent
    }

    /// Moves the ball along the normal, which keeps the corners on it.
    #[inline(always)]
    fn tilt<S: Simd>(&mut self, simd: S, step: f64, second_step: f64) {
        self.candidates.advance(simd, step);
        add_scaled(simd, &mut self.ball.gradient, step, &self.normal);
        add_scaled(simd, &mut self.ball.tie_gradient, second_step, &self.normal);
        self.ball.level -= step * self.level;
        self.ball.tie_level -= second_step * self.level;
    }

    /// Lets dropped corners enter again, and with them the points that depended on the larger face.
    #[inline(always)]
    fn collect_dropped(&mut self) {
        if !self.face.dropped.is_empty() {
            let freed = self.face.dropped.drain(..).chain(self.dependent.drain(..));
            freed.for_each(|slot| self.candidates.bar(slot, false));
        }
    }
}

/// The first slot with the least key, and that key.
#[inline(always)]
fn least(slots: impl Iterator<Item = usize>, key: impl Fn(usize) -> f64) -> Option<(usize, f64)> {
    let mut best = None;
    for slot in slots {
        let key = key(slot);
        if best.is_none_or(|(_, least)| key < least) {
            best = Some((slot, key));
        }
    }
    best
}
