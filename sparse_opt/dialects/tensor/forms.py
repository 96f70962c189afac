"""The irregular syntax of tensor ops: see grammar/shaped.lark."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sparse_opt.dialects.shaped.forms import (
    read_functional,
    read_mixed,
    read_type_pair,
    spell_functional,
    spell_mixed,
    spell_type_pair,
)
from sparse_opt.dialects.shaped.sizes import dynamic_part, static_part
from sparse_opt.ir import (
    UNIT,
    Attribute,
    DenseArrayAttr,
    IntegerAttr,
    Malformed,
    Op,
    Type,
    element_type,
    i64_array,
    index,
)
from sparse_opt.syntax import Form, Printer, Reader, Token, Tree
from sparse_opt.syntax.dialect_symbols import read_keyword
from sparse_opt.syntax.forms import Dictionary

if TYPE_CHECKING:
    from sparse_opt.dialects.tensor.creation import GenerateOp, SplatOp
    from sparse_opt.dialects.tensor.slices import ConcatOp, PadOp


class Pad(Form, terminal="PAD_OP"):
    def read(self, r: Reader, kind: type[Op], source: Token, nofold: Tree, *rest: Tree) -> Op:
        *lists, body, attributes, signature = rest
        source_type, type = read_type_pair(signature)
        low, high = (read_mixed(r, entries) for entries in lists)
        own = {
            "static_low": i64_array(static_part(low)),
            "static_high": i64_array(static_part(high)),
            "nofold": UNIT if nofold else None,
        }
        return kind.create(
            r.value(source, source_type),
            dynamic_part(low),
            dynamic_part(high),
            results=[type],
            attributes={**own, **(attributes or {})},
            regions=[r.region(body)],
        )

    def write(self, p: Printer, op: PadOp) -> None:
        p.write(f" {p.name(op.source)}{' nofold' * op.nofold}")
        p.write(f" low{spell_mixed(p, op.mixed_low)} high{spell_mixed(p, op.mixed_high)} ")
        p.region(op.region)
        p.write(p.attributes(op, "static_low", "static_high", "nofold") + spell_type_pair(p, op))


class Concat(Form, terminal="TENSOR_CONCAT_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        dim: int,
        uses: list[Token],
        attributes: Dictionary,
        type: Type,
    ) -> Op:
        return read_functional(r, kind, uses, {**(attributes or {}), "dim": IntegerAttr(dim)}, type)

    def write(self, p: Printer, op: ConcatOp) -> None:
        p.write(f" dim({op.dim.value}) {p.names(op.inputs)}{spell_functional(p, op, 'dim')}")


class Generate(Form, terminal="GENERATE_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        sizes: list[Token] | None,
        body: Tree,
        attributes: Dictionary,
        type: Type,
    ) -> Op:
        operands = r.values(sizes, index)
        return kind.create(
            operands, results=[type], attributes=attributes, regions=[r.region(body)]
        )

    def write(self, p: Printer, op: GenerateOp) -> None:
        p.write(f" {p.names(op.operands)} ")
        p.region(op.body)
        p.write(f"{p.attributes(op)} : {p(op.result.type)}")


class Splat(Form, terminal="SPLAT_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        use: Token,
        sizes: list[Token] | None,
        attributes: Dictionary,
        type: Type,
    ) -> Op:
        element = r.value(use, element_type(type))
        return kind.create(element, r.values(sizes, index), results=[type], attributes=attributes)

    def write(self, p: Printer, op: SplatOp) -> None:
        sizes = f"[{p.names(op.dynamic_sizes)}]" if op.dynamic_sizes else ""
        p.write(f" {p.name(op.input)}{sizes}{p.attributes(op)} : {p(op.result.type)}")


class GatherScatter(Form, terminal="GATHER_SCATTER_OP"):
    def __init__(self, dims_key: str) -> None:
        self.dims_key = dims_key

    def read(self, r: Reader, kind: type[Op], *parts: Tree) -> Op:
        *uses, (keyword, dims), unique, attributes, type = parts
        uses = [use for use in uses if use]
        if len(uses) != len(kind.declared.operands):
            raise Malformed(f"{kind.name} takes {len(kind.declared.operands)} operands")
        own: dict[str, Attribute] = {read_keyword(keyword, [self.dims_key]): i64_array(dims or ())}
        if unique:
            own[read_keyword(unique, ["unique"])] = UNIT
        return read_functional(r, kind, uses, {**(attributes or {}), **own}, type)

    def write(self, p: Printer, op: Op) -> None:
        *sources, indices = map(p.name, op.operands)
        dims = op.attributes[self.dims_key]
        assert isinstance(dims, DenseArrayAttr)
        p.write(f" {' into '.join(sources)}[{indices}] {self.dims_key}({list(dims.values)})")
        p.write(" unique" * ("unique" in op.attributes))
        p.write(spell_functional(p, op, self.dims_key, "unique"))
