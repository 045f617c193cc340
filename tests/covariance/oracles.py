"""Matrices to compress, and the promises of a model in dense arithmetic."""

import pickle
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from scipy import linalg

EPS = np.finfo(float).eps


def market(p, seed=0):
    """A market, sectors of about 12 and noise of full rank, in uneven units and a random order."""
    rng = np.random.default_rng(seed)
    sectors = rng.integers(p // 12 + 1, size=p)
    loadings = np.c_[rng.uniform(0.2, 0.6, p), np.eye(p // 12 + 1)[sectors] * rng.uniform(0.3, 1.2, (p, 1))]
    loadings = np.c_[loadings, 0.4 * rng.normal(size=(p, p)) / np.sqrt(p)]
    return scaled(loadings @ loadings.T + np.diag(rng.uniform(0.3, 1, p)), rng.lognormal(size=p))


def factor_model(p, k, seed=0):
    """Exactly k factors and a diagonal."""
    rng = np.random.default_rng(seed)
    loadings = rng.normal(size=(p, k)) * np.geomspace(1, 0.2, k)
    return scaled(loadings @ loadings.T + np.diag(rng.uniform(0.1, 2, p)), rng.lognormal(size=p))


def chain(p, correlation=0.9):
    return linalg.toeplitz(correlation ** np.arange(p))


def draws(n, p, seed=0):
    """Samples of `market`, with a mean."""
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, p)) @ np.linalg.cholesky(market(p, seed)).T + rng.normal(size=p)


def scaled(matrix, scales):
    return (matrix + matrix.T) / 2 * np.outer(scales, scales)


def shrunk(cov, shrinkage):
    return np.where(np.eye(len(cov), dtype=bool), cov, (1 - shrinkage) * cov)


def variance_ratios(cov, model):
    """The stationary values of xᵀ·model·x / xᵀ·cov·x, rising."""
    roots = [np.linalg.cholesky(scaled(matrix, np.diag(cov) ** -0.5)) for matrix in (cov, model)]
    return linalg.svdvals(linalg.solve_triangular(*roots, lower=True))[::-1] ** 2


def kl(cov, model):
    ratios = variance_ratios(cov, model)
    return max(0.5 * np.sum(1 / ratios - 1 + np.log(ratios)), 0)


def same_file(*models):
    return len({pickle.dumps(model) for model in models}) == 1


def check_promises(model, cov, *, ratio=None, max_bytes=None, max_kl=None):
    """Holds `model` to all that compression promises for `cov` under the budget."""
    p, report, dense = len(cov), model.report, model.to_dense()
    assert report.ratio == pytest.approx(8 * p * p / report.nbytes)
    assert ratio is None or report.ratio >= ratio
    assert max_bytes is None or report.nbytes <= max_bytes
    assert max_kl is None or report.kl <= max_kl
    assert 0 <= report.discarded <= 1
    assert np.array_equal(dense, dense.T)
    assert np.array_equal(np.diag(dense), model.diagonal())
    assert np.array_equal(model.diagonal(), np.diag(cov))
    np.testing.assert_allclose(np.diag(model @ np.eye(p)), np.diag(cov), rtol=1e-9)

    assert sorted(np.concatenate(model.blocks)) == list(range(p))
    between = np.ones((p, p), bool)
    for block in model.blocks:
        between[np.ix_(block, block)] = False
    assert not dense[between].any()

    varying = np.ix_(*[np.diag(cov) > 0] * 2)
    truth, dense = shrunk(cov, report.shrinkage)[varying], dense[varying]
    spectrum = np.linalg.eigvalsh(scaled(truth, np.diag(truth) ** -0.5))
    loss, ratios = kl(truth, dense), variance_ratios(truth, dense)
    # Rounding the matrix moves its least eigenvalue by this share, in the model and in the oracle alike.
    noise = 20 * EPS * spectrum[-1] / spectrum[0]
    tolerance = 1e-6 * loss + 1e-11 * p + noise * (1 + np.sqrt(loss))
    assert report.retained == pytest.approx(-0.5 * np.log(spectrum).sum() - loss, abs=2 * tolerance, rel=1e-9)
    if report.kl is not None:
        assert report.kl == pytest.approx(loss, abs=tolerance)
        low, high = report.variance_range
        assert ratios[0] * (1 - 1e-6 - noise) <= low <= ratios[0] * (1.1 + noise)
        assert ratios[-1] * (0.9 - noise) <= high <= ratios[-1] * (1 + 1e-6 + noise)


def python(code, *arguments):
    """Starts `code` in another interpreter."""
    code = "import os, signal, sys, time, numpy as np, euclase\n" + textwrap.dedent(code)
    return subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)], stdout=subprocess.PIPE, text=True)


def output(code, *arguments):
    """What `code` prints in another interpreter."""
    with python(code, *arguments) as process:
        try:
            printed = process.communicate(timeout=120)[0]
        finally:
            process.kill()
    assert process.returncode == 0
    return printed.strip()
