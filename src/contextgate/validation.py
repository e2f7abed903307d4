"""Dataclasses whose constructors pydantic checks. What this package builds itself needs no check.

Pydantic's own dataclasses would load it as they are defined, which takes a quarter of a command's time.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_VALIDATED: set[type] = set()


def validated(cls: type[T]) -> type[T]:
    """Have a dataclass raise pydantic's ValidationError for arguments that do not fit its fields."""

    @cache
    def adapter() -> Any:
        from pydantic import TypeAdapter

        return TypeAdapter(cls)

    @wraps(cls.__init__)
    def check(self: T, /, *args: Any, **kwargs: Any) -> None:
        from pydantic_core import ArgsKwargs

        adapter().validator.validate_python(ArgsKwargs(args, kwargs), self_instance=self)

    cls.__init__ = check  # type: ignore[assignment,method-assign]
    # Pydantic looks for this in a value of no declared type. Without it, it would dump excluded fields too.
    cls.__pydantic_serializer__ = property(lambda _: adapter().serializer)  # type: ignore[attr-defined]
    _VALIDATED.add(cls)
    return cls


def unchecked(cls: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """An instance of a validated class, from values that are known to fit."""
    kind: Any = cls
    made: T = object.__new__(kind)
    kind.__init__.__wrapped__(made, *args, **kwargs)
    return made


def altered(instance: T, /, **changes: object) -> T:
    """Like `dataclasses.replace`, for values that are known to fit."""
    if type(instance) not in _VALIDATED:  # a subclass may have slots, or values made from its fields
        return replace(instance, **changes)  # type: ignore[type-var]
    made = object.__new__(type(instance))
    vars(made).update(vars(instance), **changes)
    return made


class Within:
    """Bounds on a field, for `Annotated`. Declaring them does not load pydantic."""

    def __init__(self, **bounds: Any) -> None:
        self._bounds = bounds

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return handler(source) | self._bounds


class NotInJsonSchema:
    def __get_pydantic_json_schema__(self, *_: Any) -> Any:
        from pydantic_core import PydanticOmit

        raise PydanticOmit
