"""What is said about a call: the reply for the model, the entry in the log, the span and the counters."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from contextgate import telemetry
from contextgate.conversation import compact_error
from contextgate.errors import (
    ApprovalPending,
    ContextGateError,
    InProgress,
    JournalError,
    KeyConflict,
    LimitExceeded,
    OutcomeUnknown,
    PostconditionFailed,
    PreconditionFailed,
    Refused,
)
from contextgate.journal import events
from contextgate.text import one_line
from contextgate.tools.call import ToolCall
from contextgate.tools.reply import Reply
from contextgate.tools.transcript import MAX_RESULT_CHARS, MAX_STORED_CHARS, Censor, ends
from contextgate.values import as_text, plain
from contextgate.workspace import logger

_REFUSALS = (Refused, PreconditionFailed, KeyConflict)
_IN_DOUBT = (OutcomeUnknown, PostconditionFailed, InProgress)


class Report:
    """Times a call from its start, and says how it ended."""

    def __init__(self, call: ToolCall) -> None:
        self._call, self._run, self._found = call, call.run, call.found
        self._call_id = call.id and one_line(str(call.id))
        self._began = time.monotonic()
        self._span = telemetry.Span()
        call.found.counts_as = self._name
        call.found.may_hold_secrets = bool(call.tool and call.tool.signature.has_secret_types)

    @property
    def _name(self) -> str:
        return one_line(str(self._call.name), 80)

    @contextmanager
    def span(self) -> Iterator[None]:
        """A framework has its own `execute_tool` span, and ours must not count as a second."""
        if self._call.is_dry:
            yield
            return
        in_framework = self._call.origin == "framework"
        attributes = {
            "gen_ai.operation.name": None if in_framework else "execute_tool",
            "gen_ai.tool.name": self._name,
            "gen_ai.tool.type": "function",
            "gen_ai.tool.call.id": self._call_id,
        }
        if run := self._run:
            attributes["gen_ai.agent.name"] = run.permit.role
            attributes |= {"contextgate.run.id": run.id, "contextgate.task.id": run.task_id}
        operation = "contextgate.guard" if in_framework else "execute_tool"
        with telemetry.span(f"{operation} {self._name}", attributes) as self._span:
            yield

    def succeeded(self, value: Any) -> Reply:
        if self._call.is_dry:
            would = "is already done, and would be replayed" if self._found.replayed else "would be allowed"
            return Reply(
                True, f"Dry run: this call to `{self._name}` {would}.", replayed=self._found.replayed
            )
        text, kept, result_id = self._for_model(plain(value))
        if self._run and self._found.has_erred:
            with _only_warning():
                self._run.meter.forgive(self._found.counts_as)
        self._record(
            "replayed" if self._found.replayed else "ok", result=self._censor(kept), result_id=result_id
        )
        return Reply(True, text, value, self._found.replayed)

    def failed(self, error: Exception) -> Reply:
        outcome = self._outcome_of(error)
        text = compact_error(error)
        if outcome == "in_doubt" and not isinstance(error, _IN_DOUBT):
            text = f"error[outcome_unknown]: {text}\nIt may have taken effect: do not try it any other way."
            action = self._call.tool and self._call.tool.action
            if action and (action.reconcile or action.provider_deduplicates):
                text += " Make the same call again to find out."
        elif not isinstance(error, ContextGateError):
            text = f"error[tool_error]: {text}"
        if self._call.is_dry:
            return Reply(False, text, error=error)
        code = text.removeprefix("error[").partition("]")[0]
        if outcome == "refused":
            telemetry.count("refusals", {"error.type": code})
        if self._run and self._is_repeatable(error):
            with _only_warning():
                self._run.meter.note_error(
                    self._found.counts_as, self._censor(text), (self._name, self._censor.arguments)
                )
        self._span.fail(error)
        details = self._censor(plain(error.details)) if isinstance(error, ContextGateError) else {}
        self._record(outcome, error=events.Failure(code=code, message=self._censor(text), details=details))
        is_for_model = self._call.origin == "framework" or (self._call.origin == "model" and self._call.turn)
        if self._run and is_for_model and (state := self._run.tell_state(error, self._call.id)):
            text += f"\n{self._for_model(state)[0]}"
        return Reply(False, text, error=error)

    def interrupted(self, error: BaseException) -> None:
        if not self._call.is_dry:
            said = events.Failure(code="interrupted", message=type(error).__name__)
            self._record("interrupted", error=said)

    def _for_model(self, data: Any) -> tuple[str, str, str | None]:
        """The text to show, the text that may be logged, and the id under which a long one was stored."""
        text, kept = as_text(data), as_text(self._censor(data, MAX_STORED_CHARS))
        if len(text) <= MAX_RESULT_CHARS:
            return text, kept, None
        result_id = self._store(kept)
        is_readable = self._run and self._run.permit.has_tool("read_result")
        # From the stored text, so that offsets count alike in both.
        text = ends(kept, result_id if is_readable else None) if len(kept) > MAX_RESULT_CHARS else kept
        return text, kept, result_id

    @cached_property
    def _censor(self) -> Censor:
        return Censor(self._found.arguments, all_secret=self._found.may_hold_secrets)

    def _outcome_of(self, error: Exception) -> str:
        """Whatever an action raised, only the ledger knows whether it may have had its effect."""
        if isinstance(error, _IN_DOUBT):
            return "in_doubt"
        if self._run and self._found.key and not isinstance(error, KeyConflict):
            try:
                entry = self._call.workspace.ledger.get(self._found.key)
            except ContextGateError:
                entry = None
            if entry and entry.state in ("in_doubt", "unverified", "running"):
                return "in_doubt"
        return "refused" if isinstance(error, _REFUSALS) else "failed"

    @staticmethod
    def _is_repeatable(error: Exception) -> bool:
        """Waiting for a person is no sign of a loop, and neither is a limit that has already said no."""
        if isinstance(error, LimitExceeded):
            return error.details.get("limit") == "tool_timeout_s"
        return not isinstance(error, ApprovalPending | JournalError)

    def _store(self, text: str) -> str | None:
        if self._run:
            with _only_warning():
                return self._call.workspace.log.add(
                    events.Result(text=text[:MAX_STORED_CHARS], run_id=self._run.id),
                    task_id=self._run.task_id,
                    summary=f"{len(text):,} characters from {self._name}",
                )
        return None

    def _record(
        self,
        outcome: str,
        *,
        result: str | None = None,
        result_id: str | None = None,
        error: events.Failure | None = None,
    ) -> None:
        arguments = as_text(self._censor.arguments)
        description = (self._call.tool.signature.description if self._call.tool else "") or None
        self._span.set({"gen_ai.tool.description": description, "contextgate.tool.outcome": outcome})
        self._span.set_content("gen_ai.tool.call.arguments", arguments)
        if result is not None:
            self._span.set_content("gen_ai.tool.call.result", result)
        if not self._run:
            return
        tool = self._call.tool
        event = events.Call(
            tool=self._name,
            arguments=self._censor.arguments,
            result=result,
            result_id=result_id,
            error=error,
            key=self._censor(self._found.key),
            lock=self._censor(self._found.lock),
            replayed=self._found.replayed,
            rules=[
                events.RuleResult(record=each.id, effect=effect, result=held)
                for each, effect, held in self._found.rules
            ],
            approval=self._found.approval,
            duration_s=round(time.monotonic() - self._began, 6),
            turn=self._call.turn.number if self._call.turn else None,
            call_id=self._call_id,
            trace_id=self._span.trace_id,
            checked=sorted({*tool.depends_on, *self._run.watch.compared}) if tool and tool.writes else [],
        )
        cause = f": {error.message}" if error else ""
        summary = f"{self._name} {one_line(arguments, 80)}{cause}"
        held = [each.record.id for each in self._found.rules if each.result]
        id = secrets.token_hex(8)
        self._run.log_event(event, id=id, outcome=outcome, summary=summary, records=held)
        for moved in (self._found.moved or ()) if outcome in ("ok", "in_doubt") else ():
            stale = events.Stale.of(moved, call=id, tool=self._name)
            summary = f"{moved.name} was shown as {moved.shown}, and was {moved.now} when {self._name} ran"
            self._run.log_event(stale, outcome="stale", summary=summary)


@contextmanager
def _only_warning() -> Iterator[None]:
    """The call has run by now, and its outcome must reach the caller whatever the journal does."""
    try:
        yield
    except ContextGateError as error:
        logger.warning("A call's bookkeeping was not saved. %s", error)
