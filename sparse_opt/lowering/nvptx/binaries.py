"""Replaces each gpu.module by a gpu.binary."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from sparse_opt.dialects import gpu, nvvm
from sparse_opt.ir import (
    Builder,
    DictionaryAttr,
    IntegerAttr,
    Op,
    StringAttr,
    SymbolRefAttr,
    before,
    error,
    i32,
)
from sparse_opt.ir.symbols import symbol_name
from sparse_opt.lowering.library_names import is_known_to_llvm
from sparse_opt.lowering.nvptx.libdevice import PREFIX
from sparse_opt.lowering.nvptx.modules import KERNEL, lower_device_code
from sparse_opt.lowering.nvptx.ptx import compile_to_ptx, generation
from sparse_opt.lowering.own_names import rename_symbols
from sparse_opt.lowering.program import LoweringOptions

_NAME_IN_PTX = re.compile(r"(?!WARP_SZ$)(?:[A-Za-z]|_\w)\w*", re.ASCII)
_FIRST_WITH_REDUX = 80
_FORMATS = {
    **dict.fromkeys(("llvm", "offloading"), "offload"),
    **dict.fromkeys(("isa", "assembly"), "assembly"),
    **dict.fromkeys(("bin", "binary"), "bin"),
    **dict.fromkeys(("fatbin", "fatbinary"), "fatbin"),
}


def object_format(name: str) -> str:
    """For what an option calls it."""
    if name not in _FORMATS:
        raise error(f"the format of device code can be {', '.join(_FORMATS)}; not '{name}'")
    return _FORMATS[name]


class Output(NamedTuple):
    format: str = "assembly"
    """One of `gpu.OBJECT_FORMATS`."""
    libraries: Sequence[str] = ()
    toolkit: str = ""
    flags: Sequence[str] = ()
    section: str = ""


def compile_modules(container: Op, options: LoweringOptions, output: Output) -> None:
    """For those directly in `container`. What is not yet lowered in them is lowered first."""
    modules = [op for op in container.children() if isinstance(op, gpu.ModuleOp)]
    launches = container.find_all(gpu.LaunchFuncOp)
    for module in modules:
        if not module.targets:
            raise module.error("has no target to be compiled for; run --nvvm-attach-target first")
        _rename_kernels(module, launches)
        objects = [_object(module, target, options, output) for target in module.targets]
        binary = gpu.binary(Builder(before(module), module.loc), module.sym_name.value, objects)
        binary.offloading_handler = module.offloading_handler or gpu.FIRST_OBJECT
        module.erase()


def _rename_kernels(module: gpu.ModuleOp, launches: Sequence[gpu.LaunchFuncOp]) -> None:
    """Those whose names PTX cannot spell, or that a library has."""
    taken = {symbol_name(op) for op in module.children()}
    names = {}
    for op in module.children():
        name = symbol_name(op)
        if name is None or not (gpu.KERNEL in op.attributes or KERNEL in op.attributes):
            continue
        if not _NAME_IN_PTX.fullmatch(name) or is_known_to_llvm(name) or name.startswith(PREFIX):
            names[name] = "kernel_" + re.sub(r"\W", "_", name, flags=re.ASCII)
            while names[name] in taken:
                names[name] += "_"
            taken.add(names[name])
    if not names:
        return
    rename_symbols(module, names)
    for launch in launches:
        home, (*_, name) = launch.kernel.name, launch.kernel.nested or ("",)
        if home == module.sym_name.value and name in names:
            launch.kernel = SymbolRefAttr(home, (names[name],))


def _object(
    module: gpu.ModuleOp, target: object, options: LoweringOptions, output: Output
) -> gpu.ObjectAttr:
    if not isinstance(target, nvvm.TargetAttr):
        raise module.error(f"is for {target}, but only #nvvm.target can be compiled for")
    copy = module.clone() if module.targets and len(module.targets.items) > 1 else module
    lower_device_code(copy, options._replace(has_redux=generation(target) >= _FIRST_WITH_REDUX))
    code = compile_to_ptx(copy, target, output.libraries, as_bitcode=output.format == "offload")
    if output.format in ("bin", "fatbin"):
        from sparse_opt.lowering.nvptx.tools import assemble  # noqa: PLC0415 - rarely needed

        is_fat = output.format == "fatbin"
        code = assemble(module, code, target, output.flags, output.toolkit, fat=is_fat)
    properties = {"O": IntegerAttr(target["O"].value, i32)} if output.format == "assembly" else {}
    section = {"section": StringAttr(output.section)} if output.section else {}
    listed = DictionaryAttr.of({**properties, **section}) if properties or section else None
    return gpu.ObjectAttr(target, code.decode(errors="surrogateescape"), output.format, listed)
