"""What the body of a launch takes from the host."""

from __future__ import annotations

from sparse_opt.dialects import gpu
from sparse_opt.ir import Value


def captured_values(launch: gpu.LaunchOp) -> list[Value]:
    """In mlir-opt's order, which becomes that of a kernel's arguments: inner ops first."""
    used = dict.fromkeys(v for op in launch.body.walk(post_order=True) for v in op.operands)
    return [value for value in used if not launch.defines(value)]
