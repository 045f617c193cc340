//! The poster's method: sort a block by its Fiedler vector, and cut it where the KL per discarded element is least.
//!
//! The cheapest cut among all current blocks is always the next, until the allowance is met.

mod block;
mod weights;

use std::collections::BTreeMap;

use self::block::Block;
use super::group::Group;
use super::{Partition, block_bytes};
use crate::covariance::Error;
use crate::covariance::budget::{Allowance, Price};
use crate::linalg::symmetric::Symmetric;

/// Added to every loss, so that among cuts that lose only rounding error the most even one is taken.
const TRIFLE: f64 = 1e-12;

/// The graph whose Fiedler vector sorts the variables: the second solution of (D − W)x = λMx, with D the degrees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Laplacian {
    /// W = r² and M = D, which is the Laplacian of a random walk.
    Normalized,
    /// W = |r| and M = I.
    Plain,
}

impl Laplacian {
    /// The least weight. It keeps the graph connected, and its products clear of underflow in single precision.
    const FAINTEST: f64 = 1e-14;

    fn weight(self, correlation: f64) -> f64 {
        if self == Self::Plain { correlation.abs() } else { correlation * correlation }.max(Self::FAINTEST)
    }

    fn mass(self, degree: f64) -> f64 {
        if self == Self::Plain { 1.0 } else { degree }
    }
}

/// The cut with the least loss for each element that it discards, as that ratio and its position.
///
/// Elements past what the allowance calls for do not count, and neither do cuts that would overspend it. So as
/// `spent` moves on, a block's best ratio can only rise.
fn cheapest(losses: &[f64], allowance: Allowance, spent: Price) -> Option<(f64, usize)> {
    let (wanted, affordable) = match allowance {
        Allowance::Bytes(bytes) => (spent.bytes.saturating_sub(bytes).div_ceil(4) as usize, f64::INFINITY),
        Allowance::Kl(kl) => (usize::MAX, kl - spent.kl),
    };
    let cuts = (1..losses.len()).filter(|&at| wanted > 0 && losses[at] <= affordable);
    cuts.map(|at| ((losses[at] + TRIFLE) / wanted.min(at * (losses.len() - at)) as f64, at))
        .min_by(|a, b| a.0.total_cmp(&b.0))
}

pub(super) fn partition(group: &Group, laplacian: Laplacian, allowance: Allowance) -> Result<Partition, Error> {
    let (order, cuts) = cut(group, laplacian, allowance)?;
    let after = |count: usize| {
        let mut boundaries = [&[0, order.len()], &cuts[..count]].concat();
        boundaries.sort_unstable();
        group.assess(boundaries.windows(2).map(|pair| order[pair[0]..pair[1]].to_vec()).collect())
    };
    let partition = after(cuts.len())?;
    match allowance {
        // The ridge that cuts are priced with hid some loss, so the last of them are taken back.
        Allowance::Kl(most) if partition.kl > most => {
            let (mut within, mut beyond) = (0, cuts.len());
            while within + 1 < beyond {
                let count = within.midpoint(beyond);
                *(if after(count)?.kl <= most { &mut within } else { &mut beyond }) = count;
            }
            after(within)
        }
        _ => Ok(partition),
    }
}

/// An order in which every block that ever arose is a run, and the positions of the cuts, first to last.
fn cut(group: &Group, laplacian: Laplacian, allowance: Allowance) -> Result<(Vec<usize>, Vec<usize>), Error> {
    let (mut order, mut cuts): (Vec<usize>, _) = ((0..group.order()).collect(), Vec::new());
    let mut spent = Price { bytes: block_bytes(order.len()), kl: 0.0 };
    // Blocks by a lower bound on their best ratio, whose bits sort as it does, and by their start in `order`.
    let mut queue = BTreeMap::from([((0, 0), Block::new(group, laplacian, order.clone())?)]);
    while let Some(((bound, start), block)) = queue.pop_first() {
        let Some((ratio, at)) = cheapest(&block.losses, allowance, spent) else { continue };
        if ratio.to_bits() > bound {
            queue.insert((ratio.to_bits(), start), block);
            continue;
        }
        let size = block.losses.len();
        order[start..start + size].copy_from_slice(&block.variables());
        cuts.push(start + at);
        spent.bytes -= block_bytes(size) - block_bytes(at) - block_bytes(size - at);
        spent.kl += block.losses[at];
        if matches!(allowance, Allowance::Bytes(bytes) if spent.bytes <= bytes) {
            break;
        }
        let (small, large) = if 2 * at < size { (0..at, at..size) } else { (at..size, 0..at) };
        if large.len() > 1 {
            queue.insert((0, start + large.start), block.keep(large)?);
        }
        if small.len() > 1 {
            queue.insert((0, start + small.start), Block::new(group, laplacian, order[start..][small].to_vec())?);
        }
    }
    Ok((order, cuts))
}
