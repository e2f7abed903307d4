"""Keeps an action's arguments with its claim, and rebuilds them in a process that never saw the call.

Secrets and injected values are not kept. What cannot be rebuilt exactly is refused, never guessed: a
`reconcile` that looked for the wrong order would say `Absent`, and the action would run twice.

An argument is kept if it has at most 64,000 characters. So is an injected string, integer, UUID or Decimal
that the key or `fingerprint` shows anyway.
"""

import json
from collections.abc import Collection
from contextlib import suppress
from decimal import Decimal
from typing import Any
from uuid import UUID

from contextgate.actions import values
from contextgate.errors import ContextGateError, InvalidInput
from contextgate.journal.ledger_rows import Row
from contextgate.redaction import redact
from contextgate.tools.signatures import Signature
from contextgate.tools.spec import ToolSpec, Values


class NotRebuilt(InvalidInput):
    """An argument of an earlier call is needed, and is not to be had."""


def saved_inputs(tool: ToolSpec, key: str, given: Values, injected: Values) -> str:
    """Give the text to keep. Of injected values, it has only those that the key or fingerprint shows."""
    shown = {
        name: value
        for name, value in injected.items()
        if isinstance(value, str | int | UUID | Decimal)
        and (name in (tool.fingerprint or ()) or (name in tool.identifying and str(value) in key))
    }
    texts = {name: _text(name, value) for name, value in {**shown, **given}.items()}
    defaults = tool.signature.injected_defaults
    return json.dumps(
        {
            "action": tool.name,
            "values": {name: text for name, text in texts.items() if text},
            "defaulted": [name for name in defaults if injected.get(name) is defaults[name]],
        }
    )


def action_of(row: Row) -> str | None:
    """Name the action that claimed a key, or give None if `execute` did."""
    if row.inputs:
        return str(json.loads(row.inputs)["action"])
    args = json.loads(row.args or "null")
    return str(args["@action"]) if isinstance(args, dict) and "@action" in args else None


def rebuild(tool: ToolSpec, row: Row, supplied: Values, needed: Collection[str]) -> dict[str, Any]:
    """Give the values of the call that claimed a key, by name. `supplied` stands in for what was not kept."""
    parameters = {*tool.signature.names, *tool.signature.injected}
    kept = _kept(tool, row.key, json.loads(row.inputs)) if row.inputs else _from_fingerprinted(tool, row)
    if row.tenant and "tenant" in tool.signature.injected:
        kept["tenant"] = row.tenant
    stand_ins = {name: value for name, value in supplied.items() if name in parameters and name not in kept}
    ids = {"task_id": row.task_id, "run_id": row.run_id} if row.run_id else {}
    named = {**ids, **stand_ins, **kept}
    for name in needed:
        if name in parameters and name not in named:
            is_injected = name in tool.signature.injected
            raise NotRebuilt(
                f"`{name}` of `{tool.name}` was not kept: "
                + (
                    "it is injected."
                    if is_injected
                    else "it is secret or very large, or its type has changed."
                ),
                f"Pass inject={{'{name}': ...}}." if is_injected else "Settle the key by hand.",
            )
    is_doubted = tool.identifying.intersection(stand_ins) if row.inputs else True
    if is_doubted and not _is_the_call(tool, row, named, whole=not row.inputs):
        raise NotRebuilt(
            f"The values at hand are not those that `{tool.name}` was called with for {row.key!r}.",
            "Inject the same ones, or settle the key by hand.",
        )
    return named


def _text(name: str, value: object) -> str | None:
    """Encode a value exactly, unless it is secret, too large or of an unknown type."""
    with suppress(Exception):
        text = values.encode(value)
        data = {name: json.loads(text)}
        if len(text) <= values.MAX_SHOWN_CHARS and redact(data) == data:
            return text
    return None


def _kept(tool: ToolSpec, key: str, inputs: dict[str, Any]) -> dict[str, Any]:
    defaults = tool.signature.injected_defaults
    kept = {name: defaults[name] for name in inputs["defaulted"] if name in defaults}
    for name, text in inputs["values"].items():
        with suppress(Exception):  # the user's validators run again, and may refuse or change it
            value = _typed(tool, name, values.restore(key, text))
            if (
                values.Arguments.of(value).fingerprint
                == values.Arguments.of(values.restore(key, text)).fingerprint
            ):
                kept[name] = value
    return kept


def _from_fingerprinted(tool: ToolSpec, row: Row) -> dict[str, Any]:
    """Read a claim of 0.1.0's, which kept arguments only for display. The fingerprint must confirm them."""
    shown, kept = json.loads(row.args or "{}"), {}
    for name in tool.signature.names:
        with suppress(Exception):
            kept[name] = _typed(tool, name, shown[name])
    return kept


def _typed(tool: ToolSpec, name: str, value: object) -> Any:
    signature = tool.signature
    return (
        signature.restore(name, value)
        if isinstance(signature, Signature) and name in signature.names
        else value
    )


def _is_the_call(tool: ToolSpec, row: Row, named: Values, *, whole: bool) -> bool:
    """Whether these values give the row's key and fingerprint. Unless `whole`, as far as they go."""
    given = {name: named[name] for name in tool.signature.names if name in named}
    is_undo = row.step is not None and row.step.kind == "undo"  # its key is not from its template
    try:
        has_key = tool.key and not is_undo and set(tool.key.names) <= named.keys()
        if tool.key and has_key and row.key not in tool.key.spellings(named):
            return False
        if not (
            whole or set(tool.fingerprint or tool.signature.names) & set(tool.signature.names) <= given.keys()
        ):
            return True
        arguments = values.Arguments.of(tool.identity(given, named))
    except ContextGateError:
        return False
    arguments.recognise(row.fingerprint)
    return arguments.fingerprint == row.fingerprint
