"""Fuses an elementwise kernel into the kernel that consumes its result."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import affine, linalg
from sparse_opt.formats import has_sparse_level, is_sparse
from sparse_opt.ir import AffineMap, Block, Location, Region, Value, end_of
from sparse_opt.ir.effects import is_effect_free
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern
from sparse_opt.transforms.dense.linalg_fuse_elementwise_ops.rules import (
    bound_all_loops,
    sees_stored_entries,
)

_MOST_SPARSE_INPUTS = 8
"""A sum of more has too many combinations of present and absent entries to be sparsified."""


PlainBodies = set[Block]
"""Those known to have no effects and no linalg.index. Along a chain, one body keeps growing."""


@pattern(linalg.GenericOp)
def fuse_producer(
    op: linalg.GenericOp, rewriter: Rewriter, plain: PlainBodies, keep_costly_vectors: bool
) -> Outcome:
    for position, input in enumerate(() if op.has_schedule else op.inputs):
        producer = input.defined_by(linalg.GenericOp)
        if producer is not None and _is_movable(producer, input, plain):
            if keep_costly_vectors and _is_costly_within(producer, op):
                continue
            fusion = _Fusion(producer, op, position)
            if fusion.is_sound():
                rewriter.replace(op, fusion.build(rewriter, plain))
                return rewriter.erase(producer)
    return NoMatch("no input can be computed in place")


def _is_costly_within(producer: linalg.GenericOp, consumer: linalg.GenericOp) -> bool:
    """Alone it runs on SIMD lanes. Fused, it would hold up each row, or run for each entry."""
    return (
        producer.loop_count == 1 < consumer.loop_count
        and consumer.has_reduction
        and any(map(is_sparse, consumer.operand_types))
        and not any(map(is_sparse, producer.operand_types))
        and any(op.name == "arith.divf" or op.dialect == "math" for op in producer.body)
    )


def _is_movable(producer: linalg.GenericOp, result: Value, plain: PlainBodies) -> bool:
    """Whether each element of `result` can be computed alone, where its one use needs it."""
    return (
        result.has_one_use
        and not producer.has_schedule
        and not any(other.users for other in producer.results if other is not result)
        and not producer.has_reduction
        and producer.indexing_maps[len(producer.inputs) + result.index].is_permutation
        and (not producer.effects() if producer.body in plain else is_effect_free(producer))
    )


class _Fusion:
    """The fused kernel has the consumer's loops."""

    def __init__(
        self, producer: linalg.GenericOp, consumer: linalg.GenericOp, position: int
    ) -> None:
        self.producer = producer
        self.consumer = consumer
        self.position = position
        self.link = consumer.operands[position]
        split = len(producer.inputs)
        to_loops = producer.indexing_maps[split + self.link.index].inverse_permutation()
        assert to_loops is not None
        self.producer_loops = to_loops.compose(consumer.indexing_maps[position])
        """From the consumer's loops to the producer's."""
        self.producer_maps = [map.compose(self.producer_loops) for map in producer.indexing_maps]
        self.other_maps = [map for n, map in enumerate(consumer.indexing_maps) if n != position]
        self.kept = self._kept_outputs()

    def _kept_outputs(self) -> list[int]:
        """The positions of the producer's outputs that are read, or that size a loop."""
        producer = self.producer
        maps = dict(enumerate(producer.indexing_maps))
        loops = max(producer.loop_count, self.consumer.loop_count)
        kept = []
        for position in range(len(producer.inputs), len(producer.operands)):
            rest = [map for n, map in maps.items() if n != position]
            if producer.reads_operand(position) or not bound_all_loops(
                rest + self.other_maps, loops
            ):
                kept.append(position)
            else:
                del maps[position]
        return kept

    def is_sound(self) -> bool:
        producer, consumer = self.producer, self.consumer
        maps = self.other_maps + self.producer_maps[: len(producer.inputs)]
        kept_maps = [self.producer_maps[position] for position in self.kept]
        if not bound_all_loops(
            maps + kept_maps * (not consumer.has_reduction), consumer.loop_count
        ):
            return False
        if self.kept and any(map(is_sparse, producer.operand_types + consumer.operand_types)):
            return False  # A sparse kernel has one output.
        inputs = [value for value in producer.inputs + consumer.inputs if value is not self.link]
        if len({value for value in inputs if has_sparse_level(value.type)}) > _MOST_SPARSE_INPUTS:
            return False
        for position, kept_map in zip(self.kept, kept_maps, strict=True):
            if producer.reads_operand(position) and not kept_map.is_permutation:
                return False  # A second visit would read what the first has written.
        if sees_stored_entries(consumer):
            # Storing the producer's result decides anew which entries are present.
            takes_sparse = any(has_sparse_level(input.type) for input in producer.inputs)
            return takes_sparse == has_sparse_level(self.link.type)
        return True

    def build(self, rewriter: Rewriter, plain: PlainBodies) -> list[Value]:
        """Gives what replaces the consumer's results. It guts the producer."""
        producer, consumer, at = self.producer, self.consumer, self.position
        ours = list(
            zip(producer.operands, self.producer_maps, producer.body.arguments, strict=True)
        )
        theirs = list(
            zip(consumer.operands, consumer.indexing_maps, consumer.body.arguments, strict=True)
        )
        split = len(consumer.inputs)
        inputs = theirs[:at] + ours[: len(producer.inputs)] + theirs[at + 1 : split]
        operands, maps, arguments = zip(
            *inputs, *(ours[n] for n in self.kept), *theirs[split:], strict=True
        )
        produced = list(producer.yielded)
        is_plain = producer.body in plain or not producer.uses_indices
        fused = linalg.generic(
            rewriter,
            operands[: len(inputs)],
            operands[len(inputs) :],
            maps,
            consumer.iterator_types,
            region=self._take_body(arguments, rewriter.loc) if is_plain else None,
        )
        mapping: dict[Value, Value] = dict(zip(arguments, fused.body.arguments, strict=True))
        with rewriter.at(end_of(fused.body)):
            if not is_plain:
                self._copy_body(rewriter, mapping)
            self._finish_body(rewriter, mapping, [mapping.get(value, value) for value in produced])
        if is_plain and not consumer.uses_indices and all(map(is_effect_free, consumer.body)):
            plain.add(fused.body)
        else:
            plain.discard(fused.body)
        return list(fused.results[len(self.kept) :])

    def _take_body(self, arguments: Sequence[Value], loc: Location) -> Region:
        """The producer's, without its terminator, and with an argument for each of `arguments`."""
        body, region = self.producer.body, self.producer.region.take()
        self.producer.region.insert(Block()).insert(body.terminator.detach())
        wanted = set(arguments)
        body.erase_argument(*(own.index for own in body.arguments if own not in wanted))
        for position, argument in enumerate(arguments):
            if argument.block is body:
                body.arguments[position].location = loc
            else:
                body.add_argument(argument.type, loc, position)
        return region

    def _copy_body(self, rewriter: Rewriter, mapping: dict[Value, Value]) -> None:
        self._translate_indices(rewriter, mapping)
        for inner in list(self.producer.body)[:-1]:
            if not isinstance(inner, linalg.IndexOp):
                rewriter.clone(inner, mapping)

    def _finish_body(
        self, rewriter: Rewriter, mapping: dict[Value, Value], produced: Sequence[Value]
    ) -> None:
        consumer = self.consumer
        mapping[consumer.body.arguments[self.position]] = produced[self.link.index]
        for inner in list(consumer.body)[:-1]:
            rewriter.clone(inner, mapping)
        kept = [produced[position - len(self.producer.inputs)] for position in self.kept]
        linalg.yield_(rewriter, kept + [mapping.get(value, value) for value in consumer.yielded])

    def _translate_indices(self, rewriter: Rewriter, mapping: dict[Value, Value]) -> None:
        loops = [linalg.index(rewriter, loop) for loop in range(self.consumer.loop_count)]
        for inner in self.producer.body:
            if isinstance(inner, linalg.IndexOp):
                map = AffineMap(len(loops), 0, (self.producer_loops.results[inner.dim.value],))
                mapping[inner.result] = affine.apply(rewriter, map, loops)
