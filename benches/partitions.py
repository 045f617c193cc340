"""Time and loss of the two partitioning methods, and of `max_block` beside METIS (which needs pymetis)."""

import itertools
import time

import matrices
import numpy as np
import pymetis
from scipy import sparse

import euclase


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def timed(cov, **options):
    start = time.perf_counter()
    return euclase.compress(cov, **options).report, time.perf_counter() - start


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
    small = {"stocks": matrices.stocks(), "pixels": matrices.pixels(), "genes": matrices.genes()}
    small["tags"] = matrices.tags(1500)
    heading("Matrix", "p", "Method", "KL at ratio 100", "One thread", "Two threads")
    for (name, cov), method in itertools.product(
        [*small.items(), ("tags", matrices.tags(5657))], ["blocks", "spectral"]
    ):
        (report, one), (_, two) = (timed(cov, ratio=100, method=method, n_jobs=n_jobs) for n_jobs in (1, 2))
        row(name, len(cov), method, f"{report.kl:.4g}", f"{one:.2g} s", f"{two:.2g} s")
    heading("Matrix", "`max_block`", "KL of the split", "KL of METIS")
    for (name, cov), most in itertools.product(small.items(), [32, 256]):
        blocks = euclase.compress(cov, ratio=2, method="blocks", max_block=most).blocks
        row(name, most, f"{loss(cov, blocks):.4g}", f"{loss(cov, metis(cov, most)):.4g}")


if __name__ == "__main__":
    main()
