"""The accuracy benchmark labels a history by its messages, and counts misses as well as hits."""

import json
import subprocess
import sys

import pytest

from benchmarks.accuracy import labels
from benchmarks.setting import ROOT
from contextgate.git.log import commits_in, read_commits
from contextgate.git.repository import Repository

PLAIN = "def save(store, order):\n    store.put(order.key, order.items)\n"
RETRY = "    for attempt in range(MAX_ATTEMPTS):\n        store.flush_pending(order.key, attempt)\n"
ADR = "# Cache the prices\n\n## Status\n\nAccepted\n\n## Decision\n\n`prices.py` keeps a cache.\n"


def accuracy(*arguments):
    command = [sys.executable, "-m", "benchmarks.accuracy", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def history(repo):
    repository = Repository.find(repo.root)
    return read_commits(repository, commits_in(repository, ["HEAD"]))


@pytest.fixture
def month(monkeypatch):
    def enter(number):
        for name in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
            monkeypatch.setenv(name, f"2024-{number:02}-01T12:00:00Z")

    enter(1)
    return enter


def test_it_scores_a_clone_and_leaves_it_alone(repo, month):
    repo.commit("Start", {"db.py": PLAIN, "prices.py": "TTL = 1\n", "docs/adr/0001-cache.md": ADR})
    old = repo.commit("Shorten the timeout\n\nA long one hid a deadlock.", {"net.py": "TIMEOUT = 5\n"})
    repo.revert(repo.commit("Retry the write", {"db.py": PLAIN + RETRY}), "It hid a race.")
    repo.commit("Retry the write (#9)", {"db.py": PLAIN + RETRY})
    repo.revert(repo.commit("Warm the cache", {"prices.py": "TTL = 1\nwarm_up(catalogue, regions)\n"}))
    rewritten = repo.commit("Warm the cache", {"prices.py": "TTL = 1\nPRELOAD = True\n"})
    month(6)
    repo.commit(f"Lengthen the timeout\n\nSince {old[:9]} uploads fail.", {"net.py": "TIMEOUT = 9\n"})
    repo.commit("Keep prices longer, as ADR-1 and ADR-7 allow", {"prices.py": "TTL = 2\nPRELOAD = True\n"})
    before = sorted(repo.root.rglob("*"))

    done = accuracy(repo, "--json")

    assert done.returncode == 0, done.stderr
    scores = {row["measure"]: row for row in json.loads(done.stdout)["scores"]}
    packets, gate = [(1, 1)] * 6, [(1, 2), (1, 2), (0, 0), (0, 0), (0, 7)]
    assert [(row["count"], row["cases"]) for row in scores.values()] == packets + gate
    assert scores["Reland under its old subject: flagged"]["commits"] == [rewritten]
    assert sorted(repo.root.rglob("*")) == before


def test_only_an_old_commit_to_the_same_source_file_is_a_label(repo, month):
    old = repo.commit("Add a (#7)", {"a.py": "1\n", "tests/test_a.py": "1\n"})
    repo.commit("Too soon after #7 (#8)", {"a.py": "2\n"})
    month(6)
    repo.commit("A fork uses a number again (#8)", {"a.py": "5\n"})
    repo.commit(f"Another file than {old}", {"b.py": "1\n", "tests/test_a.py": "2\n"})
    repo.commit(f"Partly revert {old}", {"a.py": "3\n"})
    repo.commit(f"Backport\n\n(cherry picked from commit {old})", {"a.py": "6\n"})
    repo.commit("Follow other/project#7", {"a.py": "7\n"})
    wanted = repo.commit(f"Mend #7 and {old[:8]} for ADR-3", {"a.py": "4\n"})
    [case] = labels.cited_commits(history(repo))
    assert (case.change.sha, case.needs) == (wanted, {old})
    assert labels.task_of(case.change).split() == ["Mend", "and", "for"]


def test_a_revert_of_a_revert_is_a_sort_of_its_own_and_cancels_it(repo):
    repo.commit("Start", {"db.py": PLAIN})
    back = repo.revert(repo.revert(repo.commit("Retry", {"db.py": PLAIN + RETRY})))
    repo.commit("Retry", {"db.py": RETRY})
    assert [(case.change.sha, case.by_git) for case in labels.relands(history(repo))] == [(back, True)]


def test_what_is_no_clone_gets_a_plain_error(tmp_path):
    done = accuracy(tmp_path)
    assert (done.returncode, "Give the root of a git clone" in done.stderr) == (2, True)
