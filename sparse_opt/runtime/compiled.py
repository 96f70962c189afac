"""A compiled function as the cache holds it, and the ways to get one."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple, Protocol

from sparse_opt.disk_cache import cache_allowed
from sparse_opt.forks import delaying_forks
from sparse_opt.ir import Diagnostic, Location, registry
from sparse_opt.ir.diagnostics import report
from sparse_opt.ir.locations import Source
from sparse_opt.planner.statistics import Statistics
from sparse_opt.runtime import cache
from sparse_opt.runtime.signature import Signature
from sparse_opt.targets.cpu.host import host

if TYPE_CHECKING:
    from sparse_opt.runtime.native import jit


class Variant(NamedTuple):
    """What code is compiled to be fast for. It is right for any operands."""

    long_dimensions: bool = False
    """Whether the sparse arguments may have dimensions that are too long for a workspace."""
    statistics: tuple[tuple[int, Statistics], ...] = ()
    """With the number of the parameter."""
    is_sealed: bool = False
    """Whether the indices of all sparse arguments are known to be well formed. This it needs."""


GENERAL = Variant()


class Options(NamedTuple):
    entry: str | None = None
    threads: int = 1
    sparsifier: str = ""
    """Options of --sparsifier, on top of those that suit running."""
    level: int | None = None
    """How hard LLVM optimises. By default, as hard as the size of the program allows."""
    frees_temporaries: bool = True
    """Whether the end of a call frees what the program has not."""
    variant: Variant = GENERAL
    schedule: str = ""
    """What to pin on the kernels, as JSON."""
    exported_as: str = ""
    """For an object file that needs no Python: how the names that it defines begin."""
    on_device: bool = False
    """Whether it runs on a GPU. The code suits every card."""


class Generated(Hashable, Protocol):
    """A program that its `repr` tells from all others, so that the cache needs no text."""

    def text(self) -> str: ...


class Compiled(NamedTuple):
    signature: Signature
    code: jit.ObjectFile
    written: dict[int, tuple[int, ...]]
    """For each parameter that the code may change, the numbers of those of its arrays."""
    failures: tuple[Diagnostic, ...]
    """What each check in the code reports."""
    declarations: dict[str, Location]
    warnings: tuple[Diagnostic, ...]
    plan: str
    """Equal for the variants of a program that come to the same code."""


Plans = dict[str, Compiled]
"""The code that one program has been compiled to so far, by its `plan`."""


def compile_source(
    source: Source | Generated,
    options: Options,
    *,
    use_disk: bool = True,
    plans: Plans | None = None,
) -> Compiled:
    """The warnings are given again for code that comes from the cache."""

    with delaying_forks():
        from sparse_opt.runtime.native import jit, platforms, support  # noqa: PLC0415 - llvmlite

    platforms.system()
    plans = {} if plans is None else plans
    use_disk = use_disk and not registry.ADDED  # No key could tell what a plug-in's code does.
    with jit.exclusively(), cache_allowed(use_disk):
        program = (source.name, source.text) if isinstance(source, Source) else source
        target = host()._replace(threads=options.threads)
        key = cache.key_of(jit.host_description(), target, program, options)
        compiled = cache.on_disk(key, lambda: _compile_anew(source, options, plans))
        support.support_addresses()  # Whether it may come from the cache is known only here.
    for warning in () if plans else compiled.warnings:  # Once for all variants.
        report(warning)
    plans[compiled.plan] = compiled
    return compiled


def _compile_anew(source: Source | Generated, options: Options, plans: Plans) -> Compiled:
    from sparse_opt.lowering import backend_process  # noqa: PLC0415 - llvmlite

    backend_process.start()
    from sparse_opt.runtime.compiler import compile_anew  # noqa: PLC0415 - a hit needs none

    read = source if isinstance(source, Source) else Source("<string>", source.text())
    return compile_anew(read, options, plans)
