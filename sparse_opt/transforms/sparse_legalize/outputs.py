"""Gives a kernel a sparse output that it can fill: empty, with a dimension for each outer loop."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.algebra.order_search import plain_encoding
from sparse_opt.algebra.schedule import UNPINNED
from sparse_opt.dialects import arith, linalg, sparse_tensor, tensor
from sparse_opt.formats import has_sparse_level, is_sparse, levels_of
from sparse_opt.ir import UNIT, Op, Region, Value, after
from sparse_opt.sparsifier.origins import is_fresh
from sparse_opt.sparsifier.pins import unschedulable
from sparse_opt.sparsifier.reader import LEGALIZED, at_zero, is_sparse_kernel
from sparse_opt.transforms.sparse_legalize.folds import Fold, apply, find_fold
from sparse_opt.transforms.sparse_legalize.legalizer import Kind, Legalizer
from sparse_opt.transforms.sparse_legalize.lists import EntryList
from sparse_opt.transforms.sparse_legalize.rebuilding import (
    BodyBuilder,
    IndexedTensor,
    Rebuilder,
    empty_like,
)
from sparse_opt.transforms.sparse_legalize.subscripts import value_at


def compute_into(kernel: linalg.GenericOp, b: Legalizer, position: int, stand_in: Value) -> None:
    """The kernel writes `stand_in`, which is then converted to the type that its users expect."""
    result = kernel.results[position - len(kernel.inputs)]
    users, wanted = [*result.users], result.type
    kernel.set_operand(position, stand_in)
    result.type = stand_in.type
    with b.at(after(kernel)):
        b.replace_uses(result, sparse_tensor.convert(b, result, wanted), users)
        b.free(result)
    b.modified(kernel)


def compute_densely(kernel: linalg.GenericOp, b: Legalizer, position: int) -> None:
    old = kernel.operands[position]
    type = levels_of(old).with_encoding(None)
    if is_fresh(old):
        dense = linalg.fill(b, arith.zero(b, type.element), empty_like(b, old, type))
    else:
        dense = sparse_tensor.convert(b, old, type)
    compute_into(kernel, b, position, dense)
    if not is_sparse_kernel(kernel):
        if b.pins_of(kernel) != UNPINNED:
            raise unschedulable(kernel, "it runs on a dense copy of its only sparse operand")
        kernel.attributes.pop(linalg.SCHEDULE, None)


def start_from_identity(rebuilder: Rebuilder) -> None:
    """A new dense output holds nothing to keep, so it is filled with the reduction's identity."""
    kernel, b = rebuilder.kernel, rebuilder.b
    for position, root in enumerate(kernel.yielded, len(kernel.inputs)):
        step, old = root.defined_by(sparse_tensor.ReduceOp), kernel.operands[position]
        if not (step and is_fresh(old) and kernel.body.arguments[position] in step.operands):
            continue
        if has_sparse_level(old.type) or (identity := rebuilder.hoisted(step.identity)) is None:
            continue
        start = linalg.fill(b, identity, empty_like(b, old, levels_of(old).with_encoding(None)))
        if is_sparse(old.type):
            compute_into(kernel, b, position, start)
        else:
            kernel.set_operand(position, start)


def read_pattern_as_input(rebuilder: Rebuilder) -> bool:
    """For `S += spy(S) * t`. Which entries `S` has never changes, so an input can tell that."""
    step = rebuilder.root.op
    guards = [user for user in rebuilder.accumulator.users if user is not step]
    if step is None or len(guards) != 1:
        return False
    if not _only_asks_presence(guards[0], rebuilder.accumulator):
        return False
    if set(step.operands[:2]) != {rebuilder.accumulator, guards[0].result}:
        return False

    def compute(body: BodyBuilder) -> Value:
        body[guards[0].result]  # Before the output's element stands for the new one's.
        return body.accumulating()[step.result]

    legalized = LEGALIZED in rebuilder.kernel.attributes
    rebuilder.replace(rebuilder.build(rebuilder.output, compute, legalized=legalized))
    return True


def _only_asks_presence(op: Op, element: Value) -> bool:
    """Whether a semiring op gives nothing without the element, and ignores its value."""
    if not isinstance(op, sparse_tensor.UnaryOp | sparse_tensor.BinaryOp):
        return False
    if op.operands.count(element) != 1 or not op.regions[0].blocks:
        return False
    needs_all = len(at_zero(op).absorbing) == len(op.operands)
    return needs_all and not op.regions[0].entry.arguments[op.operands.index(element)].users


def make_fillable(rebuilder: Rebuilder) -> bool:
    """False if the output needs no change, or none helps."""
    output = rebuilder.output
    if not output.is_sparse or is_fillable(output):
        return False
    fold = find_fold(rebuilder.kernel)
    if output.map.is_permutation:
        result = _into_empty(rebuilder)
    elif fold and fold.ignores_zeros and output.map.is_projected_permutation:
        result = _merge_with_old(rebuilder, fold)
    elif (fold and fold.is_sum) or (is_fresh(output.tensor) and _is_injective(rebuilder)):
        result = _scatter(rebuilder)
    else:
        return False
    rebuilder.replace(result)
    return True


def is_fillable(output: IndexedTensor) -> bool:
    return is_fresh(output.tensor) and output.map.is_projected_permutation


def _into_empty(rebuilder: Rebuilder) -> Value:
    """Each element is written once, so the old ones can be read as an input."""
    kernel = rebuilder.kernel
    rebuilder.b.record(
        Kind.COPY, "entries cannot be inserted among those of the output", kernel.result.type
    )
    empty = rebuilder.output._replace(tensor=empty_like(rebuilder.b, rebuilder.output.tensor))
    root, legalized = kernel.yielded[0], LEGALIZED in kernel.attributes
    return rebuilder.build(empty, lambda body: body[root], legalized=legalized)


def _partial_result(rebuilder: Rebuilder) -> IndexedTensor:
    """What the kernel gives from zeros, with a dimension for each loop of the output."""
    loops, old = rebuilder.output.loops or [0], levels_of(rebuilder.output.tensor)
    encoding = plain_encoding(range(len(loops)), dense_first=rebuilder.output.spans(loops[0]))
    empty, root = rebuilder.over(loops, old.element, encoding), rebuilder.root
    legalized = LEGALIZED in rebuilder.kernel.attributes
    filled = rebuilder.build(empty, lambda body: body.accumulating()[root], legalized=legalized)
    return empty._replace(tensor=filled)


def _merge_with_old(rebuilder: Rebuilder, fold: Fold) -> Value:
    b, old, new = rebuilder.b, rebuilder.output, _partial_result(rebuilder)
    b.record(Kind.WORKSPACE, "the reduction is merged into the output afterwards", new.tensor.type)
    empty = old._replace(tensor=empty_like(b, old.tensor))
    merged = rebuilder.build(
        empty, lambda body: _merged(b, fold, body.read(old), body.read(new)), old.loops
    )
    b.free(new.tensor)
    return merged


def _merged(b: Legalizer, fold: Fold, old: Value, new: Value) -> Value:
    if not fold.is_custom:
        return apply(b, fold.merger, old, new)
    merge = b.create(
        sparse_tensor.BinaryOp,
        old,
        new,
        results=[old.type],
        attributes={"left_identity": UNIT, "right_identity": UNIT},
        regions=[fold.step.regions[0].clone(), Region(), Region()],
    )
    return merge.result


def _is_injective(rebuilder: Rebuilder) -> bool:
    """Whether the output's subscripts tell the indices of all loops in them."""
    told = rebuilder.value.nest.distinct_loops
    return bool(told) and told == set(rebuilder.output.loops)


def _scatter(rebuilder: Rebuilder) -> Value:
    """Moves the entries of the partial result to their subscripts, and sums those that meet."""
    b, old, new = rebuilder.b, rebuilder.output, _partial_result(rebuilder)
    b.record(Kind.WORKSPACE, "the output's subscripts are not plain loops", new.tensor.type)

    def move(at: Sequence[Value]) -> list[Value]:
        indices = dict(zip(new.map.positions or (), at, strict=True))
        return [value_at(b, subscript, indices) for subscript in old.map.results]

    entries = EntryList(b, old.tensor.type, tensor.mixed_sizes(b, old.tensor))
    if not is_fresh(old.tensor):
        entries.add_moved(old.tensor, lambda at: at)
    entries.add_moved(new.tensor, move)
    b.free(new.tensor)
    entries.repeats = True
    return entries.finish()
