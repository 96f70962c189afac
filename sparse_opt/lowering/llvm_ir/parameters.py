"""The words around functions, globals and parameters in LLVM IR."""

from __future__ import annotations

from sparse_opt.dialects.llvm.attributes import VISIBILITIES
from sparse_opt.dialects.llvm.ops.memory import LinkedOp
from sparse_opt.ir import UNIT, ArrayAttr, DictionaryAttr, IntegerAttr, TypeAttr
from sparse_opt.lowering.llvm_ir.constants import type_text

_SPELLINGS = {"nocapture": "captures(none)"}


def linkage(op: LinkedOp, *, is_implied: bool) -> str:
    words = [] if is_implied and op.linkage.value == "external" else [op.linkage.value]
    visibility = [VISIBILITIES[op.visibility.value]] if op.visibility.value else []
    return " ".join([*words, *["dso_local"] * op.dso_local, *visibility])


def parameter_attributes(listed: ArrayAttr | None, position: int) -> list[str]:
    """Those of other dialects are left out, and so are hints that only MLIR can spell."""
    given = listed.items[position] if listed and position < len(listed.items) else None
    words = []
    for key, value in given.entries if isinstance(given, DictionaryAttr) else ():
        name = key.removeprefix("llvm.")
        if name == key:
            continue
        if isinstance(value, IntegerAttr | TypeAttr):
            text = value.value if isinstance(value, IntegerAttr) else type_text(value.value)
            words.append(f"align {text}" if name == "align" else f"{name}({text})")
        elif value is UNIT:
            words.append(_SPELLINGS.get(name, name))
    return words
