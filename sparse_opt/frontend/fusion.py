"""Which nodes are stored, and which are computed within the kernels that use them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from math import prod

from sparse_opt.frontend.errors import refusal
from sparse_opt.frontend.graph import (
    MOST_MADE_DENSE,
    Apply,
    Convert,
    Gather,
    Iota,
    Node,
    Number,
    OnEntries,
    Reduce,
    Use,
    identity_of,
    is_number,
)

_LONGEST_CHAIN = 48


def in_order(results: Iterable[Node]) -> list[Node]:
    """All that the results depend on, operands first."""
    found = dict.fromkeys(results)
    pending = list(found)
    while pending:
        fresh = [node for node in pending.pop().operands if node not in found]
        found.update(dict.fromkeys(fresh))
        pending += fresh
    return sorted(found, key=lambda node: node.serial)


def uses_of(node: Node) -> Sequence[Use]:
    if isinstance(node, Reduce):
        return [node.term.whole]
    return node.uses if isinstance(node, Apply | Gather) else ()


def loop_count(kernel: Node) -> int:
    return kernel.term.rank if isinstance(kernel, Reduce) else kernel.rank


def fused_nodes(nodes: Sequence[Node], results: Iterable[Node]) -> set[Node]:
    """A node is fused unless that would compute its elements several times, at some cost."""
    stored = set(results)
    kernels: dict[Node, set[Node]] = {node: set() for node in nodes}
    depths: dict[Node, int] = dict.fromkeys(nodes, 0)
    fused: set[Node] = set()
    for node in reversed(nodes):
        users = kernels[node]
        if isinstance(node, Iota):
            fused.add(node)
        elif isinstance(node, Apply) and node.rank and node not in stored:
            is_single = len(users) == 1 and all(
                loop_count(user) == node.rank and user.home is node.home for user in users
            )
            is_short = depths[node] < _LONGEST_CHAIN
            if _must_fuse(node) or (_may_fuse(node) and is_short and (is_single or _is_free(node))):
                fused.add(node)
        for operand, _ in uses_of(node):
            kernels[operand] |= users if node in fused else {node}
            depths[operand] = max(depths[operand], depths[node] + 1 if node in fused else 0)
        if not isinstance(node, Apply | Reduce):
            stored.update(node.operands[:1] if isinstance(node, Gather) else node.operands)
        elif isinstance(node, OnEntries) and node.name == "power":
            stored.add(node.operands[0])  # Which entries it has must not depend on fusion.
    return fused


def _must_fuse(node: Apply) -> bool:
    """A mask further on may spare most of its elements."""
    return node.is_outer or node.densifies is not None


def _may_fuse(node: Apply) -> bool:
    return not isinstance(node, Convert) or bool(node.encoding and node.operands[0].encoding)


def _is_free(node: Apply) -> bool:
    if isinstance(node, Convert):
        return False
    is_pattern = node.name == "not_equal" and is_number(node.operands[1], 0)
    return is_pattern or node.name in ("copy", "cast")


def reads_of(kernel: Node, fused: set[Node]) -> Iterator[Use]:
    """The stored tensors in the body of a kernel, from left to right, each way of reading once."""
    pending, seen = [*reversed(uses_of(kernel))], set()
    while pending:
        use = pending.pop()
        if use not in seen:
            seen.add(use)
            if use.node in fused:
                pending += [inner.through(use.dims) for inner in reversed(uses_of(use.node))]
            elif use.node.rank:
                yield use


def masked_term(kernel: Node, fused: set[Node]) -> tuple[Use, Use] | None:
    """The condition and the term of a reduction such as `where(a != 0, a + d, inf).min()`."""
    if not isinstance(kernel, Reduce):
        return None
    node, dims = kernel.term.whole
    while isinstance(node, Apply) and node in fused and node.name == "copy":
        node, dims = node.uses[0].through(dims)
    if not (isinstance(node, Apply) and node in fused and node.name == "where"):
        return None
    test, term, otherwise = (use.through(dims) for use in node.uses)
    identity = identity_of(kernel.name, kernel.dtype)
    is_neutral = isinstance(otherwise.node, Number) and otherwise.node.value == identity
    return (test, term) if test.node.encoding and is_neutral else None


def largest_made(nodes: Sequence[Node], results: Iterable[Node]) -> Node | None:
    """The stored node with the longest dense array, if that is a very long one."""
    fused = fused_nodes(nodes, results)
    made = [node for node in nodes if node.operands and node not in fused]
    return max(
        (n for n in made if _dense_length(n) > MOST_MADE_DENSE), key=_dense_length, default=None
    )


def _dense_length(node: Node) -> int:
    """That of its elements, or of the positions of its rows."""
    if not node.encoding:
        return prod(node.shape)
    first = min(node.encoding.dim_to_lvl.results[0].dims)
    return node.shape[first] if node.encoding.lvl_types[0].is_dense else 0


def check_stays_sparse(kernel: Node, fused: set[Node]) -> None:
    body = kernel.operands[0] if isinstance(kernel, Reduce | Convert) else kernel
    is_asked_for = isinstance(kernel, Convert) and not kernel.encoding
    culprit = body.densifies
    if not culprit or is_asked_for or masked_term(kernel, fused):
        return
    if prod(culprit.shape) > MOST_MADE_DENSE:
        raise refusal(
            f"this makes a sparse array of shape {culprit.shape} dense; keep it to the stored"
            " entries, as in (a != 0) * ..., or write a.toarray() if dense is meant",
            culprit.place,
        )
