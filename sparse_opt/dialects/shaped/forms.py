"""Syntax that tensor and memref ops share: see grammar/shaped.lark."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from sparse_opt.dialects.shaped.reshapes import ExpandingOp, ReassociativeOp
from sparse_opt.dialects.shaped.sizes import Mixed, dynamic_part, static_part
from sparse_opt.dialects.shaped.slices import BOX_ATTRIBUTES, Box, BoxOp
from sparse_opt.ir import Attribute, Malformed, Op, Type, Value, i64_array, index
from sparse_opt.syntax import Form, Printer, Reader, Token, Tree
from sparse_opt.syntax.forms import Dictionary


def read_mixed(r: Reader, entries: Sequence[Token | int] | None) -> list[Mixed]:
    """From the grammar's `mixed_list`."""
    for entry in entries or ():
        if isinstance(entry, int) and abs(entry) >> 63:
            raise Malformed(f"{entry} does not fit in an index")
    return [e if isinstance(e, int) else r.value(e, index) for e in entries or ()]


def spell_mixed(p: Printer, entries: Iterable[Mixed]) -> str:
    return f"[{', '.join(p.name(e) if isinstance(e, Value) else str(e) for e in entries)}]"


def read_type_pair(signature: Tree, connective: str = "to") -> tuple[Type, Type]:
    """From a `signature` that must be `type connective type`."""
    left, word, right = signature
    if word is None or word.text != connective or len(left) != 1 or len(right) != 1:
        raise Malformed(f"expected two types with '{connective}' between them after the ':'")
    return left[0], right[0]


def spell_type_pair(p: Printer, op: Op, connective: str = "to") -> str:
    """The types of the first operand and of the result."""
    return f" : {p(op.operands[0].type)} {connective} {p(op.result.type)}"


def read_functional(
    r: Reader, kind: type[Op], uses: Sequence[Token], attributes: Dictionary, type: Type
) -> Op:
    """An op without segments, whose types are all spelled `(operands) -> results`."""
    signature = r.function_type(type)
    operands = r.values(uses, signature.inputs)
    return kind.create(operands, results=signature.results, attributes=attributes)


def spell_functional(p: Printer, op: Op, *shown: str) -> str:
    return f"{p.attributes(op, *shown)} : {p.functional_type(op.operands, op.results)}"


class Allocation(Form, terminal="ALLOCATION_OP"):
    """`op(%sizes)[%symbols] : type`"""

    def read(
        self,
        r: Reader,
        kind: type[Op],
        sizes: list[Token] | None,
        symbols: list[Token] | None,
        attributes: Dictionary,
        type: Type,
    ) -> Op:
        groups = [r.values(sizes, index), r.values(symbols, index)]
        if symbols and not kind.declared.segmented:
            raise symbols[0].error(f"{kind.name} takes no symbols")
        return kind.create(*groups, results=[type], attributes=attributes)

    def write(self, p: Printer, op: Op) -> None:
        sizes, *symbols = (p.names(field.values(op)) for field in op.declared.operands)
        bracketed = f"[{symbols[0]}]" if any(symbols) else ""
        p.write(f"({sizes}){bracketed}{p.attributes(op)} : {p(op.result.type)}")


class Slice(Form, terminal="SLICE_OP"):
    """`op %whole[offsets] [sizes] [strides]`, with `%part into` first if it inserts."""

    def read(self, r: Reader, kind: type[Op], part: Token | None, whole: Token, *rest: Tree) -> Op:
        *lists, attributes, signature = rest
        if (part is not None) != ("dest" in kind.declared.fields):
            raise Malformed(f"{kind.name} takes {'no' if part else 'a'} value before 'into'")
        first, second = read_type_pair(signature, "into" if part else "to")
        sources = r.values([part, whole], [first, second]) if part else [r.value(whole, first)]
        box = Box(*(read_mixed(r, entries) for entries in lists))
        attributes = {**(attributes or {}), **box.attributes}
        return kind.create(*sources, *box.operands, results=[second], attributes=attributes)

    def write(self, p: Printer, op: BoxOp) -> None:
        inserts = "dest" in op.declared.fields
        sources = " into ".join(map(p.name, op.operands[: 1 + inserts]))
        box = " ".join(spell_mixed(p, entries) for entries in op.box)
        p.write(f" {sources}{box}{p.attributes(op, *BOX_ATTRIBUTES)}")
        p.write(spell_type_pair(p, op, "into" if inserts else "to"))


class Reassociative(Form, terminal="REASSOCIATIVE_OP"):
    """`op %source [[0, 1]] output_shape [2, %n] : type into type`"""

    def read(
        self,
        r: Reader,
        kind: type[Op],
        source: Token,
        groups: Attribute,
        output_shape: Tree,
        attributes: Dictionary,
        signature: Tree,
    ) -> Op:
        source_type, type = read_type_pair(signature, "into")
        sizes = read_mixed(r, output_shape)
        own = {"reassociation": groups}
        if issubclass(kind, ExpandingOp):
            own["static_output_shape"] = i64_array(static_part(sizes))
        elif sizes:
            raise Malformed(f"{kind.name} takes no output_shape")
        operands = [r.value(source, source_type), *dynamic_part(sizes)]
        return kind.create(operands, results=[type], attributes={**(attributes or {}), **own})

    def write(self, p: Printer, op: ReassociativeOp) -> None:
        p.write(f" {p.name(op.operands[0])} {p(op.reassociation)}")
        if isinstance(op, ExpandingOp):
            p.write(f" output_shape {spell_mixed(p, op.output_sizes)}")
        p.write(p.attributes(op, "reassociation", "static_output_shape"))
        p.write(spell_type_pair(p, op, "into"))


class Reshape(Form, terminal="RESHAPE_OP"):
    """`op %source(%shape) : (types) -> type`"""

    def read(
        self,
        r: Reader,
        kind: type[Op],
        source: Token,
        shape: Token,
        attributes: Dictionary,
        type: Type,
    ) -> Op:
        return read_functional(r, kind, [source, shape], attributes, type)

    def write(self, p: Printer, op: Op) -> None:
        source, shape = map(p.name, op.operands)
        p.write(f" {source}({shape}){spell_functional(p, op)}")
