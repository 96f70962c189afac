"""einsum reads its arguments as numpy.einsum does."""

import numpy as np
import pytest
import scipy.sparse

import sparse_opt
from sparse_opt import SparseOptError, SparseTensor, einsum
from sparse_opt.runtime import compiler

RANDOM = np.random.default_rng(0)
A = scipy.sparse.csr_array([[1.5, 0, 2.5], [0, 3.5, 0]])
X = np.array([1.0, 10.0, 100.0])
T = SparseTensor(RANDOM.integers(0, 2, (4, 2, 3)) * 1.5)


def dense(value):
    return value.toarray() if hasattr(value, "toarray") else value


def agree(*arguments, format="dense", **keywords):
    found = einsum(*arguments, format=format, threads=1, **keywords)
    expected = np.einsum(*map(dense, arguments), **keywords)
    np.testing.assert_allclose(dense(found), expected, strict=True)
    return found, expected


@pytest.mark.parametrize(
    "arguments",
    [
        ("...j,j", A, X),
        (b" a b , b ", A, X),
        ("i...,...->i", A[:, 0], 2.0),
        ("...j,...j->...", T, A),
        ("ba", A),
        (A, [0, 1], X, [1]),
        (A, [..., 27], X, np.array([27]), [...]),
        (",ij->", 3, A),
    ],
    ids=range(8),
)
def test_ellipsis_implicit_output_sublists_and_scalars(arguments):
    agree(*arguments)


@pytest.mark.parametrize(
    ("subscripts", "other", "format"),
    [
        ("ij,ij->ij", np.array([[10.0], [100.0]]), "csr"),
        ("ij,ij->ij", A[[0]], "csr"),
        ("ij,j->i", np.array([4.0]), "dense"),
        ("...,...", T, "dense"),
    ],
    ids=["column", "sparse row", "summed", "ellipsis"],
)
def test_an_axis_of_size_one_stretches(subscripts, other, format):
    found, _ = agree(subscripts, A, other, format=format)
    if format == "csr":
        assert found.nnz <= A.nnz


def test_the_ir_takes_stretched_operands_as_they_are():
    weights = np.array([[10.0], [100.0]])
    kernel = sparse_opt.compile(sparse_opt.einsum_ir("...,...", A, weights), threads=1)
    np.testing.assert_array_equal(kernel(A, weights), A.toarray() * weights)


def test_letters_signs_strides_and_unit_sizes_share_a_kernel(monkeypatch):
    matrix, vector = np.arange(6, dtype=np.int16).reshape(2, 3), np.int16([1, 2, 3])
    agree("ij,j->i", matrix, vector)
    monkeypatch.setattr(compiler, "compile_anew", None)
    agree("ab,b", matrix.astype(np.uint16), vector.astype(np.uint16))
    agree("ji,j", matrix.T, vector)
    agree("...k,k", matrix[:1, :1], vector[:1])


@pytest.mark.parametrize(
    ("dtype", "casting"), [("f4", "same_kind"), ("u1", "unsafe"), ("?", "unsafe"), ("D", "safe")]
)
def test_operands_are_cast_before_they_are_multiplied(dtype, casting):
    agree("ij,j->i", A, X, dtype=dtype, casting=casting)


def test_repeated_entries_add_up_before_they_are_cast():
    halves = scipy.sparse.coo_array(([0.5, 0.5], ([0, 0],)), shape=(2,))
    assert einsum("i->", halves, dtype=int, casting="unsafe") == 1
    assert halves.nnz == 2


def test_out_counts_towards_the_common_type():
    small, out = np.int8([100, 100]), np.zeros((), np.int64)
    assert einsum("i,i", small, small, out=out) is out and out == 20_000


def test_out_may_be_strided_narrower_or_an_operand():
    room = np.zeros(4, np.float32)
    einsum("ij,j->i", A, X, out=room[::2], casting="same_kind")
    assert room.tolist() == [251.5, 0, 35, 0]
    square = np.arange(4.0).reshape(2, 2)
    assert einsum("ij->ji", square, out=square).tolist() == [[0, 2], [1, 3]]


@pytest.mark.parametrize("order", ["C", "f", "A", "K"])
@pytest.mark.parametrize("layouts", ["CC", "FF", "FC"])
def test_the_result_is_laid_out_as_numpys(order, layouts):
    first, second = (
        np.asarray(RANDOM.random(shape), order=layout)
        for shape, layout in zip([(2, 3, 5), (4, 3)], layouts, strict=True)
    )
    found, expected = agree("bft,mf->bmt", first, second, order=order)
    assert found.strides == expected.strides


def test_with_a_sparse_operand_the_result_is_row_major_unless_asked():
    assert einsum("ij->ji", A, threads=1).flags.c_contiguous
    assert agree("ij->ji", A, order="F")[0].flags.f_contiguous


@pytest.mark.parametrize("optimize", [True, "optimal", ("greedy", 100), ["einsum_path", (0, 1)]])
def test_optimize_changes_no_result(optimize):
    agree("ij,j->i", A, X, optimize=optimize)


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        ((), {}, "takes subscripts and operands"),
        ((A, 0), {}, "list of integers"),
        ((A, [0, 52]), {}, "from 0 to 51"),
        (("i..", X), {}, "outside their one ellipsis"),
        (("...ijk", A), {}, "argument 1 has rank 2"),
        (("ii", A), {}, "'i' has the sizes 2 and 3 in argument 1"),
        (("ii", X[None]), {}, "'i' has the sizes 1 and 3"),
        (("ij,j->i", A, X[:2]), {}, "'j' has size 2 in argument 2, but size 3 in argument 1"),
        (("...,...", A, X[:2]), {}, "an axis of the ellipsis has size 2"),
        (("ij->i", A), {"dtype": "f4"}, "argument 1 cannot be cast from float64 to float32"),
        (("ij,j", A, [1, 2, 3]), {"casting": "no"}, "argument 2 cannot be cast"),
        (("ij,j", A, X), {"out": np.zeros(2, int)}, "the result cannot be cast"),
        (("ij,j", A, X), {"out": np.zeros(3)}, r"out has shape \(3,\)"),
        (("ij", A), {"out": "text"}, "out is a str"),
        (("ij", A), {"casting": "gentle"}, "casting is one of"),
        (("ij", A), {"order": "W"}, "order is one of"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors_are_of_numpys_kinds(arguments, keywords, message):
    with pytest.raises((ValueError, TypeError)) as numpys:
        np.einsum(*map(dense, arguments), **keywords)
    agree("ij,j->i", A, X)  # Sizes are checked for a kernel that is at hand, too.
    with pytest.raises(numpys.type, match=message) as ours:
        einsum(*arguments, threads=1, **keywords)
    assert isinstance(ours.value, SparseOptError)


def test_an_optimize_that_numpy_refuses_is_refused():
    with pytest.raises(TypeError, match="path"):
        einsum("ij,j->i", A, X, optimize=["first", "second"])
