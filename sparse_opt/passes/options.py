"""Typed pass options: declaring them, and reading and spelling their values."""

from __future__ import annotations

import dataclasses
import re
import typing
from collections.abc import Collection, Iterator
from enum import Enum
from types import NoneType, UnionType
from typing import Any, NamedTuple, TypeVar

from sparse_opt.ir import error, suggest
from sparse_opt.passes.base import Pass

T = TypeVar("T")
PassT = TypeVar("PassT", bound=Pass)

_BOOLEANS = {
    **dict.fromkeys(("", "true", "True", "TRUE", "1"), True),
    **dict.fromkeys(("false", "False", "FALSE", "0"), False),
}
_CLOSERS = {"{": "}", '"': '"', "'": "'"}
_INTEGER = re.compile(r"-?(0[xX][0-9a-fA-F]{1,16}|0[bB][01]{1,64}|0[0-7]{0,22}|[1-9][0-9]{0,19})")


def option(default: T, help: str, *, minimum: int | None = None) -> T:
    """Declares a field of a pass as an option, spelled with dashes for underscores.

    The field is a bool, int, float, str or Enum, or a list or tuple of one of them, or any of
    these `| None`. An Enum member is spelled as its value if that is a string, or else as its
    name in lower case with dashes. A class with `from_text`, which undoes `str`, will do too.
    """
    metadata = {"help": help, "minimum": minimum}
    if isinstance(default, list):
        return typing.cast(T, dataclasses.field(default_factory=default.copy, metadata=metadata))
    return dataclasses.field(default=default, metadata=metadata)


class Option(NamedTuple):
    """One declared option."""

    field: str
    kind: type
    """The type of the value, or of each item if `container` is set."""
    container: type | None
    default: object
    help: str
    minimum: int | None

    @property
    def name(self) -> str:
        return self.field.strip("_").replace("_", "-")

    @property
    def choices(self) -> dict[str, Enum]:
        members = self.kind if issubclass(self.kind, Enum) else ()
        return {spell_value(member): member for member in members}

    @property
    def placeholder(self) -> str:
        """What the value may be, for help texts."""
        names = {bool: "true|false", int: "INT", float: "NUMBER", str: "TEXT"}
        single = "|".join(self.choices) or names.get(self.kind, self.kind.__name__.upper())
        return f"{single},..." if self.container else single

    def read(self, text: str) -> object:
        """Raises `ValueError`, with the end of a sentence, for a value that does not fit."""
        text = unwrap(text)
        if self.container is None:
            return self._read_one(text)
        items = split_outside_brackets(text, ",") if text else ()
        return self.container(self._read_one(unwrap(item)) for item in items)

    def _read_one(self, text: str) -> object:
        if self.kind is bool:
            return read_boolean(text)
        if self.kind is int:
            return _read_integer(text, self.minimum)
        if self.kind is float:
            return _read_float(text)
        if self.kind is str:
            return text
        if hasattr(self.kind, "from_text"):
            return self.kind.from_text(text)
        return self.choices[read_choice(text, self.choices)]


def read_choice(text: str, choices: Collection[str]) -> str:
    if text not in choices:
        listed = ", ".join(choices)
        raise ValueError(f"must be one of {listed}, not '{text}'{suggest(text, choices)}")
    return text


def read_boolean(text: str) -> bool:
    if text not in _BOOLEANS:
        raise ValueError(f"must be true or false, not '{text}'{suggest(text, ('true', 'false'))}")
    return _BOOLEANS[text]


def _read_integer(text: str, minimum: int | None) -> int:
    if not _INTEGER.fullmatch(text):
        raise ValueError(f"must be an integer, not '{text}'")
    value = int(text, 8 if re.match("-?0[0-7]", text) else 0)
    if not -(2**63) <= value < 2**63:
        raise ValueError(f"must fit in 64 bits, which {text} does not")
    if minimum is not None and value < minimum:
        raise ValueError(f"must be at least {minimum}, not {text}")
    return value


def _read_float(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"must be a number, not '{text}'") from None


def spell_value(value: object) -> str:
    if isinstance(value, Enum):
        return value.value if isinstance(value.value, str) else value.name.lower().replace("_", "-")
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | tuple) and not hasattr(value, "from_text"):
        return "{" + ",".join(map(spell_value, value)) + "}" if value else ""
    text = "" if value is None else str(value)
    return f"{{{text}}}" if re.search(r"[\s,]", text) else text


def options_of(kind: type[Pass]) -> dict[str, Option]:
    """The options of a pass, by name, in the order of their declaration."""
    if any(isinstance(value, dataclasses.Field) for value in vars(kind).values()):
        raise error(f"the pass {kind.__name__} has options, so it needs @dataclass(frozen=True)")
    fields = [field for field in dataclasses.fields(kind) if "help" in field.metadata]
    hints = typing.get_type_hints(kind) if fields else {}
    options = [_describe(kind, field, hints[field.name]) for field in fields]
    return {option.name: option for option in options}


def _describe(owner: type[Pass], field: dataclasses.Field[Any], hint: Any) -> Option:
    if typing.get_origin(hint) in (UnionType, typing.Union):
        hint = next(member for member in typing.get_args(hint) if member is not NoneType)
    container = typing.get_origin(hint) if typing.get_origin(hint) in (list, tuple) else None
    kind = typing.get_args(hint)[0] if container else hint
    is_spelled = isinstance(kind, type(Enum)) or hasattr(kind, "from_text")
    if kind not in (bool, int, float, str) and not is_spelled:
        raise error(
            f"the option {owner.__name__}.{field.name} must be a bool, int, float, str or Enum, "
            "or a list of one of them"
        )
    default = field.default_factory() if callable(field.default_factory) else field.default
    return Option(field.name, kind, container, default, **field.metadata)


def configure(kind: type[PassT], text: str) -> PassT:
    """The pass with the options of `text`, such as `vl=8 enable-simd-index32`."""
    options = options_of(kind)
    values: dict[str, Any] = {}
    for setting in filter(None, split_outside_brackets(unwrap(text), " \t\r\n")):
        name, _, value_text = setting.partition("=")
        if name not in options:
            known = f"; it has {', '.join(options)}" if options else "; it has none"
            raise error(f"'{kind.name}' has no option '{name}'{suggest(name, options) or known}")
        option = options[name]
        try:
            value: Any = option.read(value_text)
        except ValueError as problem:
            hint = "; separate options with spaces" if _runs_on(value_text, options) else ""
            raise error(f"the option '{name}' of '{kind.name}' {problem}{hint}") from None
        repeats_list = option.container and option.field in values
        values[option.field] = values[option.field] + value if repeats_list else value
    return kind(**values)


def _runs_on(value: str, names: Collection[str]) -> bool:
    return any(name in names for name in re.findall(r",([\w-]+)=", value))


def spell_options(configured: Pass) -> str:
    """Text that `configure` reads back, with every option, in alphabetical order."""
    values = {
        name: getattr(configured, option.field)
        for name, option in sorted(options_of(type(configured)).items())
    }
    # An empty list leaves only its separating space, as it does in mlir-opt.
    return " ".join(
        "" if value in ((), []) else f"{name}={spell_value(value)}"
        for name, value in values.items()
        if value is not None
    )


def closing_position(text: str, start: int) -> int | None:
    """Where the brace or quote at `start` is closed."""
    awaited = [_CLOSERS[text[start]]]
    for position in range(start + 1, len(text)):
        char = text[position]
        if char == awaited[-1]:
            awaited.pop()
            if not awaited:
                return position
        elif awaited[-1] == "}" and char in _CLOSERS:
            awaited.append(_CLOSERS[char])
    return None


def unwrap(text: str) -> str:
    """Drops the braces or quotes around the whole of `text`."""
    text = text.strip()
    if text[:1] in _CLOSERS and closing_position(text, 0) == len(text) - 1:
        return text[1:-1].strip()
    return text


def split_outside_brackets(text: str, separators: str) -> Iterator[str]:
    start = position = 0
    while position < len(text):
        char = text[position]
        if char in _CLOSERS:
            end = closing_position(text, position)
            if end is None:
                raise error(f"the options '{text}' lack a closing {_CLOSERS[char]}")
            position = end
        elif char in separators:
            yield text[start:position]
            start = position + 1
        position += 1
    yield text[start:]
