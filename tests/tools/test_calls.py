import asyncio
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import pytest
from pydantic import SecretStr

from contextgate import (
    Absent,
    InvalidCall,
    InvalidInput,
    KeyConflict,
    Landed,
    NotApplied,
    NotPermitted,
    PreconditionFailed,
    Project,
    RuleViolation,
    StaleState,
)
from tests.support.shop import QUICK, Refund, rule

REFUND = {"order_id": "o1", "amount": 5}


def test_a_write_runs_once_and_replays_as_its_own_type(shop, call):
    with shop.project.run("T") as run:
        first, second = call(run, "refund", REFUND), call(run, "refund", json.dumps(REFUND))
        other = call(run, "refund", REFUND | {"amount": 6})
    assert (first.ok, first.replayed, second.ok, second.replayed) == (True, False, True, True)
    assert first.value == second.value == shop.refund("o1", 5) == Refund("o1", 5)
    assert json.loads(first.text) == json.loads(second.text) == REFUND
    assert isinstance(other.error, KeyConflict)
    assert shop.paid == [("o1", 5)]


def test_a_tools_exception_is_returned_by_call_and_raised_by_the_function(shop, call):
    with shop.project.run("T") as run:
        reply = call(run, "get_order", {"order_id": "x"})
        with pytest.raises(LookupError, match="no order x"):
            shop.get_order("x")
    assert not reply.ok
    assert reply.text.startswith("error[tool_error]: LookupError: no order x")


def test_a_lost_reply_is_in_doubt_until_reconciled(shop, call):
    sent = []

    @shop.project.action(
        key="send:{to}", reconcile=lambda to: Landed("sent") if sent else Absent(), timing=QUICK
    )
    def send(to: str) -> str:
        sent.append(to)
        raise ConnectionError("reset")

    with shop.project.run("T") as run:
        lost, found = call(run, "send", {"to": "a"}), call(run, "send", {"to": "a"})
    assert lost.text.startswith("error[outcome_unknown]: ConnectionError: reset")
    assert isinstance(lost.error, ConnectionError)
    assert (found.value, sent) == ("sent", ["a"])
    assert shop.timeline(run, "call")[0].outcome == "in_doubt"


@pytest.mark.parametrize("options", [{}, {"reconcile": Absent}, {"provider_deduplicates": True}])
def test_the_model_is_told_to_call_again_only_if_that_can_settle_it(shop, call, options):
    @shop.project.action(key="send:{to}", **options)
    def send(to: str) -> str:
        raise ConnectionError("reset")

    assert ("same call again" in call(shop.project.run("T"), "send", {"to": "a"}).text) == bool(options)


@pytest.mark.parametrize("postcondition", [None, lambda to: True])
@pytest.mark.parametrize("recovers", [False, True])
def test_a_landed_result_of_the_wrong_type_still_settles_the_key(shop, call, postcondition, recovers):
    @shop.project.action(key="send:{to}", reconcile=lambda: Landed(), postcondition=postcondition)
    def send(to: str) -> str:
        raise ConnectionError("reset")

    with shop.project.run("T") as run:
        call(run, "send", {"to": "a"})
        if recovers:
            assert [each.state for each in shop.project.recover()] == ["done"]
        assert call(run, "send", {"to": "a"}).error.code == "result_unavailable"
    assert shop.project.ledger.seen("send:a")


def test_a_refusal_inside_an_action_does_not_pass_for_the_actions_own(shop, call):
    @shop.project.action(key="close:{order_id}", timing=QUICK)
    def close(order_id: str):
        shop.paid.append("a fee")
        shop.refund(order_id, "all")

    assert call(shop.project.run("T"), "close", {"order_id": "o1"}).text.startswith("error[outcome_unknown]")


def test_what_is_proven_not_applied_is_a_plain_failure(shop, call):
    @shop.project.action(key="send:{to}", timing=QUICK)
    def send(to: str):
        raise NotApplied("The mailbox is full.")

    with shop.project.run("T") as run:
        assert call(run, "send", {"to": "a"}).text.startswith("error[not_applied]")
    assert [each.outcome for each in shop.timeline(run, "call")] == ["failed"]


def test_async_tools_and_checks_are_awaited(shop):
    async def never(to):
        return False

    @shop.project.action(key="send:{to}", precondition=never)
    async def send(to: str): ...

    @shop.project.tool
    async def ping() -> str:
        return "pong"

    async def main():
        async with shop.project.run("T") as run, run.turn():
            assert await ping() == (await run.acall("ping")).value == "pong"
            assert isinstance((await run.acall("send", {"to": "a"})).error, PreconditionFailed)
            assert "async" in run.call("ping").text

    asyncio.run(main())


@pytest.fixture
def migrations(shop):
    shop.version, shop.applied = 14, []
    shop.state = {"schema": lambda: shop.version}

    @shop.project.action(key="migrate:{table}", depends_on=["schema"], lock="schema")
    def migrate(table: str):
        shop.applied.append(table)

    return shop


def test_a_plan_made_on_old_state_stops(migrations, call):
    shop = migrations
    with shop.project.run("T") as run:
        assert "no packet has shown it" in call(run, "migrate", {"table": "a"}).text
        run.packet(state=shop.state)
        assert call(run, "migrate", {"table": "a"}).ok
        shop.version = 15
        stale = call(run, "migrate", {"table": "b"})
        assert isinstance(stale.error, StaleState)
        assert "was 14 in the packet and is now 15" in stale.text
        assert shop.timeline(run, "call")[-1].body["error"]["details"] == {"name": "schema"}
        assert call(run, "migrate", {"table": "a"}).replayed
        run.packet(state=shop.state)
        assert call(run, "migrate", {"table": "b"}).ok
    assert shop.applied == ["a", "b"]


def test_state_is_read_again_after_the_precondition(shop, call):
    state = {"tables": ["a"]}

    @shop.project.action(key="{x}", depends_on="db", precondition=lambda: not state["tables"].append("b"))
    def migrate(x: int):
        raise AssertionError("ran on stale state")

    with shop.project.run("T") as run:
        run.packet(state={"db": lambda: state})
        assert isinstance(call(run, "migrate", {"x": 1}).error, StaleState)


def test_state_that_cannot_be_read_again_refuses(migrations):
    shop = migrations
    with shop.project.run("T") as run:
        run.packet(state=shop.state)
    assert "no function to read it" in shop.project.resume(run.id).call("migrate", {"table": "a"}).text
    broken = shop.project.resume(run.id, state={"schema": lambda: 1 / 0})
    assert isinstance(broken.call("migrate", {"table": "a"}).error, StaleState)
    assert shop.project.resume(run.id, state=shop.state).call("migrate", {"table": "a"}).ok


def test_a_dry_run_reports_and_does_nothing(open_shop, call):
    shop = open_shop(
        "[limits]\ncalls_per_run = 1",
        deny=rule("args.amount > 900"),
        ask=rule("args.amount > 100", "approve"),
    )
    shop.paid.append(("o2", 1))
    with shop.project.run("T") as run:

        def dry(**change):
            reply = call(run, "refund", REFUND | change, dry_run=True)
            return "ok" if reply.ok else reply.error.code

        assert dry() == dry() == "ok"
        assert dry(amount="many") == "invalid_call"
        assert dry(amount=999) == "rule_violation"
        assert dry(amount=200) == "approval_pending"
        assert dry(order_id="o2") == "precondition_failed"
        assert (shop.project.approvals.list(), shop.project.ledger.get("refund:o1")) == ([], None)
        assert call(run, "refund", REFUND).ok
        assert dry() == "limit_exceeded"
        with run.turn():
            assert shop.paid == [("o2", 1), ("o1", 5)]
    assert shop.project.run("T").call("refund", REFUND, dry_run=True).replayed


def test_the_timeline_tells_the_whole_run(open_shop):
    shop = open_shop("[roles.helper]", deny=rule("args.amount > 900"))
    history = [{"role": role, "content": "word " * 200} for role in ("user", "assistant") * 20]
    with shop.project.run("T") as run:
        run.packet()
        with run.turn():
            run.usage(100, 20, cached_tokens=60, cost=0.25)
            run.call("refund", REFUND | {"amount": 999}, call_id="call_1")
            run.call("get_order", {"order_id": "o1"})
        assert run.compact(history, budget=4000).changed
        with run.spawn("helper") as child:
            child.usage(1, 2)
    events = shop.timeline(run)
    assert [each.kind for each in events] == [
        "run",
        "packet",
        "usage",
        "call",
        "call",
        "compaction",
        "spawn",
        "end",
    ]
    refused, read, end = events[3], events[4], events[-1]
    assert (refused.outcome, refused.body["error"]["code"]) == ("refused", "rule_violation")
    assert refused.body["rules"] == [{"record": "records/deny", "effect": "deny", "result": True}]
    assert (refused.body["key"], refused.body["call_id"], refused.body["turn"]) == ("refund:o1", "call_1", 1)
    assert json.loads(read.body["result"]) == {"id": "o1", "refunded": False}
    assert end.body["totals"] == {"turns": 1, "calls": 2, "tokens": 123, "cached_tokens": 60, "cost": 0.25}
    assert shop.timeline(child)[0].body["parent_id"] == run.id


def test_no_secret_reaches_the_journal(open_shop):
    shop = open_shop(ask=rule("true", "approve", "[log_in]"))

    @shop.project.action(key="log_in:{user}", timing=QUICK)
    def log_in(user: str, password: str, pin: SecretStr):
        raise ValueError(f"{password} or {pin.get_secret_value()} is wrong")

    @shop.project.tool
    def settings(padding: int):
        return {"api_key": "swordfish", "rest": "x" * padding}

    with shop.project.run("T") as run:
        run.packet(state={"db": lambda: {"url": "postgres://me:opensesame@db"}})
        arguments = {"user": "a", "password": "correct horse", "pin": "pin-7391"}
        assert not run.call("log_in", arguments | {"user": None}).ok
        shop.project.approvals.grant(run.call("log_in", arguments).error.id, by="ann")
        assert "is wrong" in run.call("log_in", arguments).text
        assert "swordfish" in run.call("settings", {"padding": 1}).text
        run.call("settings", {"padding": 50_000})
    files = filter(Path.is_file, shop.project._workspace.home.glob("journal.db*"))
    stored = b"".join(map(Path.read_bytes, files))
    assert b"is wrong" in stored
    for secret in (b"correct horse", b"pin-7391", b"swordfish", b"opensesame"):
        assert secret not in stored


class Unprintable:
    def __repr__(self):
        raise RuntimeError


def test_money_reaches_the_model_exactly(shop):
    shop.project.tool(name="price")(lambda: {"total": Decimal("12345678901234567.10")})
    assert shop.project.run("T").call("price").text == '{"total": "12345678901234567.10"}'


def test_a_result_that_is_not_json_is_still_returned(shop):
    loop = []
    loop += [loop, loop]
    values = [iter([1, 2]), b"\xff", object(), loop, "\ud800", {(1, 2): {3}}, 10**5000, Unprintable()]
    shop.project.tool(name="odd")(lambda index: values[index])
    with shop.project.run("T") as run:
        for index, value in enumerate(values):
            reply = run.call("odd", {"index": index})
            assert reply.value is value
            assert reply.text.encode()
    assert list(values[0]) == [1, 2]


def test_a_run_that_has_ended_refuses_until_resumed(shop):
    with shop.project.run("T") as run:
        pass
    assert "has ended" in run.call("refund", REFUND).text
    with pytest.raises(InvalidInput, match="resume"), run.turn():
        pass
    assert shop.project.resume(run.id).call("refund", REFUND).ok


def test_concurrent_runs_keep_their_own_roles(open_shop):
    shop = open_shop("[roles.clerk]\n[roles.viewer]\ntools = []")

    def refund(number):
        try:
            return shop.refund(f"o{number // 4}", 5).amount
        except NotPermitted:
            return None

    def in_thread(number):
        with shop.project.run("T", role=("clerk", "viewer")[number % 2]):
            time.sleep(0.01)
            return refund(number)

    async def in_task(number):
        async with shop.project.run("T", role=("clerk", "viewer")[number % 2]):
            await asyncio.sleep(0.01)
            return await asyncio.to_thread(refund, number)

    async def tasks():
        return await asyncio.gather(*map(in_task, range(16, 32)))

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(in_thread, range(16))) == asyncio.run(tasks()) == [5, None] * 8
    assert sorted(shop.paid) == [(f"o{number}", 5) for number in range(8)]


def test_a_run_does_not_govern_another_project(open_shop, tmp_path):
    shop = open_shop("[roles.viewer]\ntools = []")
    with Project(tmp_path) as other, shop.project.run("T", role="viewer"), other.run("U"):
        assert other.tool(name="one")(lambda: 1)() == 1
        with pytest.raises(NotPermitted):
            shop.get_order("o1")


def test_the_async_path_does_no_journal_work_on_the_loop(open_shop):
    from sqlalchemy import Engine, event

    shop, threads = open_shop("[roles.helper]", deny=rule("args.amount > 900")), set()

    def note(*_):
        threads.add(threading.current_thread())

    async def main():
        async with shop.project.run("T") as run, run.turn(), run.spawn("helper") as child:
            await child.apacket()
            await child.ausage(1, 1)
            assert (await child.acall("refund", REFUND)).ok
            assert isinstance(
                (await child.acall("refund", {"order_id": "o2", "amount": 999})).error, RuleViolation
            )

    event.listen(Engine, "before_cursor_execute", note)
    try:
        asyncio.run(main())
    finally:
        event.remove(Engine, "before_cursor_execute", note)
    assert threads
    assert threading.current_thread() not in threads


def test_a_dry_run_sees_a_key_in_doubt_and_a_lock_that_is_held(shop, call):
    @shop.project.action(key="wire:{id}", lock="bank", timing=QUICK)
    def wire(id: int, amount: int = 1):
        seen_inside.append(run.call("wire", {"id": id}, dry_run=True).error.code)
        raise TimeoutError

    seen_inside = []
    with shop.project.run("T") as run:
        call(run, "wire", {"id": 1})
        before = shop.project.ledger.entries()
        for arguments, code in [
            ({"id": 1}, "outcome_unknown"),
            ({"id": 2}, "in_progress"),
            ({"id": 1, "amount": 2}, "key_conflict"),
        ]:
            assert call(run, "wire", arguments, dry_run=True).error.code == code
        assert shop.project.ledger.entries() == before
    assert seen_inside == ["in_progress"]


def test_outside_a_run_there_is_no_plan_to_go_stale_and_a_warning_says_so(shop, caplog):
    migrate = shop.project.action(key="{table}", name="migrate", depends_on=["schema"])(lambda table: table)
    assert migrate("a") == "a"
    assert "`depends_on` (schema) is not checked" in caplog.text
    with shop.project.run("T"), pytest.raises(StaleState):
        migrate("b")


def test_secrets_in_a_key_are_told_apart_and_not_shown(shop):
    @shop.project.action(key="revoke:{token}", fingerprint=[])
    def revoke(token: SecretStr):
        revoked.append(token.get_secret_value())

    revoked = []
    for token in ("first-token", "second-token", "first-token"):
        revoke(token)
    assert revoked == ["first-token", "second-token"]
    assert not any("token" in entry.key for entry in shop.project.ledger.entries().entries)


def test_a_template_can_index_as_format_does(shop):
    ship = shop.project.action(key="{order[lines][0].id:03d}", name="ship")(lambda order: None)
    ship({"lines": [{"id": 7}]})
    assert shop.project.ledger.seen("007")
    with pytest.raises(InvalidCall, match="lacks"):
        ship({"lines": []})
    with pytest.raises(InvalidInput, match="cannot spell"):
        ship({"lines": [{"id": "x"}]})


def test_a_method_can_be_an_action(shop):
    class Mailer:
        @shop.project.action(key="mail:{to}")
        def send(self, to: str):
            sent.append((self, to))

    sent, mailer = [], Mailer()
    mailer.send("ann")
    mailer.send("ann")
    with shop.project.run("T") as run:
        (schema,) = [tool for tool in run.tools() if tool["name"] == "send"]
        assert list(schema["parameters"]["properties"]) == ["to"]
        assert run.call("send", {"to": "bo"}, inject={"self": mailer}).ok
    assert sent == [(mailer, "ann"), (mailer, "bo")]


@pytest.mark.parametrize("option", ["depends_on", "fingerprint", "inject"])
def test_a_list_of_names_must_be_one(shop, option):
    with pytest.raises(InvalidInput, match=f"`{option}` is 3"):
        shop.project.action(key="{a}", name="it", **{option: 3})(lambda a: None)


def test_usage_takes_amounts_as_providers_give_them(shop):
    totals = shop.project.run("T").usage(5, None, cached_tokens=None, cost=Decimal("0.25"))
    assert (totals.tokens, totals.cached_tokens, totals.cost) == (5, 0, 0.25)


def test_a_task_id_with_a_secret_is_refused_without_repeating_it(shop):
    with pytest.raises(InvalidInput, match="secret") as refusal:
        shop.project.run("https://tickets.example/42?token=s3cr3t-value")
    assert "s3cr3t" not in str(refusal.value)


def test_the_end_of_a_run_says_what_it_spent(shop):
    with shop.project.run("T") as run, run.turn():
        run.usage(2)
    assert shop.timeline(run, "end")[0].summary == "1 turn, 0 calls, 2 tokens"
