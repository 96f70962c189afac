"""Compiled programs have none of the flaws that passes with LLVM's names keep for their text."""

import numpy as np
import pytest

import sparse_opt

pytest.importorskip("llvmlite")


def test_a_switch_compares_all_bits_of_its_index():
    switch = sparse_opt.compile("""func.func @f(%i: index) -> index {
      %r = scf.index_switch %i -> index
        case 1 { %c = arith.constant 7 : index  scf.yield %c : index }
        default { scf.yield %i : index }
      return %r : index
    }""")
    assert [switch(1), switch(2**32 + 1)] == [7, 2**32 + 1]


@pytest.mark.parametrize("zeros", [(0.0, -0.0), (-0.0, 0.0)])
def test_extremes_mind_the_sign_of_zero(zeros):
    extremes = sparse_opt.compile("""func.func @f(%a: f32, %b: f32) -> (f32, f32) {
      %high = arith.maximumf %a, %b : f32
      %low = arith.minimumf %a, %b : f32
      return %high, %low : f32, f32
    }""")
    assert np.signbit(extremes(*zeros)).tolist() == [False, True]


def test_transfers_in_a_loop_take_their_stack_once():
    text = """func.func @f(%m: memref<?x?xf32>, %n: index) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %pad = arith.constant 0.0 : f32
      scf.for %i = %c0 to %n step %c1 {
        %v = vector.transfer_read %m[%i, %c0], %pad : memref<?x?xf32>, vector<4x8xf32>
        vector.transfer_write %v, %m[%c0, %i] : vector<4x8xf32>, memref<?x?xf32>
      }
      return
    }"""
    module = sparse_opt.parse(text)
    sparse_opt.run_pipeline(module, "sparsifier")
    _entry, *later_blocks = str(module).split("\n  ^bb")
    assert later_blocks
    assert not any("llvm.alloca" in block for block in later_blocks)
