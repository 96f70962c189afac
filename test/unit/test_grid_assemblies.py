"""New patterns on a grid, in the interpreter. `SPARSE_OPT_SEEDS=2000` tries more."""

import os
import random
import re

import numpy as np
import pytest
from legalized_kernels import DOT, kernel, overlap, reduce, result_of, with_schedule
from test_grid_schedules import for_grid, to_grid_loops, with_statistics, without_repeats
from test_schedules import value_of

import sparse_opt
from sparse_opt.algebra.attribute import as_attribute
from sparse_opt.algebra.choice import choose
from sparse_opt.algebra.schedule import Assembly, Pins, Schedule, Split, Workspace
from sparse_opt.dialects import gpu, memref, scf
from sparse_opt.interpreter import Entries
from sparse_opt.passes import PassManager
from sparse_opt.pipelines import Sparsifier
from sparse_opt.sparsifier.emit import grid_assemblies, grid_gathering
from sparse_opt.sparsifier.emit.workspaces import bins
from sparse_opt.targets import Target

SEEDS = range(int(os.environ.get("SPARSE_OPT_SEEDS", "60")))
SUM, PRODUCT = "%r = arith.addf %a, %b", "%r = arith.mulf %a, %b"
MASKED = "%s = arith.mulf %a, %b; %m = arith.mulf %s, %c; %r = arith.addf %o, %m"
TERM = overlap("%m", "%a", "%b", "arith.addf %x, %y")
MIN_PLUS = f"{TERM}; {reduce('%m', 'arith.minimumf', '%inf')}"
FROM_ONE = f"{TERM}; {reduce('%m', 'arith.mulf', '%one')}"
IN_ORDER = f"{TERM}; {reduce('%m', 'arith.subf', '%zero')}"
POSITIVE = """%r = sparse_tensor.select %a : f64 { ^bb0(%x: f64):
  %z = arith.cmpf ogt, %x, %zero : f64 sparse_tensor.yield %z : i1 }"""
KERNELS = [
    ("ij,ij->ij", SUM),
    ("ij,ij->ij", PRODUCT),
    ("ij,j->ij", SUM),
    ("i,i->i", SUM),
    ("ijk,ijk->ijk", SUM),
    ("ij->ij", POSITIVE),
    ("ij,j->i", DOT),
    ("ij,i->j", DOT),
    ("ij,i->j", MIN_PLUS),
    ("ij,i->j", IN_ORDER),
    ("ijk,k->ij", DOT),
    ("ijl,lk->ijk", DOT),
    ("ik,kj,ij->ij", MASKED),
    *(("ik,kj->ij", body) for body in (DOT, DOT, DOT, MIN_PLUS, FROM_ONE, IN_ORDER)),
]
SPARSE = {
    1: ["sparse"],
    2: ["csr", "csr", "csc", "dcsr", "coo", "bsr2x2", "(i, j) -> (i : compressed, j : dense)"],
    3: ["csf", "coo", "(i, j, k) -> (i : dense, j : dense, k : compressed)"],
}
SIZE = 8


@pytest.fixture
def small_sizes(monkeypatch):
    """So that small tensors have several ranges and pieces, and rows in each bin."""
    sizes = {
        grid_assemblies: {"_STEPS_PER_RANGE": 3, "_STEPS_PER_PIECE": 1},
        grid_gathering: {"_STEPS_PER_RANGE": 3, "_MOST_LANES": 8, "_SECTOR_BITS": 1},
        bins: {"BLOCK": 4, "_LARGE_BLOCK": 8, "_BYTES_PER_LANE": 16, "_RESIDENT_BLOCKS": 2},
    }
    for module, constants in sizes.items():
        for name, value in constants.items():
            monkeypatch.setattr(module, name, value)


def draw_kernel(rng):
    subscripts, body = rng.choice(KERNELS)
    axes = re.split(",|->", subscripts)
    usual, is_mixed = (
        {rank: rng.choice(names) for rank, names in SPARSE.items()},
        rng.random() < 0.4,
    )
    formats = [rng.choice([*SPARSE[len(a)], "dense"]) if is_mixed else usual[len(a)] for a in axes]
    if formats[-1] == "dense":
        return draw_kernel(rng)
    text = kernel(subscripts, "|".join(formats), body, new=True, size=rng.choice(["?", SIZE]))
    numbers = np.random.default_rng(rng.getrandbits(32))

    def operand(letters):
        """Rows of all lengths, with stored zeros."""
        shape = (SIZE,) * len(letters)
        density = numbers.random(shape[:-1])[..., None] ** 2 * rng.choice([0.5, 1, 1])
        kept = numbers.random(shape) < density
        return Entries(shape, np.argwhere(kept), numbers.integers(-2, 4, kept.sum()) * 1.0)

    operands = zip(map(operand, axes[:-1]), formats, strict=False)
    return text, [entries.toarray() if name == "dense" else entries for entries, name in operands]


def stored(module, arguments):
    return result_of(module, arguments).items()


@pytest.mark.parametrize("seed", SEEDS)
def test_the_entries_are_those_of_the_kernel_as_written(seed, small_sizes):
    rng = random.Random(seed)
    text, arguments = draw_kernel(rng)
    value, expected = value_of(text), stored(sparse_opt.parse(text), arguments)
    # Legalization may give a list of coordinates other levels, to sum its repeats.
    has_list = any(
        not t.unique for operand in value.nest.operands for t in operand.levels.lvl_types
    )
    some_loops = tuple(loop for loop in value.nest.loops if rng.random() < 0.7)
    plain = Pins(group=rng.choice([1, 2, 2, 4]))
    split = plain._replace(split=rng.choice([Split.ROWS, Split.RANGES]))
    hashed = plain._replace(workspace=Workspace.HASHED)
    choices = [[hashed, plain], [split._replace(parallel=None if has_list else some_loops), split]]
    for options in choices:
        if pins := next((p for p in options if isinstance(choose(value, p), Schedule)), None):
            # Legalization may prefer another order, which needs no workspace.
            pins = pins._replace(order=choose(value, pins).order) if pins.workspace else pins
            pinned = with_schedule(text, as_attribute(pins))
            assert stored(to_grid_loops(pinned), arguments) == expected, pinned


def new(subscripts, formats, body):
    return kernel(subscripts, formats, body, new=True)


def on_device(text):
    module = sparse_opt.parse(text)
    pipeline = Sparsifier(optimize=True, enable_runtime_library=False, target=Target("gpu"))
    PassManager().run(module, [*pipeline.to_buffers(), *pipeline.to_device()])
    return module


@pytest.mark.parametrize(
    ("subscripts", "formats", "body", "split", "parallel", "gathers"),
    [
        ("ij,ij->ij", "csr|csr|csr", SUM, Split.ROWS, (0, 1), False),
        ("ij,ij->ij", "dcsr|dcsr|dcsr", SUM, Split.RANGES, (0, 1), False),
        ("i,i->i", "sparse|sparse|sparse", SUM, Split.RANGES, (0,), False),
        ("ij,ij->ij", "dense|dense|csr", SUM, Split.ROWS, (0, 1), False),
        ("ij->ij", "dcsr|dcsr", POSITIVE, Split.ROWS, (0, 1), False),
        ("ij->ij", "dcsr|csr", POSITIVE, Split.RANGES, (0, 1), False),
        ("ij,j->i", "csr|dense|sparse", DOT, Split.ROWS, (0, 1), False),
        ("ik,kj->ij", "csr|csr|csr", DOT, Split.ROWS, (0, 1, 2), True),
        ("ik,kj->ij", "csr|csr|csr", MIN_PLUS, Split.ROWS, (0, 1, 2), True),
        ("ik,kj->ij", "csr|csr|csr", IN_ORDER, Split.ROWS, (0, 2), True),
        ("ik,kj->ij", "dcsr|dcsr|dcsr", DOT, Split.ROWS, (0, 1, 2), True),
        ("ij,i->j", "csr|sparse|sparse", DOT, Split.ROWS, (0, 1), True),
    ],
)
def test_which_loops_are_shared(subscripts, formats, body, split, parallel, gathers):
    """The loops are numbered by their depth."""
    text = with_schedule(without_repeats(new(subscripts, formats, body)), "{group = 8}")
    module, (plan,) = for_grid(text, "plan=0")
    schedule = plan.schedule
    assert schedule.assembly is Assembly.COUNT_THEN_FILL
    assert (schedule.split, schedule.parallel) == (split, parallel)
    assert schedule.workspace is (Workspace.BY_SIZE if gathers else None)
    sums = [op for op in module.find_all(memref.AtomicRMWOp) if str(op.value.type) == "f64"]
    assert bool(sums) is (gathers and 1 in parallel)
    inside = [op for launch in module.find_all(scf.ParallelOp) for op in launch.walk()]
    assert not any(isinstance(op, memref.AllocOp | memref.ReallocOp) for op in inside)


@pytest.mark.parametrize(
    ("subscripts", "formats", "body"),
    [
        ("ij,ij->ij", "csr|csr|csr", SUM),
        ("ij,ij->ij", "coo|dcsr|csr", SUM),
        ("ijk,ijk->ijk", "csf|csf|csf", PRODUCT),
        ("ij->ij", "dense|coo", POSITIVE),
        ("ij,i->j", "csr|sparse|sparse", DOT),
        ("ij,ik,jk->ij", "csr|dense|dense|csr", MASKED),
        ("ik,kj->ij", "dcsr|csr|dcsr", DOT),
    ],
)
def test_no_lone_thread_goes_over_rows_or_entries(subscripts, formats, body):
    module = on_device(new(subscripts, formats, body))
    kernels = {function.sym_name.value: function for function in module.find_all(gpu.FuncOp)}
    launches = module.find_all(gpu.LaunchFuncOp)
    alone = [op for op in launches if all(size.constant_int == 1 for size in op.operands[:6])]
    assert len(launches) > len(alone) > 0
    for launch in launches:
        code = kernels[launch.kernel.nested[-1]].walk() if launch in alone else []
        assert not any(isinstance(op, scf.ForOp | scf.WhileOp) for op in code)
        assert not any(isinstance(op, scf.ForOp) for op in launch.ancestors())


@pytest.mark.parametrize(
    ("subscripts", "body", "waits"), [("ij,ij->ij", SUM, 1), ("ik,kj->ij", DOT, 3)]
)
def test_the_host_fetches_only_what_sizes_arrays_and_bins(subscripts, body, waits):
    """Nor does it grow an empty tensor that the result replaces, which would take a copy."""
    module = on_device(new(subscripts, "csr|csr|csr", body))
    assert len(module.find_all(gpu.MemcpyOp)) == len(module.find_all(gpu.WaitOp)) == waits


def test_terms_find_their_place_without_reading_the_result():
    module, _ = for_grid(new("ik,kj->ij", "csr|csr|csr", DOT))
    (total, *_) = (op for op in module.find_all(memref.AtomicRMWOp) if str(op.value.type) == "f64")
    launch = next(op for op in [*total.ancestors()][::-1] if isinstance(op, scf.ParallelOp))
    stored, loaded = (
        {op.memref for op in launch.find_all(kind) if not launch.defines(op.memref)}
        for kind in (memref.StoreOp, memref.LoadOp)
    )
    assert len(stored) == 3 and not stored & loaded


@pytest.mark.parametrize(
    ("subscripts", "body", "entries", "largest", "group"),
    [
        ("ij,ij->ij", SUM, 5, 5, 1),
        ("ij,ij->ij", SUM, 200, 300, 32),
        ("ij,ij->ij", SUM, 5, 10**5, 32),
        ("ik,kj->ij", DOT, 2, 3, 4),
        ("ik,kj->ij", DOT, 27, 27, 32),
        ("ik,kj->ij", DOT, 2, 10**5, 32),
    ],
)
def test_the_statistics_choose_the_group(subscripts, body, entries, largest, group):
    text = with_statistics(new(subscripts, "csr|csr|csr", body), 10**6, entries * 10**6, largest)
    known = re.search(r" \{sparse_opt.stats.*?\}\}", text).group()
    _, (plan,) = for_grid(text.replace(") -> tensor", f"{known}) -> tensor", 1))
    assert plan.schedule.group == group


@pytest.mark.parametrize(
    ("body", "pins", "reason", "nearest"),
    [
        (DOT, 'assembly = "append"', "have to count", 'assembly = "count-then-fill"'),
        (DOT, 'assembly = "insert"', "have to count", 'assembly = "count-then-fill"'),
        (DOT, 'workspace = "dense"', "it takes bitmap, by-size, hashed", 'workspace = "by-size"'),
        (DOT, 'split = "entries"', "put together by one group", 'split = "rows"'),
        (IN_ORDER, "parallel = [0, 2]", "write the same element", "parallel = [0]"),
    ],
)
def test_pins_that_are_not_legal(body, pins, reason, nearest):
    text = with_schedule(new("ik,kj->ij", "csr|csr|csr", body), f"{{group = 8, {pins}}}")
    with pytest.raises(sparse_opt.SparseOptError, match=reason) as raised:
        for_grid(text)
    assert nearest in raised.value.diagnostics[0].notes[0].message
