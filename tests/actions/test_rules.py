"""The twelve rules of `contextgate.actions`. Those that need a second process are in test_crashes.py."""

import asyncio
import threading
import time
from concurrent import futures
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import pytest

from contextgate import (
    Absent,
    InProgress,
    InvalidInput,
    KeyConflict,
    Landed,
    NotApplied,
    NotFound,
    OutcomeUnknown,
    PostconditionFailed,
    ResultUnavailable,
    Timing,
    aexecute,
    current_attempt,
)
from tests.support.world import raising

SETTLED = Timing(settle_s=0, wait_s=0, tries=1)
ASSUME_DEAD = Timing(settle_s=0, assume_dead_after_s=0, tries=1)
WHO = {"by": "ops", "reason": "looked at the dashboard"}


@contextmanager
def paused_owner(world, then=None, **given):
    """An owner that is silent until the block ends. Gives its future."""
    started, resume = threading.Event(), threading.Event()

    def action():
        started.set()
        resume.wait()
        return (then or world.apply)()

    with ThreadPoolExecutor(1) as pool:
        owner = pool.submit(world.call, action=action, **{"timing": Timing(lease_s=0, tries=1)} | given)
        try:
            assert started.wait(60)
            yield owner
        finally:
            resume.set()


def test_rule_1_absent_does_not_count_until_the_attempt_has_settled(each):
    each.time_out(applied=False)
    with pytest.raises(OutcomeUnknown, match="may still arrive") as raised:
        each.call(reconcile=each.look, timing=Timing(settle_s=600))
    assert 500 < raised.value.retry_after_s <= 600
    each.pass_time(600)
    assert each.call(reconcile=each.look, timing=Timing(settle_s=600)) == "did k"
    assert each.outcomes() == ["absent", "returned"]


def test_rule_1_an_answer_from_before_it_settled_does_not_count_afterwards(world):
    def slow_look():
        answer = world.look()
        world.apply()  # the first request lands, within settle_s
        world.pass_time(601)
        return answer

    world.time_out(applied=False)
    with pytest.raises(OutcomeUnknown):
        world.call(reconcile=slow_look, timing=Timing(settle_s=600))
    assert world.count() == 1


def test_rule_2_silence_is_not_death(world):
    with paused_owner(world), pytest.raises(OutcomeUnknown, match="may still be at work"):
        world.call(reconcile=world.look, timing=SETTLED)
    assert (world.count(), world.state()) == (1, "done")


def test_rule_2_assume_dead_after_s_ends_a_silent_attempt(world):
    with paused_owner(world, then=raising(NotApplied())):
        with pytest.raises(OutcomeUnknown):
            world.call(reconcile=world.look, timing=Timing(settle_s=0, assume_dead_after_s=600))
        assert world.call(reconcile=world.look, timing=ASSUME_DEAD) == "did k"
    assert (world.count(), world.state()) == (1, "done")


def test_rule_2_a_cancelled_task_is_in_doubt_and_not_over(world):
    async def cancel():
        asyncio.current_task().cancel()
        await asyncio.sleep(60)

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(aexecute(**world.options(action=cancel, not_applied_on=Exception)))
    assert (world.state(), world.outcomes()) == ("in_doubt", ["abandoned"])
    with pytest.raises(OutcomeUnknown, match="may still be at work"):
        world.call(reconcile=world.look, timing=SETTLED)


@pytest.mark.parametrize("error", [KeyboardInterrupt, SystemExit])
def test_rule_2_an_interrupt_ends_a_blocking_action(local, error):
    with pytest.raises(error):
        local.call(action=raising(error), not_applied_on=Exception)
    with pytest.raises(OutcomeUnknown, match="may still arrive"):
        local.call(reconcile=local.look)
    assert (local.call(reconcile=local.look, timing=SETTLED), local.count()) == ("did k", 1)


def test_rule_3_settling_counts_from_the_end_and_not_from_the_claim(local):
    def slow():
        time.sleep(0.3)
        raise TimeoutError

    with pytest.raises(TimeoutError):
        local.call(action=slow)
    ended_at = local.ledger.get("k").attempts[0].ended_at.timestamp()
    with pytest.raises(OutcomeUnknown) as raised:
        local.call(reconcile=local.look, timing=Timing(settle_s=600))
    assert raised.value.retry_after_s >= 600 - (time.time() - ended_at) - 0.01


def test_rule_3_after_a_return_it_counts_from_the_end_of_the_owners_verify_s(world):
    def second_caller_then_true():
        with pytest.raises(PostconditionFailed, match="may still arrive"):
            ThreadPoolExecutor(1).submit(world.call, reconcile=world.look, timing=SETTLED).result()
        return True

    world.call(action=lambda: "queued", postcondition=second_caller_then_true, timing=Timing(verify_s=600))
    assert world.outcomes() == ["returned"]


def test_rule_5_a_claim_on_a_stale_read_loses(each):
    each.time_out(applied=False)
    each.ledger.resolve("k", "failed", attempt=1, force=True, **WHO)

    def overtaken():
        each.call()
        return True

    assert each.call(precondition=overtaken) == "did k"
    assert (each.count(), each.ledger.get("k").attempt) == (1, 2)


def test_rule_5_an_expired_lease_writes_nothing_and_the_late_owner_saves(world):
    with paused_owner(world) as owner:
        before = world.ledger.get("k")
        with pytest.raises(OutcomeUnknown):
            world.call()
        assert (before.state, world.ledger.get("k")) == ("in_doubt", before)
    assert owner.result() == world.ledger.result("k") == "did k"


def test_rule_5_a_late_owner_never_replaces_done(world):
    with paused_owner(world, then=lambda: "late") as owner:
        world.apply()
        assert world.call(reconcile=world.look) == "found k"
    assert (owner.result(), world.ledger.result("k")) == ("late", "found k")


def test_rule_5_a_late_owner_overturns_a_wrong_write_off(world):
    with paused_owner(world):
        world.ledger.resolve("k", "failed", attempt=1, force=True, **WHO)
    assert (world.call(), world.count()) == ("did k", 1)


def test_rule_5_a_late_owner_does_not_answer_for_other_arguments(world):
    with paused_owner(world, args=1):
        world.ledger.resolve("k", "failed", attempt=1, force=True, **WHO)
        world.time_out(applied=False, args=2)
    assert not world.ledger.seen("k")
    assert world.ledger.get("k").result is None


def test_rule_5_times_come_from_the_databases_clock(world, monkeypatch):
    world.time_out(applied=False)
    monkeypatch.setattr(time, "time", lambda: 4e9)
    with pytest.raises(OutcomeUnknown, match="may still arrive"):
        world.call(reconcile=world.look)


def test_rule_5_a_clock_that_is_set_forward_does_not_settle_an_attempt(each):
    each.time_out(applied=False)
    each.step_clock(60)
    with pytest.raises(OutcomeUnknown, match="may still arrive") as raised:
        each.call(reconcile=each.look)
    assert raised.value.retry_after_s > 5
    with pytest.raises(InProgress, match="may take effect for another"):
        each.ledger.resolve("k", "failed", attempt=1, **WHO)
    assert each.count() == 0


def test_rule_5_nor_does_it_make_a_silent_attempt_dead(world):
    with paused_owner(world):
        world.step_clock(6000)
        with pytest.raises(OutcomeUnknown):
            world.call(reconcile=world.look, timing=Timing(settle_s=0, assume_dead_after_s=600))
    assert world.count() == 1


def test_rule_5_after_a_reboot_only_the_databases_clock_is_left(local):
    local.time_out(applied=False)
    local.step_clock(60)
    local.ledger._database.clock.name = "another boot"
    assert local.call(reconcile=local.look) == "did k"


@pytest.mark.parametrize("provider_deduplicates", [False, True])
def test_rule_6_what_once_landed_never_reruns(each, provider_deduplicates):
    each.time_out(applied=False)
    with pytest.raises(PostconditionFailed):
        each.call(reconcile=lambda: Landed("receipt"))
    with pytest.raises(PostconditionFailed, match="but it did before"):
        each.call(reconcile=Absent, timing=ASSUME_DEAD, provider_deduplicates=provider_deduplicates)
    assert each.count() == 0


def test_rule_7_a_deduplicating_provider_is_sent_the_same_key_again(each):
    each.time_out(applied=False, provider_deduplicates=True)
    assert each.call(action=lambda: each.apply(current_attempt().key), provider_deduplicates=True) == "did k"


def test_rule_7_doubt_outlives_a_false_precondition_and_a_refusal(each):
    options = {"provider_deduplicates": True, "timing": SETTLED, "lock": "order"}
    each.time_out(applied=True, **options)
    with pytest.raises(OutcomeUnknown, match="precondition is now false"):
        each.call(precondition=lambda: False, **options)
    with pytest.raises(NotApplied):
        each.call(action=raising(NotApplied()), **options)
    assert (each.state(), each.outcomes()) == ("in_doubt", ["raised", "not_applied"])
    with pytest.raises(InProgress):
        each.call("other", lock="order")


def test_rule_7_a_stalled_resend_does_not_fail_a_postcondition_that_nobody_read(world):
    with pytest.raises(PostconditionFailed):
        world.call(action=lambda: "queued", provider_deduplicates=True)
    with paused_owner(world, then=lambda: "queued", provider_deduplicates=True):
        world.apply()
        assert world.call(reconcile=world.look) == "queued"


@dataclass(frozen=True)
class Declined(Exception):
    code: int


@pytest.mark.parametrize("error", [NotApplied("no"), ConnectionError("no"), KeyboardInterrupt(), Declined(5)])
def test_rule_8_the_actions_exception_reaches_the_caller_unchanged(local, error):
    with pytest.raises(type(error)) as raised:
        local.call(action=raising(error), timing=SETTLED)
    assert raised.value is error
    assert local.state() == ("failed" if isinstance(error, NotApplied) else "in_doubt")


@pytest.mark.parametrize("error", [TimeoutError("no reply"), futures.CancelledError(), Declined(5)])
def test_rule_8_it_does_from_a_thread_too(local, error):
    async def caught():
        try:
            await aexecute(**local.options(action=raising(error)))
        except Exception as raised:
            return raised

    assert (asyncio.run(caught()) is error, local.outcomes()) == (True, ["raised"])


def test_rule_8_even_stop_iteration_does(local):
    with pytest.raises(StopIteration):
        local.call(action=lambda: next(iter(())), not_applied_on=RuntimeError)
    with pytest.raises(RuntimeError):  # no coroutine can raise it, but it must not hang the task
        asyncio.run(aexecute(**local.options("async", action=lambda: next(iter(())))))
    assert local.state() == local.state("async") == "in_doubt"


def test_rule_8_a_checks_exception_proves_nothing(each):
    error = NotApplied()
    with pytest.raises(PostconditionFailed) as raised:
        each.call(postcondition=raising(error))
    assert (raised.value.__cause__, each.state(), each.count()) == (error, "unverified", 1)
    each.time_out("other", applied=True)
    with pytest.raises(OutcomeUnknown):
        each.call("other", reconcile=raising(NotApplied()), timing=SETTLED)


@pytest.mark.parametrize("in_a_thread", [False, True])
def test_rule_8_a_nested_calls_exception_proves_nothing(each, in_a_thread):
    def inner():
        each.call("inner", action=raising(NotApplied()), timing=SETTLED)

    def outer():
        each.apply()
        ThreadPoolExecutor(1).submit(inner).result() if in_a_thread else inner()

    with pytest.raises(NotApplied):
        each.call(action=outer)
    assert (each.state(), each.state("inner"), each.count()) == ("in_doubt", "failed", 1)


def test_rule_8_nor_does_a_nested_call_with_bad_arguments(local):
    with pytest.raises(InvalidInput):
        local.call(action=lambda: local.apply() and local.call(""), not_applied_on=ValueError)
    assert (local.state(), local.count()) == ("in_doubt", 1)


def test_rule_8_an_exception_object_may_be_raised_twice(local):
    action = raising(NotApplied())
    for _ in range(2):
        with pytest.raises(NotApplied):
            local.call(action=action, timing=SETTLED)
    assert local.state() == "failed"


def test_rule_9_a_result_that_cannot_be_saved_still_reaches_done(each):
    result = object()
    assert each.call(action=lambda: each.apply() and result) is result
    with pytest.raises(ResultUnavailable, match="type object"):
        each.call()
    assert (each.state(), each.count()) == ("done", 1)
    each.time_out("other", applied=True)
    assert each.call("other", reconcile=lambda: Landed(result)) is result


def test_rule_10_resolve_names_the_attempt_who_and_why(world):
    world.time_out(applied=True)
    with pytest.raises(KeyConflict, match="attempt 1, not 2"):
        world.ledger.resolve("k", "done", attempt=2, **WHO)
    for missing in ("by", "reason"):
        with pytest.raises(InvalidInput):
            world.ledger.resolve("k", "done", attempt=1, **WHO | {missing: " "})
    (note,) = world.ledger.resolve("k", "done", attempt=1, result={"id": 7}, **WHO).resolutions
    assert (note.attempt, note.state, note.by, note.reason) == (1, "done", *WHO.values())
    assert world.call() == {"id": 7}
    with pytest.raises(KeyConflict, match="already done"):
        world.ledger.resolve("k", "failed", attempt=1, force=True, **WHO)
    with pytest.raises(NotFound):
        world.ledger.resolve("other", "done", attempt=1, **WHO)


def test_rule_10_failed_needs_it_over_and_settled(world):
    with paused_owner(world, timing=SETTLED), pytest.raises(InProgress, match="not known to be over"):
        world.ledger.resolve("k", "failed", attempt=1, **WHO)
    world.time_out("settling", applied=False)
    with pytest.raises(InProgress, match="may take effect for another"):
        world.ledger.resolve("settling", "failed", attempt=1, **WHO)
    assert world.ledger.resolve("settling", "failed", attempt=1, force=True, **WHO).resolutions[0].forced
    world.time_out("settled", applied=False, timing=SETTLED)
    assert world.ledger.resolve("settled", "failed", attempt=1, **WHO).state == "failed"
    assert world.call("settled") == "did settled"


def test_resolving_to_done_keeps_a_saved_result(local):
    with pytest.raises(PostconditionFailed):
        local.call(postcondition=lambda: False)
    assert local.ledger.resolve("k", "done", attempt=1, **WHO).result == "did k"


async def no():
    return False


@pytest.mark.parametrize("check", [no, lambda: no()])
@pytest.mark.parametrize("name", ["precondition", "postcondition", "action"])
def test_rule_12_execute_refuses_an_awaitable(local, name, check):
    with pytest.raises(InvalidInput, match="aexecute"):
        local.call(**{name: check})
    has_run = name == "postcondition" and check is not no
    assert (local.count(), local.state() == "unverified", local.ledger.seen("k")) == (has_run, has_run, False)


async def deferred_no():
    return no()


@pytest.mark.parametrize("check", [no, lambda: no(), deferred_no])
def test_rule_12_aexecute_awaits_it(local, check):
    with pytest.raises(PostconditionFailed):
        asyncio.run(aexecute(**local.options(postcondition=check)))


def test_rule_12_gc_removes_no_key_unless_told_to_and_never_an_unresolved_one(world):
    world.call("done")
    with pytest.raises(NotApplied):
        world.call("failed", action=raising(NotApplied()), timing=SETTLED)
    with pytest.raises(PostconditionFailed):
        world.call("unverified", postcondition=lambda: False)
    world.time_out("in_doubt", applied=False)
    with paused_owner(world, timing=SETTLED):
        assert [world.ledger._collect(age) for age in (None, 600, 0)] == [0, 0, 2]
        assert [entry.state for entry in world.ledger.entries().entries] == [
            "running",
            "in_doubt",
            "unverified",
        ]
