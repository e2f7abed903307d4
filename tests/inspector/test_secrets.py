"""No route takes a secret into the bytes of the journal."""

import json
from contextlib import suppress
from datetime import UTC, datetime

import pytest

from contextgate import ContextItem, FixProposal, HandoffRejected, Project
from tests.support.repo import record

PHRASE = "quokka gallops again"  # only a name gives it away
TOKEN = "ghp_quokka" + "a1B2c3D4" * 4  # only its shape does


def in_state(project, shop):
    def unreadable():
        raise ConnectionError(f"cannot reach postgresql://app:{TOKEN}@db")

    state = {"db_password": PHRASE, "settings": {"smtp": {"password": PHRASE}}, "queue": unreadable}
    with project.run("T") as run:
        assert run.packet(state=state).render().count(PHRASE) == 2


def in_records_and_items(project, shop):
    shop.write({"records/8.md": record(id="ADR-8", paths="[src/db.py]", body=f"Log in with {TOKEN}.")})
    item = ContextItem("code", "settings.py", f'PASSWORD = "{PHRASE}"', datetime.now(UTC), f"for {TOKEN}")
    assert TOKEN in project.packet("T", paths=["src/db.py"], items=[item]).render()


def in_a_task_id(project, shop):
    task = f"https://tracker.example/42?token={TOKEN}"
    packet = project.packet(task)
    assert [entry.id for entry in project._workspace.log.find(task_id=task)] == [packet.id]


def in_calls(project, shop):
    @project.tool
    def read(what: str, password: str) -> object:
        if what == "error":
            raise ValueError(f"{password} is wrong")
        texts = {"json": json.dumps({"api_key": PHRASE + "!"}), "long": f"{TOKEN} " * 2000}
        return texts.get(what, {TOKEN: password, "env": [{"name": "API_TOKEN", "value": PHRASE + "?"}]})

    with project.run("T") as run:
        for what in ("error", "json", "long", "data"):
            assert run.call("read", {"what": what, "password": "quokka!"}).ok == (what != "error")
        assert not run.call("read", {"what": 1, "password": [PHRASE], "more": {TOKEN: {"a": 1}}}).ok
        assert not run.call("read", f'{{"password": "{PHRASE}", "what": ').ok
        assert not run.call("reed", {"password": PHRASE}).ok


def in_approvals_and_the_ledger(project, shop):
    shop.write(
        {"records/r.md": record(id="R-1", kind="rule", tools="[pay]", when='"true"', effect="approve")}
    )

    @project.action(key="pay:{order}")
    def pay(order: int, password: str, note: str) -> None:
        raise TimeoutError(f"no reply for {password} and {note}")

    with project.run("T") as run:
        arguments = {"order": 1, "password": PHRASE, "note": TOKEN}
        project.approvals.grant(run.call("pay", arguments).error.id, by="Ada", reason=f"saw {TOKEN}")
        assert "outcome_unknown" in run.call("pay", arguments).text


def in_a_proposal_and_its_diff(project, shop):
    forbids = record(id="ADR-0007", paths="[src/db.py]", forbid="[PASSWORD]")
    shop.commit("Forbid", {"records/7.md": forbids})
    shop.write({"src/db.py": f'PASSWORD = "{PHRASE}"\n'})
    proposal = {"ticket_id": "T", "root_cause": f"{TOKEN} expired", "files_changed": ["src/db.py"]}
    proposal |= {"tests_added": [], "decisions_consulted": [TOKEN], "open_questions": []}
    with project.run("T") as run:
        with pytest.raises(HandoffRejected, match="forbidden"):
            run.handoff(FixProposal, proposal, base="main")
        with pytest.raises(HandoffRejected):
            run.handoff(FixProposal, proposal | {"tests_added": TOKEN})


def in_the_error_that_ends_a_run(project, shop):
    with suppress(RuntimeError), project.run("T"):
        raise RuntimeError({"password": PHRASE, "with": TOKEN})


@pytest.mark.parametrize(
    "route",
    [
        in_state,
        in_records_and_items,
        in_a_task_id,
        in_calls,
        in_approvals_and_the_ledger,
        in_a_proposal_and_its_diff,
        in_the_error_that_ends_a_run,
    ],
)
def test_the_journal_never_holds_a_secret(shop, route):
    with Project(shop) as project:
        route(project, shop)
        stored = b"".join(file.read_bytes() for file in shop.root.rglob("journal.db*") if file.is_file())
    assert b"[redacted]" in stored
    for word in (b"quokka", b"gallops"):
        assert word not in stored, stored[stored.find(word) - 50 :][:100]
