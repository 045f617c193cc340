"""Files that a release has saved open for ever. Never write these files, or their answers, again."""

import json
from pathlib import Path

import numpy as np
import pytest

import euclase

FOLDER = Path(__file__).parent
ANSWERS = json.loads((FOLDER / "answers.json").read_text(encoding="utf-8"))


def scattered(p, columns):
    """Numbers in [0, 1) that depend on no random generator."""
    return (np.arange(1, p + 1)[:, None] * np.sqrt([2, 3, 5, 7][:columns])) % 1


def field(p, reach, nugget):
    sites = scattered(p, 2)
    squared = ((sites[:, None] - sites) ** 2).sum(axis=2)
    return 0.4 + 1 / (1 + squared / reach**2) + nugget * np.eye(p)


def factors(p):
    loadings = scattered(p, 4) - 0.3
    return loadings[:, :3] @ loadings[:, :3].T + np.diag(loadings[:, 3] + 0.5)


ORIGINALS = {
    "lattice-1": lambda: field(300, 0.1, 0.3),
    "lattice-fine-1": lambda: field(200, 0.3, 1e-9),
    "lattice-bands-1": lambda: field(3100, 0.01, 0.6),
    "lattice-factors-1": lambda: factors(120),
    "cholesky32-1": lambda: np.pad(field(39, 0.2, 0.1), (0, 1)),
    "cholesky64-1": lambda: field(24, 4.0, 1e-12),
}


def answers(model):
    x = scattered(model.shape[0], 1)[:, 0] - 0.5
    return {
        "method": model.method,
        "labels": model.labels,
        "blocks": [len(block) for block in model.blocks],
        "constants": model.report.constants,
        "kl": model.report.kl,
        "mean": model.mean.sum(),
        "variances": model.diagonal().sum(),
        "logdet": model.logdet(),
        "quadratic": x @ model @ x,
        "mahalanobis": model.mahalanobis(x),
    }


@pytest.mark.parametrize("name", ORIGINALS)
def test_a_saved_model_gives_the_answers_that_it_gave(name):
    found = answers(euclase.load(FOLDER / f"{name}.euclase"))
    for key, expected in ANSWERS[name].items():
        assert found[key] == (pytest.approx(expected, rel=1e-8) if isinstance(expected, float) else expected), key


@pytest.mark.parametrize("name", ORIGINALS)
def test_a_saved_model_is_as_close_to_its_original_as_it_says(name):
    model = euclase.load(FOLDER / f"{name}.euclase")
    assert model.kl(ORIGINALS[name]()) == pytest.approx(model.report.kl, rel=1e-3, abs=1e-5)
