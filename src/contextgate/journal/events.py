"""What the log's entries hold: one class for each kind, built by its writer and given back to its readers.

This is a stored format. A new field needs a default, so that older entries still read, and no field may
change its name or type. Readers pass over unknown fields, so names of kinds and states are open.
"""

from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any, ClassVar, Self, TypeVar, cast, dataclass_transform

from contextgate.errors import InvalidInput
from contextgate.validation import Within

T = TypeVar("T")

_PLAIN = {str, int, bool, type(None)}


Count = Annotated[int, Within(ge=0, lt=2**63, strict=True)]
Amount = Annotated[float, Within(ge=0, lt=1e30, strict=True)]
Time = Annotated[
    datetime,
    Within(
        strict=False,
        tz_constraint="aware",
        gt=datetime(1, 1, 3, tzinfo=UTC),
        lt=datetime(9999, 12, 29, tzinfo=UTC),
    ),
]


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
class Shape:
    """Its subclasses are dataclasses whose fields go by keyword."""

    def __init_subclass__(cls) -> None:
        dataclass(cls, kw_only=True, eq=False, repr=False)  # each method that is left out saves start-up time

    @classmethod
    def of(cls, source: object, **given: Any) -> Self:
        """Copy the fields that are not given from an object that has them by the same names."""
        return cls(
            **{name: getattr(source, name) for name in _names(cast(Any, cls)) if name not in given}, **given
        )


@cache
def _names(shape: Any) -> list[str]:
    return [each.name for each in fields(shape)]


class Event(Shape):
    """The body of an entry."""

    kind: ClassVar[str] = ""


class Provenance(Event):
    """An event that names the checkout and the release that wrote it."""

    commit: str | None = None
    dirty: bool | None = None
    config: str | None = None
    version: str | None = None
    token_counter: str | None = None


# Packets


class Item(Shape):
    kind: str
    source: str
    title: str | None = None
    content: str
    reason: str
    receipt: str | None = None
    required: bool = False
    form: str = "full"
    tokens: Count = 0
    priority: int = 0
    fetched_at: Time


class Omission(Shape):
    """A candidate that was left out. If the budget cut it, `tokens` is what it would have taken."""

    source: str
    reason: str
    kind: str = ""
    title: str | None = None
    cause: str = ""
    tokens: Count | None = None
    pointer: bool = False


class Packet(Provenance):
    kind = "packet"
    id: str = ""
    task_id: str = ""
    token_budget: Annotated[Count, Within(gt=0)]
    tokens: Count
    text: str
    items: list[Item]
    omitted: list[Omission]
    paths: list[str] = field(default_factory=list)
    places: list[str] = field(default_factory=list)  # the paths, with their lines
    task: str = ""  # the start of the task's text
    since: str | None = None  # where the change began, if the places came from one
    about: list[str] = field(default_factory=list)  # the subjects
    trace_id: str | None = None


# Verdicts


class Line(Shape):
    number: Count
    text: str


class Finding(Shape):
    code: str
    severity: str
    record: str | None = None
    path: str | None = None
    line: Count | None = None
    message: str
    lines: list[Line] = field(default_factory=list)


class ChangedFile(Shape):
    path: str
    status: str = "modified"
    old_path: str | None = None


class Override(Shape):
    record: str
    reason: str


class Verdict(Provenance):
    """`files` holds the first of `file_count`. `unread` are those whose content could not be read."""

    kind = "verdict"
    id: str = ""
    passed: bool
    required: list[str]
    findings: list[Finding]
    notes: list[str] = field(default_factory=list)
    next_step: str = ""
    proposal: Any = None
    evidence: str | None = None
    accept: list[str] = field(default_factory=list)
    staged: bool = False
    base: str | None = None
    base_name: str | None = None
    merge_base: str | None = None
    head: str | None = None
    mode: str | None = None
    packet_id: str | None = None
    consulted: list[str] = field(default_factory=list)
    overrides: list[Override] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    file_count: Count = 0
    files: list[ChangedFile] = field(default_factory=list)
    trace_id: str | None = None


# Runs


class Totals(Shape):
    turns: Count = 0
    calls: Count = 0
    tokens: Count = 0
    cached_tokens: Count = 0
    cost: Amount = 0


class Start(Provenance):
    """A run's first entry, which has the run's id."""

    kind = "run"
    role: str | None = None
    parent_id: str | None = None
    limits: dict[str, Any] = field(default_factory=dict)


class Resume(Provenance):
    kind = "resume"


class Spawn(Event):
    kind = "spawn"
    child_id: str
    role: str | None = None
    records: list[str] = field(default_factory=list)


class End(Event):
    kind = "end"
    error: str | None = None
    totals: Totals | None = None


class Limit(Event):
    """A turn that was refused."""

    kind = "limit"
    error: str


class Usage(Event):
    """One request to a model. `cached_tokens` is part of `input_tokens`."""

    kind = "usage"
    input_tokens: Count = 0
    output_tokens: Count = 0
    cached_tokens: Count = 0
    cost: Amount = 0
    model: str | None = None


class Compaction(Event):
    kind = "compaction"
    tokens_before: Count
    tokens_after: Count
    removed: Count


class Handoff(Event):
    kind = "handoff"
    type: str
    handoff: dict[str, Any] | None = None
    verdict_id: str | None = None
    error: str | None = None


# Tool calls


class Failure(Shape):
    code: str
    message: str
    details: dict[str, Any] = field(default_factory=dict)


class RuleResult(Shape):
    """`result` is whether the rule's condition held, or why it could not be evaluated."""

    record: str
    effect: str
    result: bool | str | None = None


class Call(Event):
    """It is logged when it ends, with a `result` or an `error`. `result_id` names the whole of a long one.

    `checked` names the state that was read again for a write: its `depends_on`, and what was watched.
    """

    kind = "call"
    tool: str
    arguments: Any = None
    result: Any = None
    result_id: str | None = None
    error: Failure | None = None
    key: str | None = None
    lock: str | None = None
    replayed: bool = False
    rules: list[RuleResult] = field(default_factory=list)
    approval: str | None = None
    duration_s: Amount = 0
    turn: Count | None = None
    call_id: str | None = None
    trace_id: str | None = None
    checked: list[str] = field(default_factory=list)


class Stale(Event):
    """The write of the entry `call` went ahead, though this state was no longer what the model was shown."""

    kind = "stale"
    name: str
    shown: str
    now: str
    call: str
    tool: str


class Result(Event):
    """The whole of a result that was too long to show to the model."""

    kind = "result"
    text: str
    run_id: str | None = None


class Approval(Event):
    """An approval as it stood when it was asked for or answered."""

    kind = "approval"
    id: str
    state: str
    tool: str
    key: str | None = None
    arguments: Any = None
    rule: str = ""
    task_id: str | None = None
    run_id: str | None = None
    requested_at: Time | None = None
    by: str | None = None
    reason: str | None = None
    expires_at: Time | None = None
    deadline: Time | None = None
    tenant: str | None = None


KINDS: dict[str, type[Event]] = {
    each.kind: each for each in (*Event.__subclasses__(), *Provenance.__subclasses__()) if each.kind
}


def document(value: Any) -> Any:
    """A shape as JSON data. What it holds of the user's own must be JSON data already."""
    if isinstance(value, Shape):
        return {name: item if type(item) in _PLAIN else document(item) for name, item in vars(value).items()}
    if isinstance(value, list) and value and isinstance(value[0], Shape):
        return [document(item) for item in value]
    return value.isoformat() if isinstance(value, datetime) else value


def parse(shape: type[T], data: object, where: str, hint: str) -> T:
    """Check JSON data against a shape, and build it. The error starts with `where` and ends with `hint`."""
    from pydantic import ValidationError

    try:
        built: T = _validator(cast(Any, shape)).validate_python(data)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        fault = "is missing" if first["type"] == "missing" else f"is {first['input']!r:.60}. {first['msg']}"
        raise InvalidInput(f"{where}: `{key}` {fault}.", hint) from None
    return built


@cache
def _validator(shape: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(shape)
