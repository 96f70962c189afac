"""Copies functions, and gives them more arguments."""

from __future__ import annotations

from itertools import chain, count

from sparse_opt.dialects import func
from sparse_opt.ir import (
    ArrayAttr,
    Builder,
    DictionaryAttr,
    FunctionType,
    Op,
    StringAttr,
    Type,
    TypeAttr,
    Value,
    after,
)
from sparse_opt.ir.symbols import symbol_name


def unused_name(module: Op, stem: str) -> str:
    taken = {symbol_name(op) for op in module.children()}
    names = chain([stem], (f"{stem}_{number}" for number in count()))
    return next(name for name in names if name not in taken)


def private_copy(model: func.FuncOp, beside: func.FuncOp, suffix: str) -> func.FuncOp:
    assert beside.parent_op is not None
    copy = model.clone()
    copy.sym_name = StringAttr(unused_name(beside.parent_op, f"{model.sym_name.value}_{suffix}"))
    copy.sym_visibility = StringAttr("private")
    copy.attributes.pop(func.C_INTERFACE, None)
    return Builder(after(beside)).insert(copy)


def add_argument(function: func.FuncOp, type: Type) -> Value:
    """The callers are left to be changed."""
    signature = FunctionType((*function.type.inputs, type), function.type.results)
    function.function_type = TypeAttr(signature)
    if function.arg_attrs is not None:
        function.arg_attrs = ArrayAttr((*function.arg_attrs, DictionaryAttr.of({})))
    return function.body.entry.add_argument(type, function.loc)


def entries_of(module: Op) -> list[func.FuncOp]:
    """The functions that may be called from outside, or through a pointer."""
    pointed_to = {op.value for op in module.find_all(func.ConstantOp)}
    return [
        op
        for op in module.children()
        if isinstance(op, func.FuncOp) and not op.is_declaration
        if not op.is_private or op.symbol in pointed_to
    ]
