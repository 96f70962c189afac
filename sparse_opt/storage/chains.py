"""Chains of insertions: the way of a new tensor through loops and branches, until it is loaded.

    %0 = tensor.empty
    %1 = scf.for ... iter_args(%t = %0) { %u = tensor.insert %x into %t[...]; scf.yield %u }
    %2 = sparse_tensor.load %1 hasInserts

Nothing else sees the tensor on its way, so other values can be carried in its place.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from sparse_opt.dialects import arith, bufferization, scf, tensor
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.dialects.scf import flow
from sparse_opt.formats import Levels, is_sparse, levels_of
from sparse_opt.ir import DYNAMIC, Block, Builder, Op, Value, before
from sparse_opt.sparsifier.origins import is_fresh
from sparse_opt.storage.order import CHECKS_ORDER


class Link(NamedTuple):
    """An op that takes the tensor and gives its next version."""

    op: Op
    result: Value
    paths: tuple[Path, ...] = ()
    """The way through the body of a loop, or through each arm of a branch."""

    @property
    def is_loop(self) -> bool:
        return isinstance(self.op, scf.ForOp | scf.WhileOp)


class Path(NamedTuple):
    start: Value
    links: list[Link]
    end: Op
    """The terminator or the load that takes the last version."""

    @property
    def last(self) -> Value:
        return self.links[-1].result if self.links else self.start

    def walk(self) -> Iterator[Link]:
        """All links, each before those inside it."""
        for link in self.links:
            yield link
            for path in link.paths:
                yield from path.walk()


class Chain(NamedTuple):
    root: Op
    path: Path

    @property
    def levels(self) -> Levels:
        return levels_of(self.root.result)

    @property
    def expansions(self) -> list[st.ExpandOp]:
        return [user for user in self.root.result.users if isinstance(user, st.ExpandOp)]

    def lvl_sizes(self, b: Builder) -> list[Value]:
        dynamic = iter(self.root.operands)
        shape = self.levels.lvl_shape
        return [next(dynamic) if n == DYNAMIC else arith.index_constant(b, n) for n in shape]


class _EscapesError(Exception):
    """The tensor is used in a way that is no link."""


def new_tensors(scope: Op) -> list[Op]:
    """The ops that make an empty sparse tensor whose dimensions are its levels."""
    return [
        op
        for op in scope.walk()
        if op.results and is_fresh(op.results[0])
        if is_sparse(op.result.type) and levels_of(op.result).is_identity
    ]


def trace(root: Op) -> Chain | None:
    """The chain that starts at one of `new_tensors`, if it has one."""
    try:
        path = _follow(root.result, root.block)
    except _EscapesError:
        return None
    is_loaded = isinstance(path.end, st.LoadOp) and path.end.has_inserts
    return Chain(root, path) if is_loaded and path.links else None


def trace_copy(loop: scf.ForOp) -> Link:
    """The link of a copy of a chain's loop that carries nothing but the tensor."""
    return _link(loop, loop.init_args[0])


def _takers(value: Value) -> list[Op]:
    is_root = isinstance(value.op, tensor.EmptyOp | bufferization.AllocTensorOp)
    return [user for user in value.users if not (is_root and isinstance(user, st.ExpandOp))]


def _follow(start: Value, block: Block) -> Path:
    value, links = start, list[Link]()
    while True:
        takers = [block.ancestor_of(user) for user in _takers(value)]
        # The other arm of a branch has its own uses of what both start from.
        here = dict.fromkeys(op for op in takers if op or value.block is block)
        op = next(iter(here), None)
        if op is None or len(here) > 1 or op.operands.count(value) > 1:
            raise _EscapesError
        if op is block.last or isinstance(op, st.LoadOp):
            return Path(start, links, op)
        if not isinstance(op, scf.IfOp) and sum(taker is op for taker in takers) > 1:
            raise _EscapesError
        links.append(_link(op, value))
        value = links[-1].result


def _link(op: Op, value: Value) -> Link:
    if isinstance(op, scf.IfOp) and op.else_block:
        arms = _follow(value, op.then_block), _follow(value, op.else_block)
        return Link(op, op.results[_yielded_at(arms)], arms)
    if value not in op.operands:
        raise _EscapesError
    if CHECKS_ORDER in op.attributes:
        raise _EscapesError
    if isinstance(op, tensor.InsertOp | st.CompressOp) and levels_of(value).is_identity:
        return Link(op, op.result)
    if isinstance(op, st.ReinterpretMapOp):
        return Link(op, op.result)
    if isinstance(op, scf.ForOp):
        carried = passed = op.init_args.index(value)
        body = _follow(op.region_iter_args[carried], op.body)
    elif isinstance(op, scf.WhileOp):
        carried = op.operands.index(value)
        test = _follow(op.before.entry.arguments[carried], op.before.entry)
        if test.links or test.end is not op.condition_op:
            raise _EscapesError
        passed = op.condition_op.args.index(test.start)
        body = _follow(op.after.entry.arguments[passed], op.after.entry)
    else:
        raise _EscapesError
    if _yielded_at([body]) != carried:
        raise _EscapesError
    return Link(op, op.results[passed], (body,))


def _yielded_at(paths: Sequence[Path]) -> int:
    if not all(isinstance(path.end, scf.YieldOp) for path in paths):
        raise _EscapesError
    first, *others = (path.end.operands.index(path.last) for path in paths)
    if any(other != first for other in others):
        raise _EscapesError
    return first


Visitor = Callable[[Link, Sequence[Value]], Sequence[Value]]
"""From the state before a link, builds the state after it."""


def carry(b: Builder, links: Sequence[Link], state: Sequence[Value], visit: Visitor) -> list[Value]:
    """Visits each link, with the builder before it."""
    for link in links:
        with b.at(before(link.op)):
            state = visit(link, state)
    return list(state)


def carry_through(b: Builder, link: Link, state: Sequence[Value], visit: Visitor) -> list[Value]:
    """Makes a loop or a branch carry `state` beside the tensor, and visits the links in it."""
    op, inner = link.op, list(state)
    if not link.paths:
        return inner
    if link.is_loop:
        op.set_operands([*op.operands, *state])
        for region in op.regions:
            inner = [region.entry.add_argument(value.type, op.loc) for value in state]
            if isinstance(test := region.entry.terminator, scf.ConditionOp):
                test.set_operands([*test.operands, *inner])
    for path in link.paths:
        path.end.set_operands([*path.end.operands, *carry(b, path.links, inner, visit)])
    return [op.add_result(value.type) for value in state]


def unlink(link: Link) -> None:
    """Erases an insertion, or takes the tensor out of a loop or a branch and of all inside it."""
    if not link.paths:
        link.op.erase()
        return
    for path in link.paths:
        for inner in path.links:
            unlink(inner)
    versions = [link.result, *(path.last for path in link.paths)]
    channels = flow.channels(link.op)
    places = [
        [
            n
            for n in range(channel.width)
            if any(value in versions for value in (*channel.sent(n), channel.receivers[-1][n]))
        ]
        for channel in channels
    ]
    for channel, positions in zip(channels, places, strict=True):
        channel.drop(positions)


def replace(chain: Chain, finished: Value) -> None:
    """Puts `finished` in the place of the loaded tensor, and removes the chain."""
    chain.path.end.result.replace_uses(finished)
    chain.path.end.erase()
    for link in chain.path.links:
        unlink(link)
    chain.root.erase()
