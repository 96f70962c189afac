"""Frees each buffer that a program allocates and then drops, in the block that owns it.

A block owns what it allocates. What it yields becomes its receiver's, along with an `i1` that says
whether there is anything to own, since a loop or a branch may also pass on another's buffer.
"""

from __future__ import annotations

from sparse_opt.bufferize.freeing.allocations import Allocations
from sparse_opt.bufferize.freeing.branches import localize_buffers
from sparse_opt.bufferize.freeing.callees import Callees
from sparse_opt.bufferize.freeing.owners import Owners
from sparse_opt.dialects import func
from sparse_opt.dialects.func.call_graph import CallGraph
from sparse_opt.ir import Op
from sparse_opt.storage.runtime_calls import RuntimeCalls


def free_buffers(root: Op) -> None:
    calls = CallGraph(root)
    functions = [f for f in calls.scopes if isinstance(f, func.FuncOp) and not f.is_declaration]
    functions = [function for function in functions if localize_buffers(function)]
    callees = Callees(calls, functions)
    found: dict[func.FuncOp, Allocations] = {}
    is_settled = False
    while not is_settled:
        is_settled = True
        for function in functions:
            found[function] = Allocations(function, callees)
            is_news = callees.learn(function, found[function].summary())
            is_settled &= not (is_news and function in calls.recursive)
    runtime = RuntimeCalls()
    for function, allocations in found.items():
        if allocations.made:
            Owners(allocations, runtime).visit_regions(function)
