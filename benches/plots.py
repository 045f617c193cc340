"""Draws the pictures in docs/images. Usage: plots.py [FOLDER], with the data sets in EUCLASE_DATA."""

import io
import sys
from pathlib import Path

import numpy as np
from datasets import stocks, tags
from matplotlib.figure import Figure
from PIL import Image

import euclase
from euclase import plot


def save(path, draw, *arguments, width=6.0):
    """Saves one plot with a palette, which makes the file about a third of the size."""
    figure, full = Figure((width, 4.4), layout="compressed"), io.BytesIO()
    draw(*arguments, ax=figure.subplots())
    figure.savefig(full, dpi=120)
    Image.open(full).convert("RGB").quantize(64, Image.Quantize.FASTOCTREE).save(path, optimize=True)


def main(folder=Path(__file__).parents[1] / "docs" / "images"):
    folder, cov = Path(folder), tags(5657)
    model = euclase.compress(cov, ratio=100, method="blocks")
    save(folder / "sorted_matrix.png", plot.sorted_matrix, cov, model, width=5.6)
    save(folder / "cut_losses.png", plot.cut_losses, stocks())
    save(folder / "tradeoff.png", plot.tradeoff, tags(1500))
    index = euclase.DelaunayIndex(np.random.default_rng(0).random((400, 2)))
    save(folder / "crystal.png", plot.crystal, index, [0.5, 0.5], 6, width=5.6)


if __name__ == "__main__":
    main(*sys.argv[1:])
