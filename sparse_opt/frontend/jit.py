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
from sparse_opt.runtime.data.foreign import library_of, unwrapped
from sparse_opt.runtime.kernel import Kernel, compile, thread_count

if TYPE_CHECKING:
    from sparse_opt.frontend.explanation import Explanation

_TRACES_KEPT = 64
_NONE = frozenset[int]()
_unwrapped = functools.partial(unwrapped, label="an argument")


class Jitted:
    """A function that `jit` compiles for the arguments that it meets."""

    __wrapped__: Callable[..., Any]

    def __init__(
        self, function: Callable[..., Any], threads: int | None, format: str | None, cache: bool
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self._threads, self._format, self._cache = threads, format, cache
        self._traces: dict[tuple[Any, ...], tuple[Program, Kernel | None]] = {}
        self._kernel_for = functools.lru_cache(_TRACES_KEPT)(
            functools.partial(compile, threads=threads, cache=cache)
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
        return Jitted, (self.__wrapped__, self._threads, self._format, self._cache)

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
                return trees.map_leaves(library.wrap, self(*plain[0], **plain[1]))
            if known is None or not known[0].is_current():
                # A number that the function closes over may have changed, and may change again.
                self._numbers_vary |= known is not None
                known = self._remember(key, self._trace(arguments, keywords, refuted)[0])
            program, kernel = known
            try:
                return program.finish(kernel(*program.operands(leaves)) if kernel else None)
            except SparseOptError as problem:
                _, failed, number = problem.diagnostics[0].message.partition(Assumption.PREFIX)
                if not failed:
                    raise
            refuted |= {int(number)}
            key = (*key, refuted)

    def _remember(self, key: tuple[Any, ...], program: Program) -> tuple[Program, Kernel | None]:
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
        operands, threads = program.operands(leaves), thread_count(self._threads)
        return explain(program.text, program.name, operands, threads)


@overload
def jit(
    function: Callable[..., Any],
    *,
    threads: int | None = None,
    format: str | None = None,
    cache: bool = True,
) -> Jitted: ...
@overload
def jit(
    *, threads: int | None = None, format: str | None = None, cache: bool = True
) -> Callable[[Callable[..., Any]], Jitted]: ...
def jit(
    function: Callable[..., Any] | None = None,
    *,
    threads: int | None = None,
    format: str | None = None,
    cache: bool = True,
) -> Any:
    """Compiles a function of SciPy sparse arrays, NumPy arrays and numbers as a whole.

    `format` is that of its sparse results, such as `"csc"`. `threads` and `cache` are as for
    `compile`. Write `@jit`, or `@jit(threads=1)`.
    """
    thread_count(threads)
    format = None if format == "auto" else format
    check_format(format)
    if function is None:
        return functools.partial(jit, threads=threads, format=format, cache=cache)
    if not callable(function):
        raise TypeError(f"jit takes a function, not a {type(function).__name__}")
    return Jitted(function, threads, format, cache)
