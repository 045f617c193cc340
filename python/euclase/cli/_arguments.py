"""The commands' arguments. An option that is left out keeps the default of the Python interface."""

import argparse
from collections.abc import Callable
from typing import NoReturn, get_args

from euclase._core import __version__
from euclase.cli import _commands
from euclase.cli._demo import demo
from euclase.covariance.compression import Laplacian, Method


class UsageError(Exception):
    """The arguments make no sense."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def parser() -> argparse.ArgumentParser:
    """A parser whose result holds a function, `command`, and the arguments for it."""
    top = _Parser(prog="euclase", description="Compress covariance matrices, and inspect or expand the models.")
    top.add_argument("--version", action="version", version=f"euclase {__version__}")
    commands = top.add_subparsers(required=True, title="commands")

    def command(function: Callable[..., None]) -> argparse.ArgumentParser:
        text = function.__doc__
        own = commands.add_parser(
            function.__name__, help=text, description=text, argument_default=argparse.SUPPRESS, allow_abbrev=False
        )
        own.set_defaults(command=function)
        return own

    compress = command(_commands.compress)
    compress.add_argument("source", metavar="INPUT", help="a .npy file, or a SciPy sparse .npz file")
    _add_output(compress, "MODEL")
    _add_compression(compress)

    info = command(_commands.info)
    info.add_argument("source", metavar="MODEL")
    info.add_argument("--json", action="store_true", dest="as_json", help="print the report and all labels as JSON")

    expand = command(_commands.expand)
    expand.add_argument("source", metavar="MODEL")
    _add_output(expand, "COV.npy")
    expand.add_argument("--dtype", choices=["float64", "float32"], help="default: float64")

    command(demo)
    return top


def _add_output(command: argparse.ArgumentParser, name: str) -> None:
    command.add_argument("-o", "--output", metavar=name, required=True, help="the file to write")
    command.add_argument("--force", action="store_true", help="replace that file if it exists")
    command.add_argument("--progress", action=argparse.BooleanOptionalAction, help="default: only on a terminal")


def _add_compression(command: argparse.ArgumentParser) -> None:
    def shrinkage(text: str) -> float | str:
        return text if text == "auto" else float(text)

    budget = command.add_argument_group("budget (exactly one)").add_mutually_exclusive_group(required=True).add_argument
    budget("--ratio", type=float, metavar="R", help="make the file R times smaller than the float64 matrix")
    budget("--max-bytes", metavar="SIZE", help="make the file at most this large, such as 250kB")
    budget("--max-kl", type=float, metavar="NATS", help="lose at most this much, in about the smallest file")

    variables = command.add_argument_group("input")
    exclusive = variables.add_mutually_exclusive_group().add_argument
    exclusive("--samples", action="store_true", help="INPUT holds one sample a row, and not a covariance")
    exclusive("--mean", metavar="MEAN.npy", help="the mean to store with a covariance")
    variables.add_argument("--labels", metavar="FILE", help="the name of each variable, one a line")
    variables.add_argument("--groups", metavar="FILE", help="the independent group of each variable, one a line")

    method = command.add_argument_group("method").add_argument
    method("--method", choices=get_args(Method), help="default: lattice, which loses the least")
    method("--laplacian", choices=get_args(Laplacian), help="the graph that spectral cuts; default: normalized")
    method("--shrinkage", type=shrinkage, metavar="A", help="scale correlations by 1 - A; default: auto")
    method("--max-block", type=int, metavar="K", help="first split into independent blocks of at most K variables")

    resources = command.add_argument_group("resources").add_argument
    resources("--memory-limit", metavar="SIZE", help="such as 4GB; default: half of what is available")
    resources("--scratch-dir", metavar="FOLDER", help="where the workspace goes past that limit")
    resources("--n-jobs", type=int, metavar="N", help="threads; default: every core")
