"""The light look spares silent edits the index, and passes none that the full look would speak of."""

import time

import pytest

from contextgate.hooks import past_build
from contextgate.hooks.edits import Edit, Replacement
from contextgate.hooks.events import Event
from contextgate.hooks.prefilter import Prefilter, is_quiet_call
from contextgate.hooks.session import Session, checkout_of
from contextgate.hooks.tool_calls import examine
from tests.hooks.test_prefilter import assert_quick
from tests.support.coding_agent import Agent
from tests.support.repo import Repo

POOL = "src/pool.py"
TEXT = """import time


def send(pool, message):
    connection = pool.take(wait=1)
    connection.write(message)


def drain(pool):
    pool.flush(batch=10)
    pool.log('drained')


def size(pool):
    pool.lock()
    return len(pool.connections)


def close(pool):
    pool.stop(grace=1)
    pool.forget(everything=True)


def name(pool):
    return pool.label.title()
"""
MOVED = """

def elect(cluster):
    candidates = cluster.members_in_good_standing()
    cluster.vote(among=candidates, rounds=3)
"""
TEST = "def test_stop(pool):\n    pool.open_sockets(count=12)\n    assert pool.stop(grace=30).is_clean\n"
DISABLINGS = [(3, ""), (2, "    pass\n"), (1, "def off_test_stop(pool):\n"), (0, "@pytest.mark.skip\n")]


def why(word):
    return f"Tune\n\n{word} needs this, as the broker drops whatever comes later, and callers gave up first."


def change(repo, message, old, new, path=POOL, **others):
    text = (repo.root / path).read_text()
    assert old in text
    return repo.commit(message, {path: text.replace(old, new), **others})


def start(repo, session="one"):
    time.sleep(0.02)  # or the watch would not trust its own time stamps
    agent = Agent(repo.root, session)
    agent.start()
    return agent


def pasts(repo):
    return Prefilter.load(checkout_of(str(repo.root))).pasts


@pytest.fixture(autouse=True)
def no_hurry(monkeypatch):
    monkeypatch.setattr(past_build, "AHEAD_S", 600)


@pytest.fixture
def pool(shop):
    shop.commit(
        "Add the pool", {POOL: TEXT, "tests/test_pool.py": "import time\n", "notes.txt": "Be calm.\n"}
    )
    change(shop, why("Leader"), "wait=1", "wait=6")
    return shop


@pytest.fixture
def tangled(pool: Repo):
    """Most of its lines have a reason that a plain blame would miss."""
    change(pool, why("Frame"), "batch=10", "batch=4")
    change(pool, "Format", "pool.flush(batch=4)", "pool.flush(\n        batch=4,\n    )")
    change(pool, why("Audit"), "'drained'", "'emptied'")
    ignored = change(pool, "Rename", "pool.log(", "pool.logs(")
    pool.commit("Ignore", {".git-blame-ignore-revs": f"{ignored}\n{'1' * 40}\n"})
    pool.revert(change(pool, "Count", "    pool.lock()", "    pool.recount()\n    pool.lock()"), "Slowness.")
    fix = "Fix a leak\n\nSockets leaked because the grace was short."
    change(pool, fix, "grace=1", "grace=30", **{"tests/test_pool.py": f"import time\n{TEST}"})
    change(pool, "Remark", "grace=30)", "grace=30)  # seconds")
    pool.commit("Add", {"src/vote.py": "import os\n" * 30 + MOVED.replace("3", "1")})
    change(pool, why("Quorum"), "rounds=1", "rounds=3", "src/vote.py")
    change(pool, "Move", "title()\n", f"title()\n{MOVED}", **{"src/vote.py": "import os\n" * 30})
    return pool


@pytest.mark.parametrize("above", ["", "import os\n" * 9], ids=["as committed", "under uncommitted lines"])
def test_it_never_hides_a_reply(tangled, above):
    start(tangled)
    checkout, said, quiet = checkout_of(str(tangled.root)), "", 0
    for path in (POOL, "tests/test_pool.py"):
        file = str(tangled.root / path)
        tangled.write({path: above + (tangled.root / path).read_text()})
        lines = (tangled.root / path).read_text().splitlines(keepends=True)
        Agent(tangled.root, "one").read(path)
        for at in range(above.count("\n"), len(lines)):
            for length, new in [(1, ""), (0, "    other.call()\n"), *(DISABLINGS if path != POOL else ())]:
                edit = Edit(file, file, content="".join([*lines[:at], new, *lines[at + length :]]))
                event = Event("edit", "one", "", str(tangled.root), (edit,))
                replies = []
                for look in (is_quiet_call, lambda event, checkout: examine({checkout: event})):
                    with Session(checkout, event) as session:  # the file is known, and none of its history
                        session.given.clear()
                        session.explained.clear()
                    replies.append(look(event, checkout))
                is_quiet, reply = replies
                assert not (is_quiet and any(reply)), (at, new, reply)
                said, quiet = said + reply.context, quiet + is_quiet
    for word in (
        "Leader",
        "Frame",
        "Audit",
        "Slowness",
        "takes out what the fix",
        "deletes the test",
        "skips the test",
        "Quorum",
    ):
        assert word in said
    assert quiet > 25


def test_a_first_edit_with_nothing_to_say_loads_nothing_heavy(pool):
    pool.commit("Fix a leak\n\nSockets leaked because nothing stopped them.", {"tests/test_pool.py": TEST})
    agent = start(pool)
    for path, old, new in [
        (POOL, "label.title()", "name"),
        (POOL, "write(message)", "send(message)"),  # beside a line that has a reason
        ("tests/test_pool.py", "30", "40"),  # a small part of a fix's test
        ("notes.txt", "calm", "quick"),
    ]:
        given = {"file_path": path, "old_string": old, "new_string": new}
        assert_quick(agent.event("PreToolUse", tool_name="Edit", tool_input=given))


def test_a_fix_that_is_taken_out_a_line_at_a_time_is_warned_of(pool):
    lines = ["    pool.wait_for_every_socket()\n", "    pool.release_all_of_the_locks()\n"]
    path, fix = "src/stop.py", "Fix a leak\n\nSockets leaked because nothing waited."
    pool.commit("Add", {path: "def stop(pool):\n    pool.end()\n"})
    change(pool, fix, "    pool.end", f"{''.join(lines)}    pool.end", path)
    agent = start(pool)
    assert "undoes_fix" not in agent.edit(path, lines[0], "").context
    pool.write({path: (pool.root / path).read_text().replace(lines[0], "")})
    assert "undoes_fix" in agent.edit(path, lines[1], "").context


def test_a_commit_that_was_told_is_passed(pool):
    change(pool, why("Twice"), "pool.l", "pool.the_l")
    agent = start(pool)
    assert "Twice" in agent.edit(POOL, "the_lock", "hold").context
    given = {"file_path": POOL, "old_string": "the_label", "new_string": "name"}
    assert_quick(agent.event("PreToolUse", tool_name="Edit", tool_input=given))


def test_a_file_that_there_was_no_time_for_is_worked_out_at_its_first_edit(pool, monkeypatch):
    monkeypatch.setattr(past_build, "AHEAD_S", -1)
    agent = start(pool)
    assert not pasts(pool)
    assert not agent.edit(POOL, "label.title()", "name")
    assert list(pasts(pool)) == [POOL]
    monkeypatch.setattr(past_build, "AHEAD_S", 600)
    start(pool)
    assert "tests/test_pool.py" in pasts(pool)


def test_a_past_is_kept_until_a_commit_changes_its_file(pool):
    def kept_after_a_commit():
        time.sleep(0.02)
        Agent(pool.root).read("notes.txt")
        return {POOL, "src/plain.py"} & pasts(pool).keys()

    start(pool)
    pool.commit("Note", {"notes.txt": "Be brief.\n"})
    assert kept_after_a_commit() == {POOL, "src/plain.py"}
    change(pool, "Try", "grace=1", "grace=2")
    change(pool, "Fix a hang\n\nIt hung because the grace was long.", "grace=2", "grace=1")
    assert kept_after_a_commit() == {"src/plain.py"}


def test_a_commit_that_is_newly_ignored_is_looked_past(pool):
    ignored = change(pool, "Rename", "pool.take(", "pool.takes(")
    assert not start(pool).edit(POOL, "wait=6", "wait=2")
    pool.write({".git-blame-ignore-revs": f"{ignored}\n"})
    assert "Leader" in Agent(pool.root, "two").edit(POOL, "wait=6", "wait=2").context


def test_an_unreadable_record_is_still_reported_at_the_first_edit(pool):
    pool.write({"records/bad.md": "---\nid: [\n---\n"})
    agent = start(pool)
    assert "bad.md" in agent.edit(POOL, "label.title()", "name").message
    assert not agent.edit(POOL, "write(message)", "send(message)")


def test_nothing_is_passed_when_git_fails(tangled, monkeypatch):
    start(tangled).read(POOL)
    monkeypatch.setenv("PATH", "")
    for path, old in [(POOL, "    return pool.label.title()\n"), ("tests/test_pool.py", TEST)]:
        file = str(tangled.root / path)
        edit = Edit(file, file, replacements=(Replacement(old, ""),))
        assert not is_quiet_call(Event("edit", "one", "", str(tangled.root), (edit,)), checkout_of(file))
