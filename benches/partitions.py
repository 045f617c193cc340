"""The loss of the split that `max_block` makes, beside METIS. It needs pymetis, and real data in EUCLASE_DATA."""

import itertools

import datasets
import numpy as np
import pymetis
from scipy import sparse
from tables import table

import euclase


def loss(cov, blocks):
    return 0.5 * (sum(np.linalg.slogdet(cov[np.ix_(block, block)])[1] for block in blocks) - np.linalg.slogdet(cov)[1])


def metis(cov, most, links=24):
    """The fewest METIS parts of at most `most`, on each variable's strongest r²."""
    p = len(cov)
    squares = cov**2 / np.outer(cov.diagonal(), cov.diagonal()) - np.eye(p)
    strong = squares >= np.partition(squares, -links, axis=1)[:, [-links]]
    graph = sparse.csr_array(np.ceil(1e5 * squares).astype(int) * (strong | strong.T))
    for parts in itertools.count(-(-p // most)):
        labels = pymetis.part_graph(parts, pymetis.CSRAdjacency(graph.indptr, graph.indices), eweights=graph.data)[1]
        if np.bincount(labels).max() <= most:
            break
    return [np.flatnonzero(np.equal(labels, label)) for label in set(labels)]


def main():
    small = {"Stocks": datasets.stocks(), "Pixels": datasets.pixels(), "Genes": datasets.genes()}
    small["Tags"] = datasets.tags(1500)
    row = table("Matrix", "`max_block`", "KL of the split", "KL of METIS")
    for (name, cov), most in itertools.product(small.items(), [32, 256]):
        blocks = euclase.compress(cov, ratio=2, method="blocks", max_block=most).blocks
        row(name, most, f"{loss(cov, blocks):.4g}", f"{loss(cov, metis(cov, most)):.4g}")


if __name__ == "__main__":
    main()
