"""Paths inside a repository: their one spelling, the patterns that cover them, and their sorts."""

import os
import posixpath
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from contextgate.errors import InvalidInput

MAX_PATH = 4096
MAX_PATHS = 10_000

_GLOB = re.compile(r"[*?\[{]")
_WILDCARD = re.compile(r"(?s)[\[{].*[\]}]|[*?]")
_LOCK = re.compile(r".*[.-]lock(\.\w+)?|.*\.lock(b|file)|go(\.work)?\.sum|npm-shrinkwrap\.json|.*\.resolved")
_MANIFEST = re.compile(
    r"package\.json|deno\.jsonc?|pnpm-workspace\.yaml|pyproject\.toml|setup\.(py|cfg)|pipfile|go\.(mod|work)"
    r"|(.*[-_])?(requirements|constraints).*\.(txt|in)|environment\.ya?ml|cargo\.toml|gemfile|.*\.gemspec"
    r"|pom\.xml|.*\.gradle(\.kts)?|gradle(-wrapper)?\.properties|.*\.versions\.toml|build\.sbt|deps\.edn"
    r"|project\.clj|composer\.json|mix\.exs|pubspec\.yaml|package\.swift|podfile|.*\.[cf]sproj|chart\.yaml"
    r"|directory\.packages\.props|\.pre-commit-config\.yaml|\.tool-versions|\.nvmrc|\.python-version"
)
_PROSE = re.compile(
    r".*\.(md|mdx|markdown|rst|adoc|asciidoc|txt|po|pot)"
    r"|readme|changelog|changes|news|history|authors|contributors|license|licence|notice|copying"
)
_DATA = re.compile(
    r".*\.(jsonl?|ndjson|geojson|[ct]sv|har|log|golden|snap|svg|map|patch|diff|ipynb|bib)"
    r"|.*\.\w*ignore|\.gitattributes|\.git-blame-ignore-revs|\.mailmap|codeowners|manifest(\.in)?"
)
_TRANSLATION = re.compile(
    r"_[a-z]{2}([_-][A-Z]\w+)?\.properties(\.\w+)?$|\.(xlf|xliff|arb|strings)$"
    r"|(^|/)(l10n|i18n|locales?|translations)/.*\.(json|ya?ml|properties|xml)$"
)
_THIRD_PARTY = ("vendor", "node_modules", "third_party", "Godeps")
_GENERATED = (".min.js", ".min.css", ".map", ".svg", ".snap", ".pb.go", "_pb2.py")
# Bulky files that `is_code` turns down anyway, so that git need not compare them.
NOT_CODE = (
    *(f"{folder}/*" for folder in _THIRD_PARTY),
    *(f"*{end}" for end in (*_GENERATED, ".md", ".rst", ".po", ".lock", "-lock.json", "go.sum")),
)

_TEST = re.compile(r"(^|/)((t|tests?|testing|specs?|__tests__|testdata)/|test_)|([_.](test|spec)|Tests?)\.")


def relative(path: str | os.PathLike[str], root: Path) -> str:
    """Spell a path from the root with forward slashes. A folder ends in `/`, and the root is `./`."""
    given = os.fspath(path) if isinstance(path, str | os.PathLike) else None
    if not isinstance(given, str) or not given.strip() or "\0" in given or len(given) > MAX_PATH:
        raise InvalidInput(f"{path!r:.200} is not a path.", "Name a file or a folder in the repository.")
    spelled = given if "\\" in given and os.path.lexists(root / given) else given.replace("\\", "/")
    clean = posixpath.normpath(spelled)
    if posixpath.isabs(clean):
        inside = Path(clean).is_relative_to(root)
        clean = os.path.relpath(clean if inside else os.path.realpath(clean), root)
    if clean == ".." or clean.startswith("../"):
        raise InvalidInput(f"{given} is outside the repository at {root}.", "Give a path from its root.")
    place = os.path.join(root, clean)  # noqa: PTH118 - unlike Path.is_dir, never raises
    is_folder = spelled.endswith("/") or (os.path.isdir(place) and not os.path.islink(place))  # noqa: PTH112, PTH114
    return clean + "/" if is_folder else clean


def make_home(home: Path) -> None:
    """Create a store's folder. Inside a project it ignores itself, so a later `git add` leaves it out."""
    home.mkdir(parents=True, exist_ok=True)
    if home.name == ".contextgate":
        # One that is there stays, and a folder that cannot be written may still be read.
        with suppress(OSError), (home / ".gitignore").open("x") as ignore:
            ignore.write("*\n")


def is_glob(pattern: str) -> bool:
    return bool(_GLOB.search(pattern))


def covers(pattern: str, path: str) -> bool:
    """Whether the pattern is the path, a folder above it, or else a glob from the root that matches it."""
    literal = pattern.rstrip("/")
    if literal in (path, ".") or path.startswith(literal + "/"):
        return True
    return is_glob(pattern) and _matcher(pattern + "**" if pattern.endswith("/") else pattern)(path)


def literal_parts(pattern: str) -> list[str]:
    """The plain text around a glob's wildcards, which every path that it covers holds."""
    parts = (text.strip("/") for text in _WILDCARD.split(pattern) if is_glob(pattern))
    return [*filter(None, parts)]


@lru_cache(maxsize=16_384)
def _matcher(pattern: str) -> Callable[[str], bool]:
    from wcmatch import glob

    try:
        return glob.compile(pattern, flags=glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.FORCEUNIX).match
    except Exception as error:  # wcmatch exports no type for its limit on brace expansion
        raise InvalidInput(f"The pattern {pattern!r:.200} cannot be used: {error}.", "Simplify it.") from None


def _name(path: str) -> str:
    return path.rpartition("/")[2].lower()


def is_lock_file(path: str) -> bool:
    name = _name(path)
    return bool(_LOCK.fullmatch(name)) and name.rpartition(".")[2] in (
        "lock", "lockb", "lockfile", "json", "yaml", "yml", "toml", "hcl", "sum", "resolved",
    )  # fmt: skip


def is_manifest(path: str) -> bool:
    """Whether the file's job is to list dependencies."""
    in_requirements = path.endswith((".txt", ".in")) and "requirements" in path.split("/")[:-1]
    return in_requirements or bool(_MANIFEST.fullmatch(_name(path)))


def is_prose(path: str) -> bool:
    name = _name(path)
    return name != "cmakelists.txt" and bool(_PROSE.fullmatch(name))


def is_data(path: str) -> bool:
    """Whether the file holds data, or a list of other files as an ignore file does."""
    return bool(_DATA.fullmatch(_name(path))) or "testdata" in path.split("/")[:-1]


def is_third_party(path: str) -> bool:
    return any(folder in _THIRD_PARTY for folder in path.split("/")[:-1])


@lru_cache(maxsize=16_384)
def is_code(path: str) -> bool:
    """Whether the team writes the file itself, for a machine to read."""
    if is_lock_file(path) or is_third_party(path) or path.endswith(_GENERATED) or _TRANSLATION.search(path):
        return False
    return not is_prose(path) or is_manifest(path)


@lru_cache(maxsize=16_384)
def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def confined(paths: Sequence[str], root: Path) -> list[str]:
    """A model's paths, from the root. None may lead outside it, even through a symbolic link."""
    if len(paths) > MAX_PATHS:
        raise InvalidInput(f"There are over {MAX_PATHS:,} paths.", "Name their folders instead.")
    spelled = [relative(path, root) for path in paths]
    for path in spelled:
        if os.path.commonpath([root, os.path.realpath(root / path)]) != str(root):
            raise InvalidInput(f"{path} leads outside the repository.", "Give a path from its root.")
    return spelled
