"""Breaks the story on purpose in three ways, and leaves the journal to find the causes in.

`python examples/mishaps.py FOLDER` builds it. Then run `contextgate ui` or `contextgate log` in that folder.
The agent is scripted, and so are its token counts and costs: no model is called. All else is real.
"""

import sys
from contextlib import suppress
from pathlib import Path

import story

from contextgate import FixProposal, HandoffRejected, Project, Run

RECORDS = {
    "records/notes/reading-a-flaky-test.md": f"""---
id: NOTE-flaky-tests
kind: note
paths: [{story.DB}]
---
# Reading a flaky test

Run it a hundred times before you believe a fix. A test that fails only under load has found a race.
""",
    "records/incidents/double-billing.md": f"""---
id: INC-0031
kind: incident
status: proposed
paths: [{story.DB}]
---
# Draft: 212 customers were billed twice

## Root cause

`write_order` bills an item before it checks for a conflict, so any second call bills it again. Queues
that redeliver, loops that try again and callers that time out all have this effect.
""",
    "records/ADR-0009.md": """---
id: ADR-0009
status: accepted
paths: [tests/**]
---
# Tests do not sleep

## Decision

Wait for an event, never for a time.
""",
}
ROLES = """
[roles.coder]
tools = ["read_file", "migrate"]

[roles.support]
tools = ["refund"]
"""


class Shop:
    """The world outside. Its payment provider makes a refund and then drops the connection."""

    def __init__(self) -> None:
        self.schema_version = 41
        self.refunds: list[str] = []

    def refund(self, order_id: str) -> str:
        self.refunds.append(order_id)
        raise TimeoutError("payments.example.com sent no reply in 30 s")


def add_tools(project: Project, shop: Shop) -> None:
    @project.tool
    def read_file(path: str) -> str:
        """Read a file of the repository."""
        return story.git(project.root, "show", f"HEAD:{path}")

    @project.action(key="migrate:{version}", depends_on=["schema_version"])
    def migrate(version: int) -> int:
        """Move the database to a version of its schema."""
        shop.schema_version = version
        return version

    @project.action(key="refund:{order_id}")
    def refund(order_id: str, amount: int) -> str:
        """Pay an amount back."""
        return shop.refund(order_id)


def ask(run: Run, tool: str, **arguments: object) -> None:
    """One turn, in which the model asks for one call."""
    with run.turn():
        seen = run.usage().turns * 400
        run.usage(1400 + seen, 120, cached_tokens=1000 + seen, cost=0.0031, model="script")
        run.call(tool, arguments)


def cut_by_the_budget(project: Project) -> None:
    """A draft incident binds nothing, so a tight budget drops it. The agent then tries the old retry."""
    with project.run("T-42", role="coder") as run:
        packet = run.packet(text=story.TICKET, token_budget=420)
        ask(run, "read_file", path=story.DB)
        story.write(project.root, {story.DB: story.WITH_RETRY})
        proposal = {
            "ticket_id": "T-42",
            "root_cause": "The database is slow.",
            "files_changed": [story.DB],
            "tests_added": [],
            "decisions_consulted": [item.receipt for item in packet.items if item.receipt],
            "open_questions": [],
        }
        with suppress(HandoffRejected):
            run.handoff(FixProposal, proposal, base="main")
    story.write(project.root, {story.DB: story.ORIGINAL})


def stale_state(project: Project, shop: Shop) -> None:
    """Somebody else migrates the database after the packet was built."""
    state = {"schema_version": lambda: shop.schema_version}
    with project.run("T-43", role="coder") as run:
        run.packet([story.DB], state=state, token_budget=1000)
        ask(run, "read_file", path=story.DB)
        shop.schema_version = 42
        ask(run, "migrate", version=42)
        run.packet([story.DB], state=state, token_budget=1000)


def lost_reply(project: Project) -> None:
    """The refund is paid, but its reply never comes. The agent asks again."""
    with project.run("T-44", role="support") as run:
        ask(run, "refund", order_id="A-1042", amount=30)
        ask(run, "refund", order_id="A-1042", amount=30)


def build(root: Path) -> None:
    story.commit(story.build(root), "Write down what the team knows", RECORDS)
    story.commit(root, "Add roles", {"contextgate.toml": ROLES})
    shop = Shop()
    with Project(root) as project:
        add_tools(project, shop)
        cut_by_the_budget(project)
        stale_state(project, shop)
        lost_reply(project)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    build(Path(sys.argv[1]))
    print("Tasks T-42, T-43 and T-44 each went wrong. To find out why:")
    print(f"  contextgate -C {sys.argv[1]} log\n  contextgate -C {sys.argv[1]} ui")
