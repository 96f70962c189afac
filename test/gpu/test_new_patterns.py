"""Results with a new pattern, which the threads count, scan and fill. They are the CPU's."""

import sys

import numpy as np
import pytest
import scipy.sparse as sp
from test_sparse_results import BSR, COO, CSR, DCSR, MAPS, PAIRS, arrays_of, kernel, tensor

if sys.platform != "linux":
    pytest.skip("NVIDIA's packages need Linux", allow_module_level=True)

import sparse_opt
from sparse_opt import SparseOptError, SparseTensor, einsum

pytestmark = pytest.mark.usefixtures("cuda")

SUM, PRODUCT = ("ij,ij->ij", "add"), ("ik,kj->ij", "mul")
KNOWN = "{sparse_opt.stats = {}}"


def program(subscripts, join, map, *, width=32):
    names = subscripts.replace("->", ",").split(",")
    maps = {1: MAPS[1][0], 2: map, 3: MAPS[3][0]}
    types = [tensor(len(n), "f64", None if n.isupper() else maps[len(n)], width) for n in names]
    return kernel(subscripts, join, types, "f64")


def matrix(seed, shape, lengths):
    """With about so many entries in rows here and there. Small whole numbers add up exactly."""
    rng = np.random.default_rng(seed)
    rows = np.repeat(np.sort(rng.integers(0, shape[0], len(lengths))), lengths)
    points = np.unique([rows, rng.integers(0, shape[1], len(rows))], axis=1)
    return sp.coo_array((rng.integers(-2, 4, points.shape[1]) * 1.0, tuple(points)), shape=shape)


def assert_same(got, wanted):
    for pair in zip(arrays_of(got), arrays_of(wanted), strict=True):
        np.testing.assert_array_equal(*pair, strict=True)


def agrees(text, calls, **schedule):
    on_gpu = sparse_opt.compile(text, device="cuda", schedule=schedule or None)
    on_cpu = sparse_opt.compile(text, threads=1)
    for arguments in calls:
        assert_same(on_gpu(*arguments), on_cpu(*arguments))


def pairs_of_squares():
    yield sp.coo_array((0, 0)), sp.coo_array((0, 0))
    yield sp.coo_array((6, 6)), matrix(0, (6, 6), [3])
    yield [matrix(seed, (90, 90), [80, *[1, 2, 9] * 15]) for seed in (1, 2)]


@pytest.mark.parametrize(("map", "group"), [(PAIRS, 64), (BSR, 8)])
def test_sums(map, group):
    agrees(program(*SUM, map), pairs_of_squares(), group=group)


def test_many_groups_scan_the_counts():
    tall = [matrix(seed, (5000, 9), [3] * 300).tocsr() for seed in (1, 2)]
    agrees(program(*SUM, CSR), [*pairs_of_squares(), tall], group=1)


def test_a_dense_kernel_keeps_its_nonzeros():
    dense = [[m.toarray() for m in pair] for pair in pairs_of_squares()]
    agrees(program("IJ,IJ->ij", "mul", COO), dense, group=16)


def test_rows_without_terms_get_no_entry_from_their_lanes():
    calls = [(a, np.arange(a.shape[1]) * 1.0) for _, a in pairs_of_squares()]
    agrees(program("ij,J->i", "mul", CSR), calls, group=4)


def test_all_threads_share_the_only_row():
    """In a bitmap, and in a table."""
    vector = SparseTensor(np.arange(40.0) % 3, "sparse")
    calls = [(matrix(0, (40, columns), [3] * 10), vector) for columns in (200, 60_000)]
    agrees(program("ij,i->j", "mul", CSR, width=64), calls, order=[1, 0], group=32)


def test_rows_of_each_size_in_tables_and_in_bitmaps():
    """The rows of the result have from a few entries to more than shared memory holds."""
    picks = [[0], [1, 2], [3], [0, 3, 4], [5], [], [4, 5, 6]]
    rows = np.repeat(np.arange(len(picks)), [*map(len, picks)])
    first = sp.csr_array((np.ones(len(rows)), (rows, np.concatenate(picks).astype(int))))

    def second(columns):
        lengths = [3, 20, 9, 400, 900, 6500, 30]
        return sp.vstack([matrix(n, (1, columns), [n]) for n in lengths], format="csr")

    calls = [(first, second(columns)) for columns in (2000, 400_000, 10**9)]
    # With statistics of its own, the program is compiled only once.
    text = (
        program(*PRODUCT, CSR)
        .replace(">>, %a1", f">> {KNOWN}, %a1")
        .replace(">>) ->", f">> {KNOWN}) ->", 1)
    )
    agrees(text, calls, group=8)


def test_memory_follows_the_entries_and_not_the_shape(emulator):
    small = [matrix(seed, (50, 50), [4] * 30) for seed in (1, 2)]
    shape, stride = (10**12, 10**12), np.int64(2 * 10**10)
    spread = [
        SparseTensor((m.data, (m.row * stride, m.col * stride)), "dcsr", shape=shape) for m in small
    ]
    agrees(program(*PRODUCT, DCSR, width=64), [spread])
    assert max(emulator.allocations()) < 100_000


def test_complex_terms_are_added_in_their_order():
    """They have no atomic operations, so the lanes wait for each other between the rows."""
    first, second = (matrix(seed, (60, 60), [40, *[3] * 50]).tocsr() * (1 + 2j) for seed in (1, 2))
    operands = "ik,kj->ij", first, second
    assert_same(einsum(*operands, format="csr", device="cuda"), einsum(*operands, format="csr"))


@pytest.mark.parametrize(
    "levels",
    [
        "i : batch, j : compressed",
        "i : dense, j : loose_compressed",
        "i floordiv 2 : compressed(nonunique), j floordiv 2 : singleton, i mod 2 : dense,"
        " j mod 2 : dense",
    ],
)
def test_levels_that_the_cpu_inserts_into_get_its_arrays(levels):
    """With the same empty ranges, spare slot and padding, all of which a program can print."""
    types = [tensor(2, "f64", map) for map in (CSR, CSR, f"(i, j) -> ({levels})")]
    agrees(kernel(*SUM, types, "f64"), [*pairs_of_squares()][1:], group=1)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_repeated_blocks_add_up(device):
    blocks = "#sparse_tensor.encoding<{ map = (i, j) -> (i : compressed(nonunique), j : dense) }>"
    text = f"""
    !blocks = tensor<3x2xf64, {blocks}>
    !rows = tensor<3x2xf64, #sparse_tensor.encoding<{{ map = {CSR} }}>>
    func.func @main(%v: tensor<6xf64>) -> (!rows, tensor<3x2xf64>) {{
      %p = arith.constant dense<[0, 3]> : tensor<2xindex>
      %c = arith.constant dense<[0, 0, 2]> : tensor<3xindex>
      %t = sparse_tensor.assemble (%p, %c), %v
        : (tensor<2xindex>, tensor<3xindex>), tensor<6xf64> to !blocks
      %r = sparse_tensor.convert %t : !blocks to !rows
      %d = sparse_tensor.convert %t : !blocks to tensor<3x2xf64>
      return %r, %d : !rows, tensor<3x2xf64>
    }}"""
    rows, dense = sparse_opt.compile(text, device=device)(np.array([1.0, 2, 10, 20, 5, 6]))
    assert rows.data.tolist() == [11, 22, 5, 6] and rows.indices.tolist() == [0, 1, 0, 1]
    assert dense.tolist() == [[11, 22], [0, 0], [5, 6]]


def test_narrow_positions_count_the_entries_of_one_batch():
    types = [tensor(2, "f64", CSR)] * 2 + [
        tensor(2, "f64", "(i, j) -> (i : batch, j : compressed)", 8)
    ]
    on_gpu = sparse_opt.compile(kernel(*SUM, types, "f64"), device="cuda")
    fits, too_long = (sp.csr_array(np.ones((2, columns))) for columns in (255, 256))
    np.testing.assert_array_equal(on_gpu(fits, fits).toarray(), 2 * fits.toarray())
    with pytest.raises(SparseOptError, match="positions of level 1 do not fit posWidth = 8"):
        on_gpu(too_long, too_long)


def test_too_many_entries_for_the_positions():
    narrow = tensor(2, "f64", CSR, 8)
    text = kernel(*SUM, [tensor(2, "f64", CSR)] * 2 + [narrow], "f64")
    full = sp.csr_array(np.ones((16, 16)))
    with pytest.raises(SparseOptError, match="positions of level 1 do not fit posWidth = 8"):
        sparse_opt.compile(text, device="cuda")(full, full)
