"""The connection to the MCP server, and what can be known of a request that it did not answer.

Over HTTP, no connection or a refusal such as 401 or 429 means that nothing ran. A 5xx, a cut or undecodable
reply, and the server's own timeout error (-32001) are each a lost reply.
"""

import asyncio
import hashlib
import json
import os
import re
import secrets
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import anyio
import httpx2
from mcp import StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client
from mcp.shared import inbound
from mcp.shared.message import ClientMessageMetadata, SessionMessage

from contextgate.errors import ContextGateError, InvalidInput
from contextgate.redaction import REDACTED, redact
from contextgate.workspace import logger

Json = dict[str, Any]
Response = types.JSONRPCResponse | types.JSONRPCError

_SHORTEST_CREDENTIAL = 8
_MAX_PAGES = 1000
# Names of settings that hold credentials, beyond those that `redact` knows in any text.
_CREDENTIAL_NAME = re.compile(r"[_-](key|pat|pass|pwd|auth)$", re.IGNORECASE)
_HEADER_VALUE = re.compile(r"(?:bearer|basic|token|key:) +([^\s\"']+)", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/]+)@")
# The SDK's HTTP transport reports with these that a reply did not arrive whole.
_CUT_SHORT = (types.CONNECTION_CLOSED, types.PARSE_ERROR, types.INVALID_REQUEST, types.REQUEST_TIMEOUT)
# By the protocol, a server gives these in place of running the tool.
_BEFORE_THE_TOOL = (
    types.METHOD_NOT_FOUND,
    types.HEADER_MISMATCH,
    types.MISSING_REQUIRED_CLIENT_CAPABILITY,
    types.UNSUPPORTED_PROTOCOL_VERSION,
    types.URL_ELICITATION_REQUIRED,
)


class ServerError(ContextGateError):
    code = "server_error"


class NoReply(ServerError):
    """The request may have reached the server, but its answer is lost."""


class NotSent(ServerError):
    """The request never reached a tool. `response` is the error that said so, if there was one."""

    response: Response | None = None


@dataclass(frozen=True, repr=False)
class Address:
    """A command or a URL, with its credentials. None of it is ever logged."""

    command: Sequence[str]
    url: str | None
    headers: Mapping[str, str]

    @property
    def digest(self) -> str:
        """Tells servers apart, whatever headers or environment they are given."""
        parts = urlsplit(self.url or "")
        named = [*self.command, parts.netloc.rpartition("@")[2], parts.path]
        return hashlib.sha256(json.dumps(named).encode()).hexdigest()

    def credentials(self) -> list[str]:
        """What the server is given that looks secret, longest first."""
        parts = urlsplit(self.url or "")
        words = [word for each in self.command for word in each.split("=", 1)]
        named = [*os.environ.items(), *parse_qsl(parts.query), *zip(["", *words], words, strict=False)]
        found = {value for name, value in named if _is_credential(name, value)}
        for value in [self.url or "", *(value for _, value in named)]:  # a server may quote the secret alone
            found.update(_HEADER_VALUE.findall(value) if value in found else ())
            found.update(each for word in _URL_PASSWORD.findall(value) for each in (word, unquote(word)))
        found |= {each for value in self.headers.values() for each in (value, value.rpartition(" ")[2])}
        return sorted((each for each in found if len(each) >= _SHORTEST_CREDENTIAL), key=len, reverse=True)

    @asynccontextmanager
    async def connect(self, http_log: "HttpLog | None" = None) -> AsyncIterator[Any]:
        """Give the SDK's pair of streams."""
        if self.url:
            async with (
                _HttpClient(self.headers, http_log or HttpLog()) as http,
                streamable_http_client(self.url, http_client=http, max_sse_event_size=None) as streams,
            ):
                yield streams
            return
        # The journal's address is not for the server, whose tools the model drives.
        environment = {
            name: value for name, value in os.environ.items() if not name.startswith("CONTEXTGATE_")
        }
        program, *arguments = self.command
        if not shutil.which(program):
            raise InvalidInput(f"There is no program {program!r:.80}.", "Give its whole path.")
        async with stdio_client(
            StdioServerParameters(command=program, args=arguments, env=environment)
        ) as streams:
            yield streams


@dataclass
class HttpLog:
    """What the SDK's transport does not tell. A request in `statuses` gets its status put there."""

    statuses: dict[Any, int | None] = field(default_factory=dict)
    has_session_ended: bool = False


class _HttpClient(httpx2.AsyncClient):
    """Turns a network fault into a response, so that it fails one request and not the whole connection."""

    UNREACHED = 421  # like any 4xx, it says that no tool ran

    def __init__(self, headers: Mapping[str, str], log: HttpLog) -> None:
        super().__init__(headers=dict(headers), timeout=httpx2.Timeout(30, read=None))
        self._log = log

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if request.method != "POST":
            return await super().send(request, **options)
        sent = json.loads(request.content)
        try:
            response = await super().send(request, **options)
            if response.headers.get("content-type", "").lower().startswith("application/json"):
                await response.aread()  # the SDK would end the connection over a body that is cut
        except httpx2.RequestError as error:
            is_unsent = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.PoolTimeout)
            fault = {
                "code": types.CONNECTION_CLOSED,
                "message": f"The connection failed: {type(error).__name__}",
            }
            body = {"jsonrpc": "2.0", "id": sent.get("id"), "error": fault}
            response = httpx2.Response(self.UNREACHED if is_unsent else 502, json=body, request=request)
        if "method" in sent and sent.get("id") in self._log.statuses:
            self._log.statuses[sent["id"]] = response.status_code
        self._log.has_session_ended |= response.status_code == 404 and MCP_SESSION_ID in request.headers
        return response


class Server:
    """Passes messages to and from the server. It keeps for itself only the answers that `request` awaits."""

    def __init__(
        self, address: Address, forward: Callable[[types.JSONRPCMessage], Awaitable[object]]
    ) -> None:
        self._address, self._forward = address, forward
        self._credentials = address.credentials()
        self._stream: Any = None
        self._is_open = asyncio.Event()
        self._ids = (f"contextgate-{secrets.token_hex(4)}-{number}" for number in count())
        self._waiting: dict[Any, asyncio.Future[Response]] = {}
        self._late: dict[Any, Callable[[Response], Awaitable[None]] | None] = {}
        self._http = HttpLog()
        self._handshake: Any = None
        self._version: str | None = None
        self.tools: dict[str, Json] = {}

    async def run(self) -> None:
        """Hold the connection until it ends, which raises."""
        try:
            async with self._address.connect(self._http) as (incoming, self._stream):
                self._is_open.set()
                async for received in incoming:
                    if isinstance(received, Exception):
                        logger.warning("The server sent something that is not MCP.")
                    else:
                        await self._receive(received.message)
                    if self._http.has_session_ended:  # only the client can begin another
                        break
                self._give_up()
        except (OSError, ExceptionGroup) as error:
            cause = error.exceptions[0] if isinstance(error, ExceptionGroup) else error
            raise ServerError(f"The connection to the server failed: {type(cause).__name__}.") from error
        finally:
            self._give_up()
        raise ServerError("The server has ended.", "See `contextgate ledger list` for calls left in doubt.")

    async def send(self, message: types.JSONRPCMessage) -> None:
        await self._is_open.wait()
        if isinstance(message, types.JSONRPCRequest) and message.method == "initialize":
            self._handshake, self._version = message.id, None
        metadata = ClientMessageMetadata(headers=self._headers(message)) if self._address.url else None
        with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
            if self._stream:
                await self._stream.send(SessionMessage(message, metadata))
                return
        raise NotSent("The server has ended, so nothing was sent.", "A person must start it again.")

    async def request(
        self, request: types.JSONRPCRequest, late: Callable[[Response], Awaitable[None]] | None = None
    ) -> Response:
        """Send a request and give its answer. If this is cancelled, `late` gets any that still comes."""
        id = request.id
        answer = self._waiting[id] = asyncio.get_running_loop().create_future()
        self._http.statuses[id] = None
        try:
            await self.send(request)
            response: Response = await answer
        except asyncio.CancelledError:
            self._late[id] = late
            with suppress(NotSent, TimeoutError):
                async with asyncio.timeout(1):  # a server that hangs may not read either
                    await self.send(_cancellation(id))
            raise
        finally:
            del self._waiting[id]
            status = self._http.statuses.pop(id)
        if isinstance(response, types.JSONRPCError):
            _require_answered(response, status, self.without_credentials(response.error.message))
        return response

    def own_request(self, method: str, params: Json, like: types.JSONRPCRequest) -> types.JSONRPCRequest:
        """A request of the proxy's own, in the protocol version of one of the client's."""
        keys = (
            types.PROTOCOL_VERSION_META_KEY,
            types.CLIENT_INFO_META_KEY,
            types.CLIENT_CAPABILITIES_META_KEY,
        )
        envelope = {key: value for key, value in meta_of(like).items() if key in keys}
        params = {**params, "_meta": envelope} if envelope else params
        return types.JSONRPCRequest(jsonrpc="2.0", id=next(self._ids), method=method, params=params)

    async def list_tools(self, like: types.JSONRPCRequest) -> list[Json]:
        """Ask for every page of the server's tools."""
        tools: list[Json] = []
        page: Json = {}
        for _ in range(_MAX_PAGES):
            response = await self.request(self.own_request("tools/list", page, like))
            if isinstance(response, types.JSONRPCError):
                cause = self.without_credentials(response.error.message)
                raise ServerError(f"The server would not list its tools: {cause}")
            tools += tools_in(response.result)
            if (cursor := response.result.get("nextCursor")) is None:
                return tools
            page = {"cursor": cursor}
        raise ServerError(f"The server's list of tools has over {_MAX_PAGES:,} pages.")

    def without_credentials(self, data: Any) -> Any:
        """Something that the server said, fit for the journal."""
        if isinstance(data, dict):
            return {self.without_credentials(name): self.without_credentials(data[name]) for name in data}
        if isinstance(data, list):
            return [self.without_credentials(each) for each in data]
        for credential in self._credentials if isinstance(data, str) else ():
            data = data.replace(credential, REDACTED)
        return data

    async def _receive(self, message: types.JSONRPCMessage) -> None:
        if isinstance(message, Response):
            if (waiting := self._waiting.get(message.id)) and not waiting.done():
                return waiting.set_result(message)
            if waiting or message.id in self._late:  # nobody waits for it any more
                late = self._late.pop(message.id, None)
                return await late(message) if late else None
            if message.id == self._handshake and isinstance(message, types.JSONRPCResponse):
                self._handshake, self._version = None, message.result.get("protocolVersion")
        elif message.method == "notifications/tools/list_changed":
            self.tools = {}
        await self._forward(message)
        return None

    def _give_up(self) -> None:
        self._stream = None
        self._is_open.set()
        for waiting in self._waiting.values():
            if not waiting.done():
                waiting.set_exception(NoReply("The server ended before it answered."))

    def _headers(self, message: types.JSONRPCMessage) -> dict[str, str]:
        """What streamable HTTP repeats of a message in its headers."""
        version = meta_of(message).get(types.PROTOCOL_VERSION_META_KEY)
        if isinstance(message, Response) or not isinstance(version, str):
            return {inbound.MCP_PROTOCOL_VERSION_HEADER: self._version} if self._version else {}
        params = message.params or {}
        headers = {inbound.MCP_PROTOCOL_VERSION_HEADER: version, inbound.MCP_METHOD_HEADER: message.method}
        if isinstance(name := params.get(inbound.NAME_BEARING_METHODS.get(message.method, "")), str):
            headers[inbound.MCP_NAME_HEADER] = inbound.encode_header_value(name)
            if message.method == "tools/call" and name in self.tools:
                mirrored = inbound.x_mcp_header_map(self.tools[name].get("inputSchema"))
                headers |= inbound.mcp_param_headers(mirrored, params.get("arguments") or {})
        return headers


def meta_of(message: types.JSONRPCMessage) -> Json:
    meta = None if isinstance(message, Response) else (message.params or {}).get("_meta")
    return meta if isinstance(meta, dict) else {}


def tools_in(listing: Json) -> list[Json]:
    tools = listing.get("tools")
    listed = tools if isinstance(tools, list) else ()
    return [each for each in listed if isinstance(each, dict) and isinstance(each.get("name"), str)]


def _is_credential(name: str, value: str) -> bool:
    return bool(_CREDENTIAL_NAME.search(name)) or redact({name: value}) != {name: value}


def _cancellation(id: Any) -> types.JSONRPCNotification:
    return types.JSONRPCNotification(
        jsonrpc="2.0", method="notifications/cancelled", params={"requestId": id}
    )


def _require_answered(response: types.JSONRPCError, status: int | None, said: str) -> None:
    """Raise unless an error is the tool's own answer. A gateway's 504 says nothing of what the tool did."""
    code = response.error.code
    if code == types.INVALID_PARAMS and (status or 0) < 500:  # with a 400, also when it is the tool's own
        return
    is_turned_away = status is not None and 300 <= status < 500 and status not in (303, 408)
    if is_turned_away or (code in _BEFORE_THE_TOOL and status in (None, 200)):
        error = NotSent(f"The server did not take the call: {said}")
        error.response = response
        raise error
    if status and (status != 200 or code in _CUT_SHORT):
        raise NoReply(f"The server's reply was lost (HTTP {status}: {said.rstrip('.')}).")
    # From the SDK, for a reply that it cannot decode, or from a server that is a bridge to another.
    is_closed = code == types.CONNECTION_CLOSED and "closed" in said.lower()  # also a code for any error
    if is_closed or code in (types.PARSE_ERROR, types.REQUEST_TIMEOUT):
        raise NoReply(f"The server's reply was lost ({said.rstrip('.')}).")
