"""From LLVM IR to an object file for this processor, and from that to code in memory."""

from __future__ import annotations

import itertools
import os
import threading
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import llvmlite
import llvmlite.binding as llvm

from sparse_opt.ir import error

LOCK = threading.RLock()
"""Held while compiling or linking. A fork waits for it, so no child gets LLVM's locks held."""
os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)

# Told so, LLVM does not keep a loop's values out of the registers that such a call overwrites.
_SELDOM_CALLED = ("realloc",)

_library_numbers = itertools.count()


class ObjectFile(NamedTuple):
    image: bytes
    imports: tuple[str, ...]
    """The symbols that its LLVM IR uses but does not define."""


@cache
def host_description() -> str:
    """All that an object file depends on, other than its source."""
    return " ".join([llvmlite.__version__, llvm.get_process_triple(), *_processor()])


@cache
def _processor() -> tuple[str, str]:
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _target_machine(level: int) -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    name, features = _processor()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(name, features, level, reloc="pic", codemodel="small")


def compile_object(
    modules: Sequence[str],
    *,
    level: int,
    exports: Container[str] | None = None,
    renames: Mapping[str, str] | None = None,
    opaque: Container[str] = (),
) -> ObjectFile:
    """Links and optimises `modules`, of which only `exports` stay visible, if given.

    Imports are renamed last, so that the optimiser still knows `malloc` for what it is.
    Of the `opaque` ones it is to know nothing.
    """
    machine = _target_machine(level)
    with llvm.create_context() as context, _parse(modules[0], context, machine) as module:
        for text in modules[1:]:
            module.link_in(_parse(text, context, machine))
        for symbol in _symbols(module):
            if exports is not None and not symbol.is_declaration and symbol.name not in exports:
                symbol.linkage = llvm.Linkage.internal
            if symbol.is_function and symbol.name in opaque:
                symbol.add_function_attribute("nobuiltin")
            if symbol.is_function and symbol.name in _SELDOM_CALLED:
                symbol.add_function_attribute("cold")
        _optimise(module, machine, level)
        imports = [s for s in _symbols(module) if s.is_declaration and s.name[:5] != "llvm."]
        for symbol in imports:
            symbol.name = (renames or {}).get(symbol.name, symbol.name)
        names = tuple(symbol.name for symbol in imports)
        return ObjectFile(machine.emit_object(module), names)


def _parse(text: str, context: Any, machine: Any) -> Any:
    try:
        module = llvm.parse_assembly(text, context)
        module.verify()
    except RuntimeError as problem:
        raise error(f"LLVM refuses the lowered program: {str(problem).strip()}") from None
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    return module


def _symbols(module: Any) -> list[Any]:
    return [*module.functions, *module.global_variables]


def _optimise(module: Any, machine: Any, level: int) -> None:
    tuning = llvm.create_pipeline_tuning_options(speed_level=level)
    tuning.loop_vectorization = tuning.slp_vectorization = level >= 2
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)


@cache
def _session() -> Any:
    return llvm.create_lljit_compiler(_target_machine(0), use_jit_link=True)


class Library:
    """An object file in memory, for as long as this lives."""

    def __init__(
        self, image: bytes, exports: Iterable[str], imports: Mapping[str, int] | None = None
    ) -> None:
        builder = llvm.JITLibraryBuilder().add_object_img(image).add_current_process()
        for name, address in (imports or {}).items():
            builder.import_symbol(name, address)
        for name in exports:
            builder.export_symbol(name)
        try:
            self._tracker = builder.link(_session(), f"library{next(_library_numbers)}")
        except RuntimeError as problem:
            raise error(f"cannot link the program: {problem}") from None

    def address(self, name: str) -> int:
        return int(self._tracker[name])
