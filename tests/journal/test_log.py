from datetime import UTC, datetime, timedelta

import pytest

from contextgate import NotFound
from contextgate.journal.log import Log


@pytest.fixture
def log(database):
    return Log(database)


def ids(entries):
    return "".join(entry.id for entry in entries)


def test_an_entry_comes_back_without_its_secrets(log):
    entry = log.get(log.append("packet", {"text": "a\0\ud800", "password": "x"}, task_id="T-1", outcome="ok"))
    assert entry.body == {"text": "a\0\ud800", "password": "[redacted]"}
    assert (entry.kind, entry.task_id, entry.outcome) == ("packet", "T-1", "ok")
    assert abs(entry.at - datetime.now(UTC)) < timedelta(minutes=5)


def test_an_id_may_be_shortened_while_it_is_unambiguous(log):
    for name in ("ab", "abc1", "abc2", "d-1", "ez9"):
        log.append("packet", {}, id=name)
    assert [log.get(prefix).id for prefix in ("ab", "abc2", "d", "e")] == ["ab", "abc2", "d-1", "ez9"]
    with pytest.raises(NotFound) as raised:
        log.get("abc")
    assert raised.value.candidates == ("abc1", "abc2")
    for missing in ("", "%", "_", "D", "\0"):
        with pytest.raises(NotFound):
            log.get(missing)


def test_filters_and_pages(log):
    log.append("packet", {}, id="a", task_id="T", paths=["src/a_b/x.py"], records=["ADR-1"])
    log.append("verdict", {}, id="b", outcome="rejected", paths=["src/aXb/x.py", "SRC/a_b/y.py"])
    log.append("packet", {}, id="c", run_id="r")
    now = datetime.now(UTC)
    for expected, filters in [
        ("cba", {}),
        ("ca", {"kinds": ["packet"]}),
        ("a", {"task_id": "T"}),
        ("c", {"run_id": "r"}),
        ("b", {"outcome": "rejected"}),
        ("a", {"record": "ADR-1"}),
        ("ba", {"path": "src/"}),
        ("a", {"path": "src/a_b/"}),
        ("", {"path": "src"}),
        ("", {"since": now}),
        ("cb", {"until": now, "limit": 2}),
        ("a", {"after": log.get("b").seq}),
        ("c", {"after": log.get("b").seq, "oldest_first": True}),
    ]:
        assert ids(log.find(**filters)) == expected, filters


def test_time_filters_hold_when_clocks_disagree(log, monkeypatch):
    for name, at in zip("abcde", (30, 10, 40, 20, 50), strict=True):
        with monkeypatch.context() as patch:
            patch.setattr("time.time", lambda at=at: at)
            log.append("packet", {"text": "long"}, id=name)
    since, until = (datetime.fromtimestamp(at, UTC) for at in (20, 40))
    assert [ids(log.find(since=since)), ids(log.find(until=until))] == ["edca", "dba"]
    found = log.find(since=since, until=until, bodies=False)
    assert [(entry.id, entry.body) for entry in found] == [("d", {}), ("a", {})]


def test_long_and_awkward_labels_can_be_stored_and_found(log):
    wide = "".join(chr(0x20000 + 37 * number) for number in range(2000))
    for label in (wide, "a\0b", "\ud800"):
        entry = log.append("packet", {}, task_id=label, run_id=label, summary=label, paths=[label])
        assert ids(log.find(task_id=label, run_id=label, path=label)) == entry


def test_prune_removes_only_older_entries_with_their_subjects(log, database):
    for _ in range(5):
        log.append("packet", {}, paths=["old.py"])
    cut = datetime.now(UTC)
    log.append("packet", {}, id="new", paths=["new.py"])
    assert (log.prune(cut, batch=2), ids(log.find())) == (5, "new")
    with database.read() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM contextgate_log_subjects").scalar() == 1
