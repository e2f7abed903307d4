"""A stand-in for a model: a server on loopback that speaks OpenAI's Chat API and plays back a script."""

import json
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count
from typing import Any

from openai import DefaultHttpxClient, OpenAI

Message = dict[str, Any]

_ids = count(1)


def says(content: object) -> Message:
    return {"role": "assistant", "content": content if isinstance(content, str) else json.dumps(content)}


def calls(tool: str, **arguments: Any) -> Message:
    function = {"name": tool, "arguments": json.dumps(arguments)}
    call = {"id": f"call_{next(_ids)}", "type": "function", "function": function}
    return {"role": "assistant", "tool_calls": [call]}


REFUND_SCRIPT = [
    calls("get_order", order="A-1"),  # the wrong name for the argument
    calls("get_order", order_id="A-1"),
    calls("refund", order_id="A-1", amount=40),
    calls("refund", order_id="A-1", amount=40),  # the same refund again
    says("Order A-1 is refunded."),
]


@contextmanager
def scripted(script: Iterable[Message], requests: list[Message] | None = None) -> Iterator[OpenAI]:
    """A real client whose every request is answered by the script's next message, and noted in `requests`."""
    answers = iter(script)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = self.rfile.read(int(self.headers["Content-Length"]))
            if requests is not None:
                requests.append(json.loads(request))
            message = next(answers)
            ending = "tool_calls" if "tool_calls" in message else "stop"
            usage = {"prompt_tokens": len(request) // 4, "completion_tokens": len(str(message)) // 4}
            choice = {"index": 0, "message": message, "finish_reason": ending}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [choice], "usage": usage}).encode())

        def log_message(self, *arguments: Any) -> None:
            """Keeps the examples' output to what the agents do."""

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        try:
            with OpenAI(
                base_url=url, api_key="unused", http_client=DefaultHttpxClient(trust_env=False)
            ) as client:
                yield client
        finally:
            server.shutdown()
