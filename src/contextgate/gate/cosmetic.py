"""Recognises the changes that need no citation: white space alone, and version bumps outside a manifest.

In a kind of file that is not known here, each line must keep its words and its nesting. A space in a
`/regex/`, and a line break that ends a JavaScript statement, are not seen.
"""

import io
import re
import tokenize
from collections import Counter
from collections.abc import Callable, Iterable

from contextgate.lines import line_comments, tokens, without_spaces
from contextgate.models import FileChange, Line
from contextgate.paths import is_prose

_PINS_VERSIONS = re.compile(r"dockerfile|containerfile|makefile|\.(ya?ml|toml|json|xml|properties|tf|mk|sh)$")
_VERSION = re.compile(
    r"""(?<=[@:])[0-9a-f]{40,64}\b                    # a commit or an image's digest
    | \bv\d++(?:\.\d++)*+\b(?!/)                     # v4, v1.2, but not the /v2/ of a route
    | (?<![\w.])\d++\.\d++\.\d++(?![\w.])             # 1.26.6, but not an address
    """,
    re.VERBOSE,
)
_COMMANDS = re.compile(
    r"(docker|container|just|proc)file|crontab|\.((ba|z|k|fi)?sh|bats|ps1|bat|cmd|env|service|conf)$"
)
# Languages in which the space between two tokens says nothing. In one that is not known here, it may.
_FREE_FORM = re.compile(
    r"""jenkinsfile | \.( [ch](c|h|pp|xx)? | cu | mm? | cs | go | rs | zig | swift | dart | java | kts?
    | scala | groovy | gradle | [cm]?[jt]sx? | json[c5]? | sql | proto | graphql | sol | lua | exs? | erl
    | clj[sc]? | ml | r | jl )$""",
    re.VERBOSE,
)
_HAS_HEREDOCS = re.compile(r"\.(rb|rake|php|p[lm]|tf|tfvars|hcl)$")
_HEREDOC = re.compile(r"""<<[-~<]?['"]?([A-Z_]++)['"]?.*+(?s:(.*?))(?:^[ \t]*+\1\b|\Z)""", re.MULTILINE)
_BARE_TEXT = re.compile(r"\.(s?css|less|x?html?|\w*xml|svg|\w+proj|vue|svelte|toml)$")  # without quotes
_BARE_WORD = re.compile(r"[^\s{}()\[\]<>;,=:]++:?|\S")
_SHELL = re.compile(r"#!.*sh\b")
_STRING = r"""(?:"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+')"""
# An apostrophe in a comment, a word or a lifetime (`&'a`) starts no string.
_STRING_OR_COMMENT = re.compile(
    r"(?<!:)//.*|/\*(?s:.*?)\*/|(?<!\S)(?:#|--)(?!\S).*|(?<=[\w&<])'"
    r"""|("{3}(?s:.*?)"{3}|'{3}(?s:.*?)'{3}|`[^`]*+`|"""
    rf"{_STRING})"
)
_WORD = re.compile(rf"(?:{_STRING}|\S)+")
_ABOUT_VERSIONS = re.compile(r"^\W*(from|image|uses)\b|(?<!api)version", re.IGNORECASE)


def only_bumps_versions(change: FileChange) -> bool:
    """Whether a pipeline, container or settings file changes in nothing but version numbers."""
    name = change.path.rpartition("/")[2].lower()
    if change.status != "modified" or not change.added or not _PINS_VERSIONS.search(name):
        return False
    return list(map(_without_versions, change.added)) == list(map(_without_versions, change.removed))


def _without_versions(line: Line) -> Line:
    text = _VERSION.sub("0", line.text)
    return Line(line.number, re.sub(r"\d++(\.\d++)*+", "0", text) if _ABOUT_VERSIONS.search(text) else text)


def may_be_layout(change: FileChange) -> bool:
    """Whether the change keeps every visible character. Lines that swap places do too: see `same_code`."""
    has_lines = bool(change.added or change.removed)
    return change.status == "modified" and has_lines and _visible(change.added) == _visible(change.removed)


def same_code(path: str, before: str, after: str) -> bool:
    """Whether only white space that means nothing differs.

    It means something in a string, between a command's words, at a comment's end, and where it nests.
    """
    if tokens(before) != tokens(after):
        return False
    if is_prose(path):
        return True
    name = path.rpartition("/")[2].lower()
    meaning: Callable[[str], object]
    if name.endswith((".yml", ".yaml")):
        meaning = _yaml_events
    elif name.endswith((".py", ".pyi")):
        meaning = _python_structure
    elif _COMMANDS.search(name) or _SHELL.match(before):
        meaning = _words
    elif _FREE_FORM.search(name):
        meaning = _strings_and_comments
    elif _HAS_HEREDOCS.search(name):
        meaning = _with_heredocs
    elif _BARE_TEXT.search(name):
        meaning = _bare_words
    else:
        meaning = _nested_words
    return meaning(before) == meaning(after)


def _visible(lines: Iterable[Line]) -> Counter[str]:
    return Counter("".join(without_spaces(line.text) for line in lines))


def _commented(source: str, is_python: bool) -> list[str]:
    """What stands in comments that end with their line."""
    return tokens(" ".join(line_comments(source, is_python=is_python)))


def _strings_and_comments(source: str) -> list[object]:
    strings = [text for text in _STRING_OR_COMMENT.findall(source.replace("\r\n", "\n")) if text]
    return [strings, _commented(source, is_python=False)]


def _with_heredocs(source: str) -> list[object]:
    return [_strings_and_comments(source), [_nested_words(body) for _, body in _HEREDOC.findall(source)]]


def _bare_words(source: str) -> list[object]:
    """Markup and style sheets may be wrapped anywhere, but `a.b` is not `a .b`."""
    return [_strings_and_comments(source), _BARE_WORD.findall(source.replace("/>", " />"))]


def _python_structure(source: str) -> list[object]:
    """Its comments, its blocks and its strings. A formatter re-indents a docstring, so that is left out."""
    found: list[object] = [_commented(source, is_python=True)]
    starts_statement = True
    try:
        for token in tokenize.generate_tokens(io.StringIO(source.replace("\r\n", "\n")).readline):
            kind = tokenize.tok_name[token.type]
            if "STRING" in kind and not starts_statement:
                found.append(token.string)
            elif kind in ("INDENT", "DEDENT", "NAME", "NEWLINE"):
                found.append(kind)
            if kind not in ("COMMENT", "NL"):
                starts_statement = kind in ("INDENT", "DEDENT", "NEWLINE")
    except (tokenize.TokenError, SyntaxError, ValueError):
        return [found[0], _strings_and_comments(source)[0]]
    return found


def _yaml_events(source: str) -> list[object]:
    """Its values and their nesting. A template that is not YAML yet is taken line by line."""
    import yaml

    try:
        events = yaml.parse(source, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        return [(type(event), getattr(event, "value", None)) for event in events]
    except (yaml.YAMLError, ValueError):
        return _nested_words(source)


def _nested_words(source: str) -> list[object]:
    """Each line's depth and words."""
    found: list[object] = []
    indents: list[int] = []
    for line in filter(str.strip, source.split("\n")):
        indent = len(line) - len(line.lstrip())
        indents = [*(outer for outer in indents if outer < indent), indent]
        found.append(len(indents))
    return [found, _words(source)]


def _words(source: str) -> list[list[str]]:
    """Each line's words, as a shell splits them."""
    return [words for line in source.split("\n") if (words := _WORD.findall(line))]
