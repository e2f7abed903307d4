"""The hook's own failure warns, and blocks nothing."""

import subprocess
import sys

import pytest

from examples.story import DB
from tests.support.coding_agent import Agent, send
from tests.support.repo import record


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"\xff\xfe",
        b"[]",
        b"[" * 100_000,
        b'{"hook_event_name": 1}',
        b'{"hook_event_name": "PreToolUse", "tool_name": "Edit", "tool_input": null}',
        b'{"hook_event_name": "PreToolUse", "tool_name": "Read", "tool_input": {"file_path": "a\\u0000"}}',
        b'{"hook_event_name": "PreToolUse", "tool_name": "MultiEdit", "tool_input": {"file_path": "a"}}',
    ],
    ids=range(8),
)
def test_a_malformed_event(data, capsys):
    reply = send(data)
    assert list(reply.fields) == ["systemMessage"]
    assert "The hook event" in reply.message
    assert reply.message in capsys.readouterr().err


def test_other_events_and_tools_are_ignored(agent):
    assert not agent.send("Notification")
    assert not agent.tool("Grep", path=DB)
    assert not agent.send("PostToolUse", tool_name="Edit", tool_input={"file_path": DB})


@pytest.mark.parametrize("session", ["../../../escaped", "/", "a" * 5000, "\ud800\0", ""], ids=range(5))
def test_a_hostile_session_id_is_only_a_name(shop, session):
    agent = Agent(shop.root, session, agent_id=session)
    assert agent.edit(DB).denial
    assert not agent.edit(DB)
    assert not list(shop.root.parent.rglob("*escaped*"))


def test_a_delivery_that_cannot_be_remembered_denies_nothing(shop, monkeypatch):
    monkeypatch.setenv("CONTEXTGATE_HOME", str(shop.root / DB / "home"))
    assert list(Agent(shop.root, may_fail=True).edit(DB).fields) == ["systemMessage"]


def test_a_journal_that_cannot_be_written_does_not_stop_a_delivery(agent, shop):
    shop.write({".git/contextgate/journal.db": "not a database"})
    assert agent.edit(DB).denial


def test_damaged_state_is_made_again(agent, shop):
    agent.read(DB)
    for file in (shop.root / ".git/contextgate/hooks").iterdir():
        file.write_bytes(file.read_bytes()[:-9])
    assert agent.edit(DB).denial
    assert not agent.edit(DB)


def test_broken_settings_are_named(shop):
    shop.write({"contextgate.toml": "[gaet]"})
    reply = Agent(shop.root, may_fail=True).edit(DB)
    assert list(reply.fields) == ["systemMessage"]
    assert "gaet" in reply.message


def test_a_broken_record_spares_the_others_and_is_named_at_the_end(shop):
    shop.commit("Break", {"records/bad.md": record(paths="[unclosed")})
    agent = Agent(shop.root, may_fail=True)
    assert agent.edit(DB).denial
    shop.write({DB: "x = 1\n"})
    reply = agent.stop()
    assert not reply.block
    assert "records/bad.md" in reply.message


@pytest.mark.parametrize("arguments", [["hook", "--stray"], ["-C", "/no/such/folder", "hook"]])
def test_a_wrong_command_line_does_not_block(arguments):
    done = subprocess.run([sys.executable, "-m", "contextgate", *arguments], input=b"{}", capture_output=True)
    assert done.returncode == 0
    assert done.stderr
