"""A compiled function that Python calls."""

from __future__ import annotations

import ctypes
import json
import operator
import os
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Protocol, cast

import numpy as np

from sparse_opt.api import source_of
from sparse_opt.forks import delaying_forks
from sparse_opt.ir import MemRefType, Op, SparseOptError
from sparse_opt.runtime.compiled import (
    GENERAL,
    Compiled,
    Generated,
    Options,
    Plans,
    Variant,
    compile_source,
)
from sparse_opt.runtime.data.elements import Array, address_of
from sparse_opt.runtime.data.foreign import call_unwrapped, library_of
from sparse_opt.runtime.data.operands import Acceptor, Adoptable, Operand, presenter
from sparse_opt.runtime.data.outputs import Outputs, can_update
from sparse_opt.runtime.data.scipy_checks import is_in_range
from sparse_opt.runtime.data.tensor import SparseTensor
from sparse_opt.runtime.errors import operand_error
from sparse_opt.runtime.placement import Placement, placement_of
from sparse_opt.runtime.signature import INDEX_CHECK, Checked, Signature
from sparse_opt.runtime.variants import Variants
from sparse_opt.targets import MOST_THREADS
from sparse_opt.targets.cpu.host import available_threads

_KERNELS_IN_MEMORY = 256

Pinned = dict[str, Any]
"""The parts of a schedule, as its attribute has them."""


class Function(Protocol):
    """What carries out a kernel's calls."""

    signature: Signature
    written: dict[int, tuple[int, ...]]
    """For each parameter that a call may change, the numbers of those of its arrays."""

    def call(self, operands: Sequence[Operand], adoptable: Adoptable) -> list[Operand]: ...


class Recipe(NamedTuple):
    """What `compile` was given."""

    program: str | bytes | Generated
    name: str
    entry: str | None
    threads: int | None
    options: str
    cache: bool
    schedule: str = ""
    placement: Placement | None = None


class Kernel:
    """Call it with an argument for each parameter. It returns None, one result or a tuple.

    No argument is changed. With `out=`, results go into the arrays given, and one that is also an
    argument is updated in place. A function without results returns the memrefs that it writes.
    """

    def __init__(
        self,
        function: Function,
        recipe: Recipe | None = None,
        specialize: Callable[[Variant], Function] | None = None,
    ) -> None:
        """The first call that another variant would suit better has `specialize` compile it."""
        self.signature = signature = function.signature
        kind = self.__class__
        self._variants = specialize and Variants(signature, lambda v: kind(specialize(v)))
        self._function = function
        self._recipe = recipe
        self._acceptor = Acceptor(signature)
        self._checked_first = [p.checked is Checked.BEFORE_THE_CALL for p in signature.parameters]
        self._checked_late = [
            number
            for number, parameter in enumerate(signature.parameters)
            if parameter.checked is Checked.WHILE_RUNNING
        ]
        self._returned_arguments = [
            number
            for number in ([] if signature.results else function.written)
            if isinstance(signature.parameters[number].type, MemRefType)
        ]
        self.result_types = signature.results or tuple(
            signature.parameters[number].type for number in self._returned_arguments
        )
        self._presenters = [presenter(type) for type in self.result_types]
        self._outputs = Outputs(self.result_types)

    def __repr__(self) -> str:
        return f"<Kernel {self.signature}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Machine code suits one processor, so the receiver compiles the text for its own."""
        return (follow, (self._recipe,)) if self._recipe else (Kernel, (self._function,))

    def export(self, path: str | os.PathLike[str]) -> tuple[Path, Path]:
        """Writes `NAME.o`, which needs no Python, and its C header `NAME.h`. Gives their paths."""
        from sparse_opt.runtime.export import export_recipe  # noqa: PLC0415 - rarely needed

        if self._recipe is None:
            raise operand_error("only a kernel that `compile` has made can be exported")
        if self._recipe.placement:
            raise operand_error("a kernel for a GPU cannot be exported: it needs Python to run")
        return export_recipe(self._recipe, path)

    def __call__(self, *arguments: Any, out: Any = None) -> Any:
        if library := library_of(arguments, out):
            return call_unwrapped(self, library, arguments, out)
        operands = self._acceptor.accept(arguments)
        variant = self._variants.suited_to(operands) if self._variants else None
        if variant is None:
            return self._call(operands, arguments, out)
        if variant._checked_first != self._checked_first:
            return variant(*arguments, out=out)
        return variant._call(operands, arguments, out)

    def _call(self, operands: list[Operand], arguments: Sequence[Any], out: Any) -> Any:
        targets = () if out is None else self._outputs.check(out)
        try:
            results = self._run(operands, targets)
        except SparseOptError as problem:
            if problem.diagnostics[0].location is not INDEX_CHECK:
                raise
            results = None
        if results is None:
            results = self._run(self._acceptor.accept_tidied(arguments), targets)
        if out is not None:
            filled = self._outputs.fill(targets, results)
            return filled[0] if len(filled) == 1 else tuple(filled)
        if len(results) == 1:
            return self._presenters[0](results[0])
        return tuple(map(operator.call, self._presenters, results)) or None

    def _run(self, operands: list[Operand], in_place: Sequence[object]) -> list[Operand]:
        """What the function writes is copied first, unless it is among `in_place`."""
        adoptable: Adoptable = {}
        updated = []
        for number, fields in self._function.written.items():
            operand = operands[number]
            if isinstance(operand, SparseTensor):
                arrays = list(operand.arrays)
                for field in fields:
                    arrays[field] = arrays[field].copy()
                    adoptable[address_of(arrays[field])] = arrays[field]
                operands[number] = SparseTensor.of_arrays(operand.shape, operand.encoding, arrays)
            else:
                if in_place and can_update(operand, in_place, operands):
                    updated.append(operand)
                else:
                    operands[number] = operand = operand.copy()
                adoptable[address_of(operand)] = operand
        if updated and self._checked_late:
            results = self._update(updated, operands, adoptable)
        else:
            results = self._function.call(operands, adoptable)
        return results or [operands[number] for number in self._returned_arguments]

    def _update(
        self, updated: list[Array], operands: list[Operand], adoptable: Adoptable
    ) -> list[Operand]:
        """An index that the function refuses halfway must leave the caller's arrays as they were.

        It takes either a copy of those, or a look at the indices first: whichever is smaller.
        """
        suspects = [cast(SparseTensor, operands[number]) for number in self._checked_late]
        kept = sum(array.nbytes for array in updated)
        if kept > sum(t.arrays[1].nbytes for t in suspects) and all(map(is_in_range, suspects)):
            return self._function.call(operands, adoptable)
        copies = [array.copy() for array in updated]
        try:
            return self._function.call(operands, adoptable)
        except SparseOptError:
            for array, copy in zip(updated, copies, strict=True):
                array[...] = copy
            raise


def compile(
    source: str | bytes | os.PathLike[str] | Op,
    entry: str | None = None,
    *,
    threads: int | None = None,
    options: str = "",
    schedule: Pinned | Sequence[Pinned | None] | None = None,
    cache: bool = True,
    device: str = "cpu",
    transfer: str | None = None,
) -> Kernel:
    """Compiles a function of `source`, which is MLIR text at any stage, a `Path` or a module.

    `entry` is by default @main, or else the only public function. `threads` is by default the
    number of cores available. `options` are those of --sparsifier, such as `"vl=8"`.
    `schedule` pins parts of the schedule of the one sparse kernel, as `{"order": [0, 2, 1]}` does;
    a list has an item for each. `device` may be `"cuda"` or `"cuda:1"`, and `transfer` then says
    how operands of the host get there: `"regular-dma"`, `"pinned-dma"` or `"zero-copy"`.
    """
    name = "<string>"
    if isinstance(source, os.PathLike):
        name, source = os.fspath(source), Path(source).read_bytes()
    elif isinstance(source, Op):
        source = str(source)
    elif isinstance(source, str) and re.fullmatch(r"[^\n{]+\.mlir", source):
        raise operand_error(f"compile takes a string for MLIR text; pass Path({source!r})")
    elif not isinstance(source, str | bytes):
        raise TypeError(f"compile takes MLIR text, a Path or a module, not {type(source).__name__}")
    settings = threads, options, cache, as_json(schedule), placement_of(device, transfer)
    return follow(Recipe(source, name, entry, *settings))


def as_json(schedule: object) -> str:
    """In this form a schedule is part of the keys of the caches."""
    try:
        return "" if schedule is None else json.dumps(schedule, default=operator.index)
    except (TypeError, ValueError):
        message = f"a schedule is made of dictionaries, lists, strings and integers: {schedule!r}"
        raise operand_error(message) from None


def thread_count(threads: int | None) -> int:
    if threads is None:
        return available_threads()
    if not isinstance(threads, int | np.integer) or not 1 <= threads <= MOST_THREADS:
        raise operand_error(f"threads is a number from 1 to {MOST_THREADS}, not {threads!r}")
    return operator.index(threads)


def follow(recipe: Recipe) -> Kernel:
    return (_remembered if recipe.cache else _load)(recipe, thread_count(recipe.threads))


def _load(recipe: Recipe, threads: int) -> Kernel:
    plans: Plans = {}
    options = Options(recipe.entry, threads, recipe.options, schedule=recipe.schedule)

    def compiled(options: Options) -> Compiled:
        program = recipe.program
        source = source_of(program, recipe.name) if isinstance(program, str | bytes) else program
        return compile_source(source, options, use_disk=recipe.cache, plans=plans)

    return native_kernel(compiled, options, recipe.placement, recipe)


def native_kernel(
    compiled: Callable[[Options], Compiled],
    options: Options,
    placement: Placement | None,
    recipe: Recipe | None = None,
    libraries: Sequence[ctypes.CDLL] = (),
) -> Kernel:
    """One that has `compiled` make its code, at once and for each variant."""
    from sparse_opt.runtime.native.function import NativeFunction  # noqa: PLC0415 - llvmlite

    def code(variant: Variant) -> Compiled:
        return compiled(options._replace(variant=variant))

    def function(variant: Variant) -> Function:
        return NativeFunction(code(variant), options.threads, libraries)

    if placement is None:
        return Kernel(function(GENERAL), recipe, function)
    with delaying_forks():
        from sparse_opt.runtime.device.kernel import device_kernel  # noqa: PLC0415 - an extra

    options = options._replace(threads=1, on_device=True)
    return device_kernel(code, placement, recipe, libraries)


_remembered = lru_cache(_KERNELS_IN_MEMORY)(_load)
