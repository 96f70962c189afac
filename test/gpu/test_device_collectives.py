"""Shuffles and reductions, in whole warps and in blocks that end within one."""

from functools import reduce

import numpy as np
import pytest
from gpu.broadcasts import BROADCASTS, FUNCTIONS, THREADS
from gpu.launching import DTYPES, launch, rows

pytestmark = pytest.mark.usefixtures("cuda")

SCALARS = [type for type in DTYPES if "complex" not in type]
LOAD = "%v = memref.load %x[%i] : $x\n"
SOURCES = {"xor": np.bitwise_xor, "up": np.subtract, "down": np.add, "idx": lambda i, n: 0 * i + n}


def numbers(type, count):
    """Their sums and products are exact in any order."""
    rng = np.random.default_rng(count)
    if type == "i1":
        return rng.random(count) < 0.7
    if "f" in type:
        return rng.choice([1, -1, 1, -1, 2, 0.5], count).astype(DTYPES[type])
    return rng.integers(-(2**62), 2**62, count).astype(DTYPES[type]) | 1


def unsigned(ufunc):
    return lambda a, b: ufunc(*(v.view(f"u{v.itemsize}") for v in (a, b))).view(a.dtype)


def operations(type):
    if "f" in type:
        extremes = {"minnumf": np.fmin, "maxnumf": np.fmax, "minimumf": np.minimum}
        return {"add": np.add, "mul": np.multiply, "maximumf": np.maximum, **extremes}
    found = {"add": np.add, "mul": np.multiply, "minsi": np.minimum, "maxsi": np.maximum}
    if type == "i1":
        found |= {"add": np.bitwise_xor, "minsi": np.maximum, "maxsi": np.minimum}
    found |= {"minui": unsigned(np.minimum), "maxui": unsigned(np.maximum)}
    return found | {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}


def totals(x, groups, combine):
    """For each thread, the total of those in its group."""
    of = {group: reduce(combine, x[groups == group, None])[0] for group in np.unique(groups)}
    return np.array([of[group] for group in groups], x.dtype)


@pytest.mark.parametrize("width", [32, 12])
def test_each_mode_of_shuffle(width):
    cases = [(mode, offset) for mode in SOURCES for offset in (0, 1, 5, 31, 32, 37, -1)]
    steps = [
        f"""%by# = arith.constant {offset} : i32
        %s#, %valid# = gpu.shuffle {mode} %v, %by#, %width : i32
        %r# = arith.select %valid#, %s#, %none : i32"""
        for mode, offset in cases
    ]
    start = f"%width = arith.constant {width} : i32\n%none = arith.constant -1 : i32\n"
    x, out = np.arange(64, dtype=np.int32), np.zeros((len(cases), 64), np.int32)
    launch(LOAD + start + rows(steps), block=64, x=x, out=out)
    lane = x % 32
    for (mode, offset), row in zip(cases, out, strict=True):
        source = SOURCES[mode](lane, offset)
        is_valid = (source >= 0) & (source < width) & (lane < width)
        np.testing.assert_array_equal(row, np.where(is_valid, x - lane + source, -1), mode)


@pytest.mark.parametrize("type", SCALARS)
def test_any_type_moves_between_lanes(type):
    vector = f"vector<3x{type}>"
    steps = [
        f"%r#, %valid# = gpu.shuffle xor %v, %five, %all : {type}",
        f"%r#, %valid# = gpu.rotate %v, 7, 32 : {type}",
        f"%r# = gpu.subgroup_broadcast %v, specific_lane %five : {type}",
        f"""%w# = vector.broadcast %v : {type} to {vector}
        %s#, %valid# = gpu.shuffle idx %w#, %five, %all : {vector}
        %r# = vector.extract %s#[2] : {type} from {vector}""",
    ]
    start = "%five = arith.constant 5 : i32\n%all = arith.constant 32 : i32\n"
    x, lane = numbers(type, 32), np.arange(32)
    out = np.zeros((len(steps), 32), x.dtype)
    launch(LOAD + start + rows(steps), block=32, x=x, out=out)
    np.testing.assert_array_equal(out, x[[lane ^ 5, (lane + 7) % 32, [5] * 32, [5] * 32]])


def test_the_first_active_lane_is_of_those_in_the_branch():
    x, out = np.arange(32, dtype=np.int32), np.zeros(32, np.int32)
    body = """
      %six = arith.constant 6 : index
      %late = arith.cmpi uge, %i, %six : index
      scf.if %late {
        %r = gpu.subgroup_broadcast %v, first_active_lane : i32
        memref.store %r, %out[%i] : $out
      }"""
    launch(LOAD + body, block=32, x=x, out=out)
    assert out.tolist() == [0] * 6 + [6] * 26


@pytest.mark.parametrize("name", BROADCASTS)
def test_a_broadcast_waits_only_for_the_lanes_that_come(name):
    body, expected = BROADCASTS[name]
    x, out = np.arange(THREADS, dtype=np.int32), np.zeros(THREADS, np.int32)
    body = f"{LOAD} %t = gpu.thread_id x {body} gpu.barrier memref.store %r, %out[%i] : $out"
    launch(body, block=THREADS, definitions=FUNCTIONS, x=x, out=out)
    assert out.tolist() == expected


@pytest.mark.parametrize("type", SCALARS)
def test_each_kind_of_reduction(type):
    kinds, x = operations(type), numbers(type, 64)
    ops = ["subgroup_reduce {} %v cluster(size = 8)", "all_reduce {} %v {{}}"]
    steps = [f"%r# = gpu.{op.format(kind)} : ({type}) -> {type}" for op in ops for kind in kinds]
    out = np.zeros((len(steps), len(x)), x.dtype)
    launch(LOAD + rows(steps), block=len(x), x=x, out=out)
    groups = [np.arange(len(x)) // size for size in (8, len(x))]
    expected = [totals(x, group, combine) for group in groups for combine in kinds.values()]
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize(
    ("block", "is_known"),
    [
        ((64, 1, 1), True),
        ((1, 1, 1), True),
        ((5, 3, 3), True),
        ((5, 3, 3), False),
        ((1000, 1, 1), False),
    ],
)
def test_clusters_and_blocks_of_any_size(block, is_known):
    clusters = [(32, 1), (1, 1), (2, 1), (16, 1), (4, 2), (2, 16)]
    steps = [
        f"%r# = gpu.subgroup_reduce add %v cluster(size = {size}, stride = {stride}) : (i64) -> i64"
        for size, stride in clusters
    ]
    steps.append("%r# = gpu.all_reduce add %v {} : (i64) -> i64")
    size = np.prod(block)
    x, out = numbers("i64", 2 * size), np.zeros((len(steps), 2 * size), np.int64)
    launch(LOAD + rows(steps), grid=2, block=block, is_block_known=is_known, x=x, out=out)
    blocks, threads = np.divmod(np.arange(2 * size), size)
    groups = [blocks * 1024 + (threads & ~((size - 1) * stride)) for size, stride in clusters]
    np.testing.assert_array_equal(out, [totals(x, group, np.add) for group in (*groups, blocks)])


def test_clusters_may_loop_for_different_counts():
    x, out = np.arange(32, dtype=np.int32), np.zeros(32, np.int32)
    body = """
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %four = arith.constant 4 : index
      %count = arith.divui %i, %four : index
      %none = arith.constant 0 : i32
      %r = scf.for %n = %zero to %count step %one iter_args(%sum = %none) -> i32 {
        %part = gpu.subgroup_reduce add %v cluster(size = 4) : (i32) -> i32
        %more = arith.addi %sum, %part : i32
        scf.yield %more : i32
      }
      memref.store %r, %out[%i] : $out"""
    launch(LOAD + body, block=32, x=x, out=out)
    np.testing.assert_array_equal(out, totals(x, x // 4, np.add) * (x // 4))


@pytest.mark.parametrize("block", [96, 77])
def test_a_body_combines_in_order_and_again_in_a_loop(block):
    """It keeps the last number that is not zero."""
    x, out = np.zeros(block, np.int32), np.zeros((3, block), np.int32)
    x[[2, 40, 69, 70]] = [1, 2, 3, 4]
    body = """
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %three = arith.constant 3 : index
      scf.for %n = %zero to %three step %one {
        %factor = arith.index_cast %n : index to i32
        %scaled = arith.muli %v, %factor : i32
        %r = gpu.all_reduce %scaled {
        ^bb0(%earlier: i32, %later: i32):
          %nothing = arith.constant 0 : i32
          %is_zero = arith.cmpi eq, %later, %nothing : i32
          cf.cond_br %is_zero, ^keep, ^take
        ^keep:
          gpu.yield %earlier : i32
        ^take:
          gpu.yield %later : i32
        } : (i32) -> i32
        memref.store %r, %out[%n, %i] : $out
      }"""
    launch(LOAD + body, block=block, x=x, out=out)
    assert out.tolist() == [[total] * block for total in (0, 4, 8)]
