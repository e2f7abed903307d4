"""Where a repository is, and what git is run with. The hook needs both, so this imports little."""

# pathlib and subprocess take too long to import.
# ruff: noqa: PTH113, PTH118, PTH120, PTH123

import os
from collections.abc import Generator

# Git sets the first few for its hooks, where they would point us at another repository or index.
INHERITED = (
    "GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_NAMESPACE",
    "GIT_EXTERNAL_DIFF", "GIT_DIFF_OPTS", "GIT_GLOB_PATHSPECS", "GIT_ICASE_PATHSPECS", "GIT_NOGLOB_PATHSPECS",
)  # fmt: skip
ENVIRONMENT = {
    "LANGUAGE": "C",
    "LC_ALL": "C",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
}
_SETTINGS = ("core.quotePath=false", "core.fsmonitor=false", "color.ui=never", "log.showSignature=false")
OPTIONS = [part for setting in _SETTINGS for part in ("-c", setting)]

MAX_BLOB_BYTES = 1_000_000  # a larger file counts as binary
# What is read is cached by commit id, so it must depend on nothing else. With the git directory as its
# working tree and no index, git finds no .gitattributes.
ISOLATED = {
    "GIT_DIR": ".",
    "GIT_WORK_TREE": ".",
    "GIT_INDEX_FILE": "no-index",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_LITERAL_PATHSPECS": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",  # the same, for a git that is too old for the line above
}
ISOLATING = ("-c", f"core.attributesFile={os.devnull}", "-c", f"core.bigFileThreshold={MAX_BLOB_BYTES}")
_SIGKILL = 9


def find_repository(start: str) -> tuple[str, str] | None:
    """The root and the git folder of the repository that holds `start`. Works with no git installed."""
    for folder in folders_upward(start):
        named = _first_line(f"{folder}/.git").removeprefix("gitdir:").strip()
        git_dir = os.path.join(folder, named or ".git")
        if os.path.isfile(f"{git_dir}/HEAD"):
            return folder, os.path.realpath(git_dir)
    return None


def common_dir_of(git_dir: str) -> str:
    """The git folder that all worktrees of a repository share."""
    shared = _first_line(f"{git_dir}/commondir")
    return os.path.realpath(os.path.join(git_dir, shared)) if shared else git_dir


def home_of(root: str, git_dir: str | None) -> str:
    """The folder of a project's index and journal."""
    default = f"{common_dir_of(git_dir)}/contextgate" if git_dir else os.path.join(root, ".contextgate")
    return os.path.expanduser(os.environ.get("CONTEXTGATE_HOME") or default)  # noqa: PTH111


def folders_upward(start: str) -> list[str]:
    """An absolute path, and then each folder above it."""
    folders = [start]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return folders


def quick_output(root: str, *args: str) -> bytes:
    """Git's output, or nothing if it fails. `Repository.run` says why, but takes far longer to import."""
    process, reader = _spawn(root, args, {})
    with open(reader, "rb") as pipe:
        output = pipe.read()
    return output if process and os.waitpid(process, 0)[1] == 0 else b""


def quick_plumbing(git_dir: str, *args: str) -> Generator[bytes, None, None]:
    """The lines of `objects.plumbing` as they come, which just end if git fails. Closing it stops git."""
    process, reader = _spawn(git_dir, (*ISOLATING, *args), ISOLATED | {"GIT_FLUSH": "1"})
    try:
        with open(reader, "rb") as pipe:
            yield from pipe
    finally:
        if process:
            os.kill(process, _SIGKILL)
            os.waitpid(process, 0)


def _spawn(folder: str, args: tuple[str, ...], extra: dict[str, str]) -> tuple[int, int]:
    """The id of git's process, or 0 if it did not start, and the descriptor that its output comes on."""
    env = {name: value for name, value in os.environ.items() if name not in INHERITED} | ENVIRONMENT | extra
    reader, writer = os.pipe()
    streams = [(os.POSIX_SPAWN_DUP2, writer, 1), (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
    command = ["git", "-C", folder, *OPTIONS, *args]
    try:
        return os.posix_spawnp("git", command, env, file_actions=streams), reader
    except OSError:
        return 0, reader
    finally:
        os.close(writer)


def _first_line(file: str) -> str:
    if not os.path.isfile(file):
        return ""
    with open(file, "rb") as stream:
        return os.fsdecode(stream.readline()).strip()
