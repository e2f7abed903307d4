"""The table of commands, and the one place where errors become messages and exit statuses."""

import io
import logging
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import chdir, contextmanager

from cyclopts import App, CycloptsError, Parameter, UnknownCommandError

from contextgate import __version__
from contextgate.cli.common import print_json, warn
from contextgate.cli.telemetry import exporting
from contextgate.errors import ContextGateError, InvalidInput, suggest

# name: (where it lives, what it does). A command returns its exit status, or None for 0.
COMMANDS = {
    "init": ("cli.init:init", "Set this repository up, and show what was found."),
    "records": ("cli.records:records", "List record files, or all that is linked to some paths."),
    "new": ("cli.records:new", "Write a new record."),
    "import": ("cli.records:import_", "Turn pull-request threads into records."),
    "doctor": ("cli.records:doctor", "Find dead paths, broken chains and other faults in the records."),
    "packet": ("cli.packet:packet", "Build, log and print a context packet."),
    "check": ("cli.check:check", "Hold a change against the records that bind it."),
    "backtest": ("cli.check:backtest", "List past commits that brought reverted code back, or undid a fix."),
    "search": ("cli.packet:search", "Find records and commits by their words."),
    "eval": ("cli.packet:evaluate", "Test that packets hold the records they should."),
    "log": ("cli.inspect:log", "List logged packets, verdicts and runs."),
    "show": ("cli.inspect:show", "Show a record, packet, verdict, run or exported file."),
    "find": ("cli.inspect:find", "Search the journal: entries, tasks, keys, approvals, jobs and records."),
    "why": ("cli.inspect:why", "Say why a record is in a packet, or why it is not."),
    "diff": ("cli.inspect:diff", "Compare two logged packets."),
    "export": ("cli.inspect:export", "Print a packet, verdict or run as one portable document."),
    "ui": ("web.command:ui", "Open the inspector in a browser."),
    "ledger": ("cli.ledger:app", "List actions, and settle those in doubt."),
    "approvals": ("cli.approvals:app", "List, grant and deny approvals."),
    "jobs": ("cli.jobs:app", "List jobs, and end those that have halted."),
    "waiting": ("cli.jobs:waiting", "List the approvals, keys and jobs that wait for a person."),
    "watch": ("integrations.watch:watch", "Announce what waits for a person, here or through Apprise."),
    "db": ("cli.db:app", "Upgrade the journal, or remove its old entries."),
    "hook": ("integrations.hook:hook", "Answer a coding agent's hook event on standard input."),
    "mcp": ("integrations.mcp:mcp", "Serve records and the gate over MCP on standard input and output."),
    "proxy": ("integrations.proxy:proxy", "Guard the tools of an MCP server, for any client."),
}


def build_app() -> App:
    app = App(
        name="contextgate",
        help="What must the agent know, did it look, and did its action happen once?",
        help_epilogue="Put -C DIR before the command to run as if started in DIR.",
        version=__version__,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    for position, (name, (place, summary)) in enumerate(COMMANDS.items()):
        app.command(f"contextgate.{place}", name=name, help=summary, sort_key=position)
    return app


def run(folder: str, arguments: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with _messages_on_stderr(), chdir(folder), exporting():
            return int(build_app()(arguments, exit_on_error=False, print_error=False) or 0)
    except BrokenPipeError:
        raise
    except Exception as error:
        _report(_explain(error), as_json="--json" in arguments)
        return 2


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(("warning: " if record.levelno > logging.INFO else "") + record.getMessage())


@contextmanager
def _messages_on_stderr() -> Iterator[None]:
    """Show the warnings and progress that the library only logs."""
    logger, handler = logging.getLogger("contextgate"), _Messages()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def _explain(error: Exception) -> ContextGateError:
    if isinstance(error, ContextGateError):
        return error
    if isinstance(error, UnknownCommandError) and not error.command_chain:
        name = (error.unused_tokens or [""])[0]
        return InvalidInput(f"There is no command `{name}`.", suggest(name, COMMANDS))
    if isinstance(error, CycloptsError):
        error.verbose = False
        return InvalidInput(str(error), "See `contextgate COMMAND --help`.")
    if isinstance(error, OSError) and error.filename:
        return InvalidInput(f"{error.filename}: {error.strerror}.", "Check the path and its permissions.")
    # Python's own status for a crash is 1, which a pipeline would read as a verdict.
    if os.environ.get("CONTEXTGATE_DEBUG"):
        traceback.print_exception(error)
    return ContextGateError(
        f"contextgate failed unexpectedly: {type(error).__name__}: {error}.",
        "Run it again with CONTEXTGATE_DEBUG=1 and report the traceback.",
    )


def _report(error: ContextGateError, *, as_json: bool) -> None:
    warn(f"error: {error.message}\n{error.hint}".rstrip())
    if as_json:
        fields = {
            "code": error.code,
            "message": error.message,
            "hint": error.hint,
            "retryable": error.retryable,
        }
        print_json({"error": fields})
