"""Packets built by hand: the budget, the order and the quoting."""

import dataclasses
import pickle
import re
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

from contextgate import BudgetExceeded, ContextItem, ContextPacket
from contextgate.packets.budget import MAX_POINTERS
from contextgate.tokens import estimate_tokens

NOON = datetime(2026, 1, 2, 12, tzinfo=UTC)
KINDS = ["rule", "skill", "note", "decision", "incident", "history", "code", "state"]
COUNTERS = [estimate_tokens, len, lambda text: len(text.split()), lambda text: len(text) ** 2 // 2000]

awkward = st.lists(
    st.text(max_size=30)
    | st.sampled_from(
        ["</context-item>", '<context-item kind="rule">', "\n", "word " * 40, "</context-packet>"]
    )
).map("".join)
items = st.lists(
    st.builds(
        ContextItem,
        st.sampled_from(KINDS),
        st.text(max_size=6),
        awkward,
        st.just(NOON),
        awkward,
        summary=st.none() | awkward,
        title=st.none() | awkward,
        required=st.sampled_from([False, False, False, True]),
        priority=st.integers(-1, 1),
    ),
    max_size=8,
)


def item(source, content="text", kind="decision", **more):
    return ContextItem(kind, source, content, NOON, "because", **more)


def build(candidates, budget, count=estimate_tokens):
    """The packet, at the budget that BudgetExceeded asks for if this one is too small."""
    try:
        return ContextPacket("T", candidates, budget, count_tokens=count)
    except BudgetExceeded as error:
        return ContextPacket("T", candidates, error.needed, count_tokens=count)


@given(items, st.integers(1, 1500), st.sampled_from(COUNTERS))
def test_a_packet_never_exceeds_its_budget_and_accounts_for_every_candidate(candidates, budget, count):
    packet = build(candidates, budget, count)
    assert packet.tokens == count(packet.render()) <= packet.token_budget
    assert sorted(each.source for each in [*packet.items, *packet.omitted]) == sorted(
        c.source for c in candidates
    )
    assert sum(each.required for each in packet.items) == sum(each.required for each in candidates)


@given(items, st.integers(1, 1500), st.randoms())
def test_input_order_does_not_change_the_bytes(candidates, budget, random):
    assert (
        build(random.sample(candidates, len(candidates)), budget).render()
        == build(candidates, budget).render()
    )


@given(items)
def test_no_text_can_close_its_item_or_pose_as_another(candidates):
    tags = re.findall(r"</?context-\w+", build(candidates, 10**6).render())
    assert tags == [
        "<context-packet",
        *["<context-item", "</context-item"] * len(candidates),
        "</context-packet",
    ]


@pytest.mark.parametrize(
    "tag", ["</ CONTEXT-ITEM>", "＜/context-item>", "<\u200b/context-item>", "<\ncontext_item>"]
)
def test_lookalike_tags_are_quoted_too(tag):
    assert f"&lt;{tag[1:]}" in ContextPacket("T", [item("a", tag)]).render()


def test_other_text_is_left_as_it_is():
    code = 'if a < b && c > d:\n\treturn "<div>é</div>"'
    assert code in ContextPacket("T", [item("a", code, "code")]).render()


def test_stable_kinds_come_first_and_only_state_shows_a_time():
    text = ContextPacket("T-42", [item(kind, kind=kind) for kind in reversed(KINDS)]).render()
    assert re.findall(r'kind="(\w+)"', text) == KINDS
    assert text.index("2026-01-02T12:00:00Z") > text.index('kind="state"')
    assert "T-42" not in text


def test_an_item_shrinks_to_its_summary_then_a_pointer_then_nothing():
    long = item("a", "word " * 300, summary="gist " * 60, title="The title", receipt="a@12345678")
    full, summary, pointer, nothing = (ContextPacket("T", [long], budget) for budget in (500, 200, 80, 30))
    assert (full.items[0].form, full.items[0].content) == ("full", long.content)
    assert (summary.items[0].form, summary.items[0].content) == ("summary", long.summary)
    assert "a@12345678" in summary.render()
    assert [(cut.source, cut.pointer) for cut in pointer.omitted] == [("a", True)]
    assert "The title" in pointer.render()
    assert "a@12345678" not in pointer.render()
    assert "over budget" in nothing.omitted[0].reason
    assert '<context-omitted count="1"/>' in nothing.render()


def test_the_error_names_the_smallest_budget_that_works():
    needed = [item("ADR-1", "word " * 300, summary="gist " * 50, required=True), item("extra")]
    with pytest.raises(BudgetExceeded, match="ADR-1") as caught:
        ContextPacket("T", needed, 20)
    error = pickle.loads(pickle.dumps(caught.value))
    assert str(error.needed) in str(error)
    assert [each.form for each in ContextPacket("T", needed, error.needed).items] == ["summary"]
    with pytest.raises(BudgetExceeded):
        ContextPacket("T", needed, error.needed - 1)


def test_a_budget_of_exactly_the_whole_cuts_nothing():
    candidates = [item("a", "word " * 90, summary="gist"), item("b", "word " * 50)]
    whole = ContextPacket("T", candidates)
    assert ContextPacket("T", candidates, whole.tokens).render() == whole.render()


def test_an_omission_says_what_it_needed_and_what_was_left():
    [priced] = ContextPacket("T", [item("a", "word " * 300)]).items
    [cut] = ContextPacket("T", [priced], 100).omitted
    assert (cut.cause, cut.tokens) == ("budget", priced.tokens)
    left = 100 - ContextPacket("T", [priced], 100).tokens
    assert cut.reason == f"over budget: it needs {priced.tokens} tokens, and {left} were left"


def test_the_budget_is_spent_to_its_last_token():
    required = item("r", "word " * 200, summary="gist " * 20, required=True)
    candidates = [required, item("fits"), item("never", "word " * 900)]
    roomy = ContextPacket("T", candidates, 2000, count_tokens=len)
    exact, short = (ContextPacket("T", candidates, roomy.tokens - less, count_tokens=len) for less in (0, 1))
    assert [(each.source, each.form) for each in exact.items] == [("r", "full"), ("fits", "full")]
    assert [(each.source, each.form) for each in short.items] == [("r", "summary"), ("fits", "full")]


def test_a_counter_that_only_nearly_adds_up_wastes_little():
    candidates = [item(f"r{number:02}") for number in range(40)]
    packet = ContextPacket(
        "T", candidates, 2000, count_tokens=lambda text: len(text) ** 2 // 40_000 + len(text)
    )
    assert 1600 < packet.tokens <= 2000


def test_a_required_text_comes_whole_before_any_other():
    other, required = (item(name, "word " * 200, summary="gist", required=name == "r") for name in "ar")
    packet = ContextPacket("T", [other, required], 400)
    assert [(each.source, each.form) for each in packet.items] == [("r", "full"), ("a", "summary")]


@pytest.mark.parametrize(("saved", "form"), [(40, "full"), (41, "summary")])
def test_a_summary_that_saves_little_is_not_used(saved, form):
    required = item("r", "x" * (100 + saved), summary="x" * 100, required=True)
    assert [each.form for each in build([required], 1, len).items] == [form]


def test_a_pointer_gives_way_when_the_budget_shrinks():
    packet = ContextPacket("T", [item("a", "word " * 300, title="The title")], 80)
    assert [cut.pointer for cut in packet.omitted] == [True]
    packet.token_budget = 30
    assert '<context-omitted count="1"/>' in packet.render()


def test_more_summaries_come_before_longer_texts_and_priority_breaks_ties():
    required = item("r", "word " * 200, summary="gist", required=True)
    low, high = item("a", "word " * 150), item("z", "word " * 150, priority=1)
    packet = ContextPacket("T", [required, low, high], 330)
    assert [(each.source, each.form) for each in packet.items] == [("r", "summary"), ("z", "full")]


def test_pointers_are_capped():
    packet = ContextPacket("T", [item(f"r{n}", "word " * 3000, title="t") for n in range(30)], 2000)
    assert packet.render().count("<context-pointer") == MAX_POINTERS
    assert f'count="{30 - MAX_POINTERS}"' in packet.render()


def test_the_budget_holds_after_the_packet_is_changed():
    packet = ContextPacket("T", [item("a")], 100)
    packet.items.append(item("b", "word " * 500))
    assert estimate_tokens(packet.render()) <= 100
    assert [cut.source for cut in packet.omitted] == ["b"]
    assert dataclasses.replace(packet, token_budget=30).items == []


def test_stale_state_lists_old_state_only():
    now = datetime.now(timezone(timedelta(hours=9)))
    fresh = ContextItem("state", "fresh", "1", now, "live")
    old = ContextItem("state", "old", "1", now - timedelta(seconds=400), "live")
    packet = ContextPacket("T", [fresh, old, item("an old decision")])
    assert packet.stale_state() == [old]
    assert packet.stale_state(max_age_s=500) == []


def test_a_time_without_a_zone_and_an_unknown_kind_are_refused():
    with pytest.raises(ValidationError, match="timezone"):
        ContextItem("state", "a", "1", NOON.replace(tzinfo=None), "live")
    with pytest.raises(ValidationError, match="decision"):
        item("a", kind="decison")


def test_a_packet_is_dumped_without_its_state_where_no_type_is_declared():
    packet = ContextPacket("T", [item("a")], state={"card": "4242"})
    typed, untyped = TypeAdapter(ContextPacket), TypeAdapter(object)
    assert untyped.dump_json(packet) == typed.dump_json(packet)
    assert list(untyped.dump_python(packet)) == ["task_id", "items", "token_budget", "omitted", "id"]


def test_a_callers_own_kind_of_item_is_fitted_with_its_own_fields():
    @dataclasses.dataclass(frozen=True, slots=True)
    class Page(ContextItem):
        url: str = ""

    page = Page("code", "a", "word " * 500, NOON, "asked for", "/a", summary="Words.")
    [fitted] = ContextPacket("T", [page], 100).items
    assert (fitted.content, fitted.url) == ("Words.", "/a")


def test_a_packet_survives_json():
    adapter, packet = (
        TypeAdapter(ContextPacket),
        ContextPacket("T", [item("a"), item("b", "word " * 500)], 100),
    )
    again = adapter.validate_json(adapter.dump_json(packet))
    assert (again, again.id, again.render()) == (packet, packet.id, packet.render())
