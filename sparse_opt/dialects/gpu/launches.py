"""Runs code on a grid of blocks of threads: a region in place, or a kernel by its name."""

from __future__ import annotations

from sparse_opt.dialects import builtin
from sparse_opt.dialects.gpu.asynchronous import AsyncOp
from sparse_opt.dialects.gpu.binaries import BinaryOp
from sparse_opt.dialects.gpu.kernels import (
    CONTAINER_MODULE,
    KERNEL,
    AttributingOp,
    FuncOp,
    ModuleOp,
)
from sparse_opt.ir import (
    UNIT,
    Attr,
    Body,
    Op,
    Operand,
    Operands,
    OptionalAttr,
    OptionalOperand,
    SymbolRefAttr,
    SymbolTables,
    Value,
    i32,
    i64,
    index,
    note,
)
from sparse_opt.ir.constraints import INDEX, exactly
from sparse_opt.ir.diagnostics import parenthesized
from sparse_opt.ir.traits import PURE, RECURSIVE_EFFECTS, TERMINATOR, has_parent

_SIZE = INDEX | exactly(i32) | exactly(i64)
_FLAT = ("a symbol without '::'", lambda symbol: not symbol.nested)


class LaunchLikeOp(AsyncOp):
    grid_size_x = Operand(_SIZE)
    grid_size_y = Operand(_SIZE)
    grid_size_z = Operand(_SIZE)
    block_size_x = Operand(_SIZE)
    block_size_y = Operand(_SIZE)
    block_size_z = Operand(_SIZE)
    cluster_size_x = OptionalOperand(_SIZE)
    cluster_size_y = OptionalOperand(_SIZE)
    cluster_size_z = OptionalOperand(_SIZE)
    dynamic_shared_memory_size = OptionalOperand(exactly(i32))

    @property
    def grid_size(self) -> list[Value]:
        return [self.grid_size_x, self.grid_size_y, self.grid_size_z]

    @property
    def block_size(self) -> list[Value]:
        return [self.block_size_x, self.block_size_y, self.block_size_z]

    @property
    def cluster_size(self) -> list[Value]:
        """Empty without clusters."""
        sizes = self.cluster_size_x, self.cluster_size_y, self.cluster_size_z
        return [size for size in sizes if size is not None]

    def verify_signature(self) -> None:
        if len(self.cluster_size) not in (0, 3):
            raise self.error("needs all three sizes of a cluster, or none")
        for sizes in (self.grid_size + self.block_size, self.cluster_size):
            if len({size.type for size in sizes}) > 1:
                listed = parenthesized([size.type for size in sizes])
                raise self.error(f"needs one type for its sizes, but has {listed}")


class LaunchOp(LaunchLikeOp, AttributingOp, name="gpu.launch", traits=[RECURSIVE_EFFECTS]):
    """`module` and `function` are the names to give its kernel when that is outlined."""

    module = OptionalAttr(SymbolRefAttr, where=_FLAT)
    function = OptionalAttr(SymbolRefAttr, where=_FLAT)
    body = Body("any")

    def _three_arguments(self, start: int) -> list[Value]:
        return [*self.body.entry.arguments[start : min(start + 3, self.first_attribution)]]

    @property
    def block_ids(self) -> list[Value]:
        return self._three_arguments(0)

    @property
    def thread_ids(self) -> list[Value]:
        return self._three_arguments(3)

    @property
    def grid_dims(self) -> list[Value]:
        """`grid_size`, as the body's arguments."""
        return self._three_arguments(6)

    @property
    def block_dims(self) -> list[Value]:
        return self._three_arguments(9)

    @property
    def cluster_ids(self) -> list[Value]:
        return self._three_arguments(12)

    @property
    def cluster_dims(self) -> list[Value]:
        return self._three_arguments(15)

    @property
    def first_attribution(self) -> int:
        return 18 if self.cluster_size else 12

    def verify_signature(self) -> None:
        super().verify_signature()
        for size in self.grid_size + self.cluster_size:
            if size.type is not index:
                raise self.error(f"takes sizes of type index, not {size.type}")

    def verify(self) -> None:
        self.verify_attributions()
        if any(
            type is not index for type in self.body.entry.argument_types[: self.first_attribution]
        ):
            raise self.error("needs the type index for the ids and sizes that its body takes")

    def verify_regions(self) -> None:
        for block in self.body.blocks:
            last = block.last
            if last and not last.successors and not isinstance(last, TerminatorOp):
                here = note(self.loc, "the launch is here")
                raise last.error("cannot end the body of a launch; write gpu.terminator", here)


class TerminatorOp(Op, name="gpu.terminator", traits=[PURE, TERMINATOR, has_parent("gpu.launch")]):
    syntax = "attr-dict"


class LaunchFuncOp(LaunchLikeOp, name="gpu.launch_func"):
    """`async_object` is a stream, in lowered code that has no tokens."""

    kernel = Attr(SymbolRefAttr)
    kernel_operands = Operands()
    async_object = OptionalOperand()

    def verify(self) -> None:
        container = self.enclosing(builtin.ModuleOp)
        if container is None or container.attributes.get(CONTAINER_MODULE) is not UNIT:
            raise self.error(f"must stand in a module with the attribute '{CONTAINER_MODULE}'")

    def verify_symbol_uses(self, symbols: SymbolTables) -> None:
        container = self.enclosing(builtin.ModuleOp)
        assert container is not None
        holder = symbols.of(container).get(self.kernel.name)
        if isinstance(holder, BinaryOp):
            return
        if not isinstance(holder, ModuleOp):
            outer = SymbolRefAttr(self.kernel.name)
            raise self.error(f"names {self.kernel}, but {outer} is no gpu.module or gpu.binary")
        function = symbols.lookup(container, self.kernel)
        if function is None or "function_type" not in function.attributes:
            raise self.error(f"names {self.kernel}, which is not a function")
        declared = note(function.loc, "it is declared here")
        if function.attributes.get(KERNEL) is not UNIT:
            raise self.error(f"names {self.kernel}, which is not marked as a kernel", declared)
        # Any other function is lowered, and its types no longer those of the launch.
        given = tuple(value.type for value in self.kernel_operands)
        if isinstance(function, FuncOp) and given != function.type.inputs:
            wanted = parenthesized(function.type.inputs)
            message = f"passes {parenthesized(given)}, but {self.kernel} takes {wanted}"
            raise self.error(message, declared)
