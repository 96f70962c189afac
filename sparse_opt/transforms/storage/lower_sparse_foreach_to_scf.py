"""The lower-sparse-foreach-to-scf pass."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.algebra.access import check_lone_slice
from sparse_opt.algebra.declined import DeclineError
from sparse_opt.dialects import affine, arith, memref, sparse_tensor
from sparse_opt.dialects.sparse_tensor import ForeachOp
from sparse_opt.dialects.sparse_tensor.types import LVL_TO_DIM
from sparse_opt.formats import levels_of
from sparse_opt.ir import AffineMap, Op, SparseElementsAttr, Value
from sparse_opt.levels import Place
from sparse_opt.passes import Pass
from sparse_opt.rewrite import Outcome, Rewriter, apply_patterns, pattern
from sparse_opt.sparsifier.emit.loops import Iteration, LoopSequence, emitted_from
from sparse_opt.sparsifier.emit.tensors import OpenTensor
from sparse_opt.sparsifier.origins import uncut
from sparse_opt.storage.control import copy_block


class LowerSparseForeachToScf(Pass, anchor="func.func", title="LowerForeachToSCF"):
    """Turn each sparse_tensor.foreach into scf loops, or unroll it over a sparse constant.

    Each sparse_tensor.crd_translate becomes affine.apply ops.
    """

    def run(self, op: Op) -> None:
        apply_patterns(op, [lower_foreach, lower_translation])


@pattern(ForeachOp)
def lower_foreach(op: ForeachOp, rewriter: Rewriter) -> Outcome:
    constant = op.tensor.constant
    if isinstance(constant, SparseElementsAttr):
        return rewriter.replace(op, _unroll(op, constant, rewriter))
    return rewriter.replace(op, _LevelLoops(op, rewriter).enter((), Place(), op.init_args))


@pattern(sparse_tensor.CrdTranslateOp)
def lower_translation(op: sparse_tensor.CrdTranslateOp, rewriter: Rewriter) -> Outcome:
    map = op.encoder.lvl_to_dim if op.direction is LVL_TO_DIM else op.encoder.dim_to_lvl
    if map is None or map.symbol_count:
        raise op.error("cannot be lowered, since the map of its encoding has a symbol")
    parts = (AffineMap(map.dim_count, 0, (result,)) for result in map.results)
    return rewriter.replace(op, [affine.apply(rewriter, part, op.operands) for part in parts])


def _unroll(op: ForeachOp, constant: SparseElementsAttr, b: Rewriter) -> Sequence[Value]:
    carried: Sequence[Value] = op.init_args
    for coordinates in sorted(constant.entries, key=op.order.evaluate if op.order else None):
        point = arith.index_constants(b, coordinates)
        value = b.constant(constant.element_at(coordinates), constant.type.element)
        carried = copy_block(b, op.region.entry, [*point, value, *carried], {})
    return carried


def _level_order(op: ForeachOp) -> Sequence[int]:
    """The levels from the outermost loop to the innermost."""
    levels = levels_of(op.tensor)
    if op.order is None or op.order.is_identity:
        return range(levels.lvl_rank)
    if levels.has_encoding or not op.order.is_permutation or op.order.positions is None:
        raise op.error(
            f"cannot visit a tensor in the order {op.order.text}; "
            "convert it to an encoding with that map, and drop the order"
        )
    return op.order.positions


class _LevelLoops:
    """One loop for each level."""

    def __init__(self, op: ForeachOp, b: Rewriter) -> None:
        self.op = op
        self.b = b
        self.order = _level_order(op)
        try:
            if uncut(op.tensor) is None:
                check_lone_slice(0, levels_of(op.tensor))
        except DeclineError as refusal:
            advice = "keep the tensor.extract_slice in this function"
            raise op.error(f"cannot be lowered: {refusal.declined.detail}; {advice}") from None
        self.storage = OpenTensor(b, op.tensor)
        types = levels_of(op.tensor).lvl_types
        # Only a singleton level tells the entries of a run of equal coordinates apart.
        splits_runs = [type.is_branchless for type in types[1:]] + [False]
        self.iterators = [
            self.storage.iterator(b, level, every_entry=not splits_runs[level])
            for level in self.order
        ]

    def enter(
        self, indices: Sequence[Value], place: Place, carried: Sequence[Value]
    ) -> Sequence[Value]:
        if len(indices) == len(self.iterators):
            return self._inline_body(indices, place, carried)

        def body(iteration: Iteration, carried: Sequence[Value]) -> Sequence[Value]:
            return self.enter([*indices, iteration.counter], iteration.places[0], carried)

        iterator = self.iterators[len(indices)]
        cursor = iterator.begin(self.b, place)
        sequence = LoopSequence(self.b, {0: iterator}, {0: cursor}, emitted_from(ForeachOp.name))
        return sequence.loop([0], carried, body)

    def _inline_body(
        self, indices: Sequence[Value], place: Place, carried: Sequence[Value]
    ) -> Sequence[Value]:
        b, block = self.b, self.op.region.entry
        point: Sequence[Value]
        if self.storage.has_encoding:
            value = self.storage.load(b, place)
            encoding = levels_of(self.op.tensor).encoding
            point = sparse_tensor.crd_translate(b, indices, LVL_TO_DIM, encoding)
        else:
            point = [indices[self.order.index(dim)] for dim in range(len(indices))]
            value = memref.load(b, self.storage.values, point)
        terminator = block.terminator
        b.inline_block(block, b.point, [*point, value, *carried])
        results = list(terminator.operands)
        b.erase(terminator)
        return results
