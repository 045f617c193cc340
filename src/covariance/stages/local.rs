//! The stages on this machine's threads.

use super::{Job, Outcome, Scheduler};
use crate::covariance::Error;
use crate::covariance::input::{Input, Scan, Summary, Wanted};
use crate::runtime::{Context, Workspace};

/// Groups up to this size take a thread each, if there are enough of them. Larger ones share all the threads in turn.
const SMALL_GROUP: usize = 2048;

/// Runs stages here.
pub struct Local<'a> {
    /// The input.
    pub input: &'a dyn Input,
    /// Where large arrays go.
    pub workspace: &'a Workspace<'a>,
    /// The threads.
    pub context: Context<'a>,
}

impl Local<'_> {
    /// Applies `work` to the position of each group.
    fn each<T: Send>(
        &self,
        groups: &[Vec<usize>],
        work: impl Fn(usize, Context) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        let threads = self.context.threads();
        let fits = |size: usize| Job::most_memory(size).saturating_mul(threads) <= self.workspace.free();
        let is_small = |&at: &usize| groups[at].len() <= SMALL_GROUP && fits(groups[at].len());
        let (mut small, mut large): (Vec<usize>, Vec<usize>) = (0..groups.len()).partition(is_small);
        if small.len() < 2 * threads {
            large.append(&mut small);
        }
        // Largest first: that balances the threads, and a refusal then names an amount that is enough for all.
        [&mut small, &mut large]
            .into_iter()
            .for_each(|list| list.sort_by_key(|&at| std::cmp::Reverse(groups[at].len())));
        let mut results = self.context.serial().map(large, |at| work(at, self.context).map(|result| (at, result)))?;
        results.extend(self.context.map(small, |at| work(at, self.context.serial()).map(|result| (at, result)))?);
        results.sort_unstable_by_key(|result| result.0);
        Ok(results.into_iter().map(|result| result.1).collect())
    }
}

impl Scheduler for Local<'_> {
    fn summary(&self) -> &Summary {
        self.input.summary()
    }

    fn scan(&self, groups: &[Vec<usize>], wanted: Wanted) -> Result<Scan, Error> {
        let scans = self.each(groups, |at, context| self.input.scan(&groups[at], &groups[at], wanted, context))?;
        Ok(<[Scan; 1]>::try_from(scans).map_or_else(|scans| Scan::merge(&scans), |[only]| only))
    }

    fn run(&self, groups: &[Vec<usize>], jobs: &[Job]) -> Result<Vec<Outcome>, Error> {
        self.each(groups, |at, context| jobs[at].run(self.input, &groups[at], self.workspace, context))
    }
}
