//! One way to store a group.

use crate::covariance::Error;
use crate::covariance::budget::{Allowance, Price};
use crate::covariance::codec::{Block, Codec, cholesky, row_order};
use crate::covariance::exact::Exact;
use crate::covariance::factor::{BlockDiagonal, Factor, Root};
use crate::covariance::lattice::Coded;
use crate::covariance::loss::{self, Reordered};
use crate::covariance::stages::job::{Encoded, blocks_bytes};
use crate::runtime::Context;

/// Blocks for a whole group, with what they decode to.
#[derive(Default)]
pub struct Candidate {
    pub blocks: Vec<Block>,
    pub factors: Vec<Factor>,
    pub kl: f64,
}

impl Candidate {
    /// Only the variances.
    pub fn apart(truth: &dyn Root) -> Self {
        Self { kl: (-0.5 * truth.log_determinant()).max(0.0), ..Self::default() }
    }

    /// One lattice block, whose rows are `variables`.
    pub fn lattice(variables: &[usize], coded: Coded) -> Self {
        let block = Block { variables: variables.to_vec(), codec: Codec::Lattice, payload: coded.payload };
        Self { blocks: vec![block], factors: vec![coded.factor], kl: coded.kl }
    }

    /// One Cholesky block.
    pub fn cholesky(exact: &Exact, codec: Codec, context: Context) -> Result<Self, Error> {
        let payload = cholesky::encode(codec, exact);
        let factor = codec.decode(&payload, exact.order(), context)?;
        let kl = loss::kl(&factor, exact, context)?;
        Ok(Self { blocks: vec![Block { variables: exact.order.clone(), codec, payload }], factors: vec![factor], kl })
    }

    pub fn price(&self) -> Price {
        Price { bytes: blocks_bytes(&self.blocks), kl: self.kl }
    }

    /// The better of the two for `size` variables.
    pub fn or(self, other: Self, allowance: Allowance, size: usize) -> Self {
        if allowance.rank(other.price(), size) < allowance.rank(self.price(), size) { other } else { self }
    }

    /// Measures it against `truth`, whose rows are the variables `order`. The variance range is found if `ranged`.
    pub fn finish(self, truth: &dyn Root, order: &[usize], ranged: bool, context: Context) -> Result<Encoded, Error> {
        let (Self { blocks, factors, kl }, mut range) = (self, (1.0, 1.0));
        if ranged {
            let truth = Reordered::new(truth, order, &row_order(&blocks, 0..order.len(), order.len()));
            range = loss::variance_range(&BlockDiagonal { order: order.len(), factors }, &truth, context)?;
        }
        Ok(Encoded { blocks, kl, retained: Self::apart(truth).kl - kl, range })
    }
}
