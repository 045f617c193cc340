//! Grows the crystal of one query: chooses the cloud, locates the query, and runs the search.

use super::cloud::Cloud;
use super::ratio::norm;
use super::search::Search;
use super::{Crystal, CrystalError};
use crate::delaunay::{Index, Location, Locator, Query, Scope};
use crate::linalg::simd::vectorized;
use crate::runtime::Context;

/// Up to this rank a crystal usually stays among the query's nearest points, which the tree finds quickly.
const LOCAL_RANK: usize = 5;
/// Finding a near point costs about as much as classifying this many points of the whole cloud.
const NEAREST_COST: usize = 32;
/// A cloud that proved too small is followed by one this many times as large.
const WIDENING: usize = 4;

/// How far a crystal grows.
#[derive(Clone, Copy, Debug)]
pub struct Growth {
    /// The most steps across facets.
    pub depth: usize,
    /// No further step is begun once it has this many vertices,
    pub enough_vertices: usize,
    /// or this many simplices.
    pub enough_simplices: usize,
    /// It is a crystal of the triangulation of this many points nearest to the query.
    pub among: usize,
}

impl Growth {
    /// All the simplices within `depth` steps, in the triangulation of all the points.
    pub fn to(depth: usize) -> Self {
        Self { depth, enough_vertices: usize::MAX, enough_simplices: usize::MAX, among: usize::MAX }
    }

    /// Whether `crystal` is too large for another step.
    pub fn is_enough(self, crystal: &Crystal) -> bool {
        crystal.vertices.len() >= self.enough_vertices || crystal.steps.len() >= self.enough_simplices
    }
}

/// Grows crystals one at a time. It holds the scratch space, so keep one for each thread.
pub struct Grower<'a> {
    locator: Locator<'a>,
    cloud: Cloud<'a>,
    search: Search,
    crystal: Crystal,
    found: Location,
    context: Context<'a>,
}

impl<'a> Grower<'a> {
    /// A grower whose long searches `context` can interrupt.
    pub fn new(index: &'a Index, context: Context<'a>) -> Self {
        let (locator, cloud) = (Locator::new(index, context), Cloud::new(index.points()));
        Self {
            locator,
            cloud,
            search: Search::default(),
            crystal: Crystal::default(),
            found: Location::default(),
            context,
        }
    }

    /// Where `query` lies, and its crystal, as if the points `without` were not there. Some other point must be.
    pub fn grow(
        &mut self,
        query: &Query,
        without: &[u32],
        growth: Growth,
    ) -> Result<(&Location, &Crystal), CrystalError> {
        let points = self.cloud.points;
        let restricted = growth.among < points.len() - without.len();
        let mut count = if restricted {
            growth.among
        } else if points.rank() <= LOCAL_RANK && without.len() <= 1 {
            // A guess at the points within the reach of the crystal's spheres.
            growth.depth.saturating_add(2).saturating_mul(4 << points.rank())
        } else {
            usize::MAX
        };
        let listed = restricted || without.len() > 1;
        if listed {
            self.gather(&query.coordinates, count, without);
        }
        let scope = Scope { among: listed.then_some(&self.cloud.ids), without: without.first().copied() };
        self.found.clone_from(self.locator.locate(query, scope)?);
        loop {
            if !listed {
                let (centre, near) = (self.found.projection.clone(), count < points.len() / NEAREST_COST);
                self.gather(&centre, if near { count } else { usize::MAX }, without);
                if near {
                    let farthest = points.point(self.cloud.id(usize::MAX));
                    self.cloud.horizon = norm(farthest.iter().zip(centre).map(|(x, z)| x - z));
                }
            }
            let Self { search, cloud, found, crystal, context, .. } = self;
            let complete = vectorized(
                #[inline(always)]
                || search.run(cloud, found, growth, crystal, *context),
            )?;
            if complete || cloud.horizon == f64::INFINITY {
                return Ok((&self.found, &self.crystal));
            }
            count *= WIDENING;
        }
    }

    /// Makes the cloud the `count` points nearest to `position`, the farthest last, or else all the points.
    fn gather(&mut self, position: &[f64], count: usize, without: &[u32]) {
        let (all, ids) = (self.cloud.points.len(), &mut self.cloud.ids);
        self.cloud.horizon = f64::INFINITY;
        if count < all - without.len() {
            self.locator.nearest(position, count + without.len(), ids);
        } else if ids.len() == all && without.is_empty() {
            return;
        } else {
            ids.clear();
            ids.extend(0..all as u32);
        }
        ids.retain(|point| !without.contains(point));
        ids.truncate(count);
        self.cloud.arrange();
    }
}
