"""Running out of stack or of memory is an error, on any thread."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import run_command

import sparse_opt
from sparse_opt import SparseOptError
from sparse_opt.cli.run_command import command

pytest.importorskip("llvmlite")

# Each defines @work(n), which gives n if it has the room.
RECURSION = """
func.func private @work(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %is_last = arith.cmpi eq, %n, %c0 : index
  %r = scf.if %is_last -> index {
    scf.yield %c0 : index
  } else {
    %m = arith.subi %n, %c1 : index
    %below = func.call @work(%m) : (index) -> index
    %same = arith.remui %below, %n : index
    %more = arith.addi %same, %c1 : index
    scf.yield %more : index
  }
  return %r : index
}
"""
INDIRECT = RECURSION.replace(
    "%below = func.call @work(%m)",
    "%self = func.constant @work : (index) -> index\n%below = func.call_indirect %self(%m)",
)
BUFFER = """
func.func private @work(%n: index) -> index {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %cells = ALLOCATION
  scf.for %i = %c1 to %n step %c1 {
    memref.store %n, %cells[%i] : TYPE
  }
  %middle = arith.divui %n, %c2 : index
  %r = memref.load %cells[%middle] : TYPE
  return %r : index
}
"""
DYNAMIC = BUFFER.replace("ALLOCATION", "memref.alloca(%n) : TYPE").replace(
    "TYPE", "memref<?xindex>"
)
ON_THE_HEAP = DYNAMIC.replace("alloca", "alloc")
HERE = """
func.func @f(%n: index) -> index {
  %r = call @work(%n) : (index) -> index
  return %r : index
}
"""
IN_TASKS = """
func.func @f(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %tasks = arith.constant 400000 : index
  %r = scf.parallel (%i) = (%c0) to (%tasks) step (%c1) init (%c0) -> index {
    %each = func.call @work(%n) : (index) -> index
    scf.reduce(%each : index) {
    ^bb0(%a: index, %b: index):
      %most = arith.maxui %a, %b : index
      scf.reduce.return %most : index
    }
  }
  return %r : index
}
"""


def fixed(count):
    text = BUFFER.replace("ALLOCATION", "memref.alloca() : TYPE")
    return text.replace("TYPE", f"memref<{count}xindex>")


@pytest.mark.parametrize("caller", [HERE, IN_TASKS], ids=["here", "in tasks"])
@pytest.mark.parametrize(
    ("work", "message"),
    [
        (RECURSION, ":2:1: .* nest too deeply"),
        (INDIRECT, ":2:1: .* nest too deeply"),
        (DYNAMIC, ":5:12: .* out of stack"),
    ],
    ids=["recursion", "indirect recursion", "alloca"],
)
def test_too_much_stack_is_a_located_error(work, message, caller):
    kernel = sparse_opt.compile(work + caller, threads=3)
    for _ in range(2):
        assert kernel(5) == 5
        with pytest.raises(SparseOptError, match=message):
            kernel(10**10)


def test_deep_recursion_that_fits_works():
    assert sparse_opt.compile(RECURSION + HERE)(20_000) == 20_000


@pytest.mark.parametrize("caller", [HERE, IN_TASKS], ids=["here", "in tasks"])
def test_a_large_frame_works_if_it_fits(caller):
    assert sparse_opt.compile(fixed(100_000) + caller, threads=3)(5) == 5
    with pytest.raises(SparseOptError, match=r":2:1: .* needs up to 8,000,000,000 bytes"):
        sparse_opt.compile(fixed(10**9) + caller, threads=3)(5)


def test_a_thread_with_a_small_stack_has_its_own_limit():
    kernel = sparse_opt.compile(fixed(100_000) + HERE)
    former = threading.stack_size(256 << 10)
    try:
        with ThreadPoolExecutor(1) as pool, pytest.raises(SparseOptError, match="out of stack"):
            pool.submit(kernel, 5).result()
    finally:
        threading.stack_size(former)


@pytest.mark.parametrize("caller", [HERE, IN_TASKS], ids=["here", "in tasks"])
def test_too_much_memory_is_an_error(caller):
    kernel = sparse_opt.compile(ON_THE_HEAP + caller, threads=3)
    with pytest.raises(MemoryError):
        kernel(2**55)
    assert kernel(np.int64(5)) == 5
    outcome = run_command(command, [f"--arg={2**55}", "--threads=3"], ON_THE_HEAP + caller)
    assert outcome.status == 1
    assert "memory" in outcome.err
