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
"""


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


def use(root):
    """Leave a key in each lasting state, approvals, a packet, a verdict and a run with a child."""
    with contextgate.Project(root) as project, project.run("T-1", role="support") as run:
        add_refund(project, [])
        packet = run.packet([story.DB], state={"schema": 14})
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
        story.commit(root, "Set contextgate up", {"contextgate.toml": settings})
        known = use(root)
        command(root, "eval", "--add", known["packet"])
        with contextlib.closing(sqlite3.connect(root / ".git/contextgate/journal.db")) as journal:
            dump = "".join(f"{line}\n" for line in journal.iterdump())
        texts = {"journal.sql": dump, "export.json": command(root, "export", known["run"])}
        for name, text in (texts | {"known.json": json.dumps(known, indent=2) + "\n"}).items():
            (target / name).write_text(without_this_machine(text, scratch))
        shutil.copytree(root, target / "files", ignore=shutil.ignore_patterns(".git*", "src", "tests"))


if __name__ == "__main__":
    main()
