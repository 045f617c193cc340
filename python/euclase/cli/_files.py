"""Reading the inputs, and writing an output without harm to what is there."""

import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from euclase._core import InputError

# For each other kind of file, Python that reads it.
_READERS = {
    ".csv": "numpy.loadtxt(path, delimiter=',')",
    ".tsv": "numpy.loadtxt(path)",
    ".txt": "numpy.loadtxt(path)",
    ".npz": "numpy.load(path)[name]",
    ".parquet": "pandas.read_parquet(path)",
    ".xlsx": "pandas.read_excel(path)",
    ".mat": "scipy.io.loadmat(path)[name]",
    ".h5": "h5py.File(path)[name]",
    ".hdf5": "h5py.File(path)[name]",
}


def read_array(path: str) -> Any:
    """A memory map of a ``.npy`` file, or the array in a SciPy sparse ``.npz`` file, whatever its name."""
    with open(path, "rb") as file:
        zipped = file.read(2) == b"PK"
    try:
        if not zipped:
            return np.lib.format.open_memmap(path, "r")  # type: ignore[no-untyped-call, unused-ignore]
        from scipy import sparse

        with open(path, "rb") as file:
            array = sparse.load_npz(file)
        if array.format in ("csr", "csc", "bsr"):
            # SciPy trusts these formats' indices, and writes out of bounds on a bad one.
            array.check_format(full_check=True)
    except (ValueError, KeyError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error) as error:
        reader = _READERS.get(Path(path).suffix.lower(), "array")
        raise InputError(
            f"{path!r} is neither a whole .npy file of numbers nor a SciPy sparse .npz file: "
            f"convert it in Python with numpy.save('input.npy', {reader})"
        ) from error
    return array


def read_lines(path: str) -> list[str]:
    """The lines of a text file, without the spaces around them or the empty ones at the end."""
    try:
        lines = [line.strip() for line in Path(path).read_text(encoding="utf-8-sig").rstrip().split("\n")]
    except UnicodeDecodeError as error:
        raise InputError(f"{path!r} is not UTF-8 text: write one entry a line, in that encoding") from error
    if "" in lines:
        raise InputError(f"line {lines.index('') + 1} of {path!r} is empty: write one entry a line")
    return lines


@contextmanager
def staged(output: str, force: bool, inputs: Sequence[str]) -> Iterator[Path]:
    """A path to write to, which becomes `output` in one step if the block succeeds. A link is followed."""
    target = Path(os.path.realpath(output))

    def check() -> None:
        if target.exists() and any(target.samefile(path) for path in inputs):
            raise InputError(f"{output!r} is also an input: choose another output")
        if os.path.lexists(target) and not target.is_file():
            raise InputError(f"{output!r} is not a regular file: choose another output")
        if (os.path.lexists(output) or target.exists()) and not force:
            raise InputError(f"{output!r} exists: pass --force to replace it")

    check()
    if not target.parent.is_dir():
        raise InputError(f"the folder of {output!r} does not exist")
    with tempfile.TemporaryDirectory(prefix=".euclase-", dir=target.parent, ignore_cleanup_errors=True) as folder:
        draft = Path(folder, target.name)
        yield draft
        # The work may have taken hours, in which something else could have taken the name.
        check()
        draft.replace(target)
