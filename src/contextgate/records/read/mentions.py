"""Picks out of a record's text whatever might name a file. Whether it does is settled against a tree."""

import posixpath
import re
from collections.abc import Iterator
from string import ascii_lowercase, ascii_uppercase, digits
from typing import NamedTuple
from urllib.parse import unquote

from contextgate.records.read.markup import Document

MAX_MENTIONS = 2000

_URL = re.compile(r"https?://[^\s<>\"'`\]|]++")
_REPOSITORY_URL = re.compile(
    r"https?://[^/]+/(?:[^/]+/){1,4}?(?P<repository>[^/]+)/(?:-/)?(?:blob|tree|raw|blame|src)/[^/]+/(?P<path>[^#?]+)"
)
_IMPORT_PATH = re.compile(r"[\w-]+(?:\.[\w-]+)+/[^/]+/(?P<repository>[^/]+)/(?:v\d+/)?(?P<path>.+)")
# Scripts without spaces run straight into a path, so their letters end one unless it is set off as code.
_LETTER = r"0-9A-Za-z_\u00c0-\u052f"
_PART = rf"(?:[{_LETTER}@$+~.-]|(?<![\w\]])\([\w.-]{{1,60}}\)(?=/)|(?<=/)\[{{1,2}}[\w.=]{{1,60}}\]{{1,2}})"
_TOKEN = re.compile(rf"(?:{_PART}|/|::)++")
_SPAN = re.compile(r"`([^`\n]{1,500})`")
_SPACED_TARGET = re.compile(
    r"\]\(<?([^()<>\n\"]{1,300}\.\w{1,8})>?\)|\"([^\"\n]{1,200}/[^\"\n]{1,200}\.\w{1,8})\""
)
_BRACES = re.compile(r"([^\s{}]*/[^\s{}]*)\{([\w./, -]+)\}([^\s{}]*)")
_FILE_NAME = re.compile(r"(?=.*[^\W\d]{2})[^/]*\.[A-Za-z]\w*|[A-Z][a-z]+file")
_DOTTED = re.compile(r"[A-Za-z_][\w-]+(?:(?:\.|::)[A-Za-z_][\w-]*)+")
_PRODUCT = re.compile(r"(?i:node|next|nuxt|vue|react|express|three|chart|d3|nest|ember|angular)\.js")
_CLASS = re.compile(r"[A-Z](?<![\w/][A-Z])[A-Z]*+[a-z0-9]++[A-Z][A-Za-z0-9]*+")
_AS_CASE = bytes.maketrans((ascii_lowercase + digits + ascii_uppercase).encode(), b"a" * 36 + b"A" * 26)
_SHELLS = ("sh", "bash", "zsh", "shell", "console", "shell-session", "powershell", "terminal")
_PROGRAMS = (
    "git|go|npm|npx|pnpm|yarn|bun|deno|node|python3?|pip|uv|pytest|ruff|mypy|cargo|make|mvn|gradle|java|docker"
    "|docker-compose|kubectl|helm|terraform|curl|cd|cat|cp|mv|rm|ls|grep|rg|sed|bash|sh|sudo|psql"
)
_COMMAND = re.compile(
    rf"\s*+(?:\$ +\S+|(?:{_PROGRAMS}|\.?[\w-]*/\S+\.sh|\./\S+)(?= )|[a-z][\w-]*(?=(?: \S+){{0,6}} --?[a-z]))"
)
_PROGRAM = re.compile(r"\./(?:gradlew|mvnw|configure|[\w./-]+\.(?:sh|bash|bat|cmd|ps1))")
_PACKAGE_WORD = re.compile(r"`?\s(?:package|module|directory|folder|crate)\b")
_RUN = re.compile(r"\./(?<=[Rr]un \./)\S+")
_DOT = re.compile(r"\.\S")
_PROMPT = re.compile(r"\n[ \t]*+\$ .*")


class Mention(NamedTuple):
    """`form` is path, link, url, module or class. A `weak` one, such as a command's argument, never binds."""

    form: str
    text: str
    weak: bool = False
    repository: str = ""

    def readings(self) -> list[str]:
        """The paths, or ends of paths, that it may stand for, the likeliest first."""
        if self.form == "class":
            return [class_key(self.text)]
        if self.form == "module":  # the last names may be those of a class and its member
            parts = self.text.removeprefix("crate::").replace("::", ".").replace("-", "_").split(".")
            return ["/".join(parts[:end]) for end in range(len(parts), max(len(parts) - 3, 1), -1)]
        path = self.text.strip("/")
        if self.form == "link":
            return [path]
        rest = path.partition("/")[2]  # the first part may be the repository's name, or the end of a branch's
        return [path, rest] if "/" in rest else [path]


def class_key(name: str) -> str:
    """The same for `OrderWriter`, `order_writer` and `order-writer`."""
    return "#" + name.lower().replace("_", "").replace("-", "")


def pack(mentions: list[Mention]) -> str:
    """Join the mentions into one string, which loads from the cache far faster than many lists."""
    return "\n".join(
        f"{form}\t{text}\t{'w' * weak}\t{repository}" for form, text, weak, repository in mentions
    )


def unpack(packed: str) -> list[Mention]:
    rows = (row.split("\t") for row in packed.split("\n") if row)
    return [Mention(form, text, bool(weak), repository) for form, text, weak, repository in rows]


def find_mentions(document: Document, file: str) -> list[Mention]:
    folder = posixpath.dirname(file)
    commands = _PROMPT.findall(document.prose)
    code: list[str] = []
    whole: list[str] = []

    def set_aside(span: re.Match[str]) -> str:
        text = span[1].strip()
        if (" " in text and _COMMAND.match(text)) or _PROGRAM.fullmatch(text):
            commands.append(text)
            return " "
        if " " in text or "{" in text or not text.isascii() or text.endswith("file"):
            whole.extend(_expand(text))
        is_package = text.isidentifier() and _PACKAGE_WORD.match(span.string, span.end())
        return f" {text}/ " if is_package else f" {text} "

    prose = _SPAN.sub(set_aside, _PROMPT.sub("", document.prose))
    whole += [
        unquote(link or quoted)
        for link, quoted in (_SPACED_TARGET.findall(prose) if "](" in prose or '"' in prose else ())
        if "://" not in link + quoted
    ]
    for language, text in document.blocks:
        for line in text.split("\n"):
            if "." in line or "/" in line:
                (commands if language in _SHELLS or _COMMAND.match(line + " ") else code).append(line)
    found = [mention for text in whole if text.isprintable() for mention in _read(text, folder)]
    commands += _RUN.findall(prose)
    found += _scan(_RUN.sub(" ", prose), folder)
    # A bare name in a listing or a log is as likely to be an example as one of this repository's files.
    found += [m._replace(weak="/" not in m.text) for m in _scan("\n".join(code), folder)] if code else ()
    found += [m._replace(weak=True) for m in _scan("\n".join(commands), folder)] if commands else ()
    if b"aA" in prose.encode("ascii", "replace").translate(_AS_CASE):  # far quicker than the pattern
        found += [Mention("class", name, weak=True) for name in dict.fromkeys(_CLASS.findall(prose))]
    return list(dict.fromkeys(found))[:MAX_MENTIONS]


def _expand(text: str) -> list[str]:
    if found := _BRACES.fullmatch(text):
        return [found[1] + choice.strip() + found[3] for choice in found[2].split(",")]
    return [text.replace("\\", "/")]


def _scan(text: str, folder: str) -> Iterator[Mention]:
    if not (words := " ".join(_jointed(" ".join(_jointed(text.splitlines())).split()))):
        return
    for url in _URL.findall(words):
        if found := _REPOSITORY_URL.match(url):
            path = unquote(re.sub(r"\)(?!/).*", "", found["path"])).rstrip(".,;:")
            if path.isprintable():
                yield Mention("url", path, repository=found["repository"])
    words = _URL.sub(" ", words).replace("\\_", "_").replace("\\", "/")
    for token in dict.fromkeys(_TOKEN.findall(words)):
        if len(token) < 500:
            yield from _read(token.rstrip(".-"), folder)


def _jointed(texts: list[str]) -> list[str]:
    """Those that have what joins the parts of a path or of a module's name."""
    return [
        text for text in texts if text and ("/" in text or "\\" in text or "::" in text or _DOT.search(text))
    ]


def _read(token: str, folder: str) -> Iterator[Mention]:
    if "/" not in token:
        if _FILE_NAME.fullmatch(name := token.partition("::")[0]) and not _PRODUCT.fullmatch(token):
            yield Mention("path", name)
        if _DOTTED.fullmatch(token):
            yield Mention("module", token)
        return
    token = token.partition("::")[0]
    if found := _IMPORT_PATH.fullmatch(token):
        yield Mention("url", found["path"], repository=found["repository"])
    if token.startswith("../"):
        yield Mention("link", posixpath.normpath(posixpath.join(folder, token)))
    tail = re.sub(r"^(?:(?:\.{1,3}|[@~])/)+", "", token.rpartition("/.../")[2])
    if re.search(r"[^\W\d]", tail):
        yield Mention("path", tail)
