"""Finds the command and runs it."""

import argparse
import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from pytest_rag.base.errors import Halt, UsageError
from pytest_rag.base.text import printable
from pytest_rag.cli import commands

# The same codes as pytest's.
_FAILED = 1
_INTERRUPTED = 2
_USAGE_ERROR = 4


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = sys.argv[1:] if arguments is None else arguments
        options = _parser(arguments[:1]).parse_args(arguments)
        status: int = options.run(options)
    except (UsageError, Halt) as error:
        print(f"ERROR: {printable(str(error))}", file=sys.stderr)
        return _FAILED if isinstance(error, Halt) else _USAGE_ERROR
    except BrokenPipeError:
        # As with `| head`. Python would raise again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _INTERRUPTED
    except KeyboardInterrupt:
        return _INTERRUPTED
    return status


def _parser(wanted: Sequence[str]) -> argparse.ArgumentParser:
    """Imports only the wanted command, or all of them for the help."""
    parser = _Parser(prog="pytest-rag", description="Work with benchmarks, reports and baselines.")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [name for name in names if name in wanted] or names:
        command = import_module(f"{commands.__name__}.{name}")
        subparser = subparsers.add_parser(name, help=command.__doc__, description=command.__doc__)
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    return parser
