"""Immutable values that exist once each, so that `is` compares them."""

from __future__ import annotations

import os
from threading import RLock
from typing import Any, ClassVar, Self, dataclass_transform
from weakref import WeakValueDictionary

from sparse_opt.ir.memos import on_forgetting

_CLASSES: list[type[Interned]] = []
_OLDER: WeakValueDictionary[tuple[Any, ...], Any] = WeakValueDictionary()
"""The values from before a module was last dropped, for as long as they are in use.

New ones are held in plain dictionaries, which are several times as fast.
"""
_lock = RLock()


@dataclass_transform(eq_default=False, frozen_default=True)
class Interned:
    """Declares fields like a frozen dataclass, which would take 100 times as long to define.

    Fields must be hashable: give tuples, not lists.
    """

    _fields: ClassVar[tuple[str, ...]] = ()
    _instances: ClassVar[dict[tuple[Any, ...], Any]]

    def __init_subclass__(cls) -> None:
        own = [name for name, kind in cls.__annotations__.items() if "ClassVar" not in str(kind)]
        cls._fields = tuple(dict.fromkeys((*cls._fields, *own)))
        cls._instances = {}
        _CLASSES.append(cls)

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        instance: Self | None = None if kwargs else cls._instances.get(args)
        if instance is not None:
            return instance
        values = cls._canonical(*cls._bind(args, kwargs))
        with _lock:
            # In this order, since the collector may move a value from the first to the second.
            instance = cls._instances.get(values)
            if instance is None and _OLDER:
                instance = _OLDER.get((cls, values))
            if instance is None:
                instance = object.__new__(cls)
                vars(instance).update(zip(cls._fields, values, strict=True))
            cls._instances[values] = instance
            if not kwargs:
                cls._instances[args] = instance
        return instance

    @classmethod
    def _bind(cls, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        rest = cls._fields[len(args) :]
        if unknown := kwargs.keys() - rest:
            raise TypeError(f"{cls.__name__} got unexpected fields {sorted(unknown)}")
        return (*args, *(kwargs[name] if name in kwargs else getattr(cls, name) for name in rest))

    @classmethod
    def _canonical(cls, *values: Any, **_: Any) -> tuple[Any, ...]:
        """Override to give several spellings of one value the same fields."""
        return values

    def replace(self, **changes: Any) -> Self:
        """The value with some fields changed."""
        return type(self)(**{**{name: getattr(self, name) for name in self._fields}, **changes})

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable; use replace({name}=...)")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._values()

    def _values(self) -> tuple[Any, ...]:
        return tuple(getattr(self, name) for name in self._fields)


def _hold_weakly() -> None:
    # The collector calls this, so it must not wait. The next module to go will see to it.
    if not _lock.acquire(blocking=False):
        return
    try:
        for kind in _CLASSES:
            for instance in list(kind._instances.values()):
                _OLDER[kind, instance._values()] = instance
            kind._instances.clear()
    finally:
        _lock.release()


def _renew_lock() -> None:
    global _lock
    _lock = RLock()


on_forgetting(_hold_weakly)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)
