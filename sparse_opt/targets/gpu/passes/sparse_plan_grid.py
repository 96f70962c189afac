"""The sparse-plan-grid pass."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.algebra.completion import Policy
from sparse_opt.algebra.schedule import Pins
from sparse_opt.dialects import func, linalg, scf
from sparse_opt.formats import has_sparse_level
from sparse_opt.ir import Op, Value
from sparse_opt.passes import Pass
from sparse_opt.planner.grid import Operands, pins_for_grid
from sparse_opt.sparsifier.pins import read_pins, write_pins
from sparse_opt.sparsifier.reader import KernelReader, leader_of
from sparse_opt.sparsifier.shapes import Shapes, read_statistics
from sparse_opt.targets.gpu.passes.sparse_match_patterns.masks import kernels_in


class SparsePlanGrid(Pass, anchor="func.func"):
    """Pin on each sparse kernel how the threads of a GPU share it, by the statistics.

    That is the `group`, and where they matter the `order` and a `split` by entries.
    """

    def run(self, op: Op) -> None:
        assert isinstance(op, func.FuncOp)
        shapes = Shapes(op, read_statistics(op))

        def pins_of(kernel: linalg.GenericOp, peers: Sequence[Pins] = ()) -> Pins:
            value, known = KernelReader(kernel).kernel, _operands(kernel, shapes)
            return pins_for_grid(value, read_pins(kernel), Policy(optimize=True), known, peers)

        for family in _families(kernels_in(op)):
            peers = [*map(pins_of, family)] if len(family) > 1 else []
            for kernel in family:
                write_pins(kernel, pins_of(kernel, peers))


def _families(kernels: Sequence[linalg.GenericOp]) -> list[list[linalg.GenericOp]]:
    """Those that hand each other values at the entries of one mask can share a launch."""
    family_of: dict[Op | None, list[linalg.GenericOp]] = {}
    for kernel in kernels:
        followed = (v.op for n, v in enumerate(kernel.inputs) if leader_of(kernel, n) != n)
        sources = (op for op in followed if op in family_of and op and op.block is kernel.block)
        family_of[kernel] = family_of.get(next(sources, None), [])
        family_of[kernel].append(kernel)
    return [family for kernel, family in family_of.items() if family[0] is kernel]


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
