"""``python -m euclase``."""

from euclase.cli import run

run()
