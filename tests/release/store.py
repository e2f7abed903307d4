"""Keeps what this version writes, for later ones to open: `python -m tests.release.store`, once a release."""

import contextlib
import json
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import contextgate
from examples import story

HERE = Path(__file__).parent
RULE = ["new", "Large refunds", "--kind", "rule", "--tool", "refund", "--when", "args.amount > 500"]
CONFIGURATION = """
[records]
include = ["handbook/"]
exclude = ["handbook/drafts/"]

[links]
ADR-0007 = ["tests/"]

[packet]
token_budget = 8000
watch_state = ["schema"]

[limits]
calls_per_turn = 20
calls_per_run = 200
repeated_errors = 5
tool_timeout_s = 60
turn_timeout_s = 600
tokens = 1000000
cost = 5.0
spawn_depth = 2

[roles.support]
tools = ["refund"]
read = ["refund"]
write = ["refund"]
spawns = ["support"]
token_budget = 4000
limits = { calls_per_run = 50 }

[tools.create_issue]
key = "issue:{title}"
"""
RECORDS = {
    "DECISIONS.md": "# Decisions\n\n## D-1: Keep one queue\n\nIt is enough.\n\n## D-2: Use UTC\n\nAlways.\n",
    "records/acme.md": "---\nid: ACME-1\ntenant: acme\nabout: [plan:gold]\n---\n# Gold pays no postage\n",
}


def command(root, *arguments):
    line = [sys.executable, "-m", "contextgate", "-C", root, *arguments]
    return subprocess.run(line, check=True, capture_output=True, text=True).stdout


def add_refund(project, paid):
    """The action that the stored keys and approvals belong to. Later versions define it just so."""

    @project.action(key="refund:{order}", lock="order:{order}")
    def refund(order: str, amount: int) -> dict[str, int]:
        """Pay an order back."""
        if order == "refused":
            raise contextgate.NotApplied
        paid.append(order)
        if order in ("lost", "settled"):
            raise TimeoutError("the reply was lost")
        return {"amount": amount}


def add_hold(project, held):
    """The step of the stored job."""

    def release(order: str) -> None:
        held.remove(order)

    @project.action(key="hold:{order}", undo=release)
    def hold(order: str) -> None:
        """Set stock aside."""
        held.append(order)

    return hold


def use_jobs_and_tenants(root):
    """Leave a halted job, and a tenant's key and packet."""
    with contextgate.Project(root) as project:
        add_refund(project, [])
        hold = add_hold(project, [])
        with contextlib.suppress(KeyboardInterrupt), project.job("return:1"):
            hold("1")
            raise KeyboardInterrupt
        with project.run("T-2", tenant="acme") as run:
            run.call("refund", {"order": "done", "amount": 20})
            return {"job": "return:1", "tenant": "acme", "tenants_packet": run.packet(about=["plan:gold"]).id}


def use(root):
    """Leave a key in each lasting state, approvals, a packet, a verdict and a run with a child."""
    with contextgate.Project(root) as project, project.run("T-1", role="support") as run:
        add_refund(project, [])
        manual = contextgate.ContextItem(
            "document", "manual", "Refund once. " * 20, datetime.now(UTC), "Found"
        )
        packet = run.packet([story.DB], state={"schema": 14}, items=[manual])
        for order in ("done", "lost", "settled", "refused"):
            run.call("refund", {"order": order, "amount": 10})
        project.ledger.resolve(
            "refund:settled", "done", attempt=1, by="test", reason="Seen", result={"amount": 10}
        )
        granted, pending = (
            run.call("refund", {"order": name, "amount": 900}).error.id for name in ("granted", "pending")
        )
        project.approvals.grant(granted, by="test", expires_in_s=3650 * 86400)
        run.usage(100, 20, cached_tokens=50, cost=0.01)
        plan = run.handoff(contextgate.Handoff, {"decisions_consulted": ["ADR-7"], "open_questions": []})
        with run.spawn("support", handoff=plan) as child:
            child.packet()
        verdict = project.review(base="main~3", head="main~2", message="", accept="all")
        receipt = next(item.receipt for item in packet.items if item.source == "ADR-0007")
        ids = {"run": run.id, "packet": packet.id, "verdict": verdict.id, "pending": pending}
        return ids | {"text": packet.render(), "receipt": receipt, "calls": run.usage().calls}


def without_this_machine(text, scratch):
    text = text.replace(scratch, "/home/user")
    return re.sub(rf"(?<=\"){re.escape(socket.gethostname())}(?=\\?\")", "host", text)


def main():
    target = HERE / "stored" / contextgate.__version__
    target.mkdir(parents=True)  # never again for a version that has been released
    with tempfile.TemporaryDirectory() as scratch:
        root = story.build(Path(scratch, "shop"))
        command(root, "init")
        command(root, *RULE, "--effect", "approve")
        settings = (root / "contextgate.toml").read_text() + CONFIGURATION
        story.commit(root, "Set contextgate up", {"contextgate.toml": settings} | RECORDS)
        known = use(root) | use_jobs_and_tenants(root)
        command(root, "eval", "--add", known["packet"])
        with contextlib.closing(sqlite3.connect(root / ".git/contextgate/journal.db")) as journal:
            dump = "".join(f"{line}\n" for line in journal.iterdump())
        texts = {"journal.sql": dump, "export.json": command(root, "export", known["run"])}
        for name, text in (texts | {"known.json": json.dumps(known, indent=2) + "\n"}).items():
            (target / name).write_text(without_this_machine(text, scratch))
        shutil.copytree(root, target / "files", ignore=shutil.ignore_patterns(".git*", "src", "tests"))


if __name__ == "__main__":
    main()
