"""Ops that loop over stored entries."""

from __future__ import annotations

from sparse_opt.dialects.sparse_tensor.terminator import check_region
from sparse_opt.dialects.sparse_tensor.types import (
    ITER_SPACE,
    ITERATOR,
    SPARSE_TENSOR,
    IteratorType,
    IterSpaceType,
    count_attr,
    read_level_range,
    set_bits,
    spell_level_range,
)
from sparse_opt.formats import levels_of
from sparse_opt.ir import (
    AffineMap,
    ArrayAttr,
    Attr,
    BlockArgument,
    Bodies,
    Body,
    IntegerAttr,
    Op,
    Operand,
    Operands,
    OptionalAttr,
    OptionalOperand,
    Region,
    Result,
    Results,
    Type,
    Value,
    i64,
    index,
    index_attr,
)
from sparse_opt.ir.constraints import TENSOR, element_of
from sparse_opt.ir.diagnostics import parenthesized, plural
from sparse_opt.ir.traits import LOOP_LIKE, PURE, RECURSIVE_EFFECTS
from sparse_opt.syntax import Directive, Printer, Reader, Tree


def _check_carried(op: Op, init_args: list[Value]) -> None:
    initial = [value.type for value in init_args]
    if initial != op.result_types:
        raise op.error(
            f"starts from {parenthesized(initial)}, but gives {parenthesized(op.result_types)}"
        )


class ForeachOp(Op, name="sparse_tensor.foreach"):
    """Runs its body on each stored entry: its coordinates, its value, then the carried values."""

    syntax = (
        "`in` $tensor (`init` `(` $init_args^ `)`)? attr-dict `:` type(operands)"
        " (`->` type($outputs)^)? `do` $region"
    )
    tensor = Operand(TENSOR)
    init_args = Operands()
    order = OptionalAttr(AffineMap)
    outputs = Results()
    region = Body(terminator="sparse_tensor.yield")

    def verify(self) -> None:
        tensor = levels_of(self.tensor)
        if self.order is not None and self.order.dim_count != tensor.lvl_rank:
            raise self.error(f"needs an order of {plural(tensor.lvl_rank, 'level')}")
        _check_carried(self, self.init_args)
        takes = [*[index] * tensor.dim_rank, tensor.element, *self.result_types]
        check_region(self, "body", self.region, takes, self.result_types)


class _Levels(Directive):
    rule = "sparse_tensor_levels"

    def read(self, r: Reader, tree: Tree) -> tuple[IntegerAttr, ...]:
        return tuple(map(index_attr, read_level_range(*tree)))

    def write(self, p: Printer, lo: IntegerAttr, hi: IntegerAttr) -> str:
        return spell_level_range(lo.value, hi.value)


class ExtractIterSpaceOp(Op, name="sparse_tensor.extract_iteration_space", traits=[PURE]):
    """The entries of some levels, under the entry of the level before that `parent_iter` is at."""

    syntax = (
        "$tensor (`at` $parent_iter^)? levels($lo_lvl, $hi_lvl) attr-dict `:` type(operands)"
        " `->` type($extracted_space)"
    )
    directives = (_Levels,)
    tensor = Operand(SPARSE_TENSOR)
    parent_iter = OptionalOperand(ITERATOR)
    lo_lvl = count_attr("loLvl")
    hi_lvl = count_attr("hiLvl")
    extracted_space = Result(ITER_SPACE)

    def verify(self) -> None:
        encoding, lo, hi = levels_of(self.tensor).encoding, self.lo_lvl.value, self.hi_lvl.value
        if not lo < hi <= encoding.lvl_rank:
            have = plural(encoding.lvl_rank, "level")
            raise self.error(f"cannot take levels {lo} to {hi} of a tensor with {have}")
        if (self.parent_iter is None) != (lo == 0):
            raise self.error("takes a parent iterator exactly when it starts below level 0")
        if self.parent_iter is not None:
            parent = self.parent_iter.typed(IteratorType)
            if parent.encoding is not encoding:
                raise self.error("needs a parent iterator with the encoding of the tensor")
            if parent.hi_lvl != lo:
                raise self.error(f"needs a parent iterator that ends at level {lo - 1}")
        if self.extracted_space.type is not IterSpaceType(encoding, lo, hi):
            raise self.error(f"must give {IterSpaceType(encoding, lo, hi)}")


class ExtractValOp(Op, name="sparse_tensor.extract_value", traits=[PURE]):
    syntax = "$tensor `at` $iterator attr-dict `:` type($tensor) `,` type($iterator)"
    tensor = Operand(SPARSE_TENSOR)
    iterator = Operand(ITERATOR)
    value = Result(type=element_of("tensor"))

    def verify(self) -> None:
        tensor, iterator = levels_of(self.tensor), self.iterator.typed(IteratorType)
        if iterator.encoding is not tensor.encoding:
            raise self.error("needs an iterator with the encoding of the tensor")
        if iterator.hi_lvl != tensor.lvl_rank:
            raise self.error("needs an iterator of the last level, which has the values")


class SpaceLoopOp(Op, traits=[RECURSIVE_EFFECTS]):
    """A loop whose regions take the carried values, the coordinates in use, then iterators."""

    crd_used_lvls = Attr(IntegerAttr, key="crdUsedLvls", where=("an i64", lambda a: a.type is i64))
    outputs = Results()

    @property
    def space_dim(self) -> int:
        return self.operands[0].typed(IterSpaceType).space_dim

    @property
    def used_levels(self) -> list[int]:
        """The levels, counted from the space's first, whose coordinates the regions take."""
        return set_bits(self.crd_used_lvls)

    def carried(self, region: Region) -> list[BlockArgument]:
        return region.entry.arguments[: len(self.results)]

    def coordinates(self, region: Region) -> list[BlockArgument]:
        return region.entry.arguments[len(self.results) :][: len(self.used_levels)]

    def iterators(self, region: Region) -> list[BlockArgument]:
        return region.entry.arguments[len(self.results) + len(self.used_levels) :]

    def _check_region(self, name: str, region: Region, spaces: list[Value]) -> None:
        if any(level >= self.space_dim for level in self.used_levels):
            have = plural(self.space_dim, "level")
            raise self.error(f"names more coordinates than fit a space of {have}")
        takes: list[Type] = [*self.result_types, *[index] * len(self.used_levels)]
        takes += [space.typed(IterSpaceType).iterator_type for space in spaces]
        check_region(self, name, region, takes, self.result_types)


class IterateOp(SpaceLoopOp, name="sparse_tensor.iterate", traits=[LOOP_LIKE]):
    iter_space = Operand(ITER_SPACE)
    init_args = Operands()
    region = Body()

    @property
    def iterator(self) -> BlockArgument:
        return self.region.entry.arguments[-1]

    def verify(self) -> None:
        _check_carried(self, self.init_args)
        self._check_region("body", self.region, [self.iter_space])

    def is_speculatable(self) -> bool:
        return all(op.is_speculatable() for op in self.children())


class CoIterateOp(SpaceLoopOp, name="sparse_tensor.coiterate"):
    """At each coordinate of several spaces, runs the first case whose spaces all store it."""

    iter_spaces = Operands(ITER_SPACE)
    init_args = Operands()
    cases = Attr(
        ArrayAttr,
        where=("an array of integers", lambda a: all(isinstance(c, IntegerAttr) for c in a)),
    )
    case_regions = Bodies()

    @property
    def case_spaces(self) -> list[list[int]]:
        """For each case, the numbers of the spaces that store the coordinate."""
        return [set_bits(case) for case in self.cases if isinstance(case, IntegerAttr)]

    def verify(self) -> None:
        spaces, cases = self.iter_spaces, self.case_spaces
        if len({space.typed(IterSpaceType).space_dim for space in spaces}) != 1:
            raise self.error("needs iteration spaces, all with the same number of levels")
        if len(cases) != len(self.regions):
            raise self.error(f"needs a region for each of its {plural(len(cases), 'case')}")
        _check_carried(self, self.init_args)
        for number, (case, region) in enumerate(zip(cases, self.regions, strict=True)):
            if case in cases[:number]:
                raise self.error(f"repeats case {cases.index(case)} as case {number}")
            if any(space >= len(spaces) for space in case):
                raise self.error(f"has only {plural(len(spaces), 'space')} for case {number}")
            self._check_region(f"case {number}", region, [spaces[space] for space in case])
