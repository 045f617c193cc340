"""The CPU time of the heavy Dask tasks at their default sizes, on one thread, as a Markdown table."""

import time
import timeit

import numpy as np
from tables import table

import euclase
from euclase.covariance._dask import DEFAULT_MAX_BLOCK, tasks
from euclase.covariance._dask.site import Site

SIDE = 4096


def strips(mean, samples):
    summary = tasks.Summary(np.ones(SIDE), mean, samples, np.finfo(float).eps)
    return [tasks.Strip(tasks.Place(at + np.arange(SIDE), None), summary, np.zeros(SIDE, int)) for at in (0, SIDE)]


def main():
    def show(task, work, repeat=3):
        row(task, f"{min(timeit.repeat(work, timer=time.process_time, number=1, repeat=repeat)):.2g}")

    rng, site = np.random.default_rng(0), Site(None, None, n_jobs=1, on_cluster=False)
    tile = rng.uniform(-0.1, 0.1, (SIDE, SIDE))
    mirror = tile.T.copy()
    row = table("Task", "CPU seconds")
    show("Scan a tile", lambda: tasks.scan(tile, mirror, strips=strips(None, None), strongest=True, site=site))
    of_samples = strips(np.zeros(SIDE), SIDE)
    show("Multiply two tiles", lambda: tasks.multiply([tile, mirror], strips=of_samples, moments=True, site=site))

    # With a second, tiny group, the block is priced as well as encoded.
    p = DEFAULT_MAX_BLOCK + 2
    # Too many factors for a factor model, so that the block takes the general route.
    loadings = rng.standard_normal((p, 1000)) / np.arange(1, 1001) ** 0.5
    cov, groups = loadings @ loadings.T + np.eye(p), np.arange(p) < 2
    show("Price and encode a block", lambda: euclase.compress(cov, ratio=100, groups=groups, n_jobs=1), repeat=1)


if __name__ == "__main__":
    main()
