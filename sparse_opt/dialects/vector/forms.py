"""The custom syntax of vector ops: see grammar/vector.lark."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sparse_opt.dialects.arith.attributes import NO_FASTMATH, FastMathFlags
from sparse_opt.dialects.vector.attributes import NEWLINE, CombiningKind, Punctuation
from sparse_opt.dialects.vector.transfer_maps import (
    in_bounds_attr,
    minor_identity,
    transfer_mask_type,
)
from sparse_opt.ir import (
    DYNAMIC,
    AffineMap,
    DenseArrayAttr,
    Malformed,
    Op,
    ShapedType,
    StringAttr,
    TensorType,
    Type,
    VectorType,
    i64_array,
    index,
)
from sparse_opt.syntax import Form, Listed, Printer, Reader, Token, Tree
from sparse_opt.syntax.dialect_symbols import read_enum, read_flags
from sparse_opt.syntax.forms import Dictionary, Regular, share

if TYPE_CHECKING:
    from sparse_opt.dialects.vector.ops import PositionedOp, PrintOp, ReductionOp
    from sparse_opt.dialects.vector.transfers import TransferOp


class Print(Form, terminal="VECTOR_PRINT_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        source: Token | None,
        type: Type,
        text: str | None,
        punctuation: Token | None,
        attributes: Dictionary,
    ) -> Op:
        written = {
            "stringLiteral": None if text is None else StringAttr(text),
            "punctuation": read_enum(Punctuation, [punctuation]) if punctuation else None,
        }
        value = r.value(source, type) if source else None
        return kind.create(value, attributes={**written, **(attributes or {})})

    def write(self, p: Printer, op: PrintOp) -> None:
        if op.source:
            p.write(f" {p.typed_names([op.source])}")
        if op.string_literal:
            p.write(f" str {op.string_literal}")
        if op.punctuation is not NEWLINE:
            p.write(f" punctuation <{op.punctuation.value}>")
        p.write(p.attributes(op, "stringLiteral", "punctuation"))


class Access(Regular, terminal="VECTOR_ACCESS_OP"):
    """`op %base[%i] [%lanes], %mask, %value : types`; the lanes are for gathers and scatters."""

    def read(
        self,
        r: Reader,
        kind: type[Op],
        leading: Token | None,
        base: Token,
        subscripts: list[Token] | None,
        offsets: Token | None,
        rest: list[Token] | None,
        attributes: Dictionary,
        signature: Tree,
    ) -> Op:
        indexed = "lanes" in kind.declared.fields
        if leading or len(rest or ()) != 2 or bool(offsets) != indexed:
            lanes = " [%lanes]" if indexed else ""
            raise Malformed(f"expected {kind.name} %base[...]{lanes}, %mask, %vector")
        singles = [[use] for use in (offsets, *(rest or ())) if use]
        return self.create(r, kind, [[base], subscripts or [], *singles], attributes, signature)

    def write(self, p: Printer, op: Op) -> None:
        base, *subscripts, mask, value = map(p.name, op.operands)
        lanes = f" [{subscripts.pop()}]" if "lanes" in op.declared.fields else ""
        p.write(f" {base}[{', '.join(subscripts)}]{lanes}, {mask}, {value}")
        p.write(f"{p.attributes(op)}{self.signature(p, op)}")


class Scatter(Access):
    """An `Access` with a result if it writes to a tensor."""

    def __init__(self, operands: str) -> None:
        super().__init__(operands)
        self.on_tensor = Access(f"{operands} -> output")

    def read(self, r: Reader, kind: type[Op], *parts: Tree) -> Op:
        if parts[-1][1]:
            return self.on_tensor.read(r, kind, *parts)
        read = super().read(r, kind, *parts)
        read.results = ()
        return read

    def write(self, p: Printer, op: Op) -> None:
        Access.write(self.on_tensor if op.results else self, p, op)


class Transfer(Form, terminal="VECTOR_ACCESS_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        stored: Token | None,
        base: Token,
        subscripts: list[Token] | None,
        offsets: Token | None,
        rest: list[Token] | None,
        attributes: Dictionary,
        signature: Tree,
    ) -> Op:
        reading, rest = "padding" in kind.declared.fields, rest or []
        if offsets or reading == bool(stored) or len(rest) - reading not in (0, 1):
            shape = "%base[...], %padding" if reading else "%vector, %base[...]"
            raise Malformed(f"expected {kind.name} {shape}, and perhaps a mask")
        shaped, vector = self._types(signature, reading)
        permutation = (attributes or {}).get("permutation_map") or minor_identity(shaped, vector)
        if not isinstance(permutation, AffineMap):
            raise Malformed(f"moving {vector} to or from {shaped} needs a permutation_map")
        attributes = {
            "permutation_map": permutation,
            "in_bounds": in_bounds_attr([False] * len(permutation.results)),
            **(attributes or {}),
        }
        access = r.value(base, shaped), r.values(subscripts, index)
        mask = r.values(rest[reading:], transfer_mask_type(vector, permutation))
        if stored is None:
            padding = r.value(rest[0], shaped.element)
            return kind.create(*access, padding, mask, results=[vector], attributes=attributes)
        results = [shaped] if isinstance(shaped, TensorType) else []
        value = r.value(stored, vector)
        return kind.create(value, *access, mask, results=results, attributes=attributes)

    def _types(self, signature: Tree, reading: bool) -> tuple[ShapedType, VectorType]:
        types, connective, _ = signature
        if len(types) == 2 and not connective:
            shaped, vector = types if reading else reversed(types)
            is_container = isinstance(shaped, ShapedType) and not isinstance(shaped, VectorType)
            if is_container and isinstance(vector, VectorType):
                return shaped, vector
        wanted = ["a ranked memref or tensor", "a vector"][:: 1 if reading else -1]
        raise Malformed(f"expected two types: {', then '.join(wanted)}")

    def write(self, p: Printer, op: TransferOp) -> None:
        start, end = op.operands.index(op.base), len(op.indices) + 1
        names = list(map(p.name, op.operands))
        names[start : start + end] = [f"{names[start]}[{p.names(op.indices)}]"]
        implied = ["in_bounds"] * (not any(op.bounded))
        if op.permutation_map is minor_identity(op.base_type, op.vector_type):
            implied.append("permutation_map")
        types = (op.vector_type, op.base_type) if start else (op.base_type, op.vector_type)
        p.write(f" {', '.join(names)}{p.attributes(op, *implied)} : {p.join(types)}")


class Positioned(Regular, terminal="VECTOR_POSITION_OP"):
    """`op %vector[0, %i] : types` and `op %value, %vector [0, %i] : types`"""

    def read(
        self,
        r: Reader,
        kind: type[Op],
        uses: list[Token],
        position: list[Token | int] | None,
        attributes: Dictionary,
        signature: Tree,
    ) -> Op:
        items = position or []
        static = i64_array(item if isinstance(item, int) else DYNAMIC for item in items)
        groups = share(uses, kind.declared.operands[:-1], "operand")
        groups.append([item for item in items if isinstance(item, Token)])
        attributes = {"static_position": static, **(attributes or {})}
        return self.create(r, kind, groups, attributes, signature)

    def write(self, p: Printer, op: PositionedOp) -> None:
        leading = op.operands[: len(op.declared.operands) - 1]
        items = [str(item) if isinstance(item, int) else p.name(item) for item in op.position]
        p.write(f" {p.names(leading)}{' ' * (len(leading) - 1)}[{', '.join(items)}]")
        p.write(f"{p.attributes(op, 'static_position')}{self.signature(p, op)}")


class WithIntegers(Regular, terminal="VECTOR_LIST_OP"):
    """`op %operands [1, 2] : types`, where the list is the attribute `key`."""

    def __init__(self, signature: str, key: str) -> None:
        super().__init__(signature)
        self.key = key

    def read(
        self,
        r: Reader,
        kind: type[Op],
        uses: list[Token],
        integers: list[int] | None,
        attributes: Dictionary,
        signature: Tree,
    ) -> Op:
        attributes = {self.key: i64_array(integers or ()), **(attributes or {})}
        groups = share(uses, kind.declared.operands, "operand")
        return self.create(r, kind, groups, attributes, signature)

    def write(self, p: Printer, op: Op) -> None:
        integers = op.attributes[self.key]
        assert isinstance(integers, DenseArrayAttr)
        operands = f" {p.names(op.operands)}{',' * (len(op.operands) == 1)}" if op.operands else ""
        p.write(f"{operands} {list(integers.values)}")
        p.write(f"{p.attributes(op, self.key)}{self.signature(p, op)}")


class Shuffle(WithIntegers):
    def read(self, r: Reader, kind: type[Op], *parts: Tree) -> Op:
        op = super().read(r, kind, *parts)
        source = op.result.type
        if isinstance(source, VectorType):
            op.result.type = VectorType((len(parts[1] or ()), *source.shape[1:]), source.element)
        return op


class ToElements(Listed):
    def read(self, r: Reader, kind: type[Op], *parts: Tree) -> Op:
        single = super().read(r, kind, *parts)
        count = single.operands[0].typed(VectorType).element_count
        op = single.with_parts(single.operands, single.result_types * count)
        single.erase()
        return op


class Reduction(Regular, terminal="VECTOR_REDUCTION_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        combining: Token,
        uses: list[Token],
        flags: list[Token] | None,
        attributes: Dictionary,
        signature: Tree,
    ) -> Op:
        attributes = {
            "kind": read_enum(CombiningKind, [combining]),
            "fastmath": read_flags(FastMathFlags, flags or ()),
            **(attributes or {}),
        }
        groups = share(uses, kind.declared.operands, "operand")
        return self.create(r, kind, groups, attributes, signature)

    def write(self, p: Printer, op: ReductionOp) -> None:
        flags = "" if op.fastmath is NO_FASTMATH else f" fastmath{op.fastmath.body(p)}"
        p.write(f" <{op.kind.value}>, {p.names(op.operands)}{flags}")
        p.write(f"{p.attributes(op, 'kind', 'fastmath')}{self.signature(p, op)}")
