"""Splits Markdown, reStructuredText and AsciiDoc into prose and code. Nothing is run or included.

The other two are first rewritten as Markdown, just far enough for headings, fields, links and code.
On 1,360 real records, markdown-it-py found the same headings in 20 times as long.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

_Rules = list[tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]]

_FENCE = re.compile(
    r"\n[ \t>]{0,12}(?P<mark>`{3,}+(?![^\n]*`)|~{3,}+)(?P<language>[^\n]*+)"
    r"(?P<code>.*?)(?:\n[ \t>]{0,12}(?P=mark)[`~]*+[ \t]*+(?=\n)|\Z)",
    re.DOTALL,
)
_COMMENT = re.compile(r"<!--(?<!`<!--).*?(?:-->|\Z)", re.DOTALL)
_HTML_ROW = re.compile(
    r"<tr>\s*+<t[dh]>(?:<\w+>)?([^<\n]++)(?:</\w+>)?</t[dh]>\s*+<td>([^<\n]++)</td>\s*+</tr>"
)
_HEADING = re.compile(r"\n {0,3}(#{1,6})[ \t]++([^\n]*)")
# Older renderers took `##Status` for a heading. With one mark, only a title is: the rest are tags.
_UNSPACED = r"(?=[^\W\d_a-z])(?!(?:TODO|FIXME|XXX|HACK|NOTE)\b)"
_UNSPACED_HEADING = re.compile(rf"\n##{{1,5}}{_UNSPACED}")
_UNSPACED_TITLE = re.compile(rf"\s*+#{_UNSPACED}")
_SETEXT = re.compile(r"\n\n([^\s#|>-][^\n]{0,200})\n(={3,}+|-{3,}+)[ \t]*+(?=\n)")
_UNDERLINE = re.compile(r"([=\-~^\"'`#*+_:.])\1{2,}+\s*")
_RST_CODE = re.compile(r"\s*+\.\. (?:code|code-block|sourcecode)::\s*+(\S*)|(?!\s*+\.\. ).*::\s*$")
_RST_INLINE: _Rules = [
    (re.compile(r"``([^`\n]+)``"), r"`\1`"),
    (re.compile(r"(?::\w{1,20}:)?`([^`<]{1,300})<([^>\s]{1,500})>`_{0,2}"), r"[\1](\2)"),
    (re.compile(r":(?:doc|ref):`([^`\n]{1,300})`"), r"[\1](\1)"),
    (re.compile(r":(pep|rfc):`(\d{1,5})`"), lambda found: f"{found[1].upper()} {found[2]}"),
    (re.compile(r"^ +\* - (.+)\n +- (.+)", re.MULTILINE), r"| \1 | \2 |"),  # a row of a list-table
    (re.compile(r"(?::\w{1,20}){1,2}:`~?"), "`"),
    (re.compile(r"`([^`\n]{1,300})`__?"), r"\1"),
    (re.compile(r"^\.\. _([^:\n]+):", re.MULTILINE), r"[\1]:"),
    (re.compile(r"^\.\. .*", re.MULTILINE), ""),
]
_ASCIIDOC: _Rules = [
    (re.compile(r"^/{4,}\n.*?(?:^/{4,}$|\Z)", re.MULTILINE | re.DOTALL), ""),
    (
        re.compile(r"^\|={3,}\n(.*?)(?:^\|={3,}$|\Z)", re.MULTILINE | re.DOTALL),
        lambda found: _table(found[1]),
    ),
    (re.compile(r"^(?:-{4,}|\.{4,})[ \t]*$", re.MULTILINE), "```"),
    (re.compile(r"^\[(?:source|listing),[ \t]*(\w+).*\n```", re.MULTILINE), r"```\1"),
    (re.compile(r"^(?://.*|\[.*\]|\|?={4,}|\+|(?:include|image|ifn?def|endif)::.*)$", re.MULTILINE), ""),
    (re.compile(r"(?:link:|xref:|(?=https?://))([^\s\[]{1,500}+)\[([^\]\n]{0,300})\]"), r"[\2](\1)"),
    (re.compile(r"<<([^,<>\n]{1,300}+),?([^<>\n]{0,300}+)>>"), r"[\2](\1)"),
    (re.compile(r"^\.{1,3} ", re.MULTILINE), "- "),
]
_ASCIIDOC_HEADING = re.compile(r"^={1,6}(?= \S)", re.MULTILINE)
_INLINE: _Rules = [
    (re.compile(r"!\[[^\[\]\n]{0,300}+\]\([^)\n]{0,500}\)"), ""),
    (re.compile(r"\[\[(?:[^\[\]|\n]{0,300}+\|)?([^\[\]\n]{1,300}+)\]\]"), r"\1"),
    (re.compile(r"\[([^\[\]]{1,300})\](?:\([^)\n]{0,500}\)|\[[^\]\n]{0,100}\])"), r"\1"),
    (re.compile(r"</?(?:a|b|i|p|br|em|strong|img|div|span|sup|details|summary)\b[^<>]{0,500}>"), " "),
    (re.compile(r"\\([#_\[\]])"), r"\1"),
    (re.compile(r"\*\*(?=\w|`)|(?<=[^\s/*])\*\*"), ""),
]
_CODE_SPAN = re.compile(r"`[^`\n]{1,300}+`")
_HIDE = {ord(mark): 0xFDD0 + place for place, mark in enumerate("<[*\\")}  # to Unicode's noncharacters
_SHOW = {hidden: mark for mark, hidden in _HIDE.items()}
_DEFINITION = re.compile(r"^ {0,3}\[([^\[\]\n]{1,200})\]: *<?([^\s>]+).*", re.MULTILINE)
_BY_REFERENCE = re.compile(r"(?<!\[)\[([^\[\]\n]{1,300})\](?:\[([^\[\]\n]{0,200})\]|(?![(\]]))")
_OTHER_LINKS: _Rules = [
    (re.compile(r"<a\s[^<>]{0,200}?href=[\"']([^\"'<>]{1,500})[^<>]{0,200}>([^<>]{0,300})</a>"), r"[\2](\1)"),
    (re.compile(r"\{\{[<%] *(?:rel)?ref +\"([^\"\n]{1,300})\" *[>%]\}\}"), r"\1"),
]
_ITEM = re.compile(r"[-*+] |[|#]|\d+[.)] |[\w*]+(?: \w+)?\**:")
_THREE_WORDS = re.compile(r"(?:[^\W\d]{2}[\W\d]++[^\W\d]*?){2}[^\W\d]")
_DANGLING = re.compile(
    r"\b(?:is|are|was|were|be|been|being|not|the|an?|and|or|of|to|by|that|which|than|super[sc]edes|replaces)$",
    re.IGNORECASE,
)


class Section(NamedTuple):
    level: int
    heading: str
    body: str


class Block(NamedTuple):
    language: str
    code: str


class Document:
    """`prose` is the text as Markdown without its comments and code, which is in `blocks`."""

    def __init__(self, text: str, file: str) -> None:
        if " \n" in text or "\t\n" in text:
            text = "\n".join(line.rstrip() for line in text.split("\n"))
        text = to_markdown(text, file)
        self.blocks: list[Block] = []
        prose = _COMMENT.sub("", _FENCE.sub(self._set_aside, f"\n\n{text}\n"))
        if "\n===" in prose or "\n---" in prose:
            prose = _SETEXT.sub(lambda found: f"\n\n{'#' if '=' in found[2] else '##'} {found[1]}\n", prose)
        self.prose = _HTML_ROW.sub(r"\n| \1 | \2 |\n", prose) if "<tr>" in prose else prose

    @cached_property
    def sections(self) -> list[Section]:
        """The first is what comes before any heading, at level 0."""
        prose = _UNSPACED_HEADING.sub(lambda marks: f"{marks[0]} ", self.prose)
        if mark := _UNSPACED_TITLE.match(prose):
            prose = f"{mark[0]} {prose[mark.end() :]}"
        preamble, *rest = _HEADING.split(prose)
        headed = zip(rest[::3], rest[1::3], rest[2::3], strict=True)
        found = (Section(len(marks), heading.strip(), body) for marks, heading, body in headed)
        return [Section(0, "", preamble), *found]

    def with_plain_links(self, text: str) -> str:
        """A part of the prose, with reference, HTML and Hugo links rewritten as `[label](target)`."""
        targets = (
            {name.lower(): target for name, target in _DEFINITION.findall(self.prose)} if "[" in text else {}
        )

        def inline(link: re.Match[str]) -> str:
            target = targets.get((link[2] or link[1]).lower())
            return f"[{link[1]}]({target})" if target else link[0]

        text = _BY_REFERENCE.sub(inline, _DEFINITION.sub("", text)) if targets else text
        return _rewrite(text, _OTHER_LINKS) if "<" in text else text

    def _set_aside(self, fence: re.Match[str]) -> str:
        self.blocks.append(Block(fence["language"].strip().lower(), fence["code"]))
        return "\n"


def normalize(text: str) -> str:
    """The text with one spelling for each accent, and plain spaces for those that do not break."""
    return text if text.isascii() else unicodedata.normalize("NFC", re.sub("[\xa0\u2007\u202f]", " ", text))


def to_markdown(text: str, file: str) -> str:
    """Rewrite reStructuredText or AsciiDoc, by the file's extension. Any other text is given back."""
    extension = file.rpartition(".")[2].lower()
    if extension == "rst":
        return _rewrite("\n".join(_rst_lines(text.split("\n"))), _RST_INLINE)
    if extension in ("adoc", "asciidoc"):
        return _ASCIIDOC_HEADING.sub(lambda found: "#" * len(found[0]), _rewrite(text, _ASCIIDOC))
    return text


def masked(markdown: str) -> str:
    """The text on the same lines, with its comments blank and each line of code as one indented backtick."""
    prose = _FENCE.sub(lambda fence: "\n `" * fence[0].count("\n"), f"\n{markdown}\n")[1:]
    lines = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), prose).split("\n")
    return "\n".join(lines[: markdown.count("\n") + 1])


def plain(text: str) -> str:
    """One line of text without link targets, images, tags and bold marks."""
    has_markup = any(mark in text for mark in "[<*\\")
    if has_markup:
        hidden = _CODE_SPAN.sub(lambda span: span[0].translate(_HIDE), text)  # code holds no markup
        text = _rewrite(hidden, _INLINE).translate(_SHOW)
    return " ".join(text.split())


def unwrap(text: str) -> str:
    """Join the lines over which a sentence is wrapped, so that each line starts a statement."""
    lines: list[str] = []
    for line in text.split("\n"):
        before, words = lines[-1] if lines else "", line.lstrip("> \t")
        is_open = words[:1].islower() and before[-1:] not in ".!?" and _THREE_WORDS.search(before[-200:])
        if words and not _ITEM.match(words) and (is_open or _DANGLING.search(before[-20:])):
            lines[-1] += " " + words
        else:
            lines.append(line)
    return "\n".join(lines)


def _rewrite(text: str, rules: _Rules) -> str:
    for pattern, replacement in rules:
        text = pattern.sub(replacement, text)
    return text


def _table(asciidoc: str) -> str:
    """A row is one line of cells, or a paragraph with a cell on each line."""
    rows = []
    for paragraph in re.sub(r"(?m)^[ahs]\|", "|", asciidoc).strip().split("\n\n"):
        lines = paragraph.split("\n")
        rows += lines if all(line.count("|") > 1 for line in lines) else [" ".join(lines)]
    return "\n".join([rows[0], "|---|", *rows[1:]])


def _rst_lines(lines: list[str]) -> Iterator[str]:
    styles: list[tuple[str, bool]] = []
    code_indent: int | None = None
    for before, line, after in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        indent = len(line) - len(line.lstrip())
        if code_indent is not None and line.strip() and indent <= code_indent:
            code_indent = None
            yield "~~~"
        if code_indent is not None:
            yield line
        elif _UNDERLINE.fullmatch(line):
            yield ""
        elif line.strip() and _UNDERLINE.fullmatch(after):
            style = (after[0], before == after)
            if style not in styles:
                styles.append(style)
            yield f"{'#' * min(styles.index(style) + 1, 6)} {line.strip()}"
        elif code := _RST_CODE.match(line):
            code_indent = indent
            yield f"{line.rstrip()[:-1] if code[1] is None else ''}\n~~~{code[1] or ''}"
        else:
            yield line
