"""Each test is a way in which history pruning was reported to break in another project."""

import json

from contextgate import clear_tool_results, compact
from tests.conversation.providers import (
    FILLER,
    Call,
    Turn,
    anthropic,
    blocks,
    chat,
    check_anthropic,
    check_chat,
    check_responses,
    responses,
    work,
)

BUDGETS = range(100, 4000, 300)


def cut_everywhere(messages, check):
    for budget in BUDGETS:
        result = compact(messages, budget=budget, target=0.8, keep_turns=0)
        assert result.changed
        check(result.messages, messages)
        yield result.messages


def test_no_result_outlives_its_call_and_something_is_always_left():
    """langchain-ai/langchain#33245"""
    for messages in cut_everywhere(chat(work(8)), check_chat):
        assert "Request 7." in json.dumps(messages)


def test_a_parallel_batch_is_never_split():
    """langchain-ai/langchain#34282"""
    history = chat([Turn(f"Request {n}.", [[Call(result="some output " * 20)] * 7]) for n in range(12)])
    counts = {
        sum(each["role"] == "tool" for each in messages) for messages in cut_everywhere(history, check_chat)
    }
    assert len(counts) > 1
    assert all(count % 7 == 0 for count in counts)


def test_a_user_message_that_carries_results_is_no_place_to_cut():
    """langchain-ai/langchain#38352"""
    history = anthropic(work(8))
    for message in history:
        if blocks(message, "tool_result"):
            message["content"].append({"type": "text", "text": "Leave the schema alone."})
    for messages in cut_everywhere(history, check_anthropic):
        assert "Request 0." in messages[0]["content"]


def test_an_open_loop_keeps_its_thinking():
    """langchain-ai/langchain#34794"""
    history = anthropic([*work(8), Turn("Go.", [[Call()]], None, thinks=True)])
    for messages in (history, [*history, {"role": "user", "content": "Hurry up."}], history[:-1]):
        assert compact(messages, budget=500).messages == messages
        assert clear_tool_results(messages, keep_last=0).messages == messages


def test_an_output_that_comes_turns_later_keeps_its_call():
    """openai/openai-agents-python#4322"""
    history = responses(work(8))
    history.insert(
        2, {"type": "function_call", "call_id": "slow", "name": "build", "arguments": "{}", "async": True}
    )
    assert history[2] in compact(history, budget=2000).messages
    history.insert(-8, {"type": "function_call_output", "call_id": "slow", "output": "built"})
    assert all(
        json.dumps(items).count('"slow"') in (0, 2) for items in cut_everywhere(history, check_responses)
    )


def test_reasoning_is_never_sent_alone():
    """openai/openai-agents-python#2503"""
    doubt = Turn("Refund.", [[Call(result="error[outcome_unknown]: timed out")]], thinks=True)
    history = responses([doubt, *work(8, thinks=True)])
    for items in cut_everywhere(history, check_responses):
        assert [item.get("type") for item in items[2:5]] == [
            "reasoning",
            "function_call",
            "function_call_output",
        ]


def test_clearing_strips_the_thinking_that_it_would_invalidate():
    """openclaw/openclaw#98398"""
    history = anthropic(work(8, thinks=True))
    messages = clear_tool_results(history).messages
    assert [place for place, message in enumerate(messages) if blocks(message, "thinking")] == [1]
    check_anthropic(messages, history)


def test_arguments_are_never_clipped():
    """NousResearch/hermes-agent#12731"""
    arguments = {"path": "big.py", "content": FILLER * 9}
    history = chat([Turn("Write.", [[Call("write_file", arguments)]])] * 8)
    for result in (compact(history, budget=4000), clear_tool_results(history, keep_last=0)):
        calls = [call for message in result.messages for call in message.get("tool_calls", [])]
        assert result.changed
        assert json.loads(calls[0]["function"]["arguments"]) == arguments


def test_the_prefix_changes_rarely(write):
    """anomalyco/opencode#32515"""
    messages, cuts = write([]), 0
    for turn in work(45):
        grown = messages + write([turn])[len(write([])) :]
        messages = compact(grown, budget=16_000).messages
        cuts += messages != grown
    assert 1 <= cuts <= 3


def test_a_result_that_had_to_be_fetched_again_stays(write):
    """getkimchi/kimchi#426"""
    opening = len(write([]))
    read = Turn("Look.", [[Call(result="the one that matters\n" * 40)]])
    messages = clear_tool_results(write([read, *work(3)])).messages
    assert "read_file ran, and you read it" in json.dumps(messages)
    assert "the one that matters" not in json.dumps(messages)
    messages = clear_tool_results(messages + write([read, *work(6, start=3)])[opening:]).messages
    assert "the one that matters" in json.dumps(messages)
