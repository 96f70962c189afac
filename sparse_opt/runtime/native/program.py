"""From a module on buffers to an object file whose entry Python can call."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from sparse_opt.dialects.llvm import ops
from sparse_opt.ir import Diagnostic, Location, Op
from sparse_opt.lowering import to_llvm_ir
from sparse_opt.passes import PassManager
from sparse_opt.pipelines import Sparsifier
from sparse_opt.runtime.checks import FAIL
from sparse_opt.runtime.compiled import Options
from sparse_opt.runtime.library import host_function
from sparse_opt.runtime.native import jit
from sparse_opt.runtime.native.glue import Glue
from sparse_opt.runtime.native.protocol import ENTRY
from sparse_opt.runtime.signature import find_entry

# Beyond this, inlining and unrolling a many-way merge can take LLVM most of a minute.
_MOST_LINES_AT_O3 = 8000
_ALWAYS_RENAMED = {"abort": "sparse_opt.abort"}
_ALLOCATOR = {name: f"sparse_opt.{name}" for name in ("malloc", "calloc", "realloc", "free")}
_OTHER_ALLOCATORS = ("aligned_alloc", "posix_memalign", "memalign", "strdup")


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
    PassManager(verify_each=False).run(module, list(pipeline.to_llvm()))
    functions = {op.sym_name.value: op for op in module.children() if isinstance(op, ops.FuncOp)}
    glue = _glue(functions, forks)
    glue.entry(functions[entry], type.inputs, type.results)
    # What these give would reach our `free` without having been through our `malloc`.
    tracks_memory = options.frees_temporaries and not any(map(functions.get, _OTHER_ALLOCATORS))
    text = to_llvm_ir(module, short_loops=pipeline.optimize)
    affordable = 3 if text.count("\n") <= _MOST_LINES_AT_O3 else 1
    code = jit.compile_object(
        [text, str(glue)],
        level=affordable if options.level is None else options.level,
        exports=[ENTRY],
        # LLVM would drop a buffer that is never read, and with it the fault of a wild store.
        opaque=() if options.frees_temporaries or type.inputs else _ALLOCATOR,
        renames=_ALWAYS_RENAMED | (_ALLOCATOR if tracks_memory else {}),
    )
    declarations = {name: functions[name].loc for name in code.imports if name in functions}
    return NativeProgram(code, declarations)


def _glue(functions: dict[str, ops.FuncOp], forks: Mapping[str, str]) -> Glue:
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
