"""Which of its buffer arguments a function may change."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, func, linalg, memref, scf
from sparse_opt.dialects.scf.flow import channels
from sparse_opt.ir import MemRefType, Op, SymbolTables, UnrankedMemRefType, Value
from sparse_opt.ir.effects import READ, WRITE
from sparse_opt.ir.traits import NO_EFFECTS, TERMINATOR

_BUFFERS = (MemRefType, UnrankedMemRefType)
_READING_LIBRARY_CALLS = ("printMemref", "verifyMemRef", "outSparseTensorWriter")


class ArgumentEffects:
    """Follows a buffer through views, loops, branches and calls. In doubt, it is written."""

    def __init__(self, argument: Value, symbols: SymbolTables) -> None:
        self.is_written = False
        self.is_reallocated = False
        self._symbols = symbols
        aliases = {argument: None}
        pending = [argument]
        while pending:
            for user, position in pending.pop().uses():
                for alias in self._follow(user, position):
                    if isinstance(alias.type, _BUFFERS) and alias not in aliases:
                        aliases[alias] = None
                        pending.append(alias)

    def _follow(self, user: Op, position: int) -> Sequence[Value]:
        """Notes what `user` does to that operand, and gives the values that may alias it."""
        if isinstance(user, func.CallOp):
            return self._into_call(user, position)
        if isinstance(user, func.ReturnOp):
            function = user.enclosing(func.FuncOp)
            assert function is not None
            return [call.results[position] for call in function.callers()]
        if receivers := _receivers(user, position):
            return receivers
        if user.successors:
            return [argument for block in user.successors for argument in block.arguments]
        self.is_reallocated |= isinstance(user, memref.ReallocOp)
        self.is_written |= _may_write(user, position)
        holder = user.parent_op if TERMINATOR in user.traits else user
        return holder.results if holder else ()

    def _into_call(self, call: func.CallOp, position: int) -> Sequence[Value]:
        callee = self._symbols.lookup(call, call.callee)
        if isinstance(callee, func.FuncOp) and not callee.is_declaration:
            return [callee.arguments[position]]
        self.is_written |= not call.callee.name.startswith(_READING_LIBRARY_CALLS)
        return call.results


def _receivers(user: Op, position: int) -> list[Value]:
    """The block arguments and results to which an scf op hands that operand."""
    holder = user.parent_op if TERMINATOR in user.traits else user
    if not isinstance(holder, scf.ForOp | scf.WhileOp | scf.IfOp):
        return []
    return [
        group[position - offset]
        for channel in channels(holder)
        for sender, offset in channel.senders
        if sender is user
        for group in channel.receivers
    ]


def _may_write(user: Op, position: int) -> bool:
    if isinstance(user, linalg.StructuredOp):
        return position >= len(user.inputs)
    if isinstance(user, memref.PrefetchOp):
        return False
    if isinstance(user, memref.DeallocOp):
        return False  # An argument has no allocated pointer, so freeing it does nothing.
    if isinstance(user, memref.ExtractAlignedPointerAsIndexOp):
        return not _is_only_compared(user.result)
    if isinstance(user, memref.StoreOp) or user.name == "builtin.unrealized_conversion_cast":
        return True
    effects = () if NO_EFFECTS in user.traits else user.effects()
    return effects is None or any(
        kind is not READ and (value is user.operands[position] or (not value and kind is WRITE))
        for kind, value in effects
    )


def _is_only_compared(address: Value) -> bool:
    """As in a test for overlap, where a size may be added first."""
    sums = [user for user in address.users if isinstance(user, arith.AddIOp)]
    users = [*address.users, *(user for total in sums for user in total.result.users)]
    return all(isinstance(user, arith.CmpIOp) or user in sums for user in users)
