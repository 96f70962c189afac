"""The dense workspace of a row, with a bitmap in place of its flags and its list of coordinates."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.ir import Builder, Op, Value, before, element_type, index
from sparse_opt.storage import arrays
from sparse_opt.storage.chains import Chain
from sparse_opt.transforms.sparse_presize_outputs.bitmap import Action, Bitmap
from sparse_opt.transforms.sparse_presize_outputs.stamps import Stamps


def are_plain(chain: Chain) -> bool:
    """Whether the chain's workspaces are used only inside its links, and as sparsification does."""
    links = [link.op for link in chain.path.links]
    compressions = [link.op for link in chain.path.walk() if isinstance(link.op, st.CompressOp)]
    for compress in compressions:
        expand = compress.values.defined_by(st.ExpandOp)
        if expand not in chain.expansions or compress.operands[:3] != [*expand.results[:3]]:
            return False
    return all(
        chain.levels.lvl_types[-1].ordered
        and expand.result_types[0] is chain.levels.buffer_type(chain.levels.element)
        and chain.root.block.ancestor_of(user) in links
        and (user in compressions or _is_plain_access(user, array, expand))
        for expand in chain.expansions
        for array in expand.results[:3]
        for user in array.users
    )


def _is_plain_access(op: Op, array: Value, expand: st.ExpandOp) -> bool:
    if isinstance(op, memref.LoadOp):
        return array is not expand.added
    if not isinstance(op, memref.StoreOp) or op.memref is not array:
        return False
    return array is expand.values or _lists_if_new(op.parent_op, expand)


def _lists_if_new(branch: Op | None, expand: st.ExpandOp) -> bool:
    """`if not filled[j]: filled[j] = true; added[count] = j; count += 1`"""
    if not isinstance(branch, scf.IfOp) or branch.else_block is None:
        return False
    ops = [*branch.then_block, *branch.else_block]
    if [*map(type, ops)] != [memref.StoreOp] * 2 + [arith.AddIOp] + [scf.YieldOp] * 2:
        return False
    flag, listing, step, more, same = ops
    column, count = listing.operands[0], step.operands[0]
    test = branch.condition.defined_by(arith.CmpIOp)
    if test is None or test.predicate != "eq" or test.operands[1].constant_int != 0:
        return False
    was_filled = test.operands[0].defined_by(memref.LoadOp)
    return (
        was_filled is not None
        and was_filled.operands == flag.operands[1:] == [expand.filled, column]
        and bool(flag.operands[0].constant_int)
        and listing.operands[1:] == [expand.added, count]
        and step.operands[1].constant_int == 1
        and (more.operands, same.operands) == ([step.result], [count])
    )


class _Expansion:
    """Takes the place of an expand op that is plain. Its methods build with `b`."""

    def __init__(
        self, b: Builder, expand: st.ExpandOp, size: Value, filled: Bitmap | Stamps
    ) -> None:
        self.b = b
        self.values = arrays.zeros(b, element_type(expand.values.type), size)
        self._filled = filled
        expand.values.replace_uses(self.values)
        expand.count.replace_uses(arith.index_constant(b, 0))
        for user in list(expand.filled.users):
            if isinstance(user, memref.LoadOp):
                with b.at(before(user)):
                    user.result.replace_uses(filled.contains(user.indices[0]))
                user.erase()
            elif isinstance(user, memref.StoreOp):
                self._mark_instead(user)
        # Only the compress ops are left, which go with the chain.
        b.erase(expand)

    def _mark_instead(self, flag: memref.StoreOp) -> None:
        """Whether a coordinate is new is hard to predict, so no branch depends on it."""
        b, branch = self.b, flag.parent_op
        assert isinstance(branch, scf.IfOp) and branch.else_block is not None
        (count,) = branch.else_block.terminator.operands
        with b.at(before(branch)):
            self._filled.add(flag.indices[0])
            more = arith.index_castui(b, branch.condition, index)
            branch.result.replace_uses(arith.addi(b, count, more))
        branch.erase()

    def free(self) -> None:
        memref.dealloc(self.b, self.values)
        self._filled.free()


class Tally(_Expansion):
    """Only counts the filled coordinates, for loops that store no values."""

    def __init__(self, b: Builder, expand: st.ExpandOp, size: Value) -> None:
        self._stamps = Stamps(b, size)
        super().__init__(b, expand, size, self._stamps)

    def clear(self) -> None:
        self._stamps.clear()


class Workspace(_Expansion):
    """Holds the values of a row, and lists them."""

    def __init__(self, b: Builder, expand: st.ExpandOp, size: Value) -> None:
        self._bitmap = Bitmap(b, size)
        super().__init__(b, expand, size, self._bitmap)

    def clear(self) -> None:
        self.drain((), lambda _, nothing: nothing)

    def drain(self, state: Sequence[Value], act: Action) -> Sequence[Value]:
        """Visits the filled coordinates in order, and leaves the workspace clean."""

        def visit(coordinate: Value, carried: Sequence[Value]) -> Sequence[Value]:
            following = act(coordinate, carried)
            zero = arith.zero(self.b, element_type(self.values.type))
            memref.store(self.b, zero, self.values, [coordinate])
            return following

        return self._bitmap.drain(state, visit)
