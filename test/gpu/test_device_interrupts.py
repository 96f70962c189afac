"""Wherever Ctrl-C comes in a call on a GPU, it is raised, and nothing stays held.

By default every 7th place is tried, and with SPARSE_OPT_SEEDS set, all of them.
"""

import gc
import itertools
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp
from interrupting import interrupted_at
from support import EXAMPLES

if sys.platform != "linux":
    pytest.skip("NVIDIA's packages need Linux", allow_module_level=True)

from cuda.bindings import driver as cu
from gpu import stand_ins, test_cusparse, test_gpu_programs

import sparse_opt
from sparse_opt import to_device
from sparse_opt.runtime.cuda import calls, cusparse, cusparselt
from sparse_opt.runtime.cuda.devices import device
from sparse_opt.runtime.cuda.memory import Registration
from sparse_opt.runtime.device import session

STRIDE = 1 if os.environ.get("SPARSE_OPT_SEEDS") else 7
A = sp.random_array((4, 3), density=0.5, format="csr", rng=0)
X, Y = np.ones(3), np.ones(4)


def spmv(**settings):
    return sparse_opt.compile(EXAMPLES / "spmv.mlir", device="cuda", **settings)


def on_two_streams():
    with stand_ins.Stream():
        x = stand_ins.Exported(X)
    with stand_ins.Stream():
        y = stand_ins.Exported(Y)
    return partial(spmv(), to_device(A), x, y)


def through_pinned_copies():
    x = X.copy()
    with device() as card:
        part = Registration(card, x.ctypes.data, 8, x)
        part.pin()
    return lambda part=part: spmv(transfer="zero-copy")(A, x, Y)


def running(program):
    return partial(sparse_opt.compile(program.finish(), threads=1), *program.arguments)


def managing_memory():
    body = """
      %managed = gpu.alloc host_shared (%c4) : memref<?xi32>
      %all = memref.cast %given : memref<?xi32> to memref<*xi32>
      gpu.host_register %all : memref<*xi32>
      gpu.host_register %all : memref<*xi32>
      gpu.host_unregister %all : memref<*xi32>
      gpu.host_unregister %all : memref<*xi32>
      gpu.dealloc %managed : memref<?xi32>"""
    return partial(sparse_opt.compile(test_gpu_programs.on_four(body)), np.zeros(4, np.int32))


CALLS = {
    "regular": lambda: partial(spmv(), A, X, Y),
    "pinned": lambda: partial(spmv(transfer="pinned-dma"), A, X, Y),
    "staged": through_pinned_copies,
    "streams": on_two_streams,
    "there and back": lambda: lambda: to_device(X, transfer="pinned-dma")[::2].get(),
    "program": managing_memory,
    "SpGEMM": lambda: running(test_cusparse.sparse_product(np.eye(2), np.eye(2), widths=(16, 16))),
    "2:4": lambda: running(test_cusparse.two_of_four((1, 4, 1), "f16", "f16", "NONE")[0]),
}


def is_free(lock):
    return lock.acquire(blocking=False) and not lock.release()


@pytest.mark.parametrize("name", CALLS)
def test_nothing_stays_held(emulator, name):
    call = CALLS[name]()
    call()
    gc.collect()  # What other tests have left has finalizers of its own.
    before, context = emulator.live(), int(cu.cuCtxGetCurrent()[1])
    with ThreadPoolExecutor(1) as other:
        for place in itertools.count(0, STRIDE):
            if not (raised := interrupted_at(call, place)):
                break
            assert emulator.live()["registrations"] == before["registrations"], place
            assert not calls.running and int(cu.cuCtxGetCurrent()[1]) == context, place
            assert all(other.map(is_free, [session._pinning, cusparse._lock, cusparselt._lock]))
            del raised
            live = emulator.live()
            assert all(live[kind] <= before[kind] for kind in live), place
    assert place > 100
