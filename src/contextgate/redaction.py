"""Removes secrets from what is about to be stored. It goes by names and known shapes, so it can miss some.

No pattern here looks at a character more than a fixed number of times, so the time is linear in the text.

Code that only passes a secret on, such as `connect(password=password)` or `token: ${TOKEN}`, is kept. So an
unquoted secret that looks like a variable, a call or a word of a sentence is missed.
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from contextgate.memo import passages, remembered

REDACTED = "[redacted]"

Span = tuple[int, int]

_CERTAIN_NAMES = (
    r"password|passwd|passphrase|secret_key_base|secret|card[_-]?number|cvv|cvc"
    r"|api[_-]?key|access[_-]?key|private[_-]?key|secret[_-]?key|signing[_-]?key|encryption[_-]?key"
)
# These are everyday words of code and prose too.
_LIKELY_NAMES = r"token|authorization|credentials?|cookie"
_SECRET_NAME = re.compile(rf"(?:{_CERTAIN_NAMES}|{_LIKELY_NAMES})\Z")

# Each shape has the secret as its group, and comes with words that it cannot match without:
# looking for those first is much faster.
_SHAPES = [
    (words.split(), re.compile(pattern))
    for words, pattern in (
        (
            "-----begin",
            r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
            r"(?:[^-<]|-(?!----))*+(?:-----END [A-Z ]{0,40}-----)?)",
        ),
        ("sk-", r"(sk-(?<![\w-]sk-)(?=[\w-]{0,80}\d)[\w-]{20,})"),
        ("k_live_ k_test_ whsec_", r"\b((?:[sr]k_live|[sr]k_test|whsec)_\w{8,})"),
        ("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", r"\b((?:gh[pousr]|github_pat)_\w{20,})"),
        ("hf_ npm_", r"\b((?:hf|npm)_[A-Za-z0-9]{30,})"),
        ("glpat- xox xapp- pypi-age", r"\b((?:glpat-|xox[abeprs]-|xapp-|pypi-AgE)[\w-]{10,})"),
        ("hooks.slack.com", r"hooks\.slack\.com/services/([\w/]{20,})"),
        ("akia asia", r"\b(A[KS]IA[0-9A-Z]{16})\b"),
        ("aiza ya29.", r"\b(AIza[\w-]{35}|ya29\.[\w.-]{20,})"),
        ("accountkey=", r"AccountKey=([\w+/=]{20,})"),
        ("eyj", r"(?<![\w-])(eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,})"),
        ("bearer", r"[Bb]earer (?![A-Za-z][a-z_.-]{0,22}(?![\w.~+/=-]))([\w.~+/=-]{12,})"),
        ("authorization", r"(?i:authorization[\\\"':= ]{1,8}(?:basic|bearer|token|bot) )([\w.~+/=-]{8,})"),
        ("cookie:", r"(?i:cookie: )([\w.-]{1,100}=[^\r\n\"'\\]+)"),
        ("://", r"://[^\s/:@\"']{0,200}:(?![$<{%\[*])([^\s/\"]{1,200})@"),
        ("curl", r"curl [^\r\n]{0,200}?(?:-u|--user) [\"']?[\w.@-]{1,100}:(?![$<{])([^\s\"']+)"),
        ("cvv cvc", r"(?i:cv[vc])[\\\"':= ]{1,6}(\d{3,4})\b"),
        ("card", r"(?i:card[_ -]?number)[\\\"':= ]{1,6}(\d[\d -]{11,22}\d)"),
        ("</pass </secret", r"<(?:password|passphrase|secret)>(?![$\[{])([^<\n]++)</"),
        (
            "--",
            rf"--[a-z-]{{0,30}}(?:{_CERTAIN_NAMES}|token) [\"']?(?=\S{{0,80}}\d)(?![-$<])([^\s\"']{{4,}})",
        ),
    )
]
# A packet names a piece of state in its tag, and gives the value below. No value can hold a tag.
_STATE = re.compile(r'<context-item kind="state" source="([^"\n]*+)"[^<\n]*+\n((?:[^<]|<(?!/?context-))*+)')

_ASSIGNMENT = re.compile(
    rf"""(?P<name>{_CERTAIN_NAMES}|{_LIKELY_NAMES})
    (?:\\{{0,3}}["']\]?)?                             # it may be a quoted key
    (?:,?\s{{1,40}}["']?value["']?)?                  # or stand in a field of its own
    (?P<sign>:\ [\w\[\]|.\ ]{{1,30}}?\ =\ (?=["'])      # a type comes before the value
      | [ \t]{{0,40}}(?:=>|:=|=(?!=))[ \t]{{0,40}}
      | :[ \t]{{1,40}} | :(?=\\{{0,3}}["']))""",
    re.VERBOSE,
)
_QUOTED = re.compile(r"""b?(\\{0,3}["'])(?![\s),.+;\]])((?:(?!\1)(?:\\.|[^\r\n]))*+)""")
# It ends where the next field of a query or a connection string begins.
_BARE = re.compile(r"""(?:[^\s"'`\\&;,]|[&;,](?![\w-]{1,40}=))++""")
_PLACEHOLDER = re.compile(r"\$[{(]|\$[A-Z_]{2,80}\b|\{.{0,80}\}|<.{0,80}>|%[s(]|\*\*\*|\.\.\.|\[redacted\]")
_EXPRESSION = re.compile(r"[&*]?[A-Za-z_$][\w.:?]{0,200}(?:[(\[]|<[A-Z])|[(\[{]|(?:self|this)\.")
_WORDS = re.compile(r"[A-Za-z_.-]+")
_LINE_END = re.compile(r"[ \t]{0,40}(?:[\r\n]|\\n|\Z)")
_KEYWORDS = {"none", "null", "true", "false", "undefined", "string", "bytes", "include", "same-origin"}
_NAME_PARTS = ("pass", "secret", "card", "cv", "key", "token", "authorization", "credential", "cookie")
_STATE_MARK = 'kind="state"'
_TELLING = {*_NAME_PARTS, _STATE_MARK, *(word for words, _ in _SHAPES for word in words)}
_NAMED_ELSEWHERE = ("value", "content")  # see `_name_of`
_NO_WORDS = frozenset[str]()
_SHORTEST = 4

_ANY_WORD = re.compile("|".join(map(re.escape, _TELLING)))
_SHORT = 160  # characters, up to which that pattern is the quicker


def redact_text(text: str) -> str:
    if len(text) <= _SHORT:
        words = _words_in_value(text)
    else:  # no word has a line end in it
        words = _NO_WORDS.union(*map(_words_in_passage, passages(text.removesuffix("\n"))))
    if not words:
        return text
    pieces, done = [], 0
    for start, end in sorted(_spans(text, words)):
        if start >= done:
            pieces += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def redact(value: Any) -> Any:
    """Copy a JSON-like value without the secrets in its text or under its secret-sounding names."""
    if isinstance(value, str):
        return redact_text(value)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, dict | Mapping):  # the first is far quicker to tell
        kept: dict[object, Any] = {}
        for position, (key, item) in enumerate(value.items(), 1):
            if isinstance(key, str) and len(key) <= _SHORT and _is_ordinary(key):
                kept[key] = item if item is None or isinstance(item, int) else redact(item)
            else:
                kept[_hidden_key(key, position)] = _hidden(item, _name_of(key, value))
        return kept
    if isinstance(value, list | tuple):
        flags = (item if isinstance(item, str) and item.startswith("--") else "" for item in ("", *value))
        return [_hidden(item, flag) for item, flag in zip(value, flags, strict=False)]
    return value


@lru_cache(maxsize=256)
def _is_ordinary(key: str) -> bool:
    """Whether a key holds no secret, and says nothing of its value."""
    return key not in _NAMED_ELSEWHERE and not _is_secret_name(key) and redact_text(key) == key


def _hidden(value: Any, name: object) -> Any:
    return REDACTED if _is_secret_name(name) and not isinstance(value, bool | None) else redact(value)


def _hidden_key(key: object, position: int) -> object:
    """A key without its secret, and then numbered, so that two secret keys stay two keys."""
    kept = redact_text(key) if isinstance(key, str) else key
    return key if kept == key else f"{kept} {position}"


def _name_of(key: object, fields: Mapping[Any, Any]) -> object:
    """The name that a field's value goes by. Headers, variables and state give it in another field."""
    if key == "value":
        return fields.get("name") or fields.get("key")
    return fields.get("source") if key == "content" and fields.get("kind") == "state" else key


def _is_secret_name(name: object) -> bool:
    return isinstance(name, str) and bool(_SECRET_NAME.search(name[-20:].lower()))


def _words_in(text: str) -> frozenset[str]:
    """The telling words that a text has."""
    lowered = _lowered(text)
    if len(text) <= _SHORT and not _ANY_WORD.search(lowered):
        return _NO_WORDS
    return frozenset(filter(lowered.__contains__, _TELLING)) or _NO_WORDS


_words_in_value = lru_cache(maxsize=256)(_words_in)
_words_in_passage = remembered(_words_in)


def _lowered(text: str) -> str:
    return text.encode("ascii", "replace").lower().decode()  # unlike `str.lower`, it keeps every offset


def _spans(text: str, present: frozenset[str]) -> Iterator[Span]:
    """`present` are the telling words that the text has."""
    for words, shape in _SHAPES:
        if not present.isdisjoint(words):
            yield from (found.span(1) for found in shape.finditer(text))
    for state in _STATE.finditer(text) if _STATE_MARK in present else ():
        if _is_secret_name(state[1]) and state[2].strip() not in _KEYWORDS:
            yield state.start(2), state.start(2) + len(state[2].removesuffix("\n"))
    if not present.isdisjoint(_NAME_PARTS):
        yield from _assigned(text, _lowered(text))


def _assigned(text: str, lowered: str) -> Iterator[Span]:
    """The values that are given to secret names, where they are values and not code."""
    position = 0
    while assignment := _ASSIGNMENT.search(lowered, position):
        position = assignment.end()
        if quoted := _QUOTED.match(text, position):
            if _is_secret_string(quoted[2], assignment["name"]):
                yield quoted.span(2)
                position = quoted.end()
        elif not _is_code(text, position) and (bare := _BARE.match(text, position)):
            value = bare[0].rstrip(")]},;.:")
            end = position + len(value)
            if _is_secret_word(value, assignment, text[end : end + 50]):
                yield position, end
            position = end


def _is_code(text: str, position: int) -> bool:
    return bool(_PLACEHOLDER.match(text, position) or _EXPRESSION.match(text, position))


def _is_secret_string(value: str, name: str) -> bool:
    if not value or value in _KEYWORDS or _PLACEHOLDER.match(value):
        return False
    return _is_certain(name) or len(value) > _SHORTEST


def _is_secret_word(value: str, assignment: re.Match[str], following: str) -> bool:
    """Whether an unquoted value is a secret, and not a variable, a type or prose, by its look and place."""
    if len(value) < _SHORTEST or value.lower() in _KEYWORDS:
        return False
    if not _WORDS.fullmatch(value):
        return True
    if assignment.string.endswith(value.rpartition(".")[2].lower(), 0, assignment.end("name")):
        return False  # as in `db_password=config.db_password`
    if assignment["sign"] == "=":  # in the environment, a query or a flag, unless it is a keyword argument
        return not following.startswith((",", ")"))
    is_setting = value.replace("-", "").isalpha() and value.islower() and _LINE_END.match(following)
    return _is_certain(assignment["name"]) and len(value) > _SHORTEST + 1 and bool(is_setting)


def _is_certain(name: str) -> bool:
    return not re.fullmatch(_LIKELY_NAMES, name)
