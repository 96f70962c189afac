"""einsum with `semiring=`."""

import itertools
import operator

import numpy as np
import pytest
import scipy.sparse

import sparse_opt
from sparse_opt import SparseOptError, SparseTensor, einsum
from sparse_opt.runtime.data.tensor import entries_of

ROADS = scipy.sparse.csr_array(([4.0, 0.0, 2.0], ([0, 0, 2], [1, 2, 1])), shape=(3, 3))
MEANINGS = {
    "min-plus": (min, operator.add, np.inf),
    "max-times": (max, operator.mul, -np.inf),
    "max-min": (max, min, -np.inf),
    "or-and": (operator.or_, lambda x, y: bool(x and y), False),
}
SIZES = dict(zip("ijkl", (5, 6, 4, 3), strict=True))


def random_operand(letters, format, random):
    """Small integers of both signs, among which stored zeros are common."""
    values = random.integers(-2, 3, [SIZES[letter] for letter in letters]).astype(float)
    if format == "dense":
        return values
    points = np.nonzero(random.random(values.shape) < 0.4)
    return SparseTensor((values[points], points), format, shape=values.shape)


def table_of(tensor):
    if isinstance(tensor, np.ndarray | np.generic):
        return dict(np.ndenumerate(tensor))
    _, coordinates, values = entries_of(tensor)
    return dict(zip(zip(*coordinates, strict=True), values, strict=True))


def by_definition(subscripts, operands, add, multiply):
    *inputs, output = subscripts.replace("->", ",").split(",")
    tables, result = list(map(table_of, operands)), {}
    for point in itertools.product(*map(range, SIZES.values())):
        at = dict(zip(SIZES, point, strict=True))
        factors = [t.get(tuple(map(at.get, s))) for t, s in zip(tables, inputs, strict=True)]
        if None not in factors:
            term, place = factors[0], tuple(map(at.get, output))
            for factor in factors[1:]:
                term = multiply(term, factor)
            result[place] = add(result[place], term) if place in result else term
    return result


@pytest.mark.parametrize(
    ("semiring", "subscripts", "formats"),
    [
        *((name, "ij,j->i", "csr dense dense") for name in MEANINGS),
        *((name, "ij,jk->ik", "csr csr csr") for name in MEANINGS),
        ("min-plus", "ij,j->i", "csc sparse sparse"),
        ("min-plus", "ij,j->i", "coo dense dense"),
        ("min-plus", "ij,jk->ik", "csr csc dense"),
        ("min-plus", "ji,jk->ik", "csr dcsr coo"),
        ("min-plus", "ij,jk->ik", "dense dense dense"),
        ("min-plus", "ij,jk->ik", "dense dense csr"),
        ("min-plus", "ij,jk,kl->il", "csr csr csr csr"),
        ("min-plus", "ij,jk,k->i", "csr csr dense dense"),
        ("min-plus", "ij,ik,jk->ij", "csr dense dense csr"),
        ("min-plus", "ij,ij->ij", "csr csc dense"),
        ("min-plus", "i,j->ij", "sparse dense csc"),
        ("min-plus", "ij->ji", "csr dense"),
        ("min-plus", "ij->ji", "csr csr"),
        ("max-times", "ij,jk,k->", "csr csr dense dense"),
        ("max-min", "ijk->", "csf dense"),
        ("max-min", "ijk->ki", "csf dcsr"),
    ],
)
def test_agrees_with_the_definition(semiring, subscripts, formats):
    *formats, format = formats.split()
    add, multiply, identity = MEANINGS[semiring]
    random = np.random.default_rng(0)
    for _ in range(3):
        inputs = subscripts.partition("->")[0].split(",")
        operands = [random_operand(*each, random) for each in zip(inputs, formats, strict=True)]
        found = table_of(einsum(subscripts, *operands, semiring=semiring, format=format))
        expected = by_definition(subscripts, operands, add, multiply)
        for place in {*found, *expected}:
            assert found.get(place, identity) == expected.get(place, identity), place


@pytest.mark.parametrize("dtype", [np.int32, np.uint8])
def test_an_integer_identity_does_not_overflow(dtype):
    far = np.iinfo(dtype).max
    distances = np.array([far, far, 130], dtype)
    found = einsum("ij,j->i", ROADS.astype(dtype), distances, semiring="min-plus")
    assert found.dtype == dtype and found.tolist() == [130, far, far]


def test_operands_widen_and_repeats_add_up_first():
    listed = scipy.sparse.coo_array((np.float32([1, 2, 5]), ([0, 0, 0], [1, 1, 0])), shape=(2, 2))
    assert einsum("ij,j->i", listed, [0.5, 0.5], semiring="min-plus").tolist() == [3.5, np.inf]


def test_the_users_own_functions():
    x = np.array([1.0, 2.0, 3.0])
    in_logs = einsum("ij,j->i", ROADS, x, semiring=(np.logaddexp, operator.add))
    np.testing.assert_allclose(in_logs, [np.logaddexp(6, 3), -np.inf, 4])
    assert einsum("ij,j->i", ROADS, x, semiring=[min, lambda a, b: b]).tolist() == [2, np.inf, 2]
    lengths = einsum("ij,j->i", ROADS, x, semiring=(np.hypot, np.add, 0))
    np.testing.assert_allclose(lengths, [np.hypot(6, 3), 0, 4])


def test_a_number_that_a_function_closes_over_is_never_stale():
    semiring = np.minimum, lambda a, b: a + toll * b
    for toll in 1, 10:
        assert einsum("ij,j->i", ROADS, np.ones(3), semiring=semiring)[0] == toll


def test_a_product_of_dense_operands_is_not_made_sparse():
    with pytest.raises(SparseOptError, match="use the format 'dense'"):
        einsum("i,i->i", [1, -1], [1, 1], semiring="min-plus", format="sparse")


def test_the_ir_of_a_semiring_compiles():
    text = sparse_opt.einsum_ir("ij->i", "csr", semiring="max-plus")
    assert sparse_opt.compile(text)(ROADS).tolist() == [4, -np.inf, 2]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"semiring": "min-pluss"}, "did you mean 'min-plus'"),
        ({"semiring": (min,)}, "a semiring is a name"),
        ({"semiring": (np.hypot, np.add)}, "cannot tell the identity"),
        ({"semiring": (min, lambda a, b: a if a else b)}, "test_semirings.py.*np.where"),
        ({"semiring": (min, lambda a, b: a * np.ones(2))}, "only their two arguments"),
        ({"semiring": (min, np.divide), "dtype": int, "casting": "unsafe"}, "makes float64"),
        ({"semiring": (min, max, 0.5), "dtype": int, "casting": "unsafe"}, "does not fit"),
        ({"semiring": "min-plus", "dtype": complex}, "complex128"),
        ({"semiring": "or-and", "dtype": float}, "computes in bool"),
        ({"semiring": "min-plus", "format": "bsr3x3"}, "fills its gaps with zeros"),
        ({"semiring": "min-plus", "format": "csr", "out": np.zeros((3, 3))}, "no out"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(keywords, message):
    with pytest.raises(SparseOptError, match=message):
        einsum("ij,jk->ik", ROADS, ROADS, **keywords)
