"""The sccp pass: sparse conditional constant propagation."""

from __future__ import annotations

from collections.abc import Mapping

from sparse_opt.ir import UNKNOWN, Block, Op, Region, Value
from sparse_opt.ir.effects import is_trivially_dead
from sparse_opt.passes import Pass
from sparse_opt.rewrite.constants import home_block
from sparse_opt.transforms._pins import restoring_copies
from sparse_opt.transforms.general.sccp.solver import find_constants


class SCCP(Pass):
    """Replace the values that are constant on all paths that can run, calls included."""

    def run(self, op: Op) -> None:
        with restoring_copies(op):
            _replace_constants(op, find_constants(op))


def _blocks(regions: tuple[Region, ...]) -> list[Block]:
    return [block for region in regions for block in reversed(region.blocks)]


def _replace_constants(root: Op, constants: Mapping[Value, Op]) -> None:
    """In mlir-opt's order, which decides that of the new constants."""
    made: dict[tuple[object, ...], Op] = {}

    def replace(value: Value, home: Block) -> bool:
        model = constants.get(value)
        if model is None:
            return False
        constant = model.attributes.get("value")
        if model.name == "llvm.mlir.constant" and getattr(constant, "type", None) is not value.type:
            return False  # mlir-opt makes none whose attribute has another type.
        key = home, model.name, constant, value.type
        if key not in made:
            made[key] = home.insert(model.clone(), home.first)
            made[key].loc = UNKNOWN
        value.replace_uses(made[key].result)
        return True

    pending = _blocks(root.regions)
    while pending:
        block = pending.pop()
        home = home_block(block)
        for op in block:
            replaced = [replace(result, home) for result in op.results]
            if replaced and all(replaced) and is_trivially_dead(op):
                op.erase()
            else:
                pending += _blocks(op.regions)
        for argument in block.arguments:
            replace(argument, home)
