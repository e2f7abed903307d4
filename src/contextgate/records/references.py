"""The spellings by which a record can be named, and how source files and commit messages cite one.

In code, an entry's `D12` with no hyphen counts only after "see" or "per", in brackets, or at the start of a
comment. A record file with the same number comes first. Two records that claim one id go by their paths.
"""

import posixpath
import re
from collections.abc import Iterable

from contextgate.records.read.discovery import EXTENSIONS, own_name
from contextgate.records.read.record import ParsedRecord
from contextgate.records.tree import fold, stem

_PIECE = re.compile(r"0*(\d+)|([^\W\d_]+)")
_DATED = re.compile(r"(?:19|20)\d\d-?[01]\d-?[0-3]\d(?!\d)")
_SERIAL = re.compile(r"(?:([a-z]{1,10})[-_ ]?)?((?:20\d\d[-_](?=\d))?\d+)(?![^\W_])")
_PREFIXED = re.compile(r"~?([a-z]{2,20}|d)(?:-\d+)+")
_TITLE_WITH_ID = re.compile(r"[A-Z]{2,4}[- ]?\d")
_SERIES_FOLDER = re.compile(r"(?<![a-z])(rfc|rfd|kep|pep)s?(?![a-z])")
_FILE_NAME = re.compile(r"(?<![\w./-])[\w./-]{1,300}+(?:(?<=\.md)|(?<=\.rst)|(?<=\.adoc))")
_PART_OF_FILE = re.compile(
    rf"({_FILE_NAME.pattern})(?:#([\w.-]{{1,100}})(?<!\.)|,? ?(?:§|#|entry|item) ?(\d[\d.]*)(?<!\.))"
)
_CITES = re.compile(r"(?i)(?:\b(?:see|per|cf|decisions?)|\.md)\W{0,3}$| \($|(?:#|//|/\*|--) *$")
_STANDARD = re.compile(r"(?i:rfc|pep) ?(?:[7-9]\d\d|[1-9]\d{3})")


def spelling(reference: str) -> str:
    """Normalize a reference, so that it is the same for `ADR-7`, `adr 0007` and `Adr_07`."""
    return "-".join([number or word for number, word in _PIECE.findall(fold(reference))])


def without_extension(reference: str) -> str:
    return stem(reference) if reference.lower().endswith(EXTENSIONS) else reference


def as_path(reference: str, folder: str = "") -> str:
    return without_extension(
        posixpath.normpath(posixpath.join(folder, reference.replace("\\", "/"))).lstrip("/")
    )


def spellings_of(entry: ParsedRecord) -> set[str]:
    """Its id, its name and its aliases, and with a `~` the weaker ones that come from its number."""
    if entry.anchor:
        return _spellings_of_part(entry)
    name = own_name(entry.file)
    spelled = spelling(name)
    given = {spelled, *map(spelling, (entry.id, *entry.aliases))}
    in_series = _SERIES_FOLDER.search(
        re.sub("^text/", "rfc/", entry.path_in_source.rpartition("/")[0].lower() + "/")
    )
    usual = in_series[1] if in_series else {"decision": "adr"}.get(entry.kind, entry.kind)
    # A wiki names its files by its own page numbers, and leaves the record's number to the title.
    titled = entry.title if entry.source and _TITLE_WITH_ID.match(entry.title) else ""
    for series, number in filter(None, map(serial_of, (entry.id, titled or name))):
        given |= {f"~{series or usual}-{number}", f"~{number}"}
    if name[:1].isdigit():
        given.add(f"~{usual}-{spelled}")
    return given - {""}


def _spellings_of_part(part: ParsedRecord) -> set[str]:
    """An entry goes by its file and anchor or heading, by its own id, and more weakly as `decision 12`."""
    log, label = own_name(part.file), spelling(part.label)
    given = {spelling(f"{log} {name}") for name in (part.anchor, *part.aliases)}
    if label:
        number = re.sub(r"^(?:[a-z]+-)+", "", label)
        given |= {spelling(f"{log} {number}"), f"~{number}", f"~decision-{number}"}
        given |= {f"~{spelling(heading)}" for heading in part.aliases} | ({label} - {number})
    return given


def serial_of(name: str) -> tuple[str, str] | None:
    """The prefix and the number that a name starts with: `adr` and `7` for `ADR-0007-no-retry`."""
    found = _SERIAL.match(name.lower())
    return (found[1] or "", spelling(found[2])) if found and not _DATED.match(name) else None


def series_of(spellings: Iterable[str]) -> list[str]:
    """The prefixes of numbered records, such as `adr`."""
    return sorted({found[1] for text in spellings if (found := _PREFIXED.fullmatch(text))})


class Citations:
    """Finds what looks like a reference to a record, given the prefixes that the repository's records use.

    `words` are in every text that holds one. A reference may start with the name of one of the `sources`.
    """

    def __init__(self, series: list[str], sources: Iterable[str] = ()) -> None:
        usual = [name for name in series if name not in ("d", "decision")]
        short = [f"d{dash}{digit}" for dash in ("-", "") for digit in range(10)] if "d" in series else []
        self.words = [*(name for name in series if name != "d"), *short, ".md", ".rst", ".adoc"]
        self._qualifier = "(?:(?:{}):)?".format("|".join(map(re.escape, sources)) or "(?!)")
        # `decision1` and `decision_1` are variables.
        prefixes = [f"{re.escape(name)}[-_ /]?#?" for name in usual] + ["decision(?: #?|[-#])"] * (
            "decision" in series
        )
        number = r"\d{1,8}(?:-\d{1,8})*(?![a-z0-9]|\.\d)"
        self._numbered = re.compile(
            rf"(?<![a-z0-9]){self._qualifier}(?:{'|'.join(prefixes) or '(?!)'}){number}", re.IGNORECASE
        )
        self._short = re.compile(
            rf"(?<![\w#.-])(?i:{self._qualifier})D(-?)\d{{1,8}}(?:[-.]\d{{1,8}})*\b" if short else "(?!)"
        )

    def find(self, text: str) -> list[str]:
        lowered = text.lower()
        found = []
        lines = zip(text.split("\n"), lowered.split("\n"), strict=True)
        for line, lower in lines if any(word in lowered for word in self.words) else ():
            if any(word in lower for word in self.words):
                found += [name for name in self._numbered.findall(lower) if not _STANDARD.fullmatch(name)]
                # Without its hyphen, `D12` is as likely to be a pin or a cell, unless a remark cites it.
                short = self._short.finditer(line)
                found += [name[0] for name in short if name[1] or _CITES.search(line, 0, name.start())]
                found += _FILE_NAME.findall(lower)
                found += [
                    f"{file}#{anchor or number}" for file, anchor, number in _PART_OF_FILE.findall(lower)
                ]
        return list(dict.fromkeys(found))
