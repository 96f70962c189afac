"""The library ops of the gpu dialect, through cuSPARSE and cuSPARSELt, against NumPy."""

import gc

import numpy as np
import pytest
import scipy.sparse as sp
from gpu.library_programs import ELEMENTS, Program

import sparse_opt
from sparse_opt import SparseOptError

pytestmark = pytest.mark.usefixtures("cuda")

N, T, H = "", "{TRANSPOSE}", "{CONJUGATE_TRANSPOSE}"


def numbers(shape, element="f64", density=1.0, seed=0):
    """Small integers, so that each type holds them and their sums exactly."""
    random = np.random.default_rng([seed, *shape])
    values = random.choice([-2, -1, 1, 2, 3], (2, *shape)) * (random.random(shape) < density)
    return values[0] + 1j * values[1] if "complex" in element else values[0].astype(float)


def stored(array, element):
    return array.astype(ELEMENTS[element])


def oriented(array, mode):
    return {N: array, T: array.T, H: array.conj().T}[mode]


def run(program):
    results = sparse_opt.compile(program.finish(), threads=1)(*program.arguments)
    return results if isinstance(results, tuple) else (results,)


def assert_equal(result, expected):
    np.testing.assert_array_equal(result.astype(complex), np.ravel(expected))


def sparse_times_dense(a, b, format, element, widths=(64, 64), modes=(N, N), output=None):
    """The program, and what it must give. `a` and `b` are as the modes make them."""
    program, output = Program(), output or element
    c = numbers((len(a), *b.shape[1:]), output, seed=2)
    left, _ = program.sparse(sp.csr_array(oriented(a, modes[0])), format, element, widths)
    right, _ = program.dense(stored(oriented(b, modes[1]), element))
    result, buffer = program.dense(stored(c, output))
    operands = f"{left}{modes[0]}, {right}{modes[1]}, {result}"
    program.multiply("spmv" if b.ndim == 1 else "spmm", operands, output)
    program.give(buffer)
    return program, c + a @ b


@pytest.mark.parametrize(
    ("columns", "format", "element", "widths", "modes"),
    [
        ((), "csr", "f64", (64, 64), (N, N)),
        ((), "csr", "f16", (32, 16), (N, N)),
        ((), "csc", "complex<f32>", (64, 32), (H, N)),
        ((), "coo", "f32", (32, 32), (H, N)),
        ((), "coo_aos", "complex<f64>", (64,), (N, N)),
        ((), "bsr", "f32", (32, 32), (N, N)),
        ((3,), "csr", "bf16", (16, 16), (N, N)),
        ((3,), "csr", "complex<f64>", (32, 32), (T, T)),
        ((3,), "csc", "f64", (32, 64), (N, T)),
        ((3,), "coo", "f64", (16, 16), (N, N)),
        ((4,), "bsr", "f32", (32, 32), (N, N)),
    ],
)
def test_a_sparse_matrix_times_a_dense_one(columns, format, element, widths, modes):
    a, b = numbers((6, 10), element, 0.3), numbers((10, *columns), element)
    program, expected = sparse_times_dense(a, b, format, element, widths, modes)
    assert_equal(*run(program), expected)


def test_bytes_sum_in_wider_integers():
    a, b = 40 * numbers((6, 10), density=0.5), 40 * numbers((10,))
    program, expected = sparse_times_dense(a, b, "csr", "i8", output="i32")
    assert_equal(*run(program), expected)


def test_indices_of_16_bits_are_unsigned():
    a = np.zeros((1, 40_000))
    a[0, [3, 39_000]] = 2, 3
    program, expected = sparse_times_dense(a, np.arange(40_000.0), "csr", "f64", (16, 16))
    assert_equal(*run(program), expected)


@pytest.mark.parametrize(("a", "b"), [((4, 5), (5,)), ((0, 5), (5, 2)), ((4, 0), (0, 2))])
def test_an_empty_product_adds_nothing(a, b):
    program, expected = sparse_times_dense(np.zeros(a), numbers(b), "csr", "f64")
    assert_equal(*run(program), expected)


def sampled(format, element, modes=(N, N), widths=(64, 64)):
    a, b, c = numbers((6, 5), element), numbers((5, 8), element), numbers((6, 8), element, 0.3)
    program = Program()
    left, _ = program.dense(stored(oriented(a, modes[0]), element))
    right, _ = program.dense(stored(oriented(b, modes[1]), element))
    result, values = program.sparse(sp.csr_array(c), format, element, widths)
    program.multiply("sddmm", f"{left}{modes[0]}, {right}{modes[1]}, {result}", element)
    program.give(values)
    if format != "bsr":
        return program, (c + a @ b)[c != 0]
    mask, total = (array.reshape(3, 2, 4, 2).swapaxes(1, 2) for array in (c != 0, c + a @ b))
    return program, total[mask.any((2, 3))]


@pytest.mark.parametrize(
    ("format", "element", "modes", "widths"),
    [
        ("csr", "f64", (N, N), (64, 64)),
        ("csr", "complex<f32>", (T, T), (32, 16)),
        ("csr", "f16", (N, T), (32, 32)),
        ("bsr", "f32", (N, N), (32, 32)),
        ("bsr", "f64", (T, T), (32, 32)),
    ],
)
def test_a_sampled_product_adds_to_the_stored_values(format, element, modes, widths):
    program, expected = sampled(format, element, modes, widths)
    assert_equal(*run(program), expected)


def test_factors_are_padded_to_whole_blocks(emulator):
    """The real library refuses other sizes."""
    run(sampled("bsr", "f32")[0])
    assert [launch.name for launch in emulator.launches()] == ["repack"] * 2
    assert {4 * 6 * 6, 4 * 6 * 8} <= {*emulator.allocations()}


def sparse_product(a, b, element="f64", widths=(64, 64), format="csr"):
    program = Program()
    left, right = (program.sparse(sp.csr_array(m), format, element, widths)[0] for m in (a, b))
    program.multiply_sparse(left, right, (len(a), b.shape[1]), element, widths)
    return program


def assert_is_product(arrays, a, b):
    pattern = sp.csr_array(abs(a) @ abs(b))
    expected = pattern.indptr, pattern.indices, (a @ b)[pattern.nonzero()]
    for pair in zip(arrays, expected, strict=True):
        assert_equal(*pair)


@pytest.mark.parametrize(
    ("element", "widths", "density"),
    [
        ("f64", (64, 64), 0.3),
        ("f32", (32, 32), 0.3),
        ("complex<f64>", (32, 16), 0.3),
        ("f64", (16, 64), 0.3),
        ("f64", (64, 64), 0),
    ],
)
def test_a_product_of_sparse_matrices_is_sorted(element, widths, density):
    a, b = numbers((6, 7), element, density), numbers((7, 9), element, 0.3)
    assert_is_product(run(sparse_product(a, b, element, widths)), a, b)


def test_sparse_matrices_whose_entries_never_meet():
    a, b = np.diag([1.0, 0]), np.diag([0, 1.0])
    assert_is_product(run(sparse_product(a, b)), a, b)


def test_a_product_without_room_is_done_in_chunks(emulator):
    a, b = numbers((6, 7), density=0.3), numbers((7, 9), density=0.3)
    emulator.fail("cusparseSpGEMM_compute", status=11)
    assert_is_product(run(sparse_product(a, b)), a, b)
    assert "cusparseSpGEMM_estimateMemory" in emulator.calls()


def test_a_product_with_more_entries_than_its_positions_count():
    program = sparse_product(np.ones((256, 1)), np.ones((1, 256)), widths=(16, 16))
    with pytest.raises(SparseOptError, match="the indices are too narrow for the result of SpGEMM"):
        run(program)


def two_of_four(sizes, element, output, flag, mode=N):
    rows, depth, cols = sizes
    b, c = numbers((depth, cols)), numbers((rows, cols))
    groups = np.random.default_rng(0).permuted(
        np.tile([1, -2, 3, -4], (rows, depth // 4, 1)), axis=2
    )
    a = groups.reshape(rows, depth)
    pruned = a * (abs(a) > 2)
    program = Program()
    values = program.upload(stored(pruned if flag == "NONE" else a, element))
    left = program.describe("create_2to4_spmat", f"{{{flag}}} {program.index(*a.shape)}", [values])
    right, _ = program.dense(stored(oriented(b, mode), element))
    result, buffer = program.dense(stored(c, output))
    compute = "f32" if output == "bf16" else output
    program.multiply("spmm", f"{left}, {right}{mode}, {result}", compute, workspaces=3)
    program.give(buffer)
    program.give(values)
    return program, (c + pruned @ b, pruned)


@pytest.mark.parametrize(
    "case",
    [
        ((16, 32, 16), "f16", "f16", "PRUNE_AND_CHECK"),
        ((5, 12, 3), "bf16", "bf16", "PRUNE_ONLY"),
        ((33, 8, 7), "i8", "i32", "NONE", T),
    ],
)
def test_two_of_four(case):
    program, expected = two_of_four(*case)
    for pair in zip(run(program), expected, strict=True):
        assert_equal(*pair)


A, B = numbers((4, 6), density=0.5), numbers((6, 2))


def mismatched():
    program = Program()
    a, _ = program.sparse(sp.csr_array(A), "csr", "f64")
    x, buffer = program.dense(np.zeros(4))
    program.multiply("spmv", f"{a}, {x}, {x}", "f64")
    program.give(buffer)
    return program


@pytest.mark.parametrize(
    ("program", "message"),
    [
        (
            sparse_times_dense(A, B, "csr", "i32", (16, 16))[0],
            "cuSPARSE has no SpMM of CSR 4x6xi32 and 6x2xi32 into 4x2xi32, computed in i32",
        ),
        (sampled("coo", "f64")[0], "has no SDDMM .* must be CSR or BSR"),
        (sparse_product(A, B, format="csc"), "has no SpGEMM of CSC .*all must be CSR"),
        (two_of_four((4, 4, 4), "f32", "f32", "NONE")[0], "cuSPARSELt has no 2:4 SpMM of 4x4xf32"),
        (mismatched(), "the sizes do not fit for SpMV of CSR 4x6xf64 and 4xf64 into 4xf64"),
    ],
    ids=["integers", "SDDMM", "SpGEMM", "2:4", "sizes"],
)
def test_what_the_libraries_lack_is_an_error(program, message):
    with pytest.raises(SparseOptError, match=message):
        run(program)


@pytest.mark.parametrize(
    "program",
    [
        sparse_times_dense(A, B, "coo_aos", "f64", (16,))[0],
        sparse_product(A, B, widths=(16, 16)),
        two_of_four((5, 12, 3), "f16", "f16", "PRUNE_ONLY")[0],
    ],
    ids=["SpMM", "SpGEMM", "2:4"],
)
def test_whichever_call_fails_nothing_leaks(emulator, program):
    kernel = sparse_opt.compile(program.finish(), threads=1)
    expected = kernel(*program.arguments)
    gc.collect()  # Or else the programs of other tests might be unloaded meanwhile.
    emulator.clear()
    kernel(*program.arguments)
    calls, live, failures = emulator.calls(), emulator.live(), []
    for number, name in enumerate(calls):
        if any(word in name.lower() for word in ("free", "destroy", "ctx")):
            continue  # Without these, nothing could be freed.
        emulator.fail(name, calls[: number + 1].count(name), status=1)
        with pytest.raises(SparseOptError) as failure:
            kernel(*program.arguments)
        failures.append(failure)  # Its traceback must hold no device memory.
        assert emulator.live() == live, name
    assert len(failures) > 20
    np.testing.assert_equal(kernel(*program.arguments), expected)
