"""The custom syntax of the ops on tensors and their storage: see grammar/sparse_tensor.lark."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sparse_opt.dialects.sparse_tensor.encoding_reader import read_any_encoding
from sparse_opt.dialects.sparse_tensor.types import (
    Direction,
    SortAlgorithm,
    SpecifierKind,
    spell_bare,
)
from sparse_opt.ir import UNIT, Malformed, Op, Type, index, index_attr
from sparse_opt.syntax import Form, Printer, Reader, Token, Tree
from sparse_opt.syntax.dialect_symbols import read_enum
from sparse_opt.syntax.forms import Dictionary, Regular, share

if TYPE_CHECKING:
    from sparse_opt.dialects.sparse_tensor import storage_ops, tensor_ops


class Assemble(Form, terminal="ASSEMBLE_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        levels: list[Token] | None,
        values: Token,
        attributes: Dictionary,
        level_types: list[Type] | None,
        values_type: Type,
        result: Type,
    ) -> Op:
        operands = r.values(levels, level_types), r.value(values, values_type)
        return kind.create(*operands, results=[result], attributes=attributes)

    def write(self, p: Printer, op: tensor_ops.AssembleOp) -> None:
        p.write(f" ({p.names(op.levels)}), {p.name(op.values)}{p.attributes(op)}")
        p.write(f" : ({p.types(op.levels)}), {p(op.values.type)} to {p(op.tensor.type)}")


class Disassemble(Form, terminal="DISASSEMBLE_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        tensor: Token,
        attributes: Dictionary,
        type: Type,
        out_levels: Tree,
        out_values: Tree,
        results: Tree,
    ) -> Op:
        levels, values, lengths, values_length = results
        if len(levels or ()) != len(lengths or ()):
            raise Malformed(f"{kind.name} gives one length for each level array")
        return kind.create(
            r.value(tensor, type),
            r.values(*out_levels),
            r.value(*out_values),
            results=[*(levels or ()), values, *(lengths or ()), values_length],
            attributes=attributes,
        )

    def write(self, p: Printer, op: tensor_ops.DisassembleOp) -> None:
        p.write(f" {p.name(op.tensor)}{p.attributes(op)} : {p(op.tensor.type)}")
        p.write(f" out_lvls({p.typed_names(op.out_levels)})")
        p.write(f" out_vals({p.typed_names([op.out_values])})")
        p.write(f" -> ({p.types(op.ret_levels)}), {p(op.ret_values.type)}")
        p.write(f", ({p.types(op.lvl_lens)}), {p(op.val_len.type)}")


class Load(Form, terminal="SPARSE_LOAD_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        tensor: Token,
        has_inserts: Tree | None,
        attributes: Dictionary,
        type: Type,
    ) -> Op:
        every = {"hasInserts": UNIT if has_inserts else None, **(attributes or {})}
        return kind.create(r.value(tensor, type), results=[type], attributes=every)

    def write(self, p: Printer, op: tensor_ops.LoadOp) -> None:
        p.write(f" {p.name(op.tensor)}{' hasInserts' * op.has_inserts}")
        p.write(f"{p.attributes(op, 'hasInserts')} : {p(op.tensor.type)}")


class CrdTranslate(Form, terminal="CRD_TRANSLATE_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        direction: Token,
        coordinates: list[Token] | None,
        encoder: Tree,
        attributes: Dictionary,
        results: list[Type] | None,
    ) -> Op:
        every = {
            "direction": read_enum(Direction, [direction]),
            "encoder": read_any_encoding(encoder),
            **(attributes or {}),
        }
        return kind.create(r.values(coordinates, index), results=results or (), attributes=every)

    def write(self, p: Printer, op: tensor_ops.CrdTranslateOp) -> None:
        p.write(f"  {op.direction.value}[{p.names(op.in_crds)}] as {spell_bare(p, op.encoder)}")
        p.write(f"{p.attributes(op, 'direction', 'encoder')} : {p.types(op.results)}")


class Reorder(Form, terminal="REORDER_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        algorithm: Token,
        tensor: Token,
        attributes: Dictionary,
        type: Type,
        result: Type,
    ) -> Op:
        every = {"algorithm": read_enum(SortAlgorithm, [algorithm]), **(attributes or {})}
        return kind.create(r.value(tensor, type), results=[result], attributes=every)

    def write(self, p: Printer, op: tensor_ops.ReorderCOOOp) -> None:
        p.write(f"  {op.algorithm.value} {p.name(op.input_coo)}{p.attributes(op, 'algorithm')}")
        p.write(f" : {p(op.input_coo.type)} to {p(op.result_coo.type)}")


class Sort(Form, terminal="SORT_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        algorithm: Token,
        n: Token,
        xy: Token,
        ys: list[Token] | None,
        attributes: Dictionary,
        xy_type: Type,
        ys_types: list[Type] | None,
    ) -> Op:
        every = {"algorithm": read_enum(SortAlgorithm, [algorithm]), **(attributes or {})}
        operands = r.value(n, index), r.value(xy, xy_type), r.values(ys, ys_types)
        return kind.create(*operands, attributes=every)

    def write(self, p: Printer, op: storage_ops.SortOp) -> None:
        p.write(f"  {op.algorithm.value} {p.names([op.n, op.xy])}")
        p.write(f" jointly {p.names(op.ys)}" if op.ys else "")
        p.write(f"{p.attributes(op, 'algorithm')} : {p(op.xy.type)}")
        p.write(f" jointly {p.types(op.ys)}" if op.ys else "")


class SliceQuery(Form, terminal="SLICE_QUERY_OP"):
    def read(
        self, r: Reader, kind: type[Op], slice: Token, dim: int, attributes: Dictionary, type: Type
    ) -> Op:
        every = {"dim": index_attr(dim), **(attributes or {})}
        return kind.create(r.value(slice, type), results=[index], attributes=every)

    def write(self, p: Printer, op: storage_ops.SliceQueryOp) -> None:
        p.write(f" {p.name(op.slice)} at {op.dim.value}{p.attributes(op, 'dim')}")
        p.write(f" : {p(op.slice.type)}")


class SpecifierInit(Form, terminal="SPECIFIER_INIT_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        attributes: Dictionary,
        source: Token | None,
        source_type: Type | None,
        result: Type,
    ) -> Op:
        operands = r.values([source] if source else [], [source_type] if source_type else [])
        return kind.create(operands, results=[result], attributes=attributes)

    def write(self, p: Printer, op: storage_ops.StorageSpecifierInitOp) -> None:
        p.write(p.attributes(op))
        p.write(f" with {p.name(op.source)} : from {p(op.source.type)} to" if op.source else " :")
        p.write(f" {p(op.specifier.type)}")


class SpecifierField(Form, terminal="SPECIFIER_FIELD_OP"):
    """Gets a field of a specifier or, `with` a value, sets it."""

    def read(
        self,
        r: Reader,
        kind: type[Op],
        specifier: Token,
        field: Token,
        level: int | None,
        value: Token | None,
        attributes: Dictionary,
        type: Type,
    ) -> Op:
        every = {
            "specifierKind": read_enum(SpecifierKind, [field]),
            "level": None if level is None else index_attr(level),
            **(attributes or {}),
        }
        operands = r.value(specifier, type), r.value(value, index) if value else None
        return kind.create(*operands, results=[type if value else index], attributes=every)

    def write(self, p: Printer, op: storage_ops.SpecifierFieldOp) -> None:
        level = f" at {op.level.value}" if op.level else ""
        value = f" with {p.name(op.operands[1])}" if op.operands[1:] else ""
        p.write(f" {p.name(op.specifier)}  {op.specifier_kind.value}{level}{value}")
        p.write(f"{p.attributes(op, 'specifierKind', 'level')} : {p(op.specifier.type)}")


class PushBack(Form, terminal="PUSH_BACK_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        inbounds: Tree | None,
        uses: list[Token],
        attributes: Dictionary,
        types: list[Type],
    ) -> Op:
        groups = share(r.values(uses, types), kind.declared.operands, "operand")
        every = {"inbounds": UNIT if inbounds else None, **(attributes or {})}
        return kind.create(*groups, results=[types[1], index], attributes=every)

    def write(self, p: Printer, op: storage_ops.PushBackOp) -> None:
        p.write(f"{' inbounds' * op.inbounds} {p.names(op.operands)}")
        p.write(f"{p.attributes(op, 'inbounds')} : {p.types(op.operands)}")


class Compress(Regular, terminal="COMPRESS_OP"):
    def __init__(self) -> None:
        super().__init__("values, filled, added, tensor", updated=lambda *types: types[-1])

    def read(
        self,
        r: Reader,
        kind: type[Op],
        workspace: list[Token],
        tensor: Token,
        coordinates: list[Token] | None,
        attributes: Dictionary,
        signature: Tree,
    ) -> Op:
        groups = share(workspace, kind.declared.operands[:4], "operand")
        return self.create(r, kind, [*groups, [tensor], coordinates or []], attributes, signature)

    def write(self, p: Printer, op: storage_ops.CompressOp) -> None:
        p.write(f" {p.names(op.operands[:4])} into {p.name(op.tensor)}[{p.names(op.lvl_coords)}]")
        p.write(f"{p.attributes(op)}{self.signature(p, op)}")
