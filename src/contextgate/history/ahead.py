"""Reads history into a new index in a second process, while a command loads and reads the records.

The command waits for that process when it first needs history, and stops it if it never does. Whatever the
process fails to do, the command then does itself, and reports.
"""

# pathlib takes too long to import before the fork.
# ruff: noqa: PTH110, PTH118

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from contextgate.git.environment import find_repository, home_of

_readers: list[int] = []  # children belong to the whole process, so this has to be global


@contextmanager
def reading_ahead(folder: str) -> Iterator[None]:
    """It forks, so it is only for a process that has no thread and no open store yet."""
    with suppress(OSError):
        if found := find_repository(os.path.realpath(folder)):
            home = os.path.join(folder, home_of(*found))
            if not os.path.exists(f"{home}/index.db"):
                _readers.append(os.fork() or _read(*found, home))
    try:
        yield
    finally:
        for reader in _readers:
            with suppress(ProcessLookupError):
                os.kill(reader, signal.SIGTERM)
        wait_for_reader()


def wait_for_reader() -> None:
    while _readers:
        with suppress(ChildProcessError):  # whoever started this process had it ignore its children
            os.waitpid(_readers[0], 0)
        del _readers[0]


def _read(root: str, git_dir: str, home: str) -> int:
    """The child's whole life."""
    try:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that git is stopped too
        import logging

        from contextgate.history.indexing import index_head

        logging.basicConfig(level=logging.INFO, format="%(message)s")
        index_head(root, git_dir, home)
    finally:
        os._exit(0)
