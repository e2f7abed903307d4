import pytest

from contextgate import InvalidInput, LimitExceeded, NotPermitted

ROLES = """
[roles.viewer]
read = ["orders"]
token_budget = 900

[roles.support]
tools = ["refund"]
write = ["orders/o1*"]
spawns = ["view*", "support"]
limits = { spawn_depth = 2 }

[roles.blind]
read = ["customers"]
write = ["orders"]
"""


@pytest.fixture
def shop(open_shop):
    return open_shop(ROLES)


def names(run):
    return [tool["name"] for tool in run.tools()]


def refund(run, order_id="o1"):
    return run.call("refund", {"order_id": order_id, "amount": 5})


def test_a_role_sees_and_calls_only_its_tools(shop):
    with shop.project.run("T", role="support") as run:
        assert names(run) == ["refund"]
        assert "It may use: refund" in run.call("get_order", "not even JSON").text
        with pytest.raises(NotPermitted):
            shop.get_order("o1")
        assert refund(run).ok  # its checks use get_order


def test_a_role_that_lists_only_reads_cannot_write_or_replay(shop):
    shop.refund("o1", 5)
    with shop.project.run("T", role="viewer") as run:
        assert {"refund", "write_note"}.isdisjoint(names(run))
        assert run.call("get_order", {"order_id": "o1"}).ok
        assert isinstance(refund(run).error, NotPermitted)
        assert run.packet().token_budget == 900


@pytest.mark.parametrize("order_id", ["o2", "o1/../o2", "../orders/o1", "o2/../o1"])
def test_a_write_outside_the_scope_is_refused(shop, order_id):
    assert "may not write" in refund(shop.project.run("T", role="support"), order_id).text
    assert shop.paid == []


def test_a_write_that_could_not_be_read_back_is_refused_before_it_runs(shop):
    assert "must do to verify its write" in refund(shop.project.run("T", role="blind")).text
    assert shop.paid == []


def test_a_check_cannot_read_outside_the_scope(open_shop):
    project = open_shop("[roles.clerk]\nread = ['orders']\nwrite = ['orders']").project
    payroll = project.tool(name="payroll")(lambda: True)

    @project.action(key="{name}", resource="orders", precondition=payroll)
    def rename(name: str): ...

    assert "may not read 'payroll'" in project.run("T", role="clerk").call("rename", {"name": "a"}).text


def test_spawning_is_bounded_by_role_and_depth(shop):
    with shop.project.run("T", role="support") as run:
        with pytest.raises(NotPermitted, match="may not spawn `blind`"):
            run.spawn("blind")
        with pytest.raises(InvalidInput):
            shop.project.run("T").spawn(None)
        grandchild = run.spawn("support").spawn("support")
        with pytest.raises(LimitExceeded, match="spawn_depth = 2"):
            grandchild.spawn("viewer")
        with run.spawn("viewer"), pytest.raises(NotPermitted):
            shop.refund("o1", 5)
        assert shop.refund("o1", 5)


def test_an_unknown_role_or_a_bad_task_id_is_an_error(shop):
    with pytest.raises(InvalidInput, match="Did you mean `support`"):
        shop.project.run("T", role="suport")
    for task_id in ("", None, "a\0b"):
        with pytest.raises(InvalidInput, match="task id"):
            shop.project.run(task_id)
