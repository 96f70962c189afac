"""Bufferization never changes what a program computes."""

from unittest import mock

import numpy as np
import pytest
from tensor_programs import outcome, random_program

import sparse_opt
from sparse_opt.interpreter import interpret
from sparse_opt.interpreter.ops import memref

OPTIONS = (
    "",
    "function-boundary-type-conversion=identity-layout-map",
    "analysis-heuristic=top-down",
    "copy-before-write function-boundary-type-conversion=fully-dynamic-layout-map",
    "analysis-heuristic=fuzzer analysis-fuzzer-seed=7",
    "analysis-heuristic=bottom-up-from-terminators",
)


def bufferize(module, options):
    always = "bufferize-function-boundaries allow-return-allocs-from-loops"
    sparse_opt.run_pipeline(module, f"one-shot-bufferize{{{always} {options}}}")


@pytest.mark.parametrize("seed", range(100))
def test_results_stay_the_same(seed):
    module = sparse_opt.parse(random_program(seed))
    expected = outcome(module)
    bufferize(module, OPTIONS[seed % len(OPTIONS)])
    assert "tensor<" not in str(module)
    assert outcome(module) == expected


@pytest.mark.parametrize("seed", range(30))
def test_the_deallocation_pipeline_frees_all_but_the_results(seed):
    module, allocate, buffers = sparse_opt.parse(random_program(seed)), memref.allocate, []
    expected = outcome(module)
    bufferize(module, "function-boundary-type-conversion=identity-layout-map")
    sparse_opt.run_pipeline(module, "buffer-deallocation-pipeline,convert-bufferization-to-memref")

    def recording(*arguments):
        view = allocate(*arguments)
        buffers.append(view.buffer)
        return view

    with mock.patch.object(memref, "allocate", recording):
        results = interpret(module, "f1", [np.arange(4), np.arange(10, 14), 1]).results
    assert [result.tolist() for result in results] == expected
    assert 0 < sum(not buffer.freed_by for buffer in buffers) <= len(results)


SWAP = """func.func @f(%o: tensor<4xi64>) -> (tensor<4xi64>, tensor<4xi64>) {
  %r = scf.forall (%i) in (2) shared_outs(%s = %o) -> tensor<4xi64> {
    %j = affine.apply affine_map<(d) -> (d + 2)>(%i)
    %a = tensor.extract_slice %s[%i] [1] [1] : tensor<4xi64> to tensor<1xi64>
    %b = tensor.extract_slice %s[%j] [1] [1] : tensor<4xi64> to tensor<1xi64>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %a into %s[%j] [1] [1] : tensor<1xi64> into tensor<4xi64>
      tensor.parallel_insert_slice %b into %s[%i] [1] [1] : tensor<1xi64> into tensor<4xi64>
    }
  }
  return %r, %o : tensor<4xi64>, tensor<4xi64> }"""


@pytest.mark.parametrize("options", OPTIONS)
def test_a_forall_can_swap_its_slices(options):
    bufferize(module := sparse_opt.parse(SWAP), options)
    swapped, original = interpret(module, "f", [np.arange(4)]).results
    assert (swapped.tolist(), original.tolist()) == ([2, 3, 0, 1], [0, 1, 2, 3])
