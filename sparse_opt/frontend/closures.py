"""What a function reaches beside its arguments, so that none of it is ever stale.

The arrays among its globals and closure cells, and in the containers, objects and functions that
those lead to, become arguments: the traced function is a copy that finds tracers there. All else
that it reaches is pinned, and the function is traced again when that changes.
"""

from __future__ import annotations

import copy
import inspect
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from enum import Enum
from functools import partial
from operator import getitem
from types import (
    BuiltinFunctionType,
    CellType,
    CodeType,
    FunctionType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

from sparse_opt.frontend import trees
from sparse_opt.frontend.functions import UNDISPATCHED
from sparse_opt.frontend.terms import ARRAYS
from sparse_opt.frontend.tracer import traced_version
from sparse_opt.runtime.data.foreign import is_on_a_gpu, unwrapped
from sparse_opt.runtime.errors import OperandError

Getter = Callable[[], Any]

CONSTANTS = (int, float, complex, str, bytes, np.generic, np.dtype, range, Enum, type(None))
_IMMUTABLE = (*CONSTANTS, slice, frozenset, np.ufunc, type(...), type(np.sum))
_LIBRARY_FOLDERS = tuple(map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))
_MOST_WATCHED = 2000
_MISSING = object()


class Environment:
    """One walk from some roots. `stand_in` gives what takes the place of each array."""

    def __init__(self, roots: Sequence[Any], stand_in: Callable[[Any], Any] = lambda a: a) -> None:
        self.arrays: list[Getter] = []
        self.has_foreign_arrays = False
        """Whether some are another library's, on a GPU."""
        self._pins: list[tuple[Getter, Any]] = []
        self._is_opaque = False
        """Whether it reaches what cannot be watched, so that each call is traced."""
        self._stand_in = stand_in
        self._package = _package_of(roots[0])
        self._names: dict[str, None] = {}
        """The globals and attributes that the functions so far mention."""
        self._seen: dict[int, Any] = {}
        self._in_cycles: set[int] = set()
        self._open_modules: list[ModuleType] = []
        self.roots = [self._replace(root) for root in roots]

    def is_current(self) -> bool:
        try:
            for get, value in self._pins:
                now = get()
                if now is not value and not (
                    type(now) is type(value) and isinstance(now, CONSTANTS) and now == value
                ):
                    return False
        except (LookupError, AttributeError, ValueError):
            return False
        return not self._is_opaque

    def _follow(self, get: Getter) -> Any:
        value = get()
        if is_on_a_gpu(value):
            with suppress(OperandError):  # It is within reach, but perhaps never used.
                get, value = partial(_unwrapped, get), _unwrapped(get)
                self.has_foreign_arrays = True
        if isinstance(value, ARRAYS) and value.dtype.kind not in "OSU":
            self.arrays.append(get)
            return self._stand_in(value)
        self._pins.append((get, value))
        return self._replace(value)

    def _replace(self, value: Any) -> Any:
        """`value` itself if there is no array behind it, and otherwise a copy."""
        if isinstance(value, _IMMUTABLE) or value is _MISSING:
            return value
        if isinstance(value, ModuleType):
            return self._module(value)
        if id(value) in self._seen:
            known = self._seen[id(value)]
            if known is _MISSING:
                self._in_cycles.add(id(value))
            return value if known is _MISSING else known
        if len(self._pins) > _MOST_WATCHED:
            return self._opaque(value)
        self._seen[id(value)] = _MISSING
        self._seen[id(value)] = replaced = self._by_kind(value)
        if replaced is not value and id(value) in self._in_cycles:
            self._opaque(value)  # The way round the cycle leads to the original's arrays.
        return replaced

    def _by_kind(self, value: Any) -> Any:
        if trees.is_branch(value):
            return self._container(value)
        if isinstance(value, MethodType):
            function, owner = self._replace(value.__func__), self._replace(value.__self__)
            is_same = function is value.__func__ and owner is value.__self__
            return value if is_same else MethodType(function, owner)
        if isinstance(value, partial):
            parts = value.func, value.args, value.keywords
            function, arguments, keywords = new = tuple(map(self._replace, parts))
            return value if _are_same(new, parts) else partial(function, *arguments, **keywords)
        if isinstance(value, FunctionType | BuiltinFunctionType | type) and self._is_library(value):
            return self._library_function(value)
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, type):
            return self._class(value)
        if _package_of(type(value)) == "sparse_opt" and hasattr(value, "__wrapped__"):
            return self._replace(value.__wrapped__)
        is_plain = isinstance(value, SimpleNamespace) or not self._is_library(type(value))
        if is_plain and hasattr(value, "__dict__") and not isinstance(value, dict | list | tuple):
            return self._object(value)
        return self._opaque(value)

    def _opaque(self, value: Any) -> Any:
        self._is_opaque = True
        return value

    def _is_library(self, value: Any) -> bool:
        package = _package_of(value)
        if package in ("numpy", "scipy", "sparse_opt", *sys.stdlib_module_names):
            return True
        path = getattr(sys.modules.get(package), "__file__", None) or ""
        return package != self._package and path.startswith(_LIBRARY_FOLDERS)

    def _library_function(self, function: Any) -> Any:
        owner = getattr(function, "__self__", None)
        if not isinstance(owner, ModuleType | None) or "random" in str(function.__module__):
            return self._opaque(function)
        operation = UNDISPATCHED.get((_package_of(function), function.__name__))
        return traced_version(function, operation) if operation else function

    def _container(self, value: Any) -> Any:
        if len(value) > _MOST_WATCHED:
            return self._opaque(value)
        keys = list(value) if type(value) is dict else range(len(value))
        self._pins.append((partial(len, value), len(value)))
        children = [self._follow(partial(getitem, value, key)) for key in keys]
        is_same = _are_same(children, [value[key] for key in keys])
        return value if is_same else trees.assemble(type(value), keys, children)

    def _changed(self, namespace: Any, names: Iterable[str]) -> dict[str, Any]:
        found = [name for name in names if name in namespace]
        new = {name: self._follow(partial(namespace.get, name, _MISSING)) for name in found}
        return {name: value for name, value in new.items() if value is not namespace[name]}

    def _function(self, function: FunctionType) -> Any:
        names = dict.fromkeys(_names_in(function.__code__))
        self._names.update(names)
        if "random" in names:
            self._opaque(function)
        changed = self._changed(function.__globals__, names)
        cells = tuple(map(self._cell, function.__closure__ or ()))
        own = function.__defaults__, function.__kwdefaults__
        defaults = tuple(map(self._replace, own))
        if not changed and _are_same(cells + defaults, (function.__closure__ or ()) + own):
            return function
        namespace = {**function.__globals__, **changed} if changed else function.__globals__
        new = FunctionType(function.__code__, namespace, function.__name__, defaults[0], cells)
        new.__kwdefaults__ = defaults[1]
        return new

    def _cell(self, cell: CellType) -> CellType:
        if cell == CellType():
            return cell
        new = self._follow(partial(getattr, cell, "cell_contents"))
        return cell if new is cell.cell_contents else CellType(new)

    def _module(self, module: ModuleType) -> Any:
        """Each function may mention other parts of it, so it is walked each time."""
        if module in self._open_modules:
            return module if self._is_library(module) else self._opaque(module)
        self._open_modules.append(module)
        namespace, changed = vars(module), {}
        if not self._is_library(module):
            changed = self._changed(namespace, list(self._names))
        elif _package_of(module) in ("numpy", "scipy"):
            for name in [name for name in self._names if name in namespace]:
                part = namespace[name]
                if isinstance(part, ModuleType | FunctionType | BuiltinFunctionType | type):
                    changed[name] = self._replace(part)
            changed = {name: part for name, part in changed.items() if part is not namespace[name]}
            unloaded = {*namespace.get("__all__", ())}.intersection(self._names) - namespace.keys()
            if unloaded:  # SciPy imports a submodule when it is first mentioned.
                changed["__getattr__"] = lambda name: self._replace(getattr(module, name))
        self._open_modules.pop()
        if not changed:
            return module
        new = ModuleType(module.__name__)
        vars(new).update(namespace, **changed)
        return new

    def _class(self, kind: type) -> Any:
        """It is not copied, so what it holds or its methods reach must be free of arrays."""
        count = len(self.arrays)
        for base in [base for base in kind.__mro__ if not self._is_library(base)]:
            for name, member in list(vars(base).items()):
                inner = getattr(member, "fget", None) or getattr(member, "__func__", member)
                if isinstance(inner, FunctionType):
                    self._replace(inner)
                elif not (name.startswith("_") or inspect.isdatadescriptor(member)):
                    self._follow(partial(getattr, base, name))
        return self._opaque(kind) if len(self.arrays) > count else kind

    def _object(self, value: Any) -> Any:
        self._replace(type(value))
        changed = self._changed(vars(value), list(vars(value)))
        if not changed:
            return value
        new = copy.copy(value)
        vars(new).update(changed)
        return new


def _unwrapped(get: Getter) -> Any:
    return unwrapped(get(), "an array that the function closes over")


def _package_of(value: Any) -> str:
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    return str(name).partition(".")[0]


def _are_same(first: Sequence[Any], second: Sequence[Any]) -> bool:
    return all(a is b for a, b in zip(first, second, strict=True))


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
