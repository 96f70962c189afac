"""The custom syntax of affine ops: see grammar/affine.lark."""

from __future__ import annotations

from sparse_opt.dialects.affine.control_ops import ForOp, YieldOp
from sparse_opt.dialects.affine.directives import read_application, spell_application
from sparse_opt.dialects.affine.maps import Applied
from sparse_opt.ir import (
    AffineConstant,
    AffineMap,
    AffineSymbol,
    Malformed,
    Op,
    index,
    index_attr,
)
from sparse_opt.syntax import Dictionary, Form, Printer, Reader, Token, Tree

_SYMBOL_IDENTITY = AffineMap(0, 1, (AffineSymbol(0),))


class Loop(Form, of=[ForOp]):
    rule = "_affine_for"

    def read(
        self,
        r: Reader,
        kind: type[Op],
        induction: Token,
        location: Token | None,
        lower_tree: Tree,
        upper_tree: Tree,
        step: int | None,
        carried: Tree | None,
        body: Tree,
        attributes: Dictionary,
    ) -> Op:
        lower, upper = _read_bound(r, lower_tree, "max"), _read_bound(r, upper_tree, "min")
        assignments, types = carried or ([], [])
        arguments, inits = r.assignments(assignments, types)
        return kind.create(
            lower.operands,
            upper.operands,
            inits,
            results=types,
            attributes={
                **(attributes or {}),
                "lowerBoundMap": lower.map,
                "upperBoundMap": upper.map,
                "step": index_attr(1 if step is None else step),
            },
            regions=[r.region(body, [(induction, index, location), *arguments], YieldOp)],
        )

    def write(self, p: Printer, op: ForOp) -> None:
        induction, *carried = op.region.entry.arguments
        p.write(f" {p.argument(induction, typed=False)} = {_bound(p, op.lower, 'max')}")
        p.write(f" to {_bound(p, op.upper, 'min')}")
        if op.step.value != 1:
            p.write(f" step {op.step.value}")
        if carried:
            p.write(f" iter_args({p.assignments(carried, op.inits)}) -> ({p.types(op.results)})")
        p.write(" ")
        p.region(op.region, entry_arguments=False, terminator=bool(carried))
        p.write(p.attributes(op, "lowerBoundMap", "upperBoundMap", "step"))


def _read_bound(r: Reader, tree: Tree, keyword: str) -> Applied:
    form, bound = tree
    if form == "constant":
        return Applied.join([AffineConstant(bound)], [], [])
    if form == "symbol":
        return Applied(_SYMBOL_IDENTITY, [r.value(bound, index)])
    map, uses = read_application(bound, AffineMap)
    if form != keyword and (form != "plain" or len(map.results) > 1):
        raise Malformed(f"this bound of the loop needs '{keyword}' before its map")
    return Applied(map, r.values(uses, index))


def _bound(p: Printer, bound: Applied, keyword: str) -> str:
    map, operands = bound
    if len(map.results) != 1:
        return f"{keyword} {spell_application(p, map, operands)}"
    if not operands and isinstance(map.results[0], AffineConstant):
        return str(map.results[0])
    return p.name(operands[0]) if map is _SYMBOL_IDENTITY else spell_application(p, map, operands)
