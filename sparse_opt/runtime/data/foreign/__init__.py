"""The arrays of other libraries, which go in as NumPy's and SciPy's and come back as they were.

No such library is imported before one of its arrays is met.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import Any, Protocol, cast

from sparse_opt.forks import delaying_forks
from sparse_opt.runtime.errors import UnfitError

# By the package and the name of the class that all of a library's arrays derive from.
_MODULES = {("torch", "Tensor"): "pytorch", ("sparse", "SparseArray"): "pydata"}
_CLASSES_IN_MEMORY = 256


class Library(Protocol):
    """A module of this package. Its functions may raise `UnfitError`."""

    def unwrap(self, value: Any) -> Any:
        """A NumPy or SciPy array, over the same memory if that can be."""

    def writable(self, value: Any) -> Any:
        """A NumPy array over the same memory."""

    def wrap(self, result: Any) -> Any:
        """The library's own kind of array for a result, if it has one."""


@lru_cache(_CLASSES_IN_MEMORY)
def _library(kind: type) -> Library | None:
    for base in kind.__mro__:
        if name := _MODULES.get((str(base.__module__).partition(".")[0], base.__name__)):
            with delaying_forks():
                return cast(Library, importlib.import_module(f"{__name__}.{name}"))
    return None


def library_of(values: Iterable[Any], out: Any = None) -> Library | None:
    """That of the first value that belongs to one, or else that of `out`."""
    for value in values:
        if library := _library(value.__class__):
            return library
    return None if out is None else library_of(out if isinstance(out, tuple) else (out,))


def unwrapped(value: Any, label: str) -> Any:
    """`value` itself unless it is foreign. Errors call it `label`."""
    library = _library(value.__class__)
    try:
        return library.unwrap(value) if library else value
    except UnfitError as problem:
        raise problem.about(label) from None


def unwrapped_out(out: Any) -> Any:
    """What to write to, for `out` to change."""
    library = _library(out.__class__)
    try:
        return library.writable(out) if library else out
    except UnfitError as problem:
        raise problem.about("out") from None


def call_unwrapped(
    call: Callable[..., Any], library: Library, arguments: Sequence[Any], out: Any
) -> Any:
    """Calls a kernel, and gives its results as `library` has them, or as `out` does."""
    plain = [unwrapped(argument, f"argument {n}") for n, argument in enumerate(arguments, 1)]
    targets = out if isinstance(out, tuple) else (out,)
    results = call(*plain, out=None if out is None else tuple(map(unwrapped_out, targets)))
    if results is None:
        return None
    listed = results if isinstance(results, tuple) else (results,)
    wrapped = tuple(
        library.wrap(result) if target is None else target
        for result, target in zip_longest(listed, targets)
    )
    return wrapped if isinstance(results, tuple) else wrapped[0]
