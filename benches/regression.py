"""The regressor's time and error beside scikit-learn's, as Markdown tables.

Usage: regression.py [speed] [error] [crystal], with the real tables in EUCLASE_DATA.
"""

import os
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tables import table
from threadpoolctl import threadpool_limits

from euclase import CrystallizationRegressor, DelaunayIndex

# The number of feature columns of each table. Its last column is the target.
TABLES = {"airfoil": 5, "casp": 9, "concrete": 8, "energy": 8, "naval": 16, "parkinsons": 16, "power_plant": 4}


def tuned_neighbours():
    grid = {"n_neighbors": [1, 2, 3, 5, 8, 12, 20, 30], "weights": ["uniform", "distance"]}
    return make_pipeline(StandardScaler(), GridSearchCV(KNeighborsRegressor(), grid))


RIVALS = {
    "Tuned k-NN": tuned_neighbours,
    "Forest": partial(RandomForestRegressor, random_state=0),
    "Boosted trees": HistGradientBoostingRegressor,
}


def timed(work, *arguments):
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def speed():
    """A noisy function of two features, on 2,000 rows."""
    table("Model", "d", "Threads", "fit", "predict, 1 row", "predict, 100,000 rows", "MSE")
    for d in (2, 20, 100):
        rng = np.random.default_rng(0)
        X = rng.standard_normal((102_000, d))
        y = np.sin(2 * X[:, 0]) + X[:, 0] * X[:, 1] + 0.1 * rng.standard_normal(len(X))
        models = [("euclase", CrystallizationRegressor(), threads) for threads in (1, 2)]
        for name, model, threads in [*models, ("Forest", RIVALS["Forest"](), 1)]:
            with threadpool_limits({"euclase": threads, "blas": 1}):
                fit = timed(model.fit, X[:2000], y[:2000])[1]
                one = np.median([timed(model.predict, row[None])[1] for row in X[-50:]])
                predicted, many = timed(model.predict, X[2000:])
            figures = f"{fit:.2f} s | {one * 1e3:.2f} ms | {many:.1f} s | {np.mean((predicted - y[2000:]) ** 2):.3f}"
            print(f"| {name} | {d} | {threads} | {figures} |", flush=True)


def error():
    """Our test error over each rival's, on three splits with up to 700 rows to fit and 500 to test."""
    table("Table", *RIVALS, "Within 1.96 std")
    for name, d in TABLES.items():
        rows = np.loadtxt(Path(os.environ["EUCLASE_DATA"]) / "regression" / f"{name}.csv", delimiter=",", skiprows=1)
        rng, errors, covered = np.random.default_rng(0), [], []
        for _ in range(3):
            train, test = np.split(rng.permutation(rows)[:1200], [min(700, 2 * len(rows) // 3)])
            ours, std = CrystallizationRegressor().fit(train[:, :d], train[:, -1]).predict(test[:, :d], return_std=True)
            theirs = [make().fit(train[:, :d], train[:, -1]).predict(test[:, :d]) for make in RIVALS.values()]
            errors.append(((np.array([ours, *theirs]) - test[:, -1]) ** 2).mean(axis=1))
            covered.append(abs(ours - test[:, -1]) <= 1.96 * std)
        ours, *theirs = np.mean(errors, axis=0)
        print(f"| {name} |", *(f"{ours / each:.2g} |" for each in theirs), f"{np.mean(covered):.1%} |", flush=True)


def crystal():
    """Uniform points, and queries that are mixtures of d + 1 of them. One thread."""
    table("d", "n", "Depth", "Simplices", "Time for a crystal")
    for d, n, depth in [(2, 100_000, 5), (5, 2000, 4), (10, 2000, 3), (10, 100_000, 3), (20, 2000, 2), (50, 2000, 2)]:
        rng = np.random.default_rng(0)
        points = rng.random((n, d))
        queries = np.einsum("qk,qkd->qd", rng.dirichlet(np.ones(d + 1), 200), rng.choice(points, (200, d + 1)))
        crystals, seconds = timed(DelaunayIndex(points, n_jobs=1).crystallize, queries, depth)
        size = np.mean([len(each.steps) for each in crystals])
        print(f"| {d} | {n:,} | {depth} | {size:,.0f} | {seconds / len(queries) * 1e3:.2g} ms |", flush=True)


if __name__ == "__main__":
    parts = {"crystal": crystal, "error": error, "speed": speed}
    for part in sys.argv[1:] or parts:
        parts[part]()
