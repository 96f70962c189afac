"""Follows the memory of a tensor or a buffer through views, loops, branches and calls.

A tensor is a value, which passes may hoist and merge, until some op is lowered to change its
memory. Such a change always shows in the IR, and from then on the tensor has to stay its own.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from sparse_opt.bufferize.accesses import is_structured, model_of
from sparse_opt.bufferize.flow import Use, receivers
from sparse_opt.bufferize.options import is_tensor
from sparse_opt.dialects import arith, func
from sparse_opt.formats import is_sparse
from sparse_opt.ir import MemRefType, Op, SymbolTables, Type, UnrankedMemRefType, Value
from sparse_opt.ir.effects import READ, WRITE
from sparse_opt.ir.traits import NO_EFFECTS, TERMINATOR

_READING_LIBRARY_CALLS = ("printMemref", "verifyMemRef", "outSparseTensorWriter")


def is_buffer(type: Type) -> bool:
    return isinstance(type, MemRefType | UnrankedMemRefType)


class Sharing:
    """It remembers the calls that it has seen, so it serves only while none is added."""

    def __init__(self, symbols: SymbolTables | None = None) -> None:
        self._symbols = symbols or SymbolTables()
        self._calls: dict[Op, dict[object, list[Op]]] = {}

    def uses(self, start: Value) -> Iterator[Use]:
        """Those of `start`, and of each tensor or buffer that may have the same memory."""
        seen, pending = {start}, [start]
        while pending:
            for use in map(Use._make, pending.pop().uses()):
                yield use
                for value in self._passed_to(use):
                    if value not in seen and (is_buffer(value.type) or is_tensor(value.type)):
                        seen.add(value)
                        pending.append(value)

    def is_changed(self, value: Value) -> bool:
        return any(map(self.changes, self.uses(value)))

    def pins(self, op: Op) -> bool:
        """Whether each run of `op` has to give a tensor of its own, since that is changed later."""
        tensors = [result for result in op.results if is_tensor(result.type)]
        return not _is_view(op) and any(map(self.is_changed, tensors))

    def changes(self, use: Use) -> bool:
        """Whether the op itself may write to that operand's memory, or free it."""
        op = use.op
        if isinstance(op, func.CallOp):
            is_reader = op.callee.name.startswith(_READING_LIBRARY_CALLS)
            return is_buffer(use.value.type) and not (is_reader or self._body_of(op))
        if isinstance(op, func.ReturnOp) or receivers(use):
            return False
        return _changes_tensor(use) if is_tensor(use.value.type) else _changes_buffer(use)

    def _passed_to(self, use: Use) -> Sequence[Value]:
        op, position = use
        if isinstance(op, func.CallOp):
            callee = self._body_of(op)
            return [callee.arguments[position]] if callee else op.results
        if isinstance(op, func.ReturnOp):
            return [call.results[position] for call in self._callers(op)]
        if passed := receivers(use):
            return passed
        holder = op.parent_op if TERMINATOR in op.traits else op
        results = holder.results if holder else ()
        if is_buffer(use.value.type):
            return results
        model = model_of(op)
        access = model(op, position) if model else None
        views = access.aliases if access and not access.writes else ()
        return [*views, *(result for result in results if is_buffer(result.type))]

    def _body_of(self, call: func.CallOp) -> func.FuncOp | None:
        callee = self._symbols.lookup(call, call.callee)
        return callee if isinstance(callee, func.FuncOp) and not callee.is_declaration else None

    def _callers(self, op: func.ReturnOp) -> Sequence[Op]:
        function = op.enclosing(func.FuncOp)
        module = function.parent_op if function else None
        if function is None or module is None:
            return ()
        if module not in self._calls:
            self._calls[module] = defaultdict(list)
            for call in module.find_all(func.CallOp):
                self._calls[module][call.callee].append(call)
        return self._calls[module][function.symbol]


def _is_view(op: Op) -> bool:
    model = model_of(op) if op.operands and is_tensor(op.operands[0].type) else None
    access = model(op, 0) if model else None
    return access is not None and bool(access.aliases) and not (access.reads or access.writes)


def _changes_tensor(use: Use) -> bool:
    """A kernel or a dense update has yet to choose between its destination and a copy."""
    op = use.op
    if op.name == "bufferization.dealloc_tensor" or "hasInserts" in op.attributes:
        return True
    model = model_of(op) if is_sparse(use.value.type) and not is_structured(op) else None
    return model is not None and model(*use).writes


def _changes_buffer(use: Use) -> bool:
    op, value = use.op, use.value
    if op.name == "memref.prefetch":
        return False
    if op.name == "memref.extract_aligned_pointer_as_index":
        return not is_only_compared(op.result)
    if op.name in ("memref.store", "builtin.unrealized_conversion_cast"):
        return True
    effects = () if NO_EFFECTS in op.traits else op.effects()
    return effects is None or any(
        kind is not READ and (target is value or (not target and kind is WRITE))
        for kind, target in effects
    )


def is_only_compared(address: Value) -> bool:
    """As in a test for overlap, where a size may be added first."""
    sums = [user for user in address.users if isinstance(user, arith.AddIOp)]
    users = [*address.users, *(user for total in sums for user in total.result.users)]
    return all(isinstance(user, arith.CmpIOp) or user in sums for user in users)
