"""What the loops of a kernel ask of whatever writes its result, and the writers of mlir-opt."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial

from sparse_opt.algebra.plan import Plan
from sparse_opt.dialects import arith, bufferization, memref, scf, sparse_tensor, tensor
from sparse_opt.formats import is_sparse
from sparse_opt.ir import Builder, Value, index
from sparse_opt.levels.base import successor
from sparse_opt.sparsifier.emit.operands import Operand
from sparse_opt.sparsifier.emit.state import Scope
from sparse_opt.storage.stateful import Stateful


class Writer(Stateful, ABC):
    """The loops carry its state. Around those of a stage they call, in this order: `arrive`,
    `enter_stage`, `expect`, `leave_stage`, `depart`; around the body, the first and the last."""

    def __init__(self, b: Builder, plan: Plan) -> None:
        self.b = b
        self.plan = plan
        self.element = plan.accesses[plan.output.tensor].levels.element

    def read(self, scope: Scope, identity: Value | None) -> Value:
        """The current element. An entry that is yet to be inserted is `identity`, or else zero."""
        return identity or arith.zero(self.b, self.element)

    @abstractmethod
    def write(self, scope: Scope, value: Value, touched: Value | None = None) -> None:
        """`touched` tells whether the reduction that gave the value had any term."""

    def write_if(self, scope: Scope, keeps: Value, value: Value) -> None:
        self.write(scope, arith.select(self.b, keeps, value, arith.zero(self.b, value.type)))

    def arrive(self, scope: Scope) -> Scope:
        return scope

    def enter_stage(self, loop: int, scope: Scope) -> Scope:
        return scope

    def expect(self, loop: int, most: Callable[[], Value | None]) -> None:
        """`most` builds a bound on the iterations of the loops, if there is one."""

    def leave_stage(self, loop: int, scope: Scope) -> None:
        pass

    def depart(self, scope: Scope) -> None:
        pass


class EntryWriter(Writer):
    """The outer loops are the levels of the output, so entries come in the order of the storage."""

    @abstractmethod
    def insert(self, scope: Scope, value: Value) -> None: ...

    def write(self, scope: Scope, value: Value, touched: Value | None = None) -> None:
        if touched is None and not any(input.has_encoding for input in self.plan.accesses[:-1]):
            touched = arith.is_nonzero(self.b, value)
        self.when(touched, partial(self.insert, scope, value))

    def write_if(self, scope: Scope, keeps: Value, value: Value) -> None:
        self.when(keeps, partial(self.insert, scope, value))


class Storing(Writer):
    """Each element that the loops reach has a place already."""

    def __init__(self, b: Builder, plan: Plan, operand: Operand) -> None:
        super().__init__(b, plan)
        self.operand = operand

    def read(self, scope: Scope, identity: Value | None) -> Value:
        return self.operand.load(self.b, scope)

    def write(self, scope: Scope, value: Value, touched: Value | None = None) -> None:
        subscripts = self.operand.subscripts(self.b, scope)
        memref.store(self.b, value, self.operand.storage.values, subscripts)

    def finish(self) -> Value:
        output = self.operand.value
        if is_sparse(output.type):
            return sparse_tensor.load(self.b, output)
        return bufferization.to_tensor(self.b, self.operand.storage.values, output.type)


class Inserting(EntryWriter):
    def __init__(self, b: Builder, plan: Plan, operand: Operand) -> None:
        super().__init__(b, plan)
        self.operand = operand
        self._tensor = [operand.value]

    def changing(self) -> Sequence[list[Value]]:
        return [self._tensor]

    def insert(self, scope: Scope, value: Value) -> None:
        rank = len(self.operand.access.subscripts)
        self._tensor[0] = tensor.insert(self.b, value, self._tensor[0], scope.indices[:rank])

    def finish(self) -> Value:
        return sparse_tensor.load(self.b, self._tensor[0], has_inserts=True)


class Expanding(Inserting):
    """The entries of a row come in any order, so they are gathered in a dense workspace.

    if not filled[j]: filled[j] = true; added[count++] = j
    values[j] = value
    """

    def __init__(self, b: Builder, plan: Plan, operand: Operand) -> None:
        super().__init__(b, plan, operand)
        self._arrays: Sequence[Value] = ()
        self._count: list[Value] = []

    def changing(self) -> Sequence[list[Value]]:
        return self._count, self._tensor

    def enter_stage(self, loop: int, scope: Scope) -> Scope:
        if loop == self.plan.output.workspace_loop:
            *self._arrays, count = sparse_tensor.expand(self.b, self.operand.value).results
            self._count.append(count)
        return scope

    def leave_stage(self, loop: int, scope: Scope) -> None:
        if loop == self.plan.output.workspace_loop:
            values, filled, added = self._arrays
            self._tensor[0] = sparse_tensor.compress(
                self.b, values, filled, added, self._count.pop(), self._tensor[0], scope.indices
            )

    def _column(self, scope: Scope) -> list[Value]:
        return [scope.indices[self.operand.access.subscripts[-1].dims[0]]]

    def read(self, scope: Scope, identity: Value | None) -> Value:
        b, column, (values, filled, _) = self.b, self._column(scope), self._arrays
        if identity is None:
            return memref.load(b, values, column)
        is_filled = memref.load(b, filled, column)
        return arith.select(b, is_filled, memref.load(b, values, column), identity)

    def write(self, scope: Scope, value: Value, touched: Value | None = None) -> None:
        b, column, (values, filled, added) = self.b, self._column(scope), self._arrays
        no, yes, (count,) = arith.bool_constant(b, False), arith.bool_constant(b, True), self._count
        is_new = scf.if_(b, arith.cmpi(b, "eq", memref.load(b, filled, column), no), [index])
        with is_new.then():
            memref.store(b, yes, filled, column)
            memref.store(b, column[0], added, [count])
            is_new.yield_(successor(b, count))
        with is_new.otherwise():
            is_new.yield_(count)
        memref.store(b, value, values, column)
        self._count[:] = is_new.results

    write_if = Writer.write_if
