"""Gives the planner the statistics of a call, and tells which plan came of them."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

from sparse_opt.dialects import func, linalg
from sparse_opt.formats import is_sparse
from sparse_opt.ir import DYNAMIC, ArrayAttr, Attribute, DictionaryAttr, Op, TensorType
from sparse_opt.passes import Nested, Pass, Step
from sparse_opt.planner.statistics import STATISTICS, Statistics

_ON_ARGUMENTS = "arg_attrs"


def arguments_to_measure(module: Op, entry: Op) -> tuple[int, ...]:
    """Those of which the program does not say enough, if its plan may depend on them."""
    if not isinstance(entry, func.FuncOp) or not _has_choices(module):
        return ()
    return tuple(
        argument.index
        for argument in entry.arguments
        if isinstance(type := argument.type, TensorType)
        and (is_sparse(type) or DYNAMIC in type.shape)
        and STATISTICS not in _attributes(entry)[argument.index]
    )


def _has_choices(module: Op) -> bool:
    """A lone product of two operands has few, unless both are sparse or it sums over more."""
    kernels = [op for op in module.find_all(linalg.StructuredOp) if _factors(op)]
    if len(kernels) != 1:
        return bool(kernels) and any(k.has_reduction or _has_sparse_operand(k) for k in kernels)
    (kernel,) = kernels
    factors, sums = _factors(kernel), kernel.iterator_types.count(linalg.REDUCTION)
    if kernel.has_schedule or not sums or len(factors) < 2:
        return False
    return len(factors) > 2 or sums > 1 or all(map(is_sparse, factors))


def _factors(kernel: linalg.StructuredOp) -> list[TensorType]:
    return [v.type for v in kernel.inputs if isinstance(v.type, TensorType) and v.type.rank]


def _has_sparse_operand(kernel: linalg.StructuredOp) -> bool:
    return any(map(is_sparse, kernel.operand_types))


def attach_statistics(entry: Op, statistics: Sequence[tuple[int, Statistics]]) -> None:
    attributes = _attributes(entry)
    for number, each in statistics:
        attributes[number][STATISTICS] = each.as_attribute()
    if statistics:
        entry.attributes[_ON_ARGUMENTS] = ArrayAttr(tuple(map(DictionaryAttr.of, attributes)))


def _attributes(entry: Op) -> list[dict[str, Attribute]]:
    """Those of each argument."""
    listed = entry.attributes.get(_ON_ARGUMENTS)
    if not isinstance(listed, ArrayAttr):
        return [{} for _ in entry.regions[0].entry.arguments]
    return [dict(each.mapping) for each in listed if isinstance(each, DictionaryAttr)]


def split_after_planning(steps: Sequence[Step]) -> tuple[Sequence[Step], Sequence[Step]]:
    count = max((n for n, step in enumerate(steps, 1) if _plans(step)), default=0)
    return steps[:count], steps[count:]


def _plans(step: Step) -> bool:
    if isinstance(step, Nested):
        return any(map(_plans, step.steps))
    return isinstance(step, Pass) and step.name == "sparse-plan"


def plan_digest(module: Op, entry: Op) -> str:
    """Equal for equal plans, whatever statistics led to them."""
    attributes = dict(entry.attributes)
    entry.attributes.pop(_ON_ARGUMENTS, None)
    text = str(module)
    entry.attributes.update(attributes)
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
