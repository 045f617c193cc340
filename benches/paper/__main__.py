"""Runs the experiments of Gu and Yin's crystallization learning. Prints Markdown tables, and saves the pictures."""

import argparse
import io
from pathlib import Path

import numpy as np
import real
import surround
import synthetic
from PIL import Image
from published import TABLE_2

PARTS = ("table", "real", "depth", "surround")


def save(figure, path):
    """As a PNG with a palette, which is a third of the size."""
    figure.savefig(drawn := io.BytesIO(), dpi=90)
    Image.open(drawn).convert("RGB").quantize(64, Image.Quantize.FASTOCTREE).save(path, optimize=True)


def main():
    parser = argparse.ArgumentParser(prog="python benches/paper", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="folder with casp.csv, concrete.csv, parkinsons.csv")
    parser.add_argument("--images", type=Path, default=Path("docs/images"), help="folder for the pictures")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--quick", action="store_true", help="a few small cases, in seconds")
    options = parser.parse_args()
    quick, images = options.quick, options.images
    sizes, repeats = ((200,), 2) if quick else ((200, 500, 1000, 2000), 20)
    images.mkdir(parents=True, exist_ok=True)

    if "table" in options.parts:
        synthetic.table_2([(1, 5, 200), (2, 10, 200)] if quick else list(TABLE_2), repeats)
    if "real" in options.parts:
        save(real.box_plots(options.data, sizes, repeats, repeats // 2), images / "paper-real.png")
    if "depth" in options.parts:
        save(synthetic.choice_of_depth(3, sizes, repeats), images / "paper-depth.png")
    if "surround" in options.parts:
        clouds = np.random.default_rng(0).standard_normal((10 * repeats, surround.POINTS, 2))
        save(surround.neighbours(clouds[0]), images / "paper-neighbours.png")
        save(surround.evenness(clouds), images / "paper-evenness.png")


main()
