"""A small, real git repository with a past: a retry that was reverted because it hid a race.

`python examples/story.py FOLDER` builds it, to try the commands on.
"""

import os
import subprocess
import sys
from pathlib import Path

DB = "src/orders/db.py"
TEST = "tests/test_orders.py"
TICKET = f"""T-42: test_two_writers is flaky

Traceback (most recent call last):
  File "/ci/build/{DB}", line 19, in write_order
orders.db.Conflict: order 1 changed while it was being written
"""

ORIGINAL = '''"""Orders in a slow store."""

import time


class Conflict(Exception):
    pass


def add_item(store, order_id, item):
    write_order(store, order_id, item)


def write_order(store, order_id, item):
    before = store.get(order_id, [])
    store.setdefault("billed", []).append(item)
    time.sleep(0.2)  # the round trip to the database
    if store.get(order_id, []) != before:
        raise Conflict(f"order {order_id} changed while it was being written")
    store[order_id] = [*before, item]
'''
WITH_RETRY = ORIGINAL.replace(
    "    write_order(store, order_id, item)\n",
    """    for attempt in range(MAX_ATTEMPTS):
        try:
            return write_order(store, order_id, item)
        except Conflict:
            time.sleep(BACKOFF_SECONDS * 2**attempt)
    raise Conflict(f"gave up on order {order_id}")
""",
).replace("import time\n", "import time\n\nMAX_ATTEMPTS = 5\nBACKOFF_SECONDS = 0.01\n")
WITH_LOCK = ORIGINAL.replace(
    "    write_order(store, order_id, item)\n",
    "    with ORDER_LOCK:\n        write_order(store, order_id, item)\n",
).replace("import time\n", "import threading\nimport time\n\nORDER_LOCK = threading.Lock()\n")

TESTS = """import sys
import unittest
from concurrent.futures import ThreadPoolExecutor

sys.path.insert(0, "src")
from orders.db import add_item


def two_writers():
    store = {}
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda item: add_item(store, 1, item), ["tea", "jam"]))
    return store


class OrderTest(unittest.TestCase):
    def test_two_writers(self):
        self.assertCountEqual(two_writers()[1], ["tea", "jam"])
"""
TESTS_WITH_BILLING = f"""{TESTS}
    def test_each_item_is_billed_once(self):
        self.assertCountEqual(two_writers()["billed"], ["tea", "jam"])
"""

DECISION = f"""---
id: ADR-0007
status: accepted
paths: [{DB}]
---
# No retry around the order write

## Context

Two writers can update one order at once. A retry made the tests pass, but each
repeated write billed its item again.

## Decision

Do not retry the order write. Make writers take turns with a lock.
"""


def git(root: Path, *arguments: str, day: str | None = None) -> str:
    """Run git as a fixed author. With a `day`, a commit gets the same id on every machine."""
    author = {"NAME": "Demo", "EMAIL": "demo@example.com"} | ({"DATE": f"{day}T12:00:00Z"} if day else {})
    who = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in author.items()}
    command = ["git", "-c", "commit.gpgsign=false", "-c", "core.hooksPath=/dev/null", *arguments]
    done = subprocess.run(command, cwd=root, env=os.environ | who, check=True, capture_output=True, text=True)
    return done.stdout.strip()


def write(root: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def commit(root: Path, message: str, files: dict[str, str], day: str | None = None) -> str:
    write(root, files)
    git(root, "add", "--all")
    git(root, "commit", "--message", message, day=day)
    return git(root, "rev-parse", "HEAD")


def run_tests(root: Path) -> bool:
    command = [sys.executable, "-B", "-m", "unittest", TEST]
    return subprocess.run(command, cwd=root, check=False, capture_output=True).returncode == 0


def build(root: Path) -> Path:
    """Make the repository in an empty or new folder, on the branch `main`."""
    root.mkdir(parents=True, exist_ok=True)
    if any(root.iterdir()):
        raise SystemExit(f"{root} is not empty. Name a new folder.")
    git(root, "init", "--initial-branch=main")
    commit(root, "Add orders", {DB: ORIGINAL, TEST: TESTS, ".gitignore": "__pycache__/\n"}, "2025-01-13")
    retry = commit(root, "Retry the order write", {DB: WITH_RETRY}, "2025-03-03")
    reason = "The retry hid a race between two writers, and items were billed twice."
    message = f'Revert "Retry the order write"\n\nThis reverts commit {retry}.\n\n{reason}'
    commit(root, message, {DB: ORIGINAL}, "2025-03-10")
    commit(root, "Record the decision on order writes", {"records/ADR-0007.md": DECISION}, "2025-03-11")
    return root


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    print(build(Path(sys.argv[1])))
