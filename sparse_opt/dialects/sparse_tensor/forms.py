"""The custom syntax of the loops over iteration spaces: see grammar/sparse_tensor.lark."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from sparse_opt.dialects.sparse_tensor import loop_ops
from sparse_opt.dialects.sparse_tensor.terminator import YieldOp
from sparse_opt.dialects.sparse_tensor.types import (
    IterSpaceType,
    bit_set,
)
from sparse_opt.ir import (
    ArrayAttr,
    Malformed,
    Op,
    Type,
    Value,
    index,
)
from sparse_opt.ir.diagnostics import plural
from sparse_opt.syntax import Form, Printer, Reader, Token, Tree


def _named(names_or_gaps: Sequence[Token] | None) -> dict[int, Token]:
    """The names of `%a, _, %b` by their places."""
    return {place: name for place, name in enumerate(names_or_gaps or ()) if name.text != "_"}


def _with_gaps(p: Printer, count: int, places: Iterable[int], values: Iterable[Value]) -> str:
    names = dict(zip(places, map(p.name, values), strict=False))
    return ", ".join(names.get(place, "_") for place in range(count))


def _iterator_type(space: Type) -> Type:
    if not isinstance(space, IterSpaceType):
        raise Malformed(f"expected a !sparse_tensor.iter_space, but found {space}")
    return space.iterator_type


class _SpaceHeader:
    """`at(%i, _) iter_args(%sum = %zero)`, which names the first arguments of each region."""

    def __init__(self, r: Reader, tree: Tree, results: list[Type] | None) -> None:
        coordinates = _named(tree[0])
        self.results = results or []
        carried, self.initial = r.assignments(tree[1], self.results)
        self.attributes = {"crdUsedLvls": bit_set(coordinates)}
        self.arguments = [*carried, *((name, index) for name in coordinates.values())]


def _spell_header(p: Printer, op: loop_ops.IterateOp | loop_ops.CoIterateOp) -> str:
    if not op.regions:
        return ""
    region, text = op.regions[0], ""
    if op.used_levels:
        text = f" at({_with_gaps(p, op.space_dim, op.used_levels, op.coordinates(region))})"
    if op.init_args:
        text += f" iter_args({p.assignments(op.carried(region), op.init_args)})"
    return text


class Iterate(Form, of=[loop_ops.IterateOp]):
    rule = "_sparse_tensor_iterate"

    def read(
        self,
        r: Reader,
        kind: type[Op],
        iterator: Token,
        space: Token,
        header_tree: Tree,
        type: Type,
        results: list[Type] | None,
        body: Tree,
    ) -> Op:
        header = _SpaceHeader(r, header_tree, results)
        arguments = [*header.arguments, (iterator, _iterator_type(type))]
        return kind.create(
            r.value(space, type),
            header.initial,
            results=header.results,
            attributes=header.attributes,
            regions=[r.region(body, arguments, YieldOp)],
        )

    def write(self, p: Printer, op: loop_ops.IterateOp) -> None:
        p.write(f" {p.name(op.iterator)} in {p.name(op.iter_space)}{_spell_header(p, op)}")
        p.write(f" : {p(op.iter_space.type)} {p.optional_results(op)} ")
        p.region(op.region, entry_arguments=False, terminator=bool(op.results))


class CoIterate(Form, of=[loop_ops.CoIterateOp]):
    rule = "_sparse_tensor_coiterate"

    def read(
        self,
        r: Reader,
        kind: type[Op],
        uses: list[Token],
        header_tree: Tree,
        types: list[Type],
        results: list[Type] | None,
        cases: list[Tree],
    ) -> Op:
        spaces, iterator_types = r.values(uses, types), list(map(_iterator_type, types))
        header = _SpaceHeader(r, header_tree, results)
        regions = []
        for names, body in cases:
            if len(names) > len(spaces):
                raise names[len(spaces)].error(f"there are only {plural(len(spaces), 'space')}")
            iterators = [(name, iterator_types[place]) for place, name in _named(names).items()]
            regions.append(r.region(body, [*header.arguments, *iterators], YieldOp))
        bits = ArrayAttr(tuple(bit_set(_named(names)) for names, _ in cases))
        return kind.create(
            spaces,
            header.initial,
            results=header.results,
            attributes={**header.attributes, "cases": bits},
            regions=regions,
        )

    def write(self, p: Printer, op: loop_ops.CoIterateOp) -> None:
        spaces = op.iter_spaces
        p.write(f" ({p.names(spaces)}){_spell_header(p, op)}")
        p.write(f" : ({p.types(spaces)}){p.optional_results(op)}")
        for case, region in zip(op.case_spaces, op.regions, strict=False):
            p.newline()
            p.write(f"case {_with_gaps(p, len(spaces), case, op.iterators(region))} ")
            p.region(region, entry_arguments=False, terminator=bool(op.results))
