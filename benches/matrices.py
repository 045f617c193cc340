"""Real covariance matrices for the benchmarks, from the folder EUCLASE_DATA."""

import gzip
import os
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

DATA = Path(os.environ.get("EUCLASE_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))


def shrunk(cov, shrinkage):
    variances = cov.diagonal().copy()
    cov *= 1 - shrinkage
    np.fill_diagonal(cov, variances)
    return cov


def columns(name):
    return np.loadtxt(DATA / "dense" / f"{name}.csv.gz", delimiter=",", skiprows=1, unpack=True)


def stocks():
    """Daily log returns of 452 stocks."""
    return np.cov(np.diff(np.log(columns("sp500_close"))))


def pixels():
    """The 784 pixels of Fashion-MNIST."""
    return np.cov(columns("fashion_mnist_test"))


def genes():
    """1,500 genes in 128 patients."""
    return shrunk(np.cov(columns("leukemia")[:1500]), 0.2)


def tags(p):
    """Whether a Stack Overflow question has each of the `p` commonest tags."""
    with gzip.open(DATA / "tags" / "stackoverflow.txt.gz", "rt", encoding="utf-8") as questions:
        present = CountVectorizer(analyzer=str.split, binary=True, max_features=p, dtype=float).fit_transform(questions)
    cov = (present.T @ present).toarray() / present.shape[0]
    cov -= np.outer(cov.diagonal(), cov.diagonal())
    return shrunk(cov, 0.001)
