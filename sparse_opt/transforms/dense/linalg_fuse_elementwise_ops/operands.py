"""Frees a kernel of the operands and results that it can do without."""

from __future__ import annotations

from itertools import islice

from sparse_opt.dialects import linalg, tensor
from sparse_opt.formats import is_sparse
from sparse_opt.ir import Attributes, TensorType, Value
from sparse_opt.ir.effects import is_effect_free
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern
from sparse_opt.transforms.dense.linalg_fuse_elementwise_ops.rules import bound_all_loops

_MOST_OPS_REVISITED = 32
"""Revisiting a body only keeps mlir-opt's order, and along a chain the body keeps growing."""


@pattern(linalg.GenericOp)
def forget_unread_outputs(op: linalg.GenericOp, rewriter: Rewriter) -> Outcome:
    """A dense output that is wholly overwritten gives only its shape."""
    outcome: Outcome = NoMatch("each output is needed, or empty already")
    for position, output in enumerate(op.outputs, len(op.inputs)):
        type = output.type
        if not isinstance(type, TensorType) or is_sparse(type) or output.defined_by(tensor.EmptyOp):
            continue
        if not op.reads_operand(position) and op.covers_operand(position):
            op.set_operand(position, tensor.empty(rewriter, type, _sizes(rewriter, output)))
            outcome = rewriter.modified(op)
    return outcome


def _sizes(rewriter: Rewriter, value: Value) -> list[Value]:
    return [rewriter.folded(size) for size in tensor.dynamic_sizes(rewriter, value)]


def _is_dead(op: linalg.GenericOp, position: int) -> bool:
    argument, output = op.body.arguments[position], position - len(op.inputs)
    if output < 0:
        return not argument.users
    passed_on = argument.has_one_use and op.yielded[output] is argument
    return not op.results[output].users and (passed_on or not argument.users)


def _substitutes(op: linalg.GenericOp) -> dict[int, int | None]:
    """For the position of each needless operand, that of an equal one, or None if it is dead."""
    maps, split = op.indexing_maps, len(op.inputs)
    needless: dict[int, int | None] = {}
    first: dict[object, int] = {}
    for position, operand in enumerate(op.operands if op.is_on_tensors else op.inputs):
        if _is_dead(op, position):
            rest = [map for n, map in enumerate(maps) if n != position and n not in needless]
            if bound_all_loops(rest, op.loop_count):
                needless[position] = None
                continue
        stored = op.yielded[position - split] if position >= split else None
        earlier = first.setdefault((operand, maps[position], stored), position)
        if earlier != position and (stored is None or not op.reads_operand(position)):
            needless[position] = earlier
    return needless


@pattern(linalg.GenericOp)
def drop_needless_operands(op: linalg.GenericOp, rewriter: Rewriter) -> Outcome:
    needless = _substitutes(op)
    if not needless or op.has_schedule:
        return NoMatch("no operand is dead or repeated")
    return replace_without(op, needless, rewriter, op.attributes)


def replace_without(
    op: linalg.GenericOp,
    needless: dict[int, int | None],
    rewriter: Rewriter,
    attributes: Attributes,
) -> Outcome:
    """Replaces `op` by a kernel without some operands, given as by `_substitutes`."""
    body, split = op.body, len(op.inputs)
    kept = [n for n in range(len(op.operands)) if n not in needless]
    outputs = [n for n in kept if n >= split]
    body.terminator.set_operands([op.yielded[n - split] for n in outputs])
    for position, substitute in reversed(needless.items()):
        if substitute is not None:
            rewriter.replace_uses(body.arguments[position], body.arguments[substitute])
        body.erase_argument(position)
    new = linalg.generic(
        rewriter,
        [op.operands[n] for n in kept if n < split],
        [op.operands[n] for n in outputs],
        [op.indexing_maps[n] for n in kept],
        op.iterator_types,
        region=op.region.take(),
        attributes=attributes,
    )
    for inner in islice(body, _MOST_OPS_REVISITED):
        rewriter.modified(inner)
    for position, result in enumerate(op.results, split):
        if (source := needless.get(position, position)) is not None:
            rewriter.replace_uses(result, new.results[outputs.index(source)])
    return rewriter.erase(op)


@pattern(linalg.GenericOp)
def drop_unused_accumulation(op: linalg.GenericOp, rewriter: Rewriter) -> Outcome:
    """An op that only feeds itself, through an output that nothing uses."""
    for result, argument, stored in zip(op.results, op.output_arguments, op.yielded, strict=False):
        step = stored.op
        if result.users or step is None or step.results[1:] or not is_effect_free(step):
            continue
        if argument.has_one_use and step in argument.users and stored.has_one_use:
            rewriter.replace(step, argument)
            return rewriter.modified(op)
    return NoMatch("no unused result accumulates")
