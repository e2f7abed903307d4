"""Writes an invented project into a real git repository."""

import subprocess
import time
from pathlib import Path
from typing import IO, Any

from benchmarks.commands import git
from benchmarks.setting import require
from benchmarks.synthetic.project import Commit, Project

_START = 1_400_000_000


def generate(root: Path, *, records: int, commits: int) -> Project:
    """Leaves `main` checked out at `root`."""
    project = Project(records)
    root.mkdir()
    git(root, "init", "--quiet", "--initial-branch=main")
    with subprocess.Popen(
        ["git", "fast-import", "--quiet"], cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as importer:
        pipes: Any = importer.stdin, importer.stdout
        for mark, commit in enumerate(project.history(commits), start=1):
            _import(commit, mark, *pipes)
    require(importer.returncode == 0, "git fast-import failed.")
    if commits > records:  # a long history is slow to read unless it is packed as a clone's would be
        git(root, "repack", "--quiet", "-adf")
    git(root, "reset", "--quiet", "--hard")
    return project


def settle(root: Path) -> None:
    """Leave the checkout as a person's is, once they have run any `git status`.

    Until git's index is written again, git reads in full every file that is from the same second as it. That
    is any share of a new checkout, by chance, and can make `git status` take several times as long.
    """
    time.sleep(1)
    git(root, "status", "--porcelain")


def _import(commit: Commit, mark: int, stream: IO[bytes], answers: IO[bytes]) -> None:
    message = commit.message
    if commit.reverts_parent:
        stream.write(b"get-mark :%d\n" % (mark - 1))
        stream.flush()
        message += f"\n\nThis reverts commit {answers.readline().decode().strip()}.\n"
    stream.write(b"commit refs/heads/main\nmark :%d\n" % mark)
    stream.write(b"committer Benchmark <benchmark@example.com> %d +0000\n" % (_START + mark * 20_000))
    stream.write(_data(message))
    for path, text in commit.files.items():
        if text is None:
            stream.write(b"D %s\n" % path.encode())
        else:
            stream.write(b"M 100644 inline %s\n%s" % (path.encode(), _data(text)))
    stream.write(b"\n")


def _data(text: str) -> bytes:
    data = text.encode()
    return b"data %d\n%s\n" % (len(data), data)
