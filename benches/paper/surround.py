"""How evenly a crystal surrounds its query, beside the nearest neighbours and a Gaussian kernel."""

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import vonmises

import euclase

# The query lies on the flank of a normal cloud, where the density falls steeply.
POINTS, QUERY = 300, np.array([1.5, 0.9])
DEPTHS, NEIGHBOURS, BANDWIDTHS = (0, 1, 2, 3), (5, 10, 15, 20), (0.25, 0.5, 0.75, 1.0)
METHODS = {"crystal": ("depth", DEPTHS), "k-NN": ("k", NEIGHBOURS), "Gaussian kernel": ("bandwidth", BANDWIDTHS)}


def weights(X):
    """For each method and each of its four settings, the weight of each point: shape (3, 4, n)."""
    squares, index = ((X - QUERY) ** 2).sum(axis=1), euclase.DelaunayIndex(X)
    shares = [np.bincount(index.crystallize(QUERY, depth)[0].simplices.ravel(), minlength=len(X)) for depth in DEPTHS]
    ranks = squares.argsort().argsort()
    found = np.array(
        [
            [share * np.exp(-squares / squares[share > 0].mean()) for share in shares],
            [ranks < k for k in NEIGHBOURS],
            [np.exp(-squares / (2 * bandwidth**2)) for bandwidth in BANDWIDTHS],
        ]
    )
    return found / found.sum(axis=2, keepdims=True)


def neighbours(X):
    """The crystal at each depth, above the same number of nearest neighbours."""
    figure, axes = plt.subplots(2, 4, figsize=(9, 4.4), sharex=True, sharey=True, layout="constrained")
    nearest = np.argsort(((X - QUERY) ** 2).sum(axis=1))
    for (top, bottom), depth in zip(axes.T, DEPTHS, strict=True):
        simplices = euclase.DelaunayIndex(X).crystallize(QUERY, depth)[0].simplices
        vertices = np.unique(simplices)
        top.triplot(*X.T, simplices, color="C0", linewidth=0.8)
        panels = (top, vertices, f"crystal, depth {depth}"), (bottom, nearest[: len(vertices)], f"{len(vertices)}-NN")
        for axis, chosen, title in panels:
            axis.plot(*X.T, ".", color="lightgrey", zorder=0)
            axis.plot(*X[chosen].T, ".", color="C0")
            axis.plot(*QUERY, "x", color="C3")
            axis.set(
                title=title, aspect=1, xlim=QUERY[0] + np.array([-1.1, 1.5]), ylim=QUERY[1] + np.array([-1.2, 1.2])
            )
    return figure


def evenness(clouds):
    """The density of the directions to the weighted neighbours, and the path of their mean, averaged over clouds."""
    angles, offsets = np.linspace(-np.pi, np.pi, 181), clouds - QUERY
    found = np.array([weights(X) for X in clouds]) / len(clouds)
    kernels = vonmises.pdf(np.arctan2(offsets[..., 1], offsets[..., 0])[..., None] - angles, 8)
    densities, means = np.einsum("cmsn,cna->msa", found, kernels), np.einsum("cmsn,cnd->msd", found, offsets)

    figure = plt.figure(figsize=(9, 3), layout="constrained")
    paths = figure.add_subplot(1, 4, 4, title="weighted mean", aspect=1)
    print("\n| Method | Settings | Distance from the query to the weighted mean |\n|---|---|---|")
    for slot, (method, (parameter, settings)) in enumerate(METHODS.items()):
        axis = figure.add_subplot(1, 4, slot + 1, projection="polar")
        axis.plot(angles, densities[slot].T, label=[str(setting) for setting in settings])
        axis.set(title=method, xticks=[], yticks=[], ylim=(0, densities.max()))
        inward = np.arctan2(*-QUERY[::-1])
        axis.annotate("", (inward, densities.max()), (0, 0), arrowprops={"arrowstyle": "->"})
        axis.legend(title=parameter, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, fontsize="small")
        paths.plot(*means[slot].T, ".-", color=f"C{slot + 4}", label=method, zorder=5 - slot)
        distances = ", ".join(f"{distance:.2f}" for distance in np.linalg.norm(means[slot], axis=1))
        print(f"| {method} | {parameter} {', '.join(map(str, settings))} | {distances} |")
    paths.plot(0, 0, "x", color="black")
    paths.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), fontsize="small")
    return figure
