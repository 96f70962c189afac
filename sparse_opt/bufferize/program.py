"""What the analyses of all functions share: the access of each op under the options."""

from __future__ import annotations

from sparse_opt.bufferize.accesses import (
    READ,
    Model,
    OperandEffect,
    gives_writable_buffers,
    is_structured,
    model_of,
    unknown,
)
from sparse_opt.bufferize.flow import Use, receivers
from sparse_opt.bufferize.options import Options, Writers
from sparse_opt.bufferize.sharing import Sharing
from sparse_opt.bufferize.summaries import Summary, argument_attribute, assumed_summary
from sparse_opt.dialects import bufferization, func, memref
from sparse_opt.dialects.func.call_graph import CallGraph
from sparse_opt.formats import is_sparse
from sparse_opt.ir import FALSE, Op, Value


class Program:
    def __init__(self, root: Op, options: Options) -> None:
        self.options = options
        self.calls = CallGraph(root)
        self.summaries: dict[Op | None, Summary] = {}
        self._sharing = Sharing()

    def summary(self, call: Op) -> Summary:
        callee = self.calls.callee(call)
        return self.summaries.get(callee) or assumed_summary(call, callee)

    def model_of(self, op: Op) -> Model:
        return self._in_place(op) if self.options.writers is Writers.ALL else self._as_value

    def _in_place(self, op: Op) -> Model:
        if not self.options.covers(op):
            return unknown
        if isinstance(op, bufferization.ToBufferOp) and self.options.follows_buffers:
            return self._through_buffer
        return self.summary(op).access if isinstance(op, func.CallOp) else model_of(op) or unknown

    def _through_buffer(self, op: bufferization.ToBufferOp, position: int) -> OperandEffect:
        """As in the loops of a kernel, which end with a `to_tensor` of the buffer they wrote."""
        uses = list(self._sharing.uses(op.buffer))
        function = op.enclosing(func.FuncOp)
        users = [use.op for use in uses]
        bridges = [
            user
            for user in users
            if isinstance(user, bufferization.ToTensorOp)
            and user.enclosing(func.FuncOp) is function
        ]
        return OperandEffect(
            reads=True,
            writes=any(map(self._sharing.changes, uses)),
            aliases=[bridge.tensor for bridge in bridges],
            exact=all(_uncast(bridge.buffer) is op.buffer for bridge in bridges),
            through=users,
        )

    def _as_value(self, op: Op, position: int) -> OperandEffect:
        """Only the chosen ops write, and the calls that lead to them. Control flow passes on."""
        if passed := receivers(Use(op, position)):
            return OperandEffect(reads=True, aliases=passed, opaque=True)
        access = self._in_place(op)(op, position)
        if not access.writes:
            return access._replace(opaque=True)
        if isinstance(op, func.CallOp):
            callee = self.calls.callee(op)
            return access if callee and not callee.is_declaration else READ
        writers = self.options.writers
        if is_structured(op):
            is_writer = writers is Writers.KERNELS and any(map(is_sparse, op.operand_types))
            return access if is_writer else OperandEffect(access.reads)
        if access.through and writers is Writers.LOOPS:
            return access
        if access.through or is_sparse(op.operands[position].type):
            return access._replace(writes=False, opaque=True)
        return OperandEffect(access.reads)

    def is_writable(self, value: Value) -> bool:
        owner = value.op or value.block.parent_op
        assert owner is not None
        if not self.options.covers(owner):
            return False
        keeps_values = self.options.writers is not Writers.ALL
        if keeps_values and not isinstance(owner, bufferization.ToTensorOp):
            return True  # Bufferization copies a constant that it finds written.
        if isinstance(owner, func.FuncOp):
            is_parameter = value.block is owner.body.entry
            return (
                not is_parameter or argument_attribute(owner, value.index, "writable") is not FALSE
            )
        if isinstance(owner, func.CallOp):
            return value.index not in self.summary(owner).read_only_results
        return model_of(owner) is not None and gives_writable_buffers(owner)


def _uncast(buffer: Value) -> Value:
    while cast := buffer.defined_by(memref.CastOp):
        buffer = cast.source
    return buffer
