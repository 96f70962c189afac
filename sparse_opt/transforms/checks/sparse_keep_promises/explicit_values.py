"""Drops explicitVal from a program whose own tensors might contradict it."""

from __future__ import annotations

from functools import cache
from typing import Any

from sparse_opt.dialects import bufferization, func, tensor
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import Encoding, encoding_of, levels_of
from sparse_opt.ir import Builder, Op, Type, before
from sparse_opt.ir.interned import Interned

_PASS_ON = (st.ReinterpretMapOp, tensor.CastOp, tensor.ExtractSliceOp)


def _promised(type: Type) -> object:
    encoding = encoding_of(type)
    return encoding and encoding.explicit_val


def _makes_promise(op: Op) -> bool:
    if op.dialect == "scf" or isinstance(op, func.CallOp):
        return False
    kept = _promised(op.operands[0].type) if isinstance(op, _PASS_ON) else None
    return any(_promised(type) not in (None, kept) for type in op.result_types)


def forget_if_made(module: Op) -> None:
    """Arguments are their caller's to answer for, so a program that only reads them keeps it."""
    ops = module.walk()
    if not any(map(_makes_promise, ops)):
        return
    copying = [op for op in module.find_all(st.ConvertOp) if _copies(op)]

    @cache
    def forgotten(part: Any) -> Any:
        if isinstance(part, Encoding):
            return part.replace(explicit_val=None)
        if type(part) is tuple and all(isinstance(item, Interned | tuple) for item in part):
            return tuple(map(forgotten, part))
        if isinstance(part, Interned):
            fields = part.__reduce__()[1]
            return type(part)(
                *(forgotten(f) if isinstance(f, Interned | tuple) else f for f in fields)
            )
        return part

    for op in ops:
        blocks = [block for region in op.regions for block in region.blocks]
        for value in (*op.results, *(argument for block in blocks for argument in block.arguments)):
            value.type = forgotten(value.type)
        op.attributes.update({name: forgotten(value) for name, value in op.attributes.items()})
    for op in copying:
        if not _copies(op):
            op.source = bufferization.alloc_tensor(
                Builder(before(op), op.loc), op.source.type, copy=op.source
            )


def _copies(op: st.ConvertOp) -> bool:
    """Whether the result has arrays of its own, which the program may free."""
    old, new = levels_of(op.source), levels_of(op.dest)
    return encoding_of(old.type) is not encoding_of(new.type) or old.element is not new.element
