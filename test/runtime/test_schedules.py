"""`schedule=` on `compile` and `einsum`."""

import pickle

import numpy as np
import pytest
import scipy.sparse
from legalized_kernels import kernel, with_schedule
from support import ROOT

import sparse_opt
from sparse_opt.passes.decisions import listening
from sparse_opt.pipelines import Sparsifier
from sparse_opt.runtime.index_checks.needs import needs_of
from sparse_opt.transforms.kernels.sparsification import Sparsified

A = scipy.sparse.random_array((30, 20), density=0.2, format="csr", rng=1)
X = np.arange(20.0)


def plans_of(run):
    heard = []
    with listening(heard.append):
        result = run()
    return result, [decision.plan for decision in heard if isinstance(decision, Sparsified)]


@pytest.mark.parametrize(
    ("schedule", "subscripts_of_x", "parallel"),
    [
        ({"order": "ji", "parallel": "i"}, [0], (1,)),
        ({"order": [0, np.int64(1)], "parallel": ""}, [1], ()),
        ({"copies": {0: "dcsc"}, "parallel": None}, [0], ()),
    ],
)
def test_einsum_keeps_to_it(schedule, subscripts_of_x, parallel):
    y, (plan,) = plans_of(
        lambda: sparse_opt.einsum("ij,j->i", A, X, schedule=schedule, threads=2, cache=False)
    )
    np.testing.assert_allclose(y, A @ X)
    assert (plan.kernel.nest.operands[1].loops, plan.schedule.parallel) == (
        subscripts_of_x,
        parallel,
    )


def test_it_is_part_of_the_key_and_of_the_pickle():
    path = ROOT / "examples/scheduled.mlir"
    spmv = sparse_opt.compile(path, schedule={"order": [1, 0]})
    assert spmv is sparse_opt.compile(path, schedule={"order": [1, 0]})
    assert spmv is pickle.loads(pickle.dumps(spmv))
    np.testing.assert_allclose(spmv(A, X, np.zeros(30)), A @ X)
    with pytest.raises(sparse_opt.SparseOptError, match=r"scheduled\.mlir:7:8: .*loop 1: several"):
        sparse_opt.compile(path, schedule={"order": [1, 0], "parallel": 1})


@pytest.mark.parametrize(("parallel", "needs_order"), [([], False), ([1], True)])
def test_a_parallel_scatter_takes_no_repeated_entries(parallel, needs_order):
    text = kernel("ij->j", "csr|dense", "%r = arith.addf %o, %a")
    (function,) = sparse_opt.parse(with_schedule(text, f"{{parallel = {parallel}}}")).children()
    assert needs_of(function.arguments[0], Sparsifier()).order == needs_order


@pytest.mark.parametrize(
    ("schedule", "complaint"),
    [
        (
            {"order": "kij"},
            r'(?s)inside a reduction.*nearest legal one is {order = \["i", "k", "j"\]}',
        ),
        ({"order": "ikz"}, r"names 'z', but the loops are \['i', 'k', 'j'\]"),
        ({"merges": {"k": "fast"}}, "there is no merge 'fast'"),
        ({"copies": {5: "csr"}}, "operands from 0 to 2"),
        ({"order": {1, 2}}, "dictionaries, lists, strings and integers"),
        ("ikj", "a dictionary of its parts"),
        ([{}, {}], "2 schedules for 1 linalg op"),
    ],
)
def test_errors(schedule, complaint):
    with pytest.raises(sparse_opt.SparseOptError, match=complaint):
        sparse_opt.einsum("ik,kj->ij", A, A.T, format="csr", schedule=schedule)


def test_dense_operands_take_none():
    with pytest.raises(sparse_opt.SparseOptError, match="0 linalg ops with a sparse operand"):
        sparse_opt.einsum("j,j->", X, X, schedule={"parallel": "j"})
