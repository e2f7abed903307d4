"""The test kit passes a sound action or job, and names the fault that breaks an unsound one."""

import asyncio
import uuid
from contextlib import suppress

import pytest

from contextgate import Absent, InvalidInput, Landed, Ledger, OutcomeUnknown, Project, Timing, execute
from contextgate.testing import acheck_faults, check_faults, fake_journal
from tests.support.returns import Returns, fail
from tests.support.world import World


@pytest.fixture
def project(tmp_path):
    with Project(tmp_path) as opened:
        yield opened


def check(project, orders="A", expected=1, **options):
    paid = []
    sound = {"key": "pay:{order}", "reconcile": lambda order: Landed() if order in paid else Absent()}

    @project.action(**sound | options)
    def pay(order: str) -> None:
        paid.append(order)

    def call():
        for order in orders:
            pay(order)

    return check_faults(project, call, effects=lambda: len(paid), reset=paid.clear, expected=expected)


def test_a_sound_action_survives_every_fault_and_touches_no_real_journal(project, tmp_path):
    trials = check(project)
    assert ({trial.outcome for trial in trials}, len({trial.fault for trial in trials})) == ({"right"}, 8)
    assert not list(tmp_path.rglob("journal.db*"))
    assert project.ledger.get("pay:A") is None


@pytest.mark.parametrize(
    ("mistake", "named", "not_named"),
    [
        ({"key": lambda order: f"pay:{uuid.uuid4()}"}, "a repeated call, an effect was doubled", "was lost"),
        ({"reconcile": Absent}, "a lost reply at pay:A, an effect was doubled: 2", "a lost request"),
        (
            {"reconcile": lambda: Landed()},
            "a crash before the effect at pay:A, an effect was lost: 0",
            "after",
        ),
        ({"timing": Timing(settle_s=5)}, "a late request at pay:A, an effect was doubled", "a lost reply"),
        ({"not_applied_on": OSError}, "a lost reply at pay:A, an effect was doubled", "a crash"),
        ({"provider_deduplicates": True, "reconcile": None}, "a crash after the effect at pay:A", "before"),
        (
            {"timing": Timing(assume_dead_after_s=0, settle_s=0)},
            "a race at pay:A, an effect was doubled",
            "a crash",
        ),
    ],
)
def test_it_names_the_fault_that_finds_a_mistake(project, mistake, named, not_named):
    with pytest.raises(AssertionError, match=named) as raised:
        check(project, **mistake)
    assert not_named not in str(raised.value)


@pytest.mark.parametrize(
    ("mistake", "suspect"),
    [
        ({"key": lambda order: f"pay:{uuid.uuid4()}"}, "a key that changes"),
        ({"reconcile": Absent}, "a `reconcile` that misses"),
        ({"reconcile": lambda: Landed()}, "a `reconcile` that sees"),
        ({"timing": Timing(settle_s=5)}, "a `settle_s`"),
    ],
)
def test_it_says_what_to_look_for(project, mistake, suspect):
    with pytest.raises(AssertionError, match=f"Look for {suspect}"):
        check(project, **mistake)


def test_a_result_that_cannot_be_replayed_is_not_right(project):
    paid = []

    @project.action(key="pay:{order}", reconcile=lambda: Landed() if paid else Absent())
    def pay(order: str) -> str:
        paid.append(order)
        return "Paid."

    trials = check_faults(project, lambda: pay("A"), effects=lambda: len(paid), reset=paid.clear)
    outcomes = {trial.fault: trial.outcome for trial in trials}
    assert (outcomes["a lost reply"], outcomes["a lost request"]) == ("held", "right")


def test_it_catches_a_key_that_two_effects_share(project):
    with pytest.raises(AssertionError, match="With no fault, an effect was lost: 1"):
        check(project, "AB", expected=2, key=lambda order: "pay", fingerprint=[])


def test_an_action_with_no_reconcile_is_held_and_never_doubled(project):
    right = {trial.fault for trial in check(project, reconcile=None) if trial.outcome == "right"}
    assert right == {"no fault", "a repeated call", "a race"}


def check_job(shop, then, expected):
    def effects():
        return dict(zip(("refund", "restock", "email"), shop.standing(), strict=True))

    options = {"effects": effects, "reset": lambda: shop._books.write_text(""), "expected": expected}
    return check_faults(shop.project, lambda: shop.take_back(then=then), **options)


def test_a_job_and_its_undos_are_driven_through_each_fault(project, tmp_path):
    shop = Returns(project, tmp_path / "books", Timing())
    assert {trial.outcome for trial in check_job(shop, lambda: None, 1)} == {"right"}
    trials = check_job(shop, fail, 0)
    assert {trial.step for trial in trials if trial.outcome == "held"} == {"undo of restock:A"}
    assert "undo of refund:A" in {trial.step for trial in trials}


def test_it_catches_a_reconcile_that_mistakes_an_undone_effect_for_the_new_one(project):
    books = []

    @project.action(
        key="pay:{order}",
        undo=lambda: books.append(-1),
        reconcile=lambda: Landed() if 1 in books else Absent(),
    )
    def pay(order: str) -> None:
        books.append(1)

    def fails_the_first_time():
        for fails in (not books, False):
            with suppress(ValueError), project.job("order"):
                pay("A")
                assert not fails or fail()

    with pytest.raises(AssertionError, match="a lost request at pay:A, an effect was lost: 0"):
        check_faults(project, fails_the_first_time, effects=lambda: sum(books), reset=books.clear)


@pytest.mark.parametrize("loop", ["the test's", "one for each call"])
def test_async_actions(project, loop):
    paid = []

    @project.action(
        key="pay:{order}", reconcile=lambda: Landed() if paid else Absent(), timing=Timing(settle_s=20)
    )
    async def pay(order: str) -> None:
        await asyncio.sleep(0)
        paid.append(order)

    def check(late_s):
        options = {"effects": lambda: len(paid), "reset": paid.clear, "late_s": late_s}
        if loop == "the test's":
            return asyncio.run(acheck_faults(project, lambda: pay("A"), **options))
        return check_faults(project, lambda: asyncio.run(pay("A")), **options)

    assert {trial.outcome for trial in check(19)} == {"right"}
    with pytest.raises(AssertionError, match="a late request"):
        check(21)
    with pytest.raises(InvalidInput, match="acheck_faults"):
        check_faults(project, lambda: pay("A"), effects=lambda: 0, reset=paid.clear)


def test_plain_execute_and_a_call_that_runs_nothing():
    paid = []
    with Ledger("sqlite://") as ledger:
        options = {
            "precondition": lambda: True,
            "postcondition": lambda: True,
            "idempotency_key": "k",
            "ledger": ledger,
        }
        counting = {"effects": lambda: len(paid), "reset": paid.clear}
        with pytest.raises(AssertionError, match="doubled"):
            check_faults(
                ledger, lambda: execute(lambda: paid.append(1), reconcile=Absent, **options), **counting
            )
        with pytest.raises(InvalidInput, match="ran no action"):
            check_faults(ledger, lambda: None, **counting)


def test_the_fake_clock_moves_settling_without_waiting(project, tmp_path):
    world = World(tmp_path / "effects", project.ledger)
    world.call("real")
    with fake_journal(project) as clock:
        world.time_out(applied=False)
        with pytest.raises(OutcomeUnknown) as raised:
            world.call(reconcile=world.look)
        clock.advance(raised.value.retry_after_s)
        assert (world.call(reconcile=world.look), world.state("real")) == ("did k", None)
    assert (world.state("real"), world.state()) == ("done", None)


def test_a_tenants_actions_and_jobs_can_be_checked(project, tmp_path):
    shop = Returns(project, tmp_path / "books", Timing())
    shop.project = project.for_tenant("acme")
    trials = check_job(shop, fail, 0)
    assert {trial.step for trial in trials if trial.outcome == "held"} == {"undo of restock:A"}
