"""The optional `contextgate.toml`. Its schema is these dataclasses; pydantic loads only to check a file."""

import dataclasses
import hashlib
import json
import re
import typing
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from types import UnionType
from typing import Any, Literal

from contextgate.documents import load_toml
from contextgate.errors import InvalidInput, suggest
from contextgate.models import Evidence, FindingCode
from contextgate.text import decode

if typing.TYPE_CHECKING:
    from pydantic import TypeAdapter

FILE_NAME = "contextgate.toml"
MAX_BYTES = 1_000_000
DEFAULT_TOKEN_BUDGET = 12_000


class _Section:
    __pydantic_config__: typing.ClassVar[Any] = {"extra": "forbid", "allow_inf_nan": False}

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, int | float) and value < 0:
                raise ValueError(f"`{name}` is {value}, and cannot be negative")


@dataclass(frozen=True)
class SourceConfig(_Section):
    """A folder, a sibling clone or a submodule that holds records. Their ids start with `name:`."""

    name: str
    path: str

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,39}", self.name) or self.name.lower() == "commit":
            raise ValueError("`name` must be one word of letters, digits, - and _, and not `commit`")
        if (
            not self.path.strip("./\\ ")
            or not self.path.isprintable()
            or "://" in self.path
            or "git@" in self.path
        ):
            raise ValueError("`path` must name a folder of its own, such as a clone: nothing is fetched")


@dataclass(frozen=True)
class RecordsConfig(_Section):
    """Folders or globs to read as records besides the usual ones, those to leave out, and other sources."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    sources: tuple[SourceConfig, ...] = ()

    def __post_init__(self) -> None:
        if len({source.name.lower() for source in self.sources}) < len(self.sources):
            raise ValueError("two sources have one name")


@dataclass(frozen=True)
class PacketConfig(_Section):
    token_budget: int = DEFAULT_TOKEN_BUDGET
    watch_state: tuple[str, ...] = ()


@dataclass(frozen=True)
class GateConfig(_Section):
    mode: Literal["enforce", "warn"] = "enforce"
    evidence: Evidence | None = None
    citations_from: Literal["everyone", "agents"] = "everyone"
    agents: tuple[str, ...] | None = None  # None stands for the known coding agents
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    severity: dict[FindingCode, Literal["error", "warning", "off"]] = field(default_factory=dict)


@dataclass(frozen=True)
class Limits(_Section):
    """A run's allowances. For None, a role falls back on `[limits]`, and that on the built-in defaults."""

    calls_per_turn: int | None = None
    calls_per_run: int | None = None
    repeated_errors: int | None = None
    tool_timeout_s: float | None = None
    turn_timeout_s: float | None = None
    tokens: int | None = None
    cost: float | None = None
    spawn_depth: int | None = None


@dataclass(frozen=True)
class Role(_Section):
    """`tools`, `read`, `write` and `spawns` hold names or patterns; None means that the key was left out."""

    tools: tuple[str, ...] | None = None
    read: tuple[str, ...] | None = None
    write: tuple[str, ...] | None = None
    spawns: tuple[str, ...] = ()
    token_budget: int | None = None
    limits: Limits = Limits()


@dataclass(frozen=True)
class ToolCheck(_Section):
    """A call of another tool, with templates as `arguments`, and a condition in CEL on its result."""

    tool: str
    holds: str
    arguments: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class ToolReconcile(_Section):
    tool: str
    landed: str
    arguments: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class ToolTable(_Section):
    """What is known of a tool of a server or a framework. Conditions are in CEL."""

    read_only: bool | None = None
    resource: str | None = None
    key: str | None = None
    lock: str | None = None
    fingerprint: tuple[str, ...] | None = None
    precondition: ToolCheck | str | None = None
    postcondition: ToolCheck | str | None = None
    reconcile: ToolReconcile | None = None
    not_applied: str | None = None
    settle_s: float | None = None
    verify_s: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        given = [name for name, value in vars(self).items() if value is not None]
        if of_action := [name for name in given if name not in ("read_only", "resource")]:
            if self.read_only:
                raise ValueError(f"A tool that is `read_only` has no `{of_action[0]}`")
            if self.key is None:
                raise ValueError(f"`{of_action[0]}` needs a `key`")


@dataclass(frozen=True)
class Config(_Section):
    database_url: str | None = None
    records: RecordsConfig = RecordsConfig()
    links: dict[str, tuple[str, ...]] = field(default_factory=dict)
    packet: PacketConfig = PacketConfig()
    gate: GateConfig = field(default_factory=GateConfig)
    limits: Limits = Limits()
    roles: dict[str, Role] = field(default_factory=dict)
    tools: dict[str, ToolTable] = field(default_factory=dict)

    @cached_property
    def digest(self) -> str:
        """Tells two configurations apart in the journal, whatever their layout and comments."""
        return hashlib.sha256(json.dumps(dataclasses.asdict(self), sort_keys=True).encode()).hexdigest()[:12]


def read_config(root: Path) -> Config:
    try:
        with (root / FILE_NAME).open("rb") as file:
            return parse_config(file.read(MAX_BYTES + 1))
    except FileNotFoundError:
        return Config()
    except OSError as error:
        raise InvalidInput(
            f"{FILE_NAME} cannot be read: {error.strerror}.", "Check its permissions."
        ) from None


def parse_config(data: bytes, name: str = FILE_NAME) -> Config:
    from pydantic import ValidationError

    if len(data) > MAX_BYTES:
        raise InvalidInput(f"{name} is over {MAX_BYTES:,} bytes.", "Move links into the records' `paths`.")
    document = load_toml(decode(data, name), name)
    _gather_limits(document.get("roles"), name)
    try:
        return _validator().validate_python(document)
    except ValidationError as error:
        errors = error.errors()
        same = (each for each in errors if each["loc"][:-1] == errors[0]["loc"][:-1])
        # A misspelt key is also a missing one, and only the first of those has a helpful message.
        first = next((each for each in same if each["type"] == "unexpected_keyword_argument"), errors[0])
        place = [str(part) for part in first["loc"] if part not in ("[key]", ToolCheck.__name__)]
        key = ".".join(place)
        if first["type"] == "unexpected_keyword_argument":
            raise InvalidInput(f"{name} has the unknown key `{key}`.", _nearest_key(place)) from None
        if first["type"] == "missing":
            raise InvalidInput(f"{name} lacks `{key}`.", "Add it.") from None
        cause = first["msg"].replace("a valid tuple", "a list").removeprefix("Value error, ")
        raise InvalidInput(f"{name}: `{key}` is {first['input']!r:.80}. {cause}.", "Correct it.") from None


def _gather_limits(roles: object, name: str) -> None:
    """A role's limit may stand directly in its table, or under its `limits`."""
    for role, table in roles.items() if isinstance(roles, dict) else ():
        if isinstance(table, dict) and isinstance(limits := table.setdefault("limits", {}), dict):
            for key in table.keys() & Limits.__annotations__.keys():
                if key in limits:
                    raise InvalidInput(f"{name} gives the role `{role}` its `{key}` twice.", "Keep one.")
                limits[key] = table.pop(key)


@cache
def _validator() -> "TypeAdapter[Config]":
    from pydantic import TypeAdapter

    return TypeAdapter(Config)


def _nearest_key(place: Sequence[str]) -> str:
    section: Any = Config
    for part in place[:-1]:
        inner = typing.get_args(section)  # of a table of sections, or a list of them
        section = inner[typing.get_origin(section) is dict] if inner else section.__annotations__[part]
        if isinstance(section, UnionType):
            section = typing.get_args(section)[0]
    known = section.__annotations__
    for name, inner in known.items():
        if dataclasses.is_dataclass(inner) and place[-1] in inner.__annotations__:
            return f"Move it under [{'.'.join([*place[:-1], name])}]."
    return suggest(place[-1], known | (Limits.__annotations__ if section is Role else {}))
