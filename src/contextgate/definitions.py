"""Finds the functions, classes and other named blocks of a source file, in any language.

A header is known by its shape and a block's end by indentation, which formatted code of every language
shares. No parser is needed, so a file that is half edited can be read too.
"""

import re
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

MAX_HEADER = 400  # characters; a longer line is data
MAX_SIGNATURE = 20  # lines
MAX_HEREDOC = 300

_NAME = r"[^\W\d][\w$]*[?!]?"
_MODIFIERS = r"""(?:(?:export|default|public|private|protected|internal|static|final|abstract|sealed|open
    |async|unsafe|const|local|inline|override|suspend|partial|data|case|declare|typedef|pub(?:\([\w ]+\))?
    |extern(?:\ "\w+")?)\s+)*+"""
_KEYWORD = re.compile(
    rf"""{_MODIFIERS}(?:
        func\s+\(\s*(?:\w+\s+)?\*?(?P<receiver>\w+)[^)]*\)\s*                      # Go's methods
      | impl(?:<.*?>)?\s+(?:.+\sfor\s+)?(?:\w+::)*
      | (?:c?p?def|defp|defmodule|fn|func|fun|function\*?|sub|class|struct|enum|union|trait|interface|type
          |object|record|module|mod|namespace|message|service|macro_rules!)\s+(?:<.*?>\s*)?(?:\w+[.:])*
    )(?P<name>{_NAME})(?=\s*(?:$|[^\w\s*.,]|(?:extends|implements|struct|interface|where|do|func)\b)
        |\s+\w+$)""",
    re.VERBOSE,
)
_ASSIGNED = re.compile(
    rf"""{_MODIFIERS}(?:(?:let|var)\s+)?(?:\w+\.)*(?P<name>{_NAME})\s*(?::[^=]+=|[=:])\s*(?:async\s*)?
    (?:function\b|(?:\(.*\)[^=]*|\w+\s*)=>|(?<=async\ )\($)""",
    re.VERBOSE,
)
# As C, Java and JavaScript write them: types and modifiers, a name, and a bracket that opens a block.
_TYPED = re.compile(
    rf"(?:[\w<>\[\],.?:@]++[\s*&]++)*(?:(?P<receiver>\w+)::)?(?P<name>~?{_NAME})\s*(?:<[^(]*>)?\("
)
_STATEMENT = re.compile(
    r"(?:if|else|elif|for|foreach|while|do|switch|case|match|when|try|catch|with|using|lock|synchronized"
    r"|return|new|throw|raise|await|yield|assert|go|defer|func|function|import|var|const)\b(?![$_])"
)
_OPENS_BLOCK = re.compile(r"(?![,.])[^;{=)]*(?:\([^;{]*\)\s*)?\{")
_CONTINUES = re.compile(r"[{)\]>]|(?:where|throws|extends|implements|rescue|ensure)\b|\w+:$")
_CLOSES = re.compile(r"\}|end\b")
_REMARK = re.compile(r"#|//|/\*|\*|--|@|\[\w.*\]$")  # comments, directives, decorators and attributes
# What opens a string that may span lines, and the short strings and comments in which that means nothing.
_QUOTES = re.compile(r"""("{3}|'{3}|`)|"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|\s(?:\#|//)\s.*""")
_HEREDOC = re.compile(r"""<<[-~]? ?['"]?([A-Z_]+)\b""")
_RETURN_TYPE = re.compile(r"\w[\w *]*\r?")  # on a line of its own, as in BSD's and GNU's C


class Definition(NamedTuple):
    """A named block. Lines count from 1: `first` includes the comments and decorators above `header`."""

    name: str  # with the blocks around it, as in `Store.save`
    first: int
    header: int
    last: int


def definitions(lines: Sequence[str]) -> list[Definition]:
    """Every definition in the order of the file, so an outer one comes before those inside it."""
    found: list[Definition] = []
    unfinished: list[tuple[int, int]] = []  # the indentation of each, and its place in `found`
    previous = 0

    def finish(last: int) -> None:
        _, place = unfinished.pop()
        found[place] = found[place]._replace(last=last)

    for number, indent, text in _code(lines):
        while unfinished and indent <= unfinished[-1][0] and not _CONTINUES.match(text):
            finish(number if indent == unfinished[-1][0] and _CLOSES.match(text) else previous)
        if name := _name(text, lines, number):
            outer = f"{found[unfinished[-1][1]].name}." if unfinished else ""
            unfinished.append((indent, len(found)))
            found.append(Definition(outer + name, _first(lines, number), number, number))
        previous = number
    while unfinished:
        finish(previous)
    return found


def starts_definition(lines: Sequence[str], number: int) -> bool:
    """Whether a line looks like a header, which is far quicker to tell than `definitions`."""
    return _name(lines[number - 1].strip(), lines, number) is not None


def enclosing(found: Sequence[Definition], line: int) -> Definition | None:
    """The innermost definition that holds a line."""
    return next((one for one in reversed(found) if one.first <= line <= one.last), None)


def holding(lines: Sequence[str], numbers: Iterable[int]) -> set[str]:
    """The names of the innermost definitions that hold some lines. Only their outermost blocks are read."""
    unindented = (number for number, line in enumerate(lines, 1) if line[:1].strip())
    starts = [1, *(_first(lines, one) for one in unindented if starts_definition(lines, one)), len(lines) + 1]
    names: set[str] = set()
    for block, inside in groupby(sorted(numbers), lambda number: bisect(starts, number, hi=len(starts) - 1)):
        skipped = starts[block - 1] - 1
        found = definitions(lines[skipped : starts[block] - 1])
        names.update(one.name for number in inside if (one := enclosing(found, number - skipped)))
    return names


def named(found: Sequence[Definition], name: str) -> list[Definition]:
    """The definitions with this full name or, if there are none, those whose name ends so."""
    wanted = re.sub(r"::|#", ".", name).removesuffix("()")
    exact = [one for one in found if one.name == wanted]
    return exact or [one for one in found if one.name.endswith("." + wanted)]


def _code(lines: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """Each line of code with its number and indentation. The inside of a long string has no say in either."""
    quote = heredoc = ""
    for number, line in enumerate(lines, 1):
        text, is_quoted = line.strip(), bool(quote)
        if heredoc:
            heredoc = "" if text == heredoc else heredoc
            yield number, MAX_HEADER, ""
            continue
        if not text or (not quote and _REMARK.match(text)):
            continue
        quote = _open_quote(text, quote) if quote or len(text) <= MAX_HEADER else ""
        if is_quoted:
            yield number, MAX_HEADER, ""
        else:
            yield number, len(line) - len(line.lstrip()), text
            if "<<" in text and (opened := _HEREDOC.search(text)):  # or a shift, which no line closes
                below = map(str.strip, lines[number : number + MAX_HEREDOC])
                heredoc = opened[1] if opened[1] in below else ""


def _open_quote(text: str, quote: str) -> str:
    """The mark of the long string that is open at the end of a line, given the one that was at its start."""
    at = 0
    while True:
        if quote:
            if (at := text.find(quote, at)) < 0:
                return quote
            at, quote = at + len(quote), ""
        elif found := _QUOTES.search(text, at):
            at, quote = found.end(), found[1] or ""
        else:
            return ""


def _name(text: str, lines: Sequence[str], number: int) -> str | None:
    if len(text) > MAX_HEADER:
        return None
    match = _KEYWORD.match(text) or (
        ("=>" in text or "function" in text or "async" in text) and _ASSIGNED.match(text)
    )
    if not match and "(" in text and not _STATEMENT.match(text) and (typed := _TYPED.match(text)):
        match = _opens_block(text[typed.end() :], lines[number : number + MAX_SIGNATURE]) and typed
    if not match:
        return None
    return ".".join(filter(None, (match.groupdict().get("receiver"), match["name"])))


def _opens_block(rest: str, below: Sequence[str]) -> bool:
    """Whether the bracket that a header opened is followed, once it closes, by a block of its own."""
    depth, text = 1, "\n".join([rest, *(line[:MAX_HEADER] for line in below)])
    for bracket in re.finditer(r"[()]", text):
        depth += 1 if bracket[0] == "(" else -1
        if not depth:
            tail, _, following = text[bracket.end() :].partition("\n")
            is_carried = following.lstrip().startswith(("{", "throws ", ": "))
            return bool(_OPENS_BLOCK.match(tail + (following[:MAX_HEADER] if is_carried else "")))
    return False


def _first(lines: Sequence[str], header: int) -> int:
    if header > 1 and re.match(r"\w+ ?\(", lines[header - 1]) and _RETURN_TYPE.fullmatch(lines[header - 2]):
        header -= 1
    while header > 1 and _REMARK.match(lines[header - 2].lstrip()):
        header -= 1
    return header
