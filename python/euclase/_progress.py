"""A progress bar that appears only once a call has run for a while."""

import sys
import time
from collections.abc import Callable
from typing import Any, Self

_DELAY_SECONDS = 2.0


class Progress:
    """A context manager that the core calls with the share of the work that is done.

    With ``show=None`` the bar is drawn on a terminal or in a notebook, and with ``True`` anywhere.
    """

    __slots__ = ("_bar", "_show", "_start", "_title")

    def __init__(self, title: str, show: bool | None = None) -> None:
        self._title, self._show, self._start = title, show, time.monotonic()
        self._bar: Any = None

    def __call__(self, share: float) -> None:
        if self._bar is None:
            if time.monotonic() - self._start < _DELAY_SECONDS or not self._wanted():
                return
            from tqdm.auto import tqdm

            layout = "{desc}: {percentage:3.0f}%|{bar}| {remaining} left"
            self._bar = tqdm(desc=self._title, total=1.0, initial=share, leave=False, bar_format=layout)
        self._bar.update(max(share - self._bar.n, 0.0))

    def part(self, start: int, size: int, total: int) -> Callable[[float], None]:
        """The callback for `size` out of `total` units of the work, from `start` on."""
        return lambda share: self((start + share * size) / total)

    def _wanted(self) -> bool:
        if self._show is not None:
            return self._show
        return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
