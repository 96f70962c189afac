"""The arrays of other libraries, which go in as ours and come back as they were.

Ours are NumPy's and SciPy's, or on a GPU `DeviceArray` and `DeviceTensor`.
No such library is imported before one of its arrays is met.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import Any, Protocol, cast

from sparse_opt.forks import delaying_forks
from sparse_opt.runtime.data.foreign import array_interface
from sparse_opt.runtime.data.on_device import DEVICE_CLASSES, device_arrays
from sparse_opt.runtime.errors import UnfitError

# By the package and the name of the class that all of a library's arrays derive from.
_MODULES = {
    ("torch", "Tensor"): "pytorch",
    ("sparse", "SparseArray"): "pydata",
    ("cupy", "ndarray"): "cupy_arrays",
    ("cupyx", "spmatrix"): "cupy_arrays",
    ("cupyx", "sparray"): "cupy_arrays",
}
_NATIVE_PACKAGES = ("builtins", "numpy", "scipy", "sparse_opt")
_CLASSES_IN_MEMORY = 256


class Library(Protocol):
    """A module of this package. Its functions may raise `UnfitError`."""

    def is_on_a_gpu(self, value: Any) -> bool: ...

    def unwrap(self, value: Any) -> Any:
        """One of our arrays, over the same memory if that can be."""

    def writable(self, value: Any) -> Any:
        """A dense array over the same memory."""

    def wrap(self, result: Any) -> Any:
        """The library's own kind of array for a result, if it has one."""


@lru_cache(_CLASSES_IN_MEMORY)
def _library_of_class(kind: type) -> Library | None:
    """For an unknown one, each instance has to be asked whether it has the interface."""
    if str(kind.__module__).partition(".")[0] in _NATIVE_PACKAGES:
        return None
    for base in kind.__mro__:
        if name := _MODULES.get((str(base.__module__).partition(".")[0], base.__name__)):
            with delaying_forks():
                return cast(Library, importlib.import_module(f"{__name__}.{name}"))
    return cast(Library, array_interface)


def library_of(values: Iterable[Any], out: Any = None) -> Library | None:
    """That of the first value that belongs to one, or else that of `out`."""
    for value in values:
        library: Any = _library_of_class(value.__class__)
        if library and (library is not array_interface or library.is_on_a_gpu(value)):
            return cast(Library, library)
    return None if out is None else library_of(out if isinstance(out, tuple) else (out,))


def is_on_a_gpu(value: Any) -> bool:
    """Whether it is a foreign array there."""
    library = library_of([value])
    return library is not None and library.is_on_a_gpu(value)


def unwrapped(value: Any, label: str) -> Any:
    """`value` itself unless it is foreign. Errors call it `label`."""
    library = library_of([value])
    try:
        return library.unwrap(value) if library else value
    except UnfitError as problem:
        raise problem.about(label) from None


def unwrapped_out(out: Any) -> Any:
    """What to write to, for `out` to change."""
    library = library_of([out])
    try:
        return library.writable(out) if library else out
    except UnfitError as problem:
        raise problem.about("out") from None


def wrapped(library: Library | None, result: Any) -> Any:
    """A result on a GPU belongs to the library whose memory it is in."""
    if isinstance(result, DEVICE_CLASSES):
        own = device_arrays([result])[-1].home.library
        return own.wrap(result) if own else result
    return library.wrap(result) if library else result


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
    given = tuple(
        wrapped(library, result) if target is None else target
        for result, target in zip_longest(listed, targets)
    )
    return given if isinstance(results, tuple) else given[0]
