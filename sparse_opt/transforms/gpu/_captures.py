"""What the body of a launch or a loop takes from the host."""

from __future__ import annotations

from sparse_opt.ir import Op, Value


def captured_values(holder: Op) -> list[Value]:
    """In mlir-opt's order, which becomes that of a kernel's arguments: inner ops first."""
    used = dict.fromkeys(v for op in holder.regions[0].walk(post_order=True) for v in op.operands)
    return [value for value in used if not holder.defines(value)]
