"""Tokens, which order the work that the host hands to the device."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from sparse_opt.ir import DialectType, Op, Operands, OptionalResult, Type, Value
from sparse_opt.ir.constraints import exactly
from sparse_opt.ir.fields import ResultField
from sparse_opt.ir.traits import Trait
from sparse_opt.syntax import Directive, Printer, Reader, Token, Tree


class AsyncTokenType(DialectType, name="gpu.async.token"):
    pass


ASYNC_TOKEN = AsyncTokenType()
ASYNC = "tokens(type($async_token), $async_dependencies)"
"""How the assembly format of each `AsyncOp` begins."""


def read_tokens(tree: Tree) -> tuple[list[Type], list[Token] | None]:
    """From the grammar's `gpu_tokens`: the type of the op's token, if any, and its dependencies."""
    keyword, dependencies = tree
    return [ASYNC_TOKEN] if keyword else [], dependencies


def spell_tokens(p: Printer, is_async: bool, dependencies: Sequence[Value]) -> str:
    """`async [%a, %b]`, or either part, or nothing."""
    listed = f"[{p.names(dependencies)}]" if dependencies else ""
    return f"async {listed}".rstrip() if is_async else listed


class Tokens(Directive):
    rule = "gpu_tokens"

    def read(self, r: Reader, tree: Tree) -> tuple[list[Type], list[Token] | None]:
        return read_tokens(tree)

    def write(self, p: Printer, token: Type | None, dependencies: Sequence[Value]) -> str:
        return spell_tokens(p, token is not None, dependencies)


class AsyncOp(Op):
    """Starts when its dependencies are done. With a token for a result, the host does not wait."""

    directives = (Tokens,)
    async_dependencies = Operands(exactly(ASYNC_TOKEN))
    async_token: OptionalResult

    def __init_subclass__(cls, name: str | None = None, traits: Iterable[Trait] = ()) -> None:
        # Declared here, since the token follows the op's own results and a base's fields go first.
        if name and "async_token" not in vars(cls):
            fields = [field for base in cls.__mro__ for field in vars(base).values()]
            named = any(isinstance(field, ResultField) for field in fields)
            cls.async_token = token = OptionalResult(
                exactly(ASYNC_TOKEN), hint="asyncToken" * named
            )
            token.__set_name__(cls, "async_token")
        super().__init_subclass__(name, traits)


class WaitOp(AsyncOp, name="gpu.wait"):
    """Without a token the host waits. With one it joins its dependencies, or starts a new chain."""

    syntax = f"{ASYNC} attr-dict"
