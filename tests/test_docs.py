"""The manual's examples run, and print what it says."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from examples import story

ROOT = Path(__file__).parent.parent
SOURCE = ROOT / "src/contextgate"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def stage(page, folder):
    """The repository that the page's examples run in. The pages about the log need runs that went wrong."""
    if page.stem not in ("debugging", "log"):
        return story.build(folder)
    subprocess.run([sys.executable, ROOT / "examples/mishaps.py", folder], check=True, capture_output=True)
    return folder


def run_page(page, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        [sys.executable, "-P", ROOT / "tests/support/pages.py", page],
        cwd=stage(page, folder / "shop"),
        env={**os.environ, "PATH": path, "PYTHONUNBUFFERED": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_run(page, tmp_path):
    done = run_page(page, tmp_path)
    assert done.returncode == 0, done.stderr


def test_the_architecture_names_files_that_exist():
    named = re.findall(r"`([\w/]+\.py)`", (ROOT / "docs/architecture.md").read_text())
    assert named
    assert [name for name in named if not any((top / name).exists() for top in (ROOT, SOURCE))] == []


@pytest.mark.parametrize(
    "example", ["```python\nprint(1)\n```\n```text\n2\n```\n", "```console\n$ echo 1\n2\n```\n"]
)
def test_a_wrong_example_is_noticed(example, tmp_path):
    (tmp_path / "page.md").write_text(example)
    assert "promises" in run_page(tmp_path / "page.md", tmp_path).stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.+)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
