"""Shortens errors and other long text for a model to read."""

import re
import traceback
from itertools import groupby
from pathlib import PurePath

from contextgate.errors import ContextGateError, InvalidInput
from contextgate.redaction import redact_text
from contextgate.text import printable

_COLOUR = re.compile(r"\x1b\[[0-9;]{0,40}[A-Za-z]")
_FRAME = re.compile(r'  File "(.{1,500})", line (\d+)')
_TRACEBACK_PROSE = ("Traceback (most recent call last)", "During handling of the", "The above exception was")
_MOST_ERRORS = 5


def compact_error(error: BaseException | str, *, max_chars: int = 800) -> str:
    """Say what failed, why and where in at most `max_chars` characters, without the stack or known secrets.

    `error` is an exception, or text such as a traceback or a command's output.
    """
    if not isinstance(error, BaseException | str):
        raise InvalidInput(f"`error` is a {type(error).__name__}.", "Pass an exception or its text.")
    require_number("max_chars", max_chars, least=1)
    text = _without_frames(_COLOUR.sub("", error)) if isinstance(error, str) else _describe(error)
    lines = (_counted(line, len(list(run))) for line, run in groupby(text.splitlines()) if line.strip())
    return clip(printable(redact_text("\n".join(lines))), max_chars)


def clip(text: str, limit: int) -> str:
    """Keep both ends of a text within `limit` characters, and say how much went."""
    if len(text) <= limit:
        return text
    room = limit - len(f" [{len(text)} characters cut] ")
    if room < 20:
        return text[: limit - 1] + "…"
    return f"{text[: room - room // 2]} [{len(text) - room} characters cut] {text[-(room // 2) :]}"


def require_number(name: str, value: object, *, least: int, whole: bool = True) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        fits = False
    else:
        fits = value >= least and (isinstance(value, int) or not whole)
    if not fits:
        kind = "a whole number" if whole else "a number"
        raise InvalidInput(f"`{name}` is {clip(repr(value), 80)}.", f"Pass {kind} of {least} or more.")


def _counted(line: str, times: int) -> str:
    return line if times == 1 else f"{line} [{times} times]"


def _describe(error: BaseException) -> str:
    if isinstance(error, ContextGateError):
        return _headline(error)
    related = [error]
    for current in related:  # grows as it is read
        hidden = current.__suppress_context__
        behind = [*current.exceptions] if isinstance(current, BaseExceptionGroup) else []
        if (cause := current.__cause__ if hidden else current.__context__) is not None:
            behind.append(cause)
        related += [other for other in behind if other not in related][: _MOST_ERRORS - len(related)]
    # HTTP clients raise their transport's error again, under the same name and with the same words.
    echoes = [each.__cause__ for each in related if _echoes_its_cause(each)]
    said = [each for each in related if each is error or each not in echoes]
    return "\ncaused by ".join(_headline(each) + _place(each) for each in said)


def _echoes_its_cause(error: BaseException) -> bool:
    return error.__cause__ is not None and _headline(error) == _headline(error.__cause__)


def _headline(error: BaseException) -> str:
    if isinstance(error, ContextGateError):
        return f"error[{error.code}]: {error}"
    try:
        message = str(error).strip()
    except Exception:
        message = "(its message cannot be printed)"
    return type(error).__name__ + (f": {message}" if message else "")


def _place(error: BaseException) -> str:
    if not (frames := list(traceback.walk_tb(error.__traceback__))):
        return ""
    frame, line = frames[-1]
    return f" (at {PurePath(frame.f_code.co_filename).name}:{line})"


def _without_frames(text: str) -> str:
    """Replace each Python stack by its innermost place, after the error that it led to."""
    lines, place = [], ""
    for line in text.splitlines():
        if frame := _FRAME.match(line):
            place = f" (at {PurePath(frame[1]).name}:{frame[2]})"
        elif not line.startswith(_TRACEBACK_PROSE) and not (place and line.startswith(" ")):
            lines.append(line + place)
            place = ""
    return "\n".join([*lines, place.strip()])
