"""The core's stages as task graphs.

The core calls `Stages.scan` once, and then `Stages.run` a few times on the same groups. The first of those calls
gathers the groups into blocks, which stay on the workers. Small groups share a block, so that tasks are few.
"""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from euclase._progress import Progress
from euclase.covariance._dask import tasks
from euclase.covariance._dask.graph import Graph, Key, call
from euclase.covariance._dask.site import Site
from euclase.covariance._dask.tasks import NO_GROUP, Indices, Place, Share, Strip, Summary
from euclase.covariance._labels import Label
from euclase.covariance._source import precision

Groups = list[list[int]]
# A strip of rows and one of columns that is not later, as the one or two strips in rising order.
Pair = tuple[int, ...]

# A task that combines summaries or scans takes this many.
_MANY = 8


class Block(NamedTuple):
    """Consecutive groups that one task compresses."""

    members: Indices
    # Each group, as positions in `members`.
    groups: Groups


class Stages(ABC):
    """What every kind of input shares."""

    samples = True

    def __init__(self, graph: Graph, site: Site, labels: list[Label] | None, side: int, show: bool | None) -> None:
        self.graph, self.site, self.side, self.show = graph, site, side, show
        self.dtype, self.epsilon = precision(graph.array)
        self.tops, lefts = (list(itertools.accumulate(sizes, initial=0)) for sizes in graph.array.chunks)
        self.runs = range(len(self.tops) - 1)
        self.places = [Place(np.arange(*ends), labels and labels[slice(*ends)]) for ends in itertools.pairwise(lefts)]
        with Progress("Finding the variances", show) as bar:
            self.summary = Summary.concatenate(graph.compute(list(map(self._summarize, range(len(self.places)))), bar))
        self._blocks: list[Block] = []
        self._gathered: list[Key] = []

    def chunk(self, row: int, column: int) -> Any:
        """A tile of the input."""
        heights, widths = self.graph.array.chunks
        name, shape = "X" if self.samples else "cov", (heights[row], widths[column])
        return call(tasks.read, self.graph.chunks[row][column], name=name, shape=shape, dtype=self.dtype)

    def _summarize(self, strip: int) -> Key:
        place, options = self.places[strip], {"samples": self.samples, "epsilon": self.epsilon, "site": self.site}
        runs = [
            self.graph.add(
                tasks.summarize, self.chunk(run, strip), place=place._replace(first_row=self.tops[run]), **options
            )
            for run in (self.runs if self.samples else [strip])
        ]
        return self.graph.reduce(tasks.pool, runs, _MANY, place=place) if self.samples else runs[0]

    def _strips(self, groups: Groups) -> tuple[list[Strip], list[Pair]]:
        """The strips, and the pairs of them that have a group in common."""
        numbers = np.full(len(self.summary.variances), NO_GROUP)
        for number, group in enumerate(groups):
            numbers[group] = number
        strips = [Strip(place, self.summary.take(place.positions), numbers[place.positions]) for place in self.places]
        present = [set(strip.groups.tolist()) - {NO_GROUP} for strip in strips]
        pairs = ((j, i) if j < i else (i,) for i in range(len(strips)) for j in range(i + 1))
        return strips, [pair for pair in pairs if not present[pair[0]].isdisjoint(present[pair[-1]])]

    def scan(self, groups: Groups, strongest: bool, moments: bool) -> bytes:
        """Scans the pairs within each of `groups`."""
        strips, pairs = self._strips(groups)
        scans = self.scan_tiles(
            {pair: [strips[at] for at in pair] for pair in pairs}, moments, strongest=strongest, site=self.site
        )
        with Progress("Scanning", self.show) as bar:
            merged: bytes = self.graph.compute([self.graph.reduce(tasks.merge, scans, _MANY)], bar)[0]
        return merged

    def run(self, groups: Groups, jobs: list[bytes]) -> list[bytes]:
        """Runs each job on its group."""
        keep = []
        if not self._blocks:
            self._blocks = _into_blocks(groups, self.side // 4)
            self._gathered = keep = self.gather(self._blocks, groups)
        remaining = iter(jobs)
        keys = [
            self.graph.add(
                tasks.run_jobs,
                key,
                samples=self.gathers_samples(block),
                epsilon=self.epsilon,
                groups=block.groups,
                jobs=[next(remaining) for _ in block.groups],
                site=self.site,
            )
            for key, block in zip(self._gathered, self._blocks, strict=True)
        ]
        with Progress("Compressing", self.show) as bar:
            return [outcome for outcomes in self.graph.compute(keys, bar, keep) for outcome in outcomes]

    def shares(self, blocks: list[Block]) -> list[dict[int, Share]]:
        """For each strip, its variables in each block."""
        numbers, slots = np.full((2, len(self.summary.variances)), NO_GROUP)
        for number, block in enumerate(blocks):
            numbers[block.members], slots[block.members] = number, np.arange(len(block.members))
        return [
            {
                block: Share(at, slots[place.positions[at[0]]])
                for block, at in tasks.members(numbers[place.positions]).items()
            }
            for place in self.places
        ]

    def gather_tiles(
        self, blocks: list[Block], groups: Groups, tile: Callable[[int, int], Any], dtype: Any
    ) -> list[Key]:
        """Each block's matrix, in one pass over the tiles that any group has entries in."""
        graph, shares, pairs = self.graph, self.shares(blocks), self._strips(groups)[1]
        cuts: list[list[Key]] = [[] for _ in shares]
        for row, column in sorted({ends for pair in pairs for ends in [(pair[0], pair[-1]), (pair[-1], pair[0])]}):
            cuts[row].append(graph.add(tasks.cut, tile(row, column), rows=shares[row], columns=shares[column]))
        pieces: list[list[Key]] = [[] for _ in blocks]
        for keys, own in zip(cuts, shares, strict=True):
            collected = graph.add(tasks.collect, keys)
            for block in own:
                pieces[block].append(graph.add(tasks.pick, collected, block=block))
        return [
            graph.add(tasks.assemble, keys, shape=(len(block.members),) * 2, dtype=dtype)
            for keys, block in zip(pieces, blocks, strict=True)
        ]

    def multiply(self, tiles: list[Any], strips: list[Strip], moments: bool) -> Key:
        """One run's products."""
        return self.graph.add(tasks.multiply, tiles, strips=strips, moments=moments, site=self.site)

    def gathers_samples(self, block: Block) -> bool:
        """Whether `gather` gives the block as samples, and not as a matrix."""
        return False

    @abstractmethod
    def scan_tiles(self, tiles: dict[Pair, list[Strip]], moments: bool, **options: Any) -> list[Key]:
        """The scan of each tile, with the `options` of `tasks.scan`."""

    @abstractmethod
    def gather(self, blocks: list[Block], groups: Groups) -> list[Key]:
        """The input of each block."""


def _into_blocks(groups: Groups, most: int) -> list[Block]:
    """Runs of groups with up to `most` variables in all. A larger group stands alone."""
    runs: list[Groups] = []
    size = most
    for group in groups:
        if size + len(group) > most:
            runs.append([])
            size = 0
        runs[-1].append(group)
        size += len(group)
    members = [np.sort(np.concatenate(run)) for run in runs]
    return [
        Block(own, [own.searchsorted(group).tolist() for group in run]) for own, run in zip(members, runs, strict=True)
    ]
