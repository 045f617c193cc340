//! The lattice method: keep the whole whitening factor, coarsely.
//!
//! 1. [`fineness`] gives each row of the exact factor its step.
//! 2. [`rounding`] turns it into integers, at a level that [`draft`] steers to the allowance.
//! 3. [`directions`] corrects the few directions that rounding has biased.
//! 4. Each variable is scaled to its exact variance, and the true loss is measured.
//!
//! [`low_rank`] is the same model without a triangle, for few samples and for the [`factors`] of a factor model.

mod directions;
mod draft;
pub mod factors;
mod fineness;
pub mod low_rank;
pub mod rounding;
mod seek;

use std::ops::RangeInclusive;

use directions::Quantized;
use draft::{DEAD_ZONES, Draft, Estimate};
use seek::Knob;

use super::budget::{Allowance, NEGLIGIBLE_LOSS, Price};
use super::codec::lattice::{RECOMPUTED_SCALES, scales_bytes, scales_part};
use super::exact::Exact;
use super::factor::{Directions, Factor, Root};
use super::{Error, loss};
use crate::linalg::dense::dot;
use crate::runtime::{Context, Interrupted};

/// The share of a byte allowance that may go unused. That loses about as much, times the bits an entry.
const BYTES_SLACK: f64 = 0.002;
/// The share of a loss allowance that may go unused: under 0.05 bits an entry.
const KL_SLACK: f64 = 0.06;
/// A sample of rows is no better than this.
const SAMPLE_SLACK: f64 = 0.02;
/// The turn of the level over which slopes are measured.
const SLOPE_SPAN: f64 = 0.25;
/// Dropping 21 of a scale's 52 bits leaves its variance right to 5e-10.
const MOST_DROPPED_BITS: u32 = 21;

/// A finished block.
pub struct Coded {
    /// Its bytes.
    pub payload: Vec<u8>,
    /// What they decode to.
    pub factor: Factor,
    /// Its true loss.
    pub kl: f64,
}

/// The levels worth trying, the finest of which loses about `loss`: rounding a fine lattice loses Δ²p²/48.
fn levels(draft: &Draft, loss: f64) -> RangeInclusive<f64> {
    let finest = ((48.0 * loss).sqrt() / draft.factor.order() as f64).ln();
    finest.min(draft.coarsest())..=draft.coarsest()
}

/// How the outer scales are kept: the bits dropped from each, or `None` if loading recomputes them.
///
/// That takes time in proportion to p × bytes, and is worth it where the scales would be much of the block.
fn dropped_bits(draft: &Draft, estimate: Estimate) -> Option<u32> {
    let p = draft.factor.order() as f64;
    let (per_variable, work) = (estimate.bytes / p, estimate.bytes * p);
    let recompute = per_variable < 16.0 || (per_variable < 200.0 && work < (1u64 << 31) as f64);
    // A relative error δ in every scale loses about δ²·Σ R⁻¹[k,k]/6. The dense matrix has the exact variances in place
    // of those that the scales imply, which loses δ²·Σ R⁻¹[k,k]²/3 more. The larger is kept to 1% of the loss.
    let error = (0.03 * estimate.kl.min(1.0) / dot(&draft.precisions, &draft.precisions)).sqrt();
    (!recompute).then(|| ((error.log2() + f64::from(f64::MANTISSA_DIGITS)) as u32).min(MOST_DROPPED_BITS))
}

/// The room to leave for the scales, which end up near the deviations of the exact factor.
fn scales_room(exact: &Exact, dropped: Option<u32>) -> usize {
    let octaves = -exact.deviations.iter().copied().fold(1.0, f64::min).log2();
    dropped.map_or(RECOMPUTED_SCALES.len(), |dropped| scales_bytes(exact.order(), octaves + 1.0, dropped))
}

/// Adds the `directions`, restores the variances, and measures the result. Returns the payload and its loss.
fn finish(
    draft: &mut Draft,
    exact: &Exact,
    directions: Quantized,
    dropped: Option<u32>,
    context: Context,
) -> Result<(Vec<u8>, f64), Error> {
    let mut payload = draft.part(context)?;
    let factor = &mut draft.factor;
    payload.extend(directions.install(factor, exact, context)?);
    factor.normalize(context)?;
    payload.extend(dropped.map_or(RECOMPUTED_SCALES.into(), |dropped| scales_part(&mut factor.outer, dropped)));
    Ok((payload, loss::kl(factor, exact, context)?))
}

/// The best payload within `allowance`, or the nearest to it.
pub fn encode(exact: &Exact, allowance: Allowance, context: Context) -> Result<Coded, Error> {
    let (p, mut draft) = (exact.order(), Draft::new(exact, context)?);
    let (target, mut knob) = match allowance {
        Allowance::Bytes(bytes) => {
            let bits = (16.0 * bytes as f64 / (p * p) as f64).max(0.01);
            let (at, range) = (-0.5 * (p as f64).ln() - 0.7 * bits, levels(&draft, 0.4 * NEGLIGIBLE_LOSS * p as f64));
            (bytes as f64, Knob { at, slope: -(1.44 / bits).min(1.5), range })
        }
        Allowance::Kl(kl) => {
            (kl, Knob { at: *levels(&draft, kl).start(), slope: 1.8, range: levels(&draft, 1e-4 * kl) })
        }
    };
    let (here, finer) = survey(&mut draft, exact, allowance, &mut knob, context)?;
    let price = (here.kl - finer.kl).max(0.1 * here.kl) / (finer.bytes - here.bytes).max(0.01 * here.bytes);
    let dropped = dropped_bits(&draft, here);

    let mut result = (Vec::new(), f64::INFINITY);
    if let Allowance::Kl(_) = allowance {
        knob.slope = ((here.kl / finer.kl).ln() / SLOPE_SPAN).max(0.2);
        let mut found = Directions::default();
        knob.seek(target, KL_SLACK, |level| {
            draft.set_level(level, context)?;
            found = directions::find(&draft.factor, exact, price, &found, context)?;
            let directions = Quantized::new(&found, p, price);
            result = finish(&mut draft, exact, directions, dropped, context)?;
            Ok::<_, Error>(result.1)
        })?;
    } else {
        knob.slope = ((here.bytes / finer.bytes).ln() / SLOPE_SPAN).min(-0.02);
        let mut room = target - scales_room(exact, dropped) as f64;
        loop {
            let (directions, fits) = fill(&mut draft, exact, &mut knob, room, price, context)?;
            result = finish(&mut draft, exact, directions, dropped, context)?;
            if !fits || result.0.len() as f64 <= target {
                break;
            }
            room -= 2.0 * (result.0.len() as f64 - target) + BYTES_SLACK * target;
        }
    }
    Ok(Coded { payload: result.0, factor: draft.factor, kl: result.1 })
}

/// Chooses the dead zone, and turns `knob` to `allowance`, on a sample of rows. Returns the estimates there and at a
/// finer level.
fn survey(
    draft: &mut Draft,
    exact: &Exact,
    allowance: Allowance,
    knob: &mut Knob,
    context: Context,
) -> Result<(Estimate, Estimate), Interrupted> {
    let mut aim = |draft: &Draft| {
        let mut here = Estimate { bytes: 0.0, kl: 0.0 };
        knob.seek(allowance.amount() * (1.0 + SAMPLE_SLACK), 2.0 * SAMPLE_SLACK, |level| {
            here = draft.estimate(level, context)?;
            let bytes = here.bytes as u64 + scales_room(exact, dropped_bits(draft, here)) as u64;
            Ok::<_, Interrupted>(allowance.measure(Price { bytes, kl: here.kl }))
        })?;
        Ok::<_, Interrupted>((knob.at, here, draft.estimate(knob.at - SLOPE_SPAN, context)?))
    };
    let (level, here, finer) = aim(draft)?;
    // Along one dead zone's curve, log KL + elasticity · log bytes stays the same. A lower value is a better curve.
    let elasticity = ((here.kl / finer.kl).ln() / (finer.bytes / here.bytes).ln()).clamp(0.1, 30.0);
    let cost = |at: Estimate| at.kl.ln() + elasticity * at.bytes.ln();
    let mut best = (cost(here), draft.dead_zone);
    for dead_zone in [DEAD_ZONES[0], DEAD_ZONES[2]] {
        // A wider zone takes a finer step for the same size.
        draft.dead_zone = dead_zone;
        let sparsity = (2.0 / elasticity).min(1.0);
        let cost = cost(draft.estimate(level + sparsity * (DEAD_ZONES[1] / dead_zone).ln(), context)?);
        if cost < best.0 {
            best = (cost, dead_zone);
            break;
        }
    }
    draft.dead_zone = best.1;
    if best.1 == DEAD_ZONES[1] { Ok((here, finer)) } else { aim(draft).map(|(_, here, finer)| (here, finer)) }
}

/// Shares `room` between the triangle and the directions. Returns those, and whether it all fits.
fn fill(
    draft: &mut Draft,
    exact: &Exact,
    knob: &mut Knob,
    room: f64,
    price: f64,
    context: Context,
) -> Result<(Quantized, bool), Error> {
    let p = exact.order();
    draft.set_level(knob.at, context)?;
    let (level, mut found) = (knob.at, directions::find(&draft.factor, exact, price, &Directions::default(), context)?);
    let reserved = (Quantized::new(&found, p, price).bytes() as f64).min(room / 2.0);
    let mut left = 0.0;
    knob.seek(room - reserved, BYTES_SLACK.max(4.0 / room.max(4.0)), |level| {
        draft.set_level(level, context)?;
        let bytes = draft.part(context)?.len() as f64;
        left = room - bytes;
        Ok::<_, Interrupted>(bytes)
    })?;
    if knob.at != level && !found.variances.is_empty() {
        found = directions::find(&draft.factor, exact, price, &found, context)?;
    }
    let mut directions = Quantized::new(&found, p, price);
    let mut dearness = Knob { at: 0.0, slope: -0.25, range: -1.0..=30.0 };
    let fits = dearness.seek(left, 0.1, |dearness| {
        directions = Quantized::new(&found, p, price * dearness.exp());
        Ok::<_, Interrupted>(directions.bytes() as f64)
    })?;
    Ok((directions, fits))
}

/// Estimated sizes and losses, from a coarse lattice to one that loses next to nothing.
pub fn prices(exact: &Exact, context: Context) -> Result<Vec<Price>, Error> {
    /// Levels are sampled this far apart, until each entry takes this many bits and the curve is straight.
    const SPACING: f64 = 0.9;
    const STRAIGHT_BITS: f64 = 3.0;
    let (p, draft) = (exact.order() as f64, Draft::new(exact, context)?);
    let range = levels(&draft, 0.4 * NEGLIGIBLE_LOSS * p);
    let (mut level, mut prices) = (range.end().min(0.0).max(*range.start()), Vec::new());
    let mut coarse = draft.estimate(level, context)?;
    while level > *range.start() {
        let straight = 16.0 * coarse.bytes > STRAIGHT_BITS * p * p;
        let next = if straight { *range.start() } else { range.start().max(level - SPACING) };
        let fine = draft.estimate(next, context)?;
        let points = ((level - next) * if p < 256.0 { 3.0 } else { 10.0 }).ceil();
        for share in (1..=points as usize).map(|point| point as f64 / points) {
            let bytes = coarse.bytes + share * (fine.bytes - coarse.bytes);
            let at = Estimate { bytes, kl: coarse.kl.powf(1.0 - share) * fine.kl.powf(share) };
            prices.push(Price { bytes: bytes as u64 + scales_room(exact, dropped_bits(&draft, at)) as u64, kl: at.kl });
        }
        (level, coarse) = (next, fine);
    }
    Ok(prices)
}
