"""Files of instructions for coding agents: which they are, where they apply, and who loads them unasked.

What Claude Code, Codex, Gemini CLI and Copilot CLI load was read from the requests of the real clients with
their default settings, but for the imports. VS Code and Cursor were not tried.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from contextgate.records.read.markup import plain
from contextgate.records.read.sections import Heading, MarkdownFile, slug

# A longer section is cut at its subheadings.
MAX_SECTION_CHARACTERS = 1200

# For each place, the clients that read it by themselves.
_PLACES = {
    r"AGENTS\.md": ("codex", "copilot", "cursor"),
    r"(?:\.claude/)?CLAUDE\.md": ("claude", "copilot"),
    r"GEMINI\.md": ("copilot", "gemini"),
    r"\.cursorrules": ("cursor",),
    r"\.windsurfrules": ("windsurf",),
    r"\.github/copilot-instructions\.md": ("copilot",),
    r"(?i:\.claude/rules/).+": ("claude", "copilot"),
    r"(?i:\.cursor/rules/).+": ("cursor",),
    r"(?i:\.windsurf/rules/).+": ("windsurf",),
    r"(?i:\.github/instructions/).+": ("copilot",),
}
_PLACE = re.compile("(|.*?/)(?:" + "|".join(f"({place})" for place in _PLACES) + ")")
_NAMES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".cursorrules", ".windsurfrules", "copilot-instructions.md")
_IMPORT = re.compile(r"(?<!\S)@(?:\./)?((?:\.\./)?[\w./-]+\.md)\b")
_SAYS_NOTHING = re.compile(
    rf"\s*+(?:#.*|{_IMPORT.pattern}|This file provides guidance to .*|(?:See|Read|Follow) \S+\.md\S*\.?)?\s*+"
)


class InstructionSection(NamedTuple):
    """`is_opening` marks the text above the first subheading, which is about all that the file covers."""

    anchor: str
    title: str
    text: str
    start: int
    is_opening: bool


def is_instruction_file(path: str) -> bool:
    """Whether the file has one of the names that agents look for, as `AGENTS.md` has."""
    return path.endswith(_NAMES) and bool(_PLACE.fullmatch(path))


def scope_of(path: str) -> str:
    """The folder to which a file of instructions or rules applies: `web/` for `web/.cursor/rules/x.mdc`."""
    found = _PLACE.fullmatch(path)
    return found[1] if found else ""


def clients_of(path: str) -> tuple[str, ...]:
    """The coding agents that load this file by themselves, where it applies."""
    found = _PLACE.fullmatch(path)
    return list(_PLACES.values())[found.lastindex - 2] if found and found.lastindex else ()


def imports_in(text: str) -> list[str]:
    """The files that `@path` takes in, from the folder of the file that holds the text."""
    return _IMPORT.findall(text)


def split_instructions(page: MarkdownFile) -> list[InstructionSection]:
    """The sections that say something, each small enough to be delivered alone."""
    top = page.root.children
    has_title = bool(top) and (len(top) == 1 or top[0].level < min(other.level for other in top[1:]))
    opening = top[0] if has_title else page.root
    spans = [(page.root, page.root.own_end)] if has_title else []
    spans += [(opening, opening.own_end)]
    spans += [span for child in opening.children + top[1:] * has_title for span in _spans(child, page)]
    taken: Counter[str] = Counter()
    sections = []
    for heading, end in spans:
        if not all(map(_SAYS_NOTHING.fullmatch, page.prose[heading.start + 1 : end])):
            title, start = plain(heading.text), max(heading.start, 0)
            anchor = slug(title, 60) if title else "top"
            taken[anchor] += 1
            anchor += f"--{taken[anchor]}" if taken[anchor] > 1 else ""
            is_opening = heading is opening or heading is page.root
            sections.append(InstructionSection(anchor, title, page.text(start, end), start, is_opening))
    return sections


def _spans(heading: Heading, page: MarkdownFile) -> Iterator[tuple[Heading, int]]:
    is_short = sum(map(len, page.lines[heading.start : heading.end])) <= MAX_SECTION_CHARACTERS
    yield heading, heading.end if is_short else heading.own_end
    for child in () if is_short else heading.children:
        yield from _spans(child, page)
