"""The covariance job beside SciPy on the dense matrix, as Markdown tables.

Usage: python benches/covariance.py [loss] [compress] [use]

It reads real data from EUCLASE_DATA. Times are the best of a few, on one thread unless a column says otherwise.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import datasets
import numpy as np
import threadpoolctl
from scipy import linalg, stats
from tables import duration, seconds, table

import euclase

METHODS = ["lattice", "blocks", "spectral"]


def loss():
    matrices = {
        "Stocks": datasets.stocks(),
        "Pixels": datasets.pixels(),
        "Genes": datasets.genes(),
        "Genes, nearly singular": datasets.genes(0.001),
        "Field": datasets.field(1500),
        "Tags": datasets.tags(1500),
        "More tags": datasets.tags(5657),
    }
    row = table("Matrix", "p", "Ratio", *METHODS)
    for name, cov in matrices.items():
        for ratio in (30, 100) if len(cov) < 5000 else (100, 1000):
            losses = (euclase.compress(cov, ratio=ratio, method=method).report.kl for method in METHODS)
            row(name, f"{len(cov):,}", f"{ratio:,}", *(f"{kl:.3g}" for kl in losses))


def compress():
    row = table("p", "Budget", "Method", "Time", "In Choleskys", "Two threads over one")
    cases = {
        50: [("ratio", 10, METHODS)],
        500: [("ratio", 30, METHODS)],
        5657: [
            ("ratio", 4, METHODS[:1]),
            ("ratio", 100, METHODS),
            ("ratio", 3000, METHODS[:1]),
            ("max_kl", 1, METHODS[:1]),
        ],
        12_000: [("ratio", 1000, METHODS[:1])],
    }
    for p, budgets in cases.items():
        cov = datasets.tags(p)
        cholesky = seconds(partial(linalg.cholesky, cov, lower=True, check_finite=False))
        for kind, amount, methods in budgets:
            for method in methods:
                work = partial(euclase.compress, cov, method=method, **{kind: amount})
                one, two = (seconds(partial(work, n_jobs=threads)) for threads in (1, 2))
                row(f"{p:,}", f"`{kind}={amount}`", method, duration(one), f"{one / cholesky:.1f}", f"{one / two:.2f}")


def operations(cov, root, folder):
    """For each operation, the dense way and the model's."""
    p = len(cov)
    x, given = np.random.default_rng(0).standard_normal((1000, p)), np.arange(10) * (p // 10)
    normal = stats.multivariate_normal(cov=stats.Covariance.from_cholesky(root))
    solve = partial(linalg.cho_solve, (root, True), check_finite=False)
    np.save(folder / "cov.npy", cov)

    def condition():
        gains = linalg.solve_triangular(linalg.cholesky(cov[np.ix_(given, given)], lower=True), cov[given], lower=True)
        return x[0, :10] @ gains, np.diag(cov) - (gains**2).sum(axis=0)

    return {
        "File to first solve": (
            lambda: linalg.cho_solve(linalg.cho_factor(np.load(folder / "cov.npy")), x[0]),
            lambda _: euclase.load(folder / "model").solve(x[0]),
        ),
        "`logpdf`, one vector": (lambda: normal.logpdf(x[0]), lambda model: model.logpdf(x[0])),
        "`solve`, one vector": (lambda: solve(x[0]), lambda model: model.solve(x[0])),
        "`@`, one vector": (lambda: cov @ x[0], lambda model: model @ x[0]),
        "`logpdf`, 1,000": (lambda: normal.logpdf(x), lambda model: model.logpdf(x)),
        "`solve`, 1,000": (lambda: solve(x.T), lambda model: model.solve(x.T)),
        "`@`, 1,000": (lambda: x @ cov, lambda model: x @ model),
        "`sample`, 1,000": (lambda: normal.rvs(1000), lambda model: model.sample(1000)),
        "`condition` on 10": (condition, lambda model: model.condition(given, x[0, :10])),
    }


def use():
    columns, cases = {}, [(500, 30), (5657, 100), (5657, 1000)]
    for p, ratio in cases:
        cov = datasets.tags(p)
        model = euclase.compress(cov, ratio=ratio)
        with tempfile.TemporaryDirectory() as folder:
            model.save(Path(folder) / "model")
            for name, (dense, ours) in operations(cov, linalg.cholesky(cov, lower=True), Path(folder)).items():
                time = seconds(partial(ours, model))
                columns.setdefault(name, []).append(f"{duration(time)} ({seconds(dense) / time:.2g}×)")
    row = table("Operation", *(f"p = {p:,}, ratio {ratio:,}" for p, ratio in cases))
    for name, cells in columns.items():
        row(name, *cells)


if __name__ == "__main__":
    threadpoolctl.threadpool_limits(1)
    for part in sys.argv[1:] or ["loss", "compress", "use"]:
        {"loss": loss, "compress": compress, "use": use}[part]()
