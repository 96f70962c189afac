"""Constant propagation prints what mlir-opt prints, and keeps what the program computes."""

import pytest
from constant_programs import program
from support import SPLIT, assert_same_as_llvm, sparse_opt

RANDOM = SPLIT.join(map(program, range(30)))

CALLERS = """
func.func private @taken(%x: i32) -> i32 {
  return %x : i32
}
func.func nested @count_down(%n: i32, %k: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %done = arith.cmpi sle, %n, %zero : i32
  cf.cond_br %done, ^end(%k : i32), ^again
^again:
  %less = arith.subi %n, %one : i32
  %deeper = call @count_down(%less, %k) : (i32, i32) -> i32
  cf.br ^end(%deeper : i32)
^end(%r: i32):
  return %r : i32
}
func.func @main(%x: i32) -> (i32, i32, i32) {
  %five = arith.constant 5 : i32
  %pointer = func.constant @taken : (i32) -> i32
  %a = call @taken(%five) : (i32) -> i32
  %b = func.call_indirect %pointer(%x) : (i32) -> i32
  %c = call @count_down(%five, %five) : (i32, i32) -> i32
  return %a, %b, %c : i32, i32, i32
}
"""

REGIONS = """
func.func @main(%x: i32) -> (i32, i32, i32, index) {
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %always = affine.for %i = 0 to 3 iter_args(%a = %x) -> i32 {
    affine.yield %two : i32
  }
  %once = affine.for %i = 0 to 1 iter_args(%a = %one) -> i32 {
    %b = arith.addi %a, %a : i32
    affine.yield %b : i32
  }
  %chosen = scf.execute_region -> i32 {
    cf.switch %once : i32, [default: ^other, 2: ^two]
  ^two:
    scf.yield %one : i32
  ^other:
    scf.yield %x : i32
  }
  %n = index.casts %chosen : i32 to index
  %m = index.add %n, %n
  return %always, %once, %chosen, %m : i32, i32, i32, index
}
"""

PROGRAMS = {"random": RANDOM, "callers": CALLERS, "regions": REGIONS}


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("flag", ["--sccp", "--pass-pipeline=builtin.module(func.func(sccp))"])
def test_same_output(name, flag):
    assert_same_as_llvm(PROGRAMS[name], flag)


@pytest.mark.parametrize("name", PROGRAMS)
def test_same_meaning(name):
    outcome = sparse_opt("--split-input-file", "--sccp", "--verify-semantics", stdin=PROGRAMS[name])
    assert outcome.status == 0, outcome.err
    assert "no result changed" in outcome.err
