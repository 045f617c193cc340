"""Fills fuzz/corpus with small real files of every codec. Then, from the root of the repository:

    cargo install --locked cargo-fuzz
    cargo fuzz run --debug-assertions --sanitizer none repaired -- -rss_limit_mb=512 -malloc_limit_mb=256 -timeout=20

The other targets are `raw` and `block`.
"""

import json
from pathlib import Path

import numpy as np

import euclase

CORPUS = Path(__file__).parent / "corpus"
CODECS = ["lattice", "cholesky32", "cholesky64"]


def models():
    rng = np.random.default_rng(0)
    distances = np.abs(np.subtract.outer(np.arange(300), np.arange(300)))
    chain, market = 0.9**distances, 0.5 * 0.9**distances + 0.5
    yield euclase.compress(chain[:20, :20], max_kl=0.01)
    yield euclase.compress(chain[:14, :14], max_kl=1e-7)
    yield euclase.compress(market[:60, :60], max_kl=2)
    yield euclase.compress(market, max_kl=10)
    yield euclase.compress(chain[:6, :6], max_kl=1e-6, method="blocks")
    yield euclase.compress(np.cov(rng.normal(size=(4, 3))) + 1e-12 * np.eye(4), max_kl=1e-8, method="blocks")
    yield euclase.compress(chain[:9, :9], max_kl=2, method="spectral", labels=[*"abcdé", 1, 2, 3, -4], mean=range(9))
    yield euclase.compress_samples(rng.normal(size=(3, 40)), max_kl=0.1, shrinkage=0.3)
    yield euclase.compress_samples(rng.normal(size=(400, 30)) * (np.arange(30) != 7), max_kl=0.1)


def first_block(data):
    """The first block of a file, as the target `block` reads it."""
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:start])
    stream = iter(data[start:][slice(*header["blocks"]["data_offsets"])])

    def varint():
        byte = next(stream)
        return byte if byte < 128 else byte - 128 + 128 * varint()

    codec, size, length = json.loads(header["__metadata__"]["euclase"])["codecs"][varint()], varint(), varint()
    return bytes([CODECS.index(codec)]) + size.to_bytes(2, "little") + bytes(stream)[:length]


if __name__ == "__main__":
    for target in ("raw", "repaired", "block"):
        (CORPUS / target).mkdir(parents=True, exist_ok=True)
    for number, model in enumerate(models()):
        name = f"seed-{number}"
        model.save(CORPUS / "raw" / name)
        model.save(CORPUS / "repaired" / name)
        (CORPUS / "block" / name).write_bytes(first_block((CORPUS / "raw" / name).read_bytes()))
