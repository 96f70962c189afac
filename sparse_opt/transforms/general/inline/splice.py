"""Puts the body of a function in the place of a call."""

from __future__ import annotations

from sparse_opt.dialects import cf, func
from sparse_opt.ir import Op, Region, UnregisteredOp, after, before
from sparse_opt.ir.locations import CallSiteLocation
from sparse_opt.rewrite import Rewriter

_NEED_SYMBOLS = ("affine.for", "affine.if", "affine.load", "affine.store")


def can_splice(call: func.CallOp, body: Region) -> bool:
    ops, host = body.walk(), call.parent_op
    if host is None or any(isinstance(op, UnregisteredOp) for op in (host, *ops)):
        return False
    if isinstance(host, func.FuncOp):
        return True
    if host.dialect == "gpu":  # As in mlir-opt, which inlines only deeper in device code.
        return False
    # Below the top of a function, arguments would no longer be valid affine symbols.
    if any(op.name in _NEED_SYMBOLS for op in ops):
        return False
    return _is_straight(body) or _takes_many_blocks(host)


def _is_straight(body: Region) -> bool:
    return len(body.blocks) == 1 and isinstance(body.entry.last, func.ReturnOp)


def _takes_many_blocks(op: Op) -> bool:
    return op.name == "scf.execute_region"


def splice(call: func.CallOp, body: Region) -> None:
    """Uses up `body`, a detached region, and erases the call."""
    site = call.loc.as_attribute()
    for op in body.walk():
        op.loc = CallSiteLocation(op.loc.as_attribute(), site)
    rewriter = Rewriter.before(call)
    if _is_straight(body):
        rewriter.replace_with_block(call, body.entry, call.arguments)
        return
    entry, home = body.entry, call.block.parent
    assert home is not None
    rest = rewriter.split_block(after(call))
    results = [rest.add_argument(type, call.loc) for type in call.result_types]
    for block in body.blocks:
        if isinstance(leave := block.terminator, func.ReturnOp):
            rewriter.point, rewriter.loc = before(leave), leave.loc
            cf.br(rewriter, rest, leave.values)
            rewriter.erase(leave)
    rewriter.inline_region(body, home, rest)
    rewriter.merge_blocks(entry, call.block, call.arguments)
    rewriter.replace(call, results)
