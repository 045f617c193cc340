"""What a task may use where it runs, and whether it should go on."""

import os
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Self

from euclase.covariance._resources import Resources


@dataclass
class Site:
    """The user's limits, whose defaults depend on the worker. Leaving the context stops the tasks that still run."""

    memory_limit: int | str | None
    scratch_dir: str | os.PathLike[str] | None
    n_jobs: int | None
    on_cluster: bool
    ended: bool = False

    def resources(self) -> Resources:
        """By default, a task on a cluster takes half of its thread's share of the worker's memory."""
        memory_limit = self.memory_limit
        if self.on_cluster and memory_limit is None:
            from distributed import get_worker

            worker = get_worker()
            memory_limit = (worker.memory_manager.memory_limit or 0) // (2 * worker.state.nthreads) or None
        return Resources.resolve(memory_limit, self.scratch_dir, self.n_jobs)

    def __call__(self, _share: float) -> None:
        """Raises if nobody waits for the task any more. Dask itself never stops one that has started."""
        if self.ended:
            raise CancelledError
        if self.on_cluster:
            from distributed import Reschedule, get_worker

            worker = get_worker()
            if worker.state.tasks[worker.get_current_task()].state == "cancelled":
                # Unlike an error, this does no harm if the scheduler has just changed its mind.
                raise Reschedule

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.ended = True
