"""Reads the kernels of a function into definitions. What it cannot read stays as it is."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from sparse_opt.algebra.at_zero import SELECT, SUM_OF
from sparse_opt.algebra.expression import Number, constant_number, zero_of
from sparse_opt.dialects import bufferization, cf, func, linalg, scf, sparse_tensor, tensor
from sparse_opt.formats import encoding_of, has_sparse_level, levels_of
from sparse_opt.ir import (
    Attribute,
    Block,
    DenseElementsAttr,
    IntegerAttr,
    IntegerType,
    Op,
    TensorType,
    Value,
)
from sparse_opt.ir.effects import FREE, WRITE, is_effect_free
from sparse_opt.ir.traits import NO_EFFECTS
from sparse_opt.planner import semirings
from sparse_opt.planner.graph import Definition
from sparse_opt.planner.semirings import Reduction
from sparse_opt.planner.tensors import Tensor
from sparse_opt.planner.terms import Apply, Operation, Scalar, Term, bits, element
from sparse_opt.sparsifier.origins import BLIND_USERS, is_fresh
from sparse_opt.sparsifier.reader import SEMIRING_OPS, KernelReader, Site, captured
from sparse_opt.sparsifier.shapes import Shapes

_MOST_OPS, _MOST_LOOPS = 128, 32
_ASSUMED_TRIPS = 16


class Written(NamedTuple):
    """What a definition was read from."""

    op: linalg.StructuredOp
    fold: Op | None
    """The op that takes the terms into the output's element."""


class Program:
    def __init__(self, function: func.FuncOp, shapes: Shapes) -> None:
        self.kernels: dict[Definition, Written] = {}
        self.values: dict[Tensor, Value] = {}
        self._shapes, self._epoch = shapes, 0
        for block in function.body.blocks:
            self._epoch += 1
            self._read_block(block, 1)
        self._find_uses()

    def _read_block(self, block: Block, repeats: float) -> None:
        for op in block:
            if isinstance(op, linalg.StructuredOp) and op.is_on_tensors and is_effect_free(op):
                self._read_kernel(op, repeats)
                continue
            is_barrier = any(map(_may_change_tensors, op.walk()))
            is_known = isinstance(op, scf.ForOp | scf.WhileOp | scf.IfOp)
            for inner in (inner for region in op.regions for inner in region.blocks):
                self._epoch += is_barrier or not is_known
                self._read_block(inner, repeats * _trips(op))
            self._epoch += is_barrier

    def _tensor(self, value: Value) -> Tensor:
        found = self._shapes.tensor(value)
        self.values[found] = value
        return found

    def _read_kernel(self, op: linalg.StructuredOp, repeats: float) -> None:
        if not _is_plain(op) or (found := _fold(op)) is None:
            return
        fold, reduction, value = found
        term = self._term(op, value)
        result = element(self._tensor(op.result), op.indexing_maps[-1].positions or ())
        loops = bits(range(op.loop_count))
        if term is None or not term.indices or term.indices | result.indices != loops:
            return
        if result.indices != loops and not reduction:
            return
        is_sparse, (output,) = result.tensor.is_sparse, op.outputs
        if is_sparse and not term.may_be_absent:
            return  # It stores the nonzeros only, which a sum would not.
        if reduction and not is_sparse and is_fresh(output) and not reduction.is_custom:
            return
        is_whole = is_sparse and _stores_only_entries(op.result)
        definition = Definition(
            result,
            tuple(self._shapes.dimension(*source) for source in op.loop_sources()),
            term,
            reduction,
            is_closed=_is_closed(op, fold, reduction),
            keeps_presence=is_whole if is_sparse else not term.may_be_absent,
            repeats=repeats,
            epoch=self._epoch,
            sees_presence=any(isinstance(inner, SEMIRING_OPS) for inner in op.body),
        )
        definition.estimate_result()
        self.kernels[definition] = Written(op, fold)

    def _term(self, op: linalg.StructuredOp, root: Value) -> Term | None:
        reader = KernelReader(op)
        known: dict[Value, Term] = {}
        for argument, input, map in zip(
            op.body.arguments, op.inputs, op.indexing_maps, strict=False
        ):
            is_tensor = isinstance(input.type, TensorType)
            known[argument] = (
                element(self._tensor(input), map.positions or ()) if is_tensor else _scalar(input)
            )
        for inner in op.body:
            inputs = [*inner.operands, *captured(inner)]
            if not inner.results or any(v.block is op.body and v not in known for v in inputs):
                continue  # It reads the output.
            scalar = reader.apply(inner.result, inputs, ()).op
            if scalar.cost is None or scalar.may_give_nothing or scalar.name == SELECT:
                return None
            operation = Operation(
                scalar, _key(inner, inputs), _combiner(inner), Site(inner, 0, inputs)
            )
            known[inner.result] = Apply(operation, [known.get(v) or _scalar(v) for v in inputs])
        return known.get(root)

    def _find_uses(self) -> None:
        by_op: dict[Op, Definition] = {
            written.op: definition for definition, written in self.kernels.items()
        }
        for definition, (op, _) in reversed(self.kernels.items()):
            for user in op.result.users:
                reader = by_op.get(user)
                is_read = reader is not None and op.result is not user.operands[-1]
                if not (
                    is_query(user) or (reader and is_read and reader.epoch == definition.epoch)
                ):
                    definition.escapes = True
                if reader:
                    definition.sees_presence |= reader.sees_presence
                elif definition.result.tensor.is_sparse and not isinstance(user, BLIND_USERS):
                    definition.sees_presence = True


def is_query(user: Op) -> bool:
    """Whether an op can do without the tensor that it takes."""
    if isinstance(user, tensor.DimOp):
        dim = user.index.constant_int
        return dim is not None and 0 <= dim < len(linalg.shape_of(user.source))
    return isinstance(user, bufferization.DeallocTensorOp)


def _may_change_tensors(op: Op) -> bool:
    if NO_EFFECTS in op.traits or isinstance(op, cf.AssertOp | bufferization.AllocTensorOp):
        return False
    effects = op.effects()
    return effects is None or any(effect.kind in (WRITE, FREE) for effect in effects)


def _trips(op: Op) -> float:
    if isinstance(op, scf.ForOp):
        low, high, step = (bound.constant_int for bound in op.operands[:3])
        if low is not None and high is not None and step:
            return max(min((high - low) / step, 1e6), 1)
    return _ASSUMED_TRIPS if isinstance(op, scf.ForOp | scf.WhileOp) else 1


def _is_plain(op: linalg.StructuredOp) -> bool:
    """Whether it is a formula in index notation, and leaves no sparse entry as it was."""
    body = [*op.body][:-1]
    if op.has_schedule or len(op.outputs) != 1 or len(op.body.arguments) != len(op.operands):
        return False
    if len(body) > _MOST_OPS or op.loop_count > _MOST_LOOPS or op.uses_indices:
        return False
    maps, (output,) = op.indexing_maps, op.outputs
    values = [
        *op.body.arguments,
        *(value for inner in body for value in (*inner.operands, *inner.results)),
    ]
    return (
        all(map.positions is not None for map in maps)
        and maps[-1].is_projected_permutation
        and (
            encoding_of(output.type) is None or (has_sparse_level(output.type) and is_fresh(output))
        )
        and all(zero_of(value.type) is not None for value in values)
        and all(len(inner.results) == 1 for inner in body)
        and all(isinstance(inner, SEMIRING_OPS) or not inner.regions for inner in body)
        and all(value.constant is not None for inner in body for value in captured(inner))
        and not any(key in op.attributes for key in ("sorted", "legalized", "library_call"))
    )


def _fold(op: linalg.StructuredOp) -> tuple[Op | None, Reduction | None, Value] | None:
    """The op that combines the output with a term, its kind, and that term."""
    total, (root,) = op.body.arguments[-1], op.yielded
    if not total.users:
        return None, None, root
    step = root.op
    if step is None or not total.has_one_use or total not in step.operands[:2]:
        return None
    term, is_custom = (
        step.operands[step.operands[0] is total],
        isinstance(step, sparse_tensor.ReduceOp),
    )
    if isinstance(step, sparse_tensor.ReduceOp):
        combiner = _applied(step.region.blocks) if step.identity.constant is not None else ""
    else:
        combiner = SUM_OF.get(step.name, step.name) if step.operands[0] is total else step.name
    combiner = combiner.partition(" ")[0]
    if not semirings.is_reduction(combiner):
        return None
    return step, Reduction(combiner, total.type, is_custom), term


def _applied(blocks: Sequence[Block]) -> str:
    """The one op of a region, if it takes just the two arguments."""
    if len(blocks) != 1 or len(ops := [*blocks[0]]) != 2 or ops[1].operands != [*ops[0].results]:
        return ""
    takes_both = len(ops[0].operands) == 2 and {*ops[0].operands} == {*blocks[0].arguments}
    return _combiner(ops[0]) if takes_both else ""


def _combiner(op: Op) -> str:
    if isinstance(op, sparse_tensor.BinaryOp):
        sides = (
            op.left_identity or op.right_identity or op.left_region.blocks or op.right_region.blocks
        )
        return "" if sides else _applied(op.overlap_region.blocks)
    if len(op.operands) != 2 or op.name in ("arith.divf", "complex.div") or op.dialect == "math":
        return ""
    return f"{op.name} nsw" if "nsw" in str(op.attributes.get("overflowFlags", "")) else op.name


def _scalar(value: Value) -> Scalar:
    return Scalar(value, value.type, constant_number(value.constant))


def _key(op: Op, inputs: Sequence[Value]) -> Hashable:
    numbers: dict[Value, int] = {value: n for n, value in enumerate(inputs)}
    parts: list[Hashable] = []
    for inner in op.walk():
        blocks = [block for region in inner.regions for block in region.blocks]
        for value in (*inner.results, *(a for block in blocks for a in block.arguments)):
            numbers[value] = len(inputs) + len(numbers)
        operands = tuple(numbers.get(v, v) for v in inner.operands) if inner is not op else ()
        regions = tuple(len(region.blocks) for region in inner.regions)
        types = *inner.operand_types, *inner.result_types
        parts.append(
            (inner.name, tuple(sorted(inner.attributes.items())), types, operands, regions)
        )
    return tuple(parts)


def _stores_only_entries(value: Value) -> bool:
    levels = levels_of(value)
    last = levels.lvl_types[-1]
    return levels.is_permutation and last.is_sparse and not last.is_padded


def start_of(output: Value) -> Number | None:
    """What each element of a tensor holds, if that is known and no buffer shows the tensor."""
    op, constant = output.op, output.constant
    if isinstance(constant, DenseElementsAttr):
        return _number(constant.element(0)) if constant.is_splat else None
    if isinstance(op, bufferization.AllocTensorOp) and op.copy:
        return start_of(op.copy)
    if has_sparse_level(output.type):
        return 0 if is_fresh(output) else None
    if not isinstance(op, linalg.StructuredOp) or len(op.results) != 1 or not is_effect_free(op):
        return None
    if not op.indexing_maps[-1].is_permutation or is_shown(op.outputs[0]):
        return None
    (value,) = op.yielded
    return _number((op.inputs[value.index] if value in op.input_arguments else value).constant)


def _number(constant: Attribute | None) -> Number | None:
    if isinstance(constant, IntegerAttr):
        return constant.signed if isinstance(constant.type, IntegerType) else constant.value
    return constant_number(constant)


def is_shown(output: Value) -> bool:
    """Whether writing it writes a buffer of the program."""
    return output.defined_by(bufferization.ToTensorOp) is not None


def _is_closed(op: linalg.StructuredOp, fold: Op | None, reduction: Reduction | None) -> bool:
    (output,) = op.outputs
    if fold is None or reduction is None:
        return not is_shown(output)
    if fold.name in SUM_OF or not (reduction.starts_from_zero or op.has_reduction):
        return False
    if isinstance(fold, sparse_tensor.ReduceOp):
        if _number(fold.identity.constant) != reduction.identity:
            return False
        if is_fresh(output):
            return True
    elif has_sparse_level(output.type):
        return reduction.starts_from_zero
    return start_of(output) == reduction.identity
