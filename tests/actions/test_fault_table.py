"""The five faults that make other tools act twice. Each must leave exactly one effect."""

import signal
import time

import pytest

from contextgate import OutcomeUnknown, Timing
from tests.support.processes import Child, all_at_once, die, stop

KEYS = [f"k{number}" for number in range(20)]


def assert_each_happened_once(world, keys):
    assert [(world.count(key), world.state(key)) for key in keys] == [(1, "done")] * len(keys)


def test_eight_processes_race(world):
    def racer(_):
        for key in KEYS:
            assert (
                world.call(key, action=lambda key=key: time.sleep(0.002) or world.apply(key)) == f"did {key}"
            )

    assert all_at_once(8, racer) == [0] * 8
    assert_each_happened_once(world, KEYS)


def test_killed_after_the_effect(world):
    assert Child(lambda: world.call(action=lambda: world.apply() and die())).wait() == -signal.SIGKILL
    assert world.state() == "in_doubt"
    assert world.call(reconcile=world.look) == "found k"
    assert_each_happened_once(world, ["k"])


def test_timeout_after_the_effect(world):
    world.time_out(applied=True)
    assert world.call(reconcile=world.look) == "found k"
    assert_each_happened_once(world, ["k"])


def test_worker_paused_past_its_lease(world):
    timing = Timing(lease_s=0.05, settle_s=0)
    with Child(lambda: world.call(action=lambda: stop() or world.apply(), timing=timing)) as worker:
        worker.wait_until_stopped()
        with pytest.raises(OutcomeUnknown):
            world.call(reconcile=world.look, timing=timing)
        worker.resume()
        assert worker.wait() == 0
    assert world.call() == "did k"
    assert_each_happened_once(world, ["k"])


def test_request_lands_after_the_retry(world):
    world.time_out(applied=False)
    with pytest.raises(OutcomeUnknown):
        world.call(reconcile=world.look)
    world.apply()
    assert world.call(reconcile=world.look) == "found k"
    assert_each_happened_once(world, ["k"])
