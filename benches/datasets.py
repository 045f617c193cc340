"""Real data for the covariance benchmarks, from the folder that EUCLASE_DATA names."""

import gzip
import os
from pathlib import Path

import numpy as np
from scipy import sparse

FOLDER = Path(os.environ.get("EUCLASE_DATA", "../shared/data"))


def dense(name):
    """The samples in dense/NAME.csv.gz."""
    return np.loadtxt(FOLDER / "dense" / f"{name}.csv.gz", delimiter=",", skiprows=1)


def stack_overflow(most_frequent=None):
    """Questions by tags, as zeros and ones. Tags are in alphabetical order."""
    with gzip.open(FOLDER / "tags" / "stackoverflow.txt.gz", "rt", encoding="utf-8") as questions:
        pairs = [(row, tag) for row, question in enumerate(questions) for tag in set(question.split())]
    numbers = {tag: number for number, tag in enumerate(sorted({tag for _, tag in pairs}))}
    samples = sparse.csr_array((np.ones(len(pairs)), tuple(np.transpose([(row, numbers[tag]) for row, tag in pairs]))))
    by_frequency = np.argsort(-samples.sum(axis=0), kind="stable")
    return samples[:, np.sort(by_frequency[:most_frequent])]


def covariance(samples, shrinkage=0.0):
    """The sample covariance, with its correlations scaled by 1 − shrinkage."""
    n, mean = samples.shape[0], samples.mean(axis=0)
    products = (samples.T @ samples).toarray() - n * np.outer(mean, mean) if sparse.issparse(samples) else None
    cov = np.cov(samples.T) if products is None else products / (n - 1)
    return np.where(np.eye(len(cov), dtype=bool), cov, (1 - shrinkage) * cov)


def stocks():
    """Daily log returns of 452 stocks."""
    return covariance(np.diff(np.log(dense("sp500_close")), axis=0))


def pixels():
    """The 784 pixels of Fashion-MNIST."""
    return covariance(dense("fashion_mnist_test"))


def genes(shrinkage=0.2):
    """1,500 genes in 128 patients."""
    return covariance(dense("leukemia")[:, :1500], shrinkage)


def field(p):
    """A Matérn-3/2 field of range 0.2 at random sites in the unit square."""
    sites = np.random.default_rng(0).random((p, 2)) @ [1, 1j]
    reach = abs(sites[:, None] - sites) / 0.2
    return (1 + reach) * np.exp(-reach)


def tags(p):
    """The covariance of the p most frequent tags."""
    return covariance(stack_overflow(p), 0.001)
