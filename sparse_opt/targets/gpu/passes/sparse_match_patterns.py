"""The sparse-match-patterns pass.

    T(i, j) = M(i, j) * sum_k Q(i, k) * K(j, k)
    W(i, j) = M(i, j) * exp(T(i, j))

The second kernel merges the rows of M and T, which the lanes of a group can hardly share. But T has
entries only where M has, so if it has as many, they are the same. The kernel becomes

    if entries(T) == entries(M): W.values[p] = M.values[p] * exp(T.values[p])
    else: as before
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial

from sparse_opt.algebra.declined import DeclineError
from sparse_opt.algebra.expression import is_element
from sparse_opt.algebra.lattice import build_lattice
from sparse_opt.dialects import arith, linalg, sparse_tensor
from sparse_opt.formats import has_sparse_level
from sparse_opt.ir import Builder, IntegerAttr, Op, Value, before
from sparse_opt.passes import Pass
from sparse_opt.sparsifier.origins import is_fresh
from sparse_opt.sparsifier.pins import read_pins
from sparse_opt.sparsifier.reader import (
    SAME_PATTERN,
    KernelReader,
    are_stored_alike,
    is_sparse_kernel,
    why_unreadable,
)
from sparse_opt.storage.checking import all_of
from sparse_opt.storage.control import either


class SparseMatchPatterns(Pass, anchor="func.func"):
    """Spare a kernel the merge of two inputs that turn out to store the same entries."""

    def run(self, op: Op) -> None:
        bounds: dict[Value, list[Value]] = {}
        """For a result, the tensors that have an entry wherever it has one."""
        for kernel in op.find_all(linalg.StructuredOp):
            if is_sparse_kernel(kernel) and not why_unreadable(kernel):
                above = [t for n in _masks(kernel) for t in _with_bounds(kernel.inputs[n], bounds)]
                bounds[_specialize(kernel, dict(_followers(kernel, bounds)))] = above


def _with_bounds(tensor: Value, bounds: Mapping[Value, list[Value]]) -> list[Value]:
    return [tensor, *bounds.get(tensor, ())]


def _masks(kernel: linalg.StructuredOp) -> list[int]:
    """The inputs without whose entry the result has none."""
    output, root = len(kernel.inputs), KernelReader(kernel).kernel.expression
    alike = [number for number in range(output) if are_stored_alike(kernel, output, number)]
    overwrites = kernel.has_reduction and not root.reads(output)
    if not alike or overwrites or not is_fresh(kernel.operands[output]):
        return []
    sparse = sum(has_sparse_level(type) << n for n, type in enumerate(kernel.operand_types))
    try:
        points = [p for p in build_lattice(root, sparse) if not is_element(p.expression, output)]
    except DeclineError:
        return []
    return [number for number in alike if all(number in point.tensors for point in points)]


def _followers(
    kernel: linalg.StructuredOp, bounds: Mapping[Value, list[Value]]
) -> Iterator[tuple[int, int]]:
    """Each input that has entries only where another has, with the outermost such."""
    pins, inputs = read_pins(kernel), [*kernel.inputs]
    if pins.merges or pins.assembly or pins.workspace or pins.copies:
        return
    for number, input in enumerate(inputs):
        leaders = (inputs.index(t) for t in reversed(bounds.get(input, ())) if t in inputs)
        leader = next((n for n in leaders if are_stored_alike(kernel, n, number)), None)
        if leader is not None:
            yield number, leader


def _specialize(kernel: linalg.StructuredOp, leaders: Mapping[int, int]) -> Value:
    """Gives what stands for the result."""
    if not leaders:
        return kernel.result
    b, output = Builder(before(kernel), kernel.loc), kernel.operands[-1]

    def entries(number: int) -> Value:
        return sparse_tensor.number_of_entries(b, kernel.inputs[number])

    def version(marked: Mapping[int, int]) -> Value:
        own = b.clone(output.op).result if output.op and is_fresh(output) else output
        copy = b.clone(kernel, {output: own})
        copy.attributes.update({SAME_PATTERN.format(n): IntegerAttr(marked[n]) for n in marked})
        return copy.result

    match = all_of(b, [arith.cmpi(b, "eq", entries(n), entries(m)) for n, m in leaders.items()])
    result = either(b, match, output.type, partial(version, leaders), partial(version, {}))
    kernel.result.replace_uses(result)
    kernel.erase()
    if output.op and is_fresh(output) and not output.users:
        output.op.erase()
    return result
