"""Plans a function, and puts the plans in the place of its kernels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sparse_opt.algebra.choice import choose
from sparse_opt.algebra.completion import Policy
from sparse_opt.algebra.declined import Declined
from sparse_opt.algebra.schedule import Pins
from sparse_opt.dialects import bufferization, func, linalg, tensor
from sparse_opt.dialects.shaped.sizes import as_value
from sparse_opt.formats import has_sparse_level
from sparse_opt.ir import DYNAMIC, Builder, DictionaryAttr, Op, Value, before
from sparse_opt.ir.dominance import is_available
from sparse_opt.ir.effects import is_effect_free
from sparse_opt.passes.decisions import announce
from sparse_opt.planner.graph import Definition, GraphPlanner, Plan
from sparse_opt.planner.statistics import Statistics
from sparse_opt.planner.steps import Step
from sparse_opt.planner.tensors import Tensor
from sparse_opt.sparsifier.pins import write_pins
from sparse_opt.sparsifier.reader import KernelReader, is_sparse_kernel, why_unreadable
from sparse_opt.sparsifier.shapes import Shapes
from sparse_opt.transforms import _pins
from sparse_opt.transforms.kernels.sparse_plan.emission import Emitter
from sparse_opt.transforms.kernels.sparse_plan.reading import Program, is_query

_NEW_ORDER, _WRITTEN_ORDER = 1.3, 3.0
"""How much more work the compiler's own order of loops must take for another to be pinned."""
_POLICY = Policy(optimize=True)


class Planned(NamedTuple):
    """A decision. The ops as they were written are still there."""

    op: linalg.StructuredOp
    plan: Plan
    values: Mapping[Tensor, Value]
    kernels: Mapping[linalg.GenericOp, Step]
    """Those that take its place."""


def plan(
    function: func.FuncOp, statistics: Mapping[Value, Statistics], *, memory: int, pins: bool
) -> None:
    shapes = Shapes(function, statistics)
    program = Program(function, shapes)
    planner = GraphPlanner([*program.kernels], memory)
    if _merge_repeats(program, planner.written):
        program = Program(function, shapes)
        planner = GraphPlanner([*program.kernels], memory)
    plans = planner.plans()
    temporaries: dict[int, tuple[Value, int]] = {}
    for found in plans:
        written, epoch = program.kernels[found.definition], found.definition.epoch
        if not found.is_adopted:
            announce(Planned(written.op, found, program.values, {}))
            if statistics and sum(map(has_sparse_level, written.op.operand_types[:-1])) > 1:
                _pin_order(written.op, found.step, range(written.op.loop_count), _WRITTEN_ORDER)
            continue
        shared = {
            key: value
            for key, (value, since) in temporaries.items()
            if since == epoch and is_available(value, written.op)
        }
        emitter = Emitter(written, program.values, shared)
        result = emitter.result(found.step)
        temporaries.update((key, (value, epoch)) for key, value in shared.items())
        for kernel, step in emitter.kernels.items():
            _pin_order(kernel, step, step.loops.order, _NEW_ORDER)
        announce(Planned(written.op, found, program.values, emitter.kernels))
        written.op.result.replace_uses(result)
        program.values[found.definition.result.tensor] = result
    kept = {found.definition for found in plans if not found.is_adopted}
    for definition, (op, _) in reversed(program.kernels.items()):
        if definition not in kept:
            _erase(op)
    for op in function.find_all(linalg.StructuredOp) if pins else ():
        if any(map(linalg.shape_of, op.inputs)):
            op.attributes.setdefault(linalg.SCHEDULE, DictionaryAttr(()))


def _merge_repeats(program: Program, steps: Mapping[Definition, Step]) -> bool:
    """Lets the first of the kernels that compute the same serve for all."""
    firsts: dict[object, Op] = {}
    changed, merged = _pins.Pins(), False
    for definition, (op, _) in program.kernels.items():
        if definition.is_closed:
            first = firsts.setdefault((steps[definition].key, definition.epoch, op.result.type), op)
            is_repeat = first is not op and is_available(first.result, op)
            if is_repeat and first not in changed and op not in changed:
                op.result.replace_uses(first.result)
                _erase(op)
                merged = True
    return merged


def _pin_order(op: linalg.StructuredOp, step: Step, indices: Sequence[int], margin: float) -> None:
    """`indices` has the index of each of the op's loops."""
    if not is_sparse_kernel(op) or why_unreadable(op) or not 1 < op.loop_count == len(indices):
        return
    kernel = KernelReader(op).kernel
    usual = choose(kernel, policy=_POLICY)
    if isinstance(usual, Declined):
        return
    if step.nest.work([indices[loop] for loop in usual.order]) > margin * step.loops.work:
        pins = Pins(order=tuple(map(indices.index, step.loops.order)))
        if not isinstance(choose(kernel, pins, _POLICY), Declined):
            write_pins(op, pins)


def _erase(kernel: linalg.StructuredOp) -> None:
    """With what served it alone. Sizes that were asked of it come from elsewhere."""
    pending: list[Op] = [kernel]
    while pending:
        op = pending.pop()
        if op.erased or len(op.results) != 1 or not all(map(is_query, op.result.users)):
            continue
        if (op is kernel or _is_blank(op)) and _forward_queries(op):
            pending += [value.op for value in op.operands if value.op]
            op.erase()


def _is_blank(op: Op) -> bool:
    """Whether it only prepares an output. Kernels with inputs are erased in their own turn."""
    if isinstance(op, linalg.StructuredOp):
        return is_effect_free(op) and not any(map(linalg.shape_of, op.inputs))
    is_maker = isinstance(op, tensor.EmptyOp | bufferization.AllocTensorOp | tensor.DimOp)
    return is_maker or op.result.constant is not None


def _forward_queries(op: Op) -> bool:
    is_new = isinstance(op, tensor.EmptyOp) or (
        isinstance(op, bufferization.AllocTensorOp) and op.copy is None
    )
    if not (is_new or isinstance(op, linalg.StructuredOp)):
        return not op.result.users
    for user in [*op.result.users]:
        if not isinstance(user, tensor.DimOp):
            user.erase()
        elif isinstance(op, linalg.StructuredOp):
            user.set_operand(0, op.outputs[0])
        else:
            shape, dim = linalg.shape_of(op.result), user.index.constant_int or 0
            size = op.operands[shape[:dim].count(DYNAMIC)] if shape[dim] == DYNAMIC else shape[dim]
            user.result.replace_uses(as_value(Builder(before(user), user.loc), size))
            user.erase()
    return True
