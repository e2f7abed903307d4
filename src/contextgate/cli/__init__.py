"""The `contextgate` command. Only the chosen subcommand is imported."""

import gc
import os
import sys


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
    if arguments == ["hook"]:  # runs on every tool call of a coding agent, so it skips the parser
        from importlib import import_module

        return int(import_module("contextgate.integrations.hook").hook())
    from contextgate.cli.app import run

    status = run(arguments)
    return 0 if _command(arguments) == "hook" else status  # to a coding agent, 2 means "block the call"


def _command(arguments: list[str]) -> str | None:
    return _command(arguments[2:]) if arguments[:1] == ["-C"] else next(iter(arguments), None)
