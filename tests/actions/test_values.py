"""What a replay gives back, what counts as the same arguments, and what is refused."""

import enum
import hashlib
import io
import json
import math
import pickle
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import PurePosixPath
from uuid import UUID

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, ConfigDict, Field, SecretStr

from contextgate import InvalidInput, KeyConflict, Ledger, OutcomeUnknown, ResultUnavailable, Timing
from contextgate.actions import values
from contextgate.values import canonical
from tests.support.world import raising


class Colour(enum.Enum):
    RED = "red"


class Refund(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")
    refund_id: str = Field(alias="refundId")
    amount: Decimal
    at: datetime
    colour: Colour


@dataclass(frozen=True)
class Ticket:
    number: int
    labels: tuple[str, ...]


class Login(BaseModel):
    user: str
    pin: SecretStr


REFUND = Refund(refundId="r1", amount=Decimal("1.10"), at=datetime(2026, 1, 1, tzinfo=UTC), colour=Colour.RED)

hashables = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text(st.characters(codec=None))
    | st.sampled_from(["$tuple", "$unsaved", '{"$'])
    | st.binary()
    | st.decimals(allow_nan=False)
    | st.datetimes(timezones=st.sampled_from([None, UTC]))
    | st.dates()
    | st.times()
    | st.timedeltas()
    | st.uuids()
)
plain = st.recursive(
    hashables,
    lambda inner: (
        st.lists(inner) | st.tuples(inner, inner) | st.sets(hashables) | st.dictionaries(hashables, inner)
    ),
    max_leaves=8,
)


@given(plain)
def test_plain_values_come_back_equal_and_of_the_same_type(value):
    restored = values.restore("k", values.save("k", value))
    assert (restored, type(restored)) == (value, type(value))


def test_falsy_and_awkward_results_replay_as_themselves(world):
    awkward = [None, False, 0, 0.0, "", [], {}, "\0\ud800", 2**70, math.nan, {"$tuple": [1]}, {"$unsaved": 1}]
    for number, result in enumerate(awkward):
        world.call(f"k{number}", action=lambda result=result: result, postcondition=lambda: True)
        assert repr(world.call(f"k{number}")) == repr(result)


@pytest.mark.parametrize(
    ("result", "returns", "without"),
    [
        (REFUND, Refund, {"refund_id": "r1", "amount": REFUND.amount, "at": REFUND.at, "colour": "red"}),
        ([Ticket(1, ("a",))], list[Ticket], [{"number": 1, "labels": ("a",)}]),
        (Colour.RED, Colour, "red"),
        (PurePosixPath("a/b"), PurePosixPath, "a/b"),
    ],
)
def test_returns_restores_a_type_that_would_otherwise_be_plain(local, result, returns, without):
    local.call(action=lambda: result, postcondition=lambda: True, returns=returns)
    assert local.call(returns=returns) == local.ledger.result("k", returns=returns) == result
    assert local.call() == without


def test_a_result_that_no_longer_fits_its_type_is_unavailable(local):
    local.call()
    with pytest.raises(ResultUnavailable, match="not a Refund"):
        local.call(returns=Refund)


def cycle():
    holder = []
    holder.append(holder)
    return holder


@pytest.mark.parametrize(
    "make",
    [
        cycle,
        lambda: 10**5000,
        lambda: {Ticket(1, ())},
        lambda: Login(user="u", pin="1234"),
        lambda: "x" * 17_000_000,
    ],
)
def test_what_would_not_come_back_right_is_not_saved(local, make):
    local.call(action=make, postcondition=lambda: True)
    with pytest.raises(ResultUnavailable):
        local.call()


def test_saving_does_not_use_up_a_stream(local):
    assert local.call(action=lambda: [io.StringIO("text")], postcondition=lambda: True)[0].read() == "text"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"a": 1, "b": {"c": 2, "d": 3}}, {"b": {"d": 3, "c": 2}, "a": 1}),
        ({"amount": 10}, {"amount": 10.0}),
        ([1, 2], (1, 2)),
        ({8, 0, "a"}, {"a", 0, 8}),
        (Decimal("1.50"), Decimal("1.5")),
        (Ticket(1, ("a",)), {"labels": ["a"], "number": 1}),
        (Login(user="u", pin="1234"), Login(user="u", pin="1234")),
    ],
)
def test_equal_arguments_have_one_fingerprint(first, second):
    assert values.Arguments.of(first).fingerprint == values.Arguments.of(second).fingerprint


def test_other_arguments_have_another():
    distinct = [
        *(None, {}, [], "", 0, False, 1, True, "1", 1.5, 2**64, 2**64 + 1, [1, 2], [2, 1], b"a", b"b"),
        *({1: "a"}, {"1": "a"}, {1: "a", "1": "b"}, {"a": None}, Decimal(100), Decimal(10), math.nan),
        *(date(2026, 1, 1), timedelta(1), UUID(int=1), Login(user="u", pin="1"), Login(user="u", pin="2")),
    ]
    assert len({values.Arguments.of(args).fingerprint for args in distinct}) == len(distinct)


def test_secrets_are_fingerprinted_but_not_stored(world):
    args = {"api_key": "first-secret", "login": Login(user="ann", pin="second-secret")}
    with pytest.raises(ValueError, match="first-secret"):
        world.call(args=args, action=raising(ValueError("refused first-secret and second-secret")))
    with pytest.raises(KeyConflict, match="differ in a secret") as raised:
        world.call(args=args | {"api_key": "third-secret"})
    with world.ledger._database.read() as connection:
        stored = str(connection.exec_driver_sql("SELECT * FROM contextgate_ledger").all())
    assert "ann" in stored
    assert "-secret" not in stored + str(raised.value)


def test_long_and_awkward_keys_and_locks_are_kept_as_they_are(world):
    wide = "".join(chr(0x20000 + 37 * number) for number in range(1000))
    for key in (wide, "a", "A", "a ", "é", "e\u0301", "'; DROP TABLE x; %s :key", "two\nlines"):
        assert world.call(key, lock=key, action=lambda key=key: key, postcondition=lambda: True) == key
        assert world.ledger.get(key).key == key


@pytest.mark.parametrize(
    "bad",
    [
        *({"idempotency_key": key} for key in ("", " ", "k" * 1001, None, 7, b"k", "a\0", "\ud800")),
        *({"args": args} for args in (object(), cycle(), iter([1]))),
        {"lock": ""},
        {"ledger": "sqlite:///ledger.db"},
        {"timing": 30},
        {"provider_deduplicates": "no"},
        {"not_applied_on": ValueError("an instance")},
        {"not_applied_on": (KeyboardInterrupt,)},
        {"returns": io.StringIO},
        {"returns": "Undefined"},
        {"action": "the result of calling it"},
        {"action": lambda order_id: None},
        {"postcondition": True},
        {"postcondition": lambda: (yield)},
        {"postcondition": lambda a, b: True},
        {"postcondition": lambda *, result: True},
        {"reconcile": lambda key: None},
    ],
)
def test_bad_input_is_refused_before_anything_runs(local, bad):
    with pytest.raises(InvalidInput):
        local.call(precondition=raising(AssertionError("ran")), **bad)
    assert local.ledger.entries().entries == []


@pytest.mark.parametrize(
    "bad", [{"wait_s": -1}, {"lease_s": math.inf}, {"settle_s": math.nan}, {"verify_s": "1"}, {"tries": 0}]
)
def test_bad_timing_is_refused(bad):
    with pytest.raises(InvalidInput, match=next(iter(bad))):
        Timing(**bad)


def test_errors_survive_pickling(local):
    local.time_out(applied=True)
    with pytest.raises(OutcomeUnknown) as raised:
        local.call()
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (str(copy), copy.key) == (str(raised.value), "k")


def test_a_ledger_can_be_a_path_or_live_in_memory(tmp_path):
    for place in (tmp_path / "odd?%20#name" / "ledger.db", "sqlite://"):
        with Ledger(place) as ledger:
            ledger.record("k", 1)
            assert ledger.result("k") == 1
    assert (tmp_path / "odd?%20#name" / "ledger.db").exists()


@given(st.dictionaries(st.text("a$é"), st.none() | st.booleans() | st.integers() | st.text()))
def test_a_flat_value_is_spelt_as_it_is_inside_another(flat):
    assert f"[{values.encode(flat)}]" == values.encode([flat])
    assert [canonical(flat, str)] == canonical([flat], str)
    spelt = json.dumps(flat, sort_keys=True).encode()
    assert values.Arguments.of(flat).fingerprint == hashlib.sha256(spelt).hexdigest()[:32]
