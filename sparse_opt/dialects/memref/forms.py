"""The irregular syntax of memref ops: see grammar/shaped.lark."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sparse_opt.dialects.shaped.forms import (
    read_functional,
    read_mixed,
    read_type_pair,
    spell_mixed,
    spell_type_pair,
)
from sparse_opt.dialects.shaped.slices import BOX_ATTRIBUTES, Box, BoxOp
from sparse_opt.ir import (
    TRUE,
    UNIT,
    Attribute,
    DenseElementsAttr,
    FunctionType,
    IntegerAttr,
    Malformed,
    MemRefType,
    Op,
    StringAttr,
    SymbolRefAttr,
    TensorType,
    Type,
    TypeAttr,
    bool_attr,
    element_type,
    i32,
    index,
    registry,
)
from sparse_opt.syntax import Form, Printer, Reader, Token, Tree
from sparse_opt.syntax.affine_reader import read_affine_map
from sparse_opt.syntax.dialect_symbols import read_keyword
from sparse_opt.syntax.elements_reader import read_elements
from sparse_opt.syntax.forms import Dictionary

if TYPE_CHECKING:
    from sparse_opt.dialects.memref.access import AtomicRMWOp, GenericAtomicRMWOp, PrefetchOp
    from sparse_opt.dialects.memref.allocation import AllocaScopeOp, GetGlobalOp, GlobalOp
    from sparse_opt.dialects.memref.views import AssumeAlignmentOp, TransposeOp

ATOMIC_KINDS = (
    *("addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxs", "maxu"),
    *("minimumf", "minnumf", "mins", "minu", "mulf", "muli", "ori", "xori"),
)


def _read_view(
    r: Reader,
    kind: type[Op],
    source: Token,
    indices: list[Token],
    attributes: Dictionary,
    signature: Tree,
) -> Op:
    """An op whose operands are a memref and then indices, typed `source to result`."""
    source_type, type = read_type_pair(signature)
    operands = [r.value(source, source_type), *r.values(indices, index)]
    return kind.create(operands, results=[type], attributes=attributes)


class Realloc(Form, terminal="REALLOC_OP"):
    def read(self, r: Reader, kind: type[Op], source: Token, size: Token | None, *rest: Tree) -> Op:
        return _read_view(r, kind, source, [size] if size else [], *rest)

    def write(self, p: Printer, op: Op) -> None:
        source, *size = map(p.name, op.operands)
        p.write(f" {source}{f'({size[0]})' if size else ''}")
        p.write(p.attributes(op) + spell_type_pair(p, op))


class View(Form, terminal="VIEW_OP"):
    def read(self, r: Reader, kind: type[Op], source: Token, shift: Token, *rest: Tree) -> Op:
        sizes, attributes, signature = rest
        return _read_view(r, kind, source, [shift, *(sizes or ())], attributes, signature)

    def write(self, p: Printer, op: Op) -> None:
        source, shift, *sizes = map(p.name, op.operands)
        p.write(f" {source}[{shift}][{', '.join(sizes)}]{p.attributes(op)}{spell_type_pair(p, op)}")


class Transpose(Form, terminal="MEMREF_TRANSPOSE_OP"):
    def read(self, r: Reader, kind: type[Op], source: Token, *rest: Tree) -> Op:
        inputs, results, attributes, signature = rest
        attributes = {**(attributes or {}), "permutation": read_affine_map(inputs, results)}
        return _read_view(r, kind, source, [], attributes, signature)

    def write(self, p: Printer, op: TransposeOp) -> None:
        p.write(f" {p.name(op.source)} {op.permutation.text}")
        p.write(p.attributes(op, "permutation") + spell_type_pair(p, op))


class ReinterpretCast(Form, terminal="REINTERPRET_CAST_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        use: Token,
        lists: Tree,
        attributes: Dictionary,
        signature: Tree,
    ) -> Op:
        source_type, type = read_type_pair(signature)
        source, box = r.value(use, source_type), Box(*(read_mixed(r, items) for items in lists))
        attributes = {**(attributes or {}), **box.attributes}
        return kind.create(source, *box.operands, results=[type], attributes=attributes)

    def write(self, p: Printer, op: BoxOp) -> None:
        offset, sizes, strides = (spell_mixed(p, entries) for entries in op.box)
        p.write(
            f" {p.name(op.operands[0])} to offset: {offset}, sizes: {sizes}, strides: {strides}"
        )
        p.write(p.attributes(op, *BOX_ATTRIBUTES) + spell_type_pair(p, op))


class Global(Form, terminal="MEMREF_GLOBAL_OP"):
    def read(self, r: Reader, kind: type[Op], *parts: Tree) -> Op:
        visibility, constant, symbol, type, contents, attributes = parts
        if not isinstance(type, MemRefType) or not type.is_static:
            raise Malformed(f"a global is a memref of static shape, not {type}")
        own: dict[str, Attribute] = {"sym_name": StringAttr(symbol.name), "type": TypeAttr(type)}
        if visibility is not None:
            own["sym_visibility"] = StringAttr(visibility)
        if constant:
            own[read_keyword(constant, ["constant"])] = UNIT
        if contents and contents.text == "uninitialized":
            own["initial_value"] = UNIT
        elif contents:
            own["initial_value"] = read_elements(contents, TensorType(type.shape, type.element))
        return kind.create(attributes={**(attributes or {}), **own})

    def write(self, p: Printer, op: GlobalOp) -> None:
        visibility = f" {op.sym_visibility}" if op.sym_visibility else ""
        p.write(f"{visibility}{' constant' * op.constant} {op.symbol} : {p(op.type)}")
        contents = op.initial_value
        if isinstance(contents, DenseElementsAttr):
            p.write(f" = dense<{contents.literal()}>")
        elif contents:
            p.write(
                f" = {'uninitialized' if contents is UNIT else p(contents).rsplit(' : ', 1)[0]}"
            )
        p.write(p.attributes(op, "sym_name", "sym_visibility", "constant", "type", "initial_value"))


class GetGlobal(Form, terminal="GET_GLOBAL_OP"):
    def read(
        self, r: Reader, kind: type[Op], symbol: SymbolRefAttr, type: Type, attributes: Dictionary
    ) -> Op:
        return kind.create(results=[type], attributes={**(attributes or {}), "name": symbol})

    def write(self, p: Printer, op: GetGlobalOp) -> None:
        p.write(f" {op.symbol} : {p(op.result.type)}{p.attributes(op, 'name')}")


class Query(Form, terminal="MEMREF_QUERY_OP"):
    """`op %source : type -> types {attributes}`"""

    def read(
        self,
        r: Reader,
        kind: type[Op],
        source: Token,
        type: Type,
        results: list[Type],
        attributes: Dictionary,
    ) -> Op:
        return kind.create(r.value(source, type), results=results, attributes=attributes)

    def write(self, p: Printer, op: Op) -> None:
        p.write(f" {p.typed_names(op.operands)} -> {p.types(op.results)}{p.attributes(op)}")


class AtomicRMW(Form, terminal="ATOMIC_RMW_OP"):
    def read(self, r: Reader, kind: type[Op], keyword: Token, *rest: Tree) -> Op:
        value, memref, subscripts, attributes, type = rest
        number = IntegerAttr(ATOMIC_KINDS.index(read_keyword(keyword, ATOMIC_KINDS)))
        listed, subscripts = r.function_type(type), subscripts or []
        type = FunctionType((*listed.inputs, *[index] * len(subscripts)), listed.results)
        attributes = {**(attributes or {}), "kind": number}
        return read_functional(r, kind, [value, memref, *subscripts], attributes, type)

    def write(self, p: Printer, op: AtomicRMWOp) -> None:
        p.write(f" {ATOMIC_KINDS[op.kind.value]} {p.names(op.operands[:2])}[{p.names(op.indices)}]")
        p.write(f"{p.attributes(op, 'kind')} : {p.functional_type(op.operands[:2], op.results)}")


class GenericAtomicRMW(Form, terminal="GENERIC_ATOMIC_RMW_OP"):
    def read(self, r: Reader, kind: type[Op], memref: Token, *rest: Tree) -> Op:
        subscripts, type, body, attributes = rest
        return kind.create(
            r.value(memref, type),
            r.values(subscripts, index),
            results=[element_type(type)],
            attributes=attributes,
            regions=[r.region(body)],
        )

    def write(self, p: Printer, op: GenericAtomicRMWOp) -> None:
        p.write(f" {p.name(op.memref)}[{p.names(op.indices)}] : {p(op.memref.type)} ")
        p.region(op.atomic_body)
        p.write(p.attributes(op))


class Prefetch(Form, terminal="PREFETCH_OP"):
    _ACCESSES = ("read", "write")
    _CACHES = ("instr", "data")

    def read(self, r: Reader, kind: type[Op], memref: Token, *rest: Tree) -> Op:
        subscripts, access, locality, cache, attributes, type = rest
        hints = {
            "isWrite": bool_attr(read_keyword(access, self._ACCESSES) == "write"),
            "localityHint": IntegerAttr(locality, i32),
            "isDataCache": bool_attr(read_keyword(cache, self._CACHES) == "data"),
        }
        operands = r.value(memref, type), r.values(subscripts, index)
        return kind.create(*operands, attributes={**(attributes or {}), **hints})

    def write(self, p: Printer, op: PrefetchOp) -> None:
        access, cache = self._ACCESSES[op.is_write is TRUE], self._CACHES[op.is_data is TRUE]
        p.write(f" {p.name(op.memref)}[{p.names(op.indices)}], {access}, ")
        p.write(f"locality<{op.locality.value}>, {cache}")
        p.write(f"{p.attributes(op, *op.declared.inherent)} : {p(op.memref.type)}")


class AssumeAlignment(Form, terminal="ASSUME_ALIGNMENT_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        memref: Token,
        alignment: int,
        attributes: Dictionary,
        type: Type,
    ) -> Op:
        attributes = {**(attributes or {}), "alignment": IntegerAttr(alignment, i32)}
        return kind.create(r.value(memref, type), results=[type], attributes=attributes)

    def write(self, p: Printer, op: AssumeAlignmentOp) -> None:
        p.write(f" {p.name(op.memref)}, {op.alignment.value}{p.attributes(op, 'alignment')}")
        p.write(f" : {p(op.memref.type)}")


class AllocaScope(Form, terminal="ALLOCA_SCOPE_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        results: list[Type] | None,
        body: Tree,
        attributes: Dictionary,
    ) -> Op:
        region = r.region(body, terminator=registry.OPS["memref.alloca_scope.return"])
        return kind.create(results=results or (), attributes=attributes, regions=[region])

    def write(self, p: Printer, op: AllocaScopeOp) -> None:
        p.write(f"  -> ({p.types(op.results)}) " if op.results else "  ")
        p.region(op.body_region, entry_arguments=False, terminator=bool(op.results))
        p.write(p.attributes(op))
