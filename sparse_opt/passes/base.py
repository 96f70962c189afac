"""Passes, and the two ways to combine them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, TypeAlias

from sparse_opt.ir import Op

DEFINED: dict[str, type[Pass]] = {}
"""Each pass whose module has been imported, by flag."""

_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


@dataclass(frozen=True)
class Pass:
    """A transformation of the IR. Defining a subclass registers it.

        @dataclass(frozen=True)
        class SparseReinterpretMap(Pass, anchor="builtin.module"):
            '''Rewrite ops on mapped sparse tensors to work on levels.'''

            scope: Scope = option(Scope.ALL, "Which ops to rewrite.")

            def run(self, op: Op) -> None: ...

    Only one with options needs the decorator. The class keywords are:

    - `name`: the flag. By default the class name, in lower case with dashes.
    - `anchor`: the only kind of op that `run` is given. A pass anchored on `func.func` runs on
      each function of the module, declarations included. By default any op will do.
    - `title`: what IR dumps and timing call the pass. By default the class name.

    A class whose name starts with an underscore gets no flag.
    """

    name: ClassVar[str]
    anchor: ClassVar[str | None] = None
    title: ClassVar[str]

    def __init_subclass__(
        cls, name: str | None = None, anchor: str | None = None, title: str | None = None
    ) -> None:
        bare_name = cls.__name__.lstrip("_")
        cls.name = name or _WORD_START.sub("-", bare_name).lower()
        cls.anchor = anchor or cls.anchor
        cls.title = title or bare_name
        if cls.__module__ != __name__ and not cls.__name__.startswith("_"):
            DEFINED[cls.name] = cls

    def run(self, op: Op) -> None:
        """Changes what is inside `op`. Refuses input by raising `some_op.error(...)`."""
        raise NotImplementedError(f"{type(self).__name__} does not define run(self, op)")


@dataclass(frozen=True)
class Pipeline(Pass):
    """A pass made of others, each of which is dumped, timed and verified on its own."""

    is_shorthand: ClassVar[bool] = False
    """Whether its flag merely stands for its steps, so that it never shows up as a pass."""

    def steps(self) -> Iterable[Step]:
        raise NotImplementedError(f"{type(self).__name__} does not define steps(self)")

    def run(self, op: Op) -> None:
        from sparse_opt.passes.manager import PassManager  # noqa: PLC0415 - it imports this module

        PassManager().run(op, self.steps())


class Nested(NamedTuple):
    """Steps to run on each child op of one kind: `func.func(cse, canonicalize)`."""

    anchor: str
    """An op name, or `any` for each child that is isolated from above."""
    steps: tuple[Step, ...]


Step: TypeAlias = Pass | Nested
