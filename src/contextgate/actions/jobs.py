"""Jobs: a named block whose steps end wholly done, wholly undone, or halted for a person to see.

1. A job owns the steps that it ran, not those that it only replayed. Ownership is committed with the claim,
   and lasts through halts. A job that is done gives its steps up, so a second delivery that fails takes
   nothing back. Unless that ran steps of its own, the job is then still `done`, even if it halted first.
2. An exception that leaves the block undoes its done steps, last first, and reaches the caller unchanged.
3. Nothing is undone on a guess or for a pause. The job halts if a step is unresolved, if a call's last
   outcome was a pause (`is_pause`), or if its agent returned with a pause of its framework's own. Steps that
   are still at work are waited for first, and later ones are refused.
4. The decision to undo is committed first. Entering the job again finishes the undoing, and then starts
   afresh. If it cannot, entering raises `JobHalted`.
5. An undo goes through the ledger, under its step's key with `#undo-`, the attempt's number and a random
   part. It holds the step's lock, unless it has its own. Limits, `depends_on`, and a role's tools and scopes
   do not stop it. One that fails or is in doubt halts the job.
6. An undone key has the state `undone`, and runs again on the next call, with another
   `current_attempt().key`. From the start of its undo until then it is `undoing`, and a call waits for it.
7. A step with no `undo` stays done, with any action that it called. One caller at a time is inside a job.

A job inside a job stands alone, but if it halts, so does the outer one.
"""

import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Self, get_args

from contextgate.actions import decisions, refusals
from contextgate.actions.entries import JobEntry, job_entry_of
from contextgate.actions.job_scope import Inside, JobScope, current_job, describe, inside_job, is_pause
from contextgate.actions.ledger import Ledger
from contextgate.actions.options import Timing, check_name
from contextgate.actions.runners import Blocking, Bound, OnLoop, Runner, polls, run_blocking
from contextgate.errors import InProgress, InvalidInput, JobHalted, JournalError, NotFound, suggest
from contextgate.journal.jobs import OPEN, JobRow, JobState
from contextgate.journal.ledger_rows import FREE, UNRESOLVED, ResolutionRow, Row
from contextgate.redaction import redact_text
from contextgate.tenancy import current_tenant

logger = logging.getLogger("contextgate")

# Runs the undo of a step through the ledger, under the key given.
Undo = Callable[[Runner, JobScope, Row, str], Awaitable[object]]

JOB_TIMING = Timing(lease_s=900)  # a model may think for minutes between two steps


class Job:
    """A named scope for actions, entered with `with` or `async with`. `Project.job` makes one.

    Of its `Timing`, `wait_s` is how long to wait for another caller, or for steps at the end. `lease_s` is
    how long after its last step a silent caller's job is listed as halted: 900 if no `timing` is given.
    `assume_dead_after_s` is how long after that step another caller may take the job over. Without it, only
    a death on this machine frees the job. A caller that was only paused can then take no more steps.
    """

    _scope: JobScope

    def __init__(
        self,
        ledger: Ledger,
        name: str,
        undo: Undo,
        timing: Timing | None = None,
        task_id: str | None = None,
        run_id: str | None = None,
    ) -> None:
        if not isinstance(timing, Timing | None):
            raise InvalidInput(f"`timing` is of type {type(timing).__name__}.", "Give a Timing.")
        self._name = check_name("job's name", name)
        self._ledger, self._undo_step = ledger, undo
        self._options = (timing or JOB_TIMING, task_id, run_id)

    @property
    def name(self) -> str:
        return self._name

    def status(self) -> JobEntry | None:
        """The job as it stands, with its steps, or None if it was never entered."""
        return Jobs(self._ledger).get(self._name)

    def undo(self) -> None:
        """Undo what a halted job has done, without running its block, or raise JobHalted."""
        run_blocking(self._undo_alone(Blocking()))

    async def aundo(self) -> None:
        """Like `undo`, on an event loop."""
        await self._undo_alone(OnLoop())

    def keep(self, *, by: str, reason: str) -> JobEntry:
        """End a halted job as it stands: its done steps stay done, and it counts as done."""
        return Jobs(self._ledger).keep(self._name, by=by, reason=reason)

    def __enter__(self) -> Self:
        return run_blocking(self._enter(Blocking()))

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        run_blocking(self._exit(Blocking(), error))

    async def __aenter__(self) -> Self:
        return await self._enter(OnLoop())

    async def __aexit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        # A coroutine that is being closed can await nothing more.
        await self._exit(Blocking() if isinstance(error, GeneratorExit) else OnLoop(), error)

    def __repr__(self) -> str:
        return f"<Job {self._name!r}>"

    async def _enter(self, runner: Runner) -> Self:
        if current_tenant.get() not in (None, self._ledger._store.tenant):
            raise InvalidInput(
                f"The job {self._name!r:.80} is not of the tenant whose run or job it is entered in.",
                "Call `project.job` inside that block, or on `project.for_tenant(name)`.",
            )
        scope = await self._take(runner)
        if scope.row.state == "undoing":  # rule 4
            await _or_halt(runner, scope, self._undo_all(runner, scope))
            await _or_halt(runner, scope, runner.store(scope.start_afresh))
        scope.takes_steps, scope.can_await = True, isinstance(runner, OnLoop)
        self._scope = scope
        inside_job.set(Inside(scope, outer=inside_job.get(), outer_tenant=current_tenant.get()))
        current_tenant.set(self._ledger._store.tenant)
        return self

    async def _exit(self, runner: Runner, error: BaseException | None) -> None:
        inside, scope = inside_job.get(), self._scope
        if inside and inside.scope.name == self._name:
            scope = inside.scope
            inside_job.set(inside.outer)
            current_tenant.set(inside.outer_tenant)
        else:
            logger.warning(
                "The job %r was entered in another context than it was left in, as in a web framework's "
                "dependency, so it may have missed steps. Put the block in the function that acts.",
                self._name,
            )
        scope.takes_steps = False
        halt = error
        if error is not None and is_pause(error):
            await _halt(runner, scope, error)
        else:
            try:
                await _or_halt(runner, scope, self._conclude(runner, scope, error))
                halt = None
            except Exception as trouble:
                if error is None and not isinstance(trouble, JobHalted):
                    raise
                logger.warning("%s", trouble)  # the block's own outcome is what its caller gets
                halt = trouble
        if outer := current_job(self._ledger):
            outer.scope.note(self._name, halt)

    async def _conclude(self, runner: Runner, scope: JobScope, error: BaseException | None) -> None:
        """Finish the job, or undo it for this error (rule 2). Raises JobHalted if it can be neither."""
        steps = await self._resolved_steps(runner, scope, error)
        if scope.pauses:
            raise refusals.job_halted(self._name, " ".join(scope.pauses.values()))
        if scope.unfinished and error is None:
            raise refusals.job_halted(self._name, "Its agent stopped before its final output.")
        if _only_replayed(scope, steps):  # which changes nothing, even if it halted on the way
            await runner.store(scope.leave, None if scope.found.state == "done" else "done")
            scope.is_done = error is None
        elif error is not None:
            await runner.store(scope.decide_to_undo, describe(error))
            await self._undo_all(runner, scope)
            await runner.store(scope.leave, "undone", scope.row.reason)
        elif await runner.store(scope.leave, "done"):
            scope.is_done = True
        else:
            raise refusals.job_lost(self._name)

    async def _undo_alone(self, runner: Runner) -> None:
        is_done = InvalidInput(f"The job {self._name!r} is done.", "Only a halted job can be undone.")

        async def undo() -> None:
            if scope.found.state not in OPEN:
                await runner.store(scope.leave, None)
                if scope.found.state == "undone":
                    return
                raise is_done
            if scope.row.state == "running":
                if _only_replayed(scope, await self._resolved_steps(runner, scope)):
                    await runner.store(scope.leave, "done")
                    raise is_done
                await runner.store(scope.decide_to_undo, "It was undone on request.")
            await self._undo_all(runner, scope)
            await runner.store(scope.leave, "undone", scope.row.reason)

        await runner.store(Jobs(self._ledger).require, self._name)
        scope = await self._take(runner)
        await _or_halt(runner, scope, undo())

    async def _take(self, runner: Runner) -> JobScope:
        """Wait until nobody is inside the job, and take it (rule 7)."""
        scope = JobScope(self._ledger, self._name, *self._options)
        pauses = polls(scope.timing.wait_s, self._ledger._database.clock)
        try:
            while not await runner.store(scope.try_to_enter):
                is_nested = scope.is_held_from_outside()
                if is_nested or not await runner.pause(pauses):
                    raise refusals.job_in_progress(scope.row, nested=is_nested)
        except GeneratorExit:
            raise
        except BaseException as error:
            await runner.clean_up(error, _let_go, scope, None, error)
            raise
        return scope

    async def _resolved_steps(
        self, runner: Runner, scope: JobScope, error: BaseException | None = None
    ) -> list[Row]:
        """Wait for the steps still at work, and give them all. One left unresolved halts (rule 3)."""
        is_gone = self._ledger._process.is_gone
        pauses = polls(scope.timing.wait_s, self._ledger._database.clock)
        while True:
            steps = [row for row in await runner.store(scope.steps) if row.step and row.step.kind != "undo"]
            if not (unresolved := [row for row in steps if row.state in UNRESOLVED]):
                return steps
            is_soon = all(decisions.is_attended(row, is_gone) for row in unresolved)
            if not (is_soon and await runner.pause(pauses)):
                raise refusals.step_unresolved(self._name, unresolved[0], describe(error) if error else None)

    async def _undo_all(self, runner: Runner, scope: JobScope) -> None:
        for row in reversed(await self._resolved_steps(runner, scope)):
            if row.step and row.step.kind == "undoable" and row.state not in FREE:
                await self._undo(runner, scope, row)

    async def _undo(self, runner: Runner, scope: JobScope, step: Row) -> None:
        """Undo one step (rule 5). It is marked first, so that no replay says that it stands."""
        ledger = self._ledger._of(step.tenant)
        key, suffix = decisions.undo_key(step)

        def mark() -> Row:
            return ledger._store.change(step, lambda row: decisions.undoing(row, step), even_if_same=True)

        def unmark_if_untouched() -> None:
            if ledger._read(key).state in FREE:
                with suppress(InProgress):  # a later holder may be undoing it by now
                    scope.confirm()
                    ledger._store.swap(marked._replace(state="done"))

        marked = await runner.store(mark)
        if not decisions.is_same_effect(marked, step) or marked.state != "undoing":
            return
        if not await runner.store(ledger.seen, key):
            try:
                with Bound(inside_job, Inside(scope, suffix, inside_job.get())):
                    await self._undo_step(runner, scope, marked, key)
            except JournalError:
                raise
            except Exception as error:
                await runner.store(unmark_if_untouched)
                raise refusals.undo_failed(self._name, step.key, key, describe(error)) from error
        note = ResolutionRow(step.attempt, "undone", "job", f"The job {self._name!r:.200} undid it.")
        await runner.store(
            ledger._store.change,
            marked,
            lambda row: decisions.undone(row, note) if decisions.is_same_effect(row, step) else row,
        )


class Jobs:
    """The jobs of a ledger, as an operator sees them."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def get(self, name: str) -> JobEntry | None:
        row = self._read(name)
        return self._entry(row) if row.entries else None

    def require(self, name: str) -> JobEntry:
        if (entry := self.get(name)) is None:
            raise NotFound(f"The journal has no job {name!r}.", "See `contextgate jobs list`.")
        return entry

    def keep(self, name: str, *, by: str, reason: str) -> JobEntry:
        """End a halted job as it stands, so that it counts as done."""
        who, why = check_name("name in `by`", by), redact_text(check_name("reason", reason))
        note = f"Kept as it stood by {who}: {why}"
        while True:
            row = self._read(name)
            entry = self._entry(row) if row.entries else self.require(name)
            if entry.state != "halted":
                raise InvalidInput(f"The job {name!r} is {entry.state}.", "Only a halted job can be kept.")
            for step in entry.steps:
                if step.state not in ("done", *FREE):
                    raise InvalidInput(
                        f"The step {step.key!r} of the job {name!r} is {step.state}.",
                        "Settle it first, with `contextgate ledger resolve`.",
                    )
            if kept := self._ledger._jobs.swap(row._replace(state="done", reason=note, holder=None)):
                return self._entry(kept)

    def _read(self, name: str) -> JobRow:
        name = check_name("job's name", name)
        self._ledger._backlog.flush(name)
        return self._ledger._jobs.read(name)

    def _entry(self, row: JobRow) -> JobEntry:
        return job_entry_of(row, self._ledger._steps(row.id), self._ledger._process.is_gone)

    # Last, because below this line `list` is the method.
    def list(
        self, state: str | None = None, *, run_id: str | None = None, limit: int | None = 50
    ) -> list[JobEntry]:
        """The jobs in this state, or in any: the open ones first, then the rest, each newest first."""
        every: tuple[JobState, ...] = get_args(JobState)
        if state is not None and state not in every:
            raise InvalidInput(f"There is no state {state!r:.80}.", suggest(str(state), every))
        if limit is not None and (type(limit) is not int or limit < 1):
            raise InvalidInput(f"The limit is {limit!r:.80}.", "Give a number, 1 or more.")
        ledger, ended = self._ledger, [each for each in every if each not in OPEN and state in (None, each)]
        equal = ledger._own_only() | ({"run_id": run_id} if run_id else {})
        rows = ledger._jobs.find(OPEN, equal, None) if state is None or state in OPEN else []
        rows = [row for row in rows if state in (None, decisions.job_state(row, ledger._process.is_gone))]
        rows += ledger._jobs.find(ended, equal, limit) if ended else []
        return [self._entry(row) for row in rows[:limit]]


def _only_replayed(scope: JobScope, steps: list[Row]) -> bool:
    """Whether this repeats a job that was done, and has added nothing to it."""
    return scope.row.is_repeat and all(row.state in FREE for row in steps)


async def _or_halt(runner: Runner, scope: JobScope, work: Awaitable[object]) -> None:
    """Do some of the job's own work. If that fails, the job halts as it stands."""
    try:
        await work
    except GeneratorExit:  # its loop is gone, so nothing more can be awaited
        raise
    except BaseException as error:
        await _halt(runner, scope, error)
        raise


async def _halt(runner: Runner, scope: JobScope, cause: BaseException) -> None:
    await runner.clean_up(cause, _let_go, scope, "halted", cause)


def _let_go(scope: JobScope, state: JobState | None, cause: BaseException) -> None:
    reason = getattr(cause, "reason", None) if isinstance(cause, JobHalted) else None
    with suppress(JournalError):  # the backlog has it
        scope.leave(
            state, reason or describe(cause), fault=cause if isinstance(cause, JournalError) else None
        )
