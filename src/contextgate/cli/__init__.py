"""The `contextgate` command. Only the chosen subcommand is imported."""

import os
import sys


def main(argv: list[str] | None = None) -> int:
    """Exit 0 when all is well, 1 for a rejection or findings, and 2 for bad input or no answer."""
    arguments = sys.argv[1:] if argv is None else argv
    if arguments == ["hook"]:  # runs on every tool call of a coding agent, so it skips the parser
        from importlib import import_module

        return int(import_module("contextgate.integrations.hook").hook())
    from contextgate.cli.app import run

    try:
        status = run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return status
