"""A sum without terms gives no entries. So its readers get a branch for the usual case.

if k != 0: T = ...; W = ...; these may count on the entries of T
else: the same, as it was
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial

from sparse_opt.dialects import arith, cf, linalg, tensor
from sparse_opt.formats import is_sparse
from sparse_opt.ir import UNIT, AffineDim, Builder, Op, TensorType, Value, after
from sparse_opt.ir.effects import is_trivially_dead
from sparse_opt.sparsifier.origins import is_fresh
from sparse_opt.sparsifier.reader import HAS_TERMS
from sparse_opt.storage.checking import all_of
from sparse_opt.storage.control import choose
from sparse_opt.targets.gpu.origins import inputs_of


def summed_loops(kernel: linalg.GenericOp) -> list[int]:
    kept = kernel.indexing_maps[-1].results
    return [loop for loop in range(kernel.loop_count) if AffineDim(loop) not in kept]


def branch_on_terms(kernel: linalg.GenericOp, later: Sequence[Op]) -> Op | None:
    """Moves `kernel` and its readers into a branch. They may move past any of the `later` ops."""
    dependent = _dependent(kernel, later)
    members = _needed(dependent)
    inside = {inner for op in members for inner in op.walk()}
    results = [v for op in members for v in op.results if not inside.issuperset(v.users)]
    if len(members) == 1 or not results or any(map(_is_destination, results)):
        return None
    b, sums = Builder(after(members[-1]), kernel.loc), _sums(members)
    sources = dict.fromkeys(source for each in sums.values() for source in each)
    sizes = (tensor.dim(b, *source) for source in sources)
    has_terms = all_of(b, [arith.is_nonzero(b, size) for size in sizes])
    # Each branch makes its own, so that a kernel still sees what its destination holds.
    destinations = _destinations(members)

    def version(*, is_usual: bool) -> list[Value]:
        mapping: dict[Value, Value] = {}
        for op in (*destinations, *members):
            copy = b.clone(op, mapping)
            if op in sums and is_usual:
                copy.attributes[HAS_TERMS] = UNIT
        return [mapping[value] for value in results]

    arms = partial(version, is_usual=True), partial(version, is_usual=False)
    chosen = choose(b, has_terms, [value.type for value in results], *arms)
    for op in dependent:
        if op not in members and op.is_before(members[-1]):
            b.insert(op.detach())
    for old, new in zip(results, chosen, strict=True):
        old.replace_uses(new)
    for op in reversed((*destinations, *members)):
        if op in members or is_trivially_dead(op):
            op.erase()
    return chosen[0].op


def _sums(members: Sequence[Op]) -> dict[Op, list[tuple[Value, int]]]:
    """The sums into sparse results whose lengths are known beforehand, and where to find those.

    One branch serves them all, since one for each would square the code.
    """
    found: dict[Op, list[tuple[Value, int]]] = {}
    for op in members:
        if isinstance(op, linalg.GenericOp) and is_sparse(op.results[-1].type):
            sources = [op.loop_sources()[loop] for loop in summed_loops(op)]
            if sources and not any(value.op in members for value, _ in sources):
                found[op] = sources
    return found


def _dependent(kernel: Op, later: Iterable[Op]) -> list[Op]:
    """`kernel` and the ops that depend on it, as long as they could share its launch."""
    found = [kernel]
    for op in later:
        taken = [value for value in inputs_of(op) if value.op in found]
        if not taken:
            continue
        if isinstance(op, linalg.StructuredOp):
            is_elementwise = not op.has_reduction and not any(map(is_sparse, op.operand_types))
            if not is_elementwise and not any(is_sparse(value.type) for value in taken):
                break
        elif op.regions or any(_is_made_by_work(value) for value in op.results):
            break
        found.append(op)
    return found


def _is_made_by_work(value: Value) -> bool:
    return isinstance(value.type, TensorType) and not is_fresh(value)


def _needed(ops: Sequence[Op]) -> list[Op]:
    """The kernels among them, the assertions before those, and what they all take."""
    needed: list[Op] = []
    taken: set[Op | None] = set()
    for op in reversed(ops):
        is_kernel = isinstance(op, linalg.StructuredOp) and not _is_destination(op.results[0])
        if is_kernel or op in taken or (needed and isinstance(op, cf.AssertOp)):
            needed.insert(0, op)
            taken.update(value.op for value in inputs_of(op))
    return needed


def _is_destination(value: Value) -> bool:
    """Whether it is a new tensor, empty or filled with one number."""
    op = value.op
    if not isinstance(op, linalg.StructuredOp) or len(op.outputs) != 1:
        return is_fresh(value)
    is_fill = len(op.children()) == 1 and not any(map(_is_made_by_work, op.inputs))
    return is_fill and is_fresh(op.outputs[0])


def _destinations(members: Sequence[Op]) -> list[Op]:
    """The ops outside of `members` that make those of their kernels, the first first."""
    found: list[Op] = []
    for op in (pending := [*members]):
        for output in op.outputs if isinstance(op, linalg.StructuredOp) else ():
            if output.op and output.op not in members and _is_destination(output):
                found.append(output.op)
                pending.append(output.op)
    return [*dict.fromkeys(reversed(found))]
