"""The commands that read and write files. Each docstring is the command's help."""

import dataclasses
import json
import shutil
from typing import Any

import numpy as np

import euclase
from euclase.cli._files import read_array, read_lines, staged

_LABELS_SHOWN = 5


def compress(source: str, output: str, force: bool = False, samples: bool = False, **options: Any) -> None:
    """Compress a covariance, or that of samples, into a model."""
    readers = {"mean": read_array, "labels": read_lines, "groups": read_lines}
    paths = {name: options[name] for name in readers if name in options}
    with staged(output, force, [source, *paths.values()]) as draft:
        options |= {name: readers[name](path) for name, path in paths.items()}
        model = (euclase.compress_samples if samples else euclase.compress)(read_array(source), **options)
        model.save(draft)
    print(model)


def info(source: str, as_json: bool = False) -> None:
    """Check a model, and print its size and loss."""
    model = euclase.load(source)
    labels = model.labels
    if as_json:
        layout = {"variables": model.shape[0], "method": model.method, "block_sizes": list(map(len, model.blocks))}
        print(json.dumps(layout | dataclasses.asdict(model.report) | {"labels": labels}))
        return
    print(model)
    if labels is not None:
        print("labels:", ", ".join([*map(repr, labels[:_LABELS_SHOWN]), *["..."] * (len(labels) > _LABELS_SHOWN)]))


def expand(source: str, output: str, force: bool = False, dtype: str = "float64", progress: bool | None = None) -> None:
    """Write a model's whole matrix as a .npy file."""
    with staged(output, force, [source]) as draft:
        model = euclase.load(source, progress=progress)
        size, needed = model.shape[0], model.shape[0] ** 2 * np.dtype(dtype).itemsize
        # A memory map that meets a full disk kills the process, so look first.
        if (free := shutil.disk_usage(draft.parent).free) < needed:
            raise euclase.LimitError(f"{output!r} needs {needed:,} bytes, and its disk has {free:,} free")
        matrix = np.lib.format.open_memmap(draft, "w+", dtype, model.shape)  # type: ignore[no-untyped-call, unused-ignore]
        model.to_dense(matrix, progress=progress)
        matrix.flush()
        # Windows cannot rename a file while it is mapped.
        del matrix
    print(f"{size:,} x {size:,} {dtype}, {needed:,} bytes")
