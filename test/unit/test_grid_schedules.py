"""Schedules for a grid. The interpreter runs their loops as any others, and finds races."""

import os
import random

import numpy as np
import pytest
from legalized_kernels import DOT, dense, kernel, reduce, result_of, with_schedule
from test_schedules import draw_kernel, value_of

import sparse_opt
from sparse_opt.algebra import conflicts, grid
from sparse_opt.algebra.attribute import as_attribute
from sparse_opt.algebra.choice import choose
from sparse_opt.algebra.schedule import Pins, Schedule, Split
from sparse_opt.dialects import memref, scf
from sparse_opt.ir.diagnostics import reporting_to
from sparse_opt.passes.decisions import listening
from sparse_opt.sparsifier.emit import grid_nest
from sparse_opt.storage.staging import mark_distinct
from sparse_opt.transforms.kernels.sparsification import Sparsified

SEEDS = range(int(os.environ.get("SPARSE_OPT_SEEDS", "80")))
SDDMM = "%s = arith.mulf %a, %b; %m = arith.mulf %s, %c; %r = arith.addf %o, %m"
SUM = "%r = arith.addf %a, %b"


@pytest.fixture(autouse=True)
def small_shares(monkeypatch):
    monkeypatch.setattr(grid_nest, "_STEPS_PER_LANE", 1)


def for_grid(text, options=""):
    """The loops on buffers, and the plans that they follow."""
    module, heard = sparse_opt.parse(text), []
    pipeline = f"sparsification-and-bufferization{{optimize target=gpu {options}}}"
    with listening(heard.append), reporting_to(lambda remark: None):
        sparse_opt.run_pipeline(module, pipeline)
    return module, [decision.plan for decision in heard if isinstance(decision, Sparsified)]


def to_grid_loops(text):
    module = sparse_opt.parse(text)
    with reporting_to(lambda remark: None):
        sparse_opt.run_pipeline(
            module,
            "pre-sparsification-rewrite,sparse-legalize{reorder-products follow-entries},"
            "func.func(sparse-plan-grid),empty-tensor-to-alloc-tensor,sparse-copy-insertion,"
            "sparse-reinterpret-map,sparse-schedule{optimize},sparsification",
        )
    return module


def agrees(text, pinned, arguments):
    expected = dense(result_of(sparse_opt.parse(text), arguments))
    found = dense(result_of(to_grid_loops(pinned), arguments))
    np.testing.assert_array_equal(found, expected, pinned)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_split_or_group_changes_the_answer(seed):
    rng = random.Random(seed)
    text, arguments = draw_kernel(rng)
    value, loops = value_of(text), value_of(text).nest.loops
    # Legalization may give a list of coordinates other levels, to sum its repeats.
    has_list = not all(type.unique for type in value.nest.output.levels.lvl_types)
    agrees(text, text, arguments)
    for split in Split:
        parallel = rng.choice([None, None, tuple(n for n in loops if rng.random() < 0.7)])
        pins = Pins(
            parallel=None if has_list else parallel, split=split, group=rng.choice([1, 2, 4])
        )
        if isinstance(choose(value, pins), Schedule):
            agrees(text, with_schedule(text, as_attribute(pins)), arguments)


@pytest.mark.parametrize("formats", ["csr", "csc", "dcsr", "coo"])
@pytest.mark.parametrize(
    "body",
    [
        "%m = arith.mulf %a, %b; %r = arith.subf %o, %m",
        "%m = arith.mulf %a, %b; %n = arith.addf %m, %o; %r = arith.addf %n, %a",
        f"%m = arith.mulf %a, %b; {reduce('%m', 'arith.minimumf', '%inf')}",
        f"%m = arith.mulf %a, %b; {reduce('%m', 'arith.mulf', '%one')}",
        f"%m = arith.mulf %a, %b; {reduce('%m', 'arith.addf', '%zero')}",
    ],
)
def test_other_reductions_than_sums(formats, body):
    text, numbers = kernel("ij,j->i", f"{formats}|dense|dense", body), np.random.default_rng(1)
    matrix = numbers.integers(1, 4, (6, 6)) * (numbers.random((6, 6)) < 0.5) * 1.0
    arguments = [matrix, np.arange(1.0, 7), np.arange(3.0, 9)]
    agrees(text, text, arguments)
    if formats != "coo":
        agrees(text, with_schedule(text, '{split = "entries", group = 1}'), arguments)


def with_statistics(text, rows, entries, largest):
    known = f"sizes = array<i64: {rows}, {rows}>, entries = {entries}"
    known += f", largest = array<i64: {largest}, {largest}>"
    return text.replace(", %t1:", f" {{sparse_opt.stats = {{{known}}}}}, %t1:", 1)


@pytest.mark.parametrize(
    ("rows", "entries", "largest", "split", "group"),
    [
        (10**7, 2 * 10**7, 3, Split.ROWS, 1),
        (10**6, 16 * 10**6, 27, Split.ROWS, 8),
        (10**5, 5 * 10**7, 900, Split.ROWS, 32),
        (500, 200_000, 500, Split.ROWS, 32),
        (5 * 10**6, 4 * 10**7, 10**6, Split.ENTRIES, 4),
    ],
)
def test_the_statistics_choose_for_spmv(rows, entries, largest, split, group):
    text = with_statistics(kernel("ij,j->i", "csr|dense|dense", DOT), rows, entries, largest)
    (plan,) = for_grid(text)[1]
    assert (plan.schedule.split, plan.schedule.group) == (split, group)


def test_a_few_long_rows_get_a_block_each():
    known = "sizes = array<i64: 500, 1000000>, entries = 2000000, largest = array<i64: 4500, 9>"
    text = kernel("ij,j->i", "csr|dense|dense", DOT)
    (plan,) = for_grid(text.replace(", %t1:", f" {{sparse_opt.stats = {{{known}}}}}, %t1:", 1))[1]
    assert (plan.schedule.split, plan.schedule.group) == (Split.ROWS, 256)


BATCHES = "(i, j, k) -> (i : dense, j : dense, k : compressed)"


@pytest.mark.parametrize(
    ("subscripts", "formats", "body", "split", "outer", "lanes", "atomic"),
    [
        ("ij,j->i", "csr|dense|dense", DOT, Split.ROWS, [0], 1, False),
        ("ij,j->i", "csc|dense|dense", DOT, Split.ROWS, [0], 1, True),
        ("ij,j->i", "coo|dense|dense", DOT, Split.ROWS, [0], None, True),
        ("ij,j->i", "csr|sparse|dense", DOT, Split.ROWS, [0], None, False),
        ("ij,jk->ik", "csr|dense|dense", DOT, Split.ROWS, [0], 1, False),
        ("ij,ik,jk->ij", "csr|dense|dense|csr", SDDMM, Split.ROWS, [0], 2, False),
        ("ij,ik,jk->ij", "coo|dense|dense|coo", SDDMM, Split.ROWS, [0], 2, False),
        ("ijk,ik->ij", f"{BATCHES}|dense|dense", DOT, Split.ROWS, [0, 1], 2, False),
        ("ij,ij->", "csr|dense|dense", DOT, Split.ROWS, [0], 1, False),
        ("i,i->", "sparse|sparse|dense", DOT, Split.RANGES, [0], None, False),
        ("ij,ij->ij", "dcsr|dcsr|dense", SUM, Split.RANGES, [0], None, False),
    ],
)
def test_which_loops_go_where(subscripts, formats, body, split, outer, lanes, atomic):
    """The loops are numbered by their depth."""
    text = kernel(subscripts, formats, body, new=not formats.endswith("dense"))
    module, (plan,) = for_grid(without_repeats(text), "plan=0")
    assert plan.schedule.split is split
    assert grid.outer_loops(plan) == outer
    assert (grid.member_loop(plan) or grid.lane_loop(plan)) == lanes
    assert bool(grid.member_loop(plan)) is (body is SDDMM)
    assert conflicts.needs_atomics(plan) is atomic is bool(module.find_all(memref.AtomicRMWOp))
    assert module.find_all(scf.ParallelOp)


def without_repeats(text):
    module = sparse_opt.parse(text)
    mark_distinct(module.children()[0], 0)
    return str(module)


def test_complex_sums_are_transposed_since_they_have_no_atomics():
    text = kernel("ij,j->i", "csc|dense|dense", "%m = complex.mul %a, %b; %r = complex.add %o, %m")
    lines = [line for line in text.splitlines() if "arith.constant" not in line]
    _, plans = for_grid("\n".join(lines).replace("f64", "complex<f64>"))
    assert plans[-1].schedule.parallel == (0, 1) and not conflicts.needs_atomics(plans[-1])


@pytest.mark.parametrize("schedule", ['{split = "entries"}', "{group = 4}"])
@pytest.mark.parametrize("subscripts", ["ij,j->i", "ij,j->"])
def test_narrow_sums_are_rounded_once(subscripts, schedule):
    text = kernel(subscripts, "csr|dense|dense", DOT).replace("0x7FF0000000000000", "2.0")
    text = with_schedule(text.replace("f64", "f16"), schedule)
    module, _ = for_grid(text, "widen-sums")
    casts = [op for op in module.walk() if op.name == "arith.truncf"]
    assert len(casts) == 1
    assert all(op.value.type.width == 64 for op in module.find_all(memref.AtomicRMWOp))


@pytest.mark.parametrize(
    ("formats", "body", "reason"),
    [
        ("coo|dense|dense", DOT, "no operand has compressed rows"),
        ("csr|sparse|dense", DOT, "do not follow one sparse operand alone"),
        (
            "csr|dense|dense",
            f"%m = arith.mulf %a, %b; {reduce('%m', 'arith.subf', '%zero')}",
            "cannot be taken apart",
        ),
    ],
)
def test_a_split_by_entries_that_is_not_legal(formats, body, reason):
    text = with_schedule(kernel("ij,j->i", formats, body), '{split = "entries"}')
    with pytest.raises(sparse_opt.SparseOptError, match=reason) as raised:
        for_grid(text)
    assert 'split = "rows"' in raised.value.diagnostics[0].notes[0].message


@pytest.mark.parametrize("group", ["0", "3", "2048", '"warp"'])
def test_a_group_is_a_power_of_two(group):
    with pytest.raises(sparse_opt.SparseOptError, match="power of two from 1 to 1024"):
        for_grid(with_schedule(kernel("ij,j->i", "csr|dense|dense", DOT), f"{{group = {group}}}"))
