"""What convert-to-llvm does first, so that only host code is left of a program."""

from __future__ import annotations

from functools import partial, reduce

from sparse_opt.dialects import arith, builtin, gpu, memref, nvvm, scf
from sparse_opt.ir import (
    ArrayAttr,
    Builder,
    MemRefType,
    Op,
    SymbolTables,
    Value,
    before,
    i32_array,
)
from sparse_opt.lowering.nvptx.binaries import Output, compile_modules, object_format
from sparse_opt.lowering.program import LoweringOptions
from sparse_opt.lowering.rules.gpu.memory import is_set_by_runtime
from sparse_opt.transforms.gpu._outlining import outline_launches

# The oldest that CUDA 13 supports; the driver compiles its PTX for any later card. From version 8.1
# of PTX on, a kernel can take more than 4 KB of arguments.
_ANY_CARD = nvvm.target(chip="sm_75", features="+ptx81")
_WITH_CLUSTERS = nvvm.target(chip="sm_90", features="+ptx81")
_CLUSTER_OPS = (gpu.ClusterIdOp, gpu.ClusterDimOp, gpu.ClusterBlockIdOp, gpu.ClusterDimBlocksOp)
_FILL_BLOCK, _MOST_FILL_BLOCKS = 256, 1 << 16
_LARGEST_SIZE = 2**31 - 1


def compile_device_code(root: Op, options: LoweringOptions, format: str) -> None:
    output = Output(object_format(format))
    for op in root.find_all(gpu.MemsetOp):
        if op.dst.typed(MemRefType).layout is not None or not is_set_by_runtime(op):
            _fill_by_kernel(op)
    outline_launches(root)
    _learn_block_sizes(root)
    for module in root.find_all(gpu.ModuleOp):
        _fold_known_sizes(module)
        module.targets = module.targets or ArrayAttr((_default_target(module),))
    for container in root.find_all(builtin.ModuleOp):
        compile_modules(container, options, output)


def _fill_by_kernel(op: gpu.MemsetOp) -> None:
    b = Builder(before(op), op.loc)
    one, width, most = arith.index_constants(b, (1, _FILL_BLOCK, _MOST_FILL_BLOCKS))
    sizes = [memref.dim(b, op.dst, dim) for dim in range(op.dst.typed(MemRefType).rank)]
    count = reduce(partial(arith.muli, b), sizes, one)
    needed = b.value(arith.CeilDivUIOp, count, width, type=count.type)
    blocks = arith.minui(b, arith.maxui(b, needed, one), most)
    with gpu.launch(b, [blocks], [width], after=op.async_dependencies) as launch:
        step = arith.muli(b, launch.grid_dims[0], width)
        with scf.for_(b, gpu.global_id(b), count, step) as loop:
            rest, at = loop.index, list[Value]()
            for size in reversed(sizes[1:]):
                at.insert(0, arith.remui(b, rest, size))
                rest = arith.divui(b, rest, size)
            memref.store(b, op.value, op.dst, [rest, *at][: len(sizes)])
    if op.async_token and launch.async_token:
        op.async_token.replace_uses(launch.async_token)
    else:
        launch.erase_result(0)
    op.erase()


def _learn_block_sizes(root: Op) -> None:
    """Where all launches of a kernel agree. ptxas then leaves enough registers for each thread."""
    symbols = SymbolTables()
    found: dict[Op | None, set[tuple[int, ...]]] = {}
    for launch in root.find_all(gpu.LaunchFuncOp):
        sizes = tuple(size.constant_int or 0 for size in launch.block_size)
        found.setdefault(symbols.lookup(launch, launch.kernel), set()).add(sizes)
    for kernel, (sizes, *others) in found.items():
        is_known = not others and all(0 < size <= _LARGEST_SIZE for size in sizes)
        if isinstance(kernel, gpu.FuncOp) and is_known:
            kernel.known_block_size = kernel.known_block_size or i32_array(sizes)


def _fold_known_sizes(module: gpu.ModuleOp) -> None:
    for kernel in module.find_all(gpu.FuncOp):
        known = {gpu.BlockDimOp: kernel.known_block_size, gpu.GridDimOp: kernel.known_grid_size}
        for op in kernel.find_all(gpu.AxisIndexOp):
            if sizes := known.get(type(op)):
                b = Builder(before(op), op.loc)
                op.output.replace_uses(arith.index_constant(b, sizes.values[op.axis]))
                op.erase()


def _default_target(module: gpu.ModuleOp) -> nvvm.TargetAttr:
    ops = module.walk()
    has_clusters = any(
        isinstance(op, _CLUSTER_OPS) or "known_cluster_size" in op.attributes for op in ops
    )
    return _WITH_CLUSTERS if has_clusters else _ANY_CARD
