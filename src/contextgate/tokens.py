"""An offline token estimate that errs high."""

import re
import zlib
from collections.abc import Callable

from contextgate.memo import passages, remembered

TokenCounter = Callable[[str], int]

# Each match is about one token of a byte-pair vocabulary. Runs are capped: a long one is never one token.
_PIECE = re.compile(
    r"""[ _]?+(?:                         # a lone space or underscore joins what follows
        [a-z]{1,9}+ | [A-Z][a-z]{1,9}+ | [!-/:-@\[-^`{-~]{1,3}+ | [A-Z]{1,4}+
    )
    | [0-9]{1,3}+ | _{2,8}+ | \s{2,16}+ | [ ](?=[0-9])
    | [\u0400-\u04ff]{1,2}                # Cyrillic
    | [^ -~]                              # a line end, or any other character
    """,
    re.VERBOSE,
)
# Keys, hashes and base64 split into far shorter tokens than words do.
_OPAQUE = re.compile(b"x" * 24 + b"+")  # over text in which each of their characters is an x
_AS_X = bytes(ord("x" if re.match(r"[A-Za-z0-9+/]", chr(code)) else " ") for code in range(256))
# Emoji and rare scripts take up to three tokens a character.
_RARE = re.compile(r"[\U00010000-\U0010ffff]")

# A word of English is mostly one token, and a word of Polish or Finnish two or three. Each spelling
# stands for that many more tenths of a token, or fewer if it points to English. They were fitted to the
# o200k vocabulary on 25 languages in Latin script, against English, code and data.
_SPELLINGS = {
    "eh": 35, "ky": 28, "ki": 21, "ny": 21, "ko": 16, "kt": 16, "i ": 15, "su": 14, "uk": 14, "ei": 13,
    "ks": 13, "ka": 11, "ia": 10, "l ": 10, "ek": 10, "ke": 9, "u ": 8, "n ": 7, "ta": 7, "ni": 6,
    "en": 3, "k": -2, "ss": -3, "h": -5, "on": -8, "fr": -13, "th": -32, "ya": -36,
}  # fmt: skip
# Characters fall into 16 groups, so that a pair fits in a byte and one pass weighs every spelling.
# A group goes by its first character, and `?` holds all the others.
_GROUPS = ("?", " .,\n", "kjz", *"aefhilnorstuy")
_AS_GROUP = bytes(max(n * (chr(code) in group) for n, group in enumerate(_GROUPS)) for code in range(256))
_PAIRS = [first[0] + second[0] for first in _GROUPS for second in _GROUPS]
_BIAS = 40  # so that no weight is below zero
_AS_WEIGHT = bytes(_BIAS + _SPELLINGS.get(pair, 0) + _SPELLINGS.get(pair[1], 0) for pair in _PAIRS)
_STRETCH = 600  # characters that are weighed together, so that English elsewhere takes nothing off


def estimate_tokens(text: str) -> int:
    """Count word-like pieces and those that other languages' words split into, and add a tenth."""
    return _estimate(text)


@remembered
def _estimate(text: str) -> int:
    *earlier, last = passages(text)  # no piece runs past the end of one, so the counts add up
    pieces, opaque = map(sum, zip(*map(_in_passage, earlier), _counts(last), strict=True))
    pieces += opaque // 6 + _splits(text.encode("ascii", "replace"))
    return -(-pieces * 11 // 10)


def _counts(text: str) -> tuple[int, int]:
    """Its pieces, and the characters of its keys and hashes."""
    pieces = _PIECE.subn("", text)[1] + (0 if text.isascii() else 2 * len(_RARE.findall(text)))
    marked = text.encode("ascii", "replace").translate(_AS_X)
    return pieces, sum(map(len, _OPAQUE.findall(marked))) if b"x" * 24 in marked else 0


_in_passage = remembered(lambda passage: _counts(passage + "\n"))


def _splits(plain: bytes) -> int:
    """About how many more tokens the words take than English ones would."""
    groups = int.from_bytes(plain.translate(_AS_GROUP))
    # Each byte gains the group before it as its high half.
    weights = (groups >> 4 | groups).to_bytes(len(plain)).translate(_AS_WEIGHT)
    tenths = 0
    for start in range(0, len(weights), _STRETCH):
        stretch = weights[start : start + _STRETCH]
        total = zlib.adler32(stretch, 0) & 0xFFFF  # the sum of the bytes, which stays under its modulus
        tenths += max(0, total - _BIAS * len(stretch))
    return tenths // 10
