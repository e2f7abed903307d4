"""What each release stored opens whole in this one. The files under stored/ never change."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path
from types import SimpleNamespace

import pytest

from contextgate import Project, __version__
from examples import story
from tests.release.store import add_hold, add_refund

STORED = Path(__file__).with_name("stored")


RELEASES = sorted(STORED.iterdir())


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def old(request, tmp_path):
    root = story.build(tmp_path / "shop")
    shutil.copytree(request.param / "files", root, dirs_exist_ok=True)
    story.commit(root, "Take the stored files", {})
    (root / ".git/contextgate").mkdir()
    with contextlib.closing(sqlite3.connect(root / ".git/contextgate/journal.db")) as journal:
        journal.executescript((request.param / "journal.sql").read_text())
    known = json.loads((request.param / "known.json").read_text())
    return SimpleNamespace(root=root, export=request.param / "export.json", **known)


def test_this_version_has_its_files():
    assert (STORED / __version__).is_dir()


def test_keys_approvals_and_counters_mean_what_they_meant(old):
    paid = []
    with Project(old.root) as project, project.resume(old.run) as run:
        add_refund(project, paid)
        assert run.usage().calls == old.calls

        def refund(order, amount=10):
            reply = run.call("refund", {"order": order, "amount": amount})
            return reply.value if reply.ok else reply.error.code

        assert project.ledger.get("refund:refused").state == "failed"
        assert refund("done") == refund("settled") == {"amount": 10}
        assert (refund("done", 11), refund("lost")) == ("key_conflict", "outcome_unknown")
        assert (refund("pending", 900), paid) == ("approval_pending", [])
        assert [approval.id for approval in project.approvals.list()] == [old.pending]
        assert (refund("granted", 900), paid) == ({"amount": 900}, ["granted"])


@pytest.mark.parametrize("old", RELEASES[1:], ids=lambda folder: folder.name, indirect=True)
def test_jobs_and_tenants_mean_what_they_meant(old, cli):
    paid, held = [], ["1"]
    with Project(old.root) as project:
        add_refund(project, paid)
        add_hold(project, held)
        assert project.job(old.job).status().state == "halted"
        project.job(old.job).undo()
        assert (held, project.job(old.job).status().state) == ([], "undone")
        with project.run("T-3", tenant=old.tenant) as run:
            assert (run.call("refund", {"order": "done", "amount": 20}).value, paid) == ({"amount": 20}, [])
            assert "ACME-1" in run.packet(about=["plan:gold"]).render()
    assert "ACME-1" in cli(old.root, "show", old.tenants_packet, "--json").json["text"]
    assert "Use UTC" in cli(old.root, "records").out


def test_the_log_shows_every_entry(old, cli):
    assert cli(old.root, "show", old.packet, "--json").json["text"] == old.text
    entries = cli(old.root, "log", "--kind", "all", "--limit", 1000, "--json").json["entries"]
    assert {old.run, old.packet, old.verdict} <= {entry["id"] for entry in entries}
    assert {cli(old.root, "show", entry["id"]).status for entry in entries} == {0}


def test_the_export_opens_with_no_checkout(old, cli, tmp_path):
    assert "refund:lost" in cli(tmp_path, "show", old.export).out
    assert cli(tmp_path, "show", old.packet, "--from", old.export, "--json").json["text"] == old.text


def test_records_receipts_settings_and_evals_still_hold(old, cli):
    packet = cli(old.root, "packet", story.TEST, "--json").json
    assert packet["token_budget"] == 8000
    assert old.receipt in [item["receipt"] for item in packet["items"]]
    assert cli(old.root, "eval").status == 0
