"""Sees through the calls, loops and branches that only hand a buffer or a specifier on.

Device code can give the host numbers, but no such value.
"""

from __future__ import annotations

from sparse_opt.dialects import func, scf
from sparse_opt.dialects.func.call_graph import CallGraph
from sparse_opt.dialects.scf.flow import channels
from sparse_opt.ir import Op, Value
from sparse_opt.ir.dominance import is_available
from sparse_opt.targets.gpu.passes.sparse_offload.runs import can_store

_CONTROL_FLOW = (scf.ForOp, scf.WhileOp, scf.IfOp, scf.IndexSwitchOp, scf.ExecuteRegionOp)


def forward_unchanged(module: Op) -> None:
    graph = CallGraph(module)
    for function in graph.scopes:
        if isinstance(function, func.FuncOp):
            for call in function.find_all(func.CallOp):
                if callee := graph.callee(call):
                    _forward_arguments(call, callee)
            flows = _flows(function)
            for value in flows:
                _forward(value, flows)


def _forward_arguments(call: Op, callee: func.FuncOp) -> None:
    returns = [op.operands for op in callee.children() if isinstance(op, func.ReturnOp)]
    for result, (first, *others) in zip(call.results, zip(*returns, strict=True), strict=False):
        is_argument = first.op is None and first.block is callee.body.entry
        if is_argument and not can_store(result.type) and all(v is first for v in others):
            result.replace_uses(call.operands[first.index])


def _flows(function: Op) -> dict[Value, tuple[Value, ...]]:
    """What each result and argument of control flow may be."""
    flows: dict[Value, tuple[Value, ...]] = {}
    for op in function.walk():
        for channel in channels(op) if isinstance(op, _CONTROL_FLOW) else ():
            for receivers in channel.receivers:
                flows.update(zip(receivers, channel.all_sent(), strict=True))
        for edge, block in enumerate(op.successors):
            for argument, sent in zip(
                block.arguments, op.successor_operands(edge) or (), strict=False
            ):
                flows[argument] = (*flows.get(argument, ()), sent)
    return {value: sent for value, sent in flows.items() if not can_store(value.type)}


def _forward(value: Value, flows: dict[Value, tuple[Value, ...]]) -> None:
    reached, seen, source = [value], {value}, None
    for each in reached:
        if each not in flows:
            if source:
                return
            source = each
        for sent in flows.get(each, ()):
            reached += [sent] * (sent not in seen)
            seen.add(sent)
    if source and is_available(source, value.op or next(iter(value.block))):
        value.replace_uses(source)
