"""A nest of affine loops whose iterations may run in any order."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import cast

from sparse_opt.dialects.affine.control_ops import YieldOp, verify_yields
from sparse_opt.dialects.affine.directives import read_subscripts, spell_subscripts
from sparse_opt.dialects.affine.maps import Applied
from sparse_opt.dialects.affine.scope import verify_inputs
from sparse_opt.dialects.memref import ATOMIC_KINDS
from sparse_opt.ir import (
    AffineConstant,
    AffineMap,
    ArrayAttr,
    Attr,
    Attribute,
    Block,
    Body,
    DenseElementsAttr,
    FloatType,
    IntegerAttr,
    Malformed,
    Op,
    Operands,
    Results,
    TensorType,
    Type,
    i32,
    index,
    suggest,
)
from sparse_opt.ir.constraints import INDEX, INTEGER
from sparse_opt.ir.traits import LOOP_LIKE, RECURSIVE_EFFECTS
from sparse_opt.syntax import Dictionary, Form, Printer, Reader, Token, Tree


def _is_list_in(numbers: ArrayAttr, allowed: range) -> bool:
    return all(isinstance(n, IntegerAttr) and n.value in allowed for n in numbers)


_GROUPS = (
    "a list of positive i32",
    lambda sizes: sizes.type.element is i32 and all(size > 0 for size in sizes.all_raws),
)


class ParallelOp(Op, name="affine.parallel", traits=[RECURSIVE_EFFECTS, LOOP_LIKE]):
    """Each map has the results for all loops; its groups say how many are for each."""

    reduction_kinds = Attr(
        ArrayAttr,
        key="reductions",
        where=("a list of reductions", lambda a: _is_list_in(a, range(len(ATOMIC_KINDS)))),
    )
    lower_bounds_map = Attr(AffineMap, key="lowerBoundsMap")
    lower_bounds_groups = Attr(DenseElementsAttr, key="lowerBoundsGroups", where=_GROUPS)
    upper_bounds_map = Attr(AffineMap, key="upperBoundsMap")
    upper_bounds_groups = Attr(DenseElementsAttr, key="upperBoundsGroups", where=_GROUPS)
    step_list = Attr(
        ArrayAttr,
        key="steps",
        where=("a list of positive integers", lambda a: _is_list_in(a, range(1, 2**63))),
    )
    map_operands = Operands(INDEX)
    outputs = Results()
    region = Body()

    @property
    def body(self) -> Block:
        return self.region.entry

    @property
    def steps(self) -> list[int]:
        return [step.value for step in self.step_list if isinstance(step, IntegerAttr)]

    @property
    def reductions(self) -> list[str]:
        """For each result, one of `ATOMIC_KINDS`."""
        return [ATOMIC_KINDS[n.value] for n in self.reduction_kinds if isinstance(n, IntegerAttr)]

    @property
    def all_lower(self) -> Applied:
        map = self.lower_bounds_map
        return Applied(map, self.operands[: map.dim_count + map.symbol_count])

    @property
    def all_upper(self) -> Applied:
        return Applied(self.upper_bounds_map, self.operands[len(self.all_lower.operands) :])

    @property
    def lower(self) -> list[Applied]:
        """Each loop starts at the largest of its results."""
        return _split(self.all_lower, self.lower_bounds_groups)

    @property
    def upper(self) -> list[Applied]:
        """Each loop ends before the smallest of its results."""
        return _split(self.all_upper, self.upper_bounds_groups)

    def verify(self) -> None:
        rank = len(self.steps)
        for bounds, groups in (
            (self.all_lower, _sizes(self.lower_bounds_groups)),
            (self.all_upper, _sizes(self.upper_bounds_groups)),
        ):
            verify_inputs(self, *bounds)
            if len(groups) != rank or sum(groups) != len(bounds.map.results):
                raise self.error(f"has {rank} steps, and needs two bounds for each")
        if self.body.argument_types != [index] * rank:
            raise self.error(f"needs a body that takes an index for each of its {rank} loops")
        if len(self.reductions) != len(self.results):
            raise self.error("needs one reduction for each result")
        for kind, type in zip(self.reductions, self.result_types, strict=True):
            fits = isinstance(type, FloatType) if kind[-1] == "f" else INTEGER.accepts(type)
            if not fits and kind != "assign":
                raise self.error(f'cannot reduce {type} with "{kind}"')
        verify_yields(self)

    def is_speculatable(self) -> bool:
        return all(op.is_speculatable() for op in self.body)


def _sizes(groups: DenseElementsAttr) -> Sequence[int]:
    return cast("Sequence[int]", groups.all_raws)


def _split(bounds: Applied, groups: DenseElementsAttr) -> list[Applied]:
    spans = pairwise(accumulate(_sizes(groups), initial=0))
    return [bounds.with_results(bounds.map.results[start:end]) for start, end in spans]


def group_sizes(sizes: Sequence[int]) -> DenseElementsAttr:
    return DenseElementsAttr(TensorType((len(sizes),), i32), tuple(sizes))


class Parallel(Form, of=[ParallelOp]):
    rule = "_affine_parallel"

    def read(
        self,
        r: Reader,
        kind: type[Op],
        variables: list[Token] | None,
        lower: list[Tree],
        upper: list[Tree],
        steps: list[Tree] | None,
        reductions: list[str] | None,
        results: list[Type] | None,
        body: Tree,
        attributes: Dictionary,
    ) -> Op:
        own: dict[str, Attribute] = {}
        uses: list[Token] = []
        for side, keyword, groups in (("lower", "max", lower), ("upper", "min", upper)):
            if any(form not in ("plain", keyword) for form, _ in groups):
                raise Malformed(f"the {side} bound of a loop is the '{keyword}' of several")
            lists = [[tree] if form == "plain" else tree for form, tree in groups]
            bounds = [tree for trees in lists for tree in trees]
            own[f"{side}BoundsMap"], used = read_subscripts(bounds, as_written=True)
            own[f"{side}BoundsGroups"] = group_sizes([len(trees) for trees in lists])
            uses += used
        given = read_subscripts(steps)[0].results if steps else [AffineConstant(1)] * len(lower)
        numbers = [step.value for step in given if isinstance(step, AffineConstant)]
        if len(numbers) < len(given):
            raise Malformed("the steps of affine.parallel must be constants")
        own["steps"] = ArrayAttr(tuple(map(IntegerAttr, numbers)))
        own["reductions"] = ArrayAttr(tuple(map(_read_reduction, reductions or ())))
        return kind.create(
            r.values(uses, index),
            results=results or (),
            attributes={**(attributes or {}), **own},
            regions=[r.region(body, [(name, index) for name in variables or ()], YieldOp)],
        )

    def write(self, p: Printer, op: ParallelOp) -> None:
        p.write(f" ({p.names(op.body.arguments)}) = ({_bounds(p, op.lower, 'max')})")
        p.write(f" to ({_bounds(p, op.upper, 'min')})")
        if any(step != 1 for step in op.steps):
            p.write(f" step ({', '.join(map(str, op.steps))})")
        if op.results:
            kinds = ", ".join(f'"{kind}"' for kind in op.reductions)
            p.write(f" reduce ({kinds}) -> ({p.types(op.results)})")
        p.write(" ")
        p.region(op.region, entry_arguments=False, terminator=bool(op.results))
        p.write(p.attributes(op, *op.declared.attributes))


def _read_reduction(kind: str) -> IntegerAttr:
    if kind not in ATOMIC_KINDS:
        raise Malformed(f"'{kind}' is no reduction{suggest(kind, ATOMIC_KINDS)}")
    return IntegerAttr(ATOMIC_KINDS.index(kind))


def _bounds(p: Printer, bounds: Sequence[Applied], keyword: str) -> str:
    spelled = [(spell_subscripts(p, *bound), len(bound.map.results)) for bound in bounds]
    return ", ".join(text if count == 1 else f"{keyword}({text})" for text, count in spelled)
