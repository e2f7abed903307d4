"""The ledger: what is known of each key, and the means to settle one by hand."""

import copy
import logging
import os
import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Literal, Self, get_args

from sqlalchemy import URL

from contextgate import telemetry
from contextgate.actions import decisions, refusals, values
from contextgate.actions.backlog import Backlog
from contextgate.actions.entries import Entry, Page, entry_of
from contextgate.actions.options import Landed, check_name
from contextgate.actions.owners import ProcessLock
from contextgate.actions.runners import Runner
from contextgate.errors import InProgress, InvalidInput, KeyConflict, NotFound, suggest
from contextgate.journal.database import Database
from contextgate.journal.jobs import OPEN, JobStore
from contextgate.journal.ledger import LedgerStore
from contextgate.journal.ledger_rows import FREE, UNRESOLVED, ResolutionRow, Row, State
from contextgate.redaction import redact_text
from contextgate.tenancy import current_tenant
from contextgate.text import one_line

logger = logging.getLogger("contextgate")

_GROUPS: dict[str, tuple[State, ...]] = {"u": (*UNRESOLVED, "undoing"), "r": ("done", *FREE)}
_SETTLED_FROM = {"done": (*UNRESOLVED, "undoing"), "failed": UNRESOLVED, "undone": ("done", "undoing")}
_CURSOR = re.compile(r"([ur])([0-9]{1,18})")

Act = Callable[[Runner, Callable[[], Any]], Awaitable[Any]]


class Ledger:
    """Opens the journal at a URL: `sqlite:///ledger.db` or `postgresql://user@host/database`.

    One ledger serves any number of threads, tasks and forked processes.
    """

    def __init__(self, url: str | URL | Path | Database) -> None:
        if isinstance(url, Database):
            self._database = url
        else:
            self._database = Database.at(url) if isinstance(url, Path) else Database(url)
            self._database.revision()  # a journal that cannot be used should fail at start-up
        self._store, self._jobs = LedgerStore(self._database), JobStore(self._database)
        self._act: Act = _just_act  # the test kit puts its faults here
        self._process = ProcessLock(self._database)
        self._backlog = Backlog()
        # A list, so that the views of tenants share it and only one of them warns.
        self._must_warn = [True] if self._database.at_default and _is_short_lived_host() else []

    def seen(self, key: str) -> bool:
        """Whether the key is done. In every other state this is false."""
        return self._here()._read(key).state == "done"

    def result(self, key: str, *, returns: Any = None) -> Any:
        """The result of a key that is done, as a replay would give it."""
        row = self._here()._read(key)
        if row.state != "done":
            state = "not in the ledger" if row.is_blank else entry_of(row, self._process.is_gone).state
            raise NotFound(f"{key!r} has no result: it is {state}.", "Ask `seen(key)` first.", key=key)
        return values.restore(key, row.result, returns)

    def get(self, key: str) -> Entry | None:
        row = self._here()._read(key)
        return None if row.is_blank else entry_of(row, self._process.is_gone)

    def record(self, key: str, result: Any = None) -> None:
        """Mark a key done, for an effect had elsewhere. One that is already done keeps its result."""
        row, saved = self._here()._read(key), values.save(key, result)
        self._store.change(row, lambda row: decisions.recorded(row, saved))

    def resolve(
        self,
        key: str,
        state: Literal["done", "failed", "undone"],
        *,
        attempt: int,
        by: str,
        reason: str,
        result: Any = None,
        force: bool = False,
        correct: bool = False,
    ) -> Entry:
        """Settle an unresolved key by hand: `done` replays `result`, and `failed` may run again.

        `attempt` is the number that you looked into. `failed` needs it over and settled, or `force`. `undone`
        is for a done key whose effect you have reversed. `correct` overrules the last settlement by hand.
        """
        if state not in ("done", *FREE):
            raise InvalidInput(
                f"A key cannot be resolved to {state!r:.80}.", "Choose `done`, `failed` or `undone`."
            )
        if type(attempt) is not int or type(force) is not bool or type(correct) is not bool:
            raise InvalidInput(
                f"`attempt` is {attempt!r:.80}, `force` is {force!r:.80} and `correct` is {correct!r:.80}.",
                "Give a number and two bools.",
            )
        why = redact_text(check_name("reason", reason))
        resolution = ResolutionRow(attempt, state, check_name("name in `by`", by), why, force)
        saved = values.save(key, result)
        row = self._observe(self._here()._read(key))
        row = self._store.change(
            row, lambda row: decisions.resolved(_check(row, resolution, correct), resolution, saved)
        )
        return entry_of(row, self._process.is_gone)

    def entries(
        self,
        *,
        state: str | None = None,
        task_id: str | None = None,
        run_id: str | None = None,
        after: str | None = None,
        limit: int = 50,
    ) -> Page:
        """A page of keys: the unresolved first, then the rest, each newest first.

        `state` may also be `unresolved`. `after` is the `next` of the page before.
        """
        if type(limit) is not int or not 1 <= limit <= 10_000:
            raise InvalidInput(f"The limit is {limit!r:.80}.", "Give a number from 1 to 10,000.")
        labels = {"task_id": task_id, "run_id": run_id}
        equal = {name: one_line(str(value), 600) for name, value in labels.items() if value is not None}
        equal |= self._here()._own_only()
        found = list(islice(self._listing(_states(state), after, limit + 1, equal), limit + 1))
        return Page([entry for _, entry in found[:limit]], found[limit - 1][0] if found[limit:] else None)

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Ledger {self._database.name}>"

    def _of(self, tenant: str | None) -> Self:
        """Give this ledger as a tenant sees it, with keys, locks and jobs of its own. It is cheap to make."""
        if tenant == self._store.tenant:
            return self
        theirs = copy.copy(self)
        theirs._store, theirs._jobs = LedgerStore(self._database, tenant), JobStore(self._database, tenant)
        return theirs

    def _here(self) -> Self:
        """Give this ledger for the running code: inside a tenant's run or job, it is that tenant's."""
        return self._of(self._store.tenant or current_tenant.get())

    def _own_only(self) -> dict[str, str]:
        """Give the filter for a listing. A tenant's ledger lists its own, and the operator's lists all."""
        return {} if self._store.tenant is None else {"tenant": self._store.tenant}

    def _unresolved(self) -> Iterator[Row]:
        return self._store.scan(UNRESOLVED, self._own_only())

    def _as_it_stands(self, row: Row) -> Row:
        """Read a row again, whichever tenant's it is, and record any death of an owner."""
        theirs = self._of(row.tenant)
        return theirs._observe(theirs._read(row.key))

    def _steps(self, job_id: str) -> list[Row]:
        """Read a job's steps, with all that this process knows of them."""
        rows = self._store.steps(job_id)
        if sum(self._backlog.flush(row.key) for row in rows):
            rows = self._store.steps(job_id)
        return [decisions.observed(row, self._process.is_gone) for row in rows]

    def _replayed(self, row: Row, returns: Any) -> Landed:
        telemetry.count("replays")
        return Landed(values.restore(row.key, row.result, returns))

    def _look_up(self, key: str, arguments: values.Arguments, overwrites: bool = False) -> Row:
        if self._must_warn:
            self._must_warn.clear()
            logger.warning(
                "The ledger is at its default place, %s, which may not outlive this job or container. "
                "If it is lost, actions can run again. Set CONTEXTGATE_DATABASE_URL.",
                self._database.name,
            )
        self._backlog.flush(key)
        row = self._store.read(key)
        if not row.stamp:  # nothing is stored
            return row
        arguments.recognise(row.fingerprint)
        if decisions.conflicts(row, arguments.fingerprint) and not overwrites:
            raise refusals.conflict(row, arguments.shown)
        seen = self._observe(row)
        return row if seen is row else self._look_up(key, arguments, overwrites)

    def _forget(self, key: str) -> None:
        """Remove a key that is resolved, so that its action may run again."""

        def blank(row: Row) -> Row:
            is_resolved = row.state not in UNRESOLVED and not (
                row.reserved or row.is_blank or row.job_id or row.generation
            )
            return Row(row.key, seq=row.seq, stamp=row.stamp) if is_resolved else row

        self._store.change(self._read(key), blank, durable=False)

    def _spelling_in_use(self, spellings: Sequence[str]) -> str:
        """Of several spellings of one key, the first that may have had its effect, or else the first."""
        used = self._store.not_failed(spellings)
        return next((key for key in spellings if key in used), spellings[0])

    def _lock_in_use(self, spellings: Sequence[str]) -> str:
        """Of several spellings of one lock, the first that is held, or else the first."""
        return next(filter(self._store.holder, spellings), spellings[0])

    def _holder(self, lock: str) -> Row | None:
        row = self._store.holder(lock)
        if row and self._backlog.flush(row.key):
            return self._holder(lock)
        row = row and self._observe(row)
        return row if row and row.holds_lock else None

    def _collect(self, older_than_s: float | None) -> int:
        """Remove spent lock files and, only if an age is given, resolved keys. Gives how many keys."""
        self._process.sweep(self._needed_files)
        return 0 if older_than_s is None else self._store.prune(older_than_s)

    def _needed_files(self) -> set[str]:
        attempts = (attempt for row in self._store.scan(UNRESOLVED, {}) for attempt in row.attempts)
        holders = (job.holder for job in self._jobs.find(OPEN, {}, None) if job.holder)
        return {attempt.owner.file for attempt in (*attempts, *holders) if attempt.ended_at is None}

    def _read(self, key: str) -> Row:
        key = check_name("idempotency key", key)
        self._backlog.flush(key)
        return self._store.read(key)

    def _observe(self, row: Row) -> Row:
        return self._store.change(row, lambda row: decisions.observed(row, self._process.is_gone))

    def _listing(
        self, wanted: set[State], after: str | None, batch: int, equal: dict[str, str]
    ) -> Iterator[tuple[str, Entry]]:
        start, before = _position(after)
        # What is stored as running may read as in doubt, or as unverified if an earlier attempt returned.
        stored = wanted | {"running"} if wanted.intersection(UNRESOLVED) else wanted
        for group in "ur" if start == "u" else "r":
            states = [state for state in _GROUPS[group] if state in stored]
            for row in self._store.scan(
                states, equal, before=before if group == start else None, batch=batch
            ):
                if not row.is_blank and (entry := entry_of(row, self._process.is_gone)).state in wanted:
                    yield f"{group}{row.seq}", entry


def _just_act(runner: Runner, action: Callable[[], Any]) -> Awaitable[Any]:
    return runner.call(action)


def _check(row: Row, resolution: ResolutionRow, corrects: bool) -> Row:
    """Give the row if it may be resolved in this way, or raise why not (rule 10)."""
    key, look = row.key, "Look at it again with `contextgate ledger show`."
    if row.is_blank:
        raise NotFound(f"The ledger has no key {key!r}.", "See `contextgate ledger list`.", key=key)
    if corrects and not decisions.was_settled_by_hand(row):
        raise KeyConflict(f"{key!r} is {row.state}, and not because a person said so.", look, key=key)
    if resolution.state == "undone" and row.state not in ("done", "undoing"):
        raise KeyConflict(f"{key!r} is {row.state}, and only what is done can be undone.", look, key=key)
    if not (corrects or row.state in _SETTLED_FROM[resolution.state]):
        raise KeyConflict(f"{key!r} is already {row.state}.", look, key=key)
    if row.attempt != resolution.attempt:
        raise KeyConflict(f"{key!r} is at attempt {row.attempt}, not {resolution.attempt}.", look, key=key)
    if not decisions.may_resolve(row, resolution):
        left = decisions.settles_in(row)
        cause = "is not known to be over" if left is None else f"may take effect for another {left:.1f} s"
        hint = "Wait, or stop its worker. If you are sure that it cannot land, use `force`."
        raise InProgress(f"An attempt at {key!r} {cause}.", hint, key=key, holder=key)
    return row


def _states(state: str | None) -> set[State]:
    every: tuple[State, ...] = get_args(State)
    if state is None or state == "unresolved":
        return set(UNRESOLVED if state else every)
    if state not in every:
        raise InvalidInput(f"There is no state {state!r:.80}.", suggest(str(state), [*every, "unresolved"]))
    return {each for each in every if each == state}


def _position(cursor: str | None) -> tuple[str, int | None]:
    if cursor is None:
        return "u", None
    if not (parts := _CURSOR.fullmatch(str(cursor))):
        raise InvalidInput(f"{cursor!r:.80} is not a cursor.", "Give the `next` of the page before.")
    return parts[1], int(parts[2])


def _is_short_lived_host() -> bool:
    in_ci = os.environ.get("CI", "").lower() not in ("", "0", "false")
    has_variable = any(name in os.environ for name in ("KUBERNETES_SERVICE_HOST", "container", "JENKINS_URL"))
    return in_ci or has_variable or any(Path(mark).exists() for mark in ("/.dockerenv", "/run/.containerenv"))
