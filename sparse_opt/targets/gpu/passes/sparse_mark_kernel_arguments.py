"""The sparse-mark-kernel-arguments pass.

With both marks on a buffer, LLVM reads it through the cache for constant data, and may move its
loads past stores.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from sparse_opt.bufferize.sharing import Sharing
from sparse_opt.dialects import gpu
from sparse_opt.ir import UNIT, ArrayAttr, DictionaryAttr, MemRefType, Op, SymbolTables
from sparse_opt.passes import Pass
from sparse_opt.targets.gpu import ON_DEVICE
from sparse_opt.targets.gpu.origins import Origins


class SparseMarkKernelArguments(Pass, anchor="builtin.module"):
    """Mark the buffers of an offloaded module's kernels as llvm.noalias and llvm.readonly."""

    def run(self, op: Op) -> None:
        if ON_DEVICE not in op.attributes:
            return
        symbols, origins = SymbolTables(), Origins(op)
        launches = defaultdict(list)
        for launch in op.find_all(gpu.LaunchFuncOp):
            launches[symbols.lookup(launch, launch.kernel)].append(launch)
        sharing = Sharing(symbols)
        for kernel, calls in launches.items():
            if isinstance(kernel, gpu.FuncOp):
                _mark(kernel, calls, origins, sharing)


def _mark(
    kernel: gpu.FuncOp, launches: Sequence[gpu.LaunchFuncOp], origins: Origins, sharing: Sharing
) -> None:
    buffers = [value for value in kernel.arguments if isinstance(value.type, MemRefType)]
    is_written = {buffer.index: sharing.is_changed(buffer) for buffer in buffers}
    passed = [launch.kernel_operands for launch in launches]

    def clash(first: int, second: int) -> bool:
        return (is_written[first] or is_written[second]) and any(
            origins.of(operands[first]) & origins.of(operands[second]) for operands in passed
        )

    marks = [*(kernel.arg_attrs or [DictionaryAttr.of({})] * len(kernel.arguments))]
    for position, changes in is_written.items():
        if not any(clash(position, other) for other in is_written if other != position):
            names = ["llvm.noalias", *["llvm.readonly"] * (not changes)]
            old = marks[position]
            assert isinstance(old, DictionaryAttr)
            marks[position] = DictionaryAttr.of({**old.mapping, **dict.fromkeys(names, UNIT)})
            kernel.arg_attrs = ArrayAttr(tuple(marks))
