"""Attributes that say which unit of a device runs each dimension of a parallel loop."""

from __future__ import annotations

from sparse_opt.dialects.gpu.attributes import AXES, AddressSpace
from sparse_opt.ir import AffineMap, DialectAttribute, EnumAttr, Malformed, Speller
from sparse_opt.syntax import Token, Tree, reads
from sparse_opt.syntax.affine_reader import read_affine_map
from sparse_opt.syntax.dialect_symbols import read_keyword

PROCESSORS = (*(f"{unit}_{axis}" for unit in ("block", "thread") for axis in AXES), "sequential")


class UnitMapping(EnumAttr):
    """For the `mapping` of an `scf.forall`."""

    cases = (*AXES, *(f"linear_dim_{n}" for n in range(10)))


class BlockMapping(UnitMapping, name="gpu.block"):
    pass


class WarpgroupMapping(UnitMapping, name="gpu.warpgroup"):
    pass


class WarpMapping(UnitMapping, name="gpu.warp"):
    pass


class ThreadMapping(UnitMapping, name="gpu.thread"):
    pass


class LaneMapping(UnitMapping, name="gpu.lane"):
    pass


class MemorySpaceMapping(EnumAttr, name="gpu.memory_space"):
    cases = AddressSpace.cases


class MappingMask(DialectAttribute, name="gpu.mask"):
    """A bit for each unit that takes part."""

    bits: int

    def body(self, sp: Speller) -> str:
        return f"<{self.bits}>"


@reads(MappingMask, '"<" INTEGER ">"')
def _read_mask(kind: type[MappingMask], bits: int) -> MappingMask:
    if not -(1 << 63) <= bits < 1 << 64:
        raise Malformed(f"{bits} does not fit in 64 bits")
    return kind(bits % (1 << 64))


class LoopDimMapping(DialectAttribute, name="gpu.loop_dim_map"):
    """For the `mapping` of an `scf.parallel`.

    `map` gives the index from the processor's id, and `bound` their number from that of the steps.
    """

    processor: str
    map: AffineMap = AffineMap.identity(1)
    bound: AffineMap = AffineMap.identity(1)

    def body(self, sp: Speller) -> str:
        map, bound = (str(each).removeprefix("affine_map<")[:-1] for each in (self.map, self.bound))
        return f"<processor = {self.processor}, map = {map}, bound = {bound}>"


@reads(LoopDimMapping, "gpu_loop_mapping")
def _read_loop_mapping(kind: type[LoopDimMapping], parts: Tree) -> LoopDimMapping:
    given = {read_keyword(key, ("processor", "map", "bound")): value for key, value in parts}
    processor = given.get("processor")
    maps = [tree for key in ("map", "bound") if isinstance(tree := given.get(key), list)]
    if len(parts) != 3 or len(maps) != 2 or not isinstance(processor, Token):
        raise Malformed("expected <processor = block_x, map = (d0) -> (d0), bound = (d0) -> (d0)>")
    return kind(read_keyword(processor, PROCESSORS), *(read_affine_map(*tree) for tree in maps))
