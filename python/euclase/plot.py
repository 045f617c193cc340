"""Pictures of a covariance's structure, of what compressing it costs, and of a crystal.

Each function draws on ``ax``, or on a new figure, and returns the axes. They need matplotlib, the extra ``plot``.
"""

import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from euclase import _core
from euclase._core import BudgetError, InputError
from euclase._optional import is_pandas
from euclase.covariance import CompressedCovariance, compress, poster
from euclase.covariance._labels import aligned, as_list
from euclase.covariance.compression import Laplacian, Method
from euclase.delaunay import DelaunayIndex
from euclase.delaunay._arrays import as_queries

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["crystal", "cut_losses", "sorted_matrix", "tradeoff"]

# A matrix is drawn with at most this many cells a side, and with its labels up to this many variables.
_MOST_CELLS = 500
_MOST_LABELS = 40
# The default sizes of `tradeoff`: how many, and the lowest ratio among them.
_SIZES = 5
_LOWEST_RATIO = 16
# Where a loss of zero is drawn on a logarithmic axis.
_NO_LOSS = 1e-12
_ACCENT = "tab:red"


def _axes(ax: "Axes | None") -> "Axes":
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ModuleNotFoundError as error:
        error.add_note("Plots need matplotlib: pip install matplotlib")
        raise
    return pyplot.subplots(layout="compressed")[1]


def sorted_matrix(
    cov: Any,
    model: CompressedCovariance | None = None,
    *,
    laplacian: Laplacian = "normalized",
    ax: "Axes | None" = None,
) -> "Axes":
    """Draws the magnitudes of the correlations, with related variables side by side.

    Parameters
    ----------
    cov : array of shape (p, p)
        In any form that `compress` takes. Past 500 variables, a cell shows the root mean square of several entries.
    model : CompressedCovariance, optional
        Sorts by the model's blocks, largest first, and outlines them. Without one, the order is `fiedler_order`.
    laplacian : {"normalized", "plain"}
        As in `fiedler_order`.
    """
    if not isinstance(model, CompressedCovariance | None):
        raise InputError(f"model is a {type(model).__name__}, and must be what compress or load returns")
    if model is not None and is_pandas(cov):
        cov = aligned(cov, model.labels, "cov", axis=1)
    blocks = [] if model is None else sorted(model.blocks, key=len, reverse=True)
    order = (np.concatenate(blocks) if blocks else poster.fiedler_order(cov, laplacian)).tolist()
    p, side = len(order), math.ceil(len(order) / _MOST_CELLS)
    with poster.studied(cov, "Sorting", None, None) as subject:
        if subject.size != p:
            raise InputError(f"cov has {subject.size} variables, but the model has {p}")
        cells = _core.mosaic(subject._replace(order=order), side).reshape(math.ceil(p / side), -1)

    ax = _axes(ax)
    from matplotlib.collections import PolyCollection
    from matplotlib.colors import LogNorm, Normalize

    # Where correlations span orders of magnitude, a linear scale would show only the few largest.
    typical, high = np.quantile(cells[np.tril_indices_from(cells, -1)] if p > 1 else cells, [0.5, 0.999])
    norm = LogNorm(typical / 2, high, clip=True) if 0 < 8 * typical < high else Normalize(0, high or 1)
    edge = len(cells) * side - 0.5
    image = ax.imshow(cells, "Blues", norm, extent=(-0.5, edge, edge, -0.5), interpolation="nearest")
    label = "|correlation|" if side == 1 else f"RMS correlation in {side} × {side} cells"
    ax.figure.colorbar(image, ax=ax, label=label, extend="max")
    ends = np.cumsum([0, *(len(block) for block in blocks if len(block) > 1)]) - 0.5
    squares = [[(a, a), (a, b), (b, b), (b, a)] for a, b in itertools.pairwise(ends)]
    ax.add_collection(PolyCollection(squares, facecolors="none", edgecolors=_ACCENT, linewidths=0.8))
    ax.set(xlim=(-0.5, p - 0.5), ylim=(p - 0.5, -0.5))
    ax.set_xlabel("variables by block" if blocks else "variables in Fiedler order")
    labels = (model.labels if model is not None else None) or subject.labels or range(p)
    if p <= _MOST_LABELS:
        names = [str(labels[variable]) for variable in order]
        ax.set_xticks(range(p), names, parse_math=False, usetex=False, fontsize="x-small", rotation=90)
        ax.set_yticks(range(p), names, parse_math=False, usetex=False, fontsize="x-small")
    return ax


def cut_losses(
    cov: Any, *, laplacian: Laplacian = "normalized", shrinkage: float = 0.0, ax: "Axes | None" = None
) -> "Axes":
    """Draws the loss of each cut of the Fiedler order, and that loss for each element that the cut discards.

    The second curve is on a twin of the axes. Its least point, which is marked, is the poster's choice.

    Parameters
    ----------
    cov, laplacian, shrinkage
        As in `euclase.covariance.fiedler_order` and `euclase.covariance.cut_losses`.
    """
    losses = poster.cut_losses(cov, order=poster.fiedler_order(cov, laplacian), shrinkage=shrinkage)
    if not len(losses):
        raise InputError("cov has one variable, and a cut needs two")
    before = np.arange(1, len(losses) + 1)
    ratios = losses / (before * before[::-1])
    chosen = ratios.argmin()

    ax = _axes(ax)
    twin = ax.twinx()
    lines = [
        *ax.plot(before, losses, color="tab:blue", label="loss"),
        *twin.plot(before, ratios, color="tab:orange", label="loss per discarded element"),
        *twin.plot(before[chosen], ratios[chosen], "o", color=_ACCENT, label=f"chosen cut, after {before[chosen]:,}"),
    ]
    ax.axvline(before[chosen], color=_ACCENT, linestyle=":", linewidth=1)
    ax.set(xlabel="variables before the cut, in Fiedler order", ylabel="KL divergence (nats)", ylim=(0, None))
    twin.set(ylabel="nats per discarded element", yscale="log" if ratios[chosen] > 0 else "linear")
    ax.legend(handles=lines, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False, fontsize="small")
    return ax


def tradeoff(
    cov: Any,
    *,
    methods: Sequence[Method] = get_args(Method),
    ratios: ArrayLike | None = None,
    ax: "Axes | None" = None,
    **options: Any,
) -> "Axes":
    """Draws the loss against the size of the file, by compressing once for each method and size.

    Parameters
    ----------
    cov : array of shape (p, p)
        In any form that `compress` takes.
    methods : sequence of {"lattice", "blocks", "spectral"}
    ratios : sequence of float, optional
        By default five sizes, from about twice what the variances take to a ratio of 16. A size that is too small
        for the variances and the labels is left out.
    **options
        Passed to `compress`.
    """
    if options.get("max_block") is not None:
        raise InputError("max_block leaves the loss unmeasured, so there would be nothing to draw")
    if ratios is None:
        with poster.studied(cov, "Reading", None, False) as subject:
            p = subject.size
        least = 20 * p + 1200
        ratios = 8 * p * p / np.geomspace(least, max(8 * p * p / _LOWEST_RATIO, 4 * least), _SIZES)
    curves: dict[str, list[tuple[int, float | None]]] = {}
    refusal: ValueError = InputError("methods and ratios must not be empty")
    for method, ratio in itertools.product(as_list(methods, "methods"), as_list(ratios, "ratios")):
        try:
            report = compress(cov, ratio=ratio, method=method, **options).report
            curves.setdefault(method, []).append((report.nbytes, report.kl))
        except BudgetError as error:
            refusal = error
    if not curves:
        raise refusal

    ax = _axes(ax)
    from matplotlib.ticker import EngFormatter

    for (method, curve), marker in zip(curves.items(), "os^", strict=False):
        sizes, losses = np.array(sorted(curve), dtype=float).T
        ax.loglog(sizes, np.maximum(losses, _NO_LOSS), marker=marker, label=method)
    ax.set(xlabel="size of the file", ylabel="KL divergence (nats)")
    ax.xaxis.set_major_formatter(EngFormatter("B"))
    ax.grid(alpha=0.3)
    ax.legend()
    return ax


def crystal(index: DelaunayIndex, query: ArrayLike, depth: int, *, ax: "Axes | None" = None) -> "Axes":
    """Draws the triangles within `depth` steps of the one that holds `query`, shaded by step.

    Parameters
    ----------
    index : DelaunayIndex
        Of points that span the plane.
    query : array_like of shape (2,)
    depth : int
        As in `DelaunayIndex.crystallize`.
    """
    if not isinstance(index, DelaunayIndex):
        raise InputError(f"index is a {type(index).__name__}: pass DelaunayIndex(points)")
    if (index.shape[1], index.rank) != (2, 2):
        raise InputError(f"index has {index.shape[1]} dimensions and rank {index.rank}, and both must be 2")
    queries = as_queries(query, 2)[0]
    if len(queries) != 1 or not np.isfinite(queries).all():
        raise InputError("query must be one point with two finite coordinates")
    (simplices, steps), points = index.crystallize(queries, depth)[0], index.points

    ax = _axes(ax)
    from matplotlib import colormaps
    from matplotlib.collections import PolyCollection
    from matplotlib.colors import ListedColormap
    from matplotlib.ticker import MaxNLocator

    shades = ListedColormap(colormaps["Blues"](np.linspace(0.85, 0.15, steps[-1] + 1)))
    triangles = PolyCollection(list(points[simplices]), array=steps, cmap=shades, clim=(-0.5, steps[-1] + 0.5))
    triangles.set(edgecolor="white", linewidth=0.6)
    ax.add_collection(triangles)
    ax.figure.colorbar(triangles, ax=ax, label="steps", ticks=MaxNLocator(integer=True, min_n_ticks=1))
    shown = np.vstack([points[np.unique(simplices)], queries])
    margin = 0.15 * np.ptp(shown, axis=0)
    low, high = shown.min(axis=0) - margin, shown.max(axis=0) + margin
    ax.plot(*points[((low <= points) & (points <= high)).all(axis=1)].T, ".", color="0.25", markersize=4)
    ax.plot(*queries.T, "*", color=_ACCENT, markeredgecolor="white", markeredgewidth=0.5, markersize=12, label="query")
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="auto" if index.rescale else "equal")
    ax.legend(loc="upper right")
    return ax
