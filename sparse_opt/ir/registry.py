"""The ops, types and attributes known by name. A dialect loads on its first mention."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from sparse_opt.ir.core import Op
    from sparse_opt.ir.spelling import DialectAttribute, DialectType
    from sparse_opt.rewrite import Pattern

T = TypeVar("T")

DIALECTS = (
    "affine",
    "arith",
    "bufferization",
    "builtin",
    "cf",
    "complex",
    "dlti",
    "func",
    "gpu",
    "index",
    "linalg",
    "llvm",
    "math",
    "memref",
    "ml_program",
    "nvvm",
    "rocdl",
    "scf",
    "sparse_tensor",
    "tensor",
    "ub",
    "vector",
)

_RARELY_USED = {
    "affine": ("parallel", "dma"),
    "gpu": ("mapping", "matrices", "single_lane"),
    "linalg": ("catalogue", "whole_ops", "packing"),
    "llvm": ("ops", "metadata", "ops.linking", "ops.unusual", "ops.rare_intrinsics"),
    "memref": ("dma",),
    "scf": ("forall",),
    "vector": ("products", "masking"),
}
"""The modules of a dialect that load, in turn, only when a name is not found without them."""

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
        for module in _RARELY_USED.get(dialect, ()):
            _load(f"sparse_opt.dialects.{dialect}.{module}")


def _find(name: str, table: dict[str, T]) -> T | None:
    """It waits for a module that another thread is importing, whose ops may lack their syntax."""
    dialect = name.partition(".")[0]
    load_dialect(dialect)
    for rare in _RARELY_USED.get(dialect, ()):
        module = f"sparse_opt.dialects.{dialect}.{rare}"
        if name not in table or module in sys.modules:
            _load(module)
    return table.get(name)


def find_op(name: str) -> type[Op] | None:
    return _find(name, OPS)


def find_type(name: str) -> type[DialectType] | None:
    return _find(name, TYPES)


def find_attribute(name: str) -> type[DialectAttribute] | None:
    return _find(name, ATTRIBUTES)
