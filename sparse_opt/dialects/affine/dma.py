"""Copies between memory spaces that run while the program goes on, with affine subscripts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from sparse_opt.dialects.affine.directives import read_subscripts, spell_subscripts
from sparse_opt.dialects.affine.maps import Applied
from sparse_opt.dialects.affine.scope import verify_inputs
from sparse_opt.dialects.memref.casts import uncast_operands
from sparse_opt.ir import (
    AffineMap,
    Folded,
    Malformed,
    MemRefType,
    Op,
    Operands,
    Value,
    index,
)
from sparse_opt.ir.effects import READ, WRITE, Effect
from sparse_opt.syntax import Form, Printer, Reader, Tree


class DmaOp(Op):
    """Its operands are each memref with the inputs of its map, and then some counts."""

    arguments = Operands()
    maps: ClassVar[tuple[str, ...]]
    """The attributes that hold its maps. mlir-opt does not count them as properties."""
    counts: ClassVar[tuple[int, ...]]
    """How many operands may follow the memrefs."""

    def places(self) -> tuple[list[tuple[Value, Applied]], list[Value]]:
        """Each memref with its subscripts, and the counts."""
        places, rest = [], self.operands
        for key in self.maps:
            map = self.attributes.get(key)
            if not isinstance(map, AffineMap) or not rest:
                raise self.error(f"needs an affine map '{key}', and a memref that it subscripts")
            end = 1 + map.dim_count + map.symbol_count
            places.append((rest[0], Applied(map, rest[1:end])))
            rest = rest[end:]
        return places, rest

    def verify(self) -> None:
        places, counts = self.places()
        for memref, subscripts in places:
            if not isinstance(memref.type, MemRefType):
                raise self.error(f"needs a ranked memref, not {memref.type}")
            verify_inputs(self, *subscripts)
        if len(counts) not in self.counts or any(count.type is not index for count in counts):
            wanted = " or ".join(map(str, self.counts))
            raise self.error(f"needs {wanted} operands of type index after its memrefs")

    def fold(self) -> Folded:
        return uncast_operands(self)


class DmaStartOp(DmaOp, name="affine.dma_start"):
    maps = ("src_map", "dst_map", "tag_map")
    counts = (1, 3)

    def effects(self) -> Sequence[Effect]:
        source, target, tag = (memref for memref, _ in self.places()[0])
        return Effect(READ, source), Effect(WRITE, target), Effect(READ, tag), Effect(WRITE, tag)


class DmaWaitOp(DmaOp, name="affine.dma_wait"):
    maps = ("tag_map",)
    counts = (1,)


class Dma(Form, of=[DmaOp]):
    rule = "_affine_dma"

    def read(self, r: Reader, kind: type[DmaOp], *parts: Tree) -> Op:
        *given, types = parts
        count = len(kind.maps)
        subscripted = [subscripts is not None for _, subscripts in given]
        if len(types) != count or subscripted != [True] * count + [False] * (len(given) - count):
            raise Malformed(f"{kind.name} takes {count} memrefs with subscripts, and their types")
        operands, maps = [], {}
        for key, (memref, subscripts), type in zip(kind.maps, given, types, strict=False):
            maps[key], uses = read_subscripts(subscripts[0])
            operands += [r.value(memref, type), *r.values(uses, index)]
        operands += r.values([use for use, _ in given[count:]], index)
        return kind.create(operands, attributes=maps)

    def write(self, p: Printer, op: DmaOp) -> None:
        places, counts = op.places()
        spelled = [f"{p.name(memref)}[{spell_subscripts(p, *at)}]" for memref, at in places]
        p.write(f" {', '.join(spelled)}, {p.names(counts)} : {p.types(m for m, _ in places)}")
