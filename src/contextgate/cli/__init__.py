"""The `contextgate` command. Only the chosen subcommand is imported."""

import gc
import os
import sys
from contextlib import AbstractContextManager, chdir, nullcontext

_NEED_HISTORY = ("packet", "search", "check", "backtest")


def main(arguments: list[str] | None = None) -> int:
    """Give 0 when all is well, 1 for a rejection or findings, and 2 for bad input or no answer."""
    return _as_process() if arguments is None else _dispatch(*_folder_and_rest(arguments))


def _as_process() -> int:
    # Most of a short command's objects are modules that live until it ends. Collecting them, while they
    # load and again on exit, would take a fifth of its time.
    gc.set_threshold(100_000)
    try:
        folder, rest = _folder_and_rest(sys.argv[1:])
        with _ahead_of(folder, rest):
            status = _dispatch(folder, rest)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    gc.freeze()
    return status


def _ahead_of(folder: str, arguments: list[str]) -> AbstractContextManager[None]:
    """Start on the history of HEAD, if the command is going to ask for it."""
    if not arguments or arguments[0] not in _NEED_HISTORY or {"--at", "--help", "-h"} & {*arguments}:
        return nullcontext()
    from contextgate.history.ahead import reading_ahead

    return reading_ahead(folder)


def _folder_and_rest(arguments: list[str]) -> tuple[str, list[str]]:
    folder, rest = ".", arguments
    while rest[:1] == ["-C"] and len(rest) > 1:
        folder, rest = os.path.join(folder, rest[1]), rest[2:]  # noqa: PTH118 - pathlib is slow to import
    return folder, rest


def _dispatch(folder: str, rest: list[str]) -> int:
    if rest == ["hook"] and os.path.isdir(folder):  # noqa: PTH112
        # This runs on every tool call of a coding agent, so it skips the parser.
        from importlib import import_module

        with chdir(folder):
            return int(import_module("contextgate.integrations.hook").hook())
    from contextgate.cli.app import run

    status = run(folder, rest)
    return 0 if rest[:1] == ["hook"] else status  # to a coding agent, 2 means "block the call"
