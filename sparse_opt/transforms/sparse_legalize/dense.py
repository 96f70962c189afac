"""The last resort: running an op on dense copies of its sparse operands."""

from __future__ import annotations

from sparse_opt.algebra.schedule import UNPINNED
from sparse_opt.dialects import linalg, sparse_tensor
from sparse_opt.formats import is_sparse, levels_of
from sparse_opt.ir import Op, Value, after, before
from sparse_opt.sparsifier.pins import unschedulable
from sparse_opt.sparsifier.reader import LEGALIZED, SEMIRING_OPS, SORTED
from sparse_opt.transforms.sparse_legalize import outputs
from sparse_opt.transforms.sparse_legalize.legalizer import Kind, Legalizer
from sparse_opt.transforms.sparse_legalize.presence import without_semiring_ops


def dense_copy(b: Legalizer, tensor: Value) -> Value:
    return sparse_tensor.convert(b, tensor, levels_of(tensor).with_encoding(None))


def copy_operands(op: Op, b: Legalizer, count: int | None = None) -> list[Value]:
    """Replaces the sparse ones among the first `count` operands, and gives their copies."""
    sparse = dict.fromkeys(value for value in op.operands[:count] if is_sparse(value.type))
    copies = {value: dense_copy(b, value) for value in sparse}
    for position, value in enumerate(op.operands[:count]):
        op.set_operand(position, copies.get(value, value))
    return list(copies.values())


def convert_results(op: Op, b: Legalizer) -> None:
    """The op gives dense tensors, which are then converted."""
    with b.at(after(op)):
        for result in op.results:
            if is_sparse(wanted := result.type):
                users, result.type = [*result.users], levels_of(result).with_encoding(None)
                b.replace_uses(result, sparse_tensor.convert(b, result, wanted), users)


def run_kernel_densely(kernel: linalg.GenericOp, b: Legalizer, why: str) -> None:
    reason = f"runs on dense copies of its operands, since {why}"
    if b.pins_of(kernel) != UNPINNED:
        raise unschedulable(kernel, f"it {reason}")
    b.record_dense(kernel, Kind.DENSE_COPY, reason)
    if any(isinstance(op, SEMIRING_OPS) for op in kernel.body):
        kernel = without_semiring_ops(kernel, b)
        b.point = before(kernel)
    b.free_after(kernel, *copy_operands(kernel, b, len(kernel.inputs)))
    for position in range(len(kernel.inputs), len(kernel.operands)):
        if is_sparse(kernel.operands[position].type):
            outputs.compute_densely(kernel, b, position)
    for mark in (LEGALIZED, SORTED, linalg.SCHEDULE):
        kernel.attributes.pop(mark, None)
