import textwrap
from datetime import UTC, datetime

import pytest

from contextgate.models import Record
from tests.history.story import DB, LOOP, PLAIN, REASON, RETRYING, id_of, ids, reverted_retry

OTHER = "def save(connection, statement):\n"
ADR = Record("ADR-0007", "decision", "accepted", "No retry", "", datetime(2020, 1, 1, tzinfo=UTC))


def strengths(found):
    return ["error" if one.strong else "warning" for one in found]


def revert_of(repo, before, after):
    repo.commit("Start", before)
    return repo.revert(repo.commit("Try it", after))


def block(name, lines):
    return "".join(f"{name}_result_{n} = compute_the_{name}(request, {n})\n" for n in range(lines))


def test_the_finding_quotes_the_revert_and_the_lines(repo, look):
    revert = reverted_retry(repo)
    [found] = look.reintroduced(repo, {DB: RETRYING})
    assert (found.record.id, found.path, found.strong) == (id_of(revert), DB, True)
    assert [line.number for line in found.lines] == [6, 9, 10]
    for part in (id_of(revert), f"{found.record.updated_at:%Y-%m-%d}", "Retry the order write", REASON):
        assert part in found.message


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({DB: RETRYING.replace("    ", "\t").replace("\n", "\r\n")}, ["error"]),
        ({DB: RETRYING.replace("range(3):", "range( 3 ):  # just in case")}, ["error"]),
        ({DB: RETRYING.replace("range(3)", "range(5)")}, ["error"]),
        ({DB: None, "lib/store.py": RETRYING}, ["error"]),
        ({"other.py": OTHER + LOOP}, ["error"]),
        ({DB: RETRYING.replace("range(3)", "range(5)").replace("0.1", "2")}, ["warning"]),
        ({DB: RETRYING.replace("attempt", "_").replace("0.1", "2")}, ["warning"]),
        ({DB: PLAIN + "time.sleep(0.1)\n"}, []),
        ({"other.py": OTHER + "    for attempt in range(3):\n        ping()\n"}, []),
        ({DB: PLAIN + textwrap.indent(LOOP, "# ")}, []),
        ({"README.md": LOOP}, []),
        ({"vendor/lib/db.py": LOOP}, []),
    ],
)
def test_ways_to_bring_the_retry_back(repo, look, files, expected):
    reverted_retry(repo)
    assert strengths(look.reintroduced(repo, files)) == expected


def test_lines_that_only_move_are_not_new(repo, look):
    repo.commit("A loop elsewhere", {"other.py": OTHER + LOOP})
    reverted_retry(repo)
    assert look.reintroduced(repo, {"other.py": OTHER, "third.py": "class A:\n" + LOOP + PLAIN * 3}) == []


@pytest.mark.parametrize(
    ("line", "path", "expected"),
    [
        ("conn.close_if_unusable_or_obsolete()", DB, ["error"]),
        ("conn.close_if_unusable_or_obsolete()", "other.py", ["warning"]),
        ("flush()", DB, ["warning"]),
        ("flush()", "other.py", []),
        ("return None", DB, []),
        ("from retrying import retry_with_backoff", DB, []),
    ],
)
def test_a_single_line(repo, look, line, path, expected):
    revert_of(repo, {DB: PLAIN}, {DB: f"{PLAIN}{line}\n"})
    assert strengths(look.reintroduced(repo, {path: f"{PLAIN}{line}\n"})) == expected


def test_a_single_line_is_known_in_a_file_that_has_moved_since(repo, look):
    line = "conn.close_if_unusable_or_obsolete()\n"
    revert_of(repo, {DB: PLAIN}, {DB: PLAIN + line})
    repo.commit("Move", {DB: None, "store.py": PLAIN})
    assert strengths(look.reintroduced(repo, {"store.py": PLAIN + line})) == ["error"]


def test_a_file_that_is_moved_and_re_indented_as_the_line_returns(repo, look):
    line = "conn.close_if_unusable_or_obsolete()\n"
    revert_of(repo, {DB: PLAIN}, {DB: PLAIN + line})
    moved = "class Store:\n" + textwrap.indent(PLAIN + line, "    ")
    assert strengths(look.reintroduced(repo, {DB: None, "store.py": moved})) == ["error"]


@pytest.mark.parametrize(
    ("lines", "path", "expected"),
    [
        ("lock()\nflush()\n", DB, ["error"]),
        ("lock()\nflush()\n", "other.py", ["warning"]),
        ("db.retry = True\ntime.sleep(1)\n", "other.py", ["error"]),
    ],
)
def test_the_whole_of_a_few_short_lines(repo, look, lines, path, expected):
    revert_of(repo, {DB: PLAIN}, {DB: PLAIN + lines})
    assert strengths(look.reintroduced(repo, {path: PLAIN + lines})) == expected


def test_the_code_counts_without_the_tests_that_went_with_it(repo, look):
    revert_of(repo, {DB: PLAIN}, {DB: RETRYING, "tests/test_db.py": block("test", 40)})
    assert strengths(look.reintroduced(repo, {DB: RETRYING})) == ["error"]


@pytest.mark.parametrize(("lines", "expected"), [(10, ["error"]), (5, ["warning"]), (1, [])])
def test_a_part_of_a_large_revert(repo, look, lines, expected):
    revert_of(repo, {DB: PLAIN}, {DB: PLAIN + block("price", 10), "big.py": block("other", 60)})
    assert strengths(look.reintroduced(repo, {DB: PLAIN + block("price", lines)})) == expected


@pytest.mark.parametrize(("lines", "expected"), [(10, ["warning"]), (5, [])])
def test_a_small_part_of_a_sweeping_revert_stops_nothing(repo, look, lines, expected):
    sweep = {f"f{n}.py": block(f"other_{n}", 5) for n in range(25)}
    revert_of(repo, {DB: PLAIN}, {DB: PLAIN + block("price", 10)} | sweep)
    assert strengths(look.reintroduced(repo, {DB: PLAIN + block("price", lines)})) == expected


@pytest.mark.parametrize(
    ("path", "line", "expected"),
    [
        ("requirements.txt", "a-package-with-a-long-name==2.0.0\n", ["warning"]),
        (".github/workflows/ci.yml", "- uses: somebody/setup-something@v2.0.0\n", ["warning"]),
        ("poetry.lock", "a-package-with-a-long-name==2.0.0\n", []),
    ],
)
def test_a_dependency_may_be_tried_again(repo, look, path, line, expected):
    revert_of(repo, {path: line.replace("2.0", "1.0")}, {path: line})
    assert strengths(look.reintroduced(repo, {path: line})) == expected


def test_a_reland_in_history_cancels_the_revert(repo, look):
    reverted_retry(repo)
    repo.commit("Retry, now that writers take a lock", {DB: RETRYING})
    repo.commit("Simplify", {DB: PLAIN})
    assert look.reintroduced(repo, {DB: RETRYING}) == []


@pytest.mark.parametrize("short", ["flush()\n", "conn.reconnect_with_backoff(attempts=3)\n"])
def test_one_line_of_two_that_returned_cancels_nothing(repo, look, short):
    long = "conn.close_if_unusable_or_obsolete()\n"
    revert_of(repo, {DB: PLAIN}, {DB: PLAIN + short + long})
    repo.commit("Flush first", {DB: short + PLAIN})
    assert strengths(look.reintroduced(repo, {DB: short + PLAIN + long})) == ["error"]


def test_a_reland_on_another_branch_cancels_nothing(repo, look):
    revert = reverted_retry(repo)
    repo.git("checkout", "--quiet", "-b", "side")
    repo.commit("Retry", {DB: RETRYING})
    assert look.reintroduced(repo, {"other.py": OTHER + LOOP}) == []
    repo.git("checkout", "--quiet", "main")
    assert ids(look.reintroduced(repo, {DB: RETRYING})) == [id_of(revert)]


def test_only_the_latest_of_a_chain_of_reverts_stands(repo, look):
    again = repo.revert(repo.revert(reverted_retry(repo)))
    assert ids(look.reintroduced(repo, {DB: RETRYING})) == [id_of(again)]


def test_undoing_a_revert_under_another_subject_is_no_revert(repo, look):
    old, new = "connection.close_without_waiting()\n", "connection.close_when_it_is_idle()\n"
    revert = revert_of(repo, {DB: old}, {DB: new})
    repo.commit(f"Close idle connections after all\n\nThis reverts commit {revert}.", {DB: new})
    assert look.reintroduced(repo, {DB: old}) == []


@pytest.mark.parametrize("is_named", [True, False])
def test_any_commit_counts_once_a_record_names_it(repo, look, is_named):
    repo.commit("Start", {DB: RETRYING})
    removal = repo.commit("Simplify", {DB: PLAIN})
    named = {removal[:8]: ADR, "deadbeef": ADR} if is_named else {}
    found = look.reintroduced(repo, {DB: RETRYING}, named)
    assert ids(found) == (["ADR-0007"] if is_named else [])
    assert all(id_of(removal) in one.message for one in found)


def test_a_named_revert_is_reported_once(repo, look):
    revert = reverted_retry(repo)
    [found] = look.reintroduced(repo, {DB: RETRYING}, {revert: ADR})
    assert found.record.id == id_of(revert)
    assert "ADR-0007" in found.message
