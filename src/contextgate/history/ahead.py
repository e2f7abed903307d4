"""Reads history into a new index in a second process, while a command loads and reads the records.

The command waits for that process when it first needs history, and stops it if it never does. Whatever the
process fails to do, the command then does itself, and reports. If the command is killed, it ends too.
"""

import logging
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from contextgate.cache import Cache
from contextgate.git.environment import home_of
from contextgate.git.repository import Repository

_readers: list[int] = []  # children belong to the whole process, so this has to be global


@contextmanager
def reading_ahead(folder: str) -> Iterator[None]:
    """It forks, so it is only for a process that has no thread and no open store yet."""
    held = None
    with suppress(OSError):
        if repository := Repository.find(Path(os.path.realpath(folder))):
            home = Path(folder, home_of(str(repository.root), str(repository.git_dir)))
            if not (home / "index.db").exists():
                reader, held = _fork(repository, home)
                _readers.append(reader)
    try:
        yield
    finally:
        if held is not None:
            os.close(held)
        wait_for_reader()


def wait_for_reader() -> None:
    while _readers:
        with suppress(ChildProcessError):  # whoever started this process had it ignore its children
            os.waitpid(_readers[0], 0)
        del _readers[0]


def _fork(repository: Repository, home: Path) -> tuple[int, int]:
    """The child, and a pipe's end. The child stops once that is closed."""
    from contextgate.history.indexing import index_head  # before the fork, as the command needs most of it

    watched, held = os.pipe()  # the command holds one end for as long as it lives
    if child := os.fork():
        os.close(watched)
        return child, held
    try:
        os.close(held)
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command answers Ctrl-C, by stopping this process
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that git is stopped too
        threading.Thread(target=_stop_once_closed, args=(watched,), daemon=True).start()
        logging.basicConfig(level=logging.INFO, format="%(message)s")
        index_head(repository, Cache(home))
    finally:
        os._exit(0)


def _stop_once_closed(pipe: int) -> None:
    os.read(pipe, 1)
    while True:  # a signal that comes between two reads of git's output interrupts neither
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        time.sleep(1)
