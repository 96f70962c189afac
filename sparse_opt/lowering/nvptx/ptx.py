"""From a lowered gpu.module to PTX, by the NVPTX back end of llvmlite's LLVM."""

from __future__ import annotations

import importlib.util
import math
import re
from collections.abc import Sequence
from typing import TypeGuard

from sparse_opt.dialects import gpu, llvm, nvvm
from sparse_opt.dialects.llvm import ops
from sparse_opt.ir import ArrayAttr, DenseArrayAttr, IntegerAttr, Op, StringAttr, error
from sparse_opt.ir.symbols import symbol_name, symbol_references
from sparse_opt.lowering.detours import take_detours
from sparse_opt.lowering.llvm_ir import to_llvm_ir
from sparse_opt.lowering.nvptx import intrinsics  # noqa: F401 - it registers itself
from sparse_opt.lowering.nvptx.active_lanes import track_active_lanes
from sparse_opt.lowering.nvptx.libdevice import PREFIX
from sparse_opt.lowering.nvptx.modules import KERNEL, MOST_THREADS
from sparse_opt.lowering.nvptx.packages import INSTALL, LIBDEVICE, file_of
from sparse_opt.lowering.nvptx.room import check_allocas, check_room, moves_stack
from sparse_opt.lowering.nvptx.spaces import SHARED
from sparse_opt.lowering.nvptx.widening import widen_odd_integers
from sparse_opt.lowering.own_names import is_defined, rename_symbols
from sparse_opt.lowering.program import LoweringOptions, Program
from sparse_opt.lowering.types import size_of

_OF_THE_DRIVER = ("vprintf", "__assertfail", "malloc", "free")
_LAUNCH_BOUNDS = (MOST_THREADS, "nvvm.reqntid", "nvvm.cluster_dim", "nvvm.minctasm", "nvvm.maxnreg")
_THREADS_THAT_ALWAYS_FIT = 256
"""Each has at most 255 of the 65,536 registers that a block can have."""
# Chips before it start with a version of PTX that lacks shuffles with masks.
_FIRST_WITH_PTX_63 = 75
_FIRST_WHOSE_LANES_RUN_APART = 70


def generation(target: gpu.TargetAttr) -> int:
    """80 for sm_80."""
    found = re.match(r"sm_(\d{1,9})", target["chip"].value)
    return int(found[1]) if found else 0


def compile_to_ptx(
    module: gpu.ModuleOp,
    target: nvvm.TargetAttr,
    libraries: Sequence[str] = (),
    *,
    as_bitcode: bool = False,
) -> bytes:
    """The module is in the llvm and nvvm dialects, and is of no use afterwards."""
    if importlib.util.find_spec("llvmlite") is None:
        raise module.error(f"needs llvmlite to become PTX; {INSTALL}")
    from sparse_opt.lowering import backend_process  # noqa: PLC0415 - it imports llvmlite

    libraries = [*libraries, *(file.value for file in target["link"] or ())]
    libraries += _needed_libraries(module, has_others=bool(libraries))
    kernels = _prepare(module, target)
    chip, features = target["chip"].value, [target["features"].value]
    features += ["+ptx63"] * (generation(target) < _FIRST_WITH_PTX_63)
    features += ["+ptx73"] * moves_stack(module)
    try:
        built: bytes | str = backend_process.build(
            job="build_ptx",
            text=to_llvm_ir(module),
            target=(target["triple"].value, chip, ",".join(filter(None, features))),
            level=target["O"].value,
            kernels=kernels,
            libraries=libraries,
            as_bitcode=as_bitcode,
        )
    except backend_process.CrashError as crash:
        built = str(crash)
    if isinstance(built, str):
        raise module.error(f"cannot be compiled for {chip}; LLVM says: {built}")
    is_named = as_bitcode or re.search(rf"^\.target {re.escape(chip)}\b", built.decode(), re.M)
    if not (is_named and generation(target)):
        raise module.error(f"is for the chip '{chip}', which LLVM does not know; try sm_80")
    return built


def _is_shared(op: Op | None) -> TypeGuard[ops.GlobalOp]:
    return isinstance(op, ops.GlobalOp) and op.addr_space.value == SHARED


def _needed_libraries(module: Op, *, has_others: bool) -> list[str]:
    """Refuses what no library of the device has, unless the user has named other libraries."""
    imports = {
        symbol_name(op)
        for op in module.children()
        if isinstance(op, ops.FuncOp | ops.GlobalOp) and not is_defined(op)
        if not _is_shared(op)
    }
    needed = []
    for op in module.walk():
        for name in (symbol.name for symbol in symbol_references(op) if symbol.name in imports):
            if name.startswith(PREFIX):
                if not (path := file_of("nvidia-nvvm", LIBDEVICE)):
                    function = name.removeprefix(PREFIX)
                    raise error(f"{function} on a GPU needs NVIDIA's libdevice; {INSTALL}", op.loc)
                needed = [path]
            elif name not in _OF_THE_DRIVER and not has_others:
                message = f"device code cannot use @{name}, which its gpu.module does not define"
                raise error(message, op.loc)
    return needed


def _prepare(module: Op, target: nvvm.TargetAttr) -> list[str]:
    """Says in LLVM's terms what the module says in MLIR's. Gives the names of its kernels."""
    program = Program(module, LoweringOptions())
    if generation(target) >= _FIRST_WHOSE_LANES_RUN_APART:
        track_active_lanes(program)
    take_detours(program, module.walk())
    widen_odd_integers(program)
    flushes = "ftz" in (target["flags"].mapping if target["flags"] else ())
    kernels: list[str] = []
    hidden: dict[str, str] = {}
    for op in module.children():
        name = symbol_name(op)
        if name is None or not is_defined(op):
            continue
        if _is_shared(op) and not size_of(op.global_type.value):
            op.linkage = llvm.EXTERNAL  # It stands for the memory that the launch provides.
        if isinstance(op, ops.FuncOp):
            check_allocas(op)
            _mark_function(op, flushes=flushes)
        if isinstance(op, ops.FuncOp) and KERNEL in op.attributes:
            kernels.append(name)
            check_room(program, op)
        else:  # So that it is a name in PTX, and neither a kernel's nor a library's.
            hidden[name] = f"{re.sub('[^A-Za-z0-9]', '_', name)}${len(hidden)}".lstrip("0123456789")
    rename_symbols(module, hidden)
    return kernels


def _drop_needless_bound(op: ops.FuncOp) -> None:
    """Given one, ptxas spills a few registers to fit another block, which it does not otherwise."""
    bound = op.attributes.get(MOST_THREADS)
    if (
        isinstance(bound, DenseArrayAttr)
        and bound is op.attributes.get("gpu.known_block_size")
        and "nvvm.minctasm" not in op.attributes
        and math.prod(bound.values) <= _THREADS_THAT_ALWAYS_FIT
    ):
        del op.attributes[MOST_THREADS]


def _mark_function(op: ops.FuncOp, *, flushes: bool) -> None:
    op.convergent = True  # Until LLVM sees that it has no barrier or shuffle.
    settings = {"denormal-fp-math-f32": "preserve-sign,preserve-sign"} if flushes else {}
    if KERNEL in op.attributes:
        op.convention, op.linkage = llvm.CallingConvention("ptx_kernelcc"), llvm.EXTERNAL
        _drop_needless_bound(op)
        for key in _LAUNCH_BOUNDS:
            bound = op.attributes.get(key)
            if isinstance(bound, DenseArrayAttr) and min(bound.values, default=0) > 0:
                settings[key] = ",".join(map(str, bound.values))
            elif isinstance(bound, IntegerAttr):
                settings[key] = str(bound.value)
    pairs = [ArrayAttr((StringAttr(key), StringAttr(value))) for key, value in settings.items()]
    op.passthrough = ArrayAttr((*(op.passthrough or ()), *pairs))
