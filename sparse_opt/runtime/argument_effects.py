"""Which of its buffer arguments a function may change, and which it does not read."""

from __future__ import annotations

from sparse_opt.bufferize.sharing import Sharing
from sparse_opt.dialects import linalg, memref, tensor
from sparse_opt.formats import is_sparse
from sparse_opt.ir import Op, ShapedType, SymbolTables, Value


class ArgumentEffects:
    """In doubt, it is written."""

    def __init__(self, argument: Value, symbols: SymbolTables) -> None:
        sharing = Sharing(symbols)
        changers = [use.op for use in sharing.uses(argument) if sharing.changes(use)]
        self.is_reallocated = any(isinstance(op, memref.ReallocOp) for op in changers)
        # An argument has no allocated pointer, so freeing it does nothing.
        self.is_written = not all(isinstance(op, memref.DeallocOp) for op in changers)


def is_unread(argument: Value) -> bool:
    """Whether nothing depends on the elements of a dense argument, before it is bufferized."""
    if not isinstance(argument.type, ShapedType) or is_sparse(argument.type):
        return False
    return all(
        isinstance(user, tensor.DimOp | memref.DimOp)
        or (user.block is argument.block and _overwrites(user, position))
        for user, position in argument.uses()
    )


def _overwrites(op: Op, position: int) -> bool:
    if not isinstance(op, linalg.StructuredOp) or position < len(op.inputs):
        return False
    if any(is_sparse(input.type) for input in op.inputs):  # It may skip what they do not store.
        return False
    return op.covers_operand(position) and not op.reads_operand(position)
