from itertools import pairwise

import pytest

from contextgate.errors import NotFound
from contextgate.git.repository import Repository
from tests.history.story import DB, PLAIN, REASON, RETRYING, id_of, ids, reverted_retry


def test_a_revert_is_a_record_with_its_reason_and_its_lines(repo, look):
    revert = reverted_retry(repo)
    repo.commit("Tidy up", {DB: PLAIN + "\n"})
    [link] = look(repo).links(DB)
    assert (link.record.id, link.record.kind, link.via, link.binding) == (
        id_of(revert),
        "history",
        "history",
        False,
    )
    gist = f"It removed `for attempt in range(3):` and more from {DB}."
    assert link.record.summary == f'Revert "Retry the order write". {REASON} {gist}'
    assert REASON in link.record.text
    assert "-    for attempt in range(3):" in link.record.text
    assert ids(look(repo).links("src/")) == ids(look(repo).links("./")) == [id_of(revert)]
    assert look(repo).links("src/orders/db") == look(repo).links("src/order/") == []


def test_reverts_come_first_and_fixes_are_capped(repo, look):
    revert = reverted_retry(repo)
    removal = repo.commit(
        "Remove the limit\n\nIt cut off large orders.", {DB: PLAIN.replace(", limit=1", "")}
    )
    fixes = [
        repo.commit(f"Fix hang {n}\n\nThe pool was closed too late.", {DB: PLAIN * n}) for n in (2, 3, 4)
    ]
    expected = [revert, removal, fixes[2], fixes[1]]
    assert ids(look(repo).links(DB)) == [id_of(sha) for sha in expected]


def test_a_revert_that_was_itself_reverted_is_no_longer_linked(repo, look):
    repo.revert(reverted_retry(repo))
    assert look(repo).links(DB) == []


@pytest.mark.parametrize(
    "subject",
    ['Revert "Revert "Retry the order write""', 'Reapply "Retry the order write" (#12)'],
)
def test_a_rebased_revert_is_taken_back_by_its_subject(repo, look, subject):
    revert = reverted_retry(repo)
    repo.commit('Reapply "Something else"')
    assert ids(look(repo).links(DB)) == [id_of(revert)]
    repo.commit(f"{subject}\n\nThis reverts commit {'ab' * 20}.", {DB: RETRYING})
    assert look(repo).links(DB) == []


def test_a_view_sees_only_what_its_commit_reaches(repo, look):
    revert = reverted_retry(repo)
    assert look(repo).record(revert)
    repo.git("checkout", "--quiet", "-b", "side", "HEAD^")
    repo.commit("Work on the side", {"other.py": "x = 1\n"})
    assert (look(repo).links(DB), look(repo).record(revert)) == ([], None)
    repo.git("merge", "--quiet", "--no-edit", "main")
    assert ids(look(repo).links(DB)) == [id_of(revert)]
    assert look(repo, "main^").links(DB) == []


def test_any_commit_is_found_by_any_spelling(repo, look):
    first = repo.commit("Start", {DB: PLAIN})
    view = look(repo)
    assert {view.record(name).title for name in (first, first[:7].upper(), id_of(first))} == {"Start"}
    assert [view.record(name) for name in ("", "ADR-7", "%", first[:2])] == [None] * 4


def test_an_ambiguous_prefix_lists_its_commits(repo, look):
    commit = "commit refs/heads/main\ncommitter T <t@example.com> {} +0000\ndata 1\nx\n"
    script = "".join(map(commit.format, range(1000)))

    Repository.find(repo.root).run("fast-import", "--quiet", stdin=script.encode())
    shas = sorted(repo.git("rev-list", "HEAD").split())
    twins = next((a, b) for a, b in pairwise(shas) if a[:4] == b[:4])
    with pytest.raises(NotFound) as raised:
        look(repo).record(twins[0][:4])
    assert set(raised.value.candidates) == set(map(id_of, twins))


def test_small_commits_and_dates(repo, look):
    repo.commit("Start", {"README.md": "Hello\n"})
    small = repo.commit("Decide", {DB: PLAIN, "README.md": "Hi\n"})
    large = repo.commit("Sweep", {DB: RETRYING} | {f"f{n}": str(n) for n in range(30)})
    view = look(repo)
    [commit] = view.small_commits(DB)
    assert (commit.sha, commit.files, commit.added) == (small, ("README.md", DB), (DB,))
    assert view.small_commits() == [commit] == [view.added_in(DB)]
    assert view.last_changed(DB).timestamp() == int(repo.git("log", "-1", "--format=%ct", large))
    assert view.added_in("absent") is view.last_changed("absent") is None


def test_often_reverted_files_go_by_todays_names(repo, look):
    first = reverted_retry(repo)
    assert look(repo).often_reverted() == {}
    repo.commit("Move", {DB: None, "store.py": PLAIN})
    second = repo.revert(repo.commit("Log", {"store.py": PLAIN + "log(1)\n"}))
    [(path, records)] = look(repo).often_reverted().items()
    assert (path, [record.id for record in records]) == ("store.py", [id_of(second), id_of(first)])
