"""Reads a function's signature and docstring as the schema of a tool, and holds calls against it.

The docstring may be in the Google, NumPy or Sphinx style. Values are converted as pydantic does, so "5" is 5.
Unknown fields are refused at every depth.
"""

import inspect
import json
import typing
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import cached_property, partial
from typing import Annotated, Any

import docstring_parser
from pydantic import ConfigDict, Field, PydanticUserError, TypeAdapter, ValidationError, create_model

from contextgate.documents import load_json
from contextgate.errors import InvalidCall, InvalidInput
from contextgate.schemas import Schema, short_errors, strict_schema
from contextgate.tools.templates import require_known

MAX_ARGUMENT_CHARS = 10_000_000
_CONFIG = ConfigDict(extra="forbid", allow_inf_nan=False)


class Signature:
    def __init__(self, function: Callable[..., Any], name: str, inject: Collection[str]) -> None:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise InvalidInput(f"`{name}` is a generator, so a call to it does nothing.", "Return a list.")
        self._name = name
        self._whole = inspect.signature(function)
        if next(iter(self._whole.parameters), None) == "self":  # a method, decorated in its class
            inject = dict.fromkeys(["self", *inject])
        for each in inject:
            require_known(each, self._whole.parameters, f"`inject` of `{name}`")
        self.injected = tuple(inject)
        defaults = {each: self._whole.parameters[each].default for each in inject}
        self.injected_defaults = {
            each: default for each, default in defaults.items() if default is not inspect.Parameter.empty
        }
        self.names = self.fingerprinted = tuple(each for each in self._whole.parameters if each not in inject)
        source = inspect.unwrap(function.func if isinstance(function, partial) else function)
        self._globals = getattr(source, "__globals__", {})
        docstring = docstring_parser.parse(inspect.getdoc(source) or "")
        self.description = (docstring.description or "").strip()
        notes = {each.arg_name: each.description for each in docstring.params}
        try:
            # Parameters go by alias, so that one may be called `schema`, `copy` or `_from`.
            fields: dict[str, Any] = {
                f"field_{position}": self._field(self._whole.parameters[each], notes.get(each))
                for position, each in enumerate(self.names)
            }
            self._model = create_model(name, __config__=_CONFIG, **fields)
            self.parameters = strict_schema(_untitled(self._model.model_json_schema()))
            self.has_secret_types = '"writeOnly": true' in json.dumps(self.parameters)
        except (PydanticUserError, NameError) as error:
            cause = str(error).partition(". ")[0].splitlines()[0].partition(";")[0]
            raise InvalidInput(
                f"No schema can be made for `{name}`: {cause}.",
                "Use JSON types, enums or models defined at the top of a module. "
                "List any other parameter, such as a framework's context, in `inject`.",
            ) from None

    @cached_property
    def returns(self) -> Any:
        """The annotated type of the result, if it is one that can be saved and restored."""
        annotation = self._whole.return_annotation
        try:
            hint = self._resolve(annotation)
            TypeAdapter(hint).json_schema(mode="serialization")
        except (PydanticUserError, NameError):
            return None
        return None if hint in (Any, type(None)) else hint

    @property
    def result_schema(self) -> Schema | None:
        return self.returns and _untitled(TypeAdapter(self.returns).json_schema(mode="serialization"))

    def require_shown(self, shown: Collection[str]) -> None:
        """A parameter that a framework fills in itself would be missing from each of the model's calls."""
        for name in self.names if set(shown) < set(self.names) else ():
            if name not in shown and self._whole.parameters[name].default is inspect.Parameter.empty:
                raise InvalidInput(
                    f"The framework does not show `{name}` of `{self._name}` to the model.",
                    f"Add inject=[{name!r}] to the decorator.",
                )

    def annotated_with(self, kind: type) -> list[str]:
        """The injected parameters of this type, such as a framework's context."""
        names = []
        for name in self.injected:
            with suppress(NameError):
                hint = self._resolve(self._whole.parameters[name].annotation)
                names += [name] if (typing.get_origin(hint) or hint) is kind else []
        return names

    def split(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """A direct call's arguments by name: the model's, and the injected ones."""
        try:
            given = self._whole.bind_partial(*args, **kwargs).arguments
        except TypeError as error:
            raise self._invalid(f"{str(error).capitalize()}.") from None
        injected = {name: given.pop(name) for name in self.injected if name in given}
        return given, injected

    def validate(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Every argument in its annotated type, defaults included."""
        try:
            model = self._model.model_validate(dict(arguments), extra="forbid")
        except ValidationError as error:
            raise self._invalid(short_errors(error, dict.fromkeys(self.names))) from None
        values = dict(zip(self.names, vars(model).values(), strict=True))
        for name, given in arguments.items():
            if isinstance(given, bool) and type(values[name]) in (int, float):
                raise self._invalid(f"`{name}`: Input should be a number (got {json.dumps(given)}).")
        return values

    def restore(self, name: str, value: object) -> Any:
        """Give a stored argument its type again."""
        annotation = self._model.model_fields[f"field_{self.names.index(name)}"].annotation
        return TypeAdapter(annotation).validate_python(value, strict=False, by_name=True)

    def bind(self, values: Mapping[str, Any]) -> inspect.BoundArguments:
        """The arguments as the function takes them, positional-only ones too."""
        bound = self._whole.bind_partial()
        bound.arguments.update(values)
        bound.apply_defaults()
        return bound

    def _field(self, parameter: inspect.Parameter, note: str | None) -> Any:
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise InvalidInput(
                f"`{self._name}` takes {parameter}, which has no schema.", "Name each argument."
            )
        field = Field(alias=parameter.name, description=note) if note else Field(alias=parameter.name)
        default = ... if parameter.default is parameter.empty else parameter.default
        return Annotated[self._resolve(parameter.annotation), field], default

    def _resolve(self, annotation: Any) -> Any:
        """One at a time, since an injected parameter's type may exist only for a type checker."""
        if annotation is inspect.Parameter.empty:
            return Any
        holder = type("Holder", (), {"__annotations__": {"it": annotation}})
        return typing.get_type_hints(holder, self._globals, include_extras=True)["it"]

    def _invalid(self, faults: str) -> InvalidCall:
        return InvalidCall(
            f"The arguments of `{self._name}` do not fit. {faults}",
            f"Call it again with: {', '.join(self.names) or 'no arguments'}.",
        )


def parse_arguments(tool: str, arguments: object) -> dict[str, Any]:
    """Take arguments as a model gives them: JSON text, a mapping, or nothing."""
    hint = "Call it again with one JSON object."
    if isinstance(arguments, bytes):
        arguments = arguments.decode(errors="replace")
    if isinstance(arguments, str):
        if len(arguments) > MAX_ARGUMENT_CHARS:
            raise InvalidCall(
                f"The arguments are over {MAX_ARGUMENT_CHARS:,} characters.", "Send less at once."
            )
        try:
            arguments = load_json(arguments.strip() or "{}", f"The call to `{tool}`")
        except InvalidInput as error:
            raise InvalidCall(error.message, hint) from None
    if arguments is not None and not isinstance(arguments, Mapping):
        raise InvalidCall(f"The arguments of `{tool}` are a {type(arguments).__name__}.", hint)
    return dict(arguments or {})


def _untitled(schema: Schema) -> Schema:
    """Titles only repeat the names, and cost tokens on every request."""
    node = {key: value for key, value in schema.items() if key != "title"}
    for key in ("properties", "$defs"):
        if key in node:
            node[key] = {name: _untitled(inner) for name, inner in node[key].items()}
    return node
