"""The custom syntax of arithmetic and intrinsics: see grammar/llvm.lark."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sparse_opt.dialects.llvm.attributes import OVERFLOW_BITS, set_flags
from sparse_opt.dialects.shaped.forms import read_functional, spell_functional
from sparse_opt.ir import (
    UNIT,
    Attribute,
    Flag,
    IntegerAttr,
    Malformed,
    Op,
    Type,
    VectorType,
    element_type,
    i32,
    i32_array,
)
from sparse_opt.syntax import Form, Printer, Reader, Token, Tree
from sparse_opt.syntax.dialect_symbols import read_keyword
from sparse_opt.syntax.forms import Dictionary, Regular, share

if TYPE_CHECKING:
    from sparse_opt.dialects.llvm.ops.arithmetic import ConstantOp, ShuffleVectorOp


def flag_keys(kind: type[Op]) -> dict[str, str]:
    """The attribute behind each keyword that can follow the op's name."""
    return {f.name: f.key for f in kind.declared.attributes.values() if isinstance(f, Flag)}


class Constant(Form, terminal="LLVM_CONSTANT_OP"):
    def read(
        self, r: Reader, kind: type[Op], value: Attribute, attributes: Dictionary, type: Type
    ) -> Op:
        return kind.create(results=[type], attributes={"value": value, **(attributes or {})})

    def write(self, p: Printer, op: ConstantOp) -> None:
        p.write(f"({p(op.value)}){p.attributes(op, 'value')} : {p(op.res.type)}")


class Flagged(Regular, terminal="LLVM_SCALAR_OP"):
    """`op exact %a, %b overflow<nsw> : types`; a comparison has its "predicate" first."""

    def read(
        self,
        r: Reader,
        kind: type[Op],
        lead: Token | str | None,
        uses: list[Token],
        overflow: list[Token] | None,
        attributes: Dictionary,
        signature: Tree,
    ) -> Op:
        named = dict(attributes or {})
        if predicates := getattr(kind, "predicates", None):
            if lead not in predicates:
                raise Malformed(f"expected a predicate in quotes: {', '.join(predicates)}")
            named["predicate"] = IntegerAttr(predicates.index(lead))
        elif lead is not None:
            keys = flag_keys(kind)
            if not isinstance(lead, Token) or lead.text not in keys:
                raise Malformed(f"{kind.name} takes no '{lead}'")
            named[keys[lead.text]] = UNIT
        if overflow:
            if "overflowFlags" not in kind.declared.attributes:
                raise overflow[0].error(f"{kind.name} takes no overflow flags")
            words = [read_keyword(word, ["none", *OVERFLOW_BITS]) for word in overflow]
            bits = sum(bit for word, bit in OVERFLOW_BITS.items() if word in words)
            named["overflowFlags"] = IntegerAttr(bits, i32)
        groups = share(uses, kind.declared.operands, "operand")
        return self.create(r, kind, groups, named, signature)

    def write(self, p: Printer, op: Op) -> None:
        lead, overflow, shown = "", "", ["predicate", "overflowFlags"]
        if op.attributes:
            for word, key in flag_keys(type(op)).items():
                lead += f" {word}" * (key in op.attributes)
                shown.append(key)
            predicate, bits = op.attributes.get("predicate"), op.attributes.get("overflowFlags")
            if isinstance(predicate, IntegerAttr) and hasattr(op, "predicates"):
                lead = f' "{op.predicates[predicate.value]}"'
            if isinstance(bits, IntegerAttr) and bits.value:
                overflow = f" overflow<{', '.join(set_flags(bits.value, OVERFLOW_BITS))}>"
        p.write(f"{lead} {p.names(op.operands)}{overflow}")
        p.write(f"{p.attributes(op, *shown)}{self.signature(p, op)}")


class Lane(Form, terminal="LLVM_LANE_OP"):
    """`op %vector[%i : i64] : type`, perhaps with `%value,` first."""

    def read(
        self,
        r: Reader,
        kind: type[Op],
        uses: list[Token],
        position: Token,
        position_type: Type,
        attributes: Dictionary,
        type: Type,
    ) -> Op:
        share([*uses, position], kind.declared.operands, "operand")
        operands = r.value(uses[-1], type), *r.values(uses[:-1], element_type(type))
        result = type if uses[1:] else element_type(type)
        lane = r.value(position, position_type)
        return kind.create(*operands, lane, results=[result], attributes=attributes)

    def write(self, p: Printer, op: Op) -> None:
        p.write(f" {p.names(op.operands[-2::-1])}[{p.typed_names(op.operands[-1:])}]")
        p.write(f"{p.attributes(op)} : {p(op.operands[0].type)}")


class Shuffle(Form, terminal="LLVM_MEMBER_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        uses: list[Token],
        picks: list[int] | None,
        attributes: Dictionary,
        type: Type,
    ) -> Op:
        if not isinstance(type, VectorType) or type.rank != 1 or not picks:
            raise Malformed("expected a one-dimensional vector type, and lanes to pick")
        return kind.create(
            r.values(uses, type),
            results=[type.replace(shape=(len(picks),))],
            attributes={"mask": i32_array(picks), **(attributes or {})},
        )

    def write(self, p: Printer, op: ShuffleVectorOp) -> None:
        p.write(f" {p.names(op.operands)} {list(op.mask.values)}")
        p.write(f"{p.attributes(op, 'mask')} : {p(op.v1.type)} ")


class Called(Form, terminal="LLVM_INTRINSIC_OP"):
    """`op(%a, %b) : (types) -> type`"""

    def read(
        self,
        r: Reader,
        kind: type[Op],
        uses: list[Token] | None,
        attributes: Dictionary,
        type: Type,
    ) -> Op:
        return read_functional(r, kind, uses or (), attributes, type)

    def write(self, p: Printer, op: Op) -> None:
        p.write(f"({p.names(op.operands)}){spell_functional(p, op)}")


class Functional(Form, terminal="LISTED_OP"):
    """`op %a, %b : (types) -> type`"""

    def read(
        self,
        r: Reader,
        kind: type[Op],
        uses: list[Token] | None,
        attributes: Dictionary,
        signature: Tree | None,
    ) -> Op:
        if signature is None or len(signature[0]) != 1 or signature[1]:
            raise Malformed(f"expected a function type at the end of {kind.name}")
        return read_functional(r, kind, uses or (), attributes, signature[0][0])

    def write(self, p: Printer, op: Op) -> None:
        p.write(f" {p.names(op.operands)}{spell_functional(p, op)}")
