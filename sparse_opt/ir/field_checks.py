"""Holds an op to the fields that its class declares."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sparse_opt.ir.attributes import DenseArrayAttr
from sparse_opt.ir.core import Op
from sparse_opt.ir.diagnostics import Malformed, plural
from sparse_opt.ir.fields import SEGMENT_SIZES, RegionsField, SuccessorField, ValueField
from sparse_opt.ir.memos import on_forgetting
from sparse_opt.ir.spelling import Type

_VALID_TYPES: set[tuple[object, ...]] = set()
"""Spares the ops that differ only in attributes, as constants do, most of the checks."""
on_forgetting(_VALID_TYPES.clear)


def check_signature(op: Op) -> None:
    """Checks all that depends only on the op's types, attributes and number of parts."""
    parts = len(op.operands), len(op.regions), len(op.successors), op.attributes.get(SEGMENT_SIZES)
    key = (type(op), *parts, *[value.type for value in (*op.operands, *op.results)])
    if key in _VALID_TYPES:
        _check_attributes(op)
    else:
        _check_counts(op)
        _check_attributes(op)
        _check_constraints(op)
        _VALID_TYPES.add(key)
    for trait in op.trait_list:
        if trait.check_types:
            trait.check_types(op)
    op.verify_signature()
    for field in op.declared.with_derived_types:
        _check_derived_type(op, field)


def _check_derived_type(op: Op, field: Any) -> None:
    function, sources = field.derived
    fields: Any = op.declared.fields
    try:
        wanted = function(*[fields[name].in_signature(op) for name in sources])
    except Malformed as fault:
        raise op.error(f"has no type for '{field.name}': {fault.message}") from None
    if wanted is field.in_signature(op):
        return
    found = [value.type for value in field.values(op)]
    wanted = [wanted] * len(found) if isinstance(wanted, Type) else list(wanted)
    if found != wanted:
        listed = [", ".join(map(str, types)) or "nothing" for types in (wanted, found)]
        given = " and ".join(f"'{name}'" for name in sources)
        raise op.error(f"needs '{field.name}' to be {listed[0]} to match {given}, not {listed[1]}")


def _check_counts(op: Op) -> None:
    declared = op.declared
    _check_part_count(op, "region", declared.regions, len(op.regions))
    _check_part_count(op, "successor", declared.successors, len(op.successors))
    if declared.segmented:
        _check_segments(op)
    else:
        _check_value_count(op, "operand", declared.operands, len(op.operands))
    _check_value_count(op, "result", declared.results, len(op.results))


def _check_constraints(op: Op) -> None:
    for noun, fields in (("operand", op.declared.operands), ("result", op.declared.results)):
        for field in fields:
            for value in field.values(op):
                if not field.constraint.accepts(value.type):
                    wanted = field.constraint.description
                    raise op.error(f"{noun} '{field.name}' must be {wanted}, not {value.type}")


def check_block_counts(op: Op) -> None:
    for position, region in enumerate(op.regions):
        count = len(region.blocks)
        if count == 1:
            continue
        field = op.declared.regions[min(position, len(op.declared.regions) - 1)]
        if (count > 1 and field.blocks != "any") or (count == 0 and field.blocks == "one"):
            raise op.error(f"region '{field.name}' must have {field.blocks} block, not {count}")


def _check_part_count(
    op: Op, noun: str, fields: Sequence[RegionsField | SuccessorField], count: int
) -> None:
    least = sum(not field.variadic for field in fields)
    if count < least or (count > least == len(fields)):
        bound = "" if least == len(fields) else "at least "
        raise op.error(f"takes {bound}{plural(least, noun)}, but has {count}")


def _check_value_count(op: Op, noun: str, fields: Sequence[ValueField], count: int) -> None:
    arities = [field.arity for field in fields]
    least = arities.count("one")
    varying = len(fields) - least
    if count < least:
        raise op.error(f"takes {'at least ' * bool(varying)}{plural(least, noun)}, but has {count}")
    if count > len(fields) and "many" not in arities:
        most = plural(len(fields), noun)
        raise op.error(f"takes {'at most ' * bool(varying)}{most}, but has {count}")
    if varying and (count - least) % varying:
        raise op.error(f"needs equally many {noun}s in each of its {varying} lists")


def _check_segments(op: Op) -> None:
    sizes, fields = op.attributes.get(SEGMENT_SIZES), op.declared.operands
    if not isinstance(sizes, DenseArrayAttr) or len(sizes.values) != len(fields):
        raise op.error(f"needs '{SEGMENT_SIZES}' to be an array<i32> of {len(fields)} sizes")
    if sum(sizes.values) != len(op.operands):
        raise op.error(f"has {plural(len(op.operands), 'operand')}, but {SEGMENT_SIZES} = {sizes}")
    for field, size in zip(fields, sizes.values, strict=True):
        if size < (field.arity == "one") or (size > 1 and field.arity != "many"):
            raise op.error(f"cannot have {plural(size, 'value')} for operand '{field.name}'")


def _check_attributes(op: Op) -> None:
    for key, field in op.declared.attributes.items():
        attribute = op.attributes.get(key)
        if attribute is None:
            if field.required:
                raise op.error(f"needs the attribute '{key}'")
        elif not isinstance(attribute, field.kind):
            raise op.error(
                f"attribute '{key}' must be of kind {field.kind.__name__}, not {attribute}"
            )
        elif field.where and not field.where[1](attribute):
            raise op.error(f"attribute '{key}' must be {field.where[0]}, not {attribute}")
