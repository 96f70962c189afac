"""From a module on buffers to an object file whose entry Python can call."""

from __future__ import annotations

from collections.abc import Container, Mapping
from typing import NamedTuple

import llvmlite.binding

from sparse_opt.dialects.llvm import ops
from sparse_opt.dialects.llvm.attributes import NO_TAIL_CALL
from sparse_opt.ir import Diagnostic, FloatType, Location, Op, after, before, element_type, error
from sparse_opt.ir.symbols import symbol_name
from sparse_opt.lowering.code import Code
from sparse_opt.lowering.detours import take_detours
from sparse_opt.lowering.library_names import is_math_function
from sparse_opt.lowering.llvm_ir import to_llvm_ir
from sparse_opt.lowering.own_names import is_defined, rename_symbols
from sparse_opt.lowering.program import LoweringOptions, Program
from sparse_opt.passes import PassManager
from sparse_opt.pipelines import Sparsifier
from sparse_opt.runtime.checks import FAIL
from sparse_opt.runtime.compiled import Options
from sparse_opt.runtime.native import jit
from sparse_opt.runtime.native.glue import Glue
from sparse_opt.runtime.native.library_calls import host_function
from sparse_opt.runtime.native.platforms import missing_floats
from sparse_opt.runtime.native.protocol import ENTRY, SHIELD, UNSHIELD
from sparse_opt.runtime.native.stack import StackChecks
from sparse_opt.runtime.native.support import standalone_support
from sparse_opt.runtime.signature import find_entry

# Beyond this, inlining and unrolling a many-way merge can take LLVM most of a minute.
_MOST_LINES_AT_O3 = 8000
_ALLOCATOR = ("malloc", "calloc", "realloc", "free")
_OTHER_ALLOCATORS = ("aligned_alloc", "posix_memalign", "memalign", "strdup")
# Those that hold no lock, or see to their own shields.
_INTERRUPTIBLE = (*_ALLOCATOR, FAIL, "abort", "memrefCopy")


class NativeProgram(NamedTuple):
    code: jit.ObjectFile
    declarations: dict[str, Location]
    """Where the program declares each function that it imports."""


def native_program(
    module: Op,
    entry: str,
    forks: Mapping[str, str],
    failures: list[Diagnostic],
    pipeline: Sparsifier,
    options: Options,
) -> NativeProgram:
    """`forks` gives the task of each function that runs tasks. `failures` may grow."""
    type = find_entry(module, entry).type
    _refuse_missing_floats(module)
    _refuse_hooks(module)
    names = _hide_own_names(module, forks)
    forks = {names[fork]: names[task] for fork, task in forks.items()}
    PassManager(verify_each=False).run(module, list(pipeline.to_llvm()))
    if any(op.name == "gpu.binary" for op in module.children()):
        from sparse_opt.lowering.runtime_launches import call_runtime_for_launches  # noqa: PLC0415

        call_runtime_for_launches(module, loads_at_start=False)
    functions = {op.sym_name.value: op for op in module.children() if isinstance(op, ops.FuncOp)}
    take_detours(Program(module, LoweringOptions()), module.walk())
    _protect(module, functions, forks, failures)
    if options.exported_as:
        _refuse_host_functions(functions)
    glue = _glue(functions, forks)
    glue.entry(functions[names[entry]], type.inputs, type.results)
    # What these give would reach our `free` without having been through our `malloc`.
    tracks_memory = options.frees_temporaries and not any(map(functions.get, _OTHER_ALLOCATORS))
    allocator = "sparse_opt" if tracks_memory else "sparse_opt.untracked"
    text = to_llvm_ir(module, short_loops=pipeline.optimize)
    affordable = 3 if text.count("\n") <= _MOST_LINES_AT_O3 else 1
    code = jit.compile_object(
        [text, str(glue)],
        level=affordable if options.level is None else options.level,
        exports=[ENTRY],
        # LLVM would drop a buffer that is never read, and with it the fault of a wild store.
        opaque=() if options.frees_temporaries or type.inputs else _ALLOCATOR,
        renames={"abort": "sparse_opt.abort"} | {n: f"{allocator}.{n}" for n in _ALLOCATOR},
        support=standalone_support(options.exported_as) if options.exported_as else None,
    )
    declarations = {name: functions[name].loc for name in code.imports if name in functions}
    return NativeProgram(code, declarations)


def _refuse_missing_floats(module: Op) -> None:
    triple = llvmlite.binding.get_process_triple()
    missing = missing_floats(triple)
    for op in module.walk() if missing else ():
        for value in (*op.operands, *op.results):
            type = element_type(element_type(value.type))
            if isinstance(type, FloatType) and type.name in missing:
                raise op.error(f"works on {type}, which {triple} does not have; use f64")


def _refuse_hooks(module: Op) -> None:
    for op in module.children():
        if op.name in ("llvm.mlir.global_ctors", "llvm.mlir.global_dtors"):
            raise op.error("is not run here; call its functions from the entry, or use --emit=llvm")


def _refuse_host_functions(functions: Mapping[str, ops.FuncOp]) -> None:
    for name, function in functions.items():
        if not function.body.blocks and host_function(name):
            message = f"the program cannot be exported: it calls @{name}, which needs Python"
            raise error(message, function.loc)


def _hide_own_names(module: Op, forks: Container[str]) -> dict[str, str]:
    """Renames what the program defines, so that neither LLVM nor the linker knows it by name."""
    names = {
        name: f"program.{name}"
        for op in module.children()
        if (name := symbol_name(op)) is not None and (is_defined(op) or name in forks)
    }
    rename_symbols(module, names)
    return names


def _protect(
    module: Op,
    functions: Mapping[str, ops.FuncOp],
    forks: Mapping[str, str],
    failures: list[Diagnostic],
) -> None:
    """Against interrupts at a bad time, and against running out of stack."""
    program = Program(module, LoweringOptions())
    bodies = {op: op.body.walk() for op in functions.values() if op.body.blocks}
    foreign = {
        name
        for name, function in functions.items()
        if function not in bodies
        and not (name in _INTERRUPTIBLE or name in forks or is_math_function(name))
    }
    _shield_calls(program, [op for body in bodies.values() for op in body], foreign)
    StackChecks(program, failures).insert(bodies, forks)
    program.add_support()


def _shield_calls(program: Program, code: list[Op], foreign: Container[str]) -> None:
    is_any_pointed_at = any(
        isinstance(op, ops.AddressOfOp) and op.global_name.name in foreign for op in code
    )
    for op in code:
        if isinstance(op, ops.CallOp) and (
            op.callee.name in foreign if op.callee else is_any_pointed_at
        ):
            op.tail_call_kind = NO_TAIL_CALL
            Code.within(program, before(op), op.loc).call_library(SHIELD)
            Code.within(program, after(op), op.loc).call_library(UNSHIELD)


def _glue(functions: Mapping[str, ops.FuncOp], forks: Mapping[str, str]) -> Glue:
    glue = Glue()
    for name, function in functions.items():
        if function.body.blocks:
            continue
        if name in forks:
            glue.fork(function, functions[forks[name]])
        elif name == FAIL:
            glue.failure_function(function)
        elif host_function(name):
            glue.host_function(function)
    return glue
