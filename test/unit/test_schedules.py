"""Random kernels under random schedules. `SPARSE_OPT_SEEDS=2000` tries more."""

import functools
import os
import random
import re

import numpy as np
import pytest
from legalized_kernels import DOT, dense, kernel, result_of, to_loops, with_schedule

import sparse_opt
from sparse_opt.algebra.attribute import as_attribute
from sparse_opt.algebra.choice import choose, obstacle
from sparse_opt.algebra.declined import Declined
from sparse_opt.algebra.schedule import Assembly, Merge, Pins, Schedule, Workspace
from sparse_opt.dialects import linalg, scf
from sparse_opt.passes.decisions import listening
from sparse_opt.sparsifier.emit import assemblies
from sparse_opt.sparsifier.emit.workspaces import hashed
from sparse_opt.sparsifier.reader import KernelReader
from sparse_opt.transforms.kernels.sparsification import Sparsified

SUM, PRODUCT = "%r = arith.addf %a, %b", "%r = arith.mulf %a, %b"
KERNELS = [
    ("ij,ij->ij", SUM),
    ("ij,ji->ij", "%r = arith.subf %a, %b"),
    ("ij,ij->ij", PRODUCT),
    ("ij,j->ij", PRODUCT),
    ("ij->ij", "%r = arith.negf %a"),
    ("ijk->ijk", "%r = arith.mulf %a, %a"),
    ("ij,ij,ij->ij", "%m = arith.mulf %a, %b; %r = arith.addf %m, %c"),
    ("ij,j->i", DOT),
    ("ij,ij->", DOT),
    ("ik,kj->ij", DOT),
    ("ki,kj->ij", DOT),
    ("ijk,k->ij", DOT),
    ("ijk,ijk->ijk", SUM),
    ("ij,ik,kj->ij", "%s = arith.mulf %a, %b; %m = arith.mulf %s, %c; %r = arith.addf %o, %m"),
]
FORMATS = {
    0: ["dense"],
    1: ["dense", "sparse", "sparse"],
    2: ["dense", "csr", "csr", "csr", "csc", "dcsr", "coo", "bsr2x2"],
    3: ["dense", "csf", "coo", "(i, j, k) -> (j : dense, i : compressed, k : compressed)"],
}
SIZE = 6
SEEDS = range(int(os.environ.get("SPARSE_OPT_SEEDS", "120")))


@pytest.fixture(autouse=True)
def small_sizes(monkeypatch):
    """So that small tensors get several chunks, and a hashed workspace grows."""
    monkeypatch.setattr(assemblies, "_ENTRIES_PER_SHARE", {True: 1, False: 1})
    monkeypatch.setattr(hashed, "_FIRST_SLOTS", 1)


def draw_kernel(rng):
    subscripts, body = rng.choice(KERNELS)
    axes = re.split(",|->", subscripts)
    formats = [rng.choice(FORMATS[len(letters)]) for letters in axes]
    if rng.random() < 0.4:  # Few formats agree by chance.
        formats = [formats[[*map(len, axes)].index(len(letters))] for letters in axes]
    if rng.random() < 0.1:  # Nor is a list often the only sparse operand.
        formats = ["coo", *["dense"] * len(axes[1:])]
    if set(formats) == {"dense"}:
        return draw_kernel(rng)
    is_new = formats[-1] != "dense"
    text = kernel(subscripts, "|".join(formats), body, new=is_new, size=rng.choice(["?", SIZE]))
    numbers = np.random.default_rng(rng.getrandbits(32))
    shapes = [(SIZE,) * len(letters) for letters in axes[: len(axes) - is_new]]
    return text, [numbers.integers(1, 9, s) * (numbers.random(s) < 0.4) * 1.0 for s in shapes]


def value_of(text):
    (op,) = sparse_opt.parse(text).find_all(linalg.GenericOp)
    return KernelReader(op).kernel


def draw_parts(rng, value):
    """Ways to pin one more part each, legal or not."""
    loops, inputs = [*value.nest.loops], value.nest.inputs
    # Legalization may give a list of coordinates other levels, to sum its repeats.
    has_list = any(not type.unique for input in inputs for type in input.levels.lvl_types)
    assemblies = [a for a in Assembly if not (has_list and a is Assembly.SHARE_PATTERN)]
    yield [{"order": tuple(rng.sample(loops, len(loops)))} for _ in range(4)]
    workspaces = [*Workspace, None]
    yield [{"assembly": a, "workspace": w} for a in assemblies for w in workspaces]
    merges = [rng.choices([*Merge], k=len(loops)) for _ in range(8)]
    merges += [
        [m if n == loop else Merge.BRANCH for n in loops] for m in [*Merge][1:] for loop in loops
    ]
    yield [{"merges": tuple(each)} for each in merges]
    yield [{"parallel": tuple(n for n in loops if rng.random() < 0.5)} for _ in range(4)]


def draw_legal_pins(rng, value):
    pins = Pins()
    for ways in draw_parts(rng, value):
        tried = (pins._replace(**way) for way in rng.sample(ways, len(ways)))
        pins = next((p for p in tried if isinstance(choose(value, p), Schedule)), pins)
    return pins


def lowered(text, *, optimize):
    """The loops, and the plan that they follow."""
    heard = []
    with listening(heard.append):
        module = to_loops(text, optimize=optimize)
    (plan,) = [decision.plan for decision in heard if isinstance(decision, Sparsified)]
    return module, plan


@functools.cache
def drawn(seed):
    rng = random.Random(seed)
    text, arguments = draw_kernel(rng)
    value = value_of(text)
    return text, arguments, value, draw_legal_pins(rng, value)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_legal_schedule_is_kept_to_and_changes_no_answer(seed):
    text, arguments, value, pins = drawn(seed)
    schedule = choose(value, pins)
    assert obstacle(value, schedule) is None
    pinned = with_schedule(text, as_attribute(Pins(*schedule) if seed % 3 == 0 else pins))
    module, plan = lowered(pinned, optimize=seed % 2)
    expected = dense(result_of(sparse_opt.parse(text), arguments))
    np.testing.assert_array_equal(dense(result_of(module, arguments)), expected, pinned)

    assert (plan.schedule.assembly, plan.schedule.workspace) == (
        schedule.assembly,
        schedule.workspace,
    )
    assert bool(module.find_all(scf.ParallelOp)) == bool(schedule.parallel)
    if len(plan.sizes) == len(schedule.order):  # No loop was split into blocks.
        merges = dict(zip(schedule.order, plan.schedule.merges, strict=True))
        assert pins.merges is None or merges == dict(enumerate(pins.merges))
        assert {schedule.order[depth] for depth in plan.schedule.parallel} == {*schedule.parallel}
        for old, new in zip(value.nest.operands, plan.kernel.nest.operands, strict=True):
            assert {schedule.order[depth] for depth in new.loops} == {*old.loops}


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_the_nearest_schedule_that_an_error_offers_is_legal(seed):
    rng, (text, _, value, _) = random.Random(seed), drawn(seed)
    pins = Pins()
    while not isinstance(choose(value, pins), Declined):
        for ways in draw_parts(rng, value):
            pins = pins._replace(**rng.choice(ways))
    with pytest.raises(sparse_opt.SparseOptError, match="not legal") as raised:
        to_loops(with_schedule(text, as_attribute(pins)), optimize=False)
    offered = raised.value.diagnostics[0].notes[0].message.partition(" one is ")[2]
    assert to_loops(with_schedule(text, offered), optimize=False).find_all(linalg.GenericOp) == []


def choices_of(seed):
    _, _, value, pins = drawn(seed)
    schedule = choose(value, pins)
    found = {schedule.assembly, schedule.workspace, *schedule.merges}
    return found | {(schedule.assembly, "parallel") for _ in schedule.parallel}


CHOICES = [*Assembly, *Workspace, *Merge]
CHOICES += [(assembly, "parallel") for assembly in Assembly if assembly is not Assembly.INSERT]


@pytest.mark.parametrize("choice", CHOICES, ids=str)
def test_each_choice_is_drawn_and_runs_as_machine_code(choice):
    seed = next(seed for seed in SEEDS if choice in choices_of(seed))
    text, arguments, _, pins = drawn(seed)
    result = sparse_opt.compile(with_schedule(text, as_attribute(pins)), threads=2)(*arguments)
    expected = dense(result_of(sparse_opt.parse(text), arguments))
    np.testing.assert_array_equal(
        result.toarray() if hasattr(result, "toarray") else result, expected
    )
