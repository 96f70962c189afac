"""The programs of examples/ run on their files, and agree with SciPy."""

import runpy
import sys

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from scipy.sparse import csgraph, linalg
from support import ROOT

from benchmarks import scipy_cp


@pytest.fixture
def run(monkeypatch):
    """Runs an example as its docstring says, and gives its names."""

    def run(name, file="roads.mtx"):
        monkeypatch.setattr(sys, "argv", [name, str(ROOT / "examples" / file)])
        return runpy.run_path(str(ROOT / f"examples/{name}.py"), run_name="__main__")

    return run


@pytest.fixture
def roads():
    return sp.csr_array(scipy.io.mmread(ROOT / "examples/roads.mtx", spmatrix=False))


def test_pagerank(run, roads):
    degree = roads.sum(axis=1)
    assert not degree.all()
    moves = (roads / np.maximum(degree, 1)[:, None]).T
    visits = linalg.spsolve(sp.csc_array(sp.eye_array(16) - 0.85 * moves), np.ones(16))
    np.testing.assert_allclose(run("pagerank")["rank"], visits / visits.sum(), rtol=1e-7)


def test_conjugate_gradients(run):
    names = run("conjugate_gradients")
    np.testing.assert_allclose(names["x"], linalg.spsolve(names["a"], names["b"]), rtol=1e-7)


def test_shortest_paths(run, roads):
    assert (run("shortest_paths")["found"] == csgraph.dijkstra(roads, indices=0)).all()


def test_graph_layer(run, roads):
    names = run("graph_layer")
    features, weights, bias = names["random_parameters"](16)
    scale = sp.diags_array((1 + roads.sum(axis=1)) ** -0.5)
    mixed = scale @ (roads + sp.eye_array(16)) @ scale @ features @ weights
    np.testing.assert_allclose(names["activations"], np.maximum(mixed + bias, 0), atol=1e-12)


def test_cp_decomposition(run):
    names = run("cp_decomposition", "visits.tns")
    tensor = names["read_frostt"](ROOT / "examples/visits.tns")
    factors = scipy_cp.decompose(tensor, names["random_factors"](tensor.shape, 3), 50)
    rest = tensor.toarray() - np.einsum("ir,jr,kr", *factors)
    assert names["error"] == pytest.approx(np.linalg.norm(rest) / np.linalg.norm(tensor.data))
    assert names["error"] < 0.5
