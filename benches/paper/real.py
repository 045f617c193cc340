"""The paper's real tables: each method's test error over that of crystallization, as box plots."""

import matplotlib.pyplot as plt
import numpy as np
from rivals import RIVALS, predictions
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from euclase import CrystallizationRegressor

TESTED = 100
# The names of the targets, which are the last columns of each file.
TABLES = {"casp": ["CASP"], "concrete": ["Concrete"], "parkinsons": ["Parkinson's motor", "Parkinson's total"]}
METHODS = (*RIVALS, "Defaults")


def log_ratios(features, targets, n, repeats, default_repeats):
    """For each method, log(its error / crystallization's) on random splits, of shape (splits, t)."""
    components, rng = PCA(whiten=True).fit_transform(scale(features)), np.random.default_rng(n)
    rivals, defaults = [], []
    for repeat in range(repeats):
        train, test = np.split(rng.choice(len(features), n + TESTED, replace=False), [n])
        errors = ((predictions(components[train], targets[train], components[test]) - targets[test]) ** 2).mean(axis=1)
        rivals.append(np.log(errors[1:] / errors[0]))
        if repeat < default_repeats:
            predicted = CrystallizationRegressor().fit(features[train], targets[train]).predict(features[test])
            defaults.append(np.log(((predicted - targets[test]) ** 2).mean(axis=0) / errors[0]))
    return [*np.swapaxes(rivals, 0, 1), np.array(defaults)]


def box_plots(folder, sizes, repeats, default_repeats):
    """Print the medians, and draw the box plots."""
    figure, axes = plt.subplots(2, 2, figsize=(9, 6), layout="constrained")
    panels = iter(axes.flat)
    print(f"\n| Table | n | {' | '.join(METHODS)} |\n|---" + "|--:" * 8 + "|")
    for name, titles in TABLES.items():
        rows = np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1)
        features, targets = np.hsplit(rows, [-len(titles)])
        found = {
            n: log_ratios(features, targets, n, repeats, default_repeats) for n in sizes if n + TESTED <= len(rows)
        }
        for target, title in enumerate(titles):
            _panel(next(panels), title, {n: [method[:, target] for method in methods] for n, methods in found.items()})
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=len(METHODS))
    figure.supylabel("log(error / error of the paper's estimator)")
    return figure


def _panel(axis, title, found):
    for n, methods in found.items():
        print(f"| {title} | {n} |", *(f"{np.median(ratios):.2f} |" for ratios in methods), flush=True)
    for slot, method in enumerate(METHODS):
        axis.boxplot(
            [methods[slot] for methods in found.values()],
            positions=np.arange(len(found)) + (slot - 3) / 9,
            widths=0.09,
            label=method,
            patch_artist=True,
            showfliers=False,
            boxprops={"facecolor": f"C{slot}"},
            medianprops={"color": "black"},
        )
    axis.axhline(0, color="grey", linewidth=0.8, zorder=0)
    axis.set(title=title, xticks=range(len(found)), xticklabels=[f"n = {n}" for n in found])
