"""Ops that bring memory into being, and end its life."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.memref.casts import fold_operand_cast
from sparse_opt.dialects.shaped.sizes import verify_dynamic_sizes, verify_same_element
from sparse_opt.ir import (
    DYNAMIC,
    UNIT,
    AffineMap,
    Attr,
    Attribute,
    Body,
    Flag,
    Folded,
    IntegerAttr,
    Malformed,
    MemRefType,
    Op,
    Operand,
    Operands,
    OptionalAttr,
    OptionalOperand,
    Result,
    Results,
    StridedLayout,
    StringAttr,
    SymbolRefAttr,
    SymbolTables,
    TensorType,
    TypeAttr,
    Value,
    i64,
    note,
)
from sparse_opt.ir.constraints import ANY_MEMREF, INDEX, MEMREF, ranked
from sparse_opt.ir.effects import ALLOCATE, FREE
from sparse_opt.ir.traits import PURE, RECURSIVE_EFFECTS, SYMBOL, TERMINATOR, has_parent
from sparse_opt.syntax import Directive, Printer, Reader, Tree
from sparse_opt.syntax.elements_reader import read_elements

ALIGNMENT = ("a power of two of type i64", lambda a: a.type is i64 and a.value.bit_count() == 1)


def _symbol_count(layout: Attribute | None) -> int:
    if isinstance(layout, StridedLayout):
        return (layout.offset, *layout.strides).count(DYNAMIC)
    return layout.symbol_count if isinstance(layout, AffineMap) else 0


def verify_allocation(op: Op, sizes: Sequence[Value], symbols: Sequence[Value]) -> None:
    type = op.results[0].typed(MemRefType)
    verify_dynamic_sizes(op, type, sizes)
    if len(symbols) != (wanted := _symbol_count(type.layout)):
        raise op.error(f"needs a value in [...] for each unknown of its layout: {wanted}")


class AllocLikeOp(Op):
    syntax = "`(` $dynamic_sizes `)` (`` `[` $symbol_operands^ `]`)? attr-dict `:` type($memref)"
    dynamic_sizes = Operands(INDEX)
    symbol_operands = Operands(INDEX)
    alignment = OptionalAttr(IntegerAttr, where=("at least 0", lambda a: a.value >= 0))

    def verify_signature(self) -> None:
        verify_allocation(self, self.dynamic_sizes, self.symbol_operands)


class AllocOp(AllocLikeOp, name="memref.alloc"):
    memref = Result(MEMREF, effect=ALLOCATE, hint="alloc")


class AllocaOp(AllocLikeOp, name="memref.alloca"):
    memref = Result(MEMREF, effect=ALLOCATE, hint="alloca")


class ReallocOp(Op, name="memref.realloc"):
    syntax = (
        "$source (`(` $dynamic_result_size^ `)`)? attr-dict `:` type($source) `to` type($memref)"
    )
    source = Operand(ranked(MEMREF, 1), effect=FREE)
    dynamic_result_size = OptionalOperand(INDEX)
    alignment = OptionalAttr(IntegerAttr)
    memref = Result(ranked(MEMREF, 1), effect=ALLOCATE)

    def verify_signature(self) -> None:
        source, type = self.source.typed(MemRefType), self.memref.typed(MemRefType)
        verify_same_element(self, self.source, self.memref)
        verify_dynamic_sizes(self, type, self.operands[1:])
        if source.layout or type.layout or source.memory_space is not type.memory_space:
            raise self.error("needs memrefs without a layout, in one memory space")


class DeallocOp(Op, name="memref.dealloc"):
    syntax = "$memref attr-dict `:` type($memref)"
    memref = Operand(ANY_MEMREF, effect=FREE)

    def fold(self) -> Folded:
        return fold_operand_cast(self)


class AllocaScopeOp(Op, name="memref.alloca_scope", traits=[RECURSIVE_EFFECTS]):
    syntax = "` ` (` ` `->` result-list($outputs)^)? yielding($body_region) attr-dict"
    outputs = Results()
    body_region = Body(terminator="memref.alloca_scope.return")

    def verify_regions(self) -> None:
        last = self.body_region.entry.last
        if not isinstance(last, AllocaScopeReturnOp) or last.operand_types != self.result_types:
            raise self.error("must end in a memref.alloca_scope.return of its result types")


class AllocaScopeReturnOp(
    Op,
    name="memref.alloca_scope.return",
    traits=[PURE, TERMINATOR, has_parent("memref.alloca_scope")],
):
    syntax = "attr-dict ($values^ `:` type($values))?"
    values = Operands()


def _is_static_memref(type: TypeAttr) -> bool:
    return isinstance(type.value, MemRefType) and type.value.is_static


class _TypedContents(Directive):
    """`memref<2xi32> = dense<[1, 2]>`: the elements go without a type of their own."""

    rule = 'TYPE ["=" memref_contents]'

    def read(self, r: Reader, tree: Tree) -> tuple[TypeAttr, Attribute | None]:
        type, contents = tree
        if not _is_static_memref(TypeAttr(type)):
            raise Malformed(f"a global is a memref of static shape, not {type}")
        if contents is None or contents.text == "uninitialized":
            return TypeAttr(type), contents and UNIT
        return TypeAttr(type), read_elements(contents, TensorType(type.shape, type.element))

    def write(self, p: Printer, type: TypeAttr, contents: Attribute | None) -> str:
        if contents is None or contents is UNIT:
            return p(type.value) + " = uninitialized" * (contents is UNIT)
        return f"{p(type.value)} = {p(contents).rsplit(' : ', 1)[0]}"


class GlobalOp(Op, name="memref.global", traits=[SYMBOL]):
    syntax = (
        "($sym_visibility^)? (`constant` $constant^)? $sym_name"
        " `:` typed-contents($type_attr, $initial_value) attr-dict"
    )
    directives = (_TypedContents,)
    sym_name = Attr(StringAttr)
    sym_visibility = OptionalAttr(StringAttr)
    type_attr = Attr(TypeAttr, key="type", where=("a memref of static shape", _is_static_memref))
    initial_value = OptionalAttr(Attribute)
    """Elements; `UNIT` if they are left undefined; None if the global is defined elsewhere."""
    constant = Flag()
    alignment = OptionalAttr(IntegerAttr, where=ALIGNMENT)

    @property
    def type(self) -> MemRefType:
        assert isinstance(self.type_attr.value, MemRefType)
        return self.type_attr.value

    @property
    def symbol(self) -> SymbolRefAttr:
        return SymbolRefAttr(self.sym_name.value)

    def verify_signature(self) -> None:
        contents, type = self.initial_value, self.type
        wanted = TensorType(type.shape, type.element)
        if contents not in (None, UNIT) and getattr(contents, "type", None) is not wanted:
            raise self.error(f"needs elements of type {wanted} as its initial value")


class GetGlobalOp(Op, name="memref.get_global", traits=[PURE]):
    syntax = "$symbol `:` type($memref) attr-dict"
    symbol = Attr(SymbolRefAttr, key="name")
    memref = Result(MEMREF)

    def verify_symbol_uses(self, symbols: SymbolTables) -> None:
        found = symbols.lookup(self, self.symbol)
        if not isinstance(found, GlobalOp):
            raise self.error(f"names {self.symbol}, which is not a memref.global")
        if found.type is not self.memref.type:
            declared = note(found.loc, f"it is declared as {found.type}")
            raise self.error(f"gives {self.memref.type}, unlike {self.symbol}", declared)
