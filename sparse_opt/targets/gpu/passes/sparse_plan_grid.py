"""The sparse-plan-grid pass."""

from __future__ import annotations

from sparse_opt.algebra.completion import Policy
from sparse_opt.dialects import func, linalg, scf
from sparse_opt.formats import has_sparse_level
from sparse_opt.ir import Op, Value
from sparse_opt.passes import Pass
from sparse_opt.planner.grid import Operands, pins_for_grid
from sparse_opt.sparsifier.pins import read_pins, write_pins
from sparse_opt.sparsifier.reader import KernelReader, is_sparse_kernel, why_unreadable
from sparse_opt.sparsifier.shapes import Shapes, read_statistics


class SparsePlanGrid(Pass, anchor="func.func"):
    """Pin on each sparse kernel how the threads of a GPU share it, by the statistics.

    That is the `group`, and where they matter the `order` and a `split` by entries.
    """

    def run(self, op: Op) -> None:
        assert isinstance(op, func.FuncOp)
        shapes = Shapes(op, read_statistics(op))
        for kernel in op.find_all(linalg.StructuredOp):
            if is_sparse_kernel(kernel) and not why_unreadable(kernel):
                value, known = KernelReader(kernel).kernel, _operands(kernel, shapes)
                pins = pins_for_grid(value, read_pins(kernel), Policy(optimize=True), known)
                write_pins(kernel, pins)


def _operands(kernel: linalg.StructuredOp, shapes: Shapes) -> Operands:
    sizes = [shapes.dimension(*source).size for source in kernel.loop_sources()]
    sparse = {
        number: shapes.tensor(_pattern_giver(operand))
        for number, operand in enumerate(kernel.operands)
        if has_sparse_level(operand.type)
    }
    return Operands(sizes, sparse)


def _pattern_giver(tensor: Value) -> Value:
    """A result is taken to have the entries of an operand with the same subscripts."""
    while isinstance(kernel := tensor.op, linalg.StructuredOp | scf.IfOp):
        if isinstance(kernel, scf.IfOp):
            tensor = kernel.then_block.terminator.operands[tensor.index]
            continue
        maps = kernel.indexing_maps
        alike = (v for v, map in zip(kernel.operands, maps, strict=True) if map is maps[-1])
        if (source := next((v for v in alike if has_sparse_level(v.type)), None)) is None:
            break
        tensor = source
    return tensor
