"""Tells from paths alone which files are records, and of what kind unless they say otherwise.

Indexes and templates are left out, as are test, fixture and vendored folders. A README is a record only in
a numbered folder, or in one with no other page. Numbered files count in folders such as `accepted` and
`withdrawn`, and anywhere if the repository has no folder of records and its README's title says "RFCs" or
the like.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from contextgate.config import RecordsConfig
from contextgate.errors import InvalidInput
from contextgate.models import Kind, Problem
from contextgate.paths import covers
from contextgate.records.read.instructions import is_instruction_file
from contextgate.records.read.patterns import clean_pattern
from contextgate.records.tree import HOME_FOLDER, Tree, stem

EXTENSIONS = (".md", ".markdown", ".mdx", ".mdc", ".rst", ".adoc", ".asciidoc")

_DECISION_FOLDER = re.compile(
    r"(.*-)?(m?adrs?|rfcs?|rfds?)|(.*-)?decisions|(.*-)?decision-?(records?|logs?)|(adrs?|rfcs|decisions|proposals)-.*"
    r"|design-?(docs?|documents|proposals|records)|(enhancement-)?proposals|enhancements|[kp]eps"
    r"|(.*-)?(architektur)?entscheidungen|décisions|decisiones|decis[oõ]es|decisioni"
)
_INCIDENT_FOLDER = re.compile(
    r"(.*-)?post-?mortems?|incidents|incident-(reports?|reviews?|logs?)|outages|rcas?"
)
# Names that a package of code may have too, and so count only at the top or among documents.
_IN_DOCS: dict[str, Kind] = {
    "design": "decision",
    "designs": "decision",
    "decision": "decision",
    "incident": "incident",
}
_DOCS_FOLDER = re.compile(r"(.*-)?docs?|documentation|notes|source|dev|developers?|contributing|architecture")
_TEST_OR_VENDORED = re.compile(
    r"node-modules|vendor|third-?party|site-packages|(.*-)?(tests?|fixtures?)|test-?data|e2e|templates?"
)
_AGENT_RULES = re.compile(r"(^|/)\.(claude/rules|cursor/rules|windsurf/rules|github/instructions)/")
_AGENT_SKILLS = re.compile(r"(^|/)\.[\w-]+/skills/")
_RECORD_NAME = re.compile(r"(adr|rfc|rfd)-?\d|(?P<incident>post-?mortem-\d|\d.*-post-?mortem$)")
_NUMBERED = re.compile(r"([a-z]{2,4}-?)?\d{3,}")
_PROPOSAL_NAME = re.compile(r"([a-z][ei]p)-\d")  # as in oeps/oep-0017 and EIPS/eip-1559
_VERDICTS = {"accepted", "implemented", "proposed", "rejected", "superseded", "withdrawn"}
_ROOT_PAGES = ("README.md", "README.rst", "README.adoc")
_FRONT_PAGES = {"readme", "index"}
_ABOUT_THE_FOLDER = re.compile("toc|contents|summary|contributing|changelog|license|process|agents|claude")
_SIDE_FOLDER = re.compile(r"assets|images?|img|diagrams|attachments|archived?|old|drafts?|.*ed|.*template.*")
# A number still to be filled in, or a template numbered zero.
_BLANK = re.compile(
    r"([a-z]{2,4}-)?(nnn+|xxx+|yyyy)(?![^m-]).*|([a-z]{2,4}-)?0+-.*(template|vorlage|plantilla).*"
)
_TEMPLATE_WORDS = re.compile(
    r"\d+|[xn]+|(yy|mm|dd)+|m?adr|rf[cd]|[kp]ep|pm|architecture|decision|record|design|doc|proposal|incident"
    r"|report|post|mortem|postmortem|rule|note|short|long|full|bare|minimal|title|my|feature|new|template"
)
_KIND_FOLDERS: dict[str, Kind] = {"rules": "rule", "notes": "note", "skills": "skill", "incident": "incident"}
_SERIAL = re.compile(r"([a-z]{2,4}-?)?\d{3,}|(adr|rfc|rfd)-?\d")
_LOG_NAME = re.compile(
    r"(\d\d?-)?((architect\w+|design|tech\w*|key|product|project|engineering|implementation|dev\w*)-?)?"
    r"(decisions|decisions?-?(log|records|register|journal|history)|adr-log|entscheidungen|décisions|decisiones"
    r"|decis[oõ]es|decisioni)(-[0-9a-f]{32}|-\d{4,})?"  # a wiki's export adds the page's id
)
_MAY_BE_LOG = re.compile(r"adrs?|(.*-)?(decisions|decisions?-?log)([-.].*)?(?<!template)")

Form = Literal["record", "included", "log", "instructions"]


class RecordFile(NamedTuple):
    """A file to read. `content` is the path that holds its text, which differs for a symbolic link.

    A `log` holds many records, and an `included` file may. `sidecar` holds a record's status beside it.
    """

    file: str
    kind: Kind
    content: str
    form: Form = "record"
    sidecar: str = ""


def discover(
    tree: Tree, settings: RecordsConfig, apart: Sequence[str] = ()
) -> tuple[list[RecordFile], list[Problem]]:
    """The files to read, but for those in the folders set `apart`, and the links that cannot be followed."""
    named = [clean_pattern(pattern) for pattern in settings.include]
    include = named + [clean_pattern(folder) for folder in _adr_tools_folder(tree)]
    is_excluded = _matcher([*map(clean_pattern, settings.exclude), *apart])
    problems: list[Problem] = []
    folder_links = (link for link in sorted(tree.symlinks) if _folder_kind(link) and not is_excluded(link))
    targets = (_follow(tree, link, problems) for link in folder_links if not is_markup(link))
    include += [target + "/" for target in targets if target]
    pages = [
        path
        for path in tree.versions
        if (is_markup(path) or path.endswith("rules")) and not is_excluded(path)
    ]
    kinds = {
        path: kind
        for path in filter(is_markup, pages)
        if (kind := _kind(path, include) or _readme_kind(path, tree))
    }
    if not kinds and (kind := _collection_kind(tree)):
        kinds = dict.fromkeys(filter(_is_in_series, filter(is_markup, pages)), kind)
    is_named = _matcher(named)
    forms: dict[str, Form] = {
        path: "included"
        for path, kind in kinds.items()
        if kind == "decision"
        and not _SERIAL.match(_slug(own_name(path)))
        and (is_log_name(path) or is_named(path))
    }
    for path in pages:
        if path not in kinds and (form := _form_by_name(path, tree)):
            kinds[path], forms[path] = "note" if form == "instructions" else "decision", form
    return _files(tree, kinds, forms, problems), problems


def discover_in_source(
    tree: Tree, exclude: Sequence[str], *, is_clone: bool
) -> tuple[list[RecordFile], list[Problem]]:
    """The files to read in another source: every page of a folder, but of a clone only its records.

    What a source tells its own coding agents is not read.
    """
    usual, problems = discover(tree, RecordsConfig(exclude=tuple(exclude)))
    theirs = {
        one.file
        for one in usual
        if one.form == "instructions" or _AGENT_SKILLS.search(one.file) or is_agent_rule(one.file)
    }
    files = [one for one in usual if one.file not in theirs]
    taken, is_excluded = {one.file for one in usual}, _matcher(list(map(clean_pattern, exclude)))
    is_choosy = is_clone and bool(files)
    kinds: dict[str, Kind] = {}
    for path in filter(is_page, tree.versions):
        folder, _, name = stem(path).rpartition("/")
        is_left_out = is_test_or_vendored(folder) or re.search(r"(?:^|/)(?:\.|attachments/|skills/)", path)
        if path in taken or is_excluded(path) or is_left_out or _is_boilerplate(folder, _slug(name)):
            continue
        if not is_choosy or _folder_kind(folder) or (not folder and _is_in_series(path)):
            kinds[path] = (
                _kind_named_by(_slug(folder).split("/")) or _kind_by_name("", _slug(name)) or "decision"
            )
    forms: dict[str, Form] = dict.fromkeys(filter(is_log_name, kinds), "log")
    return sorted(files + _files(tree, kinds, forms, problems)), problems


def _files(
    tree: Tree, kinds: dict[str, Kind], forms: dict[str, Form], problems: list[Problem]
) -> list[RecordFile]:
    skills = tuple(path.rpartition("/")[0] + "/" for path in kinds if _is_bundled_skill(path))
    files = []
    for path in sorted(kinds):
        if path.startswith(skills) and not _is_bundled_skill(path):
            continue
        form = forms.get(path, "record")
        content = _follow(tree, path, problems if form in ("record", "included") else [])
        is_read_there = content in kinds and forms.get(content or "", "record") in (
            "record",
            "included",
            form,
        )
        if content == path or (content in tree.versions and (form == "instructions" or not is_read_there)):
            sidecar = path.rpartition("/")[0] + "/kep.yaml" if path.endswith("/README.md") else ""
            files.append(
                RecordFile(path, kinds[path], content, form, sidecar if sidecar in tree.versions else "")
            )
    return files


def _follow(tree: Tree, link: str, problems: list[Problem]) -> str | None:
    try:
        return tree.follow(link)
    except InvalidInput as error:
        problems.append(Problem(link, str(error)))
        return None


def _matcher(patterns: list[str]) -> Callable[[str], bool]:
    return lambda path: bool(patterns) and any(covers(pattern, path) for pattern in patterns)


def _form_by_name(path: str, tree: Tree) -> Form | None:
    """Whether a file outside the folders of records is named as a log, or as an agent's instructions."""
    folder = path.rpartition("/")[0]
    if is_instruction_file(path):
        is_theirs = is_test_or_vendored(re.sub(r"(?:^|/)(?:tests?|e2e)$", "", folder))
        return None if is_theirs or _AGENT_SKILLS.search(path) else "instructions"
    if not may_be_log(path) or is_test_or_vendored(folder) or _AGENT_SKILLS.search(path):
        return None
    is_front_page = own_name(path) != stem(path).rpartition("/")[2]
    return None if is_front_page and sum(map(is_markup, tree.under(folder + "/"))) > 1 else "log"


def is_log_name(file: str) -> bool:
    """Whether the file is named as a log of decisions is, and as little else could be."""
    return bool(_LOG_NAME.fullmatch(_slug(own_name(file))))


def may_be_log(file: str) -> bool:
    """Whether the file's name leaves room for it to be a log, as `adr.md` and `api-decisions.md` do."""
    lowered = file.lower()
    has_word = "decis" in lowered or "adr" in lowered or "écis" in lowered or "entsch" in lowered
    return (
        has_word
        and is_page(file)
        and (is_log_name(file) or bool(_MAY_BE_LOG.fullmatch(_slug(own_name(file)))))
    )


def is_native(file: str) -> bool:
    """Whether the file is in contextgate's own folder, and so was written with its format in mind."""
    return file.lower().startswith(HOME_FOLDER + "/")


def is_record(file: str) -> bool:
    """Whether a file at this path is read with no configuration."""
    return _kind(file, []) is not None


def is_in_folder_of_records(file: str) -> bool:
    return _folder_kind(file.rpartition("/")[0]) in ("decision", "incident")


def is_among_fixtures(file: str) -> bool:
    """Whether only the test or vendored folder that it lies in keeps the file from being read."""
    *folders, name = file.split("/")
    own = [folder for folder in folders if not _TEST_OR_VENDORED.fullmatch(_slug(folder))]
    return own != folders and is_markup(file) and is_record("/".join(["any", *own, name]))


def may_hold_rules(path: str) -> bool:
    """Whether a path that cannot be read at all may, by its place, be a rule or a folder of them."""
    return is_native(path + "/") and _folder_kind(path) in ("decision", "rule")


def is_agent_rule(file: str) -> bool:
    return bool(_AGENT_RULES.search(file.lower()))


def own_name(file: str) -> str:
    """The file's stem, or its folder's name if it is the folder's front page."""
    *folders, name = stem(file).split("/")
    return folders[-1] if folders and name.lower() in (*_FRONT_PAGES, "skill") else name


@lru_cache(maxsize=4096)
def package_of(folder: str) -> str:
    """The package whose own records this folder holds: `api/` for `api/docs/adr`, and `` for `docs/adr`."""
    parts = folder.split("/")
    for position, part in enumerate(map(_slug, parts)):
        if (
            part.startswith(".")
            or _DOCS_FOLDER.fullmatch(part)
            or _folder_kind("/".join(parts[: position + 1]))
        ):
            return "" if parts[:position] == ["src"] else "".join(f"{name}/" for name in parts[:position])
    return ""


def is_markup(path: str) -> bool:
    return path.lower().endswith(EXTENSIONS)


def is_page(path: str) -> bool:
    """Whether the file is markup, or HTML, which is read only in a source."""
    return is_markup(path) or path.lower().endswith((".html", ".htm"))


def _is_bundled_skill(path: str) -> bool:
    """Whether the file is a skill with a folder of its own, in which other files are its resources."""
    *folders, name = path.lower().split("/")
    return name == "skill.md" and len(folders) > 1 and folders[-1] != "skills"


def _slug(name: str) -> str:
    return name.lower().replace("_", "-").replace(" ", "-").strip("-")


def _kind(path: str, include: list[str]) -> Kind | None:
    folder, _, name = path.rpartition("/")
    name = _slug(name.rpartition(".")[0])
    kind = _folder_kind(folder)
    if (
        name == "skill"
        and (kind or _AGENT_SKILLS.search(path))
        and not is_test_or_vendored(folder.partition("skills/")[0])
    ):
        return "skill"
    if kind is None and include and any(covers(pattern, path) for pattern in include):
        kind = _kind_named_by(_slug(folder).split("/")) or "decision"
    if kind is None and not is_test_or_vendored(folder):
        kind = _kind_by_name(folder, name)
    return kind if kind and not _is_boilerplate(folder, name) else None


def _kind_by_name(folder: str, name: str) -> Kind | None:
    if _AGENT_SKILLS.search(folder + "/"):
        return None
    if found := _RECORD_NAME.match(name):
        return "incident" if found["incident"] else "decision"
    if not _NUMBERED.match(name):
        return None
    parts = _slug(folder).split("/")
    proposal = _PROPOSAL_NAME.match(name)
    is_named_for_it = proposal and f"{proposal[1]}s" in parts
    is_series = folder == "text" or parts[-1].endswith("architecture") or parts[-1] in _VERDICTS
    return "decision" if is_series or is_named_for_it else None


def _is_boilerplate(folder: str, name: str) -> bool:
    """Whether the file is about its folder, or a blank to copy."""
    if name.partition(".")[0] in _FRONT_PAGES:
        name = _slug(folder.rpartition("/")[2])
        if not (_NUMBERED.match(name) or re.match(r"\d+-[^\W\d]", name)) or _names_a_collection(name):
            return True
    if _BLANK.fullmatch(name):
        return True
    if "template" in name:
        return all(_TEMPLATE_WORDS.fullmatch(word) for word in re.findall(r"[^\W\d]+|\d+", name))
    return bool(_ABOUT_THE_FOLDER.fullmatch(name)) and not is_native(folder + "/")


def _names_a_collection(name: str) -> Kind | None:
    if _INCIDENT_FOLDER.fullmatch(name):
        return "incident"
    return "decision" if _DECISION_FOLDER.fullmatch(name.lstrip(".")) else None


def _readme_kind(path: str, tree: Tree) -> Kind | None:
    """The kind of a README that has a folder to itself among records: one kept with its pictures."""
    if not stem(path).lower().endswith("/readme"):
        return None
    folder = path.rpartition("/")[0]
    parent, _, name = folder.rpartition("/")
    kind, name = _folder_kind(parent), _slug(name)
    is_topic = not (_SIDE_FOLDER.fullmatch(name) or _names_a_collection(name) or _kind_named_by([name]))
    if kind not in ("decision", "incident") or not is_topic or is_test_or_vendored(folder):
        return None
    return kind if sum(map(is_markup, tree.under(folder + "/"))) == 1 else None


def _collection_kind(tree: Tree) -> Kind | None:
    """What the whole repository is for, if its README has a title such as "Acme incident reports"."""
    for data in tree.read(page for page in _ROOT_PAGES if page in tree).values():
        title = data.strip().partition(b"\n")[0].decode(errors="replace") if isinstance(data, bytes) else ""
        words = re.findall(r"\w+", title[:200].lower())
        if kind := _names_a_collection("-".join(words[-2:])) or _names_a_collection("".join(words[-1:])):
            return kind
    return None


def _is_in_series(path: str) -> bool:
    folder, _, name = stem(path).rpartition("/")
    name = _slug(name)
    return bool(_NUMBERED.match(name)) and not (is_test_or_vendored(folder) or _is_boilerplate(folder, name))


@lru_cache(maxsize=4096)
def is_test_or_vendored(folder: str) -> bool:
    return not is_native(folder + "/") and any(
        map(_TEST_OR_VENDORED.fullmatch, map(_slug, folder.split("/")))
    )


@lru_cache(maxsize=4096)
def _folder_kind(folder: str) -> Kind | None:
    parts = [_slug(part) for part in folder.split("/")]
    if parts[0] == HOME_FOLDER:
        return _kind_named_by(parts) or "decision"
    if is_test_or_vendored(folder) or _AGENT_SKILLS.search(folder + "/"):
        return None
    if is_agent_rule(folder + "/"):
        return "note"
    for position, part in reversed(list(enumerate(parts))):
        in_docs = position == 0 or _DOCS_FOLDER.fullmatch(parts[position - 1])
        if kind := _names_a_collection(part) or (_IN_DOCS.get(part) if in_docs else None):
            return kind
    return None


def _kind_named_by(parts: list[str]) -> Kind | None:
    for part in reversed(parts):
        if kind := "incident" if _INCIDENT_FOLDER.fullmatch(part) else _KIND_FOLDERS.get(part):
            return kind
    return None


def _adr_tools_folder(tree: Tree) -> list[str]:
    """The folder that adr-tools names in `.adr-dir`."""
    data = tree.read([".adr-dir"])[".adr-dir"] if ".adr-dir" in tree else None
    folder = data.decode(errors="replace").strip() if isinstance(data, bytes) else ""
    return [folder] if folder.strip("./") and ".." not in folder else []
