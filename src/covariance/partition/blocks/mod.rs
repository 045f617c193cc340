//! The best blocks that we know how to find: order the variables, divide the order, then move variables.
//!
//! The last two steps lower KL + rate · bytes, on exact log-determinants, at the rate where the allowance binds.

mod linkage;
mod moves;
mod segments;
mod window;

use self::segments::{RATES, Segments};
use super::group::Group;
use super::{Partition, block_bytes, largest_block};
use crate::covariance::Error;
use crate::covariance::budget::{Allowance, Price};
use crate::linalg::symmetric::Symmetric;

/// Added to the unit diagonal during the search, so that any block factors in any order despite rounding.
/// It only adds to the blocks' log-determinants, so the true loss is below the one that the search sees.
const RIDGE: f64 = 1e-12;
/// The longest segments that are tried first for a bound on the loss.
const FIRST_LONGEST: usize = 128;
/// The factor between the rates of a curve of prices.
const RATE_STEP: f64 = 1.5;

pub(super) fn partition(group: &Group, allowance: Allowance) -> Result<Partition, Error> {
    let leaves = linkage::leaves(group)?;
    let p = group.order();
    let mut longest = largest_block(allowance, Price { bytes: block_bytes(FIRST_LONGEST), kl: 0.0 });
    loop {
        let fit = Segments::new(group, &leaves, longest)?.fit(allowance)?;
        let needed = fit.as_ref().map_or(p, |fit| largest_block(allowance, fit.1).min(p));
        match fit {
            _ if needed > longest => longest = needed.min(3 * longest),
            None => return group.assess(vec![leaves.order]),
            Some((boundaries, _, rate)) => {
                let blocks = boundaries.windows(2).map(|pair| leaves.order[pair[0]..pair[1]].to_vec());
                return group.assess(moves::improve(group, blocks.collect(), allowance, rate)?);
            }
        }
    }
}

pub(super) fn prices(group: &Group) -> Result<Vec<Price>, Error> {
    let (p, context) = (group.order(), group.context);
    let leaves = linkage::leaves(group)?;
    let segments = Segments::new(group, &leaves, p)?;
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
