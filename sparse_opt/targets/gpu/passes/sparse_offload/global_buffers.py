"""Has each entry get the globals that it needs, and pass them on as arguments.

A global is then a buffer like any other, which is copied to the device once in a call.
"""

from __future__ import annotations

from sparse_opt.dialects import func, memref
from sparse_opt.dialects.func.call_graph import CallGraph
from sparse_opt.ir import Builder, Op, SymbolRefAttr, Value, start_of
from sparse_opt.targets.gpu.passes.sparse_offload.signatures import (
    add_argument,
    entries_of,
    private_copy,
)


def pass_globals_down(module: Op) -> None:
    if not module.find_all(memref.GetGlobalOp):
        return
    entries, graph = entries_of(module), CallGraph(module)
    needed = _needed_globals(graph)
    for entry in entries:
        if needed[entry] and entry.callers():
            copy = private_copy(entry, entry, "inner")
            for call in entry.callers():
                call.callee = copy.symbol
    graph = CallGraph(module)
    needed = _needed_globals(graph)
    for function, samples in needed.items():
        if not samples:
            continue
        gets, b = function.find_all(memref.GetGlobalOp), Builder(start_of(function.body.entry))
        buffers: dict[SymbolRefAttr, Value] = {
            name: b.clone(get).result
            if function in entries
            else add_argument(function, get.result.type)
            for name, get in samples.items()
        }
        for get in gets:
            get.result.replace_uses(buffers[get.symbol])
            b.erase(get)
        for call in function.find_all(func.CallOp):
            if callee := graph.callee(call):
                call.set_operands([*call.operands, *(buffers[name] for name in needed[callee])])


def _needed_globals(graph: CallGraph) -> dict[func.FuncOp, dict[SymbolRefAttr, Op]]:
    """For each function, an op that gets each global that it or its callees use."""
    needed: dict[func.FuncOp, dict[SymbolRefAttr, Op]] = {}
    for component in graph.components:
        found: dict[SymbolRefAttr, Op] = {}
        for function in component:
            found |= {get.symbol: get for get in function.find_all(memref.GetGlobalOp)}
            for callee in graph.callees[function]:
                found |= needed.get(callee, {})
        needed |= dict.fromkeys(component, found)
    return needed
