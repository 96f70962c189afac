"""The rules that hold inside a gpu.module."""

from sparse_opt.dialects import nvvm
from sparse_opt.ir import registry
from sparse_opt.lowering.function import DEVICE_RULES
from sparse_opt.lowering.nvptx.rules import atomics as atomics
from sparse_opt.lowering.nvptx.rules import memory as memory
from sparse_opt.lowering.nvptx.rules import messages as messages
from sparse_opt.lowering.nvptx.rules import reductions as reductions
from sparse_opt.lowering.rules.llvm import copy

DEVICE_RULES.update(
    (name, copy) for name, kind in registry.OPS.items() if kind.dialect == nvvm.ExitOp.dialect
)
