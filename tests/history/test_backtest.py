import pytest

from tests.history.story import DB, PLAIN, RETRYING, clone, id_of, reverted_retry


def caught(outcome):
    return [(row["commit"], row["record"], row["severity"]) for row in outcome.json["commits"]]


def test_it_lists_the_commit_that_brought_the_code_back(repo, cli):
    revert = reverted_retry(repo)
    again = repo.commit("Fix a flaky test \x1b[2J", {DB: RETRYING})
    outcome = cli(repo, "backtest", "--json")
    assert (outcome.status, caught(outcome)) == (1, [(again, id_of(revert), "error")])
    assert outcome.json["commits"][0]["subject"] == "Fix a flaky test \x1b[2J"
    shown = cli(repo, "backtest").out
    assert again[:12] in shown
    assert "\x1b" not in shown
    assert shown.endswith("Commits checked: 4. Stopped: 1. Warned about: 0.\n")


def test_a_reland_cancels_the_revert_also_from_outside_the_range(repo, cli):
    reverted_retry(repo)
    first = repo.commit("Retry", {DB: RETRYING})
    repo.commit("Simplify", {DB: PLAIN})
    repo.commit("Retry once more", {DB: RETRYING})
    assert [row[0] for row in caught(cli(repo, "backtest", "--json"))] == [first]
    outcome = cli(repo, "backtest", f"{first}..HEAD", "--json")
    assert (outcome.status, outcome.json) == (0, {"commits": [], "checked": 2})


def test_each_branch_is_held_against_its_own_past(repo, cli):
    revert = reverted_retry(repo)
    relands = set()
    for branch, start in {"a": revert, "b": revert, "before": f"{revert}~2"}.items():
        repo.git("checkout", "--quiet", "-b", branch, start)
        relands.add(repo.commit(f"Retry on {branch}", {DB: RETRYING}))
    relands.remove(repo.git("rev-parse", "before"))
    assert {row[0] for row in caught(cli(repo, "backtest", "a...b", "before", "--json"))} == relands
    repo.git("merge", "--quiet", "--no-edit", "a", "b")
    assert {row[0] for row in caught(cli(repo, "backtest", "--json"))} == relands


def test_an_empty_repository_has_nothing_to_report(repo, cli):
    outcome = cli(repo, "backtest", "--json")
    assert (outcome.status, outcome.json["commits"]) == (0, [])


def test_a_shallow_clone_is_told_what_it_lacks(repo, cli):
    reverted_retry(repo)
    assert "git fetch --unshallow" in cli(clone(repo, "--depth=1"), "backtest").err


@pytest.mark.parametrize("revision", ["nowhere", "HEAD..nowhere", DB, "--output=x"])
def test_a_bad_range_is_named(repo, cli, revision):
    reverted_retry(repo)
    outcome = cli(repo, "backtest", "--", revision)
    assert outcome.status == 2
    assert revision in outcome.err
    assert not (repo.root / "x").exists()


def test_outside_git_it_cannot_tell(tmp_path, cli):
    outcome = cli(tmp_path, "backtest")
    assert (outcome.status, "not in a git repository" in outcome.err) == (2, True)
