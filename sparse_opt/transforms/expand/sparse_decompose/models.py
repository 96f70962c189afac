"""The globals and functions of ml_program."""

from __future__ import annotations

from sparse_opt.bufferize import variables
from sparse_opt.dialects import func
from sparse_opt.dialects.ml_program import functions
from sparse_opt.dialects.ml_program.globals import TokenOp
from sparse_opt.ir import Op
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern
from sparse_opt.transforms.expand.sparse_decompose.rules import replace_each


def decompose(root: Op) -> None:
    replace_each(root, [_function, _return])
    variables.to_buffers(root, only_tensors=False)
    for token in root.find_all(TokenOp):
        if not token.token.users:
            token.erase()


@pattern(functions.FuncOp, functions.SubgraphOp)
def _function(op: Op, b: Rewriter) -> Outcome:
    for user in op.children() if isinstance(op, functions.SubgraphOp) else ():
        sources = (value.op for inner in user.walk() for value in inner.operands if value.op)
        if any(source.block is user.block and not source.is_before(user) for source in sources):
            return NoMatch(f"'{user.name}' comes before an op that it uses")
    b.create(func.FuncOp, attributes=op.attributes, regions=[op.regions[0].take()])
    return b.erase(op)


@pattern(functions.ReturnOp, functions.OutputOp)
def _return(op: Op, b: Rewriter) -> Outcome:
    return b.replace(op, b.create(func.ReturnOp, op.operands))
