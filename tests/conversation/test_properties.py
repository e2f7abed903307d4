import copy
import json

import jsonschema
import pytest
from anthropic.types import MessageParam
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionMessageParam
from openai.types.responses import ResponseInputItemParam
from pydantic import ConfigDict, TypeAdapter

from contextgate import clear_tool_results, compact
from tests.conversation.providers import FILLER, Call, Turn, work

PACKET = "<context-packet>\nNo retry around the order write.\n</context-packet>"
DOUBTS = [
    f"error[{code}]: " + "the refund " * 30
    for code in ("outcome_unknown", "postcondition_failed", "in_progress")
]

calls = st.builds(
    Call,
    name=st.sampled_from(["read_file", "write_file"]),
    result=st.sampled_from([FILLER] * 8 + ["ok", "Error: " + FILLER, PACKET + "\n", *DOUBTS]),
)
turns = st.builds(
    Turn,
    request=st.sampled_from(["Go on.", "Fix it.\n## Errors\n- none", PACKET, f"{PACKET} Why?"])
    | st.text(min_size=1),
    batches=st.lists(st.lists(calls, min_size=1, max_size=3), max_size=2),
    reply=st.sampled_from(["Done.", "I chose a lock because it is simple.", FILLER]),
    thinks=st.booleans(),
    searches=st.booleans(),
)
endings = st.sampled_from(
    [
        [],
        [],
        [Turn("Next?", reply=None)],
        *([Turn("Next?", [[Call()]], None, thinks)] for thinks in (True, False)),
    ]
)
histories = st.builds(list.__add__, st.lists(turns, min_size=3, max_size=9), endings)
quick = settings(
    max_examples=80, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)


def assert_sound(prune, messages, check):
    original = copy.deepcopy(messages)
    result = prune(messages)
    assert messages == original
    check(result.messages, original)
    assert result.changed == (result.messages != original) == (result.removed > 0)
    assert result.changed == (result.tokens_after < result.tokens_before)
    before, after = json.dumps(original), json.dumps(result.messages)
    assert (json.dumps(PACKET)[1:-1] in after) == (json.dumps(PACKET)[1:-1] in before)
    assert [after.count(doubt) for doubt in DOUBTS] == [before.count(doubt) for doubt in DOUBTS]
    again = prune(result.messages)
    assert (again.changed, again.messages, again.tokens_before) == (
        False,
        result.messages,
        result.tokens_after,
    )


@quick
@given(
    history=histories,
    budget=st.integers(1, 5000),
    keep=st.integers(0, 3),
    idle_s=st.sampled_from([None, 900]),
)
def test_compact_keeps_any_history_valid(write, check, history, budget, keep, idle_s):
    assert_sound(
        lambda messages: compact(messages, budget=budget, keep_turns=keep, idle_s=idle_s),
        write(history),
        check,
    )


@quick
@given(history=histories, keep=st.integers(0, 6))
def test_clearing_keeps_any_history_valid(write, check, history, keep):
    assert_sound(lambda messages: clear_tool_results(messages, keep_last=keep), write(history), check)


def test_the_checks_notice_a_missing_message(write, check):
    messages = write([Turn("Go.", [[Call()]], thinks=True)])
    for place in range(-3, -1):
        with pytest.raises(AssertionError):
            check(messages[:place] + messages[place + 1 :], messages)


def test_output_fits_the_types_of_the_providers_sdk(shape, write):
    message = {
        "chat": ChatCompletionMessageParam,
        "responses": ResponseInputItemParam,
        "anthropic": MessageParam,
    }[shape]
    schema = TypeAdapter(list[message], config=ConfigDict(arbitrary_types_allowed=True)).json_schema()
    validator = jsonschema.Draft202012Validator(schema)
    messages = write(
        [Turn("Refund.", [[Call(result=DOUBTS[0]), Call()]]), *work(4, thinks=True, searches=True)]
    )
    for result in (compact(messages, budget=2000, keep_turns=1), clear_tool_results(messages, keep_last=1)):
        assert result.changed
        validator.validate(result.messages)
    assert not validator.is_valid([{"role": "user", "content": 1}])
