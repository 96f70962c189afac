"""Rewrites functions from tensors to buffers, with every op working in place."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from sparse_opt.bufferize.accesses import is_blank, model_of
from sparse_opt.bufferize.buffer_types import BufferTypes, buffer_type, common_type, default_space
from sparse_opt.bufferize.contents import tensor_uses
from sparse_opt.bufferize.emitter import Constants, Emitter
from sparse_opt.bufferize.flow import Use, ops_in_order, receivers, returns
from sparse_opt.bufferize.options import Layout, Options, is_tensor
from sparse_opt.bufferize.rewrites import rewrite_of
from sparse_opt.bufferize.summaries import argument_attribute
from sparse_opt.dialects import bufferization, func, memref
from sparse_opt.dialects.func.call_graph import CallGraph
from sparse_opt.formats.encoding import encoding_of
from sparse_opt.ir import (
    ArrayAttr,
    DictionaryAttr,
    FunctionType,
    MemRefType,
    Op,
    Type,
    TypeAttr,
    before,
    start_of,
)
from sparse_opt.ir.effects import is_trivially_dead
from sparse_opt.ir.traits import TERMINATOR

_BRIDGES = (bufferization.ToBufferOp, bufferization.ToTensorOp)
_HINTS = ("bufferization.writable", "bufferization.buffer_layout")


def bufferize(root: Op, options: Options) -> None:
    """Turns the tensors inside `root` into buffers. It takes `insert_copies` to be right."""
    conversion = _Conversion(root, options)
    for scope in conversion.calls.scopes:
        if scope.regions[0].blocks:
            conversion.convert(scope)
    conversion.finish_signatures()


def _types_of(op: Op) -> list[Type]:
    if isinstance(op, func.FuncOp):
        return [*op.type.inputs, *op.type.results]
    return [value.type for value in (*op.operands, *op.results)]


class _Conversion:
    def __init__(self, root: Op, options: Options) -> None:
        self._options = options
        self._constants = Constants(options.alignment)
        self.calls = CallGraph(root)
        self._signatures: dict[Op | None, FunctionType] = {
            scope: self._signature(scope)
            for scope in self.calls.scopes
            if isinstance(scope, func.FuncOp) and self._is_wanted(scope)
        }

    def _is_wanted(self, op: Op) -> bool:
        is_left = self._options.leave_sparse_ops and any(map(encoding_of, _types_of(op)))
        return self._options.covers(op) and not is_left

    def _boundary_type(self, type: Type, op: Op) -> Type:
        space = default_space(type, self._options.spaces, op.loc)
        return buffer_type(type, self._options.boundary_layout, space)

    def _signature(self, function: func.FuncOp) -> FunctionType:
        def convert(type: Type) -> Type:
            return self._boundary_type(type, function) if is_tensor(type) else type

        inputs = list(map(convert, function.type.inputs))
        for position, type in enumerate(inputs):
            layout = argument_attribute(function, position, "buffer_layout")
            if layout and isinstance(type, MemRefType):
                is_identity = getattr(layout, "is_identity", False)
                inputs[position] = type.replace(layout=None if is_identity else layout)
        return FunctionType(tuple(inputs), tuple(map(convert, function.type.results)))

    def _converts(self, op: Op) -> bool:
        if not self._is_wanted(op):
            return False
        if isinstance(op, func.CallOp):
            return self.calls.callee(op) in self._signatures
        if op.dialect == "sparse_tensor":
            if self._options.leave_sparse_ops:
                return False
            raise op.error(
                "cannot be bufferized by itself; lower it first, as "
                "--sparsification-and-bufferization does"
            )
        if TERMINATOR in op.traits and not op.successors:
            parent = op.parent_op
            return parent in self._signatures or (parent is not None and self._converts(parent))
        return model_of(op) is not None

    def _call_results(self, call: Op) -> Sequence[Type]:
        return self._signatures[self.calls.callee(call)].results

    def convert(self, scope: Op) -> None:
        on_tensors = [op for op in ops_in_order(scope) if any(map(is_tensor, _types_of(op)))]
        ops = [op for op in on_tensors if not isinstance(op, _BRIDGES) and self._converts(op)]
        types = BufferTypes(self._options, self._call_results)
        b = Emitter(start_of(scope.regions[0].entry), self._options, types, self._constants)
        blocks = scope.regions[0].blocks
        if scope in self._signatures:
            for argument, type in zip(
                blocks[0].arguments, self._signatures[scope].inputs, strict=True
            ):
                types[argument] = type
        types.infer(ops)
        self._infer_results(scope, types)
        passed = [r for op in ops for use in tensor_uses(op) for r in receivers(use)]
        b.loc = scope.loc
        for value in [*(blocks[0].arguments if scope in self._signatures else ()), *passed]:
            b.retype(value)
        for op in ops:
            b.point, b.loc = before(op), op.loc
            self._convert_op(op, b)
        for op in ops:
            if op.name == "vector.mask" and not op.erased:
                _leave_only_masked_op(op)
        self._remove_bridges(scope, b)
        self._refuse_leftovers([op for op in on_tensors if not op.erased])

    def _infer_results(self, function: Op, types: BufferTypes) -> None:
        """Gives a function the layouts that it really returns, if no caller was converted yet."""
        infers = self._options.boundary_layout is Layout.INFER and function in self._signatures
        if infers and function not in self.calls.recursive and returns(function):
            returned = zip(*(op.operands for op in returns(function)), strict=True)
            results = tuple(reduce(common_type, [types[v] for v in values]) for values in returned)
            self._signatures[function] = self._signatures[function].replace(results=results)

    def _convert_op(self, op: Op, b: Emitter) -> None:
        allocates = isinstance(op, bufferization.AllocTensorOp) or any(map(is_blank, op.results))
        if allocates and not op.result.users:
            b.erase(op)
        elif isinstance(op, func.ReturnOp):
            self._convert_return(op, b)
        elif rewrite := rewrite_of(op):
            b.replace(op, rewrite(op, b))
        else:
            for use in tensor_uses(op):
                op.set_operand(use.position, b.buffer(use.value, self._expected(op, use.position)))
            for result in op.results:
                b.retype(result)

    def _convert_return(self, op: Op, b: Emitter) -> None:
        for use in tensor_uses(op):
            type = self._signatures[op.parent_op].results[use.position]
            declared = self._boundary_type(use.value.type, op)
            if type is not declared:
                b.buffer(use.value, declared)  # mlir-opt leaves this cast behind, unused
            op.set_operand(use.position, b.buffer(use.value, type))

    def _expected(self, op: Op, position: int) -> Type:
        """The type in which a call or control flow passes an operand on."""
        if isinstance(op, func.CallOp):
            return self._signatures[self.calls.callee(op)].inputs[position]
        return receivers(Use(op, position))[0].type

    def _remove_bridges(self, scope: Op, b: Emitter) -> None:
        bridges = [op for op in ops_in_order(scope) if isinstance(op, _BRIDGES)]
        for op in bridges:
            inverse = op.operands[0].defined_by(bufferization.ToTensorOp)
            if inverse and memref.can_cast_or_copy(inverse.buffer.type, op.result.type):
                b.point, b.loc = before(op), op.loc
                b.replace(op, [b.buffer(op.operands[0], op.result.type)])
        for op in bridges:
            if isinstance(op, bufferization.ToTensorOp) and not op.tensor.users:
                op.erase()

    def _refuse_leftovers(self, ops: list[Op]) -> None:
        for op in () if self._options.allow_unknown_ops else ops:
            is_excused = (
                isinstance(op, _BRIDGES) or not self._is_wanted(op) or is_trivially_dead(op)
            )
            if not is_excused and any(map(is_tensor, _types_of(op))):
                raise op.error(
                    "has no form that works on buffers; rewrite it with linalg ops, or keep it "
                    "with allow-unknown-ops"
                )

    def finish_signatures(self) -> None:
        for function, signature in self._signatures.items():
            assert isinstance(function, func.FuncOp)
            function.function_type = TypeAttr(signature)
            if function.arg_attrs and not function.is_declaration:
                function.arg_attrs = _without_hints(function.arg_attrs)


def _leave_only_masked_op(mask: Op) -> None:
    """Moves the copies and casts out of a vector.mask, which gives no buffer either."""
    *inner, last = mask.regions[0].entry
    for op in inner:
        if op.dialect != "vector":
            op.move_before(mask)
    buffers = [result for result in mask.results if isinstance(result.type, MemRefType)]
    for result in buffers:
        result.replace_uses(last.operands[result.index])
    last.set_operands([last.operands[r.index] for r in mask.results if r not in buffers])
    mask.erase_result(*(result.index for result in buffers))


def _without_hints(attributes: ArrayAttr) -> ArrayAttr | None:
    kept = [
        DictionaryAttr(tuple(entry for entry in given.entries if entry[0] not in _HINTS))
        for given in attributes
        if isinstance(given, DictionaryAttr)
    ]
    return ArrayAttr(tuple(kept)) if any(given.entries for given in kept) else None
