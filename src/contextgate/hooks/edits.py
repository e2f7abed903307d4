"""What a call of any coding agent's file tools would make of a file."""

# pathlib takes too long to import.
# ruff: noqa: PTH113, PTH118, PTH123

import json
import os
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from contextgate.lines import changed_lines, common_start, hunks, significant_lines

MAX_FILE_BYTES = 10_000_000

READING_TOOLS = ("Read", "read_file")
_WRITING_TOOLS = ("Write", "write_file", "create_file", "Delete")
_REPLACING_TOOLS = ("Edit", "replace", "replace_string_in_file")
_LISTS_OF_REPLACEMENTS = {"MultiEdit": "edits", "multi_replace_string_in_file": "replacements"}
_INSERTING_TOOLS = ("NotebookEdit", "edit_notebook_file", "insert_edit_into_file")  # they name no old text
_PATH_KEYS = ("file_path", "path", "filePath", "notebook_path")

# Codex takes a patch from a shell command too, if that is all that the command does.
_PATCH_COMMAND = r"""\s*(?:cd\s+('[^']*'|"[^"]*"|(?:\\.|[^\s&])+)\s*&&\s*)?apply_?patch\b"""


class Replacement(NamedTuple):
    """`old` is looked for below the `anchor`, if the file has that."""

    old: str
    new: str
    everywhere: bool = False
    anchor: str = ""


class Edit(NamedTuple):
    """The file at `source` ends up at `target`, with `content` or else with the replacements made."""

    source: str
    target: str
    content: str | None = None
    replacements: tuple[Replacement, ...] = ()

    def before(self) -> str:
        if not os.path.isfile(self.source):
            return ""
        with open(self.source, "rb") as file:
            data = b"" if b"\0" in file.peek() else file.read(MAX_FILE_BYTES)
        return source_text(self.source, data.decode(errors="replace"))

    def after(self, text: str) -> str:
        return self._applied(text)[0]

    def is_exact(self, text: str) -> bool:
        """Whether `after` knows where each change goes."""
        return self._applied(text)[1]

    def _applied(self, text: str) -> tuple[str, bool]:
        if self.content is not None:
            return source_text(self.target, self.content), True
        is_exact = True
        for old, new, everywhere, anchor in self.replacements:
            start = max(text.find(anchor), 0)
            start = start if old in text[start:] else 0
            if old and old in text:
                text = text[:start] + text[start:].replace(old, new, -1 if everywhere else 1)
            else:  # the agent's tool matches more loosely than this, so take its new lines as added
                present = {line.strip() for line in f"{text}\n{old}".split("\n")}
                text = "\n".join([text, *(line for line in new.split("\n") if line.strip() not in present)])
                is_exact = False
        return text, is_exact


class Draft(NamedTuple):
    """An edit with its file's text before and after it, and the lines that it gains and loses.

    `near` are the old lines that it takes out, or that stand next to one that it takes out or adds.
    """

    edit: Edit
    before: str
    after: str
    added: list[str]
    removed: list[str]
    near: list[str]

    @classmethod
    def of(cls, edit: Edit) -> Self:
        after = edit.after(before := edit.before())
        old, new = ([*filter(None, text.split("\n"))] for text in (before, after))
        start = common_start(old, new)
        end = common_start(old[start:][::-1], new[start:][::-1])
        old, new = (lines[max(start - 1, 0) : len(lines) - end + 1] for lines in (old, new))
        added, removed = _beyond(new, old), _beyond(old, new)
        near: set[str] = set()
        for lines, changed in ((old, set(removed)), (new, set(added))):
            places = (place for place, line in enumerate(lines) if line in changed)
            near.update(*(lines[max(place - 1, 0) : place + 2] for place in places))
        return cls(edit, before, after, added, removed, [line for line in old if line in near])

    def spans(self) -> list[tuple[int, int]]:
        """The old code that the edit replaces or adds between, as its lines are numbered before it."""
        if not (self.before and self.after and self.edit.is_exact(self.before)):
            return []
        spans, shift, length = [], 0, len(self.before.removesuffix("\n").split("\n"))
        for removed, added in hunks(*(side.items() for side in changed_lines(self.before, self.after))):
            if changes_old_code([text for _, text in removed], [text for _, text in added]):
                gap = 0 if removed else added[0][0] - shift
                spans.append((removed[0][0], removed[-1][0]) if removed else (gap - 1, gap))
            shift += len(added) - len(removed)
        return [(max(first, 1), min(last, length)) for first, last in spans]


def _beyond(lines: Sequence[str], others: Sequence[str]) -> list[str]:
    """The lines that `others` has not, or has less often, in their order."""
    unmatched, found = Counter(others), []
    for line in lines:
        unmatched[line] -= 1
        if unmatched[line] < 0:
            found.append(line)
    return found


def changes_old_code(removed: Sequence[str], added: Sequence[str]) -> bool:
    """Whether a change is more than imports, comments, or new definitions beside the old ones."""
    if significant_lines(removed):
        return True
    from contextgate.definitions import definitions

    return bool(significant_lines(added)) and not definitions(added)


def source_text(path: str, text: str) -> str:
    """The text with LF line ends. Of a notebook, that is what its cells hold."""
    if path.endswith(".ipynb"):
        try:
            return "\n".join("".join(cell["source"]) for cell in json.loads(text)["cells"])
        except (ValueError, LookupError, TypeError, RecursionError):
            return text
    return text.replace("\r\n", "\n")


def edits_of(tool: str, given: Any) -> list[Edit]:
    """The files of a tool call, if it is a file tool's. A read is an edit that changes nothing."""
    if tool == "Bash":
        return _patch_in_shell(_strings(given))
    if tool == "apply_patch" or (tool == "Edit" and isinstance(given, str)):  # Copilot CLI renames it
        return _patch("\n".join(_strings(given)))
    if tool in _LISTS_OF_REPLACEMENTS:
        return _several_replacements(given, _LISTS_OF_REPLACEMENTS[tool])
    if tool not in (*READING_TOOLS, *_WRITING_TOOLS, *_REPLACING_TOOLS, *_INSERTING_TOOLS):
        return []
    path = text_in(given, *_PATH_KEYS)
    if given.get("command") == "view":  # Copilot CLI calls its whole editor `Edit`
        return []
    if tool in READING_TOOLS:
        return [Edit(path, path)]
    if tool in _WRITING_TOOLS or "file_text" in given:
        return [Edit(path, path, content=text_in(given, "content", "file_text", default=""))]
    if tool in _REPLACING_TOOLS:
        return [Edit(path, path, replacements=(_replacement(given),))]
    is_deletion = "delete" in (given.get("edit_mode"), given.get("editType"))
    new = (
        [] if is_deletion else _strings(given.get("new_source") or given.get("newCode") or given.get("code"))
    )
    return [Edit(path, path, replacements=(Replacement("", "\n".join(new)),))]


def text_in(fields: Any, *keys: str, default: str | None = None) -> str:
    """The text under the first of these keys that an event has. Clients differ in their spelling."""
    values = (fields.get(key) for key in keys) if isinstance(fields, dict) else [False]
    value = next((one for one in values if one is not None), default)
    if not isinstance(value, str):
        raise unusable(f"has no text in `{keys[0]}`")
    return value


def unusable(cause: str) -> Exception:
    from contextgate.errors import InvalidInput

    return InvalidInput(f"The hook event {cause}.", "Send a coding agent's hook event on standard input.")


def _replacement(step: Any) -> Replacement:
    old = text_in(step, "old_string", "old_str", "oldString", default="")
    new = text_in(step, "new_string", "new_str", "newString", default="")
    return Replacement(old, new, everywhere=bool(step.get("replace_all") or step.get("allow_multiple")))


def _several_replacements(given: Any, key: str) -> list[Edit]:
    """One edit for each file. The call names the file, or else each step does."""
    steps = given.get(key) if isinstance(given, dict) else None
    if not isinstance(steps, list):
        raise unusable(f"has no list in `{key}`")
    by_path: dict[str, list[Replacement]] = {}
    for step in steps:
        path = text_in(given if "file_path" in given else step, *_PATH_KEYS)
        by_path.setdefault(path, []).append(_replacement(step))
    return [Edit(path, path, replacements=tuple(made)) for path, made in by_path.items()]


def _strings(given: Any) -> list[str]:
    """A command or a text, which comes whole or as a list, under a key that differs between releases."""
    if isinstance(given, dict):
        given = given.get("command") or given.get("input") or given.get("patch")
    return [part for part in (given if isinstance(given, list) else [given]) if isinstance(part, str)]


def _patch_in_shell(words: list[str]) -> list[Edit]:
    """The files of `apply_patch <<EOF`, perhaps after `cd DIR &&`, and perhaps as the script of a shell."""
    script = "\n".join(words[2:] if words[1:2] in (["-c"], ["-lc"]) else words)
    if not ("patch" in script and (found := re.match(_PATCH_COMMAND, script))):
        return []
    word = found[1] or ""
    folder = word[1:-1] if word[:1] in ("'", '"') else re.sub(r"\\(.)", r"\1", word)
    return [
        edit._replace(source=os.path.join(folder, edit.source), target=os.path.join(folder, edit.target))
        for edit in _patch(script)
    ]


def _patch(patch: str) -> list[Edit]:
    """The files of a patch in Codex's format."""
    sections: list[tuple[str, str, list[str]]] = []
    for line in patch.replace("\r\n", "\n").split("\n"):
        header, _, path = line.strip().partition(" File: ")
        if header in ("*** Add", "*** Update", "*** Delete") and path:
            sections.append((header, path.strip(), []))
        elif sections:
            sections[-1][2].append(line)
    return [_edit(*section) for section in sections]


def _edit(header: str, path: str, lines: list[str]) -> Edit:
    if header != "*** Update":
        return Edit(path, path, content="".join(f"{line[1:]}\n" for line in lines if line.startswith("+")))
    target = path
    hunks: list[tuple[str, list[str]]] = [("", [])]
    for line in lines:
        if line.startswith("*** Move to: "):
            target = line.removeprefix("*** Move to: ").strip()
        elif line.startswith(("@@", "***")):
            hunks.append((line[2:].strip() if line.startswith("@@") else "", []))
        else:
            hunks[-1][1].append(line)
    replacements = (Replacement(_side(hunk, "-"), _side(hunk, "+"), anchor=at) for at, hunk in hunks if hunk)
    return Edit(path, target, replacements=tuple(replacements))


def _side(hunk: list[str], sign: str) -> str:
    return "".join(f"{line[1:]}\n" for line in hunk if line[:1] in ("", " ", sign))
