"""The ops, types and attributes known by name. A dialect loads on its first mention."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sparse_opt.ir.core import Op
    from sparse_opt.ir.spelling import DialectAttribute, DialectType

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

_RARELY_USED = {"linalg": "catalogue", "llvm": "ops"}
"""The module of a dialect that loads only when an op is not found without it."""

OPS: dict[str, type[Op]] = {}
TYPES: dict[str, type[DialectType]] = {}
ATTRIBUTES: dict[str, type[DialectAttribute]] = {}


def load_dialect(dialect: str) -> None:
    if dialect in DIALECTS:
        importlib.import_module(f"sparse_opt.dialects.{dialect}")


def find_op(name: str) -> type[Op] | None:
    if name not in OPS:
        dialect = name.partition(".")[0]
        load_dialect(dialect)
        if name not in OPS and dialect in _RARELY_USED:
            importlib.import_module(f"sparse_opt.dialects.{dialect}.{_RARELY_USED[dialect]}")
    return OPS.get(name)


def find_type(name: str) -> type[DialectType] | None:
    load_dialect(name.partition(".")[0])
    return TYPES.get(name)


def find_attribute(name: str) -> type[DialectAttribute] | None:
    load_dialect(name.partition(".")[0])
    return ATTRIBUTES.get(name)
