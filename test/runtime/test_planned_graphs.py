"""A plan never changes the answer, whatever the statistics claim.

`SPARSE_OPT_SEEDS=2000` tries more graphs.
"""

import os
import random

import numpy as np
import pytest
from random_graphs import random_graph, random_product

import sparse_opt
from sparse_opt.interpreter import Entries, interpret

SEEDS = int(os.environ.get("SPARSE_OPT_SEEDS", "80"))


def planned(text, options=""):
    module = sparse_opt.parse(text)
    sparse_opt.run_pipeline(module, f"builtin.module(func.func(sparse-plan{options}))")
    return module


def arrays(results):
    return [r.toarray() if hasattr(r, "toarray") else np.asarray(r) for r in results]


def assert_agree(found, expected, text):
    for ours, theirs in zip(arrays(found), arrays(expected), strict=True):
        np.testing.assert_allclose(ours * 1.0, theirs * 1.0, atol=1e-9, err_msg=text)


def changed_graphs(make, seeds):
    """Those that the planner changes, each with its text and the module before and after."""
    for seed in seeds:
        graph = make(random.Random(seed))
        text = graph.text()
        before, after = sparse_opt.parse(text), planned(text)
        if str(before) != str(after):
            yield graph, f"// seed {seed}\n{text}", before, after


@pytest.mark.parametrize(("make", "nans"), [(random_graph, 0), (random_product, 0.1)])
def test_a_plan_means_what_the_program_does(make, nans):
    """In a product, a NaN gets as far as stored entries take it, and no further."""
    generator, count = np.random.default_rng(0), 0
    for graph, text, before, after in changed_graphs(make, range(SEEDS // (3 if nans else 1))):
        count += 1
        for _ in range(2):
            inputs = graph.inputs(generator, nans=nans)
            expected = interpret(before, "f", inputs).results
            assert_agree(interpret(after, "f", inputs).results, expected, text)
    assert count > SEEDS // 10


@pytest.mark.parametrize(("make", "nans"), [(random_graph, 0), (random_product, 0.1)])
def test_a_compiled_plan_agrees_with_the_interpreter(make, nans):
    generator = np.random.default_rng(1)
    for graph, text, before, _ in changed_graphs(make, range(SEEDS // (40 if nans else 10))):
        kernel = sparse_opt.compile(text, threads=1)
        for _ in range(3):
            # Operands in Python store no zeros.
            inputs = [without_zeros(input) for input in graph.inputs(generator, nans=nans)]
            found = kernel(*(i.toarray() if isinstance(i, Entries) else i.copy() for i in inputs))
            expected = interpret(before, "f", inputs).results
            assert_agree(found if isinstance(found, tuple) else [found], expected, text)


def without_zeros(input):
    if not isinstance(input, Entries):
        return input
    kept = input.values != 0
    return Entries(input.shape, input.coordinates[kept], input.values[kept])
