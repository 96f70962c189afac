"""From the text of a program, at any stage, to an object file."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from sparse_opt.algebra.parallel import Strategy
from sparse_opt.dialects import func, memref
from sparse_opt.formats import encoding_of, storage_fields
from sparse_opt.formats.long_dimensions import ALL_SHORT
from sparse_opt.ir import (
    UNIT,
    Builder,
    Diagnostic,
    MemRefType,
    Op,
    StringAttr,
    SymbolRefAttr,
    SymbolTables,
    Type,
    Value,
    error,
    start_of,
    verify,
)
from sparse_opt.ir.diagnostics import report, reporting_to
from sparse_opt.ir.locations import Source
from sparse_opt.limits import allow_deep_nesting
from sparse_opt.passes import Instrumentation, PassManager, Step
from sparse_opt.passes.options import configure
from sparse_opt.passes.registry import named_pass
from sparse_opt.pipelines import Sparsifier
from sparse_opt.runtime import planning
from sparse_opt.runtime.argument_effects import ArgumentEffects, is_unread
from sparse_opt.runtime.checks import insert_checks
from sparse_opt.runtime.compiled import Compiled, Options, Plans
from sparse_opt.runtime.index_checks import IndexChecks
from sparse_opt.runtime.native.program import native_program
from sparse_opt.runtime.schedules import pin_schedules
from sparse_opt.runtime.signature import Signature, find_entry, signature_of
from sparse_opt.syntax.parser import parse_source
from sparse_opt.targets.cpu.passes.outline_parallel_loops import TASK_ATTRIBUTE

# More tasks than threads, so that one that is slow to wake, or unlucky, holds up nobody.
_TASKS_PER_THREAD = 4


def compile_anew(source: Source, options: Options, plans: Plans) -> Compiled:
    allow_deep_nesting()
    warnings: list[Diagnostic] = []
    try:
        with reporting_to(warnings.append):
            compiled = _compile(source, options, plans)
    except Exception:
        for warning in warnings:  # They may tell why it failed.
            report(warning)
        raise
    return compiled._replace(warnings=tuple(warnings))


def sparsifier_for(options: Options) -> Sparsifier:
    strategy = "any-storage-outer-loop" if options.threads > 1 else "none"
    target = "gpu" if options.on_device else "host"
    defaults = (
        f"parallelization-strategy={strategy} reassociate-fp-reductions"
        f" enable-index-optimizations=false optimize checks widen-sums target={target}"
    )
    wanted = f"{options.sparsifier} enable-runtime-library=false gpu-format=isa"
    given = configure(Sparsifier, f"{defaults} {wanted}")
    if given.launches_loops:
        # Kernels are made of plain loops, however many threads the host has.
        plain = "optimize=false parallelization-strategy=dense-outer-loop"
        given = configure(Sparsifier, f"{defaults} {plain} {wanted}")
    if given.target.is_device and not options.on_device:
        raise error("the option target=gpu does not move a call to a GPU; name the device cuda")
    if options.on_device and not given.target.is_device:
        raise error(f"the device cuda needs the option target=gpu, not {given.target.kind}")
    return replace(given, target=given.target._replace(threads=options.threads))


def _compile(source: Source, options: Options, plans: Plans) -> Compiled:
    pipeline = sparsifier_for(options)
    module = parse_source(source)
    verify(module)
    signature = signature_of(find_entry(module, options.entry))
    _check_device(module, options)
    _keep_only(module, signature.name)
    if options.schedule:
        pin_schedules(module, options.schedule)
    has_long, statistics, is_sealed = options.variant
    if not has_long and any(encoding_of(p.type) for p in signature.parameters):
        module.attributes[ALL_SHORT] = UNIT
    entry = find_entry(module, signature.name)
    to_plan, to_buffers = planning.split_after_planning(pipeline.to_buffers())
    if to_plan:
        measured = planning.arguments_to_measure(entry, on_device=options.on_device)
        signature = signature._replace(measured=measured)
    if options.on_device:
        unread = (argument.index for argument in entry.body.entry.arguments if is_unread(argument))
        signature = signature._replace(unread=tuple(unread))
    planning.attach_statistics(entry, statistics)
    index_checks = IndexChecks(signature, pipeline)
    index_checks.vouch_for_arguments(module)
    _run(module, to_plan)
    plan = planning.plan_digest(module, entry) if signature.measured else ""
    plan += " sealed" * is_sealed
    if plan and plan in plans:
        return plans[plan]
    _run(module, to_buffers, *[index_checks] * (not is_sealed))

    entry = find_entry(module, signature.name)
    parts = _parts(entry, signature)
    written = _written_arrays(entry, parts)
    signature = index_checks.insert(
        entry, parts, writes=bool(written), has_threads=options.threads > 1
    )
    if options.threads > 1:
        tasks = _TASKS_PER_THREAD * options.threads
        is_serial = pipeline.parallelization_strategy is Strategy.NONE
        copies = options.threads if pipeline.optimize and not is_serial else 1
        _run(module, [named_pass("outline-parallel-loops", tasks=tasks, copies=copies)])
    forks = _declare_forks(module)
    failures = insert_checks(module, pipeline.to_device())
    code, declarations = native_program(module, signature.name, forks, failures, pipeline, options)
    return Compiled(signature, code, written, tuple(failures), declarations, (), plan)


def _check_device(module: Op, options: Options) -> None:
    if module.attributes:
        from sparse_opt.dialects.gpu import ON_DEVICE  # noqa: PLC0415 - few modules have any

        if ON_DEVICE in module.attributes and options.on_device:
            return
        if ON_DEVICE in module.attributes:
            raise module.error("has been compiled for a GPU; run it on the device cuda")
    for op in module.walk() if options.on_device else ():
        if op.dialect == "gpu":
            raise op.error("uses a GPU by itself, on the host's operands; leave the device out")
        if op.name == "llvm.func" and op.regions[0].blocks:
            raise op.error("is lowered too far to move to a GPU; start from linalg or from loops")


def _run(module: Op, steps: Sequence[Step], *watchers: Instrumentation) -> None:
    PassManager(watchers, verify_each=False).run(module, steps)


def _keep_only(module: Op, entry: str) -> None:
    """Drops the functions that the entry does not reach, and the time that they would take."""
    for function in module.children():
        if isinstance(function, func.FuncOp):
            is_entry = function.sym_name.value == entry
            function.sym_visibility = None if is_entry else StringAttr("private")
    if all(isinstance(op, func.FuncOp | memref.GlobalOp) for op in module.children()):
        _run(module, [named_pass("symbol-dce")])


def _buffer_count(type: Type) -> int:
    encoding = encoding_of(type)
    return len(storage_fields(encoding)) + 1 if encoding else 1


def _parts(entry: Op, signature: Signature) -> list[list[Value]]:
    """The arguments that stand for each parameter."""
    arguments = iter(entry.regions[0].entry.arguments)
    return [list(islice(arguments, _buffer_count(p.type))) for p in signature.parameters]


def _written_arrays(entry: Op, parts: Sequence[Sequence[Value]]) -> dict[int, tuple[int, ...]]:
    written = (tuple(_written_among(entry, buffers)) for buffers in parts)
    return {number: arrays for number, arrays in enumerate(written) if arrays}


def _written_among(entry: Op, buffers: Sequence[Value]) -> Iterator[int]:
    symbols = SymbolTables()
    for number, buffer in enumerate(buffers):
        if isinstance(buffer.type, MemRefType):
            _check_layout(entry, buffer.type)
            effects = ArgumentEffects(buffer, symbols)
            if effects.is_reallocated:
                _work_on_copy(buffer)
            elif effects.is_written:
                yield number


def _check_layout(entry: Op, type: MemRefType) -> None:
    if type.layout is not None and not memref.layouts.are_cast_compatible(
        type.replace(layout=None), type
    ):
        raise entry.error(
            f"cannot be the entry: arrays are passed in row-major order, unlike {type}"
        )


def _work_on_copy(argument: Value) -> None:
    """For a buffer that may grow, which Python's memory cannot."""
    b = Builder(start_of(argument.block), argument.loc)
    users = list(argument.users)
    copy = memref.alloc(b, argument.type, memref.dynamic_sizes(b, argument))
    memref.copy(b, argument, copy)
    argument.replace_uses(copy, users)


def _declare_forks(module: Op) -> dict[str, str]:
    """Leaves each function that runs tasks for the glue to define. Gives the task of each."""
    forks = {}
    for function in module.children():
        task = function.attributes.get(TASK_ATTRIBUTE)
        if isinstance(function, func.FuncOp) and isinstance(task, SymbolRefAttr):
            forks[function.sym_name.value] = task.name
            function.body.take()
            del function.attributes[TASK_ATTRIBUTE]
    return forks
