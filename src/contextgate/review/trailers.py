"""Reads `Decisions-Consulted:` and `Decision-Override:` lines from commit messages and pull-request text."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from contextgate.errors import InvalidInput
from contextgate.review.citations import Citation
from contextgate.review.claims import Claims

MAX_REFERENCES = 5000
_MAX_PARTS = 12  # of one id, between its commas or spaces

# In a pull request people put the line in a list, in bold or in backticks.
_TRAILER = re.compile(
    r"^[ \t*_`+-]{0,12}decisions?-(consulted|overrides?)[*_`]{0,2}:[*_]{0,2}(.*(?:(?<=,)\n[ \t]+\S.*)*)",
    re.IGNORECASE | re.MULTILINE,
)
_SCISSORS = " ------------------------ >8 ------------------------"
_NOTHING = ("", "none", "n/a", "-")

Lookup = Callable[[str], Citation]


def claims_in(messages: Iterable[str], lookup: Lookup) -> Claims:
    """An id may hold commas and spaces, so where one ends is settled by looking it up."""
    trailers = {found.groups(): None for text in messages for found in _TRAILER.finditer(_visible(text))}
    if sum(len(value.replace(",", " ").split()) for _, value in trailers) > MAX_REFERENCES:
        raise InvalidInput(
            f"The trailers hold over {MAX_REFERENCES:,} words.", "Cite only what binds the change."
        )
    consulted: list[str] = []
    overrides = []
    for key, value in trailers:
        if key.lower() == "consulted":
            consulted += _references(value.replace("`", "").strip(" \t*"), lookup)
        elif words := value.split():
            overrides.append(_override(words, lookup))
    return Claims(consulted=tuple(consulted), overrides=tuple(overrides))


def _visible(text: str) -> str:
    """Without a template's HTML comments, and the diff that `git commit --verbose` appends."""
    first, *rest = text.replace("\r\n", "\n").partition(_SCISSORS)[0].split("<!--")
    return first + "".join(part.split("-->", 1)[-1] for part in rest)


def _references(value: str, lookup: Lookup) -> Iterator[str]:
    parts = value.split(",")
    while parts:
        length = _longest_id(parts, ",", lookup)
        reference = ",".join(parts[: length or 1]).strip()
        del parts[: length or 1]
        if length:
            yield reference
        elif reference.lower() not in _NOTHING:
            yield from _spaced(reference, lookup)


def _spaced(text: str, lookup: Lookup) -> list[str]:
    """`ADR-7 ADR-8` is two references, `adr 7` is one, and `ADR-7 (the lock)` has a remark."""
    words = [word.strip(";.") for word in text.partition(" (")[0].split()]
    known = [bool(lookup(word).versions) for word in words]
    is_list = all(known) or (any(known) and not lookup(" ".join(words)).versions)
    return words if is_list else [" ".join(words)]


def _override(words: Sequence[str], lookup: Lookup) -> tuple[str, str]:
    is_spaced_number = len(words) > 1 and words[0].isalpha() and words[1].rstrip(":,").isdigit()  # "ADR 7"
    length = _longest_id(words, " ", lookup) or (2 if is_spaced_number else 1)
    return " ".join(words[:length]).strip("`:,"), " ".join(words[length:]).lstrip("-–—: ")


def _longest_id(parts: Sequence[str], separator: str, lookup: Lookup) -> int:
    """How many of the first parts spell out a record's own id or file name; 0 if none do."""
    for length in range(min(len(parts), _MAX_PARTS), 0, -1):
        citation = lookup(separator.join(parts[:length]).strip(" \t\n`:"))
        names = (name for record in citation.versions for name in (record.id, record.file or ""))
        if any(citation.reference in name for name in names):
            return length
    return 0
