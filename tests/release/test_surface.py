"""Every public name is for ever. The snapshot may gain lines and optional parts, and never lose one."""

import dataclasses
import inspect
import re
from pathlib import Path
from typing import Annotated, get_args, get_origin

import pytest

import contextgate
from tests.release.surface import config_keys, surface
from tests.support import cli_reference

HERE = Path(__file__).parent
DOCS = HERE.parents[1] / "docs"


def test_the_public_surface_is_the_pinned_one():
    assert surface() == (HERE / "surface.txt").read_text()


def parts_of(line):
    """What a line names, the parts whose order matters, and those whose order does not."""
    if found := re.fullmatch(r"(json .*?) \{(.*)\}", line):
        return found[1], [], set(found[2].split(", "))
    if found := re.fullmatch(r"(class \S+): (.*)", line):
        return found[1], found[2].split(", "), set()
    if found := re.fullmatch(r"(command(?: [a-z][\w-]*)+)(.*)", line):
        words = found[2].split()
        return found[1], [word for word in words if word[0] != "-"], set(words)
    if found := re.fullmatch(r"(\s*[\w.]+)\((.*)\)", line):
        positional, _, keywords = (re.findall(r"[^, ]+", part) for part in found[2].partition("*, "))
        return found[1], positional, set(keywords)
    return line, [], set()


@pytest.mark.parametrize("released", sorted(HERE.glob("surface-*.txt")), ids=lambda file: file.stem)
def test_nothing_of_a_release_is_lost(released):
    lines = (HERE / "surface.txt").read_text().splitlines()
    now = {name: parts for name, *parts in map(parts_of, lines)}
    for line in released.read_text().splitlines():
        name, ordered, unordered = parts_of(line)
        assert name in now, line
        assert now[name][0][: len(ordered)] == ordered, line
        assert now[name][1] >= unordered, line


def test_the_command_reference_is_current():
    assert cli_reference.page() == (DOCS / "cli.md").read_text()


def test_every_error_is_in_the_reference_with_its_code():
    exported = (getattr(contextgate, name) for name in contextgate.__all__)
    errors = [each for each in exported if isinstance(each, type) and issubclass(each, Exception)]
    rows = re.findall(r"\| `(\w+)` \| `(\w+)` \| (yes|no) \|", (DOCS / "errors.md").read_text())
    assert sorted(rows) == sorted(
        (each.__name__, each.code, "yes" if each.retryable else "no") for each in errors
    )


def test_every_setting_is_in_the_manual():
    named = set(
        re.findall(r"`\[*(?:\w+\.)?(\w+)\]*`", "".join(page.read_text() for page in DOCS.glob("*.md")))
    )
    assert {re.split(r"[ .]", key)[-1] for key in config_keys()} <= named


def test_every_type_that_a_public_call_returns_is_exported():
    source = "".join(file.read_text() for file in Path(contextgate.__file__).parent.rglob("*.py"))
    ours = set(re.findall(r"^class ([A-Z]\w+)", source, re.MULTILINE))
    returned = []
    for value in (getattr(contextgate, name) for name in contextgate.__all__):
        members = vars(value) if isinstance(value, type) else {"": value}
        public = [each for name, each in members.items() if not name.startswith("_")]
        functions = filter(inspect.isfunction, (getattr(each, "fget", each) for each in public))
        returned += [function.__annotations__.get("return") for function in functions]
        if dataclasses.is_dataclass(value):
            returned += [each.type for each in dataclasses.fields(value) if not each.name.startswith("_")]
    without_metadata = [get_args(each)[0] if get_origin(each) is Annotated else each for each in returned]
    assert set(re.findall(r"\w+", str(without_metadata))) & ours <= set(contextgate.__all__)
