"""Globals, addresses, loads and stores."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.llvm.attributes import (
    ATOMIC_OPERATIONS,
    EXTERNAL,
    NO_WRAP_BITS,
    ORDERINGS,
    UNNAMED_ADDRESSES,
    VISIBILITIES,
    Linkage,
)
from sparse_opt.dialects.llvm.ops.arithmetic import fits
from sparse_opt.dialects.llvm.ops.bases import (
    DEREFERENCEABLE,
    INTEGERS,
    POINTERS,
    SYNCSCOPE,
    Bits,
    HasAliasInfo,
    HasAlignment,
    HasDereferenceable,
    keyword_attr,
)
from sparse_opt.dialects.llvm.types import POINTER, VALUE, ArrayType, StructType, member_type
from sparse_opt.ir import (
    ArrayAttr,
    Attr,
    Attribute,
    Body,
    DenseArrayAttr,
    Flag,
    IntegerAttr,
    Op,
    Operand,
    Operands,
    OptionalAttr,
    Result,
    StringAttr,
    SymbolRefAttr,
    SymbolTables,
    Type,
    TypeAttr,
    Value,
    VectorType,
    i1,
    i32,
)
from sparse_opt.ir.constraints import INTEGER, derived
from sparse_opt.ir.effects import ALLOCATE, READ, WRITE, Effect
from sparse_opt.ir.traits import ISOLATED, PURE, SYMBOL

DYNAMIC_INDEX = -(2**31)

_SIZED = ("a type that LLVM has", lambda type: VALUE.accepts(type.value))


class LinkedOp(HasAlignment, traits=[ISOLATED, SYMBOL]):
    """A global or a function."""

    sym_name = Attr(StringAttr)
    linkage = Attr(Linkage, default=EXTERNAL)
    visibility = keyword_attr(VISIBILITIES, "visibility_")
    unnamed_addr = keyword_attr(UNNAMED_ADDRESSES)
    dso_local = Flag()
    section = OptionalAttr(StringAttr)
    comdat = OptionalAttr(SymbolRefAttr)


class GlobalOp(LinkedOp, name="llvm.mlir.global"):
    global_type = Attr(TypeAttr, where=_SIZED)
    constant = Flag()
    thread_local = Flag(key="thread_local_")
    externally_initialized = Flag()
    dbg_exprs = OptionalAttr(ArrayAttr)
    target_specific_attrs = OptionalAttr(ArrayAttr)
    value = OptionalAttr(Attribute)
    addr_space = Attr(IntegerAttr, default=IntegerAttr(0, i32))
    initializer = Body("at most one")

    def verify(self) -> None:
        type = self.global_type.value
        if self.value and (self.initializer.blocks or not fits(self.value, type)):
            raise self.error(f"needs either a value of type {type} or a region that gives one")


class AddressOfOp(Op, name="llvm.mlir.addressof", traits=[PURE]):
    syntax = "$global_name attr-dict `:` type($res)"
    global_name = Attr(SymbolRefAttr)
    res = Result(POINTER)

    def verify_symbol_uses(self, symbols: SymbolTables) -> None:
        if not isinstance(symbols.lookup(self, self.global_name), LinkedOp):
            raise self.error(f"names {self.global_name}, which is no llvm global or function")


class AllocaOp(HasAlignment, name="llvm.alloca"):
    syntax = (
        "(`inalloca` $inalloca^)? $array_size `x` $elem_type"
        " attr-dict `:` functional-type(operands, results)"
    )
    inalloca = Flag()
    alignment = OptionalAttr(IntegerAttr, implied=IntegerAttr(0))
    elem_type = Attr(TypeAttr, where=_SIZED)
    array_size = Operand(INTEGER)
    res = Result(POINTER, effect=ALLOCATE)


class _NoWrap(Bits):
    rule, bits, separator = "llvm_flags", NO_WRAP_BITS, "|"


class GEPOp(Op, name="llvm.getelementptr", traits=[PURE]):
    syntax = (
        "(no-wrap($no_wrap_flags)^)? $base `[` mixed($dynamic_indices, $raw_constant_indices) `]`"
        " attr-dict `:` functional-type(operands, results) `,` $elem_type"
    )
    directives = (_NoWrap,)
    raw_constant_indices = Attr(DenseArrayAttr, key="rawConstantIndices", type=i32)
    elem_type = Attr(TypeAttr, where=_SIZED)
    no_wrap_flags = Attr(IntegerAttr, key="noWrapFlags", default=IntegerAttr(0, i32))
    base = Operand(POINTERS)
    dynamic_indices = Operands(INTEGERS)
    res = Result(POINTERS)

    @property
    def indices(self) -> list[int | Value]:
        dynamic = iter(self.operands[1:])
        return [
            next(dynamic) if n == DYNAMIC_INDEX else n for n in self.raw_constant_indices.values
        ]

    def verify(self) -> None:
        raw = self.raw_constant_indices.values
        if raw.count(DYNAMIC_INDEX) != len(self.operands) - 1:
            raise self.error("needs one operand for each dynamic index")
        type: Type | None = self.elem_type.value
        for position, n in enumerate(raw[1:], 1):
            if isinstance(type, ArrayType | VectorType):
                type = type.element
            elif type is None or (type := member_type(type, [n])) is None:
                raise self.error(f"finds no member of a struct or array with index {position}")


class _MemoryOp(HasAlignment, HasAliasInfo):
    volatile = Flag(key="volatile_")
    syncscope = OptionalAttr(StringAttr)


_VOLATILE = "(`volatile` $volatile^)?"
_ATOMIC = f"(`atomic` {SYNCSCOPE} $ordering^)?"
_GROUP = "(`invariant_group` $invariant_group^)?"


class AccessOp(_MemoryOp):
    ordering = keyword_attr(ORDERINGS)
    invariant_group = Flag(key="invariantGroup")
    nontemporal = Flag()

    def verify(self) -> None:
        if self.ordering.value and self.alignment is None:
            raise self.error("is atomic, so it needs an alignment")

    def effects(self) -> Sequence[Effect] | None:
        return None if self.volatile or self.ordering.value else super().effects()


class LoadOp(AccessOp, HasDereferenceable, name="llvm.load"):
    syntax = (
        f"{_VOLATILE} $addr {_ATOMIC} (`invariant` $invariant^)? {_GROUP} {DEREFERENCEABLE}"
        " attr-dict `:` type($addr) `->` type($res)"
    )
    invariant = Flag()
    addr = Operand(POINTER, effect=READ)
    res = Result(VALUE)


class StoreOp(AccessOp, name="llvm.store"):
    syntax = (
        f"{_VOLATILE} $value `,` $addr {_ATOMIC} {_GROUP}"
        " attr-dict `:` type($value) `,` type($addr)"
    )
    value = Operand(VALUE)
    addr = Operand(POINTER, effect=WRITE)


class AtomicRMWOp(_MemoryOp, name="llvm.atomicrmw"):
    syntax = (
        f"{_VOLATILE} $bin_op $ptr `,` $val {SYNCSCOPE} $ordering"
        " attr-dict `:` type($ptr) `,` type($val)"
    )
    bin_op = keyword_attr(ATOMIC_OPERATIONS)
    ordering = keyword_attr(ORDERINGS)
    ptr = Operand(POINTER)
    val = Operand(VALUE)
    res = Result(type="val")


class AtomicCmpXchgOp(_MemoryOp, name="llvm.cmpxchg"):
    syntax = (
        f"(`weak` $weak^)? {_VOLATILE} $ptr `,` $cmp `,` $val {SYNCSCOPE}"
        " $success_ordering $failure_ordering attr-dict `:` type($ptr) `,` type($cmp)"
    )
    weak = Flag()
    success_ordering = keyword_attr(ORDERINGS)
    failure_ordering = keyword_attr(ORDERINGS)
    ptr = Operand(POINTER)
    cmp = Operand(INTEGER | POINTER)
    val = Operand(type="cmp")
    res = Result(type=derived(lambda type: StructType((type, i1)), "cmp"))
