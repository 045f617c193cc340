//! The best blocks that we know how to find: order the variables, divide the order, then move variables.
//!
//! The last two steps lower KL + rate · bytes, on exact log-determinants, at the rate where the allowance binds.

mod linkage;
mod moves;
mod segments;
mod window;

use self::segments::{RATES, Segments};
use super::graph::Graph;
use super::group::Group;
use super::inverse::Inverse;
use super::{Partition, block_bytes, largest_block};
use crate::covariance::Error;
use crate::covariance::budget::{Allowance, Price};
use crate::linalg::cholesky::Pivoting;
use crate::linalg::symmetric::Symmetric;

/// Added to the unit diagonal during the search, so that any block factors in any order despite rounding.
const RIDGE: f64 = 1e-12;
/// Added to it before taking partial correlations, which otherwise follow the noise in a nearly singular matrix.
const SMOOTHING: f64 = 0.1;
/// The links that each variable brings to the dendrogram.
const LINKS: usize = 32;
/// See [`Segments`]: for a partition, and for a curve of prices.
const REACH: usize = 8;
const ROUGH_REACH: usize = 4;
/// The longest segments that are tried first for a bound on the loss.
const FIRST_LONGEST: usize = 128;
/// The factor between the rates of a curve of prices.
const RATE_STEP: f64 = 1.5;
/// How often a bound on the loss is tightened, when the ridge hid some loss, before nothing is cut at all.
const ATTEMPTS: usize = 4;

pub(super) fn partition(group: &Group, allowance: Allowance) -> Result<Partition, Error> {
    let (all, context): (Vec<usize>, _) = ((0..group.order()).collect(), group.context);
    let precision = Inverse::new(group.factor(&all, SMOOTHING, Pivoting::None, context)?.factor, context)?;
    let graph = Graph::strongest(&precision, LINKS, context)?;
    drop(precision);
    let leaves = linkage::leaves(graph, context)?;
    let Allowance::Kl(most) = allowance else { return group.assess(search(group, &leaves, allowance)?) };
    let mut aim = most;
    for attempt in 1..=ATTEMPTS {
        let partition = group.assess(search(group, &leaves, Allowance::Kl(aim))?)?;
        if partition.kl <= most {
            return Ok(partition);
        }
        aim *= (most / partition.kl).powi(2 * attempt as i32).min(0.999);
    }
    group.assess(vec![all])
}

/// Blocks within `allowance`, as far as the ridge lets that be seen.
fn search(group: &Group, leaves: &linkage::Leaves, allowance: Allowance) -> Result<Vec<Vec<usize>>, Error> {
    let p = group.order();
    let mut longest = largest_block(allowance, Price { bytes: block_bytes(FIRST_LONGEST), kl: 0.0 });
    loop {
        let fit = Segments::new(group, leaves, REACH, longest)?.fit(allowance)?;
        let needed = fit.as_ref().map_or(p, |fit| largest_block(allowance, fit.1).min(p));
        match fit {
            _ if needed > longest => longest = needed.min(3 * longest),
            None => return Ok(vec![leaves.order.clone()]),
            Some((boundaries, _, rate)) => {
                let blocks = boundaries.windows(2).map(|pair| leaves.order[pair[0]..pair[1]].to_vec());
                return moves::improve(group, blocks.collect(), allowance, rate);
            }
        }
    }
}

pub(super) fn prices(group: &Group) -> Result<Vec<Price>, Error> {
    let (p, context) = (group.order(), group.context);
    let leaves = linkage::leaves(Graph::strongest(group, LINKS, context)?, context)?;
    let segments = Segments::new(group, &leaves, ROUGH_REACH, p)?;
    let (mut curve, mut rate) = (vec![Price { bytes: 0, kl: group.loss(0.0) }], RATES.1);
    while rate > RATES.0 && p > 2 {
        context.check()?;
        let last = curve[curve.len() - 1];
        match segments.price(&segments.divide(rate)) {
            Some(price) if price.bytes >= block_bytes(p) => break,
            Some(price) if price.bytes > last.bytes && price.kl < last.kl => curve.push(price),
            _ => {}
        }
        rate /= RATE_STEP;
    }
    curve.extend((p > 1).then_some(Price { bytes: block_bytes(p), kl: 0.0 }));
    Ok(curve)
}
