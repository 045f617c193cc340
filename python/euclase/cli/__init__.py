"""The ``euclase`` command. Results go to standard output; progress, warnings and errors go to standard error."""

import os
import re
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from euclase._core import EuclaseError
from euclase.cli._arguments import UsageError, parser

# The library's messages name Python's arguments. Quoted text is the user's own, and is matched only to be kept.
_PYTHON_NAME = re.compile(
    r"""("(?:\\.|[^"\\])*"|(?<!\w)'(?:\\.|[^'\\])*')"""
    r"|\b(?:compress_)?(samples(?<=_samples)|max_(?:bytes|kl|block)|memory_limit|scratch_dir|n_jobs|shrinkage(?==))\b"
)


def run() -> NoReturn:
    """Runs the command line of this process, and exits."""
    # An exception, unlike the default death, removes unfinished output.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    sys.exit(main(sys.argv[1:]))


def main(arguments: Sequence[str]) -> int:
    """Runs one command, and returns its exit status."""
    try:
        options = vars(parser().parse_args(arguments))
        with warnings.catch_warnings(action="default"):
            warnings.showwarning = lambda message, *_: _tell("warning", _with_flags(message))
            options.pop("command")(**options)
        sys.stdout.flush()
    except UsageError as error:
        _tell("error", str(error))
        return 2
    except BrokenPipeError:
        # Python flushes once more as it exits, which must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (EuclaseError, OSError, MemoryError) as error:
        _tell("error", _with_flags(error) or "out of memory")
        return 1
    except KeyboardInterrupt:
        _tell("error", "interrupted")
        return 128 + signal.SIGINT
    return 0


def _with_flags(message: object) -> str:
    return _PYTHON_NAME.sub(lambda match: match[1] or "--" + match[2].replace("_", "-"), str(message))


def _tell(kind: str, message: str) -> None:
    """Writes one line, in which nothing can steer a terminal."""
    text = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in message)
    print(f"euclase: {kind}: {text}", file=sys.stderr)
