//! The poster's method: sort a block by its Fiedler vector, and cut it where the KL per discarded element is least.
//!
//! The cheapest cut among all current blocks is always the next, until the allowance is met.

mod block;
mod inverse;
mod steps;
mod weights;

use std::collections::BTreeMap;

use self::block::Block;
pub use self::steps::{cut_losses, fiedler_order};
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

/// The positions of `values`, from the least to the greatest.
fn rising(values: &[f64]) -> Vec<usize> {
    let mut positions: Vec<usize> = (0..values.len()).collect();
    positions.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    positions
}

/// The bytes that a cut saves: four for each element that it discards, give or take a header.
fn savings(size: usize, at: usize) -> u64 {
    block_bytes(size) - block_bytes(at) - block_bytes(size - at)
}

pub(super) fn partition(group: &Group, laplacian: Laplacian, allowance: Allowance) -> Result<Partition, Error> {
    let Cuts { order, positions: cuts, .. } = cut(group, laplacian, allowance)?;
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

/// The cuts so far.
#[derive(Clone)]
struct Cuts {
    /// Every block that ever arose is a run of this order.
    order: Vec<usize>,
    /// Where it was cut, first to last.
    positions: Vec<usize>,
    price: Price,
}

impl Cuts {
    /// Cuts `block`, which begins at `start`, after `at` variables.
    fn add(&mut self, block: &Block, start: usize, at: usize) {
        let size = block.losses.len();
        self.order[start..start + size].copy_from_slice(&block.variables());
        self.positions.push(start + at);
        self.price = Price { bytes: self.price.bytes - savings(size, at), kl: self.price.kl + block.losses[at] };
    }
}

/// Takes the cheapest cut for as long as there is one within a bound on the loss.
///
/// Under an allowance of bytes, a cut that would meet it is not taken but noted, and its loss becomes the bound:
/// it often saves far more than is needed, and a few small cuts may lose less.
fn cut(group: &Group, laplacian: Laplacian, allowance: Allowance) -> Result<Cuts, Error> {
    let price = Price { bytes: block_bytes(group.order()), kl: 0.0 };
    let (mut cuts, mut noted) = (Cuts { order: (0..group.order()).collect(), positions: Vec::new(), price }, None);
    let (room, mut bound) = match allowance {
        Allowance::Bytes(bytes) => (Some(bytes), f64::INFINITY),
        Allowance::Kl(kl) => (None, kl),
    };
    // Blocks by their best ratio when last seen, which can only rise and whose bits sort as it does, and by start.
    let mut queue = BTreeMap::from([((0, 0), Block::new(group, laplacian, cuts.order.clone())?)]);
    while let Some(((seen, start), block)) = queue.pop_first() {
        let (losses, size, spent) = (&block.losses, block.losses.len(), cuts.price);
        let affordable = |bound: f64| (1..size).filter(move |&at| spent.kl + losses[at] + TRIFLE < bound);
        let enough = affordable(bound).filter(|&at| Some(spent.bytes - savings(size, at)) <= room);
        if let Some(at) = enough.min_by(|&a, &b| losses[a].total_cmp(&losses[b])) {
            let finished: &mut Cuts = noted.insert(cuts.clone());
            finished.add(&block, start, at);
            bound = finished.price.kl;
        }
        let ratios = affordable(bound).map(|at| (((losses[at] + TRIFLE) / savings(size, at) as f64).to_bits(), at));
        let Some((ratio, at)) = ratios.min() else { continue };
        if ratio > seen {
            queue.insert((ratio, start), block);
            continue;
        }
        cuts.add(&block, start, at);
        let (small, large) = if 2 * at < size { (0..at, at..size) } else { (at..size, 0..at) };
        if large.len() > 1 {
            queue.insert((0, start + large.start), block.keep(large)?);
        }
        if small.len() > 1 {
            queue.insert((0, start + small.start), Block::new(group, laplacian, cuts.order[start..][small].to_vec())?);
        }
    }
    Ok(noted.unwrap_or(cuts))
}
