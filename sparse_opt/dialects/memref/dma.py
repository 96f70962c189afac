"""Copies between memory spaces that run while the program goes on."""

from __future__ import annotations

from sparse_opt.dialects.memref.casts import uncast_operands
from sparse_opt.ir import (
    Folded,
    Malformed,
    MemRefType,
    Op,
    Operand,
    Operands,
    Value,
    index,
)
from sparse_opt.ir.constraints import INDEX, MEMREF
from sparse_opt.syntax import Form, Printer, Reader, Tree


class _DmaOp(Op):
    def fold(self) -> Folded:
        return uncast_operands(self)


class DmaStartOp(_DmaOp, name="memref.dma_start"):
    arguments = Operands()

    def parts(self) -> list[list[Value]]:
        """The source, the target, the count, the tag and the strides. Memrefs have subscripts."""
        parts, rest = [], self.operands
        for role in ("source", "target", "count", "tag"):
            type, size = rest[0].type if rest else None, 1
            if role != "count":
                if not isinstance(type, MemRefType):
                    raise self.error(f"needs a ranked memref as its {role}")
                size += type.rank
            indices = rest[role != "count" : size]
            if len(rest) < size or any(value.type is not index for value in indices):
                raise self.error(f"lacks an operand of type index for its {role}")
            parts.append(rest[:size])
            rest = rest[size:]
        return [*parts, rest]

    def verify_signature(self) -> None:
        if [value.type for value in self.parts()[-1]] not in ([], [index, index]):
            raise self.error("may end only in two indices: a stride, and the elements in each")


class DmaStart(Form, of=[DmaStartOp]):
    rule = "_memref_dma_start"

    def read(self, r: Reader, kind: type[Op], *parts: Tree) -> Op:
        source, target, count, tag, strides, attributes, types = parts
        if len(types) != 3:
            raise Malformed("expected the types of the source, the target and the tag")
        places = [
            [r.value(memref, type), *r.values(subscripts, index)]
            for (memref, subscripts), type in zip((source, target, tag), types, strict=True)
        ]
        operands = [*places[0], *places[1], r.value(count, index), *places[2]]
        return kind.create([*operands, *r.values(strides, index)], attributes=attributes)

    def write(self, p: Printer, op: DmaStartOp) -> None:
        source, target, count, tag, strides = op.parts()
        places = [f"{p.name(memref)}[{p.names(at)}]" for memref, *at in (source, target, tag)]
        spelled = [*places[:2], p.names(count), places[2], *map(p.name, strides)]
        p.write(f" {', '.join(spelled)}{p.attributes(op)}")
        p.write(f" : {p.types([source[0], target[0], tag[0]])}")


class DmaWaitOp(_DmaOp, name="memref.dma_wait"):
    syntax = "$tag `[` $tag_indices `]` `,` $count attr-dict `:` type($tag)"
    tag = Operand(MEMREF)
    tag_indices = Operands(INDEX)
    count = Operand(INDEX)

    def verify_signature(self) -> None:
        if len(self.tag_indices) != self.tag.typed(MemRefType).rank:
            raise self.error(f"needs a subscript for each dimension of {self.tag.type}")
