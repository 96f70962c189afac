"""Loops that stay in compiled code. Outside `jit` they are plain Python loops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from sparse_opt.frontend import graph, trees
from sparse_opt.frontend.errors import refusal
from sparse_opt.frontend.graph import Node, Scope
from sparse_opt.frontend.terms import Term, active_trace, current, lift
from sparse_opt.frontend.tracer import Tracer, term_of

State = TypeVar("State")

_MOST_ROUNDS = 8


def while_loop(
    condition: Callable[[State], Any], body: Callable[[State], State], state: State
) -> State:
    """`while condition(state): state = body(state)`, and then the state.

    The state is an array, a number, or tuples, lists and dictionaries of them, of fixed shapes.
    """
    if current.get() is None:
        while condition(state):
            state = body(state)
        return state
    tree, initial, scope = _trace_body(lambda _, now: body(now), state, counts=False)
    test = Scope()
    (verdict, *others), _ = _terms(_run(test, condition, [tree], initial))
    if others or verdict.node.rank:
        raise refusal("the condition of a loop is one truth value; reduce it with any() or all()")
    test.results = [graph.cast(verdict.node, graph.BOOL)]
    final: State = _results(graph.Loop([t.node for t in initial], scope, test), tree, initial)
    return final


def fori_loop(lower: Any, upper: Any, body: Callable[[Any, State], State], state: State) -> State:
    """`for i in range(lower, upper): state = body(i, state)`, and then the state."""
    if current.get() is None:
        for number in range(lower, upper):
            state = body(number, state)
        return state
    bounds, _ = _terms((lower, upper))
    if any(bound.ndim or bound.dtype.kind not in "iu" for bound in bounds):
        raise refusal("the bounds of fori_loop are integers; convert them with int or astype")
    tree, initial, scope = _trace_body(body, state, counts=True)
    limits = [graph.cast(bound.node, graph.INT) for bound in bounds]
    final: State = _results(
        graph.Loop([t.node for t in initial], scope, None, limits), tree, initial
    )
    return final


def _terms(value: Any) -> tuple[list[Term], trees.Branch | None]:
    leaves: list[Any] = []
    tree = trees.flatten(value, leaves)
    return [lift(term_of(leaf)) for leaf in leaves], tree


def _run(
    scope: Scope,
    function: Callable[..., Any],
    arguments: Sequence[trees.Branch | None],
    like: Sequence[Term],
) -> Any:
    trace = active_trace()
    outer, trace.scope = trace.scope, scope
    try:
        terms = [term.with_node(graph.Variable(scope, term.node)) for term in like]
        variables = (Tracer(term, is_shared=True) for term in terms)
        return function(*[trees.unflatten(tree, variables) for tree in arguments])
    finally:
        trace.scope = outer


def _trace_body(
    body: Callable[[Any, Any], Any], state: Any, *, counts: bool
) -> tuple[trees.Branch | None, list[Term], Scope]:
    """A state that starts as 0 may go on as a float, so it takes the types that the body gives."""
    given, tree = _terms(state)
    initial, counter = given, Term(graph.Number(0, graph.INT), (), int)
    for _ in range(_MOST_ROUNDS):
        scope = Scope()
        results, new_tree = _terms(_run(scope, body, [None, tree], [counter, *initial]))
        if new_tree != tree:
            raise refusal("the body of a loop must return a state with the structure that it got")
        settled = [_started_as(*pair) for pair in zip(given, results, strict=True)]
        if list(map(_type, settled)) == list(map(_type, initial)):
            pairs = zip(results, initial, strict=True)
            scope.results = [_stored_as(new.node, old.node) for new, old in pairs]
            scope.variables = scope.variables[not counts :]
            return tree, initial, scope
        initial = settled
    raise refusal("the types of the loop's state keep changing; fix them with astype")


def _type(term: Term) -> tuple[Any, ...]:
    return term.kind, term.dtype, term.node.encoding


def _started_as(first: Term, later: Term) -> Term:
    if first.shape != later.shape:
        raise refusal(
            f"the loop's state changes its shape from {first.shape} to {later.shape};"
            " start it with the shape that it keeps"
        )
    if first.is_sparse != later.is_sparse:
        was, advice = ("sparse", "toarray()") if first.is_sparse else ("dense", "a sparse array")
        raise refusal(f"the loop's state starts {was} and does not stay so; start with {advice}")
    is_weak = not first.ndim and first.kind not in (np.generic, np.ndarray)
    is_kept = is_weak and np.result_type(first.dense_sample(), later.dtype) == later.dtype
    dtype = later.dtype if is_kept else np.promote_types(first.dtype, later.dtype)
    node = graph.cast(first.node, dtype)
    if first.is_sparse and node.rank:
        layout = graph.layout_after([node.whole], node.shape)
        return first.with_node(graph.converted(node, layout))
    return Term(node, first.shape, later.kind)


def _stored_as(node: Node, like: Node) -> Node:
    return graph.converted(graph.cast(node, like.dtype), like.encoding)


def _results(loop: graph.Loop, tree: trees.Branch | None, like: Sequence[Term]) -> Any:
    terms = [term.with_node(graph.LoopResult(loop, n)) for n, term in enumerate(like)]
    return trees.unflatten(tree, map(Tracer, terms))
