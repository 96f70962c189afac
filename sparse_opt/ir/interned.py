"""Immutable values that exist once each, so that `is` compares them."""

from __future__ import annotations

from typing import Any, ClassVar, Self, dataclass_transform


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

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        instance: Self | None = None if kwargs else cls._instances.get(args)
        if instance is not None:
            return instance
        values = cls._canonical(*cls._bind(args, kwargs))
        fresh = object.__new__(cls)
        vars(fresh).update(zip(cls._fields, values, strict=True))
        found: Self = cls._instances.setdefault(values, fresh)
        if not kwargs:
            cls._instances[args] = found
        return found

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
        return type(self), tuple(getattr(self, name) for name in self._fields)
