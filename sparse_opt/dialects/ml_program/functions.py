"""Functions, and subgraphs, whose ops are ordered only by their operands."""

from __future__ import annotations

from sparse_opt.dialects.func.forms import Function
from sparse_opt.dialects.func.ops import FunctionLikeOp, ReturnLikeOp
from sparse_opt.ir import Body
from sparse_opt.ir.traits import GRAPH_REGIONS, has_parent


class FuncOp(FunctionLikeOp, name="ml_program.func"):
    syntax = Function()


class ReturnOp(ReturnLikeOp, name="ml_program.return", traits=[has_parent("ml_program.func")]):
    pass


class SubgraphOp(FunctionLikeOp, name="ml_program.subgraph", traits=[GRAPH_REGIONS]):
    syntax = Function()
    body = Body("at most one")


class OutputOp(ReturnLikeOp, name="ml_program.output", traits=[has_parent("ml_program.subgraph")]):
    pass
