//! What can be asked of one group of variables, and the answers. Both can be sent to another machine.

use serde::{Deserialize, Serialize};

use super::Method;
use super::group::Group;
use crate::covariance::Error;
use crate::covariance::budget::{Allowance, Price};
use crate::covariance::codec::Block;
use crate::covariance::input::Input;
use crate::runtime::{Context, Workspace};

/// A stage.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Task {
    /// Estimate the loss at each size.
    Price,
    /// Make the blocks.
    Encode(Allowance),
    /// Find the least shrinkage that makes the group positive definite.
    Mend,
}

/// A stage, with all that it needs but the data.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Job {
    /// The stage.
    pub task: Task,
    /// The method.
    pub method: Method,
    /// The share by which correlations are shrunk.
    pub shrinkage: f64,
    /// A pivot at or below this is singular.
    pub floor: f64,
    /// Whether the groups are truly independent, so that their variance ranges mean something.
    pub whole: bool,
}

/// A compressed group.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Encoded {
    /// Its blocks, whose variables are positions in the group.
    pub blocks: Vec<Block>,
    /// Their true loss.
    pub kl: f64,
    /// The loss of keeping only the variances, minus that.
    pub retained: f64,
    /// The least and greatest ratio of the model's variance to the truth's.
    pub range: (f64, f64),
}

/// What a job found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Outcome {
    /// The answer to [`Task::Price`].
    Prices(Vec<Price>),
    /// The answer to [`Task::Encode`].
    Encoded(Encoded),
    /// The answer to [`Task::Mend`].
    Shrinkage(f64),
    /// The group is not positive definite.
    Singular {
        /// Its numerical rank.
        rank: usize,
        /// The position in it of a variable that others determine.
        variable: usize,
    },
}

impl Outcome {
    pub(super) fn into_prices(self) -> Option<Vec<Price>> {
        if let Self::Prices(prices) = self { Some(prices) } else { None }
    }

    pub(super) fn into_encoded(self) -> Option<Encoded> {
        if let Self::Encoded(encoded) = self { Some(encoded) } else { None }
    }

    pub(super) fn into_shrinkage(self) -> Option<f64> {
        if let Self::Shrinkage(shrinkage) = self { Some(shrinkage) } else { None }
    }
}

impl Job {
    /// The most bytes that any job on `size` variables takes, when nothing goes to disk.
    pub fn most_memory(size: usize) -> usize {
        size.saturating_mul(32 * size + 8192)
    }

    /// Runs the job on the variables `members` of `input`.
    pub fn run(
        &self,
        input: &dyn Input,
        members: &[usize],
        workspace: &Workspace,
        context: Context,
    ) -> Result<Outcome, Error> {
        let group = Group::new(self, input, members, workspace, context);
        let outcome = match self.task {
            Task::Price => group.prices().map(Outcome::Prices),
            Task::Encode(allowance) => group.encode(allowance).map(Outcome::Encoded),
            Task::Mend => group.least_shrinkage().map(Outcome::Shrinkage),
        };
        match outcome {
            Err(Error::Singular { rank, variable }) => Ok(Outcome::Singular { rank, variable }),
            outcome => outcome,
        }
    }
}
