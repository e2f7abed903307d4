"""The one object that a user opens."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from contextgate.models import Evidence, Verdict
from contextgate.tokens import TokenCounter
from contextgate.workflow.workspace import Workspace

if TYPE_CHECKING:
    from contextgate.actions import Ledger
    from contextgate.packets import ContextItem, ContextPacket
    from contextgate.records import Index
    from contextgate.review import Handoff
    from contextgate.workflow.packet import Paths


class Project:
    """A repository's records, gate and ledger. Safe to share between threads.

    `path` is any folder in the repository. `database_url` moves the journal, and `count_tokens` replaces
    the offline token estimate.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] = ".",
        database_url: str | None = None,
        *,
        count_tokens: TokenCounter | None = None,
    ) -> None:
        self._workspace = Workspace(path, database_url=database_url, count_tokens=count_tokens)
        _ = self._workspace.config  # a broken configuration is an error now, not in mid-task

    @property
    def root(self) -> Path:
        return self._workspace.root

    @property
    def index(self) -> "Index":
        return self._workspace.index

    @property
    def ledger(self) -> "Ledger":
        return self._workspace.ledger

    def packet(
        self,
        task_id: str,
        paths: "Paths" = (),
        *,
        text: str | None = None,
        state: Mapping[str, Any] | None = None,
        items: "Iterable[ContextItem]" = (),
        token_budget: int | None = None,
    ) -> "ContextPacket":
        """Build and log what an agent must know to change these paths, and those that `text` names."""
        from contextgate.workflow.packet import build_packet

        return build_packet(
            self._workspace,
            task_id,
            paths=paths,
            text=text,
            state=state,
            items=items,
            token_budget=token_budget,
        )

    async def apacket(
        self,
        task_id: str,
        paths: "Paths" = (),
        *,
        text: str | None = None,
        state: Mapping[str, Any] | None = None,
        items: "Iterable[ContextItem]" = (),
        token_budget: int | None = None,
    ) -> "ContextPacket":
        """Like `packet`, off the event loop. State readers may be async."""
        import asyncio

        from contextgate.workflow.state import aread_state

        readings = await aread_state(state)
        return await asyncio.to_thread(
            self.packet, task_id, paths, text=text, state=readings, items=items, token_budget=token_budget
        )

    def review(
        self,
        proposal: "Handoff | None" = None,
        *,
        base: str | None = None,
        head: str | None = None,
        accept: Iterable[str] = (),
        evidence: Evidence | None = None,
    ) -> Verdict:
        """Hold a proposal against the real diff from `base` to `head` (by default the working tree)."""
        from contextgate.workflow.review import review

        return review(self._workspace, proposal, base=base, head=head, accept=accept, evidence=evidence)

    def close(self) -> None:
        self._workspace.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
