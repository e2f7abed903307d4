"""The files of one commit."""

import os

from contextgate.git.repository import Repository


def touched_by(repository: Repository, commit: str) -> list[str]:
    options = ("-r", "-z", "--root", "--no-commit-id", "--name-only")
    names = repository.run("diff-tree", *options, repository.require_commit(commit))
    return [os.fsdecode(name) for name in names.split(b"\0") if name]
