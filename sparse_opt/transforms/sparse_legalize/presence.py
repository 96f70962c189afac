"""Rewrites the semiring ops of a kernel into branches, so that it can run on dense tensors.

Each sparse operand gets a dense mask of its stored entries, and each value of the body a flag that
says whether it is present. An absent value is zero.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from sparse_opt.dialects import arith, linalg, sparse_tensor, tensor
from sparse_opt.formats import has_sparse_level, levels_of
from sparse_opt.ir import Builder, Op, Region, TensorType, Value, end_of, i1
from sparse_opt.sparsifier.reader import SEMIRING_OPS, at_zero
from sparse_opt.storage import filling
from sparse_opt.storage.checking import all_of, any_of
from sparse_opt.storage.control import Arms, choose, copy_block
from sparse_opt.transforms.sparse_legalize.legalizer import Legalizer

_Flagged = tuple[Value, Value]
"""A value, and whether it is present."""


def _mask_of(b: Builder, source: Value) -> Value:
    type = TensorType(levels_of(source).dim_shape, i1)
    nothing = filling.allocate_zeros(b, type, filling.dimension_sizes(b, source))
    (mask,) = filling.for_each_entry(
        b,
        source,
        [nothing],
        lambda at, _, carried: [tensor.insert(b, arith.bool_constant(b, True), carried[0], at)],
    )
    return mask


def without_semiring_ops(kernel: linalg.GenericOp, b: Legalizer) -> linalg.GenericOp:
    """Replaces the kernel with one that has the masks as further inputs and outputs."""
    count, old = len(kernel.inputs), kernel.body.arguments
    masked = [n for n, type in enumerate(kernel.operand_types) if has_sparse_level(type)]
    masks = {n: _mask_of(b, kernel.operands[n]) for n in masked}
    inputs = [*((n, False) for n in range(count)), *((n, True) for n in masked if n < count)]
    outputs = [
        *((n, False) for n in range(count, len(old))),
        *((n, True) for n in masked if n >= count),
    ]
    operands = [masks[n] if is_mask else kernel.operands[n] for n, is_mask in inputs + outputs]
    maps = [kernel.indexing_maps[n] for n, _ in inputs + outputs]
    new = linalg.generic(
        b, operands[: len(inputs)], operands[len(inputs) :], maps, kernel.iterator_types
    )
    with b.at(end_of(new.body)):
        body = _Translator(b, kernel)
        for (n, is_mask), argument in zip(inputs + outputs, new.body.arguments, strict=True):
            (body.flags if is_mask else body.values)[old[n]] = argument
        results = body.translate()
        linalg.yield_(b, [results[n - count][is_mask] for n, is_mask in outputs])
    b.free(*(masks[n] for n in masked if n < count), *new.results[len(kernel.results) :])
    b.replace(kernel, new.results[: len(kernel.results)])
    return new


class _Translator:
    def __init__(self, b: Builder, kernel: linalg.GenericOp) -> None:
        self.b = b
        self.kernel = kernel
        self.values: dict[Value, Value] = {}
        self.flags: dict[Value, Value] = {}
        """A value without one is always present."""
        self.yes, self.no = arith.bool_constant(b, True), arith.bool_constant(b, False)

    def __getitem__(self, old: Value) -> _Flagged:
        return self.values.get(old, old), self.flags.get(old, self.yes)

    def translate(self) -> list[_Flagged]:
        """Gives the new element of each output."""
        for op in [*self.kernel.body][:-1]:
            if isinstance(op, SEMIRING_OPS):
                self.values[op.result], self.flags[op.result] = self._semiring(op)
            else:
                self._ordinary(op)
        first = len(self.kernel.inputs)
        return [self._written(first + n, root) for n, root in enumerate(self.kernel.yielded)]

    def _written(self, position: int, root: Value) -> _Flagged:
        """Where a kernel updates its output, an absent result leaves the element as it is."""
        kernel = self.kernel
        if kernel.indexing_maps[position].is_permutation and not kernel.reads_operand(position):
            return self[root]
        old = self[kernel.body.arguments[position]]
        return self._choose(self[root][1], self[root], old, root)

    def _ordinary(self, op: Op) -> None:
        b, row = self.b, at_zero(op)
        flags = [self[operand][1] for operand in op.operands]
        b.clone(op, self.values)
        needed = [flags[n] for n in row.absorbing]
        if row.needs_one_of:
            needed.append(any_of(b, [flags[n] for n in row.needs_one_of]))
        if needed:
            flag = self.flags[op.result] = all_of(b, needed)
            value = self.values[op.result]
            self.values[op.result] = arith.select(b, flag, value, arith.zero(b, value.type))

    def _choose(self, test: Value, then: Arms, otherwise: Arms, like: Value) -> _Flagged:
        value, is_present = choose(self.b, test, [like.type, i1], then, otherwise)
        return value, is_present

    def _absent(self, like: Value) -> _Flagged:
        return arith.zero(self.b, like.type), self.no

    def _run(self, region: Region, arguments: Sequence[Value], like: Value) -> _Flagged:
        if not region.blocks:
            return self._absent(like)
        return copy_block(self.b, region.entry, arguments, dict(self.values))[0], self.yes

    def _semiring(self, op: Op) -> _Flagged:
        if any(len(region.blocks) > 1 for region in op.regions):
            raise op.error("cannot be lowered, since a region has several blocks; use scf.if")
        (x, has_x), out = self[op.operands[0]], op.result
        if isinstance(op, sparse_tensor.UnaryOp):
            present = partial(self._run, op.present_region, [x], out)
            return self._choose(has_x, present, partial(self._run, op.absent_region, [], out), out)
        if isinstance(op, sparse_tensor.BinaryOp):
            return self._binary(op)
        if isinstance(op, sparse_tensor.ReduceOp):
            return self._reduce(op)
        absent = partial(self._absent, out)

        def selected() -> _Flagged:
            keeps = self._run(op.regions[0], [x], out)[0]
            return self._choose(keeps, (x, self.yes), absent, out)

        return self._choose(has_x, selected, absent, out)

    def _binary(self, op: sparse_tensor.BinaryOp) -> _Flagged:
        (x, has_x), (y, has_y), out = self[op.x], self[op.y], op.result

        def alone(region: Region, value: Value, is_identity: bool) -> _Flagged:
            return (value, self.yes) if is_identity else self._run(region, [value], out)

        both = partial(self._run, op.overlap_region, [x, y], out)
        left = partial(alone, op.left_region, x, op.left_identity)
        right = partial(alone, op.right_region, y, op.right_identity)
        return self._choose(
            has_x,
            partial(self._choose, has_y, both, left, out),
            partial(self._choose, has_y, right, partial(self._absent, out), out),
            out,
        )

    def _reduce(self, op: sparse_tensor.ReduceOp) -> _Flagged:
        """The identity stands in for an element of the output that is still absent."""
        b, out, pair = self.b, op.result, [self[op.x], self[op.y]]
        otherwise = self._absent(out)
        for side in (1, 0):
            if op.operands[side] in self.kernel.output_arguments:
                otherwise = total, is_started = pair[side]
                pair[side] = arith.select(b, is_started, total, self[op.identity][0]), self.yes
                break
        combined = partial(self._run, op.region, [pair[0][0], pair[1][0]], out)
        return self._choose(arith.andi(b, pair[0][1], pair[1][1]), combined, otherwise, out)
