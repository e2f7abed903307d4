"""What a tool is: a name, a schema, options and a way to call it."""

import copy
import dataclasses
import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, Self, get_args

from contextgate.actions import Timing
from contextgate.actions.refusals import overwrite_with
from contextgate.errors import InvalidCall, InvalidInput, suggest
from contextgate.schemas import Schema, is_strict
from contextgate.tools.conditions import Condition
from contextgate.tools.foreign import SchemaSignature
from contextgate.tools.signatures import Signature
from contextgate.tools.templates import RUN_NAMES, ByName, Key, Template, lookup, require_known

Format = Literal["json", "openai", "openai-responses", "anthropic", "mcp"]
Text = str | Callable[..., str]
Check = Callable[..., Any]
Values = Mapping[str, Any]

DEFINED_AS = "_contextgate_tool"  # on a decorated function: itself, and its ToolSpec

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")  # what every provider accepts


@dataclasses.dataclass(frozen=True, kw_only=True)
class ToolOptions:
    """The options that any tool may have. One with no `resource` is outside every scope."""

    resource: Text | None = None
    inject: Iterable[str] = ()
    fingerprint: Iterable[str] | None = None


@dataclasses.dataclass(frozen=True, kw_only=True)
class ActionOptions(ToolOptions):
    """The options of a write that goes through the ledger, as `Project.action` describes them."""

    key: Text
    lock: Text | None = None
    precondition: Check | Condition | None = None
    postcondition: Check | Condition | None = None
    reconcile: Check | Condition | None = None
    depends_on: Iterable[str] = ()
    not_applied_on: Any = ()
    not_applied: Condition | None = None  # on the error's text, which only a `[tools]` table gives
    provider_deduplicates: bool = False
    timing: Timing | None = None
    undo: Check | None = None
    overwrites: bool = False

    @classmethod
    def parse(cls, name: str, given: Text | Mapping[str, Any]) -> Self:
        """The options from a mapping, or from a key that stands alone."""
        options = given if isinstance(given, Mapping) else {"key": given}
        known = [each.name for each in dataclasses.fields(cls) if each.name != "not_applied"]
        for option in options:
            require_known(option, known, f"The action `{name}`")
        if not (isinstance(options.get("key"), str) or callable(options.get("key"))):
            raise InvalidInput(f"The action `{name}` has no key.", 'Write it like "wire:{invoice}".')
        return cls(**options)


class ToolSpec:
    """A decorated function, or a tool of a framework or a server, which has a schema but no `function`.

    With `ActionOptions` it has a `key`, and goes through the ledger.
    """

    def __init__(
        self,
        name: str,
        source: Callable[..., Any] | Schema,
        options: ToolOptions,
        *,
        writes: bool = False,
    ) -> None:
        self.name = name
        self.function = source if callable(source) else None
        self.is_async = inspect.iscoroutinefunction(source)
        inject = _names(options.inject, "inject")
        self.signature = (
            Signature(source, name, inject) if callable(source) else SchemaSignature(source, name, inject)
        )
        self._known = [*self.signature.names, *self.signature.injected]
        self.action = action = options if isinstance(options, ActionOptions) else None
        self.writes = writes or bool(action)

        resource = options.resource or (action and name)
        self.resource = Template(resource, self._known, self._label("resource")) if resource else None
        self.fingerprint = None if options.fingerprint is None else _names(options.fingerprint, "fingerprint")
        self._bound = [path for path in self.fingerprint or () if self._is_injected(path)]
        self.key: Key | None = None
        self.lock: Template | None = None
        self.checks: dict[str, ByName | Condition] = {}
        self.depends_on: tuple[str, ...] = ()
        self.undo: ByName | None = None
        self.undo_action: ToolSpec | None = None
        self.undo_is_async = False
        if action:
            self._define_action(action)

    def _define_action(self, action: ActionOptions) -> None:
        name, arguments = self.name, self.signature.names
        self.key = Key(action.key, self._known, self._label("key"))
        if self.key.is_constant and ((arguments and not action.overwrites) or not str(action.key).strip()):
            raise InvalidInput(
                f"The key of `{name}`, {action.key!r}, names no argument, "
                "so only its first call could ever run.",
                f"Write it like '{name}:{{{arguments[0] if arguments else 'task_id'}}}'.",
            )
        self.lock = None if action.lock is None else Template(action.lock, self._known, self._label("lock"))
        for role, more in (("precondition", ()), ("postcondition", ("result",)), ("reconcile", ())):
            known = [*self._known, *RUN_NAMES, *more]
            if isinstance(check := getattr(action, role), Condition):
                check.require_known(known)
                self.checks[role] = check
            elif check is not None:
                self.checks[role] = ByName(check, known, self._label(role))
        self.depends_on = _names(action.depends_on, "depends_on")
        self.action = dataclasses.replace(action, not_applied_on=one_or_more(action.not_applied_on))
        if action.undo is not None:
            self._define_undo(action.undo)
        if action.overwrites:
            self._check_overwrites(action)

    def _define_undo(self, undo: Check) -> None:
        function, tool = getattr(undo, DEFINED_AS, (None, None))
        # A further decorator copies the mark, and must not be bypassed.
        self.undo_action = action = tool if function is undo and tool and tool.action else None
        known = [*self._known, *RUN_NAMES, "result", *(action.signature.injected if action else ())]
        self.undo = ByName(undo, known, self._label("undo"))
        self.undo_is_async = inspect.iscoroutinefunction(undo)
        if inspect.isgeneratorfunction(undo) or inspect.isasyncgenfunction(undo):
            raise InvalidInput(
                f"{self._label('undo')} is a generator, so it would do nothing.", "Return a value."
            )

    def _check_overwrites(self, action: ActionOptions) -> None:
        if action.undo or action.reconcile:
            raise overwrite_with("an `undo`" if action.undo else "`reconcile`")
        if not action.postcondition:
            raise InvalidInput(
                f"`{self.name}` overwrites, but has no postcondition.",
                "Give one that reads the value back, so that a replay can tell whether it is still there.",
            )

    @property
    def identifying(self) -> set[str]:
        """The parameters without which a call has no resource, key or approval."""
        templates = (each for each in (self.resource, self.key) if each)
        return {*(name for each in templates for name in each.names), *map(_root, self._bound)}

    def postcondition(self, ask: Check) -> Check:
        """The ledger's postcondition, given `ask(role, **more)`, which makes one of this tool's checks.

        It takes the result only if the check does, so that one which cannot be restored holds up no other.
        """
        check = self.checks.get("postcondition")
        if check is None or (isinstance(check, ByName) and "result" not in check.names):
            return lambda: ask("postcondition")
        return lambda result: ask("postcondition", result=result)

    def bound(self, injected: Values) -> dict[str, Any]:
        """The injected values that `fingerprint` names. A replay and an approval must match them."""
        try:
            return {path: lookup(injected, path) for path in self._bound}
        except (LookupError, AttributeError) as error:
            raise InvalidCall(
                f"{self._label('fingerprint')} names what this call lacks: {error}.", "Supply it."
            ) from None

    def identity(self, values: Values, injected: Values) -> dict[str, Any]:
        """What must match on a replay. With the name in it, two actions that share a key conflict."""
        if self.fingerprint is None:
            chosen = {**dict.fromkeys(self.signature.fingerprinted), **values}
        else:
            chosen = {name: values.get(name) for name in self.fingerprint if name not in self._bound}
        return chosen | self.bound(injected) | {"@action": self.name}

    def schema(self, format: Format) -> Schema:
        head = {"name": self.name, "description": self.signature.description}
        parameters = copy.deepcopy(self.signature.parameters)
        strict = {"strict": is_strict(parameters)}
        returns = self.signature.result_schema
        match format:
            case "json":
                return head | {"parameters": parameters, "returns": returns}
            case "openai":
                return {"type": "function", "function": head | {"parameters": parameters} | strict}
            case "openai-responses":
                return {"type": "function"} | head | {"parameters": parameters} | strict
            case "anthropic":
                return head | {"input_schema": parameters} | strict
            case "mcp":
                hints = {"readOnlyHint": not self.writes, "idempotentHint": True}
                output = {"outputSchema": returns} if returns and returns.get("type") == "object" else {}
                return head | {"inputSchema": parameters, "annotations": hints} | output

    def _is_injected(self, path: str) -> bool:
        if _root(path) in self.signature.injected:
            return True
        require_known(path, self._known, self._label("fingerprint"))
        return False

    def _label(self, option: str) -> str:
        return f"The {option} of `{self.name}`"


def function_tool(
    function: Callable[..., Any], name: str, *, writes: bool = False, **options: Any
) -> ToolSpec:
    """A function as a tool that does not go through the ledger."""
    return ToolSpec(name, function, ToolOptions(**options), writes=writes)


def name_of(function: object, chosen: str | None) -> str:
    if not callable(function):
        raise InvalidInput(
            f"{function!r:.80} is not a function.",
            "Put this decorator below a framework's, and give its options by keyword.",
        )
    name = getattr(function, "__name__", None) if chosen is None else chosen
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise InvalidInput(f"{name!r:.80} cannot name a tool.", "Pass `name=`: up to 64 of A-Z a-z 0-9 _ -")
    return name


def require_format(format: object) -> None:
    if format not in get_args(Format):
        raise InvalidInput(f"{format!r:.80} is not a tool format.", suggest(str(format), get_args(Format)))


def injected_values(inject: object) -> dict[str, Any]:
    """What was given as `inject=` to a run, a guard or a call. An error must not quote it."""
    if inject is None:
        return {}
    if not isinstance(inject, Mapping) or not all(isinstance(name, str) for name in inject):
        raise InvalidInput(
            f"`inject` is a {type(inject).__name__}, not values by name.",
            'Write it like inject={"account": account}.',
        )
    return dict(inject)


def one_or_more(given: Any) -> tuple[Any, ...]:
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)


def _names(given: Iterable[str], option: str) -> tuple[str, ...]:
    names = one_or_more(given)
    if not all(isinstance(name, str) for name in names):
        raise InvalidInput(f"`{option}` is {given!r:.80}.", "Give a list of names.")
    return names


def _root(path: str) -> str:
    return re.split(r"[.\[]", path)[0]
