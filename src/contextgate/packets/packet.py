"""The packet: items fitted to a budget."""

import secrets
from dataclasses import KW_ONLY, dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar

from contextgate.config import DEFAULT_TOKEN_BUDGET
from contextgate.packets.budget import Fit, fit
from contextgate.packets.items import ContextItem, Omission
from contextgate.tokens import TokenCounter, estimate_tokens
from contextgate.validation import NotInJsonSchema, Within, validated

_NOT_DUMPED = {"exclude": True}


@validated
@dataclass
class ContextPacket:
    """Context for one task. Once it is built, `items` holds what fits and `omitted` the rest, with why.

    `state` holds the values that state readers returned, by name. Raises BudgetExceeded if the summaries
    of the required items do not fit.
    """

    __pydantic_config__: ClassVar[Any] = {"extra": "forbid"}

    task_id: str
    items: list[ContextItem] = field(default_factory=list)
    token_budget: Annotated[int, Within(gt=0)] = DEFAULT_TOKEN_BUDGET
    _: KW_ONLY
    omitted: list[Omission] = field(default_factory=list)
    id: str = field(default_factory=lambda: secrets.token_hex(8), compare=False)
    state: dict[str, Any] = field(default_factory=dict, repr=False, metadata=_NOT_DUMPED)
    count_tokens: Annotated[TokenCounter, NotInJsonSchema()] = field(
        default=estimate_tokens, repr=False, compare=False, metadata=_NOT_DUMPED
    )

    def __post_init__(self) -> None:
        self._fitted: tuple[int, Fit] | None = None
        self._fit()

    def render(self) -> str:
        """The text for the model. It never exceeds the budget, and equal inputs give equal bytes."""
        return self._fit().text

    @property
    def tokens(self) -> int:
        return self._fit().tokens

    def stale_state(self, max_age_s: float = 300) -> list[ContextItem]:
        """The state items that were read more than `max_age_s` seconds ago."""
        now = datetime.now(UTC)
        state = (item for item in self.items if item.kind == "state")
        return [item for item in state if (now - item.fetched_at).total_seconds() > max_age_s]

    def _fit(self) -> Fit:
        """Fit the items, again if they or the budget were changed since."""
        if self._fitted and self._fitted[0] == self.token_budget and self._fitted[1].items == self.items:
            return self._fitted[1]
        fitted = fit(self.items, self.omitted, self.token_budget, self.count_tokens)
        self.items, self.omitted = list(fitted.items), fitted.omitted
        self._fitted = (self.token_budget, fitted)
        return fitted
