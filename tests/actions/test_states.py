"""The five states, and what the next call does in each."""

import pytest

from contextgate import (
    KeyConflict,
    NotApplied,
    NotFound,
    OutcomeUnknown,
    PostconditionFailed,
    PreconditionFailed,
    Timing,
    current_attempt,
)
from contextgate.actions import decisions
from tests.support.world import raising

ONCE = Timing(tries=1)


def test_done_replays_and_runs_nothing(each):
    assert each.call() == "did k"
    never = raising(AssertionError("ran on a replay"))
    assert each.call(action=never, precondition=never, postcondition=never, reconcile=never) == "did k"
    assert (each.count(), each.ledger.seen("k"), each.ledger.result("k")) == (1, True, "did k")


def test_the_claim_is_committed_before_the_action(each):
    assert each.call(action=each.state, postcondition=lambda: each.state() == "unverified") == "running"


@pytest.mark.parametrize("lock", [None, "order"])
def test_a_false_precondition_leaves_nothing_behind(each, lock):
    with pytest.raises(PreconditionFailed):
        each.call(precondition=lambda: False, lock=lock)
    assert (each.count(), each.ledger.get("k")) == (0, None)
    assert each.call("other", lock=lock) == "did other"


def test_a_false_precondition_looks_the_key_up_again(each):
    def beaten_to_it():
        each.call()
        return False

    assert each.call(precondition=beaten_to_it) == "did k"
    assert each.count() == 1


def test_unverified_is_read_again_and_not_rerun(each):
    for _ in range(2):
        with pytest.raises(PostconditionFailed):
            each.call(postcondition=lambda: False)
    assert (each.state(), each.ledger.seen("k")) == ("unverified", False)
    with pytest.raises(NotFound, match="unverified"):
        each.ledger.result("k")
    assert each.call() == "did k"
    assert (each.state(), each.count()) == ("done", 1)


def test_a_reply_without_an_effect_is_rerun_once_it_is_absent_and_settled(each):
    with pytest.raises(PostconditionFailed):
        each.call(action=lambda: "200 OK")
    with pytest.raises(PostconditionFailed, match="may still arrive"):
        each.call(reconcile=each.look)
    assert each.call(reconcile=each.look, timing=Timing(settle_s=0)) == "did k"
    assert (each.outcomes(), each.ledger.result("k")) == (["absent", "returned"], "did k")


def test_failed_starts_afresh_with_any_arguments(each):
    with pytest.raises(NotApplied):
        each.call(action=raising(NotApplied()), args={"amount": 1}, timing=ONCE)
    assert each.state() == "failed"
    assert each.call(args={"amount": 2}) == "did k"
    assert each.ledger.get("k").args == {"amount": 2}


def test_in_doubt_asks_reconcile(each):
    each.time_out(applied=True)
    assert each.state() == "in_doubt"
    for no_answer in (None, lambda: None, lambda: True, raising(OSError("down"))):
        with pytest.raises(OutcomeUnknown, match="TimeoutError: no reply"):
            each.call(reconcile=no_answer, timing=Timing(settle_s=0))
    assert each.call(reconcile=each.look) == "found k"
    assert (each.state(), each.count(), each.call()) == ("done", 1, "found k")


def test_other_arguments_conflict_in_doubt_and_when_done(each):
    each.time_out(applied=True, args={"amount": 1})
    for _ in ("in_doubt", "done"):
        with pytest.raises(KeyConflict, match=r'"amount": 1.*"amount": 2'):
            each.call(args={"amount": 2}, reconcile=each.look)
        each.call(args={"amount": 1}, reconcile=each.look)


def test_only_what_is_proven_not_applied_is_retried(each):
    seen = []

    def refused_twice():
        seen.append((current_attempt().key, current_attempt().number))
        if len(seen) < 3:
            raise ConnectionRefusedError
        return each.apply()

    assert each.call(action=refused_twice, not_applied_on=(ConnectionRefusedError,)) == "did k"
    assert seen == [("k", 1), ("k", 2), ("k", 3)]
    assert current_attempt() is None
    each.time_out("other", applied=False, not_applied_on=ConnectionRefusedError)
    assert each.outcomes("other") == ["raised"]


def test_retries_are_bounded(local):
    with pytest.raises(NotApplied):
        local.call(action=raising(NotApplied()))
    assert local.outcomes() == ["not_applied"] * 3


def test_history_is_bounded_but_keeps_what_is_in_doubt(local, monkeypatch):
    monkeypatch.setattr(decisions, "MAX_HISTORY", 3)
    local.time_out(applied=True)
    for _ in range(5):
        with pytest.raises(NotApplied):
            local.call(action=raising(NotApplied()), provider_deduplicates=True, timing=ONCE)
    assert [attempt.number for attempt in local.ledger.get("k").attempts] == [1, 4, 5, 6]


def test_the_postcondition_may_take_the_result(each):
    with pytest.raises(PostconditionFailed):
        each.call(postcondition=lambda result: result == "something else")
    assert each.call(postcondition=lambda result: result == "did k") == "did k"


def test_verify_s_outlasts_read_lag(each):
    reads = iter([False, True])
    assert each.call(postcondition=lambda: next(reads), timing=Timing(verify_s=60)) == "did k"


def test_record_marks_a_key_done_for_any_arguments(world):
    world.ledger.record("k", {"id": 7})
    world.ledger.record("k", "a second result")
    assert world.call(args={"amount": 1}) == {"id": 7}
    assert world.count() == 0
