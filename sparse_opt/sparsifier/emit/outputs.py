"""Writes the result of a kernel, in each of the modes of `Output`."""

from __future__ import annotations

from abc import ABC, abstractmethod

from sparse_opt.algebra.output import Mode
from sparse_opt.algebra.plan import Plan
from sparse_opt.dialects import arith, bufferization, memref, scf, sparse_tensor, tensor
from sparse_opt.formats import is_sparse
from sparse_opt.ir import Builder, Value, element_type, index
from sparse_opt.levels.base import successor
from sparse_opt.sparsifier.emit.operands import Operand
from sparse_opt.sparsifier.emit.state import Carried, Scope


class Writer(ABC):
    def __init__(self, b: Builder, plan: Plan, operand: Operand) -> None:
        self.b = b
        self.plan = plan
        self.operand = operand
        self.tensor = operand.value

    def start(self) -> Carried:
        return Carried()

    @abstractmethod
    def read(self, scope: Scope, identity: Value | None) -> Value:
        """The current element. An entry that is yet to be inserted is `identity`, or else zero."""

    @abstractmethod
    def write(self, scope: Scope, carried: Carried, value: Value) -> Carried: ...

    def write_if(self, scope: Scope, carried: Carried, keeps: Value, value: Value) -> Carried:
        zero = arith.zero(self.b, value.type)
        return self.write(scope, carried, arith.select(self.b, keeps, value, zero))

    def enter_stage(self, loop: int, scope: Scope, carried: Carried) -> tuple[Scope, Carried]:
        """Runs before the loops over an index."""
        return scope, carried

    def leave_stage(self, loop: int, scope: Scope, carried: Carried) -> Carried:
        return carried

    @abstractmethod
    def finish(self, carried: Carried) -> Value:
        """The result of the kernel."""


class Storing(Writer):
    """Each element that the loops reach has a place already."""

    def read(self, scope: Scope, identity: Value | None) -> Value:
        return self.operand.load(self.b, scope)

    def write(self, scope: Scope, carried: Carried, value: Value) -> Carried:
        subscripts = self.operand.subscripts(self.b, scope)
        memref.store(self.b, value, self.operand.storage.values, subscripts)
        return carried

    def finish(self, carried: Carried) -> Value:
        if is_sparse(self.tensor.type):
            return sparse_tensor.load(self.b, self.tensor)
        return bufferization.to_tensor(self.b, self.operand.storage.values, self.tensor.type)


class Inserting(Writer):
    """The outer loops are the levels of the output, so entries come in the order of the storage."""

    def start(self) -> Carried:
        return Carried(tensor=self.tensor)

    def read(self, scope: Scope, identity: Value | None) -> Value:
        return identity or arith.zero(self.b, element_type(self.tensor.type))

    def write(self, scope: Scope, carried: Carried, value: Value) -> Carried:
        keeps = carried.touched
        if keeps is None and not any(input.encoding for input in self.plan.kernel.nest.inputs):
            keeps = arith.is_nonzero(self.b, value)
        if keeps is not None:
            return self.write_if(scope, carried, keeps, value)
        return carried._replace(tensor=self._insert(scope, carried, value))

    def write_if(self, scope: Scope, carried: Carried, keeps: Value, value: Value) -> Carried:
        assert carried.tensor is not None
        branch = scf.if_(self.b, keeps, [self.tensor.type])
        with branch.then():
            branch.yield_(self._insert(scope, carried, value))
        with branch.otherwise():
            branch.yield_(carried.tensor)
        return carried._replace(tensor=branch.results[0])

    def _insert(self, scope: Scope, carried: Carried, value: Value) -> Value:
        assert carried.tensor is not None
        rank = len(self.operand.access.subscripts)
        return tensor.insert(self.b, value, carried.tensor, scope.indices[:rank])

    def finish(self, carried: Carried) -> Value:
        assert carried.tensor is not None
        return sparse_tensor.load(self.b, carried.tensor, has_inserts=True)


class Expanding(Inserting):
    """The entries of a row come in any order, so they are gathered in a dense workspace.

    if not filled[j]: filled[j] = true; added[count++] = j
    values[j] = value
    """

    def enter_stage(self, loop: int, scope: Scope, carried: Carried) -> tuple[Scope, Carried]:
        if loop != self.plan.output.workspace_loop:
            return scope, carried
        workspace = sparse_tensor.expand(self.b, self.tensor)
        return scope._replace(workspace=workspace), carried._replace(filled=workspace.results[3])

    def leave_stage(self, loop: int, scope: Scope, carried: Carried) -> Carried:
        if loop != self.plan.output.workspace_loop:
            return carried
        assert carried.filled is not None and carried.tensor is not None
        values, filled, added, _ = self._workspace(scope)
        compressed = sparse_tensor.compress(
            self.b, values, filled, added, carried.filled, carried.tensor, scope.indices
        )
        return carried._replace(filled=None, tensor=compressed)

    @staticmethod
    def _workspace(scope: Scope) -> tuple[Value, ...]:
        assert scope.workspace is not None
        return scope.workspace.results

    def _column(self, scope: Scope) -> list[Value]:
        return [scope.indices[self.operand.access.subscripts[-1].dims[0]]]

    def read(self, scope: Scope, identity: Value | None) -> Value:
        b, column = self.b, self._column(scope)
        values, filled, *_ = self._workspace(scope)
        if identity is None:
            return memref.load(b, values, column)
        is_filled = memref.load(b, filled, column)
        return arith.select(b, is_filled, memref.load(b, values, column), identity)

    def write(self, scope: Scope, carried: Carried, value: Value) -> Carried:
        b, column, count = self.b, self._column(scope), carried.filled
        assert count is not None
        values, filled, added, _ = self._workspace(scope)
        no, yes = arith.bool_constant(b, False), arith.bool_constant(b, True)
        is_new = scf.if_(b, arith.cmpi(b, "eq", memref.load(b, filled, column), no), [index])
        with is_new.then():
            memref.store(b, yes, filled, column)
            memref.store(b, column[0], added, [count])
            is_new.yield_(successor(b, count))
        with is_new.otherwise():
            is_new.yield_(count)
        memref.store(b, value, values, column)
        return carried._replace(filled=is_new.results[0])

    def write_if(self, scope: Scope, carried: Carried, keeps: Value, value: Value) -> Carried:
        return Writer.write_if(self, scope, carried, keeps, value)


WRITERS: dict[Mode, type[Writer]] = {
    Mode.DENSE: Storing,
    Mode.IN_PLACE: Storing,
    Mode.INSERT: Inserting,
    Mode.EXPAND: Expanding,
}
