"""Arguments, closures, loops, errors and options of `jit`."""

import inspect
import math
import pickle
import types

import numpy as np
import pytest
import scipy.sparse as sp
from jit_agreement import assert_agrees, assert_same

import sparse_opt
from sparse_opt import SparseOptError, SparseTensor, fori_loop, jit, while_loop

rng = np.random.default_rng(6)
GLOBAL = np.ones(6)


def matrix(size=6):
    return sp.random_array((size, size), density=0.4, format="csr", rng=rng)


def huge():
    return sp.eye_array(100_000, format="csr")


@jit
def product(a, x):
    return a @ x


def test_keywords_and_nests():
    def function(pair, *, weights, scale=2.0):
        return [pair[0] @ pair[1] * scale, (weights["w"].sum(), 3)]

    assert_agrees(function, (matrix(), GLOBAL), weights={"w": GLOBAL}, scale=0.5)


def test_sizes_and_numbers_compile_nothing():
    def step(a, x, rate, times):
        return (rate * (a @ x) + times / x.shape[0] + np.ones(len(x)))[1:]

    compiled = jit(step)
    calls = [(matrix(n), rng.random(n), rng.random(), n - 2) for n in (6, 9, 14)]
    for arguments in calls:
        assert_same(compiled(*arguments), step(*arguments))
    assert len({compiled.ir(*arguments) for arguments in calls}) == 1


def test_a_repeated_call_is_not_traced():
    traces = []

    @jit
    def function(a, x):
        traces.append(1)
        return a @ x

    for _ in range(3):
        function(matrix(), rng.random(6))
    assert traces == [1]


def test_closures_are_never_stale():
    a, scale, holder = matrix(), 2.0, types.SimpleNamespace(parts={"bias": np.ones(6)})

    def helper():
        return a @ (GLOBAL * scale)

    def function(x):
        return helper() + holder.parts["bias"] * 2 + x

    compiled, x = jit(function), rng.random(6)

    def check():
        assert_same(compiled(x), function(x))

    check()
    for array in (a.data, GLOBAL, holder.parts["bias"]):
        array *= 3
        check()
    a = matrix()
    check()
    holder.parts = {"bias": rng.random(6)}
    check()
    scale = 5.0
    check()


def test_methods_and_what_cannot_be_watched():
    class Model:
        shared = np.ones(6)

        def __init__(self):
            self.a = matrix()

        @jit
        def forward(self, x):
            return product(self.a, x) + 2 * self.shared

    model, x = Model(), rng.random(6)
    for _ in range(2):
        assert_same(model.forward(x), model.a @ x + 2 * Model.shared)
        Model.shared *= 2
        model.a.data += 1


def test_tests_of_class_take_their_usual_branch():
    def function(a, x):
        made = sp.csc_array(x[:, None] * x)
        kinds = sp.sparray, sp.csc_array, sp.spmatrix, np.ndarray, float
        tests = [isinstance(value, kind) for value in (a, made, x, x[0]) for kind in kinds]
        return made, tests, sp.issparse(a), sp.issparse(x), sp.eye_array(6) @ a

    assert_agrees(function, matrix(), GLOBAL)


def test_loops():
    def function(a, x, limit, count):
        def grow(state):
            vector, steps = state
            return fori_loop(0, 2, lambda i, v: v + a @ v / (i + 1), vector), steps + 1

        vector, steps = while_loop(lambda state: state[0].sum() < limit, grow, (x, 0))
        return vector, steps, fori_loop(0, count, lambda i, total: total + x[i], 0)

    arguments = matrix(), rng.random(6), 1e3, 4
    assert_agrees(function, *arguments)
    assert "scf.while" in jit(function).ir(*arguments)


def test_a_sparse_state():
    assert_agrees(lambda a: fori_loop(0, 2, lambda _, p: p.T @ a + p, a), matrix())


@pytest.mark.parametrize(
    ("function", "advice"),
    [
        (lambda a, x: x if x.sum() > 0 else -x, "np.where"),
        (lambda a, x: math.sqrt(x[0]), "NumPy's functions"),
        (lambda a, x: x[x > 0], "np.where"),
        (lambda a, x: np.sort(x), "outside the function"),
        (lambda a, x: a.data, "whole array"),
        (lambda a, x: a + 1, "toarray"),
        (lambda a, x: np.asarray(a), "toarray"),
        (lambda a, x: sp.kron(a, a), "outside the function"),
        (lambda a, x: a @ x[1:], "do not match"),
        (lambda a, x: x.__iadd__(1), r"x = x \+ y"),
        (lambda a, x: x.__setitem__(0, 1), "np.where"),
        (lambda a, x: fori_loop(0, 2, lambda _, v: v[1:], x), "shape"),
        (lambda a, x: a + x, "dense"),
        (lambda a, x: (a - x[:, None] * x).sum(), "dense"),
        (lambda a, x: a == 0, "dense"),
    ],
)
def test_errors_name_the_line_and_a_remedy(function, advice):
    with pytest.raises(SparseOptError, match=advice) as caught:
        jit(function)(huge(), np.ones(100_000))
    assert f"test_jit.py:{inspect.getsourcelines(function)[1]}:" in str(caught.value)


def test_a_number_that_would_fill_a_large_array_is_an_error():
    above = jit(lambda a, threshold: a > threshold)
    assert above(huge(), 0.5).nnz == 100_000
    with pytest.raises(SparseOptError, match="dense"):
        above(huge(), -0.5)
    assert above(matrix(), -0.5).nnz == 36
    between = jit(lambda a, low, high: (a > low) * (a < high))
    assert between(huge(), 0.5, 2.0).nnz == 100_000


def test_formats():
    def double(a):
        return 2 * a

    a = matrix()
    assert jit(double, format="csc", cache=False)(a).format == "csc"
    assert_same(jit(format="dense")(double)(a), 2 * a.toarray())
    result = jit(double)(SparseTensor(a, "dcsr"))
    assert isinstance(result, SparseTensor)
    assert_same(result.toarray(), 2 * a.toarray())
    with pytest.raises(SparseOptError, match="did you mean"):
        jit(double, format="csrr")


def test_ir_compiles_by_itself():
    a, x = matrix(), rng.random(6)
    assert_same(sparse_opt.compile(product.ir(a, x))(a, x), a @ x)


def test_explain():
    explanation = product.explain(matrix(), GLOBAL)
    assert "Schedule" in explanation
    assert "sparse-opt report" in explanation._repr_html_()


def test_pickles():
    assert pickle.loads(pickle.dumps(jit(np.sqrt)))(GLOBAL).shape == (6,)


@pytest.mark.parametrize(("keeps", "kernels"), [("true", 2), ("false", 1)])
def test_quotients_stay_out_of_a_product(keeps, kernels):
    module = sparse_opt.parse(jit(lambda a, x: a.T @ (1 / x)).ir(matrix(), GLOBAL))
    sparse_opt.run_pipeline(module, f"linalg-fuse-elementwise-ops{{keep-costly-vectors={keeps}}}")
    assert str(module).count("linalg.generic") == kernels


def test_a_part_of_scipy_that_loads_while_tracing(monkeypatch):
    monkeypatch.delitem(vars(sp), "linalg", raising=False)
    norm = jit(lambda a: sp.linalg.norm(a))
    assert norm(sp.eye_array(4, format="csr")) == 2
