"""Ctrl-C during a call. No program here ends unless it is interrupted or told to.

Each sets the first cell of its argument once it runs, and goes on while the second is zero.
"""

import gc
import itertools
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest
from allocations import allocated_bytes
from interrupting import interrupted_at
from support import ROOT

import sparse_opt
from sparse_opt.api import source_of
from sparse_opt.runtime.compiled import Options, compile_source

pytest.importorskip("llvmlite")

PROGRAM = """
func.func private @rtsrand(index) -> !llvm.ptr
func.func private @rtdrand(!llvm.ptr)
func.func private @rtclock() -> f64
func.func private @branch(%n: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %is_leaf = arith.cmpi eq, %n, %c0 : i64
  %r = scf.if %is_leaf -> i64 {
    scf.yield %c1 : i64
  } else {
    %m = arith.subi %n, %c1 : i64
    %a = func.call @branch(%m) : (i64) -> i64
    %b = func.call @branch(%m) : (i64) -> i64
    %both = arith.muli %a, %b : i64
    %mixed = arith.addi %both, %n : i64
    scf.yield %mixed : i64
  }
  return %r : i64
}
func.func @f(%cells: memref<3xi64>) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %many = arith.constant 1000000000000000 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %held = memref.alloc() : memref<500000xi8>
  %place = memref.extract_aligned_pointer_as_index %held : memref<500000xi8> -> index
  %word = arith.index_cast %place : index to i64
  memref.atomic_rmw assign %word, %cells[%c0] : (i64, memref<3xi64>) -> i64
  WORK
  %answer = arith.constant 42 : i64
  return %answer : i64
}
"""
WAIT = """
  scf.while : () -> () {
    STEP
    %told = memref.atomic_rmw addi %zero, %cells[%c1] : (i64, memref<3xi64>) -> i64
    %goes_on = arith.cmpi eq, %told, %zero : i64
    scf.condition(%goes_on)
  } do {
    scf.yield
  }
"""
SPIN = WAIT.replace("STEP", "")
IN_TASKS = """
  %tasks = arith.constant 1000000 : index
  scf.parallel (%task) = (%c0) to (%tasks) step (%c1) {
    BODY
  }
"""
ALLOCATION = """
    %block = memref.alloc() : memref<1000xi8>
    %at = memref.extract_aligned_pointer_as_index %block : memref<1000xi8> -> index
    %seen = arith.index_cast %at : index to i64
    memref.atomic_rmw assign %seen, %cells[%c2] : (i64, memref<3xi64>) -> i64
    memref.dealloc %block : memref<1000xi8>
"""
WORK = {
    "a while loop": SPIN,
    "one innermost loop": """
      %start = arith.sitofp %word : i64 to f64
      %last = scf.for %i = %c0 to %many step %c1 iter_args(%x = %start) -> f64 {
        %y = math.sin %x : f64
        scf.yield %y : f64
      }
      %bits = arith.bitcast %last : f64 to i64
      memref.store %bits, %cells[%c2] : memref<3xi64>""",
    "recursion": """
      %depth = arith.constant 100 : i64
      %leaves = func.call @branch(%depth) : (i64) -> i64
      memref.store %leaves, %cells[%c2] : memref<3xi64>""",
    "the allocator": WAIT.replace("STEP", ALLOCATION),
    "a library": WAIT.replace("STEP", "%now = func.call @rtclock() : () -> f64"),
    "Python": WAIT.replace(
        "STEP",
        """%generator = func.call @rtsrand(%c1) : (index) -> !llvm.ptr
           func.call @rtdrand(%generator) : (!llvm.ptr) -> ()""",
    ),
    "all threads": IN_TASKS.replace("BODY", SPIN),
    "all threads, allocating": IN_TASKS.replace("BODY", WAIT.replace("STEP", ALLOCATION)),
    "the last task": IN_TASKS.replace(
        "BODY",
        f"""%next = arith.addi %task, %c1 : index
            %is_last = arith.cmpi eq, %next, %tasks : index
            scf.if %is_last {{ {SPIN} }}""",
    ),
}


def kernel_for(work):
    return sparse_opt.compile(PROGRAM.replace("WORK", WORK[work]), threads=3)


def call(kernel, cells):
    """Past the kernel's copy of what it writes, so that both sides see the cells."""
    return kernel._function.call([cells], {})[0]


@contextmanager
def handling(handler):
    former = signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, former)


def press_ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)


@contextmanager
def once_running(action):
    """Gives the cells for a call, and runs `action(cells)` on another thread during it."""

    def wait():
        while not cells[0]:
            time.sleep(0.001)
        time.sleep(0.02)
        action(cells)

    cells = np.zeros(3, np.int64)
    thread = threading.Thread(target=wait, daemon=True)
    thread.start()
    try:
        yield cells
    finally:
        thread.join()


def interrupt(kernel, send=press_ctrl_c):
    with (
        handling(signal.default_int_handler),
        once_running(lambda cells: send()) as cells,
        pytest.raises(KeyboardInterrupt),
    ):
        call(kernel, cells)


@pytest.mark.parametrize("work", WORK)
def test_ctrl_c_ends_the_call_and_frees_its_memory(work):
    kernel = kernel_for(work)
    interrupt(kernel)
    before = allocated_bytes()
    for _ in range(5):
        interrupt(kernel)
    assert allocated_bytes() - before < 400_000


@pytest.mark.parametrize("work", ["all threads", "all threads, allocating", "the last task"])
def test_the_pool_goes_on_working(work):
    kernel = kernel_for(work)
    source = source_of(PROGRAM.replace("WORK", WORK[work]), "<string>")
    assert "sparse_opt.fork" in compile_source(source, Options(threads=3)).code.imports
    interrupt(kernel)
    assert call(kernel, np.array([0, 1, 0])) == 42


def test_a_signal_that_reaches_another_thread_counts_too():
    interrupt(kernel_for("a while loop"), lambda: signal.raise_signal(signal.SIGINT))


@pytest.mark.parametrize("work", ["a while loop", "the allocator", "the last task"])
def test_a_handler_runs_during_the_call_which_goes_on(work):
    def handler(number, frame):
        results.append(sparse_opt.einsum("i,i->", np.ones(3), np.ones(3)))
        cells[1] = 1

    kernel, results = kernel_for(work), []
    with handling(handler), once_running(lambda cells: press_ctrl_c()) as cells:
        assert call(kernel, cells) == 42
        assert signal.getsignal(signal.SIGINT) is handler
    assert results == [3]


def test_a_handler_may_set_another_and_that_may_raise_anything():
    def first(number, frame):
        signal.signal(signal.SIGINT, lambda *_: sys.exit(3))
        threading.Timer(0.02, press_ctrl_c).start()

    kernel = kernel_for("all threads")
    with handling(first), once_running(lambda cells: press_ctrl_c()) as cells:
        with pytest.raises(SystemExit):
            call(kernel, cells)
        with pytest.raises(SystemExit):
            signal.raise_signal(signal.SIGINT)


def test_an_ignored_signal_stays_ignored():
    def press_then_stop(cells):
        press_ctrl_c()
        time.sleep(0.02)
        cells[1] = 1

    kernel = kernel_for("a while loop")
    with handling(signal.SIG_IGN), once_running(press_then_stop) as cells:
        assert call(kernel, cells) == 42


def test_a_call_on_another_thread_goes_on():
    kernel, results, cells = kernel_for("all threads"), [], np.zeros(3, np.int64)
    other = threading.Thread(target=lambda: results.append(call(kernel, cells)), daemon=True)
    other.start()
    interrupt(kernel)
    assert other.is_alive()
    cells[1] = 1
    other.join()
    assert results == [42]


def test_sparse_run_exits_quietly():
    announce = """vector.print str "running\\n"
      %null = llvm.mlir.zero : !llvm.ptr
      %ignored = func.call @fflush(%null) : (!llvm.ptr) -> i32"""
    program = PROGRAM.replace("WORK", announce + WORK["all threads, allocating"])
    script = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from sparse_opt.cli.run import main; sys.exit(main())"
    )
    command = [sys.executable, "-c", script, "--arg=zeros", "--threads=3"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, cwd=ROOT, text=True, **pipes) as child:
        try:
            child.stdin.write(f"{program}\nfunc.func private @fflush(!llvm.ptr) -> i32")
            child.stdin.close()
            assert child.stdout.readline() == "running\n"
            child.send_signal(signal.SIGINT)
            assert (child.wait(60), child.stderr.read()) == (130, "")
        finally:
            child.kill()


def test_no_result_is_lost_once_the_code_has_returned():
    kernel = sparse_opt.compile("""
    func.func @f() -> (memref<300000xi8>, memref<300000xi8>) {
      %a = memref.alloc() : memref<300000xi8>
      %b = memref.alloc() : memref<300000xi8>
      return %a, %b : memref<300000xi8>, memref<300000xi8>
    }""")
    kernel()
    gc.collect()
    before = allocated_bytes()
    tried = [*itertools.takewhile(lambda n: interrupted_at(kernel, n), itertools.count())]
    assert len(tried) > 20 and allocated_bytes() - before < 200_000
