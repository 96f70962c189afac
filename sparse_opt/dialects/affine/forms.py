"""The custom syntax of affine ops: see grammar/affine.lark."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeVar

from sparse_opt.dialects.affine.maps import Applied
from sparse_opt.ir import (
    DYNAMIC,
    UNIT,
    AffineConstant,
    AffineDim,
    AffineExpr,
    AffineMap,
    AffineSymbol,
    Attribute,
    IntegerSet,
    Malformed,
    MemRefType,
    Op,
    Type,
    Value,
    i64_array,
    index,
    index_attr,
)
from sparse_opt.ir.diagnostics import plural
from sparse_opt.syntax import Form, Printer, Reader, Token, Tree
from sparse_opt.syntax.affine_reader import read_affine_expr
from sparse_opt.syntax.dialect_symbols import read_keyword
from sparse_opt.syntax.forms import Dictionary

if TYPE_CHECKING:
    from sparse_opt.dialects.affine.control_ops import ForOp, IfOp
    from sparse_opt.dialects.affine.index_ops import DelinearizeIndexOp, LinearizeIndexOp
    from sparse_opt.dialects.affine.ops import LoadOp, MapOp, StoreOp

MapT = TypeVar("MapT", AffineMap, IntegerSet)

_SYMBOL_IDENTITY = AffineMap(0, 1, (AffineSymbol(0),))


def _read_application(r: Reader, tree: Tree, kind: type[MapT]) -> tuple[MapT, list[Value]]:
    map = tree[0]
    dims: list[Token] = tree[1] or []
    symbols: list[Token] = tree[2] or []
    if not isinstance(map, kind):
        raise Malformed(f"expected an affine {'map' if kind is AffineMap else 'set'}, not {map}")
    if (len(dims), len(symbols)) != (map.dim_count, map.symbol_count):
        raise Malformed(
            f"{map} takes {plural(map.dim_count, 'dimension')} in (...) "
            f"and {plural(map.symbol_count, 'symbol')} in [...]"
        )
    return map, r.values([*dims, *symbols], index)


def _application(p: Printer, map: AffineMap | IntegerSet, operands: Sequence[Value]) -> str:
    symbols = p.names(operands[map.dim_count :])
    return f"{p(map)}({p.names(operands[: map.dim_count])}){symbols and f'[{symbols}]'}"


class MapApplication(Form, terminal="AFFINE_MAP_OP"):
    def read(self, r: Reader, kind: type[Op], application: Tree, attributes: Dictionary) -> Op:
        map, operands = _read_application(r, application, AffineMap)
        return kind.create(operands, results=[index], attributes={**(attributes or {}), "map": map})

    def write(self, p: Printer, op: MapOp) -> None:
        p.write(f" {_application(p, op.map, op.operands)}{p.attributes(op, 'map')}")


class Access(Form, terminal="AFFINE_ACCESS_OP"):
    """`%buffer[%i + 1, symbol(%n)]`, after the value if it is a store."""

    def read(
        self,
        r: Reader,
        kind: type[Op],
        stored: Token | None,
        buffer: Token,
        subscripts: list[Tree] | None,
        attributes: Dictionary,
        type: Type,
    ) -> Op:
        if not isinstance(type, MemRefType):
            raise Malformed(f"expected a ranked memref, but found {type}")
        if bool(stored) == bool(kind.declared.results):
            raise Malformed(f"{kind.name} takes {'no' if stored else 'a'} value before its buffer")
        map, indices = _read_subscripts(r, subscripts or [])
        return kind.create(
            *([r.value(stored, type.element)] if stored else []),
            r.value(buffer, type),
            indices,
            results=[] if stored else [type.element],
            attributes={**(attributes or {}), "map": map},
        )

    def write(self, p: Printer, op: LoadOp | StoreOp) -> None:
        names = {
            name: p.name(value) if isinstance(name, AffineDim) else f"symbol({p.name(value)})"
            for name, value in Applied(op.map, op.indices).inputs.items()
        }
        subscripts = ", ".join(result.spell(names) for result in op.map.results)
        stored = "" if op.results else f" {p.name(op.value)},"
        p.write(f"{stored} {p.name(op.memref)}[{subscripts}]")
        p.write(f"{p.attributes(op, 'map')} : {p(op.memref.type)}")


def _read_subscripts(r: Reader, subscripts: list[Tree]) -> Applied:
    dims: list[Value] = []
    symbols: list[Value] = []
    meanings: dict[str, AffineExpr] = {}

    def resolve(use: Token, is_symbol: bool) -> AffineExpr:
        if not use.text.startswith("%"):
            raise use.error(f"expected a value such as %i, but found '{use.text}'")
        if use.text not in meanings:
            meanings[use.text] = AffineSymbol(len(symbols)) if is_symbol else AffineDim(len(dims))
            (symbols if is_symbol else dims).append(r.value(use, index))
        return meanings[use.text]

    results = [read_affine_expr(subscript, resolve) for subscript in subscripts]
    return Applied.join(results, dims, symbols)


class _Structured(Form):
    def __init__(self, terminator: type[Op]) -> None:
        self.terminator = terminator


class Loop(_Structured, terminal="AFFINE_FOR_OP"):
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
        inits = r.values([init for _, init in assignments], types)
        arguments = [(name, type) for (name, _), type in zip(assignments, types, strict=True)]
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
            regions=[r.region(body, [(induction, index, location), *arguments], self.terminator)],
        )

    def write(self, p: Printer, op: ForOp) -> None:
        induction, *carried = op.region.entry.arguments
        p.write(f" {p.argument(induction, typed=False)} = {_bound(p, op.lower, 'max')}")
        p.write(f" to {_bound(p, op.upper, 'min')}")
        if op.step.value != 1:
            p.write(f" step {op.step.value}")
        if carried:
            pairs = (f"{p.name(a)} = {p.name(v)}" for a, v in zip(carried, op.inits, strict=True))
            p.write(f" iter_args({', '.join(pairs)}) -> ({p.types(op.results)})")
        p.write(" ")
        p.region(op.region, entry_arguments=False, terminator=bool(carried))
        p.write(p.attributes(op, "lowerBoundMap", "upperBoundMap", "step"))


def _read_bound(r: Reader, tree: Tree, keyword: str) -> Applied:
    form, bound = tree
    if form == "constant":
        return Applied.join([AffineConstant(bound)], [], [])
    if form == "symbol":
        return Applied(_SYMBOL_IDENTITY, [r.value(bound, index)])
    map, operands = _read_application(r, bound, AffineMap)
    if form != keyword and (form != "plain" or len(map.results) > 1):
        raise Malformed(f"this bound of the loop needs '{keyword}' before its map")
    return Applied(map, operands)


def _bound(p: Printer, bound: Applied, keyword: str) -> str:
    map, operands = bound
    if len(map.results) != 1:
        return f"{keyword} {_application(p, map, operands)}"
    if not operands and isinstance(map.results[0], AffineConstant):
        return str(map.results[0])
    return p.name(operands[0]) if map is _SYMBOL_IDENTITY else _application(p, map, operands)


class Conditional(_Structured, terminal="AFFINE_IF_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        application: Tree,
        types: list[Type] | None,
        then_body: Tree,
        else_body: Tree | None,
        attributes: Dictionary,
    ) -> Op:
        condition, operands = _read_application(r, application, IntegerSet)
        return kind.create(
            operands,
            results=types or (),
            attributes={**(attributes or {}), "condition": condition},
            regions=[r.region(body, (), self.terminator) for body in (then_body, else_body)],
        )

    def write(self, p: Printer, op: IfOp) -> None:
        p.write(f" {_application(p, op.condition, op.operands)} ")
        if op.results:
            p.write(f"-> {p.result_types(op.result_types)} ")
        p.region(op.then_region, terminator=bool(op.results))
        if op.else_region.blocks:
            p.write(" else ")
            p.region(op.else_region, terminator=bool(op.results))
        p.write(p.attributes(op, "condition"))


def _read_basis(r: Reader, sizes: list[Token | int] | None) -> tuple[list[Value], Attribute]:
    dynamic = r.values([size for size in sizes or () if isinstance(size, Token)], index)
    return dynamic, i64_array([DYNAMIC if isinstance(s, Token) else s for s in sizes or ()])


def _basis(p: Printer, op: LinearizeIndexOp | DelinearizeIndexOp) -> str:
    dynamic = map(p.name, op.dynamic_basis)
    sizes = [next(dynamic) if size == DYNAMIC else str(size) for size in op.static_basis.values]
    return f"({', '.join(sizes)}){p.attributes(op, 'static_basis', 'disjoint')}"


class Linearize(Form, terminal="AFFINE_LINEARIZE_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        keyword: Token | None,
        indices: list[Token] | None,
        sizes: list[Token | int] | None,
        attributes: Dictionary,
        type: Type,
    ) -> Op:
        dynamic, static = _read_basis(r, sizes)
        disjoint = UNIT if keyword and read_keyword(keyword, ("disjoint",)) else None
        return kind.create(
            r.values(indices, index),
            dynamic,
            results=[type],
            attributes={"disjoint": disjoint, **(attributes or {}), "static_basis": static},
        )

    def write(self, p: Printer, op: LinearizeIndexOp) -> None:
        keyword = " disjoint" * op.disjoint
        p.write(f"{keyword} [{p.names(op.multi_index)}] by {_basis(p, op)} : index")


class Delinearize(Form, terminal="AFFINE_DELINEARIZE_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        linear: Token,
        sizes: list[Token | int] | None,
        attributes: Dictionary,
        types: list[Type],
    ) -> Op:
        dynamic, static = _read_basis(r, sizes)
        complete = {**(attributes or {}), "static_basis": static}
        return kind.create(r.value(linear, index), dynamic, results=types, attributes=complete)

    def write(self, p: Printer, op: DelinearizeIndexOp) -> None:
        p.write(f" {p.name(op.linear_index)} into {_basis(p, op)} : {p.types(op.results)}")
