"""The sparse-reuse-pattern pass.

Loops that visit each entry of an operand, and insert at its coordinates, give a tensor with the
operand's positions. Each insertion then has its place from the start:

    for i:                                        positions = copy of A's
      for p in A's row i:                   =>    parallel i:
        insert f(p) at (i, A's crd[p])              for p in A's row i:
                                                      crd[p] = A's crd[p]; values[p] = f(p)

What only the running program knows, such as that the sizes agree or that a reduction has any terms,
is tested first. The loops as they were stay in the other branch of that test.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple

from sparse_opt.dialects import arith, memref, scf, tensor
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import Levels, levels_of
from sparse_opt.ir import DYNAMIC, Builder, IntegerType, Op, Value, before, index
from sparse_opt.ir.effects import READ
from sparse_opt.passes import Pass, option
from sparse_opt.sparsifier.emit.loops import LOOP_TAG
from sparse_opt.storage import arrays, chains, widths
from sparse_opt.storage.arrays import plus
from sparse_opt.storage.chains import Chain, Link

_LEAST_SIGN_SAFE_WIDTH = 64


@dataclass(frozen=True)
class SparseReusePattern(Pass, anchor="func.func"):
    """Give a result that has an operand's pattern a copy of it, and store the values in place."""

    parallel: bool = option(False, "Make the outermost loop an scf.parallel.")

    def run(self, op: Op) -> None:
        for root in chains.new_tensors(op):
            chain = chains.trace(root)
            nest = _match(chain) if chain else None
            if chain and nest:
                _rewrite(chain, nest, parallel=self.parallel)


class _Nest(NamedTuple):
    """A loop for each level, around one insertion."""

    loops: list[scf.ForOp]
    insert: tensor.InsertOp
    source: Value
    reduction: scf.ForOp | None
    """The insertion happens only if this loop, whose bounds are invariant, runs at all."""


def _match(chain: Chain) -> _Nest | None:
    levels, links, loops = chain.levels, chain.path.links, []
    if chain.expansions or not levels.lvl_types[-1].is_compressed or widths.any_may_wrap(levels):
        return None
    while len(links) == 1 and isinstance(loop := links[0].op, scf.ForOp):
        loops.append(loop)
        links = links[0].paths[0].links
    if len(loops) != levels.lvl_rank or len(links) != 1 or len(loops[0].results) != 1:
        return None
    reduction = None
    if isinstance(links[0].op, scf.IfOp):
        reduction = _deciding_loop(links[0], loops[0])
        links = links[0].paths[0].links if reduction else []
    insert = links[0].op if len(links) == 1 else None
    view = _loaded(loops[-1].lower_bound)
    positions = view and view.memref.defined_by(st.ToPositionsOp)
    if not (isinstance(insert, tensor.InsertOp) and positions):
        return None
    nest = _Nest(loops, insert, positions.tensor, reduction)
    is_invariant = not loops[0].defines(nest.source)
    return nest if is_invariant and _only_reads(chain) and _mirrors(nest, levels) else None


def _deciding_loop(branch: Link, outermost: Op) -> scf.ForOp | None:
    """For `if flag: insert`, the loop that sets the flag in each iteration."""
    flag = branch.op.operands[0]
    loop = flag.defined_by(scf.ForOp)
    if loop is None or branch.paths[1].links or loop.unsigned_cmp:
        return None
    is_set = bool(loop.body.terminator.operands[flag.index].constant_int)
    return loop if is_set and not any(map(outermost.defines, loop.operands[:2])) else None


def _only_reads(chain: Chain) -> bool:
    links = [link.op for link in chain.path.walk()]
    effects = (op.effects() for op in links[0].walk() if op not in links)
    return all(own is not None and all(kind is READ for kind, _ in own) for own in effects)


def _loaded(value: Value) -> memref.LoadOp | None:
    """The load that a position or a coordinate comes from, widened without a sign."""
    if isinstance(value.op, arith.IndexCastOp):
        value = value.op.operands[0]
        if value.type is not IntegerType(_LEAST_SIGN_SAFE_WIDTH):
            return None
    if isinstance(value.op, arith.ExtUIOp):
        value = value.op.operands[0]
    return value.defined_by(memref.LoadOp)


def _slot(value: Value, kind: type[st.LevelArrayOp], source: Value, level: int) -> Value | None:
    """The `n` of `value = array[n]`, for an array of a level of `source`."""
    load = _loaded(value)
    view = load.memref.defined_by(kind) if load else None
    return (
        load.indices[0]
        if load and view and (view.tensor, view.level.value) == (source, level)
        else None
    )


def _terms(value: Value, kind: type[Op]) -> Iterator[tuple[Value, Value]]:
    """The operands of a commutative op, in both orders."""
    if op := value.defined_by(kind):
        yield op.operands[0], op.operands[1]
        yield op.operands[1], op.operands[0]


def _mirrors(nest: _Nest, levels: Levels) -> bool:
    """Whether each loop visits all of a level of the source, and inserts at its coordinate."""
    source = levels_of(nest.source)
    if source.lvl_types != levels.lvl_types or source.encoding.is_slice:
        return False
    parent: Value | None = None
    for level, (loop, lvl_type) in enumerate(zip(nest.loops, levels.lvl_types, strict=True)):
        coordinate, here = nest.insert.indices[level], loop.induction_var
        if loop.step.constant_int != 1:
            return False
        if lvl_type.is_dense and level == 0:
            fits = coordinate is here and loop.lower_bound.constant_int == 0
        else:
            fits = (
                lvl_type.is_compressed
                and lvl_type.unique
                and _slot(coordinate, st.ToCoordinatesOp, nest.source, level) is here
                and _visits_children(loop, nest.source, level, parent)
            )
        if not fits:
            return False
        parent = here
    return True


def _visits_children(loop: scf.ForOp, source: Value, level: int, parent: Value | None) -> bool:
    first, second = (_slot(bound, st.ToPositionsOp, source, level) for bound in loop.operands[:2])
    if first is None or second is None:
        return False
    if parent is None:
        return (first.constant_int, second.constant_int) == (0, 1)
    steps = _terms(second, arith.AddIOp)
    return first is parent and any(x is parent and y.constant_int == 1 for x, y in steps)


def _rewrite(chain: Chain, nest: _Nest, *, parallel: bool) -> None:
    outermost, load = nest.loops[0], chain.path.end
    b = Builder(before(outermost), outermost.loc)
    sizes = chain.lvl_sizes(b)
    tests = list(_preconditions(b, nest, sizes))
    branch = scf.if_(
        b, reduce(partial(arith.andi, b), tests, arith.bool_constant(b, True)), load.result_types
    )
    with branch.then():
        stored = _copy_pattern(b, nest.source, chain.levels)
        _store_in_place(b, nest, stored, parallel=parallel)
        branch.yield_(st.adopt(b, stored, sizes, load.result.type))
    load.result.replace_uses(branch.results[0])
    with branch.otherwise():
        for op in (chain.root, outermost, load):
            b.insert(op.detach())
        branch.yield_(load.result)
    for loop in outermost.walk():  # They hardly ever run, so speeding them up would be time lost.
        loop.attributes.pop(LOOP_TAG, None)


def _preconditions(b: Builder, nest: _Nest, sizes: Sequence[Value]) -> Iterator[Value]:
    if nest.reduction:
        yield arith.cmpi(b, "slt", nest.reduction.lower_bound, nest.reduction.upper_bound)
    source = levels_of(nest.source)
    for level, lvl_type in enumerate(source.lvl_types):
        if lvl_type.is_dense:
            known = source.lvl_shape[level]
            size = (
                st.lvl(b, nest.source, level)
                if known == DYNAMIC
                else arith.index_constant(b, known)
            )
            for other in (sizes[level], nest.loops[level].upper_bound):
                yield b.folded(arith.cmpi(b, "eq", size, other))
        elif level and source.lvl_types[level - 1].is_compressed:
            yield _has_no_empty_range(b, st.positions(b, nest.source, level))


def _has_no_empty_range(b: Builder, positions: Value) -> Value:
    """Insertions would not store a parent without children."""
    one, size = arith.index_constant(b, 1), memref.dim(b, positions, 0)
    with scf.for_(b, one, size, carry=[arith.bool_constant(b, True)]) as loop:
        ends = (memref.load(b, positions, [at]) for at in (plus(b, loop.index, -1), loop.index))
        loop.yield_(arith.andi(b, loop.carried[0], arith.cmpi(b, "ne", *ends)))
    return loop.results[0]


def _copy_pattern(b: Builder, source: Value, levels: Levels) -> list[Value]:
    """The arrays of the result, of which only the positions are filled."""
    stored, count = [], arith.index_constant(b, 1)
    for level, lvl_type in enumerate(levels.lvl_types):
        if lvl_type.is_dense:
            count = st.lvl(b, source, level)
            continue
        old = st.positions(b, source, level)
        new = arrays.new_array(b, levels.pos_type, plus(b, count, 1))
        with scf.for_(b, arith.zero(b, index), plus(b, count, 1)) as loop:
            arrays.store_index(b, memref.load(b, old, [loop.index]), new, loop.index)
        count = arrays.load_index(b, old, [count])
        stored += [new, arrays.new_array(b, levels.crd_type, plus(b, count, 1))]
    return [*stored, arrays.new_array(b, levels.element, plus(b, count, 1))]


def _store_in_place(b: Builder, nest: _Nest, stored: Sequence[Value], *, parallel: bool) -> None:
    """Builds a copy of the loops that stores where they insert."""
    copies: dict[Value, Value] = {}
    outermost = b.clone(nest.loops[0], copies)
    places = [copies[loop.induction_var] for loop in nest.loops]
    insert = copies[nest.insert.result].defined_by(tensor.InsertOp)
    assert insert is not None
    if nest.reduction:
        _take_first_arm(insert)
    coordinates = stored[1:-1:2]
    for array, place, coordinate in zip(
        coordinates[::-1], places[::-1], insert.indices[::-1], strict=False
    ):
        with b.at(before(place.block.terminator)):
            arrays.store_index(b, coordinate, array, place)
    with b.at(before(insert)):
        memref.store(b, insert.scalar, stored[-1], [places[-1]])
    chains.unlink(chains.trace_copy(outermost))
    if parallel:
        _make_parallel(b, outermost)


def _take_first_arm(insert: Op) -> None:
    branch = insert.parent_op
    assert isinstance(branch, scf.IfOp)
    *ops, end = branch.then_block
    for op in ops:
        op.move_before(branch)
    for result, value in zip(branch.results, end.operands, strict=True):
        result.replace_uses(value)
    branch.erase()


def _make_parallel(b: Builder, loop: scf.ForOp) -> None:
    attributes = loop.discardable_attributes
    with scf.parallel(b, loop.lower_bound, loop.upper_bound, attributes=attributes) as parallel:
        loop.induction_var.replace_uses(parallel.index)
        for op in list(loop.body)[:-1]:
            b.insert(op.detach())
    loop.erase()
