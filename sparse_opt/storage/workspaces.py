"""The arrays of `sparse_tensor.expand`: values, which of them are filled, and those coordinates."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, func, memref
from sparse_opt.dialects.sparse_tensor import CompressOp, ExpandOp
from sparse_opt.ir import Block, Builder, Op, Value, after, element_type
from sparse_opt.ir.traits import TERMINATOR
from sparse_opt.storage.arrays import fill_with_zeros


def allocate(b: Builder, op: ExpandOp, size: Value) -> list[Value]:
    """What stands for the results of `op`. Once will do, since each compress leaves them clean."""
    values, filled, added = (memref.alloc(b, type, [size]) for type in op.result_types[:3])
    count = arith.index_constant(b, 0)
    fill_with_zeros(b, values)
    fill_with_zeros(b, filled)
    return [values, filled, added, count]


def clear_entry(b: Builder, values: Value, filled: Value, coordinate: Value) -> None:
    memref.store(b, arith.zero(b, element_type(values.type)), values, [coordinate])
    memref.store(b, arith.bool_constant(b, False), filled, [coordinate])


def free_once(b: Builder, op: CompressOp, arrays: Sequence[Value], freed: set[Value]) -> None:
    """Frees the converted `arrays` of `op` after their last use, unless they are among `freed`."""
    if op.values not in freed and (user := _last_user(op, arrays[0].block)):
        freed.add(op.values)
        with b.at(after(user)):
            for array in arrays:
                memref.dealloc(b, array)


def _last_user(op: CompressOp, home: Block) -> Op | None:
    """The op of `home` after which the workspace can be freed, if it is ours to free."""
    workspace = op.operands[:3]
    if not all(map(_is_handed_over, workspace)):
        return None
    last = None
    for user in (user for array in workspace for user in array.users):
        outer = home.ancestor_of(user)
        if outer is None or TERMINATOR in outer.traits:
            return None
        if last is None or last.is_before(outer):
            last = outer
    return last


def _is_handed_over(array: Value) -> bool:
    if array.op is None:
        return isinstance(array.block.parent_op, func.FuncOp)
    return isinstance(array.op, ExpandOp)
