"""Builds func ops."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.func.ops import CallOp, FuncOp, ReturnOp
from sparse_opt.ir import Block, Builder, FunctionType, Region, StringAttr, Type, TypeAttr, Value


def function(
    b: Builder,
    name: str,
    inputs: Sequence[Type],
    results: Sequence[Type] = (),
    *,
    private: bool = False,
    declaration: bool = False,
) -> FuncOp:
    """A function with an empty entry block, or a private declaration without one."""
    attributes = {
        "sym_name": StringAttr(name),
        "function_type": TypeAttr(FunctionType(tuple(inputs), tuple(results))),
        "sym_visibility": StringAttr("private") if private or declaration else None,
    }
    body = Region() if declaration else Region(Block(inputs, b.loc))
    return b.create(FuncOp, attributes=attributes, regions=[body])


def call(b: Builder, callee: FuncOp, arguments: Sequence[Value] = ()) -> tuple[Value, ...]:
    attributes = {"callee": callee.symbol}
    return b.create(CallOp, arguments, results=callee.type.results, attributes=attributes).results


def return_(b: Builder, values: Sequence[Value] = ()) -> ReturnOp:
    return b.create(ReturnOp, values)
