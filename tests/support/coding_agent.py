"""Sends the hook the events that Claude Code and Codex document, and holds every reply to their limits."""

import io
import json
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from contextgate.cli import main


@dataclass
class Reply:
    fields: dict

    def __bool__(self):
        return bool(self.fields)

    @property
    def denial(self):
        specific = self.fields.get("hookSpecificOutput", {})
        return specific["permissionDecisionReason"] if "permissionDecision" in specific else ""

    @property
    def context(self):
        return self.fields.get("hookSpecificOutput", {}).get("additionalContext", "")

    @property
    def block(self):
        return self.fields["reason"] if self.fields.get("decision") == "block" else ""

    @property
    def message(self):
        return self.fields.get("systemMessage", "")


def send(data):
    output = io.TextIOWrapper(io.BytesIO())
    with mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(data))), redirect_stdout(output):
        assert main(["hook"]) == 0
    printed = output.buffer.getvalue()
    assert len(printed) <= 10_000
    reply = Reply(json.loads(printed or "{}"))
    assert reply.fields.get("hookSpecificOutput", {}).get("permissionDecision", "deny") == "deny"
    return reply


class Agent:
    def __init__(self, root, session="one", *, may_fail=False, **fields):
        self.root = Path(root)
        self.may_fail = may_fail
        self.fields = {"session_id": session, "cwd": str(self.root), **fields}

    def event(self, name, **fields):
        return json.dumps({**self.fields, "hook_event_name": name, **fields}).encode()

    def send(self, name, **fields):
        reply = send(self.event(name, **fields))
        assert self.may_fail or "could not check" not in reply.message, reply.message
        return reply

    def start(self, source="startup"):
        return self.send("SessionStart", source=source)

    def prompt(self, text="Fix the test."):
        return self.send("UserPromptSubmit", prompt=text)

    def stop(self, active=False):
        return self.send("Stop", stop_hook_active=active)

    def tool(self, name, **given):
        return self.send("PreToolUse", tool_name=name, tool_input=given)

    def read(self, path):
        return self.send("PostToolUse", tool_name="Read", tool_input={"file_path": str(self.root / path)})

    def edit(self, path, old="import time\n", new="import os\nimport time\n"):
        return self.tool("Edit", file_path=str(self.root / path), old_string=old, new_string=new)

    def write(self, path, content="x = 1\n"):
        return self.tool("Write", file_path=str(self.root / path), content=content)

    def patch(self, body):
        return self.tool("apply_patch", command=f"*** Begin Patch\n{body}*** End Patch\n")
