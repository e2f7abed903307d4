"""Writes histories in each provider's shape, and checks that provider's rules without the code under test."""

import json
from dataclasses import dataclass, field
from itertools import count, pairwise

SYSTEM = "You work on the orders service."
FILLER = "line of output that nobody needs again\n" * 30


@dataclass
class Call:
    name: str = "read_file"
    arguments: dict = field(default_factory=lambda: {"path": "src/orders/db.py"})
    result: str = FILLER


@dataclass
class Turn:
    request: str
    batches: list = field(default_factory=list)  # each is a list of parallel calls
    reply: str | None = "Done."  # None leaves the turn open
    thinks: bool = False
    searches: bool = False  # with a tool that the provider runs


def chat(turns):
    ids, messages = count(), [{"role": "system", "content": SYSTEM}]
    for turn in turns:
        messages.append({"role": "user", "content": turn.request})
        for batch in turn.batches:
            calls = {f"call_{next(ids)}": call for call in batch}
            asked = [
                {
                    "id": ref,
                    "type": "function",
                    "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
                }
                for ref, call in calls.items()
            ]
            messages.append({"role": "assistant", "content": None, "tool_calls": asked})
            messages += [
                {"role": "tool", "tool_call_id": ref, "content": call.result} for ref, call in calls.items()
            ]
        if turn.reply:
            messages.append({"role": "assistant", "content": turn.reply})
    return messages


def responses(turns):
    ids, items = count(), [{"role": "developer", "content": SYSTEM}]

    def reasoning(turn):
        item = {"type": "reasoning", "id": f"rs_{next(ids)}", "summary": [], "encrypted_content": "gAAA" * 20}
        return [item] * turn.thinks

    for turn in turns:
        items.append({"role": "user", "content": [{"type": "input_text", "text": turn.request}]})
        if turn.searches:
            search = {"type": "web_search_call", "id": f"ws_{next(ids)}", "status": "completed"}
            items += [*reasoning(turn), {**search, "action": {"type": "search", "query": "retry"}}]
        for batch in turn.batches:
            calls = {f"call_{next(ids)}": call for call in batch}
            items += reasoning(turn)
            for ref, call in calls.items():
                body = {"name": call.name, "arguments": json.dumps(call.arguments)}
                items.append({"type": "function_call", "id": f"fc_{ref}", "call_id": ref, **body})
            items += [
                {"type": "function_call_output", "call_id": ref, "output": call.result}
                for ref, call in calls.items()
            ]
        if turn.reply:
            content = [{"type": "output_text", "text": turn.reply, "annotations": []}]
            reply = {"type": "message", "id": f"msg_{next(ids)}", "role": "assistant", "status": "completed"}
            items += [*reasoning(turn), {**reply, "phase": "final_answer", "content": content}]
    return items


def anthropic(turns):
    ids, messages = count(), []

    def say(turn, blocks):
        if turn.searches:
            ref = f"srvtoolu_{next(ids)}"
            search = {"type": "server_tool_use", "id": ref, "name": "web_search", "input": {"query": "retry"}}
            blocks = [search, {"type": "web_search_tool_result", "tool_use_id": ref, "content": []}, *blocks]
        if turn.thinks:
            thought = {"type": "thinking", "thinking": "Let me see.", "signature": f"sig{next(ids)}"}
            blocks = [thought, {"type": "redacted_thinking", "data": f"x{next(ids)}"}, *blocks]
        messages.append({"role": "assistant", "content": blocks})

    for turn in turns:
        messages.append({"role": "user", "content": turn.request})
        for batch in turn.batches:
            calls = {f"toolu_{next(ids)}": call for call in batch}
            say(
                turn,
                [
                    {"type": "tool_use", "id": ref, "name": call.name, "input": call.arguments}
                    for ref, call in calls.items()
                ],
            )
            results = [
                {"type": "tool_result", "tool_use_id": ref, "content": call.result}
                for ref, call in calls.items()
            ]
            messages.append({"role": "user", "content": results})
        if turn.reply:
            say(turn, [{"type": "text", "text": turn.reply}])
    return messages


def check_chat(messages, original):
    assert messages[0] == original[0]
    waiting = set()
    for message in messages:
        if message["role"] == "tool":
            assert message["tool_call_id"] in waiting, "a result without its call"
            waiting.remove(message["tool_call_id"])
        else:
            assert not waiting, "a call without its result"
            waiting = {call["id"] for call in message.get("tool_calls", [])}
            assert not waiting or message in original, "a call was edited"
    assert not waiting, "a call without its result"


def check_responses(items, original):
    assert items[0] == original[0]
    waiting = set()
    for item in items:
        if item.get("type") == "function_call":
            waiting.add(item["call_id"])
        elif item.get("type") == "function_call_output":
            assert item["call_id"] in waiting, "a result without its call"
            waiting.remove(item["call_id"])
        assert "id" not in item or item in original, "an item of the model's was edited"
    assert not waiting, "a call without its result"
    places = {item["id"]: place for place, item in enumerate(items) if "id" in item}
    for item, follower in pairwise(original):
        if item.get("type") == "reasoning" and (item["id"] in places or follower["id"] in places):
            assert places.get(item["id"], -9) + 1 == places.get(follower["id"]), "reasoning was split off"


def blocks(message, *kinds):
    content = message["content"]
    return [] if isinstance(content, str) else [block for block in content if block["type"] in kinds]


def check_anthropic(messages, original):
    assert messages[0]["role"] == "user"
    waiting = []
    for place, message in enumerate(messages):
        assert message["content"], "an empty message"
        results = blocks(message, "tool_result")
        assert [block["tool_use_id"] for block in results] == waiting, "calls and results do not pair"
        assert not results or message["content"][: len(results)] == results, "text ahead of a result"
        waiting = [block["id"] for block in blocks(message, "tool_use")]
        assert len(blocks(message, "server_tool_use")) == len(blocks(message, "web_search_tool_result"))
        if blocks(message, "thinking", "redacted_thinking"):
            assert messages[: place + 1] == original[: place + 1], "thinking after an edit"
    assert not waiting, "calls and results do not pair"
    if blocks(original[-1], "tool_result") and blocks(original[-2], "thinking"):
        assert messages[-2] == original[-2], "an open loop lost its thinking"


SHAPES = {
    "chat": (chat, check_chat),
    "responses": (responses, check_responses),
    "anthropic": (anthropic, check_anthropic),
}


def work(turns, start=0, **options):
    """Finished turns, each with a batch of two calls on files of its own."""
    return [
        Turn(f"Request {n}.", [[Call(arguments={"path": f"{n}{side}.py"}) for side in "ab"]], **options)
        for n in range(start, start + turns)
    ]


def summary_of(messages):
    (text,) = (
        message["content"]
        for message in messages
        if str(message.get("content")).startswith("<conversation-summary>")
    )
    return text


def section(messages, title):
    return summary_of(messages).partition(f"\n## {title}\n")[2].split("\n## ")[0].split("\n</")[0]
