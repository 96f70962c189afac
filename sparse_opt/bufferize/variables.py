"""Turns the globals of ml_program into those of memref."""

from __future__ import annotations

from sparse_opt.dialects import arith, bufferization, memref, tensor
from sparse_opt.dialects.ml_program import globals as ml
from sparse_opt.ir import (
    UNIT,
    Attribute,
    Builder,
    ComplexType,
    DenseElementsAttr,
    FloatAttr,
    FloatType,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    Op,
    StringAttr,
    SymbolTables,
    TensorType,
    Type,
    Value,
    VectorType,
    before,
)
from sparse_opt.ir.symbols import symbol_visibility
from sparse_opt.rewrite import Rewriter

_STORES = (ml.GlobalStoreOp, ml.GlobalStoreGraphOp)
_SCALARS = (IntegerType, IndexType, FloatType, ComplexType, VectorType)


def to_buffers(root: Op, *, only_tensors: bool) -> None:
    """With `only_tensors` other globals stay; without, those that nothing uses are dropped."""
    symbols = SymbolTables()
    accesses: dict[ml.GlobalOp, list[ml.GlobalAccessOp]] = {
        variable: [] for variable in root.find_all(ml.GlobalOp)
    }
    for access in root.find_all(ml.GlobalAccessOp):
        accesses[access.variable(symbols)].append(access)
    for variable, uses in accesses.items():
        type = variable.type
        is_plain = isinstance(type, TensorType) and type.is_static and type.encoding is None
        if is_plain or (not only_tensors and uses and variable.is_mutable):
            _to_buffer(variable, uses)
        elif not only_tensors:
            _to_constants(variable, uses)


def _replace(b: Rewriter, access: Op, loaded: list[Value]) -> None:
    """Ops stay in the order of their block, which leaves a token nothing to do."""
    tokens = [b.value(ml.TokenOp, type=ml.TokenType()) for _ in access.results[len(loaded) :]]
    b.replace(access, [*loaded, *tokens])


def _to_constants(variable: ml.GlobalOp, loads: list[ml.GlobalAccessOp]) -> None:
    for load in loads:
        b, value = Rewriter.before(load), variable.value
        if not isinstance(value, arith.TYPED_CONSTANTS):
            raise load.error(f"needs the value of {load.symbol}, which is not in the program")
        constant = arith.constant(b, value)
        if isinstance(variable.type, TensorType):
            constant = tensor.cast_if_needed(b, constant, variable.type)
        _replace(b, load, [constant])
    variable.erase()


def _buffer_type(variable: ml.GlobalOp) -> MemRefType:
    type = variable.type
    if isinstance(type, TensorType) and type.is_static and type.encoding is None:
        return MemRefType(type.shape, type.element)
    if not isinstance(type, _SCALARS):
        raise variable.error(f"needs a buffer of fixed size, which {type} does not have")
    return MemRefType((), type)


def _contents(value: Attribute | None, type: Type) -> Attribute | None:
    if isinstance(value, IntegerAttr | FloatAttr):
        return DenseElementsAttr.of(TensorType((), type), [value])
    return None if isinstance(value, ml.ExternAttr) else value or UNIT


def _to_buffer(variable: ml.GlobalOp, accesses: list[ml.GlobalAccessOp]) -> None:
    b, type = Rewriter.before(variable), _buffer_type(variable)
    contents, name = _contents(variable.value, type.element), variable.sym_name.value
    if getattr(contents, "type", None) not in (None, TensorType(type.shape, type.element)):
        raise variable.error(f"needs a value of its own type, {variable.type}")
    storage = memref.global_(b, name, type, contents, constant=not variable.is_mutable)
    storage.sym_visibility = StringAttr(symbol_visibility(variable))
    variable.erase()
    changes = any(isinstance(access, _STORES) for access in accesses)
    for access in accesses:
        b.point, b.loc = before(access), access.loc
        buffer = memref.get_global(b, storage)
        if isinstance(access, _STORES):
            _store(b, access.value, buffer)
            _replace(b, access, [])
        else:
            _replace(b, access, [_load(b, buffer, variable.type, changes=changes)])


def _store(b: Builder, value: Value, buffer: Value) -> None:
    if isinstance(value.type, TensorType):
        kind = bufferization.MaterializeInDestinationOp
        b.create(kind, value, buffer, attributes={"writable": UNIT})
    else:
        memref.store(b, value, buffer)


def _load(b: Builder, buffer: Value, type: Type, *, changes: bool) -> Value:
    if not isinstance(type, TensorType):
        return memref.load(b, buffer)
    if not changes:
        return bufferization.to_tensor(b, buffer, restrict=True)
    # The tensor is a value, which a later store must not reach.
    snapshot = memref.alloc(b, buffer.type, alignment=64)
    memref.copy(b, buffer, snapshot)
    return bufferization.to_tensor(b, snapshot, restrict=True, writable=True)
