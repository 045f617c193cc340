//! An order of the variables in which related ones are near: the leaves of an average-linkage dendrogram.
//!
//! Two clusters are as similar as the mean r² between them, with all but the strongest at zero. Following nearest
//! neighbours until two are each other's finds the merges of the greedy algorithm without a heap.

use crate::covariance::partition::graph::{Graph, Tally};
use crate::covariance::partition::group::Group;
use crate::runtime::Interrupted;

/// The strongest correlations of each variable that count.
const LINKS: usize = 32;

/// The leaves of a dendrogram.
pub(super) struct Leaves {
    pub order: Vec<usize>,
    /// The similarity at which each leaf was joined to the one before it.
    pub bonds: Vec<f64>,
}

pub(super) fn leaves(group: &Group) -> Result<Leaves, Interrupted> {
    let mut links = Graph::strongest(group, LINKS, group.context)?.links;
    let p = links.len();
    // A cluster goes by the name of one of its members.
    let mut cluster: Vec<usize> = (0..p).collect();
    let mut members: Vec<Vec<usize>> = (0..p).map(|variable| vec![variable]).collect();
    let (mut bonds, mut tally, mut chain) = (vec![0.0; p], Tally::new(p), Vec::new());
    for seed in 0..p {
        loop {
            group.context.check()?;
            if chain.is_empty() {
                chain.push(cluster[seed]);
            }
            let (own, previous) = (chain[chain.len() - 1], chain.len().checked_sub(2).map(|at| chain[at]));
            tally.add(&links[own], &cluster);
            links[own].clear();
            links[own].extend(tally.drain().filter(|link| link.0 != own));
            let similarities = links[own].iter().map(|&(other, weight)| (other, weight / members[other].len() as f64));
            let Some((nearest, similarity)) = similarities.reduce(|a, b| if b.1 > a.1 { b } else { a }) else {
                chain.clear();
                break;
            };
            // Only a tie, or rounding, can lead further back than the previous cluster.
            let Some(previous) = previous.filter(|_| chain.contains(&nearest)) else {
                chain.push(nearest);
                continue;
            };
            chain.truncate(chain.len() - 2);
            let (large, small) =
                if members[own].len() > members[previous].len() { (own, previous) } else { (previous, own) };
            bonds[members[small][0]] = similarity / members[own].len() as f64;
            let (joining, their_links) = (std::mem::take(&mut members[small]), std::mem::take(&mut links[small]));
            joining.iter().for_each(|&variable| cluster[variable] = large);
            members[large].extend(joining);
            links[large].extend(their_links);
        }
    }
    let order = members.concat();
    Ok(Leaves { bonds: order.iter().map(|&variable| bonds[variable]).collect(), order })
}
