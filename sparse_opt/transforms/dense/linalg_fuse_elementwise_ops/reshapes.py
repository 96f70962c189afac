"""Moves reshapes out from between kernels, by splitting a kernel's loops instead."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

from sparse_opt.dialects import affine, linalg, tensor
from sparse_opt.dialects.shaped.reshapes import collapsed_shape
from sparse_opt.dialects.shaped.sizes import Mixed, as_value, static_part
from sparse_opt.formats import is_sparse
from sparse_opt.ir import AffineDim, AffineMap, AffineSymbol, Op, Value, after, before
from sparse_opt.ir.dominance import is_available
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern
from sparse_opt.transforms.dense.linalg_fuse_elementwise_ops.rules import sees_stored_entries

_APPEND_INDEX = AffineMap(2, 1, (AffineDim(0) + AffineDim(1) * AffineSymbol(0),))


@pattern(linalg.StructuredOp)
def absorb_collapsed_input(op: linalg.StructuredOp, rewriter: Rewriter) -> Outcome:
    for position, input in enumerate(op.inputs):
        collapse = input.defined_by(tensor.CollapseShapeOp)
        if collapse and input.has_one_use and _can_split(op, position, collapse.groups):
            sizes = tensor.mixed_sizes(rewriter, collapse.src)
            split = _SplitLoops(rewriter, op, position, collapse.groups, sizes)
            return rewriter.replace(op, split.collapsed(split.build({position: collapse.src})))
    return NoMatch("no input is collapsed for this kernel alone")


@pattern(tensor.ExpandShapeOp)
def absorb_expanded_result(expand: tensor.ExpandShapeOp, rewriter: Rewriter) -> Outcome:
    op = expand.src.defined_by(linalg.StructuredOp)
    if op is None or sum(sum(result.users.values()) for result in op.results) != 1:
        return NoMatch("the source is not computed for this op alone")
    position = len(op.inputs) + expand.src.index
    if is_sparse(expand.output.type) or not _can_split(op, position, expand.groups):
        return NoMatch("the kernel's loops cannot be split")
    if not all(is_available(size, op) for size in expand.output_shape):
        return NoMatch("a size is computed after the kernel")
    rewriter.point, rewriter.loc = before(op), op.loc
    new = _SplitLoops(rewriter, op, position, expand.groups, expand.output_sizes).build({})
    result = new.results[expand.src.index]
    rewriter.replace(expand, tensor.cast_if_needed(rewriter, result, expand.output.type))
    return rewriter.erase(op)


def _can_split(op: linalg.StructuredOp, position: int, groups: Sequence[Sequence[int]]) -> bool:
    maps = op.indexing_maps
    if not groups or not op.is_on_tensors or not all(map.is_projected_permutation for map in maps):
        return False
    if isinstance(op, linalg.TransposeOp) or sees_stored_entries(op) or op.has_schedule:
        return False
    pairs = zip(maps[position].results, groups, strict=True)
    split = {loop for loop, group in pairs if len(group) > 1}
    # Reshaping a sparse tensor copies it.
    return not any(map(is_sparse, op.result_types)) and not any(
        is_sparse(operand.type) and split.intersection(maps[n].results)
        for n, operand in enumerate(op.operands)
        if n != position
    )


class _SplitLoops:
    """The loops of a kernel, if the operand at `position` had its dimensions split into groups."""

    def __init__(
        self,
        rewriter: Rewriter,
        op: linalg.StructuredOp,
        position: int,
        groups: Sequence[Sequence[int]],
        sizes: Sequence[Mixed],
    ) -> None:
        self.rewriter = rewriter
        self.op = op
        self.output_maps = op.indexing_maps[len(op.inputs) :]
        self.sizes = [[tensor.mixed_size(rewriter, *source)] for source in op.loop_sources()]
        """For each old loop, the sizes of the new ones."""
        for loop, group in zip(op.indexing_maps[position].positions or (), groups, strict=True):
            self.sizes[loop] = [sizes[n] for n in group]
        self.parts = _consecutive([len(sizes) for sizes in self.sizes])
        """For each old loop, the new ones."""

    def _groups(self, map: AffineMap) -> list[range]:
        return _consecutive([len(self.parts[loop]) for loop in map.positions or ()])

    def _expanded(self, operand: Value, map: AffineMap) -> Value:
        sizes = [size for loop in map.positions or () for size in self.sizes[loop]]
        if len(sizes) == len(map.results):
            return operand
        groups = self._groups(map)
        source_type = operand.type.replace(shape=collapsed_shape(static_part(sizes), groups))
        source = tensor.cast_if_needed(self.rewriter, operand, source_type)
        return tensor.expand_shape(self.rewriter, source, groups, sizes)

    def build(self, given: dict[int, Value]) -> Op:
        """The new kernel. `given` has, by position, the operands that are in shape already."""
        op, rewriter = self.op, self.rewriter
        operands = [
            given.get(n) or self._expanded(operand, op.indexing_maps[n])
            for n, operand in enumerate(op.operands)
        ]
        inputs, outputs = operands[: len(op.inputs)], operands[len(op.inputs) :]
        if isinstance(op, linalg.FillOp | linalg.CopyOp):
            return rewriter.insert(op.with_parts(operands, [outputs[0].type], [op.region.take()]))
        iterators = [
            kind for kind, parts in zip(op.iterator_types, self.parts, strict=True) for _ in parts
        ]
        maps = [
            AffineMap.projection(
                len(iterators), (part for loop in map.positions or () for part in self.parts[loop])
            )
            for map in op.indexing_maps
        ]
        new = linalg.generic(rewriter, inputs, outputs, maps, iterators, region=op.region.take())
        for inner in list(new.body):
            if isinstance(inner, linalg.IndexOp):
                self._join_indices(inner)
        return new

    def _join_indices(self, old: linalg.IndexOp) -> None:
        rewriter, loop = self.rewriter, old.dim.value
        first, *rest = self.parts[loop]
        if first == loop and not rest:
            return
        with rewriter.at(after(old)):
            inner = [linalg.index(rewriter, part) for part in rest]
            joined: Mixed = linalg.index(rewriter, first)
            for index, size in zip(inner, self.sizes[loop][1:], strict=True):
                joined = affine.folded_apply(rewriter, _APPEND_INDEX, [index, joined, size])
            rewriter.replace(old, as_value(rewriter, joined))

    def collapsed(self, new: Op) -> list[Value]:
        """The results of the new kernel, in the types of the old."""
        values = []
        for result, type, map in zip(
            new.results, self.op.result_types, self.output_maps, strict=True
        ):
            value = result
            if len(linalg.shape_of(result)) != len(map.results):
                value = tensor.collapse_shape(self.rewriter, result, self._groups(map))
            values.append(tensor.cast_if_needed(self.rewriter, value, type))
        return values


def _consecutive(lengths: Sequence[int]) -> list[range]:
    return [range(end - n, end) for n, end in zip(lengths, accumulate(lengths), strict=True)]
