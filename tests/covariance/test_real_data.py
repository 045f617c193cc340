"""Stocks, images, genes and tags."""

import gzip
from collections import Counter
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import euclase

from .oracles import check_promises, shrunk


def test_stock_returns(data, method):
    returns = np.log(pd.read_csv(data / "dense" / "sp500_close.csv.gz")).diff().dropna()
    cov = returns.cov()
    model = euclase.compress(cov, ratio=30, method=method)
    assert model.labels == list(returns.columns)
    check_promises(model, cov.to_numpy(), ratio=30)


def test_the_lattice_keeps_the_risk_of_the_market(data):
    cov = np.log(pd.read_csv(data / "dense" / "sp500_close.csv.gz")).diff().cov().to_numpy()
    weights = np.ones(len(cov))
    assert weights @ euclase.compress(cov, ratio=100) @ weights == pytest.approx(weights @ cov @ weights, rel=0.15)


def test_images(data):
    X = pd.read_csv(data / "dense" / "fashion_mnist_test.csv.gz", dtype=np.uint8).to_numpy()
    model = euclase.compress_samples(X, max_kl=5)
    assert model.kl(np.cov(X, rowvar=False)) == pytest.approx(model.report.kl)
    assert model.mahalanobis(X).mean() == pytest.approx(784, rel=0.02)


def test_all_the_genes_take_the_low_rank_route(data):
    X = np.loadtxt(data / "dense" / "leukemia.csv.gz", delimiter=",", skiprows=1)
    model, some = euclase.compress_samples(X, ratio=500), range(0, 12_625, 50)
    assert model.report.ratio >= 500
    assert model.report.kl < 0.05
    truth = shrunk(np.cov(X[:, some], rowvar=False), model.report.shrinkage)
    assert euclase.compress(model.submatrix(some), max_kl=1e-6).kl(truth) < model.report.kl


def test_sparse_tags(data, method):
    with gzip.open(data / "tags" / "stackoverflow.txt.gz", "rt", encoding="utf-8") as lines:
        posts = [line.split() for line in islice(lines, 10_000)]
    tags = {tag: k for k, (tag, _) in enumerate(Counter(tag for post in posts for tag in post).most_common(400))}
    places = np.array([(row, tags[tag]) for row, post in enumerate(posts) for tag in post if tag in tags])
    X = sparse.csr_array((np.ones(len(places)), tuple(places.T)), (len(posts), 400))
    model = euclase.compress_samples(X, ratio=50, labels=list(tags), method=method)
    assert model.kl(np.cov(X.toarray(), rowvar=False)) == pytest.approx(model.report.kl)
    assert model.condition(["django"], [1])[0][tags["python"]] > 5 * model.mean[tags["python"]]
