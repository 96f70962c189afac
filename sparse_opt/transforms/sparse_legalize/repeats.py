"""Makes a kernel see the sum of the entries that an operand stores for one coordinate."""

from __future__ import annotations

from collections.abc import Collection

from sparse_opt.dialects import linalg
from sparse_opt.formats import COMPRESSED, levels_of
from sparse_opt.ir import Op, Type, Value, i1
from sparse_opt.sparsifier.origins import is_fresh
from sparse_opt.storage import filling, staging
from sparse_opt.transforms.sparse_legalize.folds import find_fold
from sparse_opt.transforms.sparse_legalize.legalizer import Kind
from sparse_opt.transforms.sparse_legalize.rebuilding import Rebuilder, inputs_of

_SCALINGS = (
    *("arith.mulf", "arith.muli", "arith.negf", "arith.extf"),
    *("complex.mul", "complex.neg", "complex.re", "complex.im"),
)
_SUMS = ("arith.addf", "arith.addi", "arith.subf", "arith.subi", "complex.add", "complex.sub")


def _may_repeat(tensor: Value) -> bool:
    """A kernel that fills a new tensor gives each coordinate once."""
    kernel = tensor.defined_by(linalg.GenericOp)
    return staging.may_repeat(tensor) and not (kernel and is_fresh(kernel.outputs[tensor.index]))


def _is_sum(op: Op) -> bool:
    """Whether it adds as repeated entries do."""
    return op.name == "arith.ori" if op.result.type is i1 else op.name in _SUMS


def _is_scaling(op: Op) -> bool:
    return op.name in _SCALINGS if op.result.type is not i1 else op.name == "arith.andi"


def _is_linear(rebuilder: Rebuilder, root: Value, element: Value) -> bool:
    """Whether `root` for a sum of elements is the sum of `root` for each."""
    varying = {element}
    for value in rebuilder.needs(root):
        op = value.op
        if op is None or not (count := sum(operand in varying for operand in inputs_of(op))):
            continue
        if len(op.results) != 1 or not (_is_scaling(op) if count == 1 else _is_sum(op)):
            return False
        varying.add(value)
    return root in varying


def changes_repeats_in_place(rebuilder: Rebuilder) -> bool:
    """For a kernel that updates its output in place: whether that goes wrong on repeats."""
    scales = not rebuilder.reduction_loops and _is_linear(
        rebuilder, rebuilder.root, rebuilder.accumulator
    )
    return _may_repeat(rebuilder.output.tensor) and not scales


def _can_come_one_by_one(rebuilder: Rebuilder, element: Value) -> bool:
    """Whether each entry just adds a term of its own to the output, as in a product."""
    fold, source = find_fold(rebuilder.kernel), rebuilder.sources[element]
    if not (fold and _is_sum(fold.step) and _is_linear(rebuilder, fold.term, element)):
        return False
    is_narrow = rebuilder.accumulator.type in filling.WIDER
    if is_narrow and rebuilder.b.goals.widen_sums and not rebuilder.reduction_loops:
        return False  # A wider copy of the output would cost more than the entries do.
    if not (source.map.is_projected_permutation and levels_of(source.tensor).is_permutation):
        return False
    loop = source.loops[-1]
    others = [other for other in rebuilder.sources if other is not element]
    return not any(rebuilder.sources[other].lists(loop) for other in others)


def _with_unique_levels(tensor: Value) -> Type:
    levels = levels_of(tensor)
    types = tuple(COMPRESSED if type.is_sparse else type for type in levels.lvl_types)
    encoding = levels.encoding.replace(lvl_types=types, explicit_val=None, dim_slices=())
    return levels.with_encoding(encoding)


def sum_repeats(rebuilder: Rebuilder, sought: Collection[int]) -> bool:
    """Gives the kernel copies with unique levels where it needs them, as it does to seek in the
    inputs at the positions `sought`."""
    kernel, b = rebuilder.kernel, rebuilder.b
    copies: dict[Value, Value] = {}
    for element in rebuilder.sparse_inputs(kernel.yielded[0]):
        old = rebuilder.sources[element].tensor
        if element.index in sought and not all(t.unique for t in levels_of(old).lvl_types):
            reason = "only unique coordinates can be looked up"
        elif _may_repeat(old) and not _can_come_one_by_one(rebuilder, element):
            reason = "the body needs the sum of repeated entries"
        else:
            continue
        if old not in copies:
            copies[old] = b.converted(old, _with_unique_levels(old))
            b.record(Kind.COPY, f"of input {element.index}: {reason}", copies[old].type)
        kernel.set_operand(element.index, copies[old])
    if copies:
        b.free_after(kernel, *copies.values())
        b.modified(kernel)
    return bool(copies)
