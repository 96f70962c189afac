"""The sparse-assembler pass."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from sparse_opt.dialects import func, sparse_tensor
from sparse_opt.formats import StorageField, is_sparse, levels_of, storage_fields
from sparse_opt.ir import (
    Builder,
    MemRefType,
    Op,
    StringAttr,
    SymbolRefAttr,
    SymbolTables,
    TensorType,
    Type,
    Value,
    end_of,
    start_of,
)
from sparse_opt.passes import Pass, option
from sparse_opt.rewrite import apply_patterns


@dataclass(frozen=True)
class SparseAssembler(Pass, anchor="builtin.module"):
    """Wrap each public function so that callers pass arrays in place of sparse tensors."""

    direct_out: bool = option(
        False, "Return the buffers of a sparse result, instead of filling ones the caller gives."
    )

    def run(self, op: Op) -> None:
        symbols = SymbolTables()
        wrapped = [function for function in op.find_all(func.FuncOp) if _needs_wrapper(function)]
        names = {function: _internal_name(function, symbols) for function in wrapped}
        for user in op.walk():
            _redirect(user, names, symbols)
        for function in reversed(wrapped):
            self._wrap(function, names[function])
        apply_patterns(op, [])

    def _wrap(self, function: func.FuncOp, internal_name: str) -> None:
        signature = function.type
        inputs = [array for type in signature.inputs for array in _tensor_types(type)]
        if self.direct_out:
            results = [array for type in signature.results for array in _buffer_types(type)]
        else:
            results = [array for type in signature.results for array in _tensor_types(type)]
            inputs += [
                a for type in filter(is_sparse, signature.results) for a in _tensor_types(type)
            ]

        b = Builder(start_of(function.block), function.loc)
        wrapper = func.function(b, function.sym_name.value, inputs, results)
        function.sym_name, function.sym_visibility = (
            StringAttr(internal_name),
            StringAttr("private"),
        )
        if func.C_INTERFACE in function.attributes:
            wrapper.attributes[func.C_INTERFACE] = function.attributes.pop(func.C_INTERFACE)

        b.point = end_of(wrapper.body.entry)
        given = iter(wrapper.arguments)
        returned: list[Value] = []
        for result in func.call(b, function, [_assemble(b, t, given) for t in signature.inputs]):
            if not is_sparse(result.type):
                returned.append(result)
            elif self.direct_out:
                returned += [
                    sparse_tensor.field_array(b, result, field) for field in _fields(result.type)
                ]
            else:
                returned += _disassemble(b, result, given)
        func.return_(b, returned)


def _needs_wrapper(function: func.FuncOp) -> bool:
    if function.is_private or function.is_declaration:
        return False
    for type in filter(is_sparse, function.type.inputs):
        if not levels_of(type).type.is_static:
            raise function.error(
                f"takes {type}, which sparse-assembler cannot build since arrays give no sizes;"
                " make its shape static, or the function private"
            )
    return any(map(is_sparse, function.type.inputs + function.type.results))


def _internal_name(function: func.FuncOp, symbols: SymbolTables) -> str:
    name = f"_internal_{function.sym_name.value}"
    while symbols.lookup(function, name):
        name += "_"
    return name


def _redirect(user: Op, names: dict[func.FuncOp, str], symbols: SymbolTables) -> None:
    """Callers inside the module still have sparse tensors, so they bypass the wrappers."""
    for key, reference in user.attributes.items():
        target = symbols.lookup(user, reference) if isinstance(reference, SymbolRefAttr) else None
        if user.dialect == "func" and isinstance(target, func.FuncOp) and target in names:
            user.attributes[key] = SymbolRefAttr(names[target])


def _fields(type: Type) -> Sequence[StorageField]:
    return storage_fields(levels_of(type).encoding)


def _buffer_type(type: Type, field: StorageField) -> MemRefType:
    levels = levels_of(type)
    return levels.buffer_type(field.element(levels))


def _buffer_types(type: Type) -> list[Type]:
    return [_buffer_type(type, field) for field in _fields(type)] if is_sparse(type) else [type]


def _tensor_types(type: Type) -> list[Type]:
    """Interleaved coordinates have a column for each level."""
    if not is_sparse(type):
        return [type]
    arrays: list[Type] = []
    for field in _fields(type):
        buffer, columns = _buffer_type(type, field), (field.stride,) if field.stride > 1 else ()
        arrays.append(TensorType(buffer.shape + columns, buffer.element))
    return arrays


def _assemble(b: Builder, type: Type, given: Iterator[Value]) -> Value:
    if not is_sparse(type):
        return next(given)
    *levels, values = islice(given, len(_fields(type)))
    return sparse_tensor.assemble(b, levels, values, type)


def _disassemble(b: Builder, tensor: Value, given: Iterator[Value]) -> Sequence[Value]:
    *levels, values = islice(given, len(_fields(tensor.type)))
    return sparse_tensor.disassemble(b, tensor, levels, values).results[: len(levels) + 1]
