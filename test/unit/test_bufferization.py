"""Bufferization never changes what a program computes."""

import pytest
from tensor_programs import outcome, random_program

import sparse_opt

OPTIONS = (
    "",
    "function-boundary-type-conversion=identity-layout-map",
    "analysis-heuristic=top-down",
    "copy-before-write function-boundary-type-conversion=fully-dynamic-layout-map",
)


@pytest.mark.parametrize("seed", range(100))
def test_results_stay_the_same(seed):
    module = sparse_opt.parse(random_program(seed))
    expected = outcome(module)
    options = f"bufferize-function-boundaries allow-return-allocs-from-loops {OPTIONS[seed % 4]}"
    sparse_opt.run_pipeline(module, f"one-shot-bufferize{{{options}}}")
    assert "tensor<" not in str(module)
    assert outcome(module) == expected
