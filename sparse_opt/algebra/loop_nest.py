"""The loops of a kernel and the operands that they subscript, and the ways to rearrange them."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from sparse_opt.algebra.declined import Declined, Reason
from sparse_opt.algebra.schedule import Copy
from sparse_opt.algebra.subscripts import linear
from sparse_opt.formats import (
    DimPart,
    Encoding,
    Levels,
    LevelType,
    dim_part,
    encoding_of,
    has_sparse_level,
    levels_of,
)
from sparse_opt.formats.long_dimensions import SHORT_DIMENSION
from sparse_opt.ir.affine_expr import AffineConstant, AffineDim, AffineExpr
from sparse_opt.ir.affine_map import AffineMap
from sparse_opt.ir.spelling import Type
from sparse_opt.ir.types import DYNAMIC, TensorType


class Contents(Enum):
    """What a tensor holds before the loops run."""

    ANYTHING = "anything"
    NOTHING = "nothing"
    ZEROS = "zeros"


class KernelOperand(NamedTuple):
    type: Type
    map: AffineMap
    """From the loops to its subscripts."""
    identity: int = 0
    """Equal for the operands that are one tensor."""
    contents: Contents = Contents.ANYTHING
    is_read: bool = True
    is_padded: bool = False
    """Whether it is a stored tensor with zeros around it."""
    is_lone_slice: bool = False
    """Whether it is a slice of a tensor that cannot be seen."""

    @property
    def levels(self) -> Levels:
        return levels_of(self.type)

    @property
    def encoding(self) -> Encoding | None:
        return encoding_of(self.type)

    @property
    def is_sparse(self) -> bool:
        return has_sparse_level(self.type)

    @property
    def is_mapped(self) -> bool:
        """Whether its levels are not just its dimensions."""
        return (encoding := self.encoding) is not None and not encoding.is_identity

    @property
    def is_fresh(self) -> bool:
        return self.contents is Contents.NOTHING

    @property
    def loops(self) -> list[int]:
        """Those that it depends on, in the order of its levels."""
        subscripts = self.map
        if self.is_sparse and self.levels.encoding.lvl_to_dim:
            subscripts = self.levels.dim_to_lvl.compose(self.map)
        return list(dict.fromkeys(loop for e in subscripts.results for loop in e.dims))

    def _level_types(self, loop: int) -> list[LevelType]:
        """Of the levels that grow with the loop's size."""
        parts = map(dim_part, self.levels.dim_to_lvl.results)
        return [
            type
            for part, type in zip(parts, self.levels.lvl_types, strict=True)
            if part and part.kind != "mod" and loop in self.map.results[part.dim].dims
        ]

    def lists(self, loop: int) -> bool:
        """Whether it stores only some of the loop's coordinates."""
        return self.is_sparse and any(type.is_sparse for type in self._level_types(loop))

    def spans(self, loop: int) -> bool:
        """Whether it has a place for each of the loop's coordinates."""
        return loop in self.loops and not self.lists(loop)

    def derived(self, type: TensorType, map: AffineMap, number: int) -> KernelOperand:
        """Another tensor, made from this one for operand `number` alone."""
        contents = Contents.NOTHING if self.is_fresh else Contents.ANYTHING
        is_slice = levels_of(type).encoding.is_slice
        return KernelOperand(type, map, ~number, contents, self.is_read, is_lone_slice=is_slice)


class LoopNest(NamedTuple):
    operands: tuple[KernelOperand, ...]
    """The inputs, and then the output."""
    is_reduction: tuple[bool, ...]
    """For each loop."""
    original: AffineMap
    """The loops that the nest started with, which the body's indices mean, in terms of these."""

    @property
    def loops(self) -> range:
        return range(len(self.is_reduction))

    @property
    def inputs(self) -> tuple[KernelOperand, ...]:
        return self.operands[:-1]

    @property
    def output(self) -> KernelOperand:
        return self.operands[-1]

    @property
    def sizes(self) -> tuple[int, ...]:
        """Of the loops; `DYNAMIC` where no operand tells."""
        sizes = [DYNAMIC] * len(self.loops)
        for operand in self.operands:
            if isinstance(operand.type, TensorType):
                for subscript, size in zip(operand.map.results, operand.type.shape, strict=True):
                    if isinstance(subscript, AffineDim) and size != DYNAMIC:
                        sizes[subscript.position] = size
        return tuple(sizes)

    @property
    def repeating_loops(self) -> list[int]:
        """Those in which an element of the output may come up again."""
        return [loop for loop in self.loops if AffineDim(loop) not in self.output.map.results]

    @property
    def distinct_loops(self) -> frozenset[int]:
        """Those of which no two iterations write the same element."""
        forms, sizes = filter(None, map(linear, self.output.map.results)), self.sizes
        return frozenset(t.loop for f in forms if f.gaps(sizes) is not None for t in f.terms)

    def is_affordable(self, loop: int, ignoring: int | None = None) -> bool:
        """Whether an array as long as the loop is short, or no longer than one of an operand."""
        others = (operand for n, operand in enumerate(self.operands) if n != ignoring)
        size = self.sizes[loop]
        return (size != DYNAMIC and size <= SHORT_DIMENSION) or any(o.spans(loop) for o in others)

    @property
    def pieces(self) -> list[list[int]]:
        """For each original loop, what it has become: one loop, or two if it runs over blocks."""
        return [sorted(meaning.dims) for meaning in self.original.results]

    def original_of(self, loop: int) -> int:
        return next(old for old, pieces in enumerate(self.pieces) if loop in pieces)

    def with_operand(self, number: int, operand: KernelOperand) -> LoopNest:
        operands = (*self.operands[:number], operand, *self.operands[number + 1 :])
        return self._replace(operands=operands)

    def with_copy(self, copy: Copy) -> LoopNest:
        old = self.operands[copy.operand]
        new = old.derived(old.levels.with_encoding(copy.encoding), old.map, copy.operand)
        return self.with_operand(copy.operand, new)

    def reordered(self, loops: Sequence[int]) -> LoopNest:
        """With these loops, outermost first."""
        if [*loops] == [*self.loops]:
            return self
        return self._split([DimPart(loop) for loop in loops])

    def _split(self, parts: Sequence[DimPart]) -> LoopNest:
        """With a loop for each part, which is a whole loop, its blocks or the places in one."""
        old: list[AffineExpr] = [AffineConstant(0)] * len(self.loops)
        known: dict[AffineExpr, AffineExpr] = {}
        for position, part in sorted(enumerate(parts), key=lambda item: item[1].kind):
            loop = AffineDim(position)
            old[part.dim] += loop * part.block if part.kind == "floordiv" else loop
            if part.kind == "mod" and part.block > 1:
                known.update({loop // part.block: AffineConstant(0), loop % part.block: loop})

        def translate(map: AffineMap) -> AffineMap:
            results = (result.substitute(known) for result in map.substitute(old))
            return AffineMap(len(parts), 0, tuple(results))

        operands = tuple(operand._replace(map=translate(operand.map)) for operand in self.operands)
        is_reduction = tuple(self.is_reduction[part.dim] for part in parts)
        return LoopNest(operands, is_reduction, translate(self.original))

    def over_levels(self) -> LoopNest | Declined:
        """The nest that subscripts levels in place of dimensions, with a loop for each.

            (i, j) -> (i, j)    on    (i floordiv 2, i mod 2, j)

        becomes (a, b, j) -> (a, b, j), and the other operands get a * 2 + b for i.
        """
        nest = self
        mapped = {n: operand.levels for n, operand in enumerate(self.operands) if operand.is_mapped}
        for number, levels in mapped.items():
            old = self.operands[number]
            if fault := _fault_of_map(levels.encoding, old.map):
                return _bad_blocks(f"operand {number} {fault}")
            new = old.derived(levels.demapped_type, levels.dim_to_lvl.compose(old.map), number)
            nest = nest.with_operand(number, new)
        split_count = 0  # The loops that came of splitting stand first.
        for number, levels in mapped.items():
            if levels.is_permutation:
                continue
            held = zip(nest.operands[number].map.results, levels.dim_to_lvl.results, strict=True)
            divided = [s for s, lvl in held if not isinstance(lvl, AffineDim) and _is_compound(s)]
            if any(loop < split_count for subscript in divided for loop in subscript.dims):
                return _bad_blocks(
                    f"operand {number} has other block sizes than an operand before it; "
                    "convert them to one block size"
                )
            parts = list(dict.fromkeys(filter(None, map(dim_part, divided))))
            split_loops = {part.dim for part in parts}
            if len(parts) != 2 * len(split_loops):
                return _bad_blocks(f"operand {number} cuts one loop into blocks of two sizes")
            nest = nest._split([*parts, *(DimPart(n) for n in nest.loops if n not in split_loops)])
            split_count += len(parts)
        stored = nest.output.map.results if nest.output.encoding else ()
        if any(_is_compound(s) and min(s.dims) < split_count for s in stored):
            return _bad_blocks(
                "its sparse output lacks the blocks of an input; give both the same blocks"
            )
        return nest


def _bad_blocks(detail: str) -> Declined:
    return Declined(Reason.BLOCKS, detail)


def _is_compound(subscript: AffineExpr) -> bool:
    return not isinstance(subscript, AffineDim) and bool(subscript.dims)


def _fault_of_map(encoding: Encoding, subscripts: AffineMap) -> str | None:
    if encoding.lvl_to_dim is None:
        return "has symbols in its encoding, which cannot be lowered; use fixed numbers"
    for part in map(dim_part, encoding.dim_to_lvl.results):
        if part and part.kind != "whole" and _is_compound(subscripts.results[part.dim]):
            return (
                f"has the subscript {subscripts.results[part.dim]} on a blocked dimension; "
                "convert it to an encoding without blocks"
            )
    return None
