"""Runs neighbouring iterations of an innermost loop as the lanes of vectors, without gathers."""

from __future__ import annotations

from enum import Enum, auto

from sparse_opt.dialects import arith, memref, scf, vector
from sparse_opt.ir import (
    Builder,
    FloatType,
    IntegerType,
    Op,
    Type,
    Value,
    VectorType,
    element_type,
    f32,
    f64,
    i1,
    i8,
    i16,
    i32,
    i64,
)
from sparse_opt.ir.traits import ELEMENTWISE, PURE
from sparse_opt.targets import Target
from sparse_opt.targets._loops.kernels import body_ops

_LINES_IN_A_ROW = 4
_STORED_TYPES = (f32, f64, i8, i16, i32, i64)
_VECTOR_MATH = ("math.absf", "math.absi", "math.sqrt", "math.fma")


class Kind(Enum):
    """How a value differs from one iteration to the next."""

    UNIFORM = auto()
    CONSECUTIVE = auto()
    VARYING = auto()


Kinds = dict[Value, Kind]
"""Of the values in a loop's body. Those that it omits are uniform."""


def row_width(target: Target, element: Type) -> int:
    """How many elements to keep in registers: enough for independent additions, with some spare."""
    in_registers = target.lanes(element) * target.vector_registers // 2
    return max(min(_LINES_IN_A_ROW * target.per_line(element), in_registers), target.lanes(element))


def classify(loop: scf.ForOp) -> Kinds | None:
    """None if the body has an op without a vector form. Aliasing is for the caller to judge."""
    kinds: Kinds = dict.fromkeys(loop.region_iter_args, Kind.VARYING)
    kinds[loop.induction_var] = Kind.CONSECUTIVE
    for op in body_ops(loop):
        kind = _kind_of(op, [kinds.get(value, Kind.UNIFORM) for value in op.operands])
        if kind is None:
            return None
        if kind is not Kind.UNIFORM:
            kinds.update(dict.fromkeys(op.results, kind))
    return kinds


def _kind_of(op: Op, operands: list[Kind]) -> Kind | None:
    differing = [kind for kind in operands if kind is not Kind.UNIFORM]
    if not differing:
        return Kind.UNIFORM if PURE in op.traits or isinstance(op, memref.LoadOp) else None
    if isinstance(op, memref.LoadOp | memref.StoreOp):
        *rest, last = operands[isinstance(op, memref.StoreOp) :]
        is_row = last is Kind.CONSECUTIVE and all(kind is Kind.UNIFORM for kind in rest)
        type = op.memref.type
        is_packed = vector.has_unit_stride(type) and element_type(type) in _STORED_TYPES
        is_data = isinstance(op, memref.LoadOp) or operands[0] is not Kind.CONSECUTIVE
        return Kind.VARYING if is_row and is_packed and is_data else None
    if Kind.CONSECUTIVE in differing:
        return Kind.CONSECUTIVE if isinstance(op, arith.AddIOp) and len(differing) == 1 else None
    return Kind.VARYING if _has_vector_form(op) else None


def _has_vector_form(op: Op) -> bool:
    """It must be harmless in lanes that a mask leaves out."""
    types = *op.operand_types, *op.result_types
    return (
        (op.name.startswith("arith.") or op.name in _VECTOR_MATH)
        and ELEMENTWISE in op.traits
        and op.is_speculatable()
        and all(isinstance(type, IntegerType | FloatType) for type in types)
        and all(type in _STORED_TYPES or type is i1 for type in types)
    )


class Lanes:
    """Builds the body for `width` iterations, or for fewer after `keep_first`."""

    def __init__(self, b: Builder, kinds: Kinds, width: int) -> None:
        self.b = b
        self.kinds = kinds
        self.width = width
        self.mask: Value | None = None
        self.values: dict[Value, Value] = {}
        """For a varying value its vector, and for a consecutive one its first lane."""

    def type_of(self, element: Type) -> VectorType:
        return VectorType((self.width,), element)

    def keep_first(self, count: Value) -> None:
        self.mask = vector.create_mask(self.b, [count], self.type_of(i1))

    def scalar(self, value: Value) -> Value:
        return self.values.get(value, value)

    def vector(self, value: Value) -> Value:
        if self.kinds.get(value) is Kind.VARYING:
            return self.values[value]
        return vector.broadcast(self.b, self.scalar(value), self.type_of(value.type))

    def load(self, buffer: Value, indices: list[Value]) -> Value:
        b, type = self.b, self.type_of(element_type(buffer.type))
        if self.mask:
            return vector.maskedload(b, buffer, indices, self.mask, arith.zero(b, type))
        return vector.load(b, buffer, indices, type)

    def store(self, value: Value, buffer: Value, indices: list[Value]) -> None:
        if self.mask:
            vector.maskedstore(self.b, buffer, indices, self.mask, value)
        else:
            vector.store(self.b, value, buffer, indices)

    def build(self, op: Op) -> None:
        """For any op of the body but a store."""
        if not op.results or self.kinds.get(op.results[0]) is not Kind.VARYING:
            self.b.clone(op, self.values)
        elif isinstance(op, memref.LoadOp):
            indices = list(map(self.scalar, op.indices))
            self.values[op.result] = self.load(self.scalar(op.memref), indices)
        else:
            operands = list(map(self.vector, op.operands))
            wide = self.b.insert(op.with_parts(operands, list(map(self.type_of, op.result_types))))
            self.values.update(zip(op.results, wide.results, strict=True))
