"""Both jobs from end to end, on generated data."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

import euclase

_T = TypeVar("_T")


def demo() -> None:
    """Compress a covariance and interpolate in 10 dimensions, on generated data."""
    rng = np.random.default_rng(0)
    _compress(rng)
    print()
    _interpolate(rng)


def _timed(function: Callable[..., _T], *arguments: Any, **options: Any) -> tuple[_T, str]:
    start = time.perf_counter()
    result = function(*arguments, **options)
    return result, f"{1000 * (time.perf_counter() - start):,.1f} ms"


def _show(step: str, duration: str, result: str) -> None:
    print(f"  {step:<18}{duration:>11}   {result}", flush=True)


def _compress(
    rng: np.random.Generator, assets: int = 1000, sectors: int = 30, days: int = 10_000, ratio: int = 50
) -> None:
    loadings = rng.normal(0.0, 0.05, (assets, sectors + 1))
    loadings[:, 0] = rng.uniform(0.3, 0.8, assets)
    loadings[np.arange(assets), rng.integers(1, sectors + 1, assets)] += rng.uniform(0.3, 0.8, assets)
    returns = rng.standard_normal((days, sectors + 1)) @ loadings.T + rng.standard_normal((days, assets))
    cov = np.cov(0.01 * returns, rowvar=False)
    print(f"Covariance of {assets:,} assets over {days:,} days of generated returns, {cov.nbytes:,} bytes")

    for method in ("blocks", "lattice"):
        model, duration = _timed(euclase.compress, cov, ratio=ratio, method=method)
        _show(f"compress, {method}", duration, f"{model.report.nbytes:,} bytes, loses {model.report.kl:.2f} nats")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.euclase")
        _, duration = _timed(model.save, path)
        _show("save", duration, f"{cov.nbytes / path.stat().st_size:.1f} times smaller than the matrix")
        model, duration = _timed(euclase.load, path)
        _show("load", duration, f"keeps {model.report.retained:.1f} nats more than the variances alone")

    weights = np.full(assets, 1 / assets)
    product, duration = _timed(model.matvec, weights)
    risk, truth = np.sqrt(weights @ product), np.sqrt(weights @ cov @ weights)
    _show("portfolio risk", duration, f"{risk:.4%} a day, and {truth:.4%} from the whole matrix")
    draws, duration = _timed(model.sample, 1000, rng)
    _show("sample", duration, f"{len(draws):,} days of returns")
    scores, duration = _timed(model.logpdf, draws)
    _show("score them", duration, f"mean log density {scores.mean():,.1f}")


def _interpolate(rng: np.random.Generator, count: int = 20_000, dimension: int = 10) -> None:
    def truth(x: Any) -> Any:
        return np.sin(x.sum(axis=1) / 3) + x[:, 0] * x[:, 1]

    points, queries = rng.random((count, dimension)), rng.uniform(0.1, 0.9, (1000, dimension))
    print(f"Interpolation of a smooth function from {count:,} generated points in {dimension} dimensions")

    f, duration = _timed(euclase.DelaunayInterpolator, points, truth(points), outside="project")
    _show("index", duration, "no triangulation is built")
    found, duration = _timed(f.index.locate, queries)
    _show("locate", duration, f"{len(queries):,} queries, {found.inside.mean():.0%} of them inside the hull")
    answers, duration = _timed(f, queries)
    error = np.sqrt(np.mean((answers - truth(queries)) ** 2))
    _show("interpolate", duration, f"RMS error {error:.4f}, where the function varies by {truth(queries).std():.4f}")
