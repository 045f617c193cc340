"""Answers held to oracles that share nothing with the search: rational arithmetic, Qhull and HiGHS."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import LinearNDInterpolator
from scipy.optimize import linprog

from euclase import DelaunayIndex, DelaunayInterpolator

exactly = np.vectorize(Fraction, otypes=[object])


def pivot(tableau, row, column):
    tableau[row] /= tableau[row, column]
    for other in set(range(len(tableau))) - {row}:
        tableau[other] -= tableau[other, column] * tableau[row]


def nearest_weights(corners, query):
    """The weights of the point of the corners' affine hull that is nearest to the query."""
    edges = corners[1:] - corners[0]
    system = np.c_[edges @ edges.T, edges @ (query - corners[0])]
    for k in range(len(edges)):
        assert system[k, k] > 0, "the vertices are affinely dependent"
        pivot(system, k, k)
    return np.r_[[1 - system[:, -1].sum()], system[:, -1]]


def can_improve(points, face, weights):
    """Whether other weights reach the same point with a lower lift: the simplex method, with Bland's rule."""
    offsets = points - weights @ points[face]
    tableau = exactly(np.zeros((points.shape[1] + 2, len(points) + 1), int))
    tableau[:-2, :-1], tableau[-2], tableau[-1, :-1] = offsets.T, Fraction(1), (offsets**2).sum(axis=1)
    basis = {}
    for column in [*face, *range(len(points))]:
        rows = [row for row in range(len(tableau) - 1) if row not in basis and tableau[row, column] != 0]
        if rows:
            pivot(tableau, rows[0], column)
            basis[rows[0]] = column
    while (tableau[-1, :-1] < 0).any():
        column = np.argmax(tableau[-1, :-1] < 0)
        step, _, row = min((tableau[r, -1] / tableau[r, column], basis[r], r) for r in basis if tableau[r, column] > 0)
        if step > 0:
            return True
        pivot(tableau, row, column)
        basis[row] = column
    return False


def test_the_oracle_rejects_the_wrong_diagonal():
    kite, halves = exactly([(-2, 0), (2, 0), (0, 1), (0, -1)]), exactly([0.5, 0.5])
    assert can_improve(kite, [0, 1], halves)
    assert not can_improve(kite, [2, 3], halves)


@st.composite
def degenerate_cases(draw):
    """Small integer points with repeats, in flats and on spheres, and queries on quarters, inside and outside."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    dimension, count = draw(st.integers(1, 5)), draw(st.integers(1, 24))
    kind = draw(st.sampled_from(["grid", "flat", "sphere"]))
    points = rng.integers(0, draw(st.integers(2, 5)), (count, dimension))
    if kind == "flat":
        rank = rng.integers(1, dimension + 1)
        points = points[:, :rank] @ rng.integers(-2, 3, (rank, dimension))
    if kind == "sphere":
        points = rng.permuted(np.tile(rng.integers(0, 4, dimension), (count, 1)), axis=1) * rng.choice(
            [-1, 1], points.shape
        )
    inner = points[rng.integers(count, size=(4, 4))].mean(axis=1)
    shift = draw(st.sampled_from([0, 1000]))
    return points + shift, np.r_[inner, rng.integers(-8, 17, (2, dimension)) / 4] + shift


@settings(max_examples=200)
@given(degenerate_cases())
def test_degenerate_inputs_in_rational_arithmetic(case):
    found = DelaunayIndex(case[0]).locate(case[1])
    points, queries = exactly(case[0].astype(object)), exactly(case[1])
    for query, vertices, weights, inside, distance in zip(queries, *found, strict=True):
        face = vertices[vertices >= 0]
        expected = nearest_weights(points[face], query)
        assert (expected >= 0).all()
        assert_allclose(weights[: len(face)], expected.astype(float), atol=1e-10)
        gap = query - expected @ points[face]
        assert ((points - query + gap) @ gap <= 0).all(), "a point lies beyond the projection"
        assert inside == (gap @ gap == 0)
        assert distance == pytest.approx(float(gap @ gap) ** 0.5, abs=1e-11)
        assert not can_improve(points, face, expected)


@pytest.mark.parametrize(("dimension", "count"), [(2, 20), (2, 5000), (3, 3000), (4, 1000), (5, 300)])
@pytest.mark.parametrize("clustered", [False, True])
def test_agrees_with_qhull(dimension, count, clustered):
    rng = np.random.default_rng(dimension)
    points, values = rng.random((count, dimension)), rng.random(count)
    if clustered:
        points = points[rng.integers(12, size=count)] + 0.03 * rng.standard_normal(points.shape)
    queries = np.r_[rng.random((3000, dimension)), (points + rng.permutation(points) + rng.permutation(points)) / 3]
    expected = LinearNDInterpolator(points, values)(queries)
    f = DelaunayInterpolator(points, values, outside="project")
    inside = f.index.locate(queries).inside
    assert_array_equal(inside, np.isfinite(expected))
    assert_allclose(f(queries)[inside], expected[inside], atol=1e-9)


def assert_optimal(points, queries, programs):
    """Each answer is the nearest point of the hull, and the first few have no more lift than HiGHS finds."""
    weights = DelaunayIndex(points).weight_matrix(queries)
    reached = weights @ points
    gaps = queries - reached
    assert weights.min() >= 0
    assert_allclose(weights.sum(axis=1), 1, atol=1e-14)
    assert (gaps @ points.T - (gaps * reached).sum(axis=1, keepdims=True)).max() < 1e-10
    for row, point in zip(weights[:programs].toarray(), reached, strict=False):
        lifts, constraints = ((points - point) ** 2).sum(axis=1), np.c_[points - point, np.ones(len(points))].T
        best = linprog(lifts, A_eq=constraints, b_eq=np.eye(len(constraints))[-1], options={"presolve": False})
        assert row @ lifts <= best.fun + 1e-6


@pytest.mark.parametrize(("dimension", "count"), [(8, 30_000), (20, 1000), (70, 400)])
def test_agrees_with_highs(dimension, count):
    rng = np.random.default_rng(dimension)
    points = rng.standard_normal((count, dimension))
    inner = points[rng.integers(count, size=(20, dimension + 1))].mean(axis=1)
    assert_optimal(points, np.r_[inner, 2 * rng.standard_normal((40, dimension))], programs=3)


@pytest.mark.parametrize(("name", "columns"), [("energy", 8), ("airfoil", 5), ("concrete", 8), ("naval", 16)])
def test_real_tables(data, name, columns):
    rng = np.random.default_rng(0)
    table = rng.permutation(np.loadtxt(data / f"regression/{name}.csv", delimiter=",", skiprows=1)[:, :columns])
    table = (table - table.mean(axis=0)) / np.where(table.std(axis=0) > 1e-9, table.std(axis=0), 1)
    points = table[50:1050]
    inner = points[rng.integers(len(points), size=(50, columns + 1))].mean(axis=1)
    assert DelaunayIndex(points).locate(inner).inside.all()
    assert_optimal(points, np.r_[inner, table[:50]], programs=0 if name == "naval" else 5)


def test_agrees_with_scipy_on_varsys_where_the_simplex_is_unique(data):
    table = np.loadtxt(data / "regression/varsys_4d.csv", delimiter=",", skiprows=1)
    queries = np.loadtxt(data / "regression/varsys_4d_queries.csv", delimiter=",", skiprows=1)
    points, lifts = table[:, :4], (table[:, :4] ** 2).sum(axis=1)
    queries = np.r_[queries, np.random.default_rng(0).dirichlet(np.full(len(points), 0.01), 500) @ points]
    theirs, ours = LinearNDInterpolator(points, np.c_[lifts, table[:, 4]]), DelaunayIndex(points)
    expected, weights = theirs(queries), ours.weight_matrix(queries)
    inside = np.isfinite(expected[:, 0])
    assert ours.locate(queries).inside[inside].all()
    # Every Delaunay triangulation interpolates the lifts alike, ties or not.
    assert_allclose((weights @ lifts)[inside], expected[inside, 0], rtol=1e-9)
    unique = 0
    for query in np.flatnonzero(inside):
        face = theirs.tri.simplices[theirs.tri.find_simplex(queries[query])]
        plane = np.linalg.lstsq(np.c_[points[face], np.ones(5)], lifts[face], rcond=None)[0]
        if (abs(lifts - points @ plane[:4] - plane[4]) < 1e-9 * lifts.max()).sum() == 5:
            unique += 1
            assert (weights[[query]] @ table[:, 4])[0] == pytest.approx(expected[query, 1], rel=1e-9)
    assert unique > 0
