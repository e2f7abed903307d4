"""The rules of actions/jobs.py, one at a time. test_job_model.py mixes them with crashes."""

import asyncio
import contextvars
import threading
from concurrent import futures
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from pydantic import BaseModel, SecretStr

from contextgate import (
    ApprovalPending,
    InProgress,
    InvalidInput,
    JobHalted,
    JournalError,
    KeyConflict,
    LimitExceeded,
    NotApplied,
    NotFound,
    OutcomeUnknown,
    Project,
    Timing,
    current_attempt,
    execute,
)
from contextgate.journal.upkeep import collect_garbage
from tests.support.processes import Child, die, stop
from tests.support.returns import QUICK, Returns, fail, lose_the_reply
from tests.support.shop import rule
from tests.support.world import raising, wait_until

WHO = {"by": "ann", "reason": "looked"}
UNDONE = "refund restock unstock reverse"


def refuse(write):
    raise NotApplied("declined")


@pytest.fixture
def open_shop(tmp_path):
    opened = []

    def open_(url, config="", **records):
        (tmp_path / "contextgate.toml").write_text(config)
        (tmp_path / "records").mkdir(exist_ok=True)
        for name, text in records.items():
            (tmp_path / "records" / f"{name}.md").write_text(text)
        opened.append(Project(tmp_path, url))
        return Returns(opened[-1], tmp_path / "books")

    yield open_
    for project in opened:
        project.close()


@pytest.fixture
def both(open_shop, database_url):
    return open_shop(database_url)


@pytest.fixture
def shop(open_shop, sqlite_url):
    return open_shop(sqlite_url)


def test_a_job_that_failed_pays_again_when_it_is_retried(both):
    error = ValueError("out of stock")
    with pytest.raises(ValueError, match="out of stock") as raised:
        both.take_back(then=raising(error))
    assert (raised.value, both.story(), both.state("refund:A")) == (error, UNDONE, "undone")
    assert (both.job().state, both.job().reason) == ("undone", "ValueError: out of stock")
    with pytest.raises(ValueError, match="out of stock"):
        both.take_back(then=fail)
    both.take_back()
    both.take_back()
    assert both.story() == f"{UNDONE} {UNDONE} refund restock email"
    assert (both.job().state, bool(both.project.waiting())) == ("done", False)
    sent = [key for _, _, key in both.lines()]
    assert (sent[0], len(set(sent))) == ("refund:A", len(sent))  # rule 6


def test_rule_1_a_step_that_was_only_replayed_is_not_undone(both):
    both.refund("A", 40)
    with suppress(ValueError):
        both.take_back(then=fail)
    assert both.story() == "refund restock unstock"


def test_rule_1_steps_from_an_earlier_entry_are_its_own(both):
    with suppress(KeyboardInterrupt):
        both.take_back(then=raising(KeyboardInterrupt()))
    with suppress(ValueError):
        both.take_back(then=fail)
    assert both.story() == UNDONE


@pytest.mark.parametrize(("fault", "story"), [(lose_the_reply, UNDONE), (refuse, "refund restock unstock")])
def test_rule_1_a_step_belongs_to_whoever_had_the_effect(shop, fault, story):
    shop.faults["refund"] = fault
    with suppress(TimeoutError, NotApplied):
        shop.take_back()
    shop.faults.clear()
    shop.refund("A", 40)
    with suppress(ValueError):
        shop.take_back(then=fail)
    assert shop.story() == story


def test_rule_1_a_job_that_is_done_gives_up_its_steps(shop):
    """Its caller was told that it is done. A second delivery of the request must not take that back."""
    shop.take_back()
    with suppress(ValueError):
        shop.take_back(then=fail)
    assert (shop.standing(), shop.job().state) == ((1, 1, 1), "done")


def test_rule_3_a_step_in_doubt_halts_the_job_and_a_retry_goes_on(both):
    both.faults["restock"] = lose_the_reply
    with pytest.raises(TimeoutError):
        both.take_back()
    waiting = both.project.waiting()
    assert ([key.key for key in waiting.keys], both.story()) == (["restock:A"], "refund restock")
    assert [job.reason for job in waiting.jobs] == [
        "Its step 'restock:A' is in doubt, after TimeoutError: no reply."
    ]
    both.take_back()
    assert (both.story(), bool(both.project.waiting())) == ("refund restock email", False)


def wrapped(error):
    outer = RuntimeError("try later")
    outer.__cause__ = error
    return outer


@pytest.mark.parametrize(
    "error",
    [
        ApprovalPending("Wait.", id="1"),
        InProgress("Busy."),
        OutcomeUnknown("Unknown."),
        JournalError("Down."),
        asyncio.CancelledError(),
        futures.CancelledError(),
        SystemExit(),
        wrapped(InProgress("Busy.")),
        ExceptionGroup("both", [ValueError(), InProgress("Busy.")]),
    ],
    ids=repr,
)
def test_rule_3_nothing_is_undone_for_a_pause(shop, error):
    with pytest.raises(type(error)):
        shop.take_back(then=raising(error))
    assert (shop.story(), shop.job().state) == ("refund restock", "halted")


@pytest.mark.parametrize("then", [lambda: None, fail])
def test_rule_3_a_pause_that_came_as_a_reply_halts_it_too(open_shop, sqlite_url, then):
    shop = open_shop(sqlite_url, ask=rule("true", "approve", "[restock]"))
    with shop.project.run("T-1") as run, suppress(ValueError), shop.project.job("return:A"):
        run.call("refund", {"order": "A", "amount": 40})
        pending = run.call("restock", {"order": "A"}).error
        then()
    assert (shop.story(), shop.job().state, shop.job().run_id) == ("refund", "halted", run.id)
    shop.project.approvals.grant(pending.id, by="ann")
    with suppress(ValueError):
        shop.take_back(then=fail)
    assert shop.story() == UNDONE


def test_rule_3_a_plain_execute_is_a_step_too(shop):
    def plain():
        options = {"precondition": lambda: True, "postcondition": lambda: True, "idempotency_key": "plain"}
        with suppress(TimeoutError):
            execute(raising(TimeoutError()), ledger=shop.project.ledger, **options)
        fail()

    with suppress(ValueError):
        shop.take_back(then=plain)
    assert (shop.story(), shop.job().state) == ("refund restock", "halted")


def test_a_job_is_let_go_when_the_journal_returns(shop, open_shop, sqlite_url, monkeypatch):
    def outage():
        monkeypatch.setattr(
            shop.project.ledger._database, "run", lambda *_, **__: raising(JournalError("Down."))()
        )
        fail()

    with pytest.raises(ValueError, match="out of stock"):
        shop.take_back(then=outage)
    monkeypatch.undo()
    other = open_shop(sqlite_url)
    wait_until(lambda: other.job().state == "halted")
    other.take_back()
    assert shop.story() == "refund restock email"


def test_rule_4_entering_again_finishes_the_undoing_and_starts_afresh(both):
    def crash_in_the_undo():
        both.faults["reverse"] = lambda write: write() or die()
        both.take_back(then=fail)

    assert Child(crash_in_the_undo).wait() < 0
    (job,) = both.project.waiting().jobs
    assert (job.is_undoing, "died" in job.reason, both.state("refund:A")) == (True, True, "undoing")
    with pytest.raises(InProgress, match="which is undoing it"):  # and not "it is refunded"
        both.refund("A", 40)
    both.project.ledger._collect(0)
    both.take_back()
    assert both.story() == f"{UNDONE} refund restock email"


def test_rule_5_an_undo_that_fails_halts_the_job_until_it_works(both, caplog):
    both.faults["unstock"] = refuse
    with pytest.raises(ValueError, match="out of stock"):
        both.take_back(then=fail)
    assert "The undo of 'restock:A' did not finish" in caplog.text
    with pytest.raises(JobHalted, match="declined"):
        both.take_back()
    assert (both.story(), both.state("restock:A"), both.job().state) == ("refund restock", "done", "halted")
    both.faults.clear()
    for _ in range(2):
        both.project.job("return:A").undo()
        assert (both.story(), both.job().state, len(both.job().steps)) == (UNDONE, "undone", 4)


@pytest.mark.parametrize("settled", ["the undo", "the step"])
def test_rule_5_an_undo_in_doubt_waits_for_a_person(shop, settled):
    shop.faults["unstock"] = lose_the_reply
    for _ in range(2):
        with suppress(ValueError, JobHalted):
            shop.take_back(then=fail)
    (undo,) = shop.project.waiting().keys
    assert (shop.story(), undo.key[:17], undo.job) == (
        "refund restock unstock",
        "restock:A#undo-1-",
        "return:A",
    )
    key, state = (undo.key, "done") if settled == "the undo" else ("restock:A", "undone")
    shop.project.ledger.resolve(key, state, attempt=1, **WHO)
    shop.take_back()
    assert shop.story() == f"{UNDONE} refund restock email"


def test_rule_5_no_limit_tool_list_or_scope_stops_an_undo(open_shop, sqlite_url):
    names = '["refund", "restock", "email"]'
    shop = open_shop(
        sqlite_url, f"[roles.clerk]\ntools = {names}\nwrite = {names}\nlimits = {{calls_per_run = 2}}"
    )
    with pytest.raises(LimitExceeded), shop.project.run("T-1", role="clerk") as run:
        shop.take_back()
    calls = shop.project._workspace.log.find(run_id=run.id, kinds=["call"], outcome="ok", oldest_first=True)
    assert [call.body["tool"] for call in calls] == ["refund", "restock", "undo_restock", "reverse"]


def test_rule_5_an_undo_that_is_an_action_meets_its_rules(open_shop, sqlite_url):
    shop = open_shop(sqlite_url, ask=rule("args.amount > 10", "approve", "[reverse]"))
    with suppress(ValueError):
        shop.take_back(then=fail)
    (approval,) = shop.project.waiting().approvals
    assert (shop.story(), shop.state("refund:A")) == ("refund restock unstock", "done")
    shop.project.approvals.grant(approval.id, by="ann")
    shop.project.job("return:A").undo()
    assert shop.story() == UNDONE


def test_rule_5_an_action_that_an_undo_calls_is_not_replayed_by_the_next_undo(shop):
    @shop.project.action(key="book:{order}", undo=lambda order: shop.email(order))
    def book(order: str) -> None: ...

    for _ in range(2):
        with suppress(ValueError), shop.project.job("trip"):
            book("A")
            fail()
    assert shop.story() == "email email"


@pytest.mark.parametrize(("undo", "story"), [(None, "refund"), (lambda: None, "refund reverse")])
def test_rule_7_a_step_with_no_undo_stays_done_with_what_it_called(shop, undo, story):
    @shop.project.action(key="outer:{order}", undo=undo)
    def outer(order: str) -> None:
        shop.refund(order, 40)

    with suppress(ValueError), shop.project.job("return:A"):
        outer("A")
        fail()
    assert (shop.story(), shop.state("outer:A")) == (story, "undone" if undo else "done")


def test_rule_7_one_caller_at_a_time_is_inside(both):
    inside, lock = [], threading.Lock()

    def visit():
        inside.append(lock.acquire(blocking=False))
        both.email("A")
        lock.release()

    with futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: both.take_back(then=visit, timing=Timing(wait_s=120)), range(4)))
    assert (inside, both.story()) == ([True] * 4, "refund restock email")


def test_rule_7_a_job_does_not_wait_for_itself(shop):
    with pytest.raises(InProgress, match="the block that this call is in"):
        shop.take_back(then=lambda: shop.take_back(timing=Timing(wait_s=600)))


def test_rule_7_a_holder_that_was_given_up_for_dead_takes_no_more_steps(both):
    def paused():
        with pytest.raises(InProgress, match="taken over"):
            both.take_back(then=stop)

    with Child(paused) as worker:
        worker.wait_until_stopped()
        with pytest.raises(InProgress, match=f"process {worker.pid}"):
            both.take_back()
        with suppress(ValueError):
            both.take_back(then=fail, timing=Timing(assume_dead_after_s=0))
        worker.resume()
        assert worker.wait() == 0
    assert (both.story(), both.job().state) == (UNDONE, "undone")


def test_a_silent_holder_is_listed_after_its_lease(shop):
    def look():
        assert "has gone silent" in shop.project.waiting().jobs[0].reason

    shop.take_back(then=look, timing=Timing(lease_s=0))
    shop.take_back("B", then=lambda: shop.project.waiting() and fail())


def test_a_job_that_is_left_in_another_context_is_let_go_with_a_warning(shop, caplog):
    job = shop.project.job("return:A")
    contextvars.copy_context().run(job.__enter__)
    job.__exit__(None, None, None)
    assert (job.status().state, "may have missed steps" in caplog.text) == ("done", True)


def test_an_inner_job_that_halts_halts_the_outer(shop):
    shop.faults["email"] = lose_the_reply

    def inner():
        with shop.project.job("inner"):
            shop.email("A")

    with pytest.raises(TimeoutError):
        shop.take_back(then=inner)
    assert (shop.story(), shop.job().state) == ("refund restock email", "halted")


def test_async_steps_that_are_still_at_work_are_waited_for_and_later_ones_refused(shop):
    done = []

    async def cancel(seat):
        done.remove(seat)

    @shop.project.action(key="seat:{seat}", undo=cancel)
    async def book(seat: int) -> None:
        started.set()
        await asyncio.sleep(0.05)
        done.append(seat)

    async def trip():
        async def too_late():
            await left.wait()
            await book(2)

        with suppress(ValueError):
            async with shop.project.job("trip"):
                tasks = [asyncio.create_task(book(1)), asyncio.create_task(too_late())]
                await started.wait()
                fail()
        left.set()
        with pytest.raises(InvalidInput, match="async with"), shop.project.job("other"):
            await book(3)
        return await asyncio.gather(*tasks, return_exceptions=True)

    started, left = asyncio.Event(), asyncio.Event()
    first, second = asyncio.run(trip())
    assert (first, type(second), done, shop.state("seat:1")) == (None, JobHalted, [], "undone")


class Line(BaseModel):
    price: Decimal
    at: datetime


def test_after_a_crash_an_undo_gets_the_steps_own_values(shop):
    line, got = Line(price=Decimal("10.50"), at=datetime(2026, 1, 2, tzinfo=UTC)), []

    def undo(line, note, account, client, result):
        got.append((line, note, account, client, result))

    @shop.project.action(key="bill:{account}", fingerprint=["line"], inject=["account", "client"], undo=undo)
    def bill(line: Line, note: bytes, account: str, client: object) -> Line:
        return line

    with suppress(SystemExit), shop.project.job("billing"):
        bill(line, b"\xff", account="acme", client="a connection")
        raise SystemExit
    with pytest.raises(JobHalted, match="`client` of `bill` was not kept"):
        shop.project.job("billing").undo()
    shop.project.job("billing", inject={"client": "another", "account": "not acme"}).undo()
    assert got == [(line, b"\xff", "acme", "another", line)]


def test_a_secret_reaches_an_undo_only_from_memory(shop, tmp_path):
    got = []

    @shop.project.action(key="login:{user}", undo=lambda card, password: got.append((card, password)))
    def login(user: str, card: SecretStr, password: str) -> None: ...

    def enter(user, error):
        with suppress(type(error)), shop.project.job(user):
            login(user, SecretStr("4242-4242"), "hunter2-hunter2")
            raise error

    enter("ann", SystemExit())
    with pytest.raises(JobHalted, match="`card` of `login` was not kept"):
        shop.project.job("ann").undo()
    enter("bob", SystemExit())
    enter("bob", ValueError())
    assert got == [(SecretStr("4242-4242"), "hunter2-hunter2")]
    stored = b"".join(file.read_bytes() for file in tmp_path.glob("journal.db*") if file.is_file())
    assert (b"login:ann" in stored, b"4242-4242" in stored, b"hunter2" in stored) == (True, False, False)


def test_a_process_that_lacks_the_action_halts_and_skips_nothing(shop, tmp_path, sqlite_url):
    with suppress(SystemExit):
        shop.take_back(then=raising(SystemExit()))
    with Project(tmp_path, sqlite_url) as bare, pytest.raises(JobHalted, match="defines no action `restock`"):
        bare.job("return:A").undo()


def test_a_person_can_keep_a_halted_job_as_it_stands(shop, cli, tmp_path, sqlite_url, monkeypatch):
    monkeypatch.setenv("CONTEXTGATE_DATABASE_URL", sqlite_url)
    shop.faults["restock"] = lose_the_reply
    with suppress(TimeoutError):
        shop.take_back()
    assert [part.split()[0] for part in cli(tmp_path, "waiting").out.strip().split("\n\n")] == ["key", "job"]
    assert "in_doubt  restock:A" in cli(tmp_path, "jobs", "show", "return:A").out
    assert "Settle it first" in cli(tmp_path, "jobs", "keep", "return:A", "--reason", "Fine").err
    shop.project.recover()
    kept = cli(tmp_path, "jobs", "keep", "return:A", "--reason", "Fine", "--by", "ann", "--json").json
    assert (kept["state"], kept["reason"]) == ("done", "Kept as it stood by ann: Fine")
    assert cli(tmp_path, "waiting", "--json").json == {"approvals": [], "keys": [], "jobs": []}
    assert "return:A" in cli(tmp_path, "jobs", "list", "--state", "done").out
    with pytest.raises(InvalidInput, match="is done"):
        shop.project.job("return:A").undo()
    assert (
        shop.job().state,
        cli(tmp_path, "db", "gc", "--older-than", 0, "--json").json["removed"]["jobs"],
    ) == ("done", 1)


def test_a_key_reversed_by_hand_runs_again_and_a_slow_check_does_not_bring_it_back(world):
    def reversed_meanwhile():
        world.ledger.resolve("k", "done", attempt=1, **WHO)
        world.ledger.resolve("k", "undone", attempt=1, **WHO)
        return True

    world.call(postcondition=reversed_meanwhile)
    assert (world.state(), world.ledger.seen("k"), world.outcomes()) == ("undone", False, ["undone"])
    assert world.call(action=lambda: current_attempt().key, args="others").startswith("k~")
    world.time_out("other", applied=True)
    with pytest.raises(KeyConflict, match="only what is done"):
        world.ledger.resolve("other", "undone", attempt=1, **WHO)


def test_mistakes_are_refused_at_once(shop):
    with pytest.raises(InvalidInput, match=r"The undo of `pay`.*ordr"):
        shop.project.action(key="pay:{order}", name="pay", undo=lambda ordr: None)(lambda order: None)
    for options in ({"name": ""}, {"name": 7}, {"name": "a", "timing": 5}, {"name": "a", "inject": ["b"]}):
        with pytest.raises(InvalidInput):
            shop.project.job(**options)
    with pytest.raises(NotFound):
        shop.project.job("never entered", timing=QUICK).undo()


@pytest.mark.parametrize("ending", ["failure", "request"])
def test_a_done_job_is_not_called_undone_after_a_second_delivery_halted(open_shop, tmp_path, ending):
    shop = open_shop(f"sqlite:///{tmp_path}/journal.db")
    shop.take_back()
    with pytest.raises(KeyboardInterrupt):
        shop.take_back(then=raising(KeyboardInterrupt()))
    assert shop.job().state == "halted"
    if ending == "failure":
        with pytest.raises(ValueError, match="out of stock"):
            shop.take_back(then=fail)
    else:
        with pytest.raises(InvalidInput, match="is done"):
            shop.project.job("return:A").undo()
    assert (shop.story(), shop.job().state) == ("refund restock email", "done")


def collect_all(project):
    return collect_garbage(project._workspace.database, project.ledger._collect, 0, 0)


def test_gc_never_lets_an_undone_key_give_its_provider_the_same_key_again(both):
    with suppress(ValueError):
        both.take_back(then=fail)
    collect_all(both.project)
    both.faults["refund"] = refuse
    with suppress(NotApplied):
        both.take_back()
    collect_all(both.project)
    both.faults.clear()
    both.take_back()
    sent = [key for effect, _, key in both.lines() if effect == "refund"]
    assert len(set(sent)) == len(sent) == 2


def test_gc_keeps_the_runs_that_something_waits_to_resume(open_shop, database_url):
    roles = '[roles.clerk]\ntools = ["*"]\nwrite = ["*"]\nspawns = ["clerk"]'
    shop = open_shop(database_url, roles, ask=rule("true", "approve", "[email]"))
    project = shop.project
    with project.run("asks", "clerk", tenant="acme") as parent, parent.spawn("clerk") as asks:
        assert asks.call("email", {"order": "A"}).error.code == "approval_pending"
    with project.run("halts") as halts, suppress(InProgress), project.job("return:B"):
        raise InProgress("Later.")
    shop.faults["refund"] = lose_the_reply
    with project.run("doubts") as doubts, suppress(TimeoutError):
        shop.refund("C", 40)
    with project.run("ends"):
        shop.restock("D")
    assert collect_all(project)["runs"] == 1
    assert [project.resume(run.id).task_id for run in (asks, halts, doubts)] == ["asks", "halts", "doubts"]


def test_a_read_that_awaits_approval_halts_the_job_whatever_else_that_tool_reads(open_shop, sqlite_url):
    shop = open_shop(sqlite_url, ask=rule("args.page == 1", "approve", "[look]"))
    project = shop.project

    @project.tool
    def look(page: int) -> int:
        return page

    with project.run("T-1") as run:
        with project.job("return:A"):
            assert [run.call("look", {"page": page}).ok for page in (1, 2)] == [False, True]
        assert shop.job().state == "halted"
        with project.job("return:A"):
            project.approvals.grant(run.call("look", {"page": 1}).error.id, by="ann")
            assert run.call("look", {"page": 1}).ok
    assert shop.job().state == "done"
