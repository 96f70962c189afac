"""For a result that is sure to have just the entries of an operand, its mask."""

from __future__ import annotations

from collections.abc import Iterator

from sparse_opt.dialects import cf, linalg, tensor
from sparse_opt.formats import has_sparse_level, is_sparse
from sparse_opt.ir import DYNAMIC, AffineMap, IntegerAttr, Op, Value
from sparse_opt.ir.effects import is_removable
from sparse_opt.sparsifier.origins import is_fresh
from sparse_opt.sparsifier.reader import HAS_TERMS, SAME_PATTERN, leader_of
from sparse_opt.targets.gpu.passes.sparse_match_patterns.branching import (
    branch_on_terms,
    summed_loops,
)
from sparse_opt.targets.gpu.passes.sparse_match_patterns.masks import (
    exact_mask,
    kernels_in,
    may_follow,
)


def match_known(root: Op) -> list[linalg.GenericOp]:
    """Gives the kernels of `root`, but for those that only run where a sum has no terms."""
    pending, rare = kernels_in(root)[::-1], set[Op]()
    while pending:
        kernel = pending.pop()
        if kernel.erased or (number := exact_mask(kernel)) is None or not is_removable(kernel):
            continue
        mask, result = kernel.inputs[number], kernel.result
        later = [*_while_intact(mask, kernel)]
        readers = [
            op for op in pending if op in result.users and op in later and _gains(op, result, mask)
        ]
        lengths = [kernel.static_loop_ranges()[loop] for loop in summed_loops(kernel)]
        if not readers or 0 in lengths:
            continue
        if DYNAMIC not in lengths or HAS_TERMS in kernel.attributes:
            for reader in readers:
                _follow(reader, result, mask)
        elif branch := branch_on_terms(kernel, later):
            usual, other = branch.regions
            pending += kernels_in(usual)[::-1]
            rare.update(kernels_in(other))
    return [kernel for kernel in kernels_in(root) if kernel not in rare]


def _while_intact(mask: Value, op: Op) -> Iterator[Op]:
    """The ops after `op`, up to one that might change or free a tensor."""
    while op.next and (is_removable(op := op.next) or isinstance(op, cf.AssertOp)):
        if not all(_only_reads(inner, mask) for inner in op.walk()):
            return
        yield op


def _only_reads(op: Op, mask: Value) -> bool:
    if isinstance(op, linalg.StructuredOp):
        return mask not in op.outputs
    return isinstance(op, tensor.DimOp) or mask not in op.operands


def _gains(reader: linalg.GenericOp, result: Value, mask: Value) -> bool:
    """Beside other operands it might have to be copied, and then the mask would be too."""
    output, maps = reader.outputs[0], reader.indexing_maps
    if not may_follow(reader) or (is_sparse(output.type) and not is_fresh(output)):
        return False
    sparse = [n for n, value in enumerate(reader.inputs) if has_sparse_level(value.type)]
    followed = {(reader.inputs[leader_of(reader, n)], maps[n]) for n in sparse}
    own = {(mask, map) for value, map in followed if value is result}
    return own <= followed or (len(own) == 1 and len(followed) == 1)


def _follow(reader: linalg.GenericOp, result: Value, mask: Value) -> None:
    for number, input in enumerate([*reader.inputs]):
        if input is result:
            leader = _as_input(reader, mask, reader.indexing_maps[number])
            reader.attributes[SAME_PATTERN.format(number)] = IntegerAttr(leader)


def _as_input(kernel: linalg.GenericOp, value: Value, map: AffineMap) -> int:
    """Its number among the inputs, which it joins if need be."""
    inputs, maps = [*kernel.inputs], kernel.indexing_maps
    if (value, map) in (given := [*zip(inputs, maps, strict=False)]):
        return given.index((value, map))
    kernel.body.add_argument(linalg.scalar_type(value), kernel.loc, len(inputs))
    kernel.inputs = [*inputs, value]
    kernel.indexing_maps = [*maps[:-1], map, maps[-1]]
    return len(inputs)
