"""Translates each coding agent's hook events into an `Event`, and a `Reply` into what that agent reads.

The sender is told from the event itself, since Cursor, Copilot CLI and VS Code also run the hooks in Claude
Code's settings.

Gemini CLI announces an automatic compression before every request, needed or not, so there records come
again only after `/compress` or `/clear`. Gemini CLI, Cursor and VS Code do not mark a subagent's tool
calls, so what one agent was given counts as given to all. Cursor sends the agent back once for each
finding, even twice in a row. Only Claude Code says that a prompt was scheduled.

Cursor's shapes were read from `@cursor/sdk` 1.5.3, and VS Code's from its Copilot Chat extension 0.67.0.
"""

# pathlib takes too long to import.
# ruff: noqa: PTH111, PTH118

import json
import os
from typing import IO, Any

from contextgate.hooks.edits import READING_TOOLS, edits_of, text_in, unusable
from contextgate.hooks.events import Event, Kind, Reply

MAX_EVENT_BYTES = 50_000_000

Fields = dict[str, Any]

_PEOPLE = ("", "user", "sdk")  # the sources of a prompt that the model cannot write


class ClaudeCode:
    """Claude Code's protocol. The other clients say how theirs differ."""

    name = "claude"
    before_tool, after_tool = "PreToolUse", "PostToolUse"
    starts, prompts, stops = "SessionStart", "UserPromptSubmit", "Stop"
    compactions: tuple[str, ...] = ("PreCompact", "PostCompact")
    takes_context = True  # in reply to `before_tool`

    def __init__(self, fields: Fields) -> None:
        self.fields = fields
        self.event_name = text_in(fields, "hook_event_name")

    def event(self) -> Event:
        fields, kind, cwd = self.fields, self.kind(), _real(os.curdir, self.cwd())
        uses_files = kind in ("read", "edit", "edited")
        edits = edits_of(text_in(fields, "tool_name"), fields.get("tool_input")) if uses_files else []
        with_prompt = fields if kind == "prompt" else fields.get("tool_input") if kind == "delegate" else {}
        source = str(fields.get("source") or "")
        return Event(
            kind if edits or not uses_files else "other",
            text_in(fields, "session_id", "conversation_id", default=""),
            text_in(fields, "agent_id", default=""),
            cwd,
            tuple(
                one._replace(source=_real(cwd, one.source), target=_real(cwd, one.target)) for one in edits
            ),
            prompt=text_in(with_prompt, "prompt", default=""),
            sent_by="" if source in _PEOPLE else source,
            is_retry=bool(fields.get("stop_hook_active")),
            takes_context=self.takes_context or kind != "edit",
            client=self.name,
        )

    def cwd(self) -> str:
        return text_in(self.fields, "cwd", default=os.curdir)

    def kind(self) -> Kind:
        name, source = self.event_name, self.fields.get("source")
        if name in (self.before_tool, self.after_tool):
            if name == self.before_tool and self.fields.get("tool_name") == "runSubagent":
                return "delegate"
            if self.fields.get("tool_name") not in READING_TOOLS:
                return "edit" if name == self.before_tool else "other"
            return "read" if name == self.after_tool or self.takes_context else "other"
        if name in self.compactions or (name == self.starts and source == "compact"):
            return "compact"
        if name == self.starts:
            # Copilot CLI may announce a "new" conversation after its first message, which must not be undone.
            return "resume" if source in ("resume", "new") else "start"
        return "prompt" if name == self.prompts else "stop" if name == self.stops else "other"

    def output(self, reply: Reply) -> Fields | None:
        """What to print. It never says `allow`, which would skip the user's own permission prompt."""
        output: Fields = {"systemMessage": reply.notice} if reply.notice else {}
        if reply.denial:
            output |= self.sending_back(reply.denial) if self.kind() == "stop" else self.denial(reply.denial)
        elif reply.context:
            output |= self.context(reply.context)
        return output or None

    def denial(self, reason: str) -> Fields:
        return self._specific(permissionDecision="deny", permissionDecisionReason=reason)

    def sending_back(self, reason: str) -> Fields:
        return {"decision": "block", "reason": reason}

    def context(self, text: str) -> Fields:
        return self._specific(additionalContext=text)

    def _specific(self, **said: str) -> Fields:
        return {"hookSpecificOutput": {"hookEventName": self.event_name, **said}}


class Codex(ClaudeCode):
    name = "codex"


class Copilot(ClaudeCode):
    """Copilot CLI and VS Code. Outside a tool call their events look alike, so a reply serves both."""

    name = "copilot"

    def event(self) -> Event:
        event = super().event()._replace(stamp=str(self.fields["timestamp"]))
        if "tool_use_id" in self.fields:
            event = event._replace(client="vscode")
        if parent := text_in(self.fields, "parent_agent_id", default=""):
            # A subagent has a session of its own. Its work is judged with its parent's turn.
            return event._replace(session=parent, kind="other" if event.kind == "stop" else event.kind)
        return event

    def sending_back(self, reason: str) -> Fields:
        return super().sending_back(reason) | self._specific(decision="block", reason=reason)

    def context(self, text: str) -> Fields:
        return super().context(text) | ({} if self.kind() == "edit" else {"additionalContext": text})


class Gemini(ClaudeCode):
    name = "gemini"
    before_tool, after_tool = "BeforeTool", "AfterTool"
    prompts, stops, compactions = "BeforeAgent", "AfterAgent", ("PreCompress",)
    takes_context = False

    def kind(self) -> Kind:
        kind = super().kind()
        # It announces an "auto" compression before every request, and only then asks whether one is needed.
        if kind == "compact" and self.fields.get("trigger") == "auto":
            return "other"
        return "edited" if kind == "other" and self.event_name == self.after_tool else kind

    def denial(self, reason: str) -> Fields:
        return {"decision": "deny", "reason": reason}

    sending_back = denial


class Cursor(ClaudeCode):
    name = "cursor"
    before_tool, after_tool = "preToolUse", "postToolUse"
    starts, prompts, stops, compactions = "sessionStart", "beforeSubmitPrompt", "stop", ("preCompact",)

    def event(self) -> Event:
        generation, loops = self.fields.get("generation_id"), self.fields.get("loop_count")
        return super().event()._replace(stamp=f"{generation} {loops}" if generation else "")

    def cwd(self) -> str:
        roots = self.fields.get("workspace_roots")
        first = roots[0] if isinstance(roots, list) and roots else None
        return text_in({"cwd": self.fields.get("cwd") or first}, "cwd", default=os.curdir)

    def kind(self) -> Kind:
        # A follow-up would start the agent again after the person has stopped it.
        kind = super().kind()
        return "other" if kind == "stop" and self.fields.get("status") in ("aborted", "error") else kind

    def output(self, reply: Reply) -> Fields:
        """Cursor takes no output for a failure, and has no field for a notice."""
        return super().output(reply._replace(notice="")) or {}

    def denial(self, reason: str) -> Fields:
        # Its manual gives the model `agent_message`, but its code gives it `user_message`.
        return {"permission": "deny", "user_message": reason, "agent_message": reason}

    def sending_back(self, reason: str) -> Fields:
        return {"followup_message": reason}

    def context(self, text: str) -> Fields:
        return {"additional_context": text}


def read_client(stream: IO[bytes]) -> ClaudeCode:
    """The client that sent the event on the stream, holding that event."""
    data = stream.read(MAX_EVENT_BYTES + 1)
    if len(data) > MAX_EVENT_BYTES:
        raise unusable(f"is over {MAX_EVENT_BYTES:,} bytes")
    try:
        fields = json.loads(data.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError) as error:
        raise unusable(f"is not JSON ({error})") from None
    name = text_in(fields, "hook_event_name")
    if name[:1].islower():
        return Cursor(fields)
    if name.startswith(("Before", "After")) or name in Gemini.compactions:
        return Gemini(fields)
    if "timestamp" in fields and "permission_mode" not in fields:
        return Copilot(fields)
    return Codex(fields) if "turn_id" in fields else ClaudeCode(fields)


def _real(folder: str, path: str) -> str:
    if "\0" in path:
        raise unusable("names a path with a NUL in it")
    return os.path.realpath(os.path.join(folder, os.path.expanduser(path)))
