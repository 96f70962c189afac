"""Properties that ops declare, and that the verifier and generic passes act on."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from sparse_opt.ir import types

if TYPE_CHECKING:
    from sparse_opt.ir.core import Op


class Trait:
    """Test with `PURE in op.traits`."""

    def __init__(
        self,
        *implies: Trait,
        check_types: Callable[[Op], None] | None = None,
        check: Callable[[Op], None] | None = None,
    ) -> None:
        """`check_types` may look only at types and attributes, since its success is cached."""
        self.implies = implies
        self.check_types = check_types
        self.check = check


def _same_types(op: Op) -> None:
    found = dict.fromkeys(value.type for value in (*op.operands, *op.results))
    if len(found) > 1:
        listed = " and ".join(map(str, found))
        raise op.error(f"needs one type for all operands and results, but has {listed}")


def _elementwise(op: Op) -> None:
    def shape(type: object) -> tuple[object, tuple[int, ...] | None] | None:
        if isinstance(type, types.VectorType):
            return type.scalable, type.shape
        if isinstance(type, types.TensorType):
            return "tensor", type.shape
        return ("tensor", None) if isinstance(type, types.UnrankedTensorType) else None

    operands = [found for value in op.operands if (found := shape(value.type))]
    results = [found for value in op.results if (found := shape(value.type))]
    if len(results) != (len(op.results) if operands else 0):
        raise op.error("must give vectors or tensors exactly when it takes some")
    shapes = [sizes for _, sizes in operands + results if sizes is not None]
    if len({kind for kind, _ in operands + results}) > 1 or not all(
        types.compatible_shapes(a, b) for a in shapes for b in shapes
    ):
        raise op.error("needs the same shape for all vector or tensor operands and results")


def has_parent(*names: str) -> Trait:
    """The op stands directly in one of these ops."""

    def check(op: Op) -> None:
        parent = op.parent_op
        if parent is None or parent.name not in names:
            raise op.error(f"must stand directly in {' or '.join(names)}")

    return Trait(check=check)


NO_EFFECTS = Trait()
"""Touches no memory, so it can be merged and dropped; it may still fault, as a division does."""
PURE = Trait(NO_EFFECTS)
"""Has no effects, and is safe to run where the program would not have."""
RECURSIVE_EFFECTS = Trait()
"""Has the effects of the ops in its regions, and those that its fields declare."""
CONSTANT_LIKE = Trait(PURE)
"""Its one result is its `value` attribute, or without one, the same for all such ops of a type."""
COMMUTATIVE = Trait()
TERMINATOR = Trait()
NO_TERMINATOR = Trait()
"""Its blocks need no terminator."""
ISOLATED = Trait()
"""Its regions use no value from outside."""
GRAPH_REGIONS = Trait()
"""In its regions a use may come before its definition."""
LOOP_LIKE = Trait()
"""Its regions may run many times, so what does not vary in them can move in front of it."""
SYMBOL = Trait()
"""Is named by its `sym_name` attribute, if it has one."""
SYMBOL_TABLE = Trait()
SAME_TYPES = Trait(check_types=_same_types)
"""All operands and results have one type."""
ELEMENTWISE = Trait(check_types=_elementwise)
"""Applies to scalars, or to each element of vectors or tensors."""
