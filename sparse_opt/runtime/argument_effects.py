"""Which of its buffer arguments a function may change."""

from __future__ import annotations

from sparse_opt.bufferize.sharing import Sharing
from sparse_opt.dialects import memref
from sparse_opt.ir import SymbolTables, Value


class ArgumentEffects:
    """In doubt, it is written."""

    def __init__(self, argument: Value, symbols: SymbolTables) -> None:
        sharing = Sharing(symbols)
        changers = [use.op for use in sharing.uses(argument) if sharing.changes(use)]
        self.is_reallocated = any(isinstance(op, memref.ReallocOp) for op in changers)
        # An argument has no allocated pointer, so freeing it does nothing.
        self.is_written = not all(isinstance(op, memref.DeallocOp) for op in changers)
