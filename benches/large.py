"""Time, peak anonymous memory and loss on inputs of gigabytes. Linux only.

Usage: python benches/large.py CASE [FOLDER]

CASE is one of the names in `CASES`. The generated matrix takes 20 GB in FOLDER, and is kept for the next run.
The tag cases read tags/stackoverflow.txt.gz under EUCLASE_DATA.
"""

import re
import sys
import threading
import time
from functools import partial
from pathlib import Path

import datasets
import numpy as np
from scipy import sparse

import euclase


def stack_overflow(_folder):
    return datasets.stack_overflow()


def market(folder, p=50_000):
    """A .npy file: 20 factors, 500 sectors, a field along a line, and noise, with the variables in random order."""
    path = Path(folder) / f"market-{p}.npy"
    if not path.exists():
        rng = np.random.default_rng(0)
        loadings = rng.standard_normal((p, 20)) * np.geomspace(0.6, 0.05, 20)
        sector, place, noise = rng.integers(500, size=p), rng.random(p) * p / 50, rng.uniform(0.3, 1, p)
        with open(partial_path := path.with_suffix(".part"), "wb") as file:
            np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (p, p)})
            for rows in np.array_split(np.arange(p), p // 100):
                strip = loadings[rows] @ loadings.T + 0.3 * (sector[rows, None] == sector)
                strip += 0.5 * np.maximum(1 - abs(place[rows, None] - place), 0) ** 2
                strip[np.arange(len(rows)), rows] += noise[rows]
                file.write(strip.data)
        partial_path.rename(path)
    return path


def topics(_folder, n=1_000_000, p=200_000):
    """Items with five tags each: four from one of 2,000 topics, and one from anywhere. Popular tags recur."""
    rng = np.random.default_rng(0)
    own = rng.integers(2000, size=(n, 1)) * (p // 2000) + (p // 2000 * rng.random((n, 4)) ** 2).astype(int)
    tags = rng.permutation(p)[np.c_[own, (p * rng.random(n) ** 4).astype(int)]]
    return sparse.csr_array((np.ones(tags.size), (np.repeat(np.arange(n), 5), tags.ravel()))).sign()


CASES = {
    "tags": (stack_overflow, partial(euclase.compress_samples, ratio=1000)),
    "tags-on-disk": (stack_overflow, partial(euclase.compress_samples, ratio=1000, memory_limit="2GB")),
    "market-small": (partial(market, p=5657), partial(euclase.compress, ratio=1000)),
    "market-on-disk": (market, partial(euclase.compress, ratio=1000, memory_limit="4GB")),
    "market-in-blocks": (market, partial(euclase.compress, ratio=1000, memory_limit="4GB", max_block=4096)),
    "topics-in-blocks": (topics, partial(euclase.compress_samples, ratio=10_000, max_block=2048)),
}


def anonymous_bytes():
    return 1024 * int(re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def main(case, folder="/var/tmp"):
    make, compress = CASES[case]
    source, peak, done = make(folder), [0], threading.Event()

    def watch():
        while not done.wait(0.02):
            peak[0] = max(peak[0], anonymous_bytes())

    threading.Thread(target=watch, daemon=True).start()
    start, busy = time.perf_counter(), time.process_time()
    model = compress(source)
    seconds, busy = time.perf_counter() - start, time.process_time() - busy
    done.set()
    print(f"{case}: {seconds:.1f} s ({busy:.1f} s of processor time), peak {peak[0] / 1e6:,.0f} MB", model, sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
