//! The stages for one connected group: each method's candidates, and the choice among them.

use super::job::blocks_bytes;
use super::{Encoded, Job, LEAST_SHRINKAGE};
use crate::covariance::budget::{Allowance, NEGLIGIBLE_LOSS, Price};
use crate::covariance::codec::{Block, Codec, cholesky};
use crate::covariance::exact::Exact;
use crate::covariance::factor::{BlockDiagonal, Factor, PANEL, Root};
use crate::covariance::file::block_bytes;
use crate::covariance::input::{Input, Shrunk};
use crate::covariance::lattice::{self, Coded, factors, low_rank};
use crate::covariance::loss::{self, Reordered};
use crate::covariance::{Error, partition};
use crate::linalg::dense::dot;
use crate::linalg::lanczos::{End, Lanczos};
use crate::linalg::symmetric::{Principal, Symmetric};
use crate::linalg::triangle::Triangle;
use crate::runtime::{Context, Lease, Workspace};

/// Up to this size, a lattice's fixed costs outweigh all the entries in `f32`.
const TINY: usize = 3;
/// Up to this size, they may.
const SMALL: usize = 12;
/// With this many variables a sample, a low-rank model is tried. With the second, it is the one to beat.
const LOW_RANK: (usize, usize) = (2, 8);
/// A low-rank model is held against a lattice on about this many of the variables.
const RIVAL_SIZE: usize = 768;

/// Blocks for a whole group, with what they decode to.
struct Candidate {
    blocks: Vec<Block>,
    factors: Vec<Factor>,
    kl: f64,
}

impl Candidate {
    /// Only the variances.
    fn apart(truth: &dyn Root) -> Self {
        Self { blocks: Vec::new(), factors: Vec::new(), kl: (-0.5 * truth.log_determinant()).max(0.0) }
    }

    fn single(variables: Vec<usize>, codec: Codec, coded: Coded) -> Self {
        Self {
            blocks: vec![Block { variables, codec, payload: coded.payload }],
            factors: vec![coded.factor],
            kl: coded.kl,
        }
    }

    fn price(&self) -> Price {
        Price { bytes: blocks_bytes(&self.blocks), kl: self.kl }
    }

    /// The better of the two for `size` variables.
    fn or(self, other: Self, allowance: Allowance, size: usize) -> Self {
        if allowance.rank(other.price(), size) < allowance.rank(self.price(), size) { other } else { self }
    }
}

/// What `allowance` leaves for the payload of one block of `size` variables.
fn for_payload(allowance: Allowance, size: usize) -> Allowance {
    match allowance {
        Allowance::Bytes(bytes) => Allowance::Bytes(bytes.saturating_sub(block_bytes(size, bytes) - bytes)),
        loss => loss,
    }
}

fn panel_bytes(size: usize) -> usize {
    size_of::<f64>() * PANEL * size
}

/// A job at work on its group.
#[derive(Clone, Copy)]
pub struct Group<'a> {
    job: &'a Job,
    input: &'a dyn Input,
    members: &'a [usize],
    workspace: &'a Workspace<'a>,
    context: Context<'a>,
}

impl<'a> Group<'a> {
    pub fn new(
        job: &'a Job,
        input: &'a dyn Input,
        members: &'a [usize],
        workspace: &'a Workspace,
        context: Context<'a>,
    ) -> Self {
        // Each further thread holds a panel, and together those get at most a quarter of the spare memory.
        let spare = workspace.free().saturating_sub(Job::least_memory(members.len(), job.task.allowance()));
        let threads = if members.len() <= PANEL { 1 } else { 1 + spare / (4 * panel_bytes(members.len())) };
        Self { job, input, members, workspace, context: context.at_most(threads) }
    }

    fn size(self) -> usize {
        self.members.len()
    }

    /// The bytes that must be in memory, whatever goes to disk.
    fn resident(self) -> usize {
        Job::least_memory(self.size(), self.job.task.allowance())
            .saturating_add((self.context.threads() - 1) * panel_bytes(self.size()))
    }

    /// Sets those aside, and checks that there is room somewhere for the rest.
    fn reserve(self) -> Result<Lease<'a>, Error> {
        let (p, lease) = (self.size(), self.workspace.reserve(self.resident())?);
        let large = if self.job.method.partition().is_some() { 7 * p * p / 5 } else { Triangle::numbers(p) };
        self.workspace.require(size_of::<f64>() * large)?;
        Ok(lease)
    }

    fn with_correlations<T>(self, work: impl FnOnce(&dyn Symmetric) -> Result<T, Error>) -> Result<T, Error> {
        // Any n of the variables of n samples are dependent, which shows without the cost of them all.
        if let Some(n) = self.input.summary().samples.filter(|&n| self.job.shrinkage == 0.0 && n < self.size()) {
            let correlations = self.input.correlations(&self.members[..n], self.context)?;
            self.factor(&Shrunk { correlations: &*correlations, shrinkage: 0.0 })?;
        }
        let correlations = self.input.correlations(self.members, self.context)?;
        work(&Shrunk { correlations: &*correlations, shrinkage: self.job.shrinkage })
    }

    fn factor(self, correlations: &dyn Symmetric) -> Result<Exact<'a>, Error> {
        Exact::new(correlations, self.job.floor, self.workspace, self.context)
    }

    /// The exact low-rank root, if the group has at least `variables_per_sample`.
    fn low_rank(self, variables_per_sample: usize) -> Result<Option<(Factor, Lease<'a>)>, Error> {
        let (p, shrinkage) = (self.size(), self.job.shrinkage);
        let applies = |n: &usize| {
            self.job.method.partition().is_none() && shrinkage > self.job.floor && n * variables_per_sample <= p
        };
        let Some(n) = self.input.summary().samples.filter(applies) else { return Ok(None) };
        // The directions are held five times over: exact, rounded, and as panels.
        let lease = match self.workspace.reserve((5 * size_of::<f64>() * n * p).max(self.resident().min(p << 12))) {
            Err(_) if n * LOW_RANK.1 > p => return Ok(None),
            lease => lease?,
        };
        Ok(Some((low_rank::exact_root(&self.input.standardized(self.members), p, shrinkage, self.context)?, lease)))
    }

    /// The estimated loss at each size, starting from no bytes.
    pub fn prices(self) -> Result<Vec<Price>, Error> {
        let p = self.size();
        let with_header = |price: Price| Price { bytes: block_bytes(p, price.bytes), ..price };
        if let Some((truth, _lease)) = self.low_rank(LOW_RANK.1)? {
            return Ok(low_rank::prices(&truth)
                .into_iter()
                .map(with_header)
                .chain([Candidate::apart(&truth).price()])
                .collect());
        }
        let _lease = self.reserve()?;
        self.with_correlations(|correlations| {
            if self.job.method.partition().is_some() {
                self.factor(correlations)?;
                return partition::prices(correlations, 0.0, self.workspace, self.context);
            }
            let exact = self.factor(correlations)?;
            let mut prices = vec![Candidate::apart(&exact).price()];
            if p <= SMALL {
                prices.push(self.cholesky(&exact, Codec::Cholesky32)?.price());
            }
            if let Some((fitted, misfit)) = self.factor_model(&exact)? {
                let all_told = |price: Price| with_header(Price { kl: price.kl + misfit, ..price });
                prices.extend(low_rank::prices(&fitted).into_iter().map(all_told));
            }
            if p > TINY {
                prices.extend(lattice::prices(&exact, self.context)?.into_iter().map(with_header));
            }
            Ok(prices)
        })
    }

    /// The best blocks within `allowance`, or the nearest to it.
    pub fn encode(self, allowance: Allowance) -> Result<Encoded, Error> {
        let p = self.size();
        let mut few_samples = None;
        if let Some((truth, _lease)) = self.low_rank(LOW_RANK.0)? {
            let (coded, all) =
                (low_rank::encode(&truth, None, for_payload(allowance, p), self.context)?, (0..p).collect::<Vec<_>>());
            let candidate =
                Candidate::apart(&truth).or(Candidate::single(all.clone(), Codec::Lattice, coded), allowance, p);
            let price = candidate.price();
            let encoded = self.finish(candidate, &truth, &all)?;
            if p > 2 * RIVAL_SIZE && self.beats_lattice(price, allowance)? {
                return Ok(encoded);
            }
            few_samples = Some((price, encoded));
        }
        let _lease = self.reserve()?;
        self.with_correlations(|correlations| {
            let partition = self.job.method.partition().map(|method| self.partition(method, correlations, allowance));
            // The pivoted factorization has the last word on whether the group is singular.
            if let Some(Err(error)) = partition {
                return Err(if let Error::Singular { .. } = error {
                    self.factor(correlations).err().unwrap_or(error)
                } else {
                    error
                });
            }
            let exact = self.factor(correlations)?;
            let candidate = partition.unwrap_or_else(|| self.lattice(&exact, allowance))?;
            match few_samples {
                Some((price, encoded)) if allowance.rank(price, p) <= allowance.rank(candidate.price(), p) => {
                    Ok(encoded)
                }
                _ => self.finish(candidate, &exact, &exact.order),
            }
        })
    }

    /// Whether `price` is better than a lattice could be. Some of the variables are easier to keep than all, and
    /// have more bytes an entry for the same bytes a variable. So it is enough to beat a lattice on those.
    fn beats_lattice(self, price: Price, allowance: Allowance) -> Result<bool, Error> {
        let some: Vec<usize> = self.members.iter().copied().step_by(self.size() / RIVAL_SIZE).collect();
        let bytes = Allowance::Bytes(price.bytes * some.len() as u64 / self.size() as u64);
        let part = Group { members: &some, ..self };
        let rival = part.with_correlations(|some| part.lattice(&part.factor(some)?, bytes))?;
        let negligible = NEGLIGIBLE_LOSS * some.len() as f64;
        Ok(allowance.admits(price) && price.kl * some.len() as f64 / self.size() as f64 <= rival.kl.max(negligible))
    }

    fn lattice(self, exact: &Exact, allowance: Allowance) -> Result<Candidate, Error> {
        let (p, mut best) = (self.size(), Candidate::apart(exact));
        if allowance.rank(best.price(), p) <= allowance.rank(Price { bytes: 1, kl: 0.0 }, p) {
            return Ok(best);
        }
        if p <= SMALL {
            best = best.or(self.cholesky(exact, Codec::Cholesky32)?, allowance, p);
            best = best.or(self.cholesky(exact, Codec::Cholesky64)?, allowance, p);
        }
        if let Some((fitted, _)) = self.factor_model(exact)?.filter(|&(_, kl)| allowance.admits(Price { bytes: 0, kl }))
        {
            let coded = low_rank::encode(&fitted, Some(exact), for_payload(allowance, p), self.context)?;
            best = best.or(Candidate::single(exact.order.clone(), Codec::Lattice, coded), allowance, p);
        }
        let beatable = matches!(allowance, Allowance::Kl(_)) || best.kl > NEGLIGIBLE_LOSS * p as f64 || p <= SMALL;
        if p > TINY && beatable && for_payload(allowance, p).amount() > 0.0 {
            let coded = lattice::encode(exact, for_payload(allowance, p), self.context)?;
            best = best.or(Candidate::single(exact.order.clone(), Codec::Lattice, coded), allowance, p);
        }
        Ok(best)
    }

    /// A factor model of the group and its loss, if it seems to be one.
    fn factor_model(self, exact: &Exact) -> Result<Option<(Factor, f64)>, Error> {
        let Some(fitted) = factors::fit(exact, self.context)? else { return Ok(None) };
        let kl = loss::kl(&fitted, exact, self.context)?;
        Ok(Some((fitted, kl)))
    }

    fn cholesky(self, exact: &Exact, codec: Codec) -> Result<Candidate, Error> {
        let payload = cholesky::encode(codec, exact);
        let factor = codec.decode(&payload, exact.order(), self.context)?;
        let kl = loss::kl(&factor, exact, self.context)?;
        Ok(Candidate::single(exact.order.clone(), codec, Coded { payload, factor, kl }))
    }

    fn partition(
        self,
        method: partition::Method,
        correlations: &dyn Symmetric,
        allowance: Allowance,
    ) -> Result<Candidate, Error> {
        // Rounding to `f32` loses a little more than the partition does, and much more on nearly singular blocks.
        let (mut target, mut codec) =
            (if let Allowance::Kl(kl) = allowance { Allowance::Kl(0.999 * kl) } else { allowance }, Codec::Cholesky32);
        loop {
            let partition = method.partition(correlations, 0.0, target, self.workspace, self.context)?;
            let mut all = Candidate { blocks: Vec::new(), factors: Vec::new(), kl: partition.kl.max(0.0) };
            for members in partition.blocks.iter().filter(|block| block.len() > 1) {
                let exact = Exact::new(&Principal { whole: correlations, members }, 0.0, self.workspace, self.context)?;
                let mut block = self.cholesky(&exact, codec)?;
                block.blocks[0].variables.iter_mut().for_each(|at| *at = members[*at]);
                all.blocks.append(&mut block.blocks);
                all.factors.append(&mut block.factors);
                all.kl += block.kl;
            }
            let room = allowance.amount() - 2.0 * (all.kl - partition.kl);
            (target, codec) = match allowance {
                Allowance::Kl(kl)
                    if all.kl > kl
                        && codec == Codec::Cholesky32
                        && 0.5 * kl < room
                        && room < 0.99 * target.amount() =>
                {
                    (Allowance::Kl(room), codec)
                }
                Allowance::Kl(kl) if all.kl > kl && codec == Codec::Cholesky32 => {
                    (Allowance::Kl(0.9 * kl), Codec::Cholesky64)
                }
                _ => return Ok(all),
            };
        }
    }

    /// Measures `candidate` against `truth`, whose rows are the variables `order`.
    fn finish(self, candidate: Candidate, truth: &dyn Root, order: &[usize]) -> Result<Encoded, Error> {
        let Candidate { blocks, factors, kl } = candidate;
        let mut range = (1.0, 1.0);
        if self.job.whole {
            let rows = crate::covariance::codec::row_order(&blocks, 0..self.size(), self.size());
            let model = BlockDiagonal { order: self.size(), factors };
            range = loss::variance_range(&model, &Reordered::new(truth, order, &rows), self.context)?;
        }
        Ok(Encoded { blocks, kl, retained: Candidate::apart(truth).kl - kl, range })
    }

    /// The least shrinkage, in thousandths, that the factorization accepts. It is a = −λ/(1 − λ), with λ the least
    /// eigenvalue, which Lanczos approaches from above.
    pub fn least_shrinkage(self) -> Result<f64, Error> {
        const STEPS: usize = 120;
        let _lease = self.reserve()?;
        let (correlations, all) =
            (self.input.correlations(self.members, self.context)?, (0..self.size()).collect::<Vec<_>>());
        let shrunk = |shrinkage| Shrunk { correlations: &*correlations, shrinkage };
        let least = Lanczos::new(self.size(), None, &[]).extreme(End::Least, 1e-7, STEPS, |x, y| {
            self.context.for_each(y.chunks_mut(PANEL).zip(all.chunks(PANEL)), |(y, rows)| {
                let mut entries = vec![0.0; x.len()];
                for (y, &row) in y.iter_mut().zip(rows) {
                    shrunk(0.0).read(row, &all, &mut entries);
                    *y = dot(&entries, x);
                }
            })
        })?;
        let least = least.map_or(0.0, |(ritz, _)| ritz.value.min(0.0));
        let (per_unit, mut raise) = (LEAST_SHRINKAGE.recip(), 1.0f64);
        let mut thousandths = (per_unit * least / (least - 1.0)).ceil().max(1.0);
        loop {
            match self.factor(&shrunk((thousandths / per_unit).min(1.0))) {
                Err(Error::Singular { .. }) => (thousandths, raise) = (thousandths + raise.floor(), 1.3 * raise),
                factored => return factored.map(|_| (thousandths / per_unit).min(1.0)),
            }
        }
    }
}
