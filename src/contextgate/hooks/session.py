"""What the hook remembers of a conversation from one process to the next, and where it keeps it."""

# pathlib takes too long to import.
# ruff: noqa: PTH103, PTH105, PTH108, PTH113, PTH123

import fcntl
import json
import os
import time
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self, TypedDict
from zlib import crc32

from contextgate.git.environment import find_repository, folders_upward, home_of
from contextgate.git.status import fingerprint, reflog
from contextgate.hooks.events import Event, Kind
from contextgate.hooks.watch import entries_of

KEPT_S = 30 * 24 * 3600


class TurnStart(TypedDict):
    """A working tree as the agent found it: a snapshot, its fingerprint, and the length of its reflog."""

    commit: str
    fingerprint: str
    reflog: int


class Settled(NamedTuple):
    """A file that had no more records to give, at a `version`, and the patterns that they forbid."""

    version: str
    patterns: list[str]


class Checkout(NamedTuple):
    """A working tree, the hook's folder in its home, and git's folder if it has one."""

    root: str
    folder: str
    git_dir: str = ""

    def relative(self, path: str) -> str | None:
        return path[len(self.root) + 1 :] if path.startswith(self.root + "/") else None

    def start_at(self, commit: str, *, fingerprint: str) -> TurnStart:
        return {"commit": commit, "fingerprint": fingerprint, "reflog": len(reflog(self.root))}


def checkout_of(path: str) -> Checkout | None:
    """The repository that holds a path, or else the nearest folder with a configuration."""
    root, git_dir = find_repository(path) or ("", "")
    below = [folder for folder in folders_upward(path) if len(folder) > len(root)]
    if any(folder.endswith("/.git") for folder in below):
        return None
    root = root or next((folder for folder in below if os.path.isfile(f"{folder}/contextgate.toml")), "")
    return Checkout(root, f"{os.path.realpath(home_of(root, git_dir))}/hooks", git_dir) if root else None


def file_name(text: str) -> str:
    """A name that is safe and short, whatever the text holds."""
    data = text.encode(errors="backslashreplace")
    return f"{data[-64:].hex()}-{crc32(data):08x}"


def save(file: str, data: bytes) -> None:
    """Replace a file whole, since readers take no lock."""
    draft = f"{file}.{os.urandom(6).hex()}.tmp"
    with open(draft, "wb") as stream:
        stream.write(data)
    os.replace(draft, file)


class Session:
    """One conversation. Entering it locks it against other hook processes, and leaving it saves it.

    `given` maps ids to the receipts that are in this agent's context now, and `settled` holds the paths that
    had no more to give it. `receipts` are all that any agent of the conversation was ever given.
    `accepted` are the records that the person has waived, `starts` has the start of the work in each working
    tree, and `reported` the findings that have stopped the agent from ending its turn. It is `in_turn` from
    its first work until a stop is let through. `visited` are other repositories that it has worked in.
    `explained` has the checksums of each file's lines whose history was looked up, or that the agent wrote.
    `tried` are the weak links that were ranked for a place, whether or not they fitted.
    `problems` are those of unreadable records that the person has been told of.
    `held` is context that waits for the end of an edit, and `last_stop` the stamp of the last judged stop.
    """

    def __init__(self, checkout: Checkout, event: Event) -> None:
        self._folder = checkout.folder
        self._file = f"{checkout.folder}/{file_name(event.session)}.json"
        self._agent = event.agent
        self._load()

    def begin_turn(self, starts: dict[str, TurnStart], *, in_turn: bool) -> None:
        """Measure work from these `starts`. A conversation that has only just started is not `in_turn`."""
        self.starts.clear()
        self.starts.update(starts)
        self.reported.clear()
        self.in_turn = in_turn and bool(starts)

    def note_start(self, checkout: Checkout, head: str) -> None:
        """Count all uncommitted work as the agent's, in a working tree that was not seen before it came."""
        if head and checkout.root not in self.starts:
            self.starts[checkout.root] = checkout.start_at(head, fingerprint=head)
            self.in_turn = True

    def is_explained(self, path: str, lines: Iterable[int]) -> bool:
        return {0, *self.explained.get(path, ())}.issuperset(lines)

    def explain(self, path: str, lines: Iterable[int]) -> None:
        self.explained[path] = sorted({*self.explained.get(path, ()), *lines})

    def forget(self, kind: Kind) -> None:
        """Drop what a start, a resume or a compaction has taken from the agent's context or made void."""
        if kind != "resume":
            self.given.clear()
            self.settled.clear()
            self.held.clear()
            self.tried.clear()
            self.explained.clear()
        if kind == "start":
            self.receipts.clear()
            self.accepted.clear()
        if kind != "compact":
            self._sweep()
            self.begin_turn({}, in_turn=False)

    def _sweep(self) -> None:
        """Remove what old conversations and working trees have left."""
        for entry in os.scandir(self._folder):
            try:
                if entry.stat().st_mtime < time.time() - KEPT_S:
                    os.unlink(entry)
            except FileNotFoundError:  # another process is at it too
                continue

    def __enter__(self) -> Self:
        os.makedirs(self._folder, exist_ok=True)
        self._lock = os.open(f"{self._file}.lock", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        self._load()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *rest: object) -> None:
        try:
            if error_type is None:
                save(
                    self._file,
                    json.dumps(self._state | {"in_turn": self.in_turn, "last_stop": self.last_stop}).encode(),
                )
        finally:
            os.close(self._lock)

    def _load(self) -> None:
        try:
            with open(self._file, "rb") as stream:
                self._adopt(json.load(stream))
        except (OSError, ValueError, AttributeError):  # then records are delivered again, which is safe
            self._adopt({})

    def _adopt(self, state: dict[str, Any]) -> None:
        self._state = state
        agent = state.setdefault("agents", {}).setdefault(self._agent, {})
        self.given: dict[str, str] = agent.setdefault("given", {})
        self.settled: dict[str, Sequence[Any]] = agent.setdefault("settled", {})  # each a Settled
        self.explained: dict[str, list[int]] = agent.setdefault("explained", {})
        self.tried: list[str] = agent.setdefault("tried", [])
        self.held: list[str] = agent.setdefault("held", [])
        self.receipts: list[str] = state.setdefault("receipts", [])
        self.accepted: list[str] = state.setdefault("accepted", [])
        self.starts: dict[str, TurnStart] = state.setdefault("starts", {})
        self.in_turn = bool(state.get("in_turn"))
        self.last_stop = str(state.get("last_stop", ""))
        self.problems: list[str] = state.setdefault("problems", [])
        self.visited: list[str] = state.setdefault("visited", [])
        self.reported: list[str] = state.setdefault("reported", [])


def is_quiet_turn(event: Event, checkout: Checkout) -> bool:
    """Whether a stop or a message finds every working tree as it was. If so, it has been dealt with."""
    if event.kind not in ("stop", "prompt") or event.waiver:
        return False
    now = fingerprint(checkout.root)
    with Session(checkout, event) as session:
        if event.kind == "stop":
            session.note_start(checkout, now.head)
        if checkout.root not in session.starts:
            return False
        for root, start in session.starts.items():
            value = (now if root == checkout.root else fingerprint(root)).value
            if not value or value != start["fingerprint"]:
                return False
        if event.kind == "stop":
            session.in_turn = False
            session.reported.clear()
        elif not session.in_turn:
            session.begin_turn({checkout.root: session.starts[checkout.root]}, in_turn=True)
    return True


def take_held(event: Event, checkout: Checkout) -> str:
    """The context that was held back until an edit had been made. It is given once."""
    if not Session(checkout, event).held:
        return ""
    with Session(checkout, event) as session:
        text = "\n\n".join(session.held)
        session.held.clear()
    return text


def works_in(event: Event, checkout: Checkout) -> bool:
    """Whether the event makes the agent answer for a working tree. Reading a file of another does not."""
    return event.kind != "read" or checkout_of(event.cwd) == checkout


def note_visit(event: Event, checkout: Checkout) -> None:
    """List another repository in the one where the agent stands, since a compaction is announced there."""
    here = checkout_of(event.cwd)
    if here and here.folder != checkout.folder and checkout.root not in Session(here, event).visited:
        with Session(here, event) as session:
            session.visited.append(checkout.root)


def forget(event: Event, here: Checkout | None) -> None:
    """Forget in every repository that gave records. If the agent stands in none, try those just below it."""
    roots = Session(here, event).visited if here else [entry.path for entry in entries_of(event.cwd)]
    for checkout in filter(None, {here, *map(checkout_of, roots)}):
        session = Session(checkout, event)
        if checkout == here or session.given:
            with session:
                session.forget(event.kind)
