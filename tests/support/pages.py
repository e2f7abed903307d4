"""Runs the examples of one Markdown page, in order, in the current folder: `python pages.py PAGE`.

- A fence with `title="some/path"` is written to that file.
- `python` fences share one namespace. A `text` fence that follows one directly is what it prints.
- In a `console` fence, each `$ ` line runs in bash, and the lines under it are what it prints.
- A `toml` fence must be a valid configuration. Other fences are not run.

In expected output, `...` matches anything and the amount of white space does not matter. An id from the
log, of 8 or 16 hex digits, matches any id, and in later commands it stands for the one that it matched.
"""

import contextlib
import io
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

from contextgate.config import parse_config

LOG_ID = re.compile(r"(?<![\w@:-])(?=\d*[a-f])([0-9a-f]{8}(?:[0-9a-f]{8})?)(?![\w-])")


@dataclass
class Fence:
    language: str
    title: str | None
    text: str
    line: int
    prints: str | None = None


def fences(page):
    found, previous = [], None
    for token in MarkdownIt().parse(page.read_text()):
        if token.type == "fence":
            language = token.info.partition(" ")[0]
            title = re.search(r'title="(.+?)"', token.info)
            if language == "text" and previous == "fence" and found[-1].language == "python":
                found[-1].prints = token.content
            found.append(Fence(language, title and title[1], token.content, token.map[0] + 1))
        previous = token.type
    return found


def expect(expected, actual, where):
    """Exits unless the output is as promised. Gives the real id for each of the page's, by its start."""
    pattern = ".*?".join(re.escape(" ".join(part.split())) for part in expected.split("..."))
    pattern = LOG_ID.sub(lambda name: f"([0-9a-f]{{{len(name[0])}}})", pattern)
    if not (match := re.fullmatch(pattern, " ".join(actual.split()))):
        sys.exit(f"{where} promises:\n{expected}\nbut prints:\n{actual}")
    return {name[:8]: real for name, real in zip(LOG_ID.findall(expected), match.groups(), strict=True)}


def run_console(fence, where, ids):
    for step in re.split(r"^\$ ", fence.text, flags=re.MULTILINE)[1:]:
        command, expected = re.split(r"(?<!\\)\n", step, maxsplit=1)
        command = LOG_ID.sub(lambda name: ids.get(name[0][:8], name[0]), command)
        done = subprocess.run(
            ["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        if done.returncode > 1 and "error" not in expected:
            sys.exit(f"{where}: `{command}` exits {done.returncode}:\n{done.stdout}")
        ids.update(expect(expected, done.stdout, f"{where}: `{command}`"))


def run(page):
    module = type(sys)("page")
    sys.modules["page"] = module
    sys.path.insert(0, "")
    ids = {}
    for fence in fences(page):
        where = f"{page.name}:{fence.line}"
        if fence.language == "toml" and fence.title in (None, "contextgate.toml"):
            parse_config(fence.text.encode(), where)
        if fence.title:
            Path(fence.title).parent.mkdir(parents=True, exist_ok=True)
            Path(fence.title).write_text(fence.text)
        elif fence.language == "python":
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(compile("\n" * fence.line + fence.text, page, "exec"), vars(module))
            if fence.prints is not None:
                expect(fence.prints, printed.getvalue(), where)
        elif fence.language == "console":
            run_console(fence, where, ids)


if __name__ == "__main__":
    run(Path(sys.argv[1]))
