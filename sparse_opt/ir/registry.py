"""The ops, types and attributes known by name. A dialect loads on its first mention."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sparse_opt.ir.core import Op
    from sparse_opt.ir.spelling import DialectAttribute, DialectType
    from sparse_opt.rewrite import Pattern

DIALECTS = (
    "affine",
    "arith",
    "bufferization",
    "builtin",
    "cf",
    "complex",
    "func",
    "linalg",
    "llvm",
    "math",
    "memref",
    "scf",
    "sparse_tensor",
    "tensor",
    "ub",
    "vector",
)

_RARELY_USED = {
    "linalg": "sparse_opt.dialects.linalg.catalogue",
    "llvm": "sparse_opt.dialects.llvm.ops",
}
"""The module of a dialect that loads only when an op is not found without it."""

OPS: dict[str, type[Op]] = {}
TYPES: dict[str, type[DialectType]] = {}
ATTRIBUTES: dict[str, type[DialectAttribute]] = {}


class Dialect:
    """A dialect that is not built in. Making one adds it; its ops join it by their names."""

    def __init__(
        self,
        name: str,
        *,
        canonicalization: Sequence[Pattern] = (),
        lowering: Sequence[Pattern] = (),
    ) -> None:
        """`lowering` rewrites its ops into built-in ones, before a program is compiled or run."""
        self.name = name
        self.canonicalization = tuple(canonicalization)
        self.lowering = tuple(lowering)
        ADDED[name] = self


ADDED: dict[str, Dialect] = {}


def dialect_names() -> list[str]:
    defined = (name.partition(".")[0] for name in (*OPS, *TYPES, *ATTRIBUTES))
    return sorted({*DIALECTS, *ADDED, *defined})


@cache
def _load(module: str) -> None:
    importlib.import_module(module)


def load_dialect(dialect: str) -> None:
    if dialect in DIALECTS:
        _load(f"sparse_opt.dialects.{dialect}")


def load_all() -> None:
    for dialect in DIALECTS:
        load_dialect(dialect)
    for module in _RARELY_USED.values():
        _load(module)


def find_op(name: str) -> type[Op] | None:
    """It waits for a module that another thread is importing, whose ops may lack their syntax."""
    dialect = name.partition(".")[0]
    load_dialect(dialect)
    rare = _RARELY_USED.get(dialect)
    if rare and (name not in OPS or rare in sys.modules):
        _load(rare)
    return OPS.get(name)


def find_type(name: str) -> type[DialectType] | None:
    load_dialect(name.partition(".")[0])
    return TYPES.get(name)


def find_attribute(name: str) -> type[DialectAttribute] | None:
    load_dialect(name.partition(".")[0])
    return ATTRIBUTES.get(name)
