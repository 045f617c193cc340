"""Makes every choice of a fit from the training rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from euclase.delaunay._regression import metric
from euclase.delaunay._regression.columns import Array, Standard, Warp
from euclase.delaunay._regression.leave_one_out import Scorer, Trial
from euclase.delaunay._regression.local import KERNELS, Plan
from euclase.delaunay._regression.model import Model
from euclase.delaunay._regression.noise import Noise
from euclase.delaunay._regression.table import Repeats, Rows
from euclase.delaunay._regression.trend import Ridge

# The automatic depth up to each rank. It gives a crystal 25 to 60 vertices, or about twice the rank.
_DEPTHS = {1: 12, 2: 7, 3: 5, 6: 4, 12: 3, 24: 2}
# An automatic or local depth begins no further step once a crystal has this many facets.
_ENOUGH_FACETS = 20_000
# The deepest crystal that Gu and Yin's choice considers.
_MOST_LOCAL_DEPTH = 8
# Kriging grows its crystal among this many nearest points, and uses this many vertices, or a multiple of the rank.
_AMONG, _MOST_VERTICES = 128, 64
# At most this many points are scored, and fewer once rank² times their number would pass the budget.
_MOST_SCORED, _LEAST_SCORED, _SCORING_BUDGET = 1000, 40, 4_000_000
# A local depth costs a crystal for each vertex of the query's simplex, so it is scored on fewer.
_MOST_SCORED_LOCALLY = 200


@dataclass(frozen=True)
class Settings:
    """The estimator's parameters, checked."""

    depth: int | str
    kriges: bool
    metric: str
    rng: np.random.RandomState
    n_jobs: int | None


def learn(table: Array, targets: Array, settings: Settings, report: Callable[[float], None]) -> Model:
    """Fit to `table`, of shape (n, d), and `targets`, of shape (n, t)."""
    repeats, distinct = Repeats.find(table)
    counts, learned = repeats.counts, settings.metric == "learned"
    warp, units = Warp.fit(distinct, counts, bend=learned), Standard.fit(targets[repeats.rows])
    warped, scores = warp(distinct), units(targets)
    values = repeats.means(scores)
    axes = metric.first_axes(warped) if learned else None
    shuffled = settings.rng.permutation(len(distinct))
    ridge = Ridge(warped, counts, values, shuffled[:_MOST_SCORED]) if settings.kriges else None

    width = min(len(distinct), (distinct if axes is None else axes).shape[1])
    scored = shuffled[: min(max(_SCORING_BUDGET // width**2, _LEAST_SCORED), _MOST_SCORED)]
    advance = _counter(2 * len(scored) + learned * metric.expected_work(len(scored)), report)
    raw = settings.metric == "euclidean"
    scorer = Scorer(distinct if raw else warped, counts, values, ridge, settings.n_jobs, advance)
    sample = scorer.sample(axes)
    rank = sample.native.rank
    best = scorer.trial(axes, sample, _first_plan(settings, rank, targets.shape[1]), scored, "explanation")
    if learned:
        best = metric.improve(scorer, best, scored, settings.rng)

    if settings.depth == "local":
        scored = scored[:_MOST_SCORED_LOCALLY]
        plan = replace(best.plan, depth=_MOST_LOCAL_DEPTH, local_depth=True)
    else:
        plan = _best_depth(scorer, best, scored) if settings.depth == "auto" and not settings.kriges else best.plan
    if plan is not best.tried:
        best = scorer.trial(best.axes, best.sample, plan, scored, "explanation")
    rows, owners = repeats.expand(scored)
    errors = (best.errors_of(plan) + values[scored])[owners] - scores[rows]
    noise, trend = Noise.fit(errors, best.fits.spreads[owners]), ridge.trend if ridge else None
    return Model(
        warp, raw, best.axes, best.sample, plan, trend, units, noise, repeats, targets, (errors**2).mean(axis=0)
    )


def _first_plan(settings: Settings, rank: int, targets: int) -> Plan:
    shape = (2, len(KERNELS)) if settings.kriges else (1, 1)
    blend = np.full((targets, *shape), 1 / np.prod(shape))
    if isinstance(settings.depth, int):
        plan = Plan(blend, settings.depth)
    else:
        depth = next((depth for highest, depth in _DEPTHS.items() if rank <= highest), 1)
        plan = Plan(blend, depth, enough_simplices=_ENOUGH_FACETS // (rank + 1))
    if settings.kriges:
        plan = replace(plan, among=max(_AMONG, 4 * rank), most_vertices=max(_MOST_VERTICES, 2 * rank))
    return plan


def _best_depth(scorer: Scorer, start: Trial, scored: Rows) -> Plan:
    """Walk from the depth of `start`, up or else down, for as long as the error falls."""
    best = start
    for step in (1, -1):
        while 0 < (depth := best.plan.depth + step) <= 2 * start.plan.depth:
            trial = scorer.trial(best.axes, best.sample, replace(best.plan, depth=depth), scored, "explanation")
            if trial.loss >= best.loss:
                break
            best = trial
        if best is not start:
            break
    return best.plan


def _counter(total: int, report: Callable[[float], None]) -> Callable[[int], None]:
    done = 0

    def advance(work: int) -> None:
        nonlocal done
        done += work
        report(min(done / total, 1.0))

    return advance
