"""For a result that has entries only where an operand has: if it has as many, they are the same.

if entries(T) == entries(M): the kernel that follows M
else: the kernel that merges them
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import partial

from sparse_opt.dialects import arith, linalg, sparse_tensor
from sparse_opt.ir import Builder, IntegerAttr, Value, before
from sparse_opt.sparsifier.origins import is_fresh
from sparse_opt.sparsifier.reader import SAME_PATTERN, are_stored_alike, leader_of
from sparse_opt.storage.checking import all_of
from sparse_opt.storage.control import either
from sparse_opt.targets.gpu.passes.sparse_match_patterns.masks import masks, may_follow


def match_by_count(kernels: Iterable[linalg.GenericOp]) -> None:
    bounds: dict[Value, list[Value]] = {}
    """For a result, the tensors that have an entry wherever it has one."""
    for kernel in kernels:
        above = [t for n in masks(kernel) for t in _with_bounds(kernel.inputs[n], bounds)]
        leaders = dict(_followers(kernel, bounds))
        bounds[_specialize(kernel, leaders)] = above


def _with_bounds(tensor: Value, bounds: Mapping[Value, list[Value]]) -> list[Value]:
    return [tensor, *bounds.get(tensor, ())]


def _followers(
    kernel: linalg.GenericOp, bounds: Mapping[Value, list[Value]]
) -> Iterator[tuple[int, int]]:
    """Each input that has entries only where another has, with the outermost such."""
    inputs = [*kernel.inputs]
    settled = {leader_of(kernel, n) for n in range(len(inputs)) if leader_of(kernel, n) != n}
    for number, input in enumerate(inputs):
        leaders = (inputs.index(t) for t in reversed(bounds.get(input, ())) if t in inputs)
        leader = next((n for n in leaders if are_stored_alike(kernel, n, number)), None)
        if leader is not None and leader_of(kernel, number) == number and number not in settled:
            yield number, leader_of(kernel, leader)


def _specialize(kernel: linalg.GenericOp, leaders: Mapping[int, int]) -> Value:
    """Gives what stands for the result."""
    if not leaders or not may_follow(kernel):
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
