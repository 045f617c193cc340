"""Table 2, and the choice of the depth, on the paper's random additive functions."""

import matplotlib.pyplot as plt
import numpy as np
from published import TABLE_2
from rivals import RIVALS, crystallization, predictions

from euclase import CrystallizationRegressor

QUERIES = 100
DEPTHS = range(1, 9)


def draw(rng, scenario, d, n):
    """Points, their noisy values, queries and the truth there, with a new random function each time."""
    scales, heights, centres = rng.standard_normal((d, 1)), *rng.standard_normal((2, d, 10))
    variances = rng.gamma(1, 1, (d, 10))

    def truth(X):
        bumps = np.exp(-((X[..., None] - centres) ** 2) / (2 * variances)) / np.sqrt(2 * np.pi * variances)
        return (scales * heights * bumps).sum(axis=(1, 2))

    if scenario == 1:
        X = rng.standard_normal((n, d))
    else:
        X = rng.exponential(size=(n, d)) * rng.choice([-1, 1], (n, d), p=[0.3, 0.7])
    queries = rng.dirichlet(np.ones(n), QUERIES) @ X
    if scenario == 2:
        queries *= rng.random(queries.shape) >= 0.3
    return X, truth(X) + rng.standard_normal(n), queries, truth(queries)


def table_2(rows, repeats):
    """Print a Markdown table for each scenario, each figure of ours beside the paper's."""
    found = {row: _table_row(row, repeats) for row in rows}
    for scenario in (1, 2):
        print(f"\nScenario {scenario}\n\n| d | n | log MSE | {' | '.join(RIVALS)} | Defaults |\n" + "|--:" * 10 + "|")
        for (_, d, n), ours in ((row, found[row]) for row in rows if row[0] == scenario):
            pairs = (f"{mine:.2f} ({theirs:.2f})" for mine, theirs in zip(ours, TABLE_2[scenario, d, n], strict=False))
            print(f"| {d} | {n} | {' | '.join(pairs)} | {ours[-1]:.2f} |")
    ours, theirs = np.array([found[row][1:] for row in rows]), np.array([TABLE_2[row][1:] for row in rows])
    print(f"\n| Over all {len(rows)} rows | {' | '.join(RIVALS)} | Defaults |\n|---" + "|--:" * 7 + "|")
    print("| Mean, ours |", *(f"{mean:.2f} |" for mean in ours.mean(axis=0)))
    print("| Mean, the paper's |", *(f"{mean:.2f} |" for mean in theirs.mean(axis=0)), "|")
    print("| Rows above 0, ours |", *(f"{count} |" for count in (ours > 0).sum(axis=0)))
    print("| Rows above 0, the paper's |", *(f"{count} |" for count in (theirs > 0).sum(axis=0)), "|", flush=True)


def _table_row(row, repeats):
    rng, logs, defaults = np.random.default_rng(row), [], []
    for _ in range(repeats):
        X, y, queries, truth = draw(rng, *row)
        logs.append(np.log(((predictions(X, y[:, None], queries)[..., 0] - truth) ** 2).mean(axis=1)))
        defaults.append(_log_error(CrystallizationRegressor(), X, y, queries, truth) - logs[-1][0])
    means = np.mean(logs, axis=0)
    return np.r_[means[0], means[1:] - means[0], np.mean(defaults)]


def _log_error(model, X, y, queries, truth):
    return np.log(np.mean((model.fit(X, y).predict(queries) - truth) ** 2))


def choice_of_depth(d, sizes, repeats):
    """The log MSE at each depth and under "local", less its mean over the depths."""
    figure, axes = plt.subplots(1, len(sizes), figsize=(9, 2.5), sharey=True, squeeze=False, layout="constrained")
    print("\n| n | Best depth | Its figure | local | auto |\n" + "|--:" * 5 + "|")
    for axis, n in zip(axes[0], sizes, strict=True):
        rng = np.random.default_rng(n)
        samples = (draw(rng, 1, d, n) for _ in range(repeats))
        logs = [
            [_log_error(crystallization(depth), *sample) for depth in (*DEPTHS, "local", "auto")] for sample in samples
        ]
        *fixed, local, auto = np.mean(logs, axis=0) - np.mean(logs, axis=0)[: len(DEPTHS)].mean()
        print(f"| {n} | {np.argmin(fixed) + 1} | {min(fixed):.2f} | {local:.2f} | {auto:.2f} |", flush=True)
        axis.plot(DEPTHS, fixed, "o-", label="fixed depth")
        axis.axhline(local, color="C1", label='"local"')
        axis.axhline(auto, color="C2", linestyle="--", label='"auto"')
        axis.set(title=f"n = {n}", xlabel="depth", xticks=DEPTHS)
    axes[0, 0].set_ylabel("log MSE, less its mean")
    axes[0, -1].legend()
    return figure
