"""The order of a kernel's loops, and that no rearrangement changes what the kernel touches."""

import itertools
import random

import pytest
from sparse_kernels import kernel, random_kernel

from sparse_opt import SparseOptError, parse, run_pipeline
from sparse_opt.algebra.arrangement import arrange
from sparse_opt.algebra.loop_order import IterationGraph, Preference
from sparse_opt.algebra.schedule import UNPINNED
from sparse_opt.dialects import linalg, sparse_tensor
from sparse_opt.formats import levels_of
from sparse_opt.sparsifier.reader import is_sparse_kernel, read_nest

CSR = "a : dense, b : compressed"
CSC = "b : dense, a : compressed"


def blocks(size):
    outer = f"a floordiv {size} : dense, b floordiv {size} : compressed"
    return f"{outer}, a mod {size} : dense, b mod {size} : dense"


def only_kernel(module):
    (op,) = module.find_all(linalg.GenericOp)
    return op


def arranged(op):
    return arrange(read_nest(op), UNPINNED, Preference.DEFAULT, is_sorted=False)


def scheduled(text):
    return only_kernel(run_pipeline(parse(text), "sparse-reinterpret-map"))


@pytest.mark.parametrize(
    ("operands", "loops", "kept_operands"),
    [
        ([("i, j", CSR), ("j", None), ("i", None)], "ij", [0]),
        ([("j, i", CSR), ("j", None), ("i", None)], "ji", [0]),
        ([("j, i", CSR), ("i, j", None), ("j, i", None)], "ji", [0, 2]),
        ([("i, k", CSR), ("k, j", CSR), ("i, j", CSR)], "ikj", [0, 1, 2]),
        ([("i+k, j+l", CSR), ("k, l", None), ("i, j", None)], "ijkl", [0, 1, 2]),
    ],
)
def test_orders_and_the_constraints_behind_them(operands, loops, kept_operands):
    order = IterationGraph(read_nest(only_kernel(parse(kernel(*operands))))).best_order()
    assert "".join("ijkl"[loop] for loop in order.loops) == loops
    assert sorted({constraint.operand for constraint in order.constraints}) == kept_operands


@pytest.mark.parametrize(
    ("operands", "reason"),
    [
        ([("k, i", CSR), ("k, j", CSR), ("i, j", CSR)], "reduction loop outside"),
        ([("i, j", CSC), ("i, j", CSC), ("i, j", CSR)], "conflicting loop orders"),
        ([("i, j", blocks(2)), ("i, j", blocks(4)), ("i, j", None)], "other block sizes"),
        ([("i, j", blocks(2)), ("i, j", CSR)], "output lacks the blocks"),
    ],
)
def test_what_cannot_be_scheduled_stays_with_a_reason(operands, reason):
    op = scheduled(kernel(*operands))
    assert "sorted" not in op.attributes
    assert reason in arranged(op).detail


def test_an_allocation_with_symbols_is_refused():
    type = "tensor<4xf32, #sparse_tensor.encoding<{ map = [s](i) -> (i * s : dense, i : dense) }>>"
    text = f"func.func @f() -> {type} {{ %0 = tensor.empty() : {type} return %0 : {type} }}"
    with pytest.raises(SparseOptError, match="has symbols"):
        run_pipeline(parse(text), "sparse-reinterpret-map")


def element_of_argument(tensor, point):
    """Follows a point of an operand back through casts and copies."""
    while tensor.op is not None:
        source = tensor.op.operands[0]
        if isinstance(tensor.op, sparse_tensor.ReinterpretMapOp):
            stored = levels_of(tensor).dim_to_lvl.evaluate(point)
            point = levels_of(source).lvl_to_dim.evaluate(stored)
        tensor = source
    return point


def touched_elements(op):
    return sorted(
        [
            element_of_argument(operand, subscripts.evaluate(point))
            for operand, subscripts in zip(op.operands, op.indexing_maps, strict=True)
        ]
        for point in itertools.product(*map(range, op.static_loop_ranges()))
    )


def test_rearranged_kernels_touch_the_same_elements():
    rng = random.Random(0)
    for _ in range(100):
        text = random_kernel(rng, blocks=True)
        op = scheduled(text)
        assert touched_elements(op) == touched_elements(only_kernel(parse(text))), text
        foreseen = arranged(only_kernel(parse(text)))
        if "sorted" in op.attributes:
            assert tuple(operand.map for operand in foreseen.nest.operands) == op.indexing_maps, (
                text
            )
        elif is_sparse_kernel(op):
            assert foreseen.detail, text
