"""A task graph that grows from the chunks of one array, and runs on the user's client or the default scheduler."""

import uuid
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import dask.base
import dask.core
import dask.optimization
import dask.system

from euclase._optional import is_instance

Key = tuple[str, int]

# On a cluster, progress is read from about this many of the tasks.
_MILESTONES = 100


def call(function: Callable[..., Any], *inputs: Any, **constants: Any) -> tuple[Any, ...]:
    """A call that runs inside whichever task has it as an input. `inputs` are keys, calls, or lists of them."""
    return partial(function, **constants), *inputs


def _discard(_: object) -> None:
    """A task that only shows that another has run."""


class Graph:
    """Plain Dask tasks: a hundred thousand `dask.delayed` objects would take minutes to build."""

    def __init__(self, array: Any) -> None:
        self.array, self.chunks = array, array.__dask_keys__()
        self._tasks = dict(array.__dask_optimize__(array.__dask_graph__(), self.chunks))
        self._get = dask.base.get_scheduler(collections=[array])
        self._client: Any = getattr(self._get, "__self__", None)
        self.on_cluster = is_instance(self._client, "distributed", "Client")
        self._token, self._count = uuid.uuid4().hex, 0
        self._pending: list[Key] = []
        self._futures: dict[Key, Any] = {}

    def threads(self) -> int:
        """How many tasks can run at once."""
        return int(sum(self._client.nthreads().values()) if self.on_cluster else dask.system.CPU_COUNT)

    def add(self, function: Callable[..., Any], *inputs: Any, **constants: Any) -> Key:
        """Adds ``call(function, *inputs, **constants)`` as a task."""
        key, self._count = (f"{function.__name__.strip('_')}-{self._token}", self._count), self._count + 1
        self._tasks[key] = call(function, *inputs, **constants)
        self._pending.append(key)
        return key

    def reduce(self, function: Callable[..., Any], keys: Sequence[Key], width: int, **constants: Any) -> Key:
        """Combines `keys` in order, by a tree of tasks that each take a list of at most `width`."""
        level = [self.add(function, keys[at : at + width], **constants) for at in range(0, len(keys) or 1, width)]
        return level[0] if len(level) == 1 else self.reduce(function, level, width, **constants)

    def compute(self, keys: list[Key], report: Callable[[float], None], keep: Sequence[Key] = ()) -> list[Any]:
        """The values of `keys`. Those of `keep` stay where they were computed, for later tasks."""
        if self.on_cluster:
            return self._compute_on_cluster(keys, report, keep)

        def finished(_key: Any, _value: Any, _graph: Any, state: dict[str, Any], _thread: Any) -> None:
            report(len(state["finished"]) / len(state["dependencies"]))

        wanted = [*keys, *keep]
        values = self._get(self._needed(wanted), wanted, callbacks=[(None, None, None, finished, None)])
        self._tasks |= {key: (dask.core.literal(value),) for key, value in zip(keep, values[len(keys) :], strict=True)}
        return list(values[: len(keys)])

    def _compute_on_cluster(self, keys: list[Key], report: Callable[[float], None], keep: Sequence[Key]) -> list[Any]:
        from distributed import as_completed

        milestones = [self.add(_discard, key) for key in self._pending[:: len(self._pending) // _MILESTONES + 1]]
        wanted = [*keys, *keep, *milestones]
        futures = dict(zip(wanted, self._client.get(self._needed(wanted), wanted, sync=False), strict=True))
        self._futures |= futures
        for done, future in enumerate(as_completed(futures.values()), start=1):
            if future.status in ("error", "cancelled"):
                future.result()
            report(done / len(futures))
        values: list[Any] = self._client.gather([futures[key] for key in keys])
        self._tasks |= {key: futures[key] for key in keep}
        self.forget([*keys, *milestones])
        return values

    def _needed(self, keys: list[Key]) -> Any:
        needed, _ = dask.optimization.cull(self._tasks, keys)
        for key in self._pending:
            del self._tasks[key]
        self._pending = []
        return needed

    def forget(self, keys: Sequence[Key]) -> None:
        """Frees the values of `keys`."""
        for key in keys:
            self._tasks.pop(key, None)
            self._futures.pop(key, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # A traceback would keep the futures alive, and with them the work and its memory.
        for future in self._futures.values():
            future.release()
        self._tasks.clear()
