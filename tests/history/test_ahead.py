"""The second process that reads history while a command starts."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.history.story import DB, id_of, reverted_retry


def start(repo, *arguments, **options):
    command = [sys.executable, "-m", "contextgate", "-C", repo, *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def test_first_commands_at_once_all_have_the_history(repo):
    revert = reverted_retry(repo)
    commands = [start(repo, "packet", DB) for _ in range(3)]
    [text] = {command.communicate()[0] for command in commands}
    assert id_of(revert) in text


@pytest.mark.parametrize(
    ("send", "sent"),
    [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.kill, signal.SIGKILL)],
    ids=["ctrl-c", "terminated", "killed"],
)
def test_nothing_outlives_a_command_that_is_stopped(repo, tmp_path, send, sent):
    reverted_retry(repo)
    alive, slow = tmp_path / "alive", tmp_path / "git"
    os.mkfifo(alive)
    # It says that it is alive only once a megabyte of its output has been taken, so that it is being read.
    slow.write_text(
        f"""#!/bin/sh
        case "$*" in *--name-status*) yes | head -c 1200000; exec sleep 600 9>'{alive}';; esac
        exec '{shutil.which("git")}' "$@"
        """
    )
    slow.chmod(0o755)
    env = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    with start(repo, "packet", DB, env=env, start_new_session=True) as command:
        try:
            with alive.open("rb") as pipe:
                send(command.pid, sent)
                out, err = command.communicate(timeout=60)  # ends only once nothing holds its output
                assert (out, "Traceback" in err, pipe.read()) == ("", False, b"")
        finally:
            with suppress(ProcessLookupError):
                os.killpg(command.pid, signal.SIGKILL)
