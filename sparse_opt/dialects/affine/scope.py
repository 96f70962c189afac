"""Which values may stand for symbols, fixed throughout a function, and which for dimensions."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sparse_opt.ir import DYNAMIC, AffineMap, IntegerSet, MemRefType, Op, Value, index
from sparse_opt.ir.diagnostics import plural
from sparse_opt.ir.traits import ISOLATED, NO_EFFECTS

_INDEX_ARITHMETIC = ("affine.apply", "affine.linearize_index", "affine.delinearize_index")
_SIZE_OPERANDS = {
    "memref.alloc": "dynamic_sizes",
    "memref.subview": "sizes",
    "memref.view": "sizes",
}
_MOST_SOURCES = 32
"""Looking further back from each op of a long chain would take quadratic time."""


def _is_top_level(value: Value) -> bool:
    owner = value.block.parent_op
    return owner is not None and (ISOLATED in owner.traits or owner.name == "gpu.launch")


def _is_fixed_for_launch(value: Value, user: Op) -> bool:
    """Whether it comes from outside a launch around `user`. Each launch is a scope of its own."""
    return any(op.name == "gpu.launch" and not op.defines(value) for op in user.ancestors())


def _all_sources(value: Value, sources: Callable[[Value], Sequence[Value] | None]) -> bool | None:
    """Whether `sources` accepts `value`, and in turn each that it gives; None if there are many."""
    pending, seen = [value], {value}
    while pending:
        if len(seen) > _MOST_SOURCES:
            return None
        current = pending.pop()
        found = sources(current) if current.type is index else None
        if found is None:
            return False
        pending += [source for source in found if source not in seen]
        seen.update(found)
    return True


def _symbol_sources(value: Value) -> Sequence[Value] | None:
    op = value.op
    if _is_top_level(value):
        return ()
    if op is None:
        return None
    if op.name in ("memref.dim", "tensor.dim"):
        return _size_sources(*op.operands)
    is_pure = NO_EFFECTS in op.traits and op.is_speculatable() and not op.regions
    return op.operands if is_pure else None


def _size_sources(shaped: Value, dim: Value) -> Sequence[Value] | None:
    """What the size of a dimension depends on, if a view or an allocation tells."""
    if _is_top_level(shaped):
        return ()
    while shaped.op is not None and shaped.op.name == "memref.cast":
        shaped = shaped.op.operands[0]
    maker, position = shaped.op, dim.constant_int
    field = _SIZE_OPERANDS.get(maker.name) if maker else None
    if field is None or position is None or not isinstance(shaped.type, MemRefType):
        return None
    if shaped.type.shape[position : position + 1] != (DYNAMIC,):
        return ()
    earlier = shaped.type.shape[:position].count(DYNAMIC)
    sizes: Sequence[Value] = getattr(maker, field)
    return sizes[earlier : earlier + 1]


def _dimension_sources(value: Value) -> Sequence[Value] | None:
    if value.op is not None and value.op.name in _INDEX_ARITHMETIC and not _is_top_level(value):
        return value.op.operands
    return (
        () if induction_loop(value) or _all_sources(value, _symbol_sources) is not False else None
    )


def induction_loop(value: Value) -> Op | None:
    """The affine.for or affine.parallel that counts with `value`, if any."""
    owner = value.block.parent_op if value.op is None else None
    if owner is None or owner.name == "affine.parallel":
        return owner
    return owner if owner.name == "affine.for" and value.index == 0 else None


def is_symbol(value: Value) -> bool:
    return _all_sources(value, _symbol_sources) is True


def is_only_dimension(value: Value) -> bool:
    """Whether `value` can be a dimension but no symbol, since it varies with an affine.for."""
    return (
        _all_sources(value, _symbol_sources) is False
        and _all_sources(value, _dimension_sources) is True
    )


def verify_input_count(op: Op, map: AffineMap | IntegerSet, operands: Sequence[Value]) -> None:
    expected = map.dim_count + map.symbol_count
    if len(operands) != expected:
        raise op.error(f"needs {plural(expected, 'operand')} for {map}, but has {len(operands)}")


def verify_inputs(op: Op, map: AffineMap | IntegerSet, operands: Sequence[Value]) -> None:
    verify_input_count(op, map, operands)
    for position, value in enumerate(operands[: map.dim_count]):
        if _all_sources(value, _dimension_sources) is False and not _is_fixed_for_launch(value, op):
            raise op.error(
                f"cannot take dimension {position}: it is neither an affine function of "
                "affine.for indices nor fixed throughout the function"
            )
    for position, value in enumerate(operands[map.dim_count :]):
        if _all_sources(value, _symbol_sources) is False and not _is_fixed_for_launch(value, op):
            raise op.error(
                f"cannot take symbol {position}: it is not fixed throughout the function"
            )
