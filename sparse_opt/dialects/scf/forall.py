"""A parallel loop whose iterations fill disjoint parts of shared tensors."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.shaped.sizes import (
    I64_ARRAY,
    Mixed,
    dynamic_part,
    known,
    mix,
    static_part,
    verify_mixed,
)
from sparse_opt.ir import (
    DYNAMIC,
    ArrayAttr,
    Attr,
    Attributes,
    Block,
    BlockArgument,
    Body,
    Builder,
    DenseArrayAttr,
    Malformed,
    Op,
    Operands,
    OptionalAttr,
    Region,
    Results,
    Value,
    i64_array,
    index,
)
from sparse_opt.ir.constraints import INDEX, TENSOR
from sparse_opt.ir.diagnostics import parenthesized
from sparse_opt.ir.traits import (
    GRAPH_REGIONS,
    LOOP_LIKE,
    NO_TERMINATOR,
    PURE,
    RECURSIVE_EFFECTS,
    TERMINATOR,
    has_parent,
)
from sparse_opt.syntax import Dictionary, Form, Printer, Reader, Token, Tree

_STATIC_BOUNDS = ("staticLowerBound", "staticUpperBound", "staticStep")


class ForallOp(Op, name="scf.forall", traits=[RECURSIVE_EFFECTS, LOOP_LIKE]):
    static_lower_bound = Attr(DenseArrayAttr, key="staticLowerBound", where=I64_ARRAY)
    static_upper_bound = Attr(DenseArrayAttr, key="staticUpperBound", where=I64_ARRAY)
    static_step = Attr(DenseArrayAttr, key="staticStep", where=I64_ARRAY)
    mapping = OptionalAttr(ArrayAttr)
    dynamic_lower_bound = Operands(INDEX)
    dynamic_upper_bound = Operands(INDEX)
    dynamic_step = Operands(INDEX)
    shared_outs = Operands(TENSOR)
    outputs = Results()
    region = Body()

    @property
    def lower_bound(self) -> list[Mixed]:
        return mix(self.static_lower_bound.values, self.dynamic_lower_bound)

    @property
    def upper_bound(self) -> list[Mixed]:
        return mix(self.static_upper_bound.values, self.dynamic_upper_bound)

    @property
    def step(self) -> list[Mixed]:
        return mix(self.static_step.values, self.dynamic_step)

    @property
    def rank(self) -> int:
        return len(self.static_step.values)

    @property
    def is_normalized(self) -> bool:
        """Whether each index counts up from 0 by 1."""
        starts, steps = set(map(known, self.lower_bound)), set(map(known, self.step))
        return starts <= {0} and steps <= {1}

    @property
    def body(self) -> Block:
        return self.region.entry

    @property
    def induction_vars(self) -> list[BlockArgument]:
        return self.body.arguments[: self.rank]

    @property
    def region_out_args(self) -> list[BlockArgument]:
        return self.body.arguments[self.rank :]

    @property
    def in_parallel(self) -> InParallelOp:
        last = self.body.last
        if not isinstance(last, InParallelOp):
            raise self.error("needs its region to end in scf.forall.in_parallel")
        return last

    def verify_signature(self) -> None:
        rank = self.rank
        verify_mixed(self, "lower bound", self.static_lower_bound, self.dynamic_lower_bound, rank)
        verify_mixed(self, "upper bound", self.static_upper_bound, self.dynamic_upper_bound, rank)
        verify_mixed(self, "step", self.static_step, self.dynamic_step, rank)
        shared = [value.type for value in self.shared_outs]
        if shared != self.result_types:
            given = parenthesized(self.result_types)
            raise self.error(f"shares {parenthesized(shared)}, but gives {given}")
        # A mask picks among the units that the other entries name.
        units = [item for item in self.mapping or () if getattr(item, "name", "") != "gpu.mask"]
        if self.mapping and self.mapping.items and len(units) != rank:
            raise self.error(f"needs one entry in 'mapping' for each of its {rank} indices")

    def verify(self) -> None:
        wanted = [index] * self.rank + self.result_types
        if self.body.argument_types != wanted:
            raise self.error(f"needs a body with the arguments {parenthesized(wanted)}")

    def verify_regions(self) -> None:
        shared = self.region_out_args
        for op in self.in_parallel.body:
            if op.name != "tensor.parallel_insert_slice":
                raise op.error("cannot stand in scf.forall.in_parallel, which only inserts slices")
            if op.operands[1] not in shared:
                raise op.error("must insert into one of the shared_outs of its loop")


class InParallelOp(
    Op,
    name="scf.forall.in_parallel",
    traits=[PURE, TERMINATOR, NO_TERMINATOR, GRAPH_REGIONS, has_parent("scf.forall")],
):
    syntax = "$region attr-dict"
    region = Body()

    @property
    def body(self) -> Block:
        return self.region.entry


def _bound_attributes(bounds: Sequence[Sequence[Mixed]]) -> Attributes:
    return dict(zip(_STATIC_BOUNDS, (i64_array(static_part(b)) for b in bounds), strict=True))


def forall(
    b: Builder,
    lower: Sequence[Mixed],
    upper: Sequence[Mixed],
    step: Sequence[Mixed],
    shared: Sequence[Value] = (),
) -> ForallOp:
    """A loop whose body has only its terminator, which is empty."""
    bounds, types = (lower, upper, step), [value.type for value in shared]
    op = b.create(
        ForallOp,
        *map(dynamic_part, bounds),
        shared,
        results=types,
        attributes=_bound_attributes(bounds),
    )
    body = op.region.insert(Block([index] * len(step) + types, op.loc))
    _give_block(body.insert(InParallelOp.create(loc=op.loc)).regions[0])
    return op


def _give_block(region: Region) -> Region:
    if not region.blocks:
        region.insert(Block())
    return region


class Forall(Form, of=[ForallOp]):
    rule = "_scf_forall"

    def read(
        self,
        r: Reader,
        kind: type[Op],
        variables: list[Token] | None,
        space: Tree,
        shared: Tree | None,
        body: Tree,
        attributes: Dictionary,
    ) -> Op:
        rank = len(variables or ())
        lists = [[0] * rank, *space, [1] * rank] if len(space) == 1 else space
        bounds = [[_bound(r, item) for item in items or ()] for items in lists]
        if any(len(entries) != rank for entries in bounds):
            raise Malformed("scf.forall needs bounds for each of its variables, and no others")
        pairs, results = shared or (None, [])
        arguments, initial = r.assignments(pairs, results)
        counters = [(name, index) for name in variables or ()]
        region = r.region(body, [*counters, *arguments], InParallelOp)
        if isinstance(last := region.entry.last, InParallelOp) and last.regions:
            _give_block(last.region)
        return kind.create(
            *map(dynamic_part, bounds),
            initial,
            results=results,
            attributes={**(attributes or {}), **_bound_attributes(bounds)},
            regions=[region],
        )

    def write(self, p: Printer, op: ForallOp) -> None:
        lower, upper, step = (
            ", ".join(str(entry) if isinstance(entry, int) else p.name(entry) for entry in entries)
            for entries in (op.lower_bound, op.upper_bound, op.step)
        )
        space = f"in ({upper})" if op.is_normalized else f"= ({lower}) to ({upper}) step ({step})"
        p.write(f" ({p.names(op.induction_vars)}) {space} ")
        if op.results:
            pairs = p.assignments(op.region_out_args, op.shared_outs)
            p.write(f"shared_outs({pairs}) -> ({p.types(op.results)}) ")
        p.region(op.region, entry_arguments=False, terminator=bool(op.results))
        p.write(p.attributes(op, *_STATIC_BOUNDS))


def _bound(r: Reader, item: Token | int) -> Mixed:
    if not isinstance(item, int):
        return r.value(item, index)
    if abs(item) >= -DYNAMIC:
        raise Malformed(f"{item} does not fit in 64 bits")
    return item
