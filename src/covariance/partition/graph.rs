//! A sparse graph of the strongest links between variables.

use crate::linalg::symmetric::Symmetric;
use crate::runtime::{Context, Interrupted};

/// The rows in one parallel task.
const TASK_ROWS: usize = 64;

/// A neighbour, and the weight of the edge to it.
pub(super) type Link = (usize, f64);

/// An undirected graph with positive weights, as each node's links.
#[derive(Clone)]
pub(super) struct Graph {
    pub links: Vec<Vec<Link>>,
}

impl Graph {
    /// The graph of these edges. Loops and edges of no weight are dropped, and a repeated edge counts once.
    pub fn new(order: usize, edges: impl IntoIterator<Item = (usize, usize, f64)>) -> Self {
        let mut links = vec![Vec::<Link>::new(); order];
        for (i, j, weight) in edges.into_iter().filter(|&(i, j, weight)| i != j && weight > 0.0) {
            links[i].push((j, weight));
            links[j].push((i, weight));
        }
        for links in &mut links {
            links.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
            links.dedup_by_key(|link| link.0);
        }
        Self { links }
    }

    /// Joins each row i of A to the `count` columns j with the largest A[i,j]² / (A[i,i] A[j,j]), which is the weight.
    pub fn strongest(matrix: &dyn Symmetric, count: usize, context: Context) -> Result<Self, Interrupted> {
        let all: Vec<usize> = (0..matrix.order()).collect();
        let scale: Vec<f64> = all.iter().map(|&i| matrix.diagonal(i).recip()).collect();
        // Keeps the strongest, and returns the weight that a newcomer must beat.
        let prune = |links: &mut Vec<Link>| {
            let bar = links.select_nth_unstable_by(count, |a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0))).1.1;
            links.truncate(count);
            bar
        };
        let edges = context.map(all.chunks(TASK_ROWS), |rows| {
            let (mut entries, mut links, mut edges) = (vec![0.0; all.len()], Vec::new(), Vec::new());
            for &i in rows {
                matrix.read(i, &all, &mut entries);
                entries[i] = 0.0;
                let mut bar = 0.0;
                for (j, weight) in entries.iter().zip(&scale).map(|(entry, scale)| entry * entry * scale).enumerate() {
                    if weight > bar {
                        links.push((j, weight));
                        bar = if links.len() > 3 * count { prune(&mut links) } else { bar };
                    }
                }
                if links.len() > count {
                    prune(&mut links);
                }
                edges.extend(links.drain(..).map(|(j, weight)| (i, j, weight * scale[i])));
            }
            Ok::<_, Interrupted>(edges)
        })?;
        Ok(Self::new(all.len(), edges.into_iter().flatten()))
    }
}

/// Adds up weights by a small integer key, in time that does not depend on the range of the keys.
pub(super) struct Tally {
    sums: Vec<f64>,
    keys: Vec<usize>,
}

impl Tally {
    pub fn new(keys: usize) -> Self {
        Self { sums: vec![0.0; keys], keys: Vec::new() }
    }

    /// Adds a positive weight.
    #[inline]
    pub fn add(&mut self, key: usize, weight: f64) {
        if self.sums[key] == 0.0 {
            self.keys.push(key);
        }
        self.sums[key] += weight;
    }

    /// The sums, in the order of first appearance. Running through them empties the tally.
    pub fn drain(&mut self) -> impl Iterator<Item = Link> {
        self.keys.drain(..).map(|key| (key, std::mem::take(&mut self.sums[key])))
    }
}
