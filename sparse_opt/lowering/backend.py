"""From LLVM IR to an object file for this processor, or to PTX.

As a script, it does so for another process: see backend_process.py. So it imports nothing of ours,
and takes and gives only Python's own types.
"""

from __future__ import annotations

import os
import pickle
import resource
import sys
import threading
from collections.abc import Container, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm

READY = b"sparse-opt: ready\n"
ANSWER = b"sparse-opt: the answer follows\n"

# Told so, LLVM does not keep a loop's values out of the registers that such a call overwrites.
_SELDOM_CALLED = ("realloc",)
# LLVM recurses along chains of instructions.
_STACK_SIZE = 64 << 20


@cache
def processor() -> tuple[str, str]:
    """Its name and its features."""
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # Where LLVM cannot list them, the name implies them.
        features = ""
    return llvm.get_host_cpu_name(), features


def target_machine(level: int) -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(*processor(), level, reloc="pic", codemodel="small")


def build(
    modules: Sequence[str],
    *,
    level: int,
    vectorizes: bool = False,
    exports: Container[str] | None = None,
    renames: Mapping[str, str] | None = None,
    opaque: Container[str] = (),
    support: tuple[str, Container[str]] | None = None,
) -> tuple[bytes, tuple[str, ...]] | str:
    """The object file and the names that it imports, or else why LLVM refuses the modules.

    Only `exports` stay visible, if given. Imports are renamed last, so that the optimiser still
    knows `malloc` for what it is. Of the `opaque` ones it is to know nothing. `support` is a
    module that is linked in after that, and the names that stay visible then.
    """
    with target_machine(level) as machine, llvm.create_context() as context:
        try:
            module = _linked(modules, context, machine)
        except RuntimeError as problem:
            return str(problem).strip()
        with module:
            if exports is not None:
                _show_only(module, exports)
            for symbol in _symbols(module):
                if symbol.is_function and symbol.name in opaque:
                    symbol.add_function_attribute("nobuiltin")
                if symbol.is_function and symbol.name in _SELDOM_CALLED:
                    symbol.add_function_attribute("cold")
            _optimise(module, machine, level, vectorizes=vectorizes)
            imports = [s for s in _symbols(module) if s.is_declaration and s.name[:5] != "llvm."]
            for symbol in imports:
                symbol.name = (renames or {}).get(symbol.name, symbol.name)
            names = tuple(symbol.name for symbol in imports)
            if support:
                part = _linked([support[0]], context, machine)
                _optimise(part, machine, 1, vectorizes=False)
                module.link_in(part)
                _show_only(module, support[1])
            return machine.emit_object(module), names


def build_ptx(
    text: str,
    *,
    target: tuple[str, str, str],
    level: int,
    kernels: Container[str],
    libraries: Sequence[str] = (),
    as_bitcode: bool = False,
) -> bytes | str:
    """The code, or else why LLVM refuses it. `target` is a triple, a chip and its features.

    `libraries` are files of bitcode, of which only what the `kernels` reach is kept.
    """
    _prepare_for_devices()
    triple, chip, features = target
    with llvm.create_context() as context:
        try:
            kind = llvm.Target.from_triple(triple)
            machine = kind.create_target_machine(chip, features, level, codemodel="default")
            bitcode = [Path(file).read_bytes() for file in libraries]
            # Loads get their alignment as they are parsed, and by default an i64 gets too little.
            layout = f'target datalayout = "{machine.target_data}"\n'
            module = _linked([layout + text, *bitcode], context, machine)
        except (OSError, RuntimeError) as problem:
            return str(problem).strip()
        with machine, module:
            _show_only(module, kernels)
            _drop_unused(module, machine)
            _optimise(module, machine, level, vectorizes=False)
            code = module.as_bitcode() if as_bitcode else machine.emit_assembly(module).encode()
            return bytes(code)


@cache
def _prepare_for_devices() -> None:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    # libdevice asks whether its divisions and square roots are to be IEEE's.
    for question in ("__CUDA_PREC_DIV", "__CUDA_PREC_SQRT"):
        llvm.set_option("", f"--nvvm-reflect-add={question}=1")


def _drop_unused(module: Any, machine: Any) -> None:
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))


def _linked(modules: Sequence[str | bytes], context: Any, machine: Any) -> Any:
    whole = None
    for source in modules:
        parse = llvm.parse_assembly if isinstance(source, str) else llvm.parse_bitcode
        module = parse(source, context)
        try:
            module.verify()
            module.triple, module.data_layout = machine.triple, str(machine.target_data)
            if whole:
                whole.link_in(module)
        except RuntimeError:
            module.detach()  # Its context frees it.
            if whole:
                whole.detach()
            raise
        whole = whole or module
    return whole


def _symbols(module: Any) -> list[Any]:
    return [*module.functions, *module.global_variables]


def _show_only(module: Any, names: Container[str]) -> None:
    for symbol in _symbols(module):
        if not symbol.is_declaration and symbol.name not in names:
            symbol.linkage = llvm.Linkage.internal


def _optimise(module: Any, machine: Any, level: int, *, vectorizes: bool) -> None:
    tuning = llvm.create_pipeline_tuning_options(speed_level=level)
    tuning.loop_vectorization = tuning.slp_vectorization = vectorizes
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)


def run(job: str = "build", **request: Any) -> Any:
    """Calls the function of that name."""
    return globals()[job](**request)


def _answer(request: dict[str, Any]) -> None:
    try:
        sys.stdout.buffer.write(b"\n" + ANSWER + pickle.dumps(run(**request)))
        sys.stdout.buffer.flush()
    except BaseException as failure:  # Or else the other process would wait forever.
        print(repr(failure), flush=True)
        os._exit(1)


def _serve() -> None:
    """It goes on reading while it compiles, so that it ends as soon as its client does."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    threading.stack_size(_STACK_SIZE)
    os.write(sys.stdout.fileno(), READY)
    try:
        while True:
            threading.Thread(target=_answer, args=[pickle.load(sys.stdin.buffer)]).start()
    finally:
        os._exit(0)


if __name__ == "__main__":
    _serve()
