"""Holds our ways to build sparse results to insertion, array by array.

SPARSE_OPT_SEEDS says how many random programs to try.
"""

import os
import random

import numpy as np
import pytest
import scipy.sparse

import sparse_opt
from sparse_opt import SparseTensor

SEEDS = range(int(os.environ.get("SPARSE_OPT_SEEDS", "2")))

CSR = "(i, j) -> (i : dense, j : compressed)"
CSC = "(i, j) -> (j : dense, i : compressed)"
DCSR = "(i, j) -> (i : compressed, j : compressed)"
COO = "(i, j) -> (i : compressed(nonunique), j : singleton(soa))"
PAIRS = "(i, j) -> (i : compressed(nonunique), j : singleton)"
REPEATS = "(i, j) -> (i : compressed(nonunique), j : singleton(nonunique, soa))"
HEAP = "(i, j) -> (i : compressed(nonunique, nonordered), j : singleton(nonordered, soa))"
BSR = (
    "(i, j) -> (i floordiv 2 : dense, j floordiv 2 : compressed, i mod 2 : dense, j mod 2 : dense)"
)
MAPS = {
    1: ["(i) -> (i : compressed)"],
    2: [CSR, CSR, CSC, DCSR, COO, PAIRS, BSR, "(i, j) -> (j : compressed, i : compressed)"],
    3: [
        "(i, j, k) -> (i : compressed, j : compressed, k : compressed)",
        "(i, j, k) -> (i : dense, j : compressed, k : compressed)",
        "(i, j, k) -> (i : dense, j : dense, k : compressed)",
        "(i, j, k) -> (i : dense, j : compressed, k : dense)",
        "(i, j, k) -> (k : compressed, i : dense, j : compressed)",
        "(i, j, k) -> (j : dense, k : compressed(nonunique), i : singleton)",
        "(i, j, k) -> (i : compressed(nonunique), j : singleton(nonunique), k : singleton)",
    ],
}
ELEMENTS = {"f64": np.float64, "f32": np.float32, "i32": np.int32}
# Subscripts, with those of dense operands in capitals, and the op that joins the operands.
KERNELS = [
    ("ij,ij->ij", "add"),
    ("ij,ij->ij", "mul"),
    ("ij,ij,ij->ij", "add"),
    ("ij,j->ij", "add"),
    ("i,j->ij", "mul"),
    ("ij,J->ij", "mul"),
    ("ij,J->i", "mul"),
    ("ij,I->j", "mul"),
    ("ij,IK,JK->ij", "mul"),
    ("ik,kj->ij", "mul"),
    ("ki,kj->ij", "mul"),
    ("ijk,ijk->ijk", "add"),
    ("ijk,K->ijk", "mul"),
    ("ijl,lk->ijk", "mul"),
]
_GENERIC = """func.func @f({parameters}) -> {result} {{
  {queries}
  %e = tensor.empty({sizes}) : {result}
  %r = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
    ins({inputs}) outs(%e : {result}) {{
  ^bb0({scalars}):
    {body}
  }} -> {result}
  return %r : {result}
}}"""


def tensor(rank, element, map=None, width=32):
    widths = f", posWidth = {width}, crdWidth = {width}"
    encoding = f", #sparse_tensor.encoding<{{ map = {map}{widths} }}>" if map else ""
    return f"tensor<{'?x' * rank}{element}{encoding}>"


def conversion(source, target):
    return f"""func.func @f(%a: {source}) -> {target} {{
      %r = sparse_tensor.convert %a : {source} to {target}
      return %r : {target}
    }}"""


def kernel(subscripts, join, types, element):
    *ins, out = subscripts.lower().replace("->", ",").split(",")
    loops = list(dict.fromkeys(out + "".join(ins)))
    lines = [f"%c{n} = arith.constant {n} : index" for n in range(3)]
    for letter in out:
        n = next(n for n, letters in enumerate(ins) if letter in letters)
        lines.append(f"%{letter} = tensor.dim %a{n}, %c{ins[n].index(letter)} : {types[n]}")
    maps = [f"affine_map<({', '.join(loops)}) -> ({', '.join(s)})>" for s in (*ins, out)]
    kinds = ['"parallel"' if letter in out else '"reduction"' for letter in loops]
    numbers, suffix = range(len(ins)), element[0]
    terms = [(join, f"%x{n}") for n in numbers[1:]] + [("add", "%o")] * (len(loops) > len(out))
    body = [
        f"%t{n + 1} = arith.{op}{suffix} %t{n}, {x} : {element}" for n, (op, x) in enumerate(terms)
    ]
    scalars = ["%t0", *(f"%x{n}" for n in numbers[1:]), "%o"]
    return _GENERIC.format(
        parameters=", ".join(f"%a{n}: {types[n]}" for n in numbers),
        result=types[-1],
        queries="\n".join(lines),
        sizes=", ".join(f"%{letter}" for letter in out),
        maps=", ".join(maps),
        kinds=", ".join(kinds),
        inputs=f"{', '.join(f'%a{n}' for n in numbers)} : {', '.join(types[:-1])}",
        scalars=", ".join(f"{scalar}: {element}" for scalar in scalars),
        body="\n".join([*body, f"linalg.yield %t{len(body)} : {element}"]),
    )


def entries(rng, shape, count, dtype):
    """Small whole numbers, whose sums are exact in any order. Some coordinates repeat."""
    points = tuple((rng.random(count) ** 2 * size).astype(np.int32) for size in shape)
    return rng.integers(-3, 4, count).astype(dtype), points


def operands(rng, subscripts, sizes, count, dtype):
    for letters in subscripts.split("->")[0].split(","):
        shape = tuple(sizes[letter] for letter in letters.lower())
        if letters.isupper():
            yield rng.integers(-3, 4, shape).astype(dtype)
        else:
            yield SparseTensor(entries(rng, shape, count, dtype), "csf", shape=shape)


def arrays_of(result):
    if isinstance(result, SparseTensor):
        return [result.shape, *result.arrays]
    if result.format == "coo":
        return [result.shape, *result.coords, result.data]
    return [result.shape, result.indptr, result.indices, result.data]


def assert_unchanged(text, calls, threads=2, **options):
    fast = sparse_opt.compile(text, threads=threads, cache=False, **options)
    plain = sparse_opt.compile(text, threads=1, cache=False, options="optimize=false")
    for arguments in calls:
        pairs = zip(arrays_of(fast(*arguments)), arrays_of(plain(*arguments)), strict=True)
        for got, wanted in pairs:
            np.testing.assert_array_equal(got, wanted, text, strict=True)


def kernel_calls(seed, subscripts, dtype):
    """Empty, nearly empty and crowded operands, and some that are worth two threads."""
    rng = np.random.default_rng(seed)
    large = 60 if "ijk" in subscripts else 600
    for most, count in [(2, 0), (8, 3), (8, 200), (large, 30), (large, 20_000)]:
        sizes = {letter: 2 * int(rng.integers(most // 2, most)) for letter in "ijkl"}
        yield list(operands(rng, subscripts, sizes, count, dtype))


def conversion_calls(seed, rank, dtype, map):
    rng = np.random.default_rng(seed)
    for most, count in [(2, 0), (4, 100), (100, 5000), (3000 if rank < 3 else 600, 5)]:
        shape = tuple(2 * int(size) for size in rng.integers(most // 2, most, rank))
        values, points = entries(rng, shape, count, dtype)
        if map != HEAP:
            yield [SparseTensor((values, points), "csf", shape=shape)]
            continue
        for order in (np.arange(count), np.lexsort(points), np.lexsort(points[::-1])):
            listed = values[order], tuple(axis[order] for axis in points)
            yield [scipy.sparse.coo_array(listed, shape=shape)]


def assert_unchanged_in(map, subscripts, join, threads=2, **options):
    names = subscripts.replace("->", ",").split(",")
    types = [tensor(len(letters), "f64", None if letters.isupper() else map) for letters in names]
    calls = kernel_calls(0, subscripts, np.float64)
    assert_unchanged(kernel(subscripts, join, types, "f64"), calls, threads, **options)


@pytest.mark.parametrize(
    "map", [CSR, CSC, DCSR, COO, BSR], ids=["csr", "csc", "dcsr", "coo", "bsr"]
)
@pytest.mark.parametrize(
    ("subscripts", "join"), [("ij,ij->ij", "add"), ("ij,IK,JK->ij", "mul"), ("ik,kj->ij", "mul")]
)
def test_threads_build_every_format(map, subscripts, join):
    assert_unchanged_in(map, subscripts, join)


@pytest.mark.parametrize("map", MAPS[3])
def test_threads_add_tensors(map):
    assert_unchanged_in(map, "ijk,ijk->ijk", "add")


@pytest.mark.parametrize(("map", "threads"), [(CSR, 1), (DCSR, 2), (BSR, 2)])
def test_a_hashed_workspace_grows(map, threads):
    assert_unchanged_in(map, "ik,kj->ij", "mul", threads, schedule={"workspace": "hashed"})


@pytest.mark.parametrize(("map", "join"), [(CSR, "add"), (DCSR, "mul"), (COO, "add")])
def test_chunks_of_a_merge_finish_in_any_order(map, join):
    """With many threads and uneven rows, some are copied at once and some are left in the draft."""
    text = kernel("ij,ij->ij", join, [tensor(2, "f64", map)] * 3, "f64")
    rng, sizes = np.random.default_rng(0), {"i": 300, "j": 30_000}
    assert_unchanged(text, [[*operands(rng, "ij,ij", sizes, 400_000, np.float64)]] * 4, threads=5)


def test_a_sum_may_be_counted_first():
    assert_unchanged_in(DCSR, "ij,ij->ij", "add", schedule={"assembly": "count-then-fill"})


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("format", ["csc", "coo", "bsr"])
def test_a_sum_of_unsorted_operands_with_repeats(format, threads):
    rng = np.random.default_rng(0)
    tidy = scipy.sparse.random_array((600, 600), density=0.1, format="csr", rng=rng)
    tidy = tidy.tobsr((2, 2)) if format == "bsr" else tidy.asformat(format)
    messy = tidy.copy()
    minor = messy.col if format == "coo" else messy.indices
    minor[-3:] = minor[-1], minor[-3], minor[-1]
    type = tensor(2, "f64", {"csc": CSC, "coo": COO, "bsr": BSR}[format])
    add = sparse_opt.compile(kernel("ij,ij->ij", "add", [type] * 3, "f64"), threads=threads)
    result = add(tidy, messy).tocoo()
    np.testing.assert_allclose(result.toarray(), tidy.toarray() + messy.toarray())
    assert len({*zip(*result.coords, strict=True)}) == result.nnz


def test_rows_of_a_batch_are_counted_apart():
    """Each iteration of the parallel loop fills its workspace many times."""
    batch = tensor(3, "f64", MAPS[3][2])
    text = kernel("ijl,lk->ijk", "mul", [batch, tensor(2, "f64", CSR), batch], "f64")
    assert_unchanged(text, kernel_calls(0, "ijl,lk->ijk", np.float64))


def test_merges_change_between_branches_and_selects():
    """Bands are regular, and the rows between them are not."""
    rng = np.random.default_rng(0)

    def matrix(offsets):
        band = scipy.sparse.diags_array([1.0] * len(offsets), offsets=offsets, shape=(90, 300))
        noise = scipy.sparse.random_array((90, 300), density=0.2, rng=rng)
        return scipy.sparse.vstack([band, noise, band], format="csr")

    first, second = matrix(range(0, 90, 2)), matrix(range(0, 90, 3))
    add = sparse_opt.compile(kernel("ij,ij->ij", "add", [tensor(2, "f64", CSR)] * 3, "f64"))
    np.testing.assert_equal(arrays_of(add(first, second)), arrays_of(first + second))


def test_a_list_with_duplicates_becomes_csr():
    text = conversion(tensor(2, "f64", HEAP), tensor(2, "f64", CSR))
    assert_unchanged(text, conversion_calls(0, 2, np.float64, HEAP))


@pytest.mark.parametrize("result", [CSR, DCSR, COO, BSR])
@pytest.mark.parametrize("by_way_of", [HEAP, REPEATS])
def test_threads_sum_the_repeats_of_a_long_list(by_way_of, result):
    heap, between, wanted = (tensor(2, "f64", map) for map in (HEAP, by_way_of, result))
    text = f"""func.func @f(%a: {heap}) -> {wanted} {{
      %b = sparse_tensor.convert %a : {heap} to {between}
      %r = sparse_tensor.convert %b : {between} to {wanted}
      return %r : {wanted}
    }}"""
    convert = sparse_opt.compile(text, threads=3)
    values, points = entries(np.random.default_rng(0), (900, 700), 100_000, np.float64)
    listed = scipy.sparse.coo_array((abs(values) + 1, points), shape=(902, 700))
    summed = listed.tocsr()
    for matrix in listed, summed.tocoo(), summed.tocsc().tocoo():
        got = convert(matrix).tocoo()
        np.testing.assert_array_equal(got.toarray(), summed.toarray())
        assert np.count_nonzero(got.data) == summed.nnz


def test_a_reduction_without_terms_stores_nothing():
    pattern = scipy.sparse.eye_array(4, format="csr")
    nothing = np.zeros((4, 0))
    assert sparse_opt.einsum("ij,ik,jk->ij", pattern, nothing, nothing, format="csr").nnz == 0


@pytest.mark.parametrize("seed", SEEDS)
def test_random_kernels(seed):
    pick = random.Random(seed).choice
    (subscripts, join), element, alike = pick(KERNELS), pick([*ELEMENTS]), pick([True, False])
    usual = {rank: pick(maps) for rank, maps in MAPS.items()}

    def type_of(letters):
        rank = len(letters)
        map = usual[rank] if alike else pick(MAPS[rank])
        return tensor(rank, element, None if letters.isupper() else map, pick([0, 32, 32, 64]))

    types = [type_of(letters) for letters in subscripts.replace("->", ",").split(",")]
    calls = kernel_calls(seed, subscripts, ELEMENTS[element])
    assert_unchanged(kernel(subscripts, join, types, element), calls, pick([1, 2]))


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_random_conversions(seed):
    pick = random.Random(seed).choice
    rank, element = pick([2, 2, 3]), pick([*ELEMENTS])
    map = pick(MAPS[rank] + [HEAP] * 4 * (rank == 2))
    source = tensor(rank, element, map, pick([0, 32]))
    target = tensor(rank, pick([element, "f64"]), pick(MAPS[rank]), pick([0, 16, 32]))
    assert_unchanged(
        conversion(source, target), conversion_calls(seed, rank, ELEMENTS[element], map)
    )
