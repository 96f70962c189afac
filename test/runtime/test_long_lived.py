"""A process outlives LLVM's crashes, its forks and its kernels."""

import sys
import weakref

import pytest
from allocations import allocated_bytes
from support import run_process

import sparse_opt
from sparse_opt import SparseOptError

pytest.importorskip("llvmlite")

from sparse_opt.runtime.native import jit

ADD = """
func.func @f(%x: i64) -> i64 {
  %n = arith.constant NUMBER : i64
  %r = arith.addi %x, %n : i64
  return %r : i64
}"""
FORK_DURING_FIRST_CALL = """
import os, signal, threading, time
import numpy as np
import sparse_opt

def work():
    return sparse_opt.einsum("i,i->", np.ones(3), np.ones(3), cache=False)

thread, children = threading.Thread(target=work), []
thread.start()
for _ in range(2):
    time.sleep(0.03)
    if not (child := os.fork()):
        signal.alarm(500)
        os._exit(int(work()))
    children.append(child)
print(*(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) for child in children))
"""


def adder(number):
    return sparse_opt.compile(ADD.replace("NUMBER", str(number)), cache=False)


def test_a_crash_in_llvm_is_an_error_and_the_next_program_compiles():
    foreign = """
        declare i32 @llvm.amdgcn.workitem.id.x()
        define i32 @f() {
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          ret i32 %id
        }"""
    with pytest.raises(SparseOptError, match="LLVM cannot compile the program"):
        jit.compile_object([foreign], level=0)
    assert adder(1)(2) == 3


def test_a_child_that_is_forked_during_a_first_call_makes_its_own():
    status, out, _ = run_process(sys.executable, "-c", FORK_DURING_FIRST_CALL)
    assert (status, out) == (0, "3 3\n")


def test_dropped_kernels_give_their_memory_back():
    def in_use_after(numbers):
        for number in numbers:
            assert adder(number)(1) == number + 1
        return allocated_bytes()

    kept, library = adder(7), weakref.ref(adder(0)._function._library)
    before = in_use_after(range(32))
    assert library() is None
    assert in_use_after(range(32, 64)) - before < 32 * 2_000
    assert kept(1) == 8
