"""Time, memory and the size of the code follow the entries, not the dimensions or the rank.

The dimensions are so long that a kernel that visited or allocated by them would not end.
"""

import numpy as np
import pytest
import scipy.sparse
from allocations import allocated_bytes
from legalized_kernels import (
    DOT,
    check,
    dense,
    kernel,
    overlap,
    reduce,
    result_of,
    to_loops,
    with_schedule,
)
from support import run_command

import sparse_opt
from sparse_opt.cli.run_command import command
from sparse_opt.interpreter import interpret
from sparse_opt.interpreter.calling import running, to_value
from sparse_opt.interpreter.machine import Machine
from sparse_opt.ir import SymbolTables

HUGE = 2**40
DIVIDE = "%r = arith.divf %a, %b"
SUM_OF_EXP = "%e = math.exp %a; %r = arith.addf %o, %e"


def scattered(shape, count, seed=0):
    rng, array = np.random.default_rng(seed), np.zeros(shape)
    array.flat[rng.choice(array.size, count, replace=False)] = rng.integers(1, 9, count)
    return array


def steps(text, arguments):
    """How many ops the kernel's loops run."""
    function, most = SymbolTables().of(to_loops(text))["main"], 10**9
    machine = Machine(print, None, None, steps=most)
    with running(function):
        pairs = zip(arguments, function.type.inputs, strict=True)
        machine.call(function, [to_value(machine.memory, *pair) for pair in pairs])
    return most - machine.memory.steps_left


def spread(array, format, stride=HUGE // 8, dims=(0, 1)):
    """The same entries, far apart in these dimensions."""
    scale = [stride if dim in dims else 1 for dim in range(array.ndim)]
    at = tuple(c * s for c, s in zip(array.nonzero(), scale, strict=True))
    shape = tuple(n * s for n, s in zip(array.shape, scale, strict=True))
    return sparse_opt.SparseTensor((array[array != 0], at), format, shape=shape)


def entries(tensor):
    coo = tensor.tocoo() if hasattr(tensor, "tocoo") else tensor.to_scipy().tocoo()
    return {at: v for *at_, v in zip(*coo.coords, coo.data, strict=True) if v for at in [(*at_,)]}


A, B = scattered((8, 8), 14), scattered((8, 8), 14, seed=1)


@pytest.mark.parametrize("matrix", ["csr", "dcsr", "coo"])
@pytest.mark.parametrize("stored", [0, 1, 40, 200])
def test_seeking_in_a_vector(matrix, stored):
    m, x = scattered((12, 200), 60), scattered(200, stored)
    check(kernel("ij,j->i", f"{matrix}|sparse|dense", DOT), [m, x, np.zeros(12)], m @ x)


@pytest.mark.parametrize("formats", ["csf|csr", "csf|dcsr", "coo|coo"])
def test_seeking_in_an_inner_level(formats):
    t, m = scattered((4, 2, 150), 30), scattered((2, 150), 200)
    text = kernel("ijk,jk->i", f"{formats}|dense", DOT)
    check(text, [t, m, np.zeros(4)], np.einsum("ijk,jk->i", t, m))


def test_seeking_for_either_of_two_operands():
    m, n, x = scattered((9, 120), 25), scattered((9, 120), 25, seed=1), scattered(120, 80)
    body = "%s = arith.addf %a, %b; %m = arith.mulf %s, %c; %r = arith.addf %o, %m"
    text = kernel("ij,ij,j->i", "csr|csr|sparse|dense", body)
    check(text, [m, n, x, np.zeros(9)], (m + n) @ x)


@pytest.mark.parametrize("merge", ["seek", "lookup"])
def test_short_rows_against_long_ones(merge):
    """Rows of `m` are empty, short or full, so a lookup both follows `n` and seeks in it."""
    m, n = scattered((5, 300), 12), scattered((3, 300), 600, seed=1)
    m[1], m[3] = 0, 2
    text = kernel("ik,jk->ij", "csr|csr|dense", DOT)
    pinned = with_schedule(text, f'{{order = [0, 1, 2], merges = ["auto", "auto", "{merge}"]}}')
    np.testing.assert_array_equal(result_of(to_loops(pinned), [m, n, np.zeros((5, 3))]), m @ n.T)


@pytest.mark.parametrize("matrix", ["csr", "dcsr"])
@pytest.mark.parametrize("stored", [0, 5, 300])
def test_looking_up_in_a_vector(matrix, stored):
    m, x = scattered((40, 400), 700), scattered(400, stored)
    m[7] = m[-1] = 0
    text = with_schedule(
        kernel("ij,j->i", f"{matrix}|sparse|dense", DOT), '{merges = ["auto", "lookup"]}'
    )
    np.testing.assert_array_equal(result_of(to_loops(text), [m, x, np.zeros(40)]), m @ x)


def test_the_leader_of_a_lookup_may_come_in_any_order():
    m = scipy.sparse.csr_array(([1.0, 2, 4, 8], [3, 0, 3, 1], [0, 3, 4]), shape=(2, 4))
    x = sparse_opt.SparseTensor(np.array([10.0, 0, 0, 100]), "sparse")
    spmv = sparse_opt.compile(kernel("ij,j->i", "csr|sparse|dense", DOT), threads=1)
    np.testing.assert_array_equal(spmv(m, x, np.zeros(2)), [520, 0])


def test_a_sparse_vector_is_not_walked_for_each_row():
    text = kernel("ij,j->i", "csr|sparse|dense", DOT)
    small, large = (
        steps(text, [scattered((n, n), 3 * n), scattered(n, n // 2), np.zeros(n)])
        for n in (40, 320)
    )
    assert large < 12 * small


@pytest.mark.parametrize("output", ["csr", "dense"])
@pytest.mark.parametrize("divisor", ["dense", "sparse"])
@pytest.mark.parametrize("matrix", ["csr", "dcsc", "coo"])
@pytest.mark.parametrize("axis", "ij")
def test_division_by_a_vector_with_zeros(axis, matrix, divisor, output):
    text = kernel(f"ij,{axis}->ij", f"{matrix}|{divisor}|{output}", DIVIDE, new=True)
    loops = to_loops(text)
    for d in (np.arange(1.0, 9), np.array([1, 0, 2, np.nan, 4, 0, np.inf, 5])):
        with np.errstate(all="ignore"):
            expected = A / (d[:, None] if axis == "i" else d)
        np.testing.assert_array_equal(dense(result_of(loops, [A, d])), expected)


@pytest.mark.parametrize("divisor", ["dense", "sparse"])
@pytest.mark.parametrize("axis", "ij")
@pytest.mark.parametrize("sums", [False, True])
def test_a_zero_divisor_costs_one_row(axis, divisor, sums):
    subscripts, formats = f"ij,{axis}->ij", f"csr|{divisor}|csr"
    text = kernel(subscripts, formats, DIVIDE, new=True)
    if sums:
        body = "%q = arith.divf %a, %b; %r = arith.addf %o, %q"
        text = kernel(subscripts[:-1], f"csr|{divisor}|dense", body, new=True)
    small, large = (steps(text, [scattered((n, n), 2 * n), np.arange(float(n))]) for n in (20, 160))
    assert large < 12 * small


@pytest.mark.parametrize("then", ["divf", "mulf"])
@pytest.mark.parametrize("matrix", ["csr", "dcsc"])
def test_scaling_rows_and_columns(matrix, then):
    body = f"%q = arith.divf %a, %b; %r = arith.{then} %q, %c"
    text = kernel("ij,i,j->ij", f"{matrix}|dense|dense|csr", body, new=True)
    u, v = np.arange(8.0), np.arange(8.0)[::-1]
    with np.errstate(all="ignore"):
        check(text, [A, u, v], A / u[:, None] / v if then == "divf" else A / u[:, None] * v)
    small, large = (
        steps(text, [scattered((n, n), 2 * n), np.arange(n), np.arange(n)]) for n in (20, 160)
    )
    assert large < 12 * small


@pytest.mark.parametrize(("other", "op"), [("ij", "subf"), ("ij", "mulf"), ("j", "mulf")])
def test_a_sum_over_a_function_of_two_operands(other, op):
    body = f"%d = arith.{op} %a, %b; %e = math.exp %d; %r = arith.addf %o, %e"
    text = kernel(f"ij,{other}->i", f"csr|{'csr' if other == 'ij' else 'dense'}|dense", body)

    def arguments(n):
        second = scattered((n, n), 2 * n, seed=1) if other == "ij" else np.arange(n) / n
        return [scattered((n, n), 2 * n), second, np.ones(n)]

    a, b, old = arguments(8)
    check(text, [a, b, old], old + np.exp(a - b if op == "subf" else a * b).sum(1))
    assert steps(text, arguments(160)) < 12 * steps(text, arguments(20))


@pytest.mark.parametrize("addend", ["csr", "dense"])
def test_absent_times_infinity_stays_zero_within_fma(addend):
    text = kernel("ij,j,ij->ij", f"csr|dense|{addend}|csr", "%r = math.fma %a, %b, %c", new=True)
    check(text, [A, np.full(8, np.inf), B], np.where(A != 0, np.inf, B))
    check(text, [A, B[0], B], A * B[0] + B)


def test_absent_times_infinity_stays_zero_beside_a_stored_entry():
    body = "%m = arith.mulf %a, %c; %s = arith.addf %m, %b; %r = arith.divf %s, %d"
    text = kernel("ij,ij,i,i->ij", "csr|csr|dense|dense|csr", body, new=True)
    x, d = np.full(8, np.inf), np.arange(1.0, 9)
    check(text, [A, B, x, d], np.where(A != 0, np.inf, B / d[:, None]))
    body = "%m = arith.mulf %a, %c; %s = arith.addf %m, %b; %e = math.exp %s;"
    text = kernel("ij,ij,i->ij", "csr|csr|dense|csr", f"{body} %r = arith.subf %e, %one", new=True)
    check(text, [A, B, x], np.where(A != 0, np.inf, np.expm1(B)))


def test_absent_times_infinity_stays_zero_among_the_counted_entries():
    body = "%m = arith.mulf %a, %b; %e = math.exp %m; %r = arith.addf %o, %e"
    text = kernel("ij,i->i", "csr|dense|dense", body)
    check(text, [A, np.full(8, -np.inf), np.zeros(8)], (A == 0).sum(1))


@pytest.mark.parametrize("shape", [(2**32, 2**32), (HUGE, HUGE), (2**62, 2**62, 2**62)])
def test_more_absent_entries_than_an_integer_counts(shape):
    tensor = sparse_opt.SparseTensor(([1.0, 2.0], [[0, 7]] * len(shape)), "csf", shape=shape)
    letters = "ijk"[: len(shape)]
    total = sparse_opt.compile(kernel(f"{letters}->", "csf|dense", SUM_OF_EXP))
    assert total(tensor, np.array(0.0)) == pytest.approx(np.prod(shape, dtype=float))
    least = sparse_opt.compile(kernel(f"{letters}->", "csf|dense", "%r = arith.minimumf %o, %a"))
    assert least(tensor, np.array(9.0)) == 0


@pytest.mark.parametrize("matrix", ["csr", "csc", "dcsr", "coo"])
@pytest.mark.parametrize(("kept", "axis"), [("", None), ("i", 1), ("j", 0)])
def test_a_variance_counts_the_absent_entries(matrix, kept, axis):
    body = "%d = arith.subf %a, %b; %m = arith.mulf %d, %d; %r = arith.addf %o, %m"
    text = kernel(f"ij,{kept}->{kept}", f"{matrix}|dense|dense", body)

    def arguments(m):
        return [m, np.array(m.mean(axis)), np.zeros_like(m.mean(axis))]

    check(text, arguments(A), A.var(axis) * (8 if kept else 64))
    small, large = (steps(text, arguments(scattered((n, n), 2 * n))) for n in (20, 160))
    assert large < 12 * small


def test_more_absent_entries_than_the_element_counts():
    body = "%c = arith.constant 0.125; %s = arith.addf %a, %c; %m = arith.mulf %s, %s;"
    text = kernel("ij->", "dcsr|dense", f"{body} %r = arith.addf %o, %m").replace("f64", "f16")
    text = text.replace("0x7FF0000000000000", "0x7C00")
    empty, start = np.zeros((512, 512), np.float16), np.array(0, np.float16)
    assert interpret(to_loops(text), "main", [empty, start]).results[0] == 512 * 512 / 64


LOOSE = "(i, j) -> (i : compressed, j : loose_compressed)"
PRODUCTS = {
    "rows": ("ik,kj->ij", "dcsr|dcsr|dcsr", A @ B),
    "transposed": ("ki,kj->ij", "dcsr|dcsr|dcsr", A.T @ B),
    "pairs": ("ik,kj->ij", "dcsr|dcsc|dcsr", A @ B),
    "lists": ("ik,kj->ij", "coo|coo|coo", A @ B),
    "loose": ("ik,kj->ij", f"dcsr|dcsr|{LOOSE}", A @ B),
    "columns": ("ik,kj->ij", "dcsc|dcsc|dcsc", A @ B),
}


@pytest.mark.parametrize("case", PRODUCTS)
def test_a_product_of_huge_matrices(case):
    subscripts, formats, expected = PRODUCTS[case]
    left, right, output = formats.split("|")
    product = sparse_opt.compile(kernel(subscripts, formats, DOT, new=True))
    for stride in (1, HUGE // 8):
        result = product(spread(A, left, stride), spread(B, right, stride))
        assert entries(result) == entries(spread(expected, output, stride))


MASKS = {
    "nonzero": (
        "%k = arith.cmpf une, %a, %zero; %f = arith.uitofp %k : i1 to f64; %r = arith.mulf %f, %b",
        lambda a, t: (a != 0) * t,
    ),
    "threshold": ("%k = arith.cmpf ogt, %a, %b; %r = arith.uitofp %k : i1 to f64", np.greater),
}


@pytest.mark.parametrize("case", MASKS)
def test_a_mask_follows_the_entries(case):
    body, formula = MASKS[case]
    masked = sparse_opt.compile(kernel("ij,->ij", "dcsr|dense|dcsr", body, new=True))
    stride = HUGE // 8
    result = masked(spread(A, "dcsr", stride), np.array(0.5))
    assert entries(result) == entries(spread(formula(A, 0.5) * 1.0, "dcsr", stride))
    np.testing.assert_array_equal(masked(A, np.array(-1.0)).toarray(), formula(A, -1.0))


@pytest.mark.parametrize("options", ["", "enable-runtime-library=true"])
def test_either_workspace_is_freed(options):
    text = kernel("ik,kj->ij", "csr|csr|csr", DOT, new=True)
    product = sparse_opt.compile(text, options=options)
    for stride in (1, HUGE // 8):
        wide = spread(B, "csr", stride, dims=[1])
        assert entries(product(A, wide)) == entries(spread(A @ B, "csr", stride, dims=[1]))
        before = allocated_bytes()
        for _ in range(1000):
            product(A, wide)
        assert allocated_bytes() - before < 16 * 1000


def test_a_semiring_product_of_huge_matrices():
    body = overlap("%p", "%a", "%b", "arith.addf %x, %y") + ";"
    body += reduce("%p", "arith.minimumf", "%inf")
    product = sparse_opt.compile(kernel("ik,kj->ij", "dcsr|dcsr|dcsr", body, new=True))
    paths = np.where(A != 0, A, np.inf)[:, :, None] + np.where(B != 0, B, np.inf)
    expected = np.nan_to_num(paths.min(1), posinf=0)
    result = product(spread(A, "dcsr"), spread(B, "dcsr"))
    assert entries(result) == entries(spread(expected, "dcsr"))


@pytest.mark.parametrize("output", ["coo", "dcsr", "csc"])
def test_transposing_a_wide_matrix(output):
    wide = scipy.sparse.csr_array(([1.0, 2.0], ([0, 1], [HUGE - 1, 5])), shape=(2, HUGE))
    assert entries(sparse_opt.einsum("ij->ji", wide, format=output)) == entries(wide.T)


def test_sparse_run_multiplies_huge_matrices(tmp_path):
    header = f"%%MatrixMarket matrix coordinate real general\n{HUGE} {HUGE} 2\n"
    (tmp_path / "a.mtx").write_text(f"{header}1 {HUGE} 2\n{HUGE} 7 3\n")
    (tmp_path / "f.mlir").write_text(kernel("ik,kj->ij", "dcsr|dcsr|dcsr", DOT, new=True))
    arguments = [*["--arg", tmp_path / "a.mtx"] * 2, "-o", tmp_path / "c.mtx"]
    run_command(command, [tmp_path / "f.mlir", *arguments], "").checked()
    assert [*map(float, (tmp_path / "c.mtx").read_text().split()[-4:])] == [1, 1, 7, 6]


@pytest.mark.parametrize("case", PRODUCTS)
def test_those_products_in_the_interpreter(case):
    subscripts, formats, expected = PRODUCTS[case]
    check(kernel(subscripts, formats, DOT, new=True), [A, B], expected)


def of_rank(rank, body, formats="csf|csf|csf"):
    letters = "abcdefghijklmnop"[:rank]
    return kernel(f"{letters},{letters}->{letters}", formats, body, new=True, size=2)


@pytest.mark.parametrize("formats", ["csf|csf|csf", "coo|csf|coo", "csf|csf|dense"])
@pytest.mark.parametrize("op", ["add", "sub", "mul"])
def test_high_ranks(op, formats):
    s, t = scattered((2,) * 8, 50), scattered((2,) * 8, 50, seed=1)
    expected = {"add": s + t, "sub": s - t, "mul": s * t}[op]
    check(of_rank(8, f"%r = arith.{op}f %a, %b", formats), [s, t], expected)


def test_code_is_linear_in_the_rank():
    small, large = (len(to_loops(of_rank(n, "%r = arith.addf %a, %b")).walk()) for n in (8, 16))
    assert large < 2 * small
