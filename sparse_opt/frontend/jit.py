"""The decorator."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Sequence
from types import MethodType
from typing import TYPE_CHECKING, Any, overload

from sparse_opt.forks import delaying_forks
from sparse_opt.frontend import trees
from sparse_opt.frontend.graph import Assumption
from sparse_opt.frontend.program import NESTED, Program, describe
from sparse_opt.frontend.results import check_format
from sparse_opt.frontend.terms import current
from sparse_opt.ir import SparseOptError
from sparse_opt.runtime.data.foreign import library_of, unwrapped, wrapped
from sparse_opt.runtime.kernel import Kernel, compile, thread_count
from sparse_opt.runtime.placement import placement_of, require_device

if TYPE_CHECKING:
    from sparse_opt.frontend.explanation import Explanation

_TRACES_KEPT = 64
_NONE = frozenset[int]()
_unwrapped = functools.partial(unwrapped, label="an argument")


class Jitted:
    """A function that `jit` compiles for the arguments that it meets."""

    __wrapped__: Callable[..., Any]

    def __init__(
        self,
        function: Callable[..., Any],
        threads: int | None,
        format: str | None,
        cache: bool,
        device: str = "cpu",
        transfer: str | None = None,
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self._threads, self._format, self._cache = threads, format, cache
        self._device, self._transfer = device, transfer
        self._traces: dict[tuple[Any, ...], tuple[Program, Kernel | None]] = {}
        self._kernel_for = functools.lru_cache(_TRACES_KEPT)(
            functools.partial(
                compile, threads=threads, cache=cache, device=device, transfer=transfer
            )
        )
        self._numbers_vary = False

    def __repr__(self) -> str:
        return f"<jit of {self.__wrapped__!r}>"

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> Any:
        """By name if it is a decorated function of a module, as functions are."""
        name = getattr(self, "__qualname__", "")
        if getattr(sys.modules.get(self.__module__), name, None) is self:
            return name
        settings = self._threads, self._format, self._cache, self._device, self._transfer
        return Jitted, (self.__wrapped__, *settings)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        if current.get() is not None:
            return self.__wrapped__(*arguments, **keywords)
        leaves: Sequence[Any] = (*arguments, *keywords.values()) if keywords else arguments
        key = (*keywords, *map(describe, leaves))
        if NESTED in key:
            leaves = []
            key = (trees.flatten((arguments, keywords), leaves), *map(describe, leaves))
        refuted = _NONE
        while True:
            known = self._traces.get(key)
            if known is None and (library := library_of(leaves)):
                plain = trees.map_leaves(_unwrapped, (arguments, keywords))
                results = self(*plain[0], **plain[1])
                return trees.map_leaves(functools.partial(wrapped, library), results)
            if known is None or not known[0].is_current():
                # A number that the function closes over may have changed, and may change again.
                self._numbers_vary |= known is not None
                known = self._remember(key, self._trace(arguments, keywords, refuted)[0])
            program, kernel = known
            try:
                results = program.finish(kernel(*program.operands(leaves)) if kernel else None)
                if program.has_foreign_arrays:
                    return trees.map_leaves(functools.partial(wrapped, None), results)
                return results
            except MemoryError as problem:
                program.blame_size(problem)
                raise
            except SparseOptError as problem:
                message = problem.diagnostics[0].message
                if "cannot allocate" in message:
                    program.blame_size(problem)
                _, failed, number = message.partition(Assumption.PREFIX)
                if not failed:
                    raise
            refuted |= {int(number)}
            key = (*key, refuted)

    def _remember(self, key: tuple[Any, ...], program: Program) -> tuple[Program, Kernel | None]:
        require_device(placement_of(self._device))  # Even if there is nothing to compute.
        known = program, self._kernel_for(program.text) if program.result_count else None
        if len(self._traces) >= _TRACES_KEPT:
            self._traces.clear()
        self._traces[key] = known
        return known

    def _trace(
        self, arguments: Any, keywords: Any, refuted: frozenset[int] = _NONE
    ) -> tuple[Program, list[Any]]:
        leaves: list[Any] = []
        tree = trees.flatten(trees.map_leaves(_unwrapped, (arguments, keywords)), leaves)
        function, format, vary = self.__wrapped__, self._format, self._numbers_vary
        return Program(function, tree, leaves, format, numbers_vary=vary, refuted=refuted), leaves

    def ir(self, /, *arguments: Any, **keywords: Any) -> str:
        """The MLIR that a call with these arguments compiles."""
        return self._trace(arguments, keywords)[0].text

    def explain(self, /, *arguments: Any, **keywords: Any) -> Explanation:
        """The plan for these arguments, as text. A notebook shows the whole report."""
        with delaying_forks():
            from sparse_opt.frontend.explanation import explain  # noqa: PLC0415 - slow to import

        program, leaves = self._trace(arguments, keywords)
        placement = placement_of(self._device)
        threads = 1 if placement else thread_count(self._threads)
        return explain(program.text, program.name, program.operands(leaves), threads, placement)


@overload
def jit(
    function: Callable[..., Any],
    *,
    threads: int | None = None,
    format: str | None = None,
    cache: bool = True,
    device: str = "cpu",
    transfer: str | None = None,
) -> Jitted: ...
@overload
def jit(
    *,
    threads: int | None = None,
    format: str | None = None,
    cache: bool = True,
    device: str = "cpu",
    transfer: str | None = None,
) -> Callable[[Callable[..., Any]], Jitted]: ...
def jit(
    function: Callable[..., Any] | None = None,
    *,
    threads: int | None = None,
    format: str | None = None,
    cache: bool = True,
    device: str = "cpu",
    transfer: str | None = None,
) -> Any:
    """Compiles a function of SciPy sparse arrays, NumPy arrays and numbers as a whole.

    `format` is that of its sparse results, such as `"csc"`. The other keywords are as for
    `compile`. Write `@jit`, or `@jit(device="cuda")`.
    """
    thread_count(threads)
    placement_of(device, transfer)
    format = None if format == "auto" else format
    check_format(format)
    if function is None:
        return functools.partial(
            jit, threads=threads, format=format, cache=cache, device=device, transfer=transfer
        )
    if not callable(function):
        raise TypeError(f"jit takes a function, not a {type(function).__name__}")
    return Jitted(function, threads, format, cache, device, transfer)
