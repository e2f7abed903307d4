"""Adds entries to the log. It is apart from the readers, so that a command that only logs starts quickly."""

import secrets
import time
from collections.abc import Iterable, Mapping
from typing import Any, Self

from contextgate.journal import events
from contextgate.journal.bodies import stored_body
from contextgate.journal.database import Database
from contextgate.journal.events import Event
from contextgate.journal.sql import Execute
from contextgate.redaction import redact, redact_text
from contextgate.text import one_line

_ADD_ENTRY = """INSERT INTO contextgate_log (id, kind, at, task_id, run_id, tenant, outcome, summary, body)
    VALUES (:id, :kind, :at, :task_id, :run_id, :tenant, :outcome, :summary, :body) RETURNING seq"""
_ADD_SUBJECT = "INSERT INTO contextgate_log_subjects (seq, subject) VALUES (:seq, :subject)"
_OPEN_RUN = "INSERT INTO contextgate_open_runs (seq, run_id) VALUES (:seq, :run_id)"
_CLOSE_RUN = "DELETE FROM contextgate_open_runs WHERE run_id = :run_id AND seq < :seq"
_MAX_INDEXED = 600  # characters: PostgreSQL refuses an index row over 2,700 bytes


class LogWriter:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._tenant: str | None = None
        self._is_whole = True

    def of(self, tenant: str | None) -> Self:
        """The log that writes and reads one tenant's entries alone, or with None those of no tenant."""
        log = type(self)(self._database)
        log._tenant, log._is_whole = tenant, False
        return log

    def add(self, event: Event, **columns: Any) -> str:
        """Store an event, and give its entry's id. The columns are those of `append`."""
        return self.append(event.kind, events.document(event), **columns)

    def append(
        self,
        kind: str,
        body: Mapping[str, Any],
        *,
        id: str | None = None,
        task_id: str | None = None,
        run_id: str | None = None,
        outcome: str = "",
        summary: str = "",
        paths: Iterable[str] = (),
        records: Iterable[str] = (),
    ) -> str:
        """Store an entry, without its secrets, and give its id."""
        entry_id = id or secrets.token_hex(8)
        row = {
            "id": entry_id,
            "kind": kind,
            "at": time.time(),
            "task_id": task_id and indexed(task_id),
            "run_id": run_id and indexed(run_id),
            "tenant": self._tenant,
            "outcome": outcome,
            "summary": one_line(redact_text(summary)),
            "body": stored_body(kind, redact(body)),
        }
        about = {indexed(f"path:{path}") for path in paths} | {indexed(f"record:{name}") for name in records}
        with self._database.write_sql(durable=False) as execute:
            [(seq,)] = execute(_ADD_ENTRY, row)
            if about:
                execute(_ADD_SUBJECT, [{"seq": seq, "subject": subject} for subject in about])
            track_open_runs(execute, seq, kind, run_id and indexed(run_id))
        return entry_id


def track_open_runs(execute: Execute, seq: int, kind: str, run_id: str | None) -> None:
    """Keep `open_runs` in step with a new entry, in that entry's transaction."""
    if run_id and kind in ("run", "resume"):
        execute(_OPEN_RUN, {"seq": seq, "run_id": run_id})
    elif run_id and kind == "end":
        execute(_CLOSE_RUN, {"seq": seq, "run_id": run_id})


def indexed(text: str) -> str:
    """Text as it is stored where it can be searched. What is looked for must pass through here too."""
    return one_line(redact_text(text), _MAX_INDEXED)
