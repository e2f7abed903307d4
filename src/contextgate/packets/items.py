"""What goes into a packet, and what is said of whatever does not."""

from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal

from contextgate.validation import Within, validated

# In the order of a packet: what changes least comes first, so that a provider's prompt cache holds.
ItemKind = Literal["rule", "skill", "note", "decision", "incident", "history", "document", "code", "state"]
# The caller gives these, and they name no record. A `document` is retrieved text.
CALLERS_KINDS = ("document", "code", "state")


@validated
@dataclass(frozen=True)
class ContextItem:
    """One piece of context: what it is, where it came from, when it was read and why it is here.

    Under a tight budget `content` gives way to `summary`, and then to a one-line pointer that shows `title`.
    A `required` item stops at its summary. Among the others, a higher `priority` is served first.
    In a built packet, `form` says which of these `content` holds, and `tokens` what the item cost.
    """

    __pydantic_config__: ClassVar[Any] = {"extra": "forbid"}

    kind: ItemKind
    source: str
    content: str
    fetched_at: Annotated[datetime, Within(tz_constraint="aware")]
    reason: str
    _: KW_ONLY
    summary: str | None = field(default=None, repr=False)
    title: str | None = None
    required: bool = False
    priority: int = 0
    receipt: str | None = None
    form: Literal["full", "summary", "pointer"] = "full"
    tokens: int = field(default=0, compare=False)


@validated
@dataclass(frozen=True)
class Omission:
    """A candidate whose content was not delivered. With `pointer`, one line of the packet still names it.

    `reason` is for people and `cause` for programs. If the budget cut it, `tokens` is what it needed.
    """

    __pydantic_config__: ClassVar[Any] = {"extra": "ignore"}

    source: str
    reason: str
    kind: ItemKind
    title: str | None = None
    _: KW_ONLY
    cause: Literal["budget", "cap", "unreadable"]
    tokens: int | None = None
    pointer: bool = False
