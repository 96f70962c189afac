"""Says which types each type becomes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from sparse_opt.ir import FunctionType, Op, Type, TypeAttr


class TypeConverter(dict[Type, tuple[Type, ...]]):
    """`converter[type]` is the types, any number of them, that stand for a value of `type`."""

    def __init__(self, rule: Callable[[Type], Type | Sequence[Type] | None] | None = None) -> None:
        """`rule` is asked once about each type, and gives None to keep it."""
        self._rule = rule

    def __missing__(self, type: Type) -> tuple[Type, ...]:
        found = self._rule(type) if self._rule else None
        if found is None:
            found = type
        self[type] = (found,) if isinstance(found, Type) else tuple(found)
        return self[type]

    def one(self, type: Type) -> Type:
        """For a type that is known to become exactly one."""
        (only,) = self[type]
        return only

    def flattened(self, types: Iterable[Type]) -> list[Type]:
        return [part for type in types for part in self[type]]

    def keeps(self, types: Iterable[Type]) -> bool:
        return all(self[type] == (type,) for type in types)

    def keeps_types_of(self, op: Op) -> bool:
        """Whether the op's operands, results, block arguments and signature all stay."""
        for values in (op.operands, op.results):
            for value in values:
                if self[value.type] != (value.type,):
                    return False
        if not op.regions:
            return True
        declared = op.attributes.get("function_type")
        signature = declared.value if isinstance(declared, TypeAttr) else None
        if isinstance(signature, FunctionType) and not self.keeps(
            [*signature.inputs, *signature.results]
        ):
            return False
        return all(self.keeps(b.argument_types) for region in op.regions for b in region.blocks)
