"""Repositories in every state that people keep them in."""

import logging
import os
import signal
import subprocess
import sys

import pytest

from contextgate import Project
from contextgate.git import log, objects
from contextgate.git.repository import Repository
from contextgate.history import indexing, progress
from contextgate.models import FileChange, Line
from tests.history.story import DB, LOOP, PLAIN, RETRYING, clone, id_of, ids, reverted_retry
from tests.support.repo import Repo

CHANGE = [FileChange(DB, added=tuple(Line(*pair) for pair in enumerate(LOOP.splitlines(), 6)))]
LOOK = """
import sys, pathlib
started = []
sys.addaudithook(lambda event, _: event == "subprocess.Popen" and started.append(event))
from contextgate.git.repository import Repository
from contextgate.cache import Cache
from contextgate.history.view import History
from contextgate.models import FileChange, Line
repository = Repository.find(pathlib.Path.cwd())
view = History(repository, Cache(repository.common_dir / "contextgate")).at(repository.head())
found = view.reintroduced([FileChange("a.py", added=(Line(1, "something_new()"),))], {})
print(*(link.record.id for link in view.links("src/orders/db.py")), bool(started))
"""


@pytest.fixture
def indexed(monkeypatch):
    """The commits that get read from git."""
    commits, read = [], indexing.read_history

    def spy(*range):
        for batch in read(*range):
            commits.extend(commit.sha for commit in batch)
            yield batch

    monkeypatch.setattr(indexing, "read_history", spy)
    return commits


def packs(repo):
    return len(list(repo.root.glob(".git/objects/pack/*.pack")))


def test_each_commit_is_read_once(repo, look, indexed):
    reverted_retry(repo)
    look(repo).links(DB)
    new = repo.commit("More", {"a.py": "x = 1\n"})
    for revision in ("HEAD", "HEAD~2", "HEAD"):
        look(repo, revision).links(DB)
    assert indexed[3:] == [new]


def test_commits_that_another_process_stores_meanwhile_are_not_stored_twice(repo, look, monkeypatch):
    revert = reverted_retry(repo)
    read = indexing.read_history

    def overtaken(*range):
        monkeypatch.setattr(indexing, "read_history", read)
        look(repo, "HEAD^").links(DB)
        return read(*range)

    monkeypatch.setattr(indexing, "read_history", overtaken)
    view = look(repo)
    assert ids(view.links(DB)) == [id_of(revert)]
    assert [touch.status for touch in view.store.touches(DB)] == ["A", "M", "M"]


def test_batches_give_the_same_history_and_report_progress(repo, look, monkeypatch, caplog):
    monkeypatch.setattr(log, "BLOCK_BYTES", 1)
    monkeypatch.setattr(progress, "INTERVAL_S", 0)
    revert = reverted_retry(repo)
    repo.commit("Move", {DB: None, "store.py": PLAIN})
    with caplog.at_level(logging.INFO, "contextgate.progress"):
        assert ids(look(repo).links("store.py")) == [id_of(revert)]
    assert "Reading git history: 2 of 4 commits" in caplog.messages


def test_rewritten_and_pruned_commits_are_left_behind(repo, look):
    reverted_retry(repo)
    look(repo).links(DB)
    repo.git("commit", "--quiet", "--amend", "--message", "Revert the retry for good")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "--quiet", "--prune=now")
    assert [link.record.title for link in look(repo).links(DB)] == ["Revert the retry for good"]


def test_an_open_view_survives_the_loss_of_the_cache(repo, look):
    revert = reverted_retry(repo)
    view = look(repo)
    assert view.current_names(DB) == [DB]
    look.caches[0].file.write_bytes(b"rubbish" * 9999)
    assert ids(view.links(DB)) == [id_of(revert)]


@pytest.mark.parametrize(
    "damage",
    [
        "commits SET message = sha",
        "commits SET parents = 5",
        "tips SET reach = x'00'",
        "commits SET time = 'x'",
        "touches SET statuses = '{'",
    ],
)
def test_nonsense_in_a_row_is_read_again_from_git(repo, look, damage):
    revert = reverted_retry(repo)
    look(repo).record(revert)
    look.caches[0].run(lambda db: db.execute(f"UPDATE {damage}"))
    assert ids(look(repo).reintroduced(CHANGE, {})) == [id_of(revert)]


def test_processes_share_the_work_and_a_warm_one_starts_no_git(repo):
    revert = reverted_retry(repo)

    def start():
        return subprocess.Popen(
            [sys.executable, "-c", LOOK], cwd=repo.root, stdout=subprocess.PIPE, text=True
        )

    assert [one.communicate()[0].split()[0] for one in [start(), start(), start()]] == [id_of(revert)] * 3
    assert start().communicate()[0].split() == [id_of(revert), "False"]


def test_an_interrupted_reading_goes_on_where_it_stopped(repo, look, monkeypatch, indexed):
    revert = reverted_retry(repo)
    with monkeypatch.context() as stopping, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        stopping.setattr(log, "BLOCK_BYTES", 1)
        stopping.setattr(progress.Progress, "advance", lambda *_: signal.raise_signal(signal.SIGINT))
        look(repo).links(DB)
    assert ids(look(repo).links(DB)) == [id_of(revert)]
    assert len(indexed) == len(set(indexed)) == 3


def command(repo, *arguments, before=""):
    """The command as a process of its own, which says which of its own git commands read the history."""
    script = f"""import os, sys
from contextgate.cli import main
{before}
me = os.getpid()
def note(event, given):
    if event == "subprocess.Popen" and "--reverse" in given[1]:
        print("read by", "itself" if os.getpid() == me else "a child", file=sys.stderr, flush=True)
sys.addaudithook(note)
status = main()
try:
    os.wait()
except ChildProcessError:
    sys.exit(status)
sys.exit("A child was left.")"""
    run = [sys.executable, "-c", script, "-C", repo.root, *arguments]
    done = subprocess.run(run, capture_output=True, text=True)
    return done, [line for line in done.stderr.splitlines() if line.startswith("read by")]


def test_a_command_with_no_index_has_a_child_read_the_history(repo):
    revert = reverted_retry(repo)
    for expected in (["read by a child"], []):
        done, readers = command(repo, "packet", DB)
        assert (done.returncode, readers, id_of(revert) in done.stdout) == (0, expected, True)


@pytest.mark.parametrize(
    "fault",
    [
        "os.fork = lambda: open('/')",
        "from contextgate.history import indexing; indexing.index_head = None",
        "os.environ['CONTEXTGATE_HOME'] = os.devnull + '/home'",
    ],
)
def test_what_the_child_cannot_do_the_command_does_itself(repo, fault):
    revert = reverted_retry(repo)
    done, readers = command(repo, "packet", DB, before=fault)
    assert (done.returncode, readers, id_of(revert) in done.stdout) == (0, ["read by itself"], True)
    assert "Traceback" not in done.stderr


def test_a_command_that_ends_early_stops_its_child(repo):
    reverted_retry(repo)
    slow = "import time; from contextgate.history import indexing as i; i.index = lambda *_: time.sleep(600)"
    assert command(repo, "packet", "--unknown", before=slow)[0].returncode == 2


def test_worktrees_and_submodules(repo, look, tmp_path):
    revert = reverted_retry(repo)
    repo.git("worktree", "add", "--quiet", "--detach", tmp_path / "tree")
    outer = Repo.create(tmp_path / "outer")
    outer.commit("Start")
    outer.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", repo.root, "inner")
    outer.commit("Add a submodule")
    for place in (tmp_path / "tree", outer.root / "inner"):
        assert ids(look(Repo(place)).reintroduced(CHANGE, {})) == [id_of(revert)]
    assert look(outer).links(f"inner/{DB}") == []


def test_sha256_repositories(tmp_path, look):
    repo = Repo(tmp_path)
    repo.git("init", "--quiet", "--object-format=sha256")
    revert = reverted_retry(repo)
    assert ids(look(repo).reintroduced(CHANGE, {})) == [id_of(revert)]


def test_a_shallow_clone_knows_more_once_it_is_deepened(repo, look):
    revert = reverted_retry(repo)
    shallow = clone(repo, "--depth=1")
    assert look(shallow).links(DB) == look(shallow).reintroduced(CHANGE, {}) == []
    shallow.git("fetch", "--quiet", "--unshallow")
    assert ids(look(shallow).reintroduced(CHANGE, {})) == [id_of(revert)]


def test_an_open_project_sees_that_its_clone_was_deepened(repo):
    revert = reverted_retry(repo)
    shallow = clone(repo, "--depth=1")
    (shallow.root / DB).write_text(RETRYING)
    with Project(shallow.root) as project:
        assert project.review(base="HEAD").passed
        assert id_of(revert) not in project.packet("T", paths=[DB]).render()
        shallow.git("fetch", "--quiet", "--unshallow")
        assert [finding.code for finding in project.review(base="HEAD").findings] == ["reintroduced"]
        assert id_of(revert) in project.packet("T", paths=[DB]).render()


def test_a_partial_clone_fetches_once_and_only_to_know_what_was_reverted(repo, look):
    revert = reverted_retry(repo)
    for n in range(3):
        repo.revert(repo.commit("Log", {"log.py": f"log({n})\n"}))
    repo.commit("Move", {DB: None, "lib/db.py": PLAIN + "x = 1\n"})
    partial = clone(repo, "--filter=blob:none")
    before = packs(partial)
    assert ids(look(partial).links("lib/db.py")) == [id_of(revert)]
    assert packs(partial) == before
    assert ids(look(partial).reintroduced(CHANGE, {})) == [id_of(revert)]
    assert packs(partial) == before + 1
    assert "time.sleep" in look(partial).record(revert).text


@pytest.mark.parametrize("kind", ["blob:none", "tree:0"])
def test_a_partial_clone_without_its_remote_goes_on_and_says_so(repo, look, caplog, cli, kind):
    revert = reverted_retry(repo)
    repo.commit("More", {"a.py": "x = 1\n"})
    partial = clone(repo, f"--filter={kind}")
    partial.git("remote", "set-url", "origin", repo.root / "gone")
    assert look(partial).reintroduced(CHANGE, {}) == []
    assert "without --filter" in caplog.text
    assert "hid a race" in look(partial).record(revert).summary
    assert cli(partial, "backtest").status == 0


def test_a_remote_that_never_answers_is_given_up_on(repo, look, monkeypatch, caplog, tmp_path):
    reverted_retry(repo)
    partial = clone(repo, "--filter=blob:none")
    alive = tmp_path / "alive"
    os.mkfifo(alive)
    partial.git("config", "remote.origin.uploadpack", f"exec 9>'{alive}'; sleep 600 #")
    monkeypatch.setattr(objects, "FETCH_TIMEOUT_S", 1)
    with os.fdopen(os.open(alive, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        assert look(partial).reintroduced(CHANGE, {}) == []
        os.set_blocking(pipe.fileno(), True)
        assert pipe.read() == b""  # ends only once nothing that git started is left
    assert "could not fetch" in caplog.text


def test_the_fetch_has_no_terminal_and_can_be_switched_off(repo, look, monkeypatch, tmp_path):
    reverted_retry(repo)
    partial = clone(repo, "--filter=blob:none")
    said = tmp_path / "said"
    report = f"import os; print(os.getsid(0) == {os.getsid(0)}, repr(os.environ['GIT_ASKPASS']))"
    partial.git("config", "remote.origin.uploadpack", f"'{sys.executable}' -c \"{report}\" >'{said}' #")
    monkeypatch.setenv("GIT_ASKPASS", "a-window")
    monkeypatch.setenv("GIT_NO_LAZY_FETCH", "1")
    look(partial).reintroduced(CHANGE, {})
    assert not said.exists()
    monkeypatch.delenv("GIT_NO_LAZY_FETCH")
    look.caches[0].file.unlink()
    look(partial).reintroduced(CHANGE, {})
    assert said.read_text() == "False ''\n"


def test_a_missing_blob_costs_only_its_own_file(repo, look):
    repo.commit("Start", {DB: PLAIN, "a_large.py": "old\n"})
    retry = repo.commit("Retry", {DB: RETRYING, "a_large.py": "new\n"})
    revert = repo.revert(retry)
    later = repo.revert(repo.commit("Log", {"log.py": "log(1)\n"}))
    blob = repo.git("rev-parse", f"{retry}:a_large.py")
    (repo.root / ".git/objects" / blob[:2] / blob[2:]).unlink()
    assert ids(look(repo).reintroduced(CHANGE, {})) == [id_of(revert)]
    assert "-log(1)" in look(repo).record(later).text


def test_configuration_and_attributes_change_nothing(repo, look, monkeypatch):
    revert = reverted_retry(repo)
    repo.commit("Hide", {".gitattributes": "*.py -diff\n"})
    repo.git("notes", "add", "--message", "A note", revert)
    settings = {
        "diff.noprefix": "true", "diff.external": "false", "diff.context": "9", "diff.renames": "copies",
        "color.diff": "always", "format.pretty": "oneline", "i18n.logOutputEncoding": "UTF-16",
        "log.showRoot": "false", "log.follow": "true", "safe.bareRepository": "explicit",
        "diff.orderFile": "missing", "diff.relative": "true", "log.diffMerges": "first-parent",
    }  # fmt: skip
    for key, value in settings.items():
        repo.git("config", key, value)
    monkeypatch.setenv("GIT_DIFF_OPTS", "--unified=5")
    [found] = look(repo).reintroduced(CHANGE, {})
    assert (found.record.id, found.record.title) == (id_of(revert), 'Revert "Retry the order write"')


@pytest.mark.parametrize("path", ["a b/[x]*é.py", ":(top)new\nline.py", os.fsdecode(b"caf\xe9.py")])
def test_odd_names(repo, look, path):
    revert = reverted_retry(repo, path)
    assert ids(look(repo).links(path)) == ids(look.reintroduced(repo, {path: RETRYING})) == [id_of(revert)]
    assert look.reintroduced(repo, {"other.py": LOOP}) == []


@pytest.mark.parametrize("header", [b"", b"encoding ISO-8859-1\n"])
def test_old_encodings_and_impossible_dates(repo, look, header):
    first = repo.commit("Start", {DB: PLAIN})
    who = b"T <t@example.com> 999999999999999 +0000\n"
    start = f"tree {repo.git('write-tree')}\nparent {first}\n".encode()
    raw = start + b"author " + who + b"committer " + who + header + b"\nRevert caf\xe9\n"
    sha = (
        Repository.find(repo.root)
        .run("hash-object", "-w", "-t", "commit", "--stdin", stdin=raw)
        .decode()
        .strip()
    )
    assert look(repo, sha).record(sha).title == "Revert café"
