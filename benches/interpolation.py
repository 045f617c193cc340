"""Times of Delaunay interpolation beside SciPy's Qhull and HiGHS, as Markdown tables.

Usage: interpolation.py [high] [low] [calls] [shapes] [threads]

Set EUCLASE_SIMD=avx2 to time that path. The real tables are read from EUCLASE_DATA, and left out without it.
"""

import sys
import warnings

import numpy as np
import threadpoolctl
from datasets import FOLDER
from scipy.interpolate import LinearNDInterpolator
from scipy.optimize import linprog
from tables import duration, seconds, table

import euclase

rng = np.random.default_rng(0)


def show(title, header, rows):
    print(f"\n{title}")
    row = table(*header)
    for cells in rows:
        row(*cells)


def mixtures(points, count):
    """Random mixtures of d + 1 points, which are all inside the hull."""
    picked = points[rng.integers(len(points), size=(count, points.shape[1] + 1))]
    return np.einsum("qk,qkd->qd", rng.dirichlet(np.ones(picked.shape[1]), count), picked)


def ours(points, queries, n_jobs=1):
    return euclase.DelaunayInterpolator(points, points[:, 0], n_jobs=n_jobs)(queries)


def qhull(points, queries):
    return LinearNDInterpolator(points, points[:, 0])(queries)


def highs(points, queries):
    for query in queries:
        constraints = np.c_[points - query, np.ones(len(points))].T
        lifts, target = ((points - query) ** 2).sum(axis=1), np.eye(len(constraints))[-1]
        linprog(lifts, A_eq=constraints, b_eq=target, method="highs-ds", options={"presolve": False})


def high():
    def row(d, n):
        points = rng.random((n, d))
        queries = mixtures(points, 2000 if d <= 20 else 300)
        mine, theirs = seconds(ours, points, queries) / len(queries), seconds(highs, points, queries[:5]) / 5
        return d, n, duration(mine), duration(theirs), round(theirs / mine)

    sizes = [(5, 2000), (10, 2000), (10, 100_000), (20, 2000), (32, 8000), (50, 2000), (64, 8000)]
    header = ["d", "Points", "euclase", "HiGHS", "Times as fast"]
    show("A query, with its share of building the index:", header, (row(*size) for size in sizes))


def low():
    def row(d, n, m):
        points, queries = rng.random((n, d)), rng.random((m, d))
        mine, theirs = seconds(ours, points, queries), seconds(qhull, points, queries)
        return d, n, m, duration(mine), duration(theirs), f"{theirs / mine:.1f}"

    sizes = [(2, 100_000, 100_000), (2, 2000, 200_000), (2, 2000, 1_000_000), (3, 20_000, 50_000)]
    sizes += [(4, 2000, 100_000), (5, 2000, 10_000)]
    header = ["d", "Points", "Queries", "euclase", "SciPy", "Times as fast"]
    show("The whole job:", header, (row(*size) for size in sizes))


def calls():
    points, queries = rng.random((10_000, 2)), rng.uniform(0.05, 0.95, (10_000, 2))

    def row(name, values, work, count):
        both = euclase.DelaunayInterpolator(points, values, n_jobs=1), LinearNDInterpolator(points, values)
        return name, *(duration(seconds(work, f) / count) for f in both)

    weights = seconds(euclase.DelaunayIndex(points, n_jobs=1).weight_matrix, queries) / len(queries)
    rows = [
        row("One query a call", points[:, 0], lambda f: [f(query) for query in queries[:2000]], 2000),
        row("Values of 1,000 columns", rng.random((len(points), 1000)), lambda f: f(queries), len(queries)),
        ("`weight_matrix`", duration(weights), ""),
    ]
    show("A query among 10,000 points of the plane, once built:", ["Use", "euclase", "SciPy"], rows)


def point_sets():
    """Names, points, and how many queries to time."""
    for d, n in [(3, 100_000), (10, 20_000)]:
        yield "20 tight clusters", rng.random((20, d))[rng.integers(20, size=n)] + rng.normal(0, 0.01, (n, d)), 2000
    for d, side in [(2, 300), (8, 3)]:
        yield "Grid", np.indices([side] * d, float).reshape(d, -1).T, 100_000 if d == 2 else 1000
    yield "Flat, of rank 10", rng.random((5000, 10)) @ rng.standard_normal((10, 50)), 1000
    sphere = rng.standard_normal((5000, 6))
    yield "Sphere", sphere / np.linalg.norm(sphere, axis=1, keepdims=True), 300
    for name, columns in [("casp", 9), ("naval", 16)] if FOLDER.is_dir() else []:
        rows = np.loadtxt(FOLDER / "regression" / f"{name}.csv", delimiter=",", skiprows=1)[:, :columns]
        yield f"`{name}`, standardised", (rows - rows.mean(axis=0)) / np.maximum(rows.std(axis=0), 1e-3), 300
    for d, n, m in [(3, 1_000_000, 100_000), (10, 1_000_000, 200), (200, 5000, 10)]:
        yield "Uniform", rng.random((n, d)), m


def shapes():
    def row(name, points, count):
        index, inside = euclase.DelaunayIndex(points, n_jobs=1), mixtures(points, count)
        rays = rng.standard_normal(inside.shape)
        radius = np.linalg.norm(points - points.mean(axis=0), axis=1).max()
        outside = points.mean(axis=0) + 1.1 * radius * rays / np.linalg.norm(rays, axis=1, keepdims=True)
        times = [seconds(euclase.DelaunayIndex, points, False, 1)]
        times += [seconds(index.locate, queries) / count for queries in (inside, outside)]
        return name, points.shape[1], len(points), count, *map(duration, times)

    header = ["Points", "d", "n", "Queries", "Index", "A query inside", "A query outside"]
    show("`locate` on other points:", header, (row(*case) for case in point_sets()))


def threads():
    def row(d, n, m):
        points = rng.random((n, d))
        queries = mixtures(points, m)
        one, two = (seconds(ours, points, queries, n_jobs) for n_jobs in (1, 2))
        return d, n, m, duration(one), duration(two), f"{one / two:.2f}"

    sizes = [(2, 100_000, 1_000_000), (3, 100_000, 200_000), (10, 2000, 20_000), (10, 100_000, 2000), (50, 2000, 1000)]
    header = ["d", "Points", "Queries", "One thread", "Two", "Gain"]
    show("The whole job on two threads:", header, (row(*size) for size in sizes))


if __name__ == "__main__":
    warnings.simplefilter("ignore", euclase.OutsideHullWarning)
    parts = {part.__name__: part for part in (high, low, calls, shapes, threads)}
    with threadpoolctl.threadpool_limits(1, "blas"):
        for name in sys.argv[1:] or parts:
            parts[name]()
