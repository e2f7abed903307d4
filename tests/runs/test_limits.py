import asyncio
import gc
import io
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from contextgate import Absent, InvalidInput, LimitExceeded, NotFound, OutcomeUnknown
from tests.support.shop import QUICK, rule

ORDER = {"order_id": "o1"}


def limit_of(reply):
    return reply.error.limit if isinstance(reply.error, LimitExceeded) else None


def test_calls_per_turn_lifts_with_the_next_turn(open_shop, call):
    with open_shop("[limits]\ncalls_per_turn = 2").project.run("T") as run:
        for _ in range(2):
            with run.turn():
                limits = [limit_of(call(run, "get_order", ORDER)) for _ in range(3)]
            assert limits == [None, None, "calls_per_turn"]


def test_calls_per_run_ends_the_loop_but_allows_a_last_word(open_shop):
    shop = open_shop("[limits]\ncalls_per_run = 9\n[roles.cheap.limits]\ncalls_per_run = 1")
    with shop.project.run("T", role="cheap") as run:
        assert run.call("refund", ORDER | {"amount": 1}).ok  # read-backs are free
        with run.turn():
            assert "calls_per_run = 1" in run.call("get_order", ORDER).text
        with pytest.raises(LimitExceeded, match="used all of its calls"), run.turn():
            pass
    assert [(each.kind, each.outcome) for each in shop.timeline(run)[-2:]] == [
        ("limit", "refused"),
        ("end", "stopped"),
    ]


@pytest.mark.parametrize(
    "attempt",
    [
        lambda n: ("get_order", {"order_id": "x" + "y" * n}),
        lambda n: ("get_order", {"order_id": n}),
        lambda n: ("get_order", "{" + " " * n),
        lambda n: ("look" + "k" * n, {}),
        lambda n: ("refund", {}),
    ],
)
def test_the_same_error_with_other_arguments_ends_the_loop(open_shop, attempt):
    shop = open_shop("[limits]\nrepeated_errors = 3\n[roles.viewer]\ntools = ['get_order', 'ping']")
    shop.project.tool(name="ping")(lambda: "pong")
    with shop.project.run("T", role="viewer") as run:
        limits = [limit_of(run.call(*attempt(n))) for n in range(4) if run.call("ping").ok]
        assert limits == [None, None, None, "repeated_errors"]
        with pytest.raises(LimitExceeded, match="The same error came 3 times"), run.turn():
            pass


def test_progress_and_waiting_for_a_person_are_not_loops(open_shop):
    shop = open_shop("[limits]\nrepeated_errors = 2", ask=rule("true", "approve"))
    with shop.project.run("T") as run:
        for _ in range(3):
            assert limit_of(run.call("get_order", {"order_id": "x"})) is None
            assert limit_of(run.call("get_order", {})) is None
            assert run.call("get_order", ORDER).ok
            assert run.call("refund", ORDER | {"amount": 1}).error.code == "approval_pending"


@pytest.mark.parametrize(("limit", "usage"), [("tokens", {"output_tokens": 1}), ("cost", {"cost": 1})])
def test_a_child_spends_its_parents_tokens_and_cost(open_shop, limit, usage):
    shop = open_shop(f"[roles.boss]\nspawns = ['*']\nlimits.{limit} = 2\n[roles.helper]")
    with shop.project.run("T", role="boss") as run, run.spawn("helper") as child:
        run.usage(**usage)
        assert child.call("get_order", ORDER).ok
        child.usage(**usage)
        assert limit_of(child.call("get_order", ORDER)) == limit
        with pytest.raises(LimitExceeded, match=limit), run.turn():
            pass


@pytest.mark.parametrize("usage", [{"cost": float("nan")}, {"cost": -1}, {"input_tokens": "5"}])
def test_usage_cannot_be_used_to_win_allowance_back(shop, usage):
    with pytest.raises(InvalidInput):
        shop.project.run("T").usage(**usage)


def test_parallel_children_and_another_process_share_one_allowance(open_shop, database_url):
    shop = open_shop("[roles.boss]\nspawns = ['*']\nlimits.calls_per_run = 30\n[roles.helper]", database_url)

    def work(_):
        with run.spawn("helper") as child:
            return sum(child.call("get_order", ORDER).ok for _ in range(10))

    with shop.project.run("T", role="boss") as run, run.spawn("helper") as away:
        code = f"""
from tests.support.shop import Shop
run = Shop({str(shop.project.root)!r}, {database_url!r}).project.resume({away.id!r})
print(sum(run.call("get_order", {ORDER}).ok for _ in range(7)))
"""
        assert subprocess.check_output([sys.executable, "-c", code], text=True) == "7\n"
        with ThreadPoolExecutor(4) as pool:
            assert sum(pool.map(work, range(4))) == 23
    assert limit_of(shop.project.resume(away.id).call("get_order", ORDER)) == "calls_per_run"
    with pytest.raises(NotFound):
        shop.project.resume(away.id[:8])


def test_a_write_that_times_out_is_in_doubt_and_never_repeated(open_shop):
    shop = open_shop("[limits]\ntool_timeout_s = 1")
    release, started = threading.Event(), []

    @shop.project.action(key="send:{to}", reconcile=Absent, timing=QUICK)
    def send(to: str):
        started.append(to)
        release.wait(30)

    async def twice():  # `asyncio.run` waits for its threads, so both calls need one loop
        try:
            return [await run.acall("send", {"to": "b"}) for _ in range(2)]
        finally:
            release.set()

    with shop.project.run("T") as run:
        replies = [run.call("send", {"to": "a"}) for _ in range(2)]
        assert shop.project.ledger.get("send:a").state == "in_doubt"
        replies += asyncio.run(twice())
    assert all(isinstance(reply.error, OutcomeUnknown) for reply in replies)
    assert started == ["a", "b"]


def test_a_slow_read_is_cut_off_and_the_turn_runs_out(open_shop):
    shop = open_shop("[limits]\nturn_timeout_s = 0.3")

    @shop.project.tool
    async def hang():
        await asyncio.sleep(60)

    @shop.project.tool
    def impatient():
        raise TimeoutError("its own")

    async def main():
        async with shop.project.run("T") as run:
            async with run.turn():
                assert limit_of(await run.acall("hang")) == "turn_timeout_s"
                await asyncio.sleep(0.01)
                assert "out of time" in (await run.acall("get_order", ORDER)).text
            assert isinstance((await run.acall("impatient")).error, TimeoutError)

    asyncio.run(main())


def test_a_turn_closes_its_resources_however_it_ends(shop):
    with shop.project.run("T") as run:
        with pytest.raises(ZeroDivisionError), run.turn() as turn:
            turn.enter_context(file := io.StringIO()).write(str(1 / 0))
        assert file.closed
        with run.turn(), pytest.raises(InvalidInput, match="already in a turn"), run.turn():
            pass


def test_a_turn_that_is_cancelled_as_it_begins_is_not_left_open(shop):
    async def take_turn(run):
        async with run.turn():
            return "taken"

    async def main():
        async with shop.project.run("T") as run:
            task = asyncio.create_task(take_turn(run))
            await asyncio.sleep(0)
            task.cancel()
            await asyncio.wait([task])
            assert await take_turn(run) == "taken"

    asyncio.run(main())


def test_memory_stays_flat_over_ten_thousand_turns(shop):
    def objects_after(turns):
        for number in range(turns):
            with run.turn() as turn:
                turn.enter_context(io.StringIO())
                assert number % 10 or run.call("get_order", {"order_id": f"o{number}"}).ok
        gc.collect()
        return sys.getallocatedblocks()

    with shop.project.run("T") as run:
        warm = objects_after(1000)
        assert objects_after(9000) - warm < 800


def test_an_error_repeats_even_if_the_arguments_share_its_words(open_shop):
    shop = open_shop("[limits]\nrepeated_errors = 3")

    @shop.project.tool
    def search(query: str):
        raise LookupError(f"the order service found no match for {query}")

    with shop.project.run("T") as run:
        texts = [run.call("search", {"query": each}).text for each in ("the cat", "order", "no match", "dog")]
    assert [text.partition(":")[0] for text in texts] == [*["error[tool_error]"] * 3, "error[limit_exceeded]"]


def test_slow_sync_tools_starve_neither_each_other_nor_the_journal(shop):
    everyone = threading.Barrier(6)

    @shop.project.tool
    def meet():
        everyone.wait(20)

    async def agent():
        async with shop.project.run("T") as run:
            return await run.acall("meet")

    async def main():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        return await asyncio.gather(*(agent() for _ in range(everyone.parties)))

    assert [reply.text for reply in asyncio.run(main())] == ["null"] * everyone.parties
