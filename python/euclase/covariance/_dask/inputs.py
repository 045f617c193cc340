"""How each kind of input gives tiles to scan, and blocks to compress."""

from typing import Any

import numpy as np

from euclase._progress import Progress
from euclase.covariance._dask import tasks
from euclase.covariance._dask.graph import Key, call
from euclase.covariance._dask.stages import Block, Groups, Pair, Stages
from euclase.covariance._dask.tasks import Place, Strip

# A task that adds whole tiles holds this many.
_TERMS = 4


class Matrix(Stages):
    """A covariance, which is read once for the scan and once for the blocks."""

    samples = False

    def scan_tiles(self, tiles: dict[Pair, list[Strip]], moments: bool, **options: Any) -> list[Key]:
        return [
            self.graph.add(
                tasks.scan, self.chunk(pair[-1], pair[0]), self.chunk(pair[0], pair[-1]), strips=strips, **options
            )
            for pair, strips in tiles.items()
        ]

    def gather(self, blocks: list[Block], groups: Groups) -> list[Key]:
        return self.gather_tiles(blocks, groups, self.chunk, self.dtype)


class TallSamples(Stages):
    """More samples than variables. Their correlations are smaller than they are, so those are summed and kept."""

    def scan_tiles(self, tiles: dict[Pair, list[Strip]], moments: bool, **options: Any) -> list[Key]:
        # Many products share a tile. Left to itself, Dask may finish one sum before it starts the next, and so hold
        # all the samples. It therefore gets a few runs at a time.
        step = max(len(self.places), 2 * self.graph.threads()) if len(self.places) > 1 else len(self.runs)
        self._sums: dict[Pair, Key] = {}
        with Progress("Correlating", self.show) as bar:
            for first in self.runs[::step]:
                earlier, runs = self._sums, self.runs[first : first + step]
                self._sums = {}
                for pair, strips in tiles.items():
                    terms = [self.multiply([self.chunk(run, at) for at in pair], strips, moments) for run in runs]
                    terms += [earlier[pair]] if earlier else []
                    self._sums[pair] = self.graph.reduce(tasks.total, terms, _TERMS)
                report = lambda share: bar((first + share * len(runs)) / len(self.runs))  # noqa: B023, E731
                self.graph.compute([], report, keep=list(self._sums.values()))
                self.graph.forget(list(earlier.values()))
        return [self.graph.add(tasks.scan_products, self._sums[pair], strips=tiles[pair], **options) for pair in tiles]

    def gather(self, blocks: list[Block], groups: Groups) -> list[Key]:
        def tile(row: int, column: int) -> Any:
            return call(tasks.correlations, self._sums[tuple(sorted({row, column}))], transposed=row < column)

        return self.gather_tiles(blocks, groups, tile, np.float64)


class WideSamples(Stages):
    """No more samples than variables. Each tile of correlations is dropped once it is scanned."""

    def scan_tiles(self, tiles: dict[Pair, list[Strip]], moments: bool, **options: Any) -> list[Key]:
        def products(pair: Pair) -> Key:
            terms = [self.multiply([self.chunk(run, at) for at in pair], tiles[pair], moments) for run in self.runs]
            return self.graph.reduce(tasks.total, terms, _TERMS)

        return [self.graph.add(tasks.scan_products, products(pair), strips=tiles[pair], **options) for pair in tiles]

    def gathers_samples(self, block: Block) -> bool:
        """The core has a low-rank route for few samples, which then take no more room than their correlations."""
        return self.tops[-1] <= len(block.members)

    def gather(self, blocks: list[Block], groups: Groups) -> list[Key]:
        graph, shares = self.graph, self.shares(blocks)
        # For each block and each run, the pieces of that run.
        pieces: list[list[list[Key]]] = [[[] for _ in self.runs] for _ in blocks]
        for run in self.runs:
            for strip, own in enumerate(shares):
                for block, share in own.items():
                    top = self.tops[run] if self.gathers_samples(blocks[block]) else 0
                    pieces[block][run].append(
                        graph.add(tasks.cut_columns, self.chunk(run, strip), top=top, share=share)
                    )
        return list(map(self._block, blocks, pieces))

    def _block(self, block: Block, runs: list[list[Key]]) -> Key:
        graph, size = self.graph, len(block.members)
        if self.gathers_samples(block):
            return graph.add(
                tasks.assemble, [key for run in runs for key in run], shape=(self.tops[-1], size), dtype=self.dtype
            )
        strips = [Strip(Place(block.members, None), self.summary.take(block.members), np.zeros(size, np.intp))]
        terms = [
            self.multiply([call(tasks.assemble, run, shape=(height, size), dtype=self.dtype)], strips, moments=False)
            for run, height in zip(runs, graph.array.chunks[0], strict=True)
        ]
        return graph.add(tasks.correlations, graph.reduce(tasks.total, terms, _TERMS))
