"""The custom syntax of the semiring and loop ops: see grammar/sparse_tensor.lark."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from sparse_opt.dialects.sparse_tensor.terminator import YieldOp
from sparse_opt.dialects.sparse_tensor.types import (
    IterSpaceType,
    bit_set,
    read_level_range,
    spell_level_range,
)
from sparse_opt.ir import (
    UNIT,
    ArrayAttr,
    Malformed,
    Op,
    Region,
    TensorType,
    Type,
    Value,
    index,
    index_attr,
)
from sparse_opt.ir.diagnostics import plural
from sparse_opt.syntax import Form, Printer, Reader, Token, Tree
from sparse_opt.syntax.forms import Dictionary

if TYPE_CHECKING:
    from sparse_opt.dialects.sparse_tensor import loop_ops, semiring_ops


def _write_case(p: Printer, name: str, region: Region, *, is_identity: bool = False) -> None:
    p.newline()
    p.write(f" {name} = ")
    if is_identity:
        p.write("identity")
    else:
        p.region(region)


class Binary(Form, terminal="SEMIRING_BINARY_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        x: Token,
        y: Token,
        attributes: Dictionary,
        x_type: Type,
        y_type: Type,
        result: Type,
        cases: Tree,
    ) -> Op:
        overlap, left, right = cases
        operands = r.value(x, x_type), r.value(y, y_type)
        sides = {"left_identity": left, "right_identity": right}
        identities = {key: UNIT for key, side in sides.items() if not side}
        trees = [overlap, *(side[0] if side else None for side in sides.values())]
        return kind.create(
            *operands,
            results=[result],
            attributes={**identities, **(attributes or {})},
            regions=[r.region(tree) for tree in trees],
        )

    def write(self, p: Printer, op: semiring_ops.BinaryOp) -> None:
        p.write(f" {p.names(op.operands)} :{p.attributes(op, 'left_identity', 'right_identity')}")
        p.write(f" {p.types(op.operands)} to {p(op.output.type)}")
        _write_case(p, "overlap", op.overlap_region)
        _write_case(p, "left", op.left_region, is_identity=op.left_identity)
        _write_case(p, "right", op.right_region, is_identity=op.right_identity)


class Unary(Form, terminal="SEMIRING_UNARY_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        x: Token,
        attributes: Dictionary,
        type: Type,
        result: Type,
        present: Tree,
        absent: Tree,
    ) -> Op:
        operand, regions = r.value(x, type), [r.region(present), r.region(absent)]
        return kind.create(operand, results=[result], attributes=attributes, regions=regions)

    def write(self, p: Printer, op: semiring_ops.UnaryOp) -> None:
        p.write(f" {p.name(op.x)}{p.attributes(op)} : {p(op.x.type)} to {p(op.output.type)}")
        _write_case(p, "present", op.present_region)
        _write_case(p, "absent", op.absent_region)


class WithBody(Form, terminal="SEMIRING_BODY_OP"):
    """`op %a, %b : type {...}`, where that is the type of the operands and the result."""

    def read(
        self,
        r: Reader,
        kind: type[Op],
        uses: list[Token],
        attributes: Dictionary,
        type: Type,
        body: Tree,
    ) -> Op:
        operands = r.values(uses, type)
        regions = [r.region(body)]
        return kind.create(operands, results=[type], attributes=attributes, regions=regions)

    def write(self, p: Printer, op: Op) -> None:
        p.write(f" {p.names(op.operands)}{p.attributes(op)} : {p(op.result.type)} ")
        p.region(op.regions[0])


class Foreach(Form, terminal="FOREACH_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        tensor: Token,
        initial: list[Token] | None,
        attributes: Dictionary,
        types: list[Type],
        results: list[Type] | None,
        body: Tree,
    ) -> Op:
        operands = r.values([tensor, *(initial or ())], types)
        regions = [r.region(body, terminator=YieldOp)]
        return kind.create(operands, results=results or (), attributes=attributes, regions=regions)

    def write(self, p: Printer, op: loop_ops.ForeachOp) -> None:
        initial = f" init({p.names(op.init_args)})" if op.init_args else ""
        p.write(f" in {p.name(op.tensor)}{initial}{p.attributes(op)} : {p.types(op.operands)}")
        p.write(f" -> {p.types(op.results)} do " if op.results else " do ")
        last = op.region.entry.last
        p.region(op.region, terminator=last is None or bool(last.operands or last.attributes))


class IterationSpace(Form, terminal="ITERATION_SPACE_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        tensor: Token,
        parent: Token | None,
        levels: Tree,
        attributes: Dictionary,
        types: list[Type],
        result: Type,
    ) -> Op:
        lo, hi = read_level_range(*levels)
        operands = r.values([tensor, parent] if parent else [tensor], types)
        every = {"loLvl": index_attr(lo), "hiLvl": index_attr(hi), **(attributes or {})}
        return kind.create(operands, results=[result], attributes=every)

    def write(self, p: Printer, op: loop_ops.ExtractIterSpaceOp) -> None:
        p.write(f" {' at '.join(map(p.name, op.operands))}")
        p.write(f" {spell_level_range(op.lo_lvl.value, op.hi_lvl.value)}")
        p.write(f"{p.attributes(op, 'loLvl', 'hiLvl')} : {p.types(op.operands)}")
        p.write(f" -> {p(op.result.type)}")


class IteratedValue(Form, terminal="ITERATED_VALUE_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        tensor: Token,
        iterator: Token,
        attributes: Dictionary,
        type: Type,
        iterator_type: Type,
    ) -> Op:
        if not isinstance(type, TensorType):
            raise Malformed(f"expected a sparse tensor, but found {type}")
        operands = r.value(tensor, type), r.value(iterator, iterator_type)
        return kind.create(*operands, results=[type.element], attributes=attributes)

    def write(self, p: Printer, op: loop_ops.ExtractValOp) -> None:
        p.write(f" {p.name(op.tensor)} at {p.name(op.iterator)}{p.attributes(op)}")
        p.write(f" : {p.types(op.operands)}")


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
        coordinates, assignments = _named(tree[0]), tree[1] or ()
        self.results = results or []
        self.initial = r.values([value for _, value in assignments], self.results)
        self.attributes = {"crdUsedLvls": bit_set(coordinates)}
        self.arguments = [
            *((name, type) for (name, _), type in zip(assignments, self.results, strict=True)),
            *((name, index) for name in coordinates.values()),
        ]


def _spell_header(p: Printer, op: loop_ops.IterateOp | loop_ops.CoIterateOp) -> str:
    if not op.regions:
        return ""
    region, text = op.regions[0], ""
    if op.used_levels:
        text = f" at({_with_gaps(p, op.space_dim, op.used_levels, op.coordinates(region))})"
    if op.init_args:
        pairs = zip(op.carried(region), op.init_args, strict=False)
        text += f" iter_args({', '.join(f'{p.name(a)} = {p.name(v)}' for a, v in pairs)})"
    return text


class Iterate(Form, terminal="ITERATE_OP"):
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


class CoIterate(Form, terminal="COITERATE_OP"):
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
