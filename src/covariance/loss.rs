//! How far a model GGᵀ is from the truth LLᵀ.
//!
//! Everything follows from E = G⁻¹L. The truth, whitened by the model, has covariance M = EEᵀ, and
//! KL = ½(tr M − p − log det M).

use super::exact::Exact;
use super::factor::{PANEL, Root, starts_white};
use crate::linalg::dense::dot;
use crate::linalg::lanczos::Lanczos;
use crate::linalg::lower::Op;
use crate::runtime::{Aligned, Context, Interrupted};

/// Lanczos steps for the ends of M's spectrum. The edge of a dense spectrum is then known to about 1% of its width.
const RANGE_STEPS: usize = 20;
/// Up to this order, finding every eigenvalue costs about as little.
const WHOLE_SPECTRUM: usize = 40;
/// Past this condition number, that 1% is no longer small beside the least eigenvalue, which comes from M⁻¹ instead.
const INVERT_PAST: f64 = 5.0;

/// The KL divergence from tr M.
pub fn kl_from_trace(trace: f64, model: &dyn Root, truth: &dyn Root) -> f64 {
    let kl = 0.5 * (trace - truth.order() as f64 + model.log_determinant() - truth.log_determinant());
    if kl.is_nan() { f64::INFINITY } else { kl.max(0.0) }
}

/// KL(N(0, LLᵀ) ‖ N(0, GGᵀ)), from panels of L. Advances `context` by p³/3.
pub fn kl(model: &dyn Root, truth: &Exact, context: Context) -> Result<f64, Interrupted> {
    let p = truth.order();
    let squares = context.map_with((0..p).step_by(PANEL), Aligned::default, |space, first| {
        let width = PANEL.min((p - first).next_multiple_of(8));
        let panel = space.take(p * width);
        truth.columns(first, width, panel);
        model.apply(Op::SOLVE, panel, width, context.serial())?;
        context.advance((width * (p - first).pow(2)) as u64)?;
        Ok(dot(panel, panel))
    })?;
    Ok(kl_from_trace(squares.iter().sum(), model, truth))
}

/// `panel` ← M · `panel`, with M = `model`⁻¹ · `truth` · `truth`ᵀ · `model`⁻ᵀ.
fn apply_whitened(model: &dyn Root, truth: &dyn Root, x: &mut [f64], context: Context) -> Result<(), Interrupted> {
    model.apply(Op::SOLVE_T, x, 1, context)?;
    truth.apply(Op::MULTIPLY_T, x, 1, context)?;
    truth.apply(Op::MULTIPLY, x, 1, context)?;
    model.apply(Op::SOLVE, x, 1, context)
}

/// Takes `steps` more steps of `lanczos` on M.
pub fn explore(
    lanczos: &mut Lanczos,
    steps: usize,
    model: &dyn Root,
    truth: &dyn Root,
    context: Context,
) -> Result<(), Interrupted> {
    lanczos.advance(steps, |x, y| {
        y.copy_from_slice(x);
        apply_whitened(model, truth, y, context)
    })
}

/// The least and greatest xᵀGGᵀx / xᵀLLᵀx that Lanczos finds.
pub fn variance_range(model: &dyn Root, truth: &dyn Root, context: Context) -> Result<(f64, f64), Interrupted> {
    let p = truth.order();
    let ends = |model, truth| {
        let mut lanczos = Lanczos::new(p, None, &[]);
        explore(&mut lanczos, if p <= WHOLE_SPECTRUM { p } else { RANGE_STEPS }, model, truth, context)?;
        Ok(lanczos
            .ritz()
            .iter()
            .fold((1.0f64, 1.0f64), |(low, high), ritz| (low.min(ritz.value), high.max(ritz.value))))
    };
    let (least, greatest) = ends(model, truth)?;
    Ok((greatest.recip(), if least * INVERT_PAST > greatest { least.recip() } else { ends(truth, model)?.1 }))
}

/// A root whose rows are put in another order.
pub struct Reordered<'a> {
    root: &'a dyn Root,
    /// The new place of each of its rows.
    places: Vec<usize>,
}

impl<'a> Reordered<'a> {
    /// `root`, whose rows are the variables `from`, with its rows as the variables `to`. Both order 0..p.
    pub fn new(root: &'a dyn Root, from: &[usize], to: &[usize]) -> Self {
        let mut place = vec![0; to.len()];
        to.iter().enumerate().for_each(|(row, &variable)| place[variable] = row);
        Self { root, places: from.iter().map(|&variable| place[variable]).collect() }
    }
}

impl Root for Reordered<'_> {
    fn order(&self) -> usize {
        self.places.len()
    }

    fn apply(&self, op: Op, panel: &mut [f64], width: usize, context: Context) -> Result<(), Interrupted> {
        if starts_white(op) {
            self.root.apply(op, panel, width, context)?;
        }
        let copy = panel.to_vec();
        for (row, &place) in self.places.iter().enumerate() {
            let (from, to) = if starts_white(op) { (row, place) } else { (place, row) };
            panel[to * width..][..width].copy_from_slice(&copy[from * width..][..width]);
        }
        if starts_white(op) { Ok(()) } else { self.root.apply(op, panel, width, context) }
    }

    fn log_determinant(&self) -> f64 {
        self.root.log_determinant()
    }
}
