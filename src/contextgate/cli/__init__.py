"""The `contextgate` command. Only the chosen subcommand is imported."""

import gc
import os
import sys
from contextlib import chdir


def main(arguments: list[str] | None = None) -> int:
    """Give 0 when all is well, 1 for a rejection or findings, and 2 for bad input or no answer."""
    return _as_process() if arguments is None else _dispatch(arguments)


def _as_process() -> int:
    # Most of a short command's objects are modules that live until it ends. Collecting them, while they
    # load and again on exit, would take a fifth of its time.
    gc.set_threshold(100_000)
    try:
        status = _dispatch(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    gc.freeze()
    return status


def _dispatch(arguments: list[str]) -> int:
    folder, rest = ".", arguments
    while rest[:1] == ["-C"] and len(rest) > 1:
        folder, rest = os.path.join(folder, rest[1]), rest[2:]  # noqa: PTH118 - pathlib is slow to import
    if rest == ["hook"] and os.path.isdir(folder):  # noqa: PTH112
        # This runs on every tool call of a coding agent, so it skips the parser.
        from importlib import import_module

        with chdir(folder):
            return int(import_module("contextgate.integrations.hook").hook())
    from contextgate.cli.app import run

    status = run(folder, rest)
    return 0 if rest[:1] == ["hook"] else status  # to a coding agent, 2 means "block the call"
