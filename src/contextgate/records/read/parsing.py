"""Parses the text of one record: its id, status, paths, successors and mentions."""

import difflib
import re
from collections.abc import Mapping
from typing import Any, get_args

from contextgate.errors import InvalidInput, suggest
from contextgate.models import Kind, Status
from contextgate.records.read import front_matter, header
from contextgate.records.read.dates import latest_date, read_date
from contextgate.records.read.discovery import RecordFile, is_native, own_name
from contextgate.records.read.front_matter import flatten
from contextgate.records.read.lifecycle import read_lifecycle
from contextgate.records.read.markup import Document, normalize, plain
from contextgate.records.read.mentions import find_mentions, pack
from contextgate.records.read.patterns import clean_pattern, split_item, split_list
from contextgate.records.read.record import UNCLEAR_TENANT, ParsedRecord
from contextgate.regexes import compile_bounded
from contextgate.tenancy import is_tenant
from contextgate.text import one_line

KINDS: tuple[Kind, ...] = tuple(kind for kind in get_args(Kind) if kind != "history")
MAX_PATTERN = 1000
MAX_REPEATS = 100_000

_KIND_WORDS: dict[str, Kind] = {"adr": "decision", "rfc": "decision", "postmortem": "incident"}
_KIND_WORDS |= {kind: kind for kind in KINDS}
_PATH_KEYS = ("paths", "globs", "applyto", "appliesto")
# Other tools use these for services and teams as well.
_LOOSE_PATH_KEYS = ("affects", "scope")
_RULE_KEYS = ("tools", "when", "effect")
_OUR_KEYS: tuple[str, ...] = (
    "paths",
    "forbid",
    "status",
    "kind",
    "supersedes",
    "supersededby",
    "commits",
    *_RULE_KEYS,
)
_OUR_KEYS += ("about", "tenant", "deadline")
_READ_KEYS = {*_OUR_KEYS, *_PATH_KEYS, *_LOOSE_PATH_KEYS, *header.FIELDS, "id", "name", "description"}
_KNOWN_KEYS = {*_OUR_KEYS, *header.FIELDS, "id", "path", "commit"}
_OBLIGATION = re.compile(
    r"^[ \t\"']{0,9}(?:paths|globs|appl(?:y|ies)[_-]?to|affects|forbid|tools|effect|tenant)[\"' ]{0,9}[:=]",
    re.IGNORECASE | re.MULTILINE,
)
_TENANT_LINE = re.compile(r"^[ \t\"']{0,9}tenant[\"' ]{0,9}[:=](.*)", re.IGNORECASE | re.MULTILINE)
_RULE_FIELD = re.compile(r"\b(?:kind\W{1,9}rul|(?:effect|tools)[\"' ]{0,9}[:=])", re.IGNORECASE)
_HASH = re.compile(r"(?<![0-9A-Za-z])(?=[a-f]*\d)[0-9a-f]{7,40}(?![0-9A-Za-z])")
_UNDOING = ("revert", "remov", "rolled back", "roll back", "backed out", "fixed in", "fixed by", "the fix")


def parse(
    text: str, file: str, kind: Kind, version: str = "", *, defaults: Mapping[str, Any] | None = None
) -> ParsedRecord:
    """Parse a record, or raise InvalidInput.

    `kind` is the default, from the folder. `defaults` is front matter from elsewhere, such as a `kep.yaml`.
    """
    front, body, flaw = read_front_matter(text, file)
    front = {**(defaults or {}), **front}
    document = Document(body, file)
    stated = {header.FIELDS[key]: value for key, value in front.items() if key in header.FIELDS and value}
    # Anyone can comment on a pull request, so its text may not retire a record or name commits.
    is_imported = "imported" in front
    fields = {} if is_imported else header.read_fields(document)
    kind = _kind(front, file, kind)
    lifecycle = read_lifecycle(stated, fields, Document("", file) if is_imported else document, file, kind)
    is_about_code = kind in ("decision", "incident") or is_native(file)
    return ParsedRecord(
        file=file,
        version=version,
        kind=kind,
        id=_id(front, file),
        status=lifecycle.status,
        title=one_line(_title(front, document, fields, kind) or header.title_from_name(file), 300),
        date=_date(stated, fields, file),
        description=_text(front.get("summary") or front.get("description"))[:2000],
        paths=_paths(front, file),
        forbid=[_checked(pattern, file) for pattern in _texts(front, "forbid", file)],
        rule=_rule(front, body, file) if kind == "rule" else None,
        aliases=flatten(front.get("aliases")),
        successors=lifecycle.successors,
        successor_title=lifecycle.successor_title,
        predecessors=lifecycle.predecessors,
        commits=_commits(front, "" if is_imported else document.prose),
        is_imported=is_imported,
        is_partly_superseded=lifecycle.is_partly_superseded,
        mentions=pack(find_mentions(document, file)) if is_about_code else "",
        warnings=_warnings(front, document, lifecycle.status) if is_native(file) else [flaw] * bool(flaw),
        about=_subjects(front),
        tenant=_tenant(front, file),
    )


def broken_record(found: RecordFile, content: bytes, error: InvalidInput) -> ParsedRecord:
    """What stands for a file that cannot be parsed. It has the kind `rule` if it may be one."""
    text = content.replace(b"\0", b"").decode(errors="ignore").replace("\r", "").lstrip("\ufeff")
    obliges = found.kind in ("decision", "incident") and _declares_obligations(text)
    may_be_rule = found.kind != "skill" and found.form in ("record", "included") and _RULE_FIELD.search(text)
    kind = "rule" if may_be_rule else found.kind
    return ParsedRecord(
        found.file, "", kind, error=str(error), has_obligations=obliges, tenant=_tenant_of_broken(text)
    )


def _tenant_of_broken(text: str) -> str:
    """Whose a file is that cannot be parsed, so that its fault stops and tells no other tenant."""
    values = _TENANT_LINE.findall(text.removesuffix(front_matter.body_of(text)))
    names = [value.strip().strip("\"'") for value in values]
    return "" if not names else names[0] if len(names) == 1 and is_tenant(names[0]) else UNCLEAR_TENANT


def _declares_obligations(text: str) -> bool:
    """Whether a text that cannot be parsed has a key that makes a record bind, or that restricts it."""
    return bool(_OBLIGATION.search(text.removesuffix(front_matter.body_of(text))))


def read_front_matter(text: str, file: str) -> tuple[dict[str, Any], str, str]:
    """The front matter, the body, and what is wrong with front matter that was read only in part.

    A slip in a record that was merely discovered must not stop a team that never wrote for contextgate.
    """
    text = normalize(text)
    try:
        return *front_matter.split(text, file, None if is_native(file) else _READ_KEYS), ""
    except InvalidInput as error:
        if is_native(file) or _declares_obligations(text):
            raise
        return *front_matter.salvage(text), f"Only its simple fields were read. {error}"


def _text(value: Any) -> str:
    return "" if value is None else " ".join(flatten(value))


def _texts(front: dict[str, Any], key: str, file: str) -> list[str]:
    if key not in front:
        return []
    values = front[key] if isinstance(front[key], list) else [front[key]]
    if any(isinstance(value, dict | list) for value in values):
        raise InvalidInput(f"`{key}` in {file} must be text or a list of text.", "Put each value in quotes.")
    return flatten(values)


def _id(front: dict[str, Any], file: str) -> str:
    given = _texts(front, "id", file)
    name = " ".join(given).strip()
    if len(given) > 1 or len(name) > 200 or not name.isprintable() or name.lower().startswith("commit:"):
        raise InvalidInput(
            f"{file} has the id {name!r:.80}, which cannot be cited.", "Use one like ADR-0007."
        )
    return name


def _subjects(front: dict[str, Any]) -> list[str]:
    """The values of `about`. Other tools put a sentence there, which names no subject."""
    value = front.get("about", [])
    subjects = []
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict):  # YAML reads `product: kettle`, with a space, as a mapping
            subjects += [f"{sort}:{name}" for sort, names in item.items() for name in flatten(names)]
        elif isinstance(value, list):
            subjects += flatten(item)
        else:
            names = split_list(_text(item))
            subjects += names if all(re.fullmatch(r"\S+|[\w-]+:.+", name) for name in names) else []
    return list(dict.fromkeys(one_line(subject) for subject in subjects if subject.strip()))


def _tenant(front: dict[str, Any], file: str) -> str:
    """The one tenant that may see the record. An unclear value is refused, or it would be shown to all."""
    names = _texts(front, "tenant", file)
    if "tenant" in front and (len(names) != 1 or not is_tenant(names[0].strip())):
        raise InvalidInput(
            f"`tenant` in {file} must be one name.", "Write `tenant: acme`, or remove the key."
        )
    return "".join(names).strip()


def _title(front: dict[str, Any], document: Document, fields: dict[str, str], kind: Kind) -> str:
    stated = _text(front.get("title")) or (_text(front.get("name")) if kind == "skill" else "")
    return stated or header.read_title(document) or plain(fields.get("title", "").partition("\n")[0][:1000])


def _date(stated: dict[str, Any], fields: dict[str, str], file: str) -> str:
    given = [
        _text(source[key]) for key in ("updated", "date") for source in (stated, fields) if key in source
    ]
    dates = filter(None, map(read_date, (*given, own_name(file))))
    return next(dates, "") or latest_date(fields.get("changelog", ""))


def _kind(front: dict[str, Any], file: str, default: Kind) -> Kind:
    given = front_matter.key_of(_text(front.get("kind")))
    kind = _KIND_WORDS.get(given.removesuffix("s"))
    if given and not kind and is_native(file):
        raise InvalidInput(f"{file} has the unknown kind `{given:.80}`.", suggest(given, KINDS))
    looks_like_rule = "effect" in front and ("when" in front or "tools" in front)
    if looks_like_rule and kind not in (None, "rule"):
        raise InvalidInput(f"{file} has a rule's `effect`, but its kind is {kind}.", "Set `kind: rule`.")
    if looks_like_rule or (not kind and default != "skill" and "when" in front and "tools" in front):
        return "rule"
    return kind or default


def _paths(front: dict[str, Any], file: str) -> list[str]:
    keys = (*_PATH_KEYS, "path", "files") if is_native(file) else _PATH_KEYS
    written = []
    for key in filter(front.__contains__, keys):
        texts = _texts(front, key, file)
        items = texts if isinstance(front[key], list) else split_list("\n".join(texts))
        written += [path for item in items for path in split_item(item)]
    for key in filter(front.__contains__, _LOOSE_PATH_KEYS):
        values = front[key] if isinstance(front[key], list) else [front[key]]
        named = [
            [v.get(k) for k in ("path", "paths", "pattern")] if isinstance(v, dict) else v for v in values
        ]
        items = split_list("\n".join(flatten(named)))
        written += [
            item for item in items if " " not in item or re.search(r"\w[/\\]\w.*(\.\w+|[/*])$", item[:500])
        ]
    try:
        return list(dict.fromkeys(map(clean_pattern, written)))
    except InvalidInput as error:
        raise InvalidInput(f"{file}: {error.message}", error.hint) from None


def _checked(pattern: str, file: str) -> str:
    try:
        if len(pattern) > MAX_PATTERN:
            raise ValueError(f"is over {MAX_PATTERN:,} characters")
        compile_bounded(pattern, MAX_REPEATS)
    except ValueError as error:
        raise InvalidInput(
            f"{file}: the `forbid` pattern {pattern!r:.100} {error}.",
            "Correct it; a backslash makes a symbol literal.",
        ) from None
    return pattern


def _rule(front: dict[str, Any], body: str, file: str) -> list[Any] | None:
    """A rule's tools, condition, effect and deadline; None for one in words alone, which nothing enforces."""
    if front.keys().isdisjoint(_RULE_KEYS) and not re.search(r"(?im)^effect ?:", body):
        return None
    tools = split_list("\n".join(_texts(front, "tools", file)))
    when = " ".join(_texts(front, "when", file)).strip() if "when" in front else "true"
    effect = _text(front.get("effect")).strip().lower()
    for key, value in zip(_RULE_KEYS, (tools, when, effect), strict=True):
        if not value:
            example = "Give `tools: [refund]`, `when: args.amount > 100` and `effect: deny` or `approve`."
            raise InvalidInput(f"The rule {file} has no `{key}` in its front matter.", example)
    if isinstance(front.get("when"), list):
        raise InvalidInput(f"`when` in the rule {file} is a list.", "Join the conditions with && or ||.")
    if effect not in ("deny", "approve"):
        raise InvalidInput(f"The rule {file} has the unknown effect `{effect:.80}`.", "Use deny or approve.")
    return [tools, when, effect, _deadline_s(front, file) if effect == "approve" else None]


def _deadline_s(front: dict[str, Any], file: str) -> int | None:
    if "deadline" not in front:
        return None
    if not (span := re.fullmatch(r"([1-9][0-9]{0,5}) ?([smhd])", _text(front["deadline"]).strip())):
        raise InvalidInput(
            f"`deadline` in the rule {file} is not a length of time.", "Write 90s, 30m, 4h or 2d."
        )
    return int(span[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86_400}[span[2]]


def _commits(front: dict[str, Any], prose: str) -> list[str]:
    """Commits listed in the front matter, or that the text calls a removal, a revert or a fix."""
    listed = [front[key] for key in ("commit", "commits", "reverts") if key in front]
    found = _HASH.findall(_text(listed).lower())
    lowered = prose.lower()
    for word in _UNDOING:
        for match in re.finditer(word, lowered) if word in lowered else ():
            clause = re.split(r"\. |\n\n|\n[-*|]|;", lowered[match.end() : match.end() + 200])[0]
            found += _HASH.findall(clause)[:1]
    return list(dict.fromkeys(found))


def _warnings(front: dict[str, Any], document: Document, status: Status) -> list[str]:
    """Likely slips that leave the record usable."""
    warnings = []
    if not front and re.search(r"\n(?:paths|forbid|tenant):", document.prose):
        warnings.append("Its fields are ignored. Put them between two lines of --- at the very top.")
    status_text = _text(front.get("status"))
    if status == "unknown" and status_text.lower() not in ("", "unknown"):
        hint = suggest(status_text, get_args(Status))
        warnings.append(f"The status `{one_line(status_text, 60)}` is read as unknown. {hint}")
    if front.get("about") and not _subjects(front):
        warnings.append("`about` reads as a sentence, and is ignored. Write `about: [product:kettle]`.")
    for key in sorted(front.keys() - _KNOWN_KEYS):
        nearest = difflib.get_close_matches(key, _OUR_KEYS, n=1, cutoff=0.75)
        warnings += [f"The key `{one_line(key, 60)}` is ignored. Did you mean `{name}`?" for name in nearest]
    return warnings
