"""What a SparseTensor does by itself."""

import numpy as np
import pytest
import scipy.sparse

import sparse_opt
from sparse_opt import SparseOptError, SparseTensor, einsum

RANDOM = np.random.default_rng(0)
CUBE = RANDOM.integers(-3, 4, (4, 6, 3)) * (RANDOM.random((4, 6, 3)) < 0.4) * 1.0
M, X = CUBE[:, :, 0], np.arange(1.0, 7.0)
N = 2_000_000
HUGE = SparseTensor(([2.0, 3.0], ([0, N - 1], [5, 7])), "dcsr", shape=(N, N))


@pytest.mark.parametrize(
    ("expression", "stays_sparse"),
    [
        ("m + m", True),
        ("m - s", True),
        ("s * m", True),
        ("2 * t", True),
        ("x * m", True),
        ("m / x", True),
        ("t ** 2", True),
        ("-abs(m)", True),
        ("m != s", True),
        ("0 < m", True),
        ("m @ m.T", True),
        ("s @ m.T", True),
        ("np.sin(t)", True),
        ("t.sum(axis=1)", True),
        ("m + 1", False),
        ("m @ x", False),
        ("x @ m.T", False),
        ("np.dot(m, x)", False),
        ("t.sum()", False),
        ("t.mean((0, 2))", False),
        ("m.max(axis=1, keepdims=True)", False),
        ("np.min(t)", False),
        ("np.add.reduce(m)", False),
        ("m.any(0)", False),
    ],
)
def test_operators_and_reductions_are_numpys(expression, stays_sparse):
    other = np.roll(M, 1)
    sparse = {
        "m": SparseTensor(M, "dcsr"),
        "t": SparseTensor(CUBE),
        "s": scipy.sparse.csr_array(other),
    }
    found = eval(expression, {"np": np, "x": X, **sparse})
    expected = eval(expression, {"np": np, "x": X, "m": M, "t": CUBE, "s": other})
    assert type(found) is (SparseTensor if stays_sparse else type(expected))
    np.testing.assert_allclose(found.toarray() if stays_sparse else found, expected, strict=True)


def test_a_result_in_a_format_of_scipys_is_a_tensor_too():
    doubled = SparseTensor(M, "csr") * 2
    assert type(doubled) is SparseTensor and np.array_equal(doubled.toarray(), 2 * M)


def test_a_huge_tensor_is_never_made_dense():
    x = np.arange(N, dtype=float)
    assert (HUGE @ x)[-1] == 21 and (x @ HUGE)[7] == 3 * (N - 1)
    assert np.sum(HUGE * HUGE) == 13 and np.shape(HUGE) == (N, N)
    for densify in np.asarray, np.array, np.sort, np.exp, np.linalg.inv, lambda t: t + 1:
        with pytest.raises(TypeError):
            densify(HUGE)
    with pytest.raises(ValueError, match="neither true nor false"):
        bool(HUGE)


def test_a_tensor_made_while_a_function_is_traced():
    scaled = sparse_opt.jit(lambda x: (SparseTensor(np.eye(6), "dcsr") * 2) @ x)
    np.testing.assert_allclose(scaled(X), 2 * X)


@pytest.mark.parametrize(
    ("array", "format", "axes"),
    [
        (M, "dcsr", ()),
        (M, "bsr2x3", ()),
        (CUBE, "csf", (1, -1, 0)),
        (CUBE, "coo", ((2, 0, 1),)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_transposing_moves_nothing(array, format, axes):
    tensor = SparseTensor(array, format)
    moved, expected = tensor.transpose(*axes), array.transpose(*axes)
    assert moved.values is tensor.values and np.array_equal(moved.toarray(), expected)
    assert np.array_equal(einsum("...i->...", moved), expected.sum(-1))
    with pytest.raises(SparseOptError, match="no order of"):
        tensor.transpose(0, 0)


def test_conversions_copy():
    tensor = SparseTensor(M / 2, "dcsr")
    whole, columns, copy = tensor.astype(np.int8), tensor.asformat("csc"), tensor.copy()
    tensor.values[:] = 0
    np.testing.assert_array_equal(whole.toarray(), (M / 2).astype(np.int8), strict=True)
    assert columns.format == SparseTensor(M, "csc").format
    assert np.array_equal(columns.toarray(), M / 2) and np.array_equal(
        copy.asformat("dense"), M / 2
    )


@pytest.mark.parametrize("name", ["t.tns", "t.tns.gz", "t.npz", "t.npy", "m.mtx"])
def test_saving_and_loading(tmp_path, name):
    array = np.pad(M if name[0] == "m" else CUBE, 1) / 7
    SparseTensor(array).save(tmp_path / name)
    loaded = SparseTensor.load(tmp_path / name, "coo")
    assert np.array_equal(loaded.toarray(), array) and "as coo" in repr(loaded)
    assert SparseTensor.load(tmp_path / name, dtype="f4").dtype == np.float32
    with pytest.raises(SparseOptError, match=r"does not fit|not an integer"):
        SparseTensor.load(tmp_path / name, dtype=int)


def test_repr_names_the_format_and_lists_a_few_entries():
    assert repr(HUGE.T) == (
        "<SparseTensor of shape (2000000, 2000000) with 2 stored float64 entries as dcsc,"
        " in 88 bytes\n  (5, 0)  2.0\n  (7, 1999999)  3.0>"
    )
    assert "\n" not in repr(SparseTensor(CUBE))
