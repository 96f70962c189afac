"""Gives the planner the statistics of a call, and tells which plan came of them."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Sequence

from sparse_opt.dialects import func, linalg
from sparse_opt.formats import is_sparse
from sparse_opt.ir import DYNAMIC, ArrayAttr, Attribute, DictionaryAttr, Op, TensorType
from sparse_opt.passes import Nested, Pipeline, Step
from sparse_opt.planner.statistics import STATISTICS, Statistics
from sparse_opt.sparsifier.reader import is_sparse_kernel
from sparse_opt.transforms.kernels.sparse_plan.choices import has_choices

_ON_ARGUMENTS = "arg_attrs"


def arguments_to_measure(entry: Op, *, on_device: bool = False) -> tuple[int, ...]:
    """Those of which the program does not say enough, if its plan may depend on them."""
    if not isinstance(entry, func.FuncOp):
        return ()
    has_grid = on_device and any(map(is_sparse_kernel, entry.find_all(linalg.StructuredOp)))
    if not (has_grid or has_choices(entry)):
        return ()
    return tuple(
        argument.index
        for argument in entry.arguments
        if isinstance(type := argument.type, TensorType)
        and (is_sparse(type) or DYNAMIC in type.shape)
        and STATISTICS not in _attributes(entry)[argument.index]
    )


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


def split_after_planning(pipeline: Iterable[Step]) -> tuple[Sequence[Step], Sequence[Step]]:
    steps = list(_flattened(pipeline))
    count = max((n for n, step in enumerate(steps, 1) if _plans(step)), default=0)
    return steps[:count], steps[count:]


def _flattened(steps: Iterable[Step]) -> Iterator[Step]:
    for step in steps:
        yield from _flattened(step.steps()) if isinstance(step, Pipeline) else [step]


def _plans(step: Step) -> bool:
    if isinstance(step, Nested):
        return any(map(_plans, step.steps))
    return step.name in ("sparse-plan", "sparse-plan-grid")


def plan_digest(module: Op, entry: Op) -> str:
    """Equal for equal plans, whatever statistics led to them."""
    attributes = dict(entry.attributes)
    entry.attributes.pop(_ON_ARGUMENTS, None)
    text = str(module)
    entry.attributes.update(attributes)
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
