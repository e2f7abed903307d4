"""A whole agent: its tools, its loop and its guard rails. Run `python examples/agent_loop.py`.

It plays back a script, unless OPENAI_API_KEY is set. OPENAI_MODEL and OPENAI_BASE_URL choose the model.
"""

import os
import tempfile

from openai import OpenAI
from scripted_model import REFUND_SCRIPT, scripted

import contextgate

MODEL = os.getenv("OPENAI_MODEL", "gpt-5")
folder = tempfile.TemporaryDirectory()  # the shop lives in memory, so its ledger must not outlive it
project = contextgate.Project(folder.name, f"sqlite:///{folder.name}/journal.db")
orders = {"A-1": {"paid": 40, "refunded": 0}}


@project.tool
def get_order(order_id: str) -> dict[str, int]:
    """Show what was paid for an order, and what was refunded."""
    return orders[order_id]


@project.action(
    key="refund:{order_id}",
    precondition=lambda order_id, amount: 0 < amount <= orders[order_id]["paid"],
    postcondition=lambda order_id, amount: orders[order_id]["refunded"] == amount,
)
def refund(order_id: str, amount: int) -> str:
    """Pay an order back."""
    orders[order_id]["refunded"] += amount
    return f"Refunded {amount}."


def answer(client: OpenAI, question: str) -> str:
    with project.run("T-1") as run:
        packet, tools = run.packet().render(), run.tools("openai")
        messages = [{"role": "system", "content": packet}, {"role": "user", "content": question}]
        while True:
            with run.turn():  # raises LimitExceeded if the loop has run away
                response = client.chat.completions.create(model=MODEL, messages=messages, tools=tools)
                run.usage(response.usage.prompt_tokens, response.usage.completion_tokens)
                message = response.choices[0].message
                if not message.tool_calls:
                    return message.content
                messages.append(message.model_dump(exclude_none=True))
                for call in message.tool_calls:
                    reply = run.call(call.function.name, call.function.arguments, call_id=call.id)
                    print(f"{call.function.name}: {reply.text}" + " (replayed)" * reply.replayed)
                    messages.append({"role": "tool", "tool_call_id": call.id, "content": reply.text})


if __name__ == "__main__":
    with folder, project, OpenAI() if os.getenv("OPENAI_API_KEY") else scripted(REFUND_SCRIPT) as client:
        print(answer(client, "My order A-1 arrived broken. Please refund it."))
        print(orders)
