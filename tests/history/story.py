"""A retry that was added and then reverted."""

from tests.support.repo import Repo

DB = "src/orders/db.py"
PLAIN = """\
import time


def write_order(connection, order):
    statement = build_insert_statement(order)
    return connection.execute(statement)


def read_order(connection, order_id):
    statement = build_select_statement(order_id)
    rows = connection.query(statement, limit=1)
    return Order.from_row(rows[0])
"""
LOOP = """\
    for attempt in range(3):
        try:
            return connection.execute(statement)
        except TimeoutError:
            time.sleep(0.1)
"""
RETRYING = PLAIN.replace("    return connection.execute(statement)\n", LOOP)
REASON = "The retry hid a race between two writers."


def reverted_retry(repo, path=DB):
    """Gives the revert's id."""
    repo.commit("Start", {path: PLAIN})
    return repo.revert(repo.commit("Retry the order write", {path: RETRYING}), REASON)


def clone(repo, *options):
    repo.git("config", "uploadpack.allowFilter", "true")
    target = repo.root.parent / "clone"
    repo.git("clone", "--quiet", *options, repo.root.as_uri(), target)
    return Repo(target)


def ids(found):
    return [one.record.id for one in found]


def id_of(sha):
    return f"commit:{sha[:12]}"
