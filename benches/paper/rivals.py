"""The paper's estimator and its six rivals. Every Gaussian kernel has the bandwidth 1."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist

from euclase import CrystallizationRegressor

RIVALS = ("5-NN", "10-NN", "k*-NN", "local linear", "kernel", "GP")


def crystallization(depth):
    return CrystallizationRegressor(depth=depth, local_model="linear", metric="euclidean")


def predictions(X, Y, queries):
    """Those of the paper's estimator and then of each rival, of shape (7, m, t), for targets Y of shape (n, t)."""
    model = crystallization(3 if X.shape[1] <= 10 else 2).fit(X, Y)
    explained = model.explain(queries)
    squares = cdist(queries, X, "sqeuclidean")
    order = np.argsort(squares, axis=1)
    kernel = np.exp((squares.min(axis=1, keepdims=True) - squares) / 2)
    return np.array(
        [
            [each.weights[0] @ Y[each.rows] for each in explained],
            Y[order[:, :5]].mean(axis=1),
            Y[order[:, :10]].mean(axis=1),
            [Y[nearest[: len(each.rows)]].mean(axis=0) for nearest, each in zip(order, explained, strict=True)],
            [local_linear(X - query, Y, weights) for query, weights in zip(queries, kernel, strict=True)],
            kernel @ Y / kernel.sum(axis=1, keepdims=True),
            gaussian_process(X, Y, squares),
        ]
    )


def local_linear(offsets, Y, weights):
    design = np.c_[np.ones(len(Y)), offsets] * np.sqrt(weights)[:, None]
    gram = design.T @ design
    # Far from the data only a few rows have any weight, and the slopes need a touch of ridge.
    gram[1:, 1:] += 1e-8 * np.eye(offsets.shape[1])
    return np.linalg.solve(gram, design.T @ (Y * np.sqrt(weights)[:, None]))[0]


def gaussian_process(X, Y, squares):
    """The posterior mean around the mean of Y, with a noise as large as the prior's variance."""
    halves = (X**2).sum(axis=1) / 2
    covariance = np.exp(X @ X.T - halves - halves[:, None]) + np.eye(len(X))
    dual = cho_solve(cho_factor(covariance.T, overwrite_a=True, check_finite=False), Y - Y.mean(axis=0))
    return Y.mean(axis=0) + np.exp(-squares / 2) @ dual
