"""The coding-agent hook as a whole process, on events with nothing new to say, against a bare start."""

import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from itertools import count, islice
from pathlib import Path

from benchmarks.commands import git
from benchmarks.results import Ratio
from benchmarks.sampling import interleave
from benchmarks.setting import Setting, require
from benchmarks.synthetic.repository import generate

BARE = "python -c pass"
_HOOK = [str(Path(sys.executable).with_name("contextgate")), "hook"]
_BLAME = ("blame", "-s", "-l", "--root", "--")
_RULE = "---\nid: NO-FLOAT\npaths: [pay/]\nforbid: ['\\bfloat\\(']\n---\n# Money is whole cents\n"


def hook(setting: Setting) -> Iterator[Ratio]:
    size = setting.size
    for records in sorted({size.check_records, size.memory_records}):
        root = setting.folder / f"repository-{records}"
        project = generate(root, records=records, commits=max(records // 2, 60))
        yield from ratios(root, project.packages[0][0].path, f"{records:,} records", 3 * size.rounds)


def ratios(root: Path, bound: str, name: str, rounds: int) -> Iterator[Ratio]:
    """`bound` is a file that has records. The repository gains a configuration, a record and some files."""
    files = {f"plain/{number}.py": "total = 1\n" * 300 for number in range(rounds + 1)}
    files |= {"pay/sum.py": "x = 1\n" * 300, "records/no-float.md": _RULE}
    for path, text in (files | {"contextgate.toml": '[gate]\nevidence = "receipt"\n'}).items():
        (root / path).parent.mkdir(exist_ok=True)
        (root / path).write_text(text)
    git(root, "add", "--all")
    git(root, "commit", "--quiet", "--message", "Set the hook up")
    # Git reads a file in full for as long as it is as new as git's index, which any later command ends.
    time.sleep(1.1)
    git(root, "status")
    _run(root, _HOOK, _turning_point("SessionStart"))
    for path in (bound, "pay/sum.py"):
        require(_run(root, _HOOK, _event("Read", file_path=path))[1], f"{path} was given no records.")

    edits = list(islice(_edits_of_old_lines(root), rounds + 1))
    for edit in edits:
        _run(root, _HOOK, _event("Read", file_path=edit["file_path"]))

    unread = count()
    line = {"old_string": "\n", "new_string": "\nTOTAL_OF_THE_ORDER = 12\n"}
    events = {
        "a second read": lambda: _event("Read", file_path=bound),
        "a first read, no records": lambda: _event("Read", file_path=f"plain/{next(unread)}.py"),
        "an edit under given records": lambda: _event("Edit", file_path=bound, **line),
        "an edit under `forbid`": lambda: _event("Edit", file_path="pay/sum.py", **line),
        "a first edit of a committed line": lambda: _event("Edit", **edits.pop()),
        "another tool": lambda: _event("Bash", command="ls"),
        "a stop with no change": lambda: _turning_point("Stop"),
        "a message with no change": lambda: _turning_point("UserPromptSubmit"),
    }
    for path in (bound, "pay/sum.py"):  # the first edit at a place may bring its history
        _run(root, _HOOK, _event("Edit", file_path=path, **line))
    contestants = {
        work: (lambda event=event: _silent(root, _HOOK, event())) for work, event in events.items()
    }
    contestants[BARE] = partial(_silent, root, [sys.executable, "-c", "pass"], b"")
    interleave(contestants, 1)  # writes any bytecode that is missing
    times = interleave(contestants, rounds)
    for work in events:
        yield Ratio.of(f"hook, {name}, {work}", times[work], BARE, times[BARE], 6)


def _edits_of_old_lines(root: Path) -> Iterator[dict[str, str]]:
    """An edit of each file, the latest changed first, at a line whose author has nothing to tell."""
    changed = git(root, "log", "--format=", "--name-only", "--", "src").split()
    for path in (path for path in dict.fromkeys(changed) if (root / path).exists()):
        for sha, line in re.findall(r"(?m)^(\w+) .*?\d+\) (.*_count > .*)", git(root, *_BLAME, path)):
            subject, _, body = git(root, "log", "-1", "--format=%B", sha).strip().partition("\n")
            if not (body or subject.startswith("Fix")):
                yield {"file_path": path, "old_string": line, "new_string": line.replace(">", ">=")}
                break


def _event(tool: str, **given: str) -> bytes:
    fields = {"session_id": "one", "hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": given}
    return json.dumps(fields).encode()


def _turning_point(name: str) -> bytes:
    return json.dumps({"session_id": "one", "hook_event_name": name}).encode()


def _silent(root: Path, command: list[str], event: bytes) -> float:
    seconds, output = _run(root, command, event)
    require(not output, f"The hook had something to say about {event!r}: {output!r}")
    return seconds


def _run(root: Path, command: list[str], event: bytes) -> tuple[float, bytes]:
    start = time.perf_counter()
    done = subprocess.run(command, cwd=root, input=event, stdout=subprocess.PIPE, check=True)
    return time.perf_counter() - start, done.stdout
