"""The stand-in for the driver shows a missing wait, a leak and a misuse, and fails on request."""

import contextlib
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from cuda.bindings import driver as cu

from .kernels import DriverError, launch, loaded, ok, on_device, ptx_kernel, run

pytestmark = pytest.mark.usefixtures("emulator", "context")

HERE = Path(__file__).parent
DOUBLE = ptx_kernel("ld.b32 %r0, [%own]; add.s32 %r0, %r0, %r0; st.b32 [%own], %r0;")
NON_BLOCKING = 1


@contextlib.contextmanager
def new_stream(flags=NON_BLOCKING):
    stream = ok(cu.cuStreamCreate(flags))
    try:
        yield stream
    finally:
        cu.cuStreamDestroy(stream)


def read(address, stream=0):
    value = np.zeros(1, np.int32)
    ok(cu.cuMemcpyDtoHAsync(value.ctypes.data, address, 4, stream))
    ok(cu.cuStreamSynchronize(stream))
    return value[0]


def python(code):
    start = "from cuda.bindings import driver as cu\n"
    return subprocess.run([sys.executable, "-c", start + code], capture_output=True, text=True)


def test_work_is_done_only_once_it_is_waited_for():
    result = np.zeros(1, np.int32)
    with on_device(np.int32([21])) as (data,), loaded(DOUBLE) as double, new_stream() as stream:
        launch(double, [data], stream=stream)
        ok(cu.cuMemcpyDtoHAsync(result.ctypes.data, data, 4, stream))
        assert (read(data), result[0]) == (21, 0)
        ok(cu.cuStreamSynchronize(stream))
        assert result[0] == 42


def test_a_copy_to_pageable_memory_is_over_once_a_call_fails():
    result = np.zeros(1, np.int32)
    with on_device(np.int32([21])) as (data,):
        ok(cu.cuMemcpyDtoHAsync(result.ctypes.data, data, 4, 0))
        assert cu.cuMemAlloc(2**60)[0] == cu.CUresult.CUDA_ERROR_OUT_OF_MEMORY
        assert result[0] == 21


def test_an_event_orders_what_came_before_it():
    start, event = ok(cu.cuEventCreate(0)), ok(cu.cuEventCreate(0))
    with on_device(np.int32([1])) as (data,), loaded(DOUBLE) as double, new_stream() as stream:
        ok(cu.cuEventRecord(start, stream))
        launch(double, [data], stream=stream)
        ok(cu.cuEventRecord(event, stream))
        launch(double, [data], stream=stream)
        assert cu.cuEventElapsedTime(start, event)[0] == cu.CUresult.CUDA_ERROR_NOT_READY
        ok(cu.cuStreamWaitEvent(0, event, 0))
        assert read(data) == 2
        assert ok(cu.cuEventElapsedTime(start, event)) > 0
    ok(cu.cuEventDestroy(start))
    ok(cu.cuEventDestroy(event))


def test_the_legacy_stream_and_blocking_ones_wait_for_each_other():
    with on_device(np.int32([1])) as (data,), loaded(DOUBLE) as double, new_stream(0) as stream:
        launch(double, [data], stream=stream)
        assert read(data) == 2
        launch(double, [data])
        assert read(data, stream) == 4


def test_pooled_memory_is_poisoned_and_lives_in_stream_order(emulator):
    with new_stream() as stream:
        first, second = (ok(cu.cuMemAllocAsync(4, s)) for s in (0, stream))
        assert np.isnan(read(first).view(np.float32))
        with pytest.raises(DriverError, match="ILLEGAL_ADDRESS"):
            read(second)
        assert "not ordered" in emulator.errors()[0]
        cu.cuMemFreeAsync(first, 0)
        cu.cuMemFreeAsync(second, stream)


def test_a_kernel_cannot_reach_pageable_memory_and_the_fault_sticks():
    host = np.zeros(1, np.int32)
    with loaded(DOUBLE) as double:
        launch(double, [host.ctypes.data])
        statuses = cu.cuCtxSynchronize()[0], cu.cuMemAlloc(4)[0], cu.cuCtxSynchronize()[0]
    assert set(statuses) == {cu.CUresult.CUDA_ERROR_ILLEGAL_ADDRESS}


def test_the_host_cannot_reach_device_memory():
    touch = """
import ctypes
cu.cuInit(0)
cu.cuCtxSetCurrent(cu.cuDevicePrimaryCtxRetain(0)[1])
status, address = cu.cuMemAlloc(4)
print(status.name, flush=True)
ctypes.string_at(int(address), 4)"""
    outcome = python(touch)
    assert (outcome.stdout, outcome.returncode) == ("CUDA_SUCCESS\n", -signal.SIGSEGV)


def test_each_thread_needs_a_context():
    with ThreadPoolExecutor() as pool:
        assert pool.submit(cu.cuMemAlloc, 4).result()[0] == cu.CUresult.CUDA_ERROR_INVALID_CONTEXT


@pytest.mark.parametrize(
    "shape",
    [
        {"grid": 0},
        {"grid": (1, 65536)},
        {"block": (32, 33)},
        {"block": (1, 1, 65)},
        {"shared": 49153},
    ],
)
def test_limits_of_a_launch(shape):
    with pytest.raises(DriverError, match="INVALID_VALUE"):
        run(ptx_kernel(""), np.zeros(1), **shape)


def test_a_double_free_is_a_misuse(emulator):
    address = ok(cu.cuMemAlloc(4))
    ok(cu.cuMemFree(address))
    assert cu.cuMemFree(address)[0] == cu.cuMemAlloc(0)[0] == cu.CUresult.CUDA_ERROR_INVALID_VALUE
    assert len(emulator.misuses()) == 1
    emulator.clear()


def test_records(emulator):
    run(ptx_kernel(""), np.zeros(6, np.int32), grid=(1, 2), block=3)
    assert emulator.launches() == [("kernel", (1, 2, 1), (3, 1, 1), 0, 0)]
    assert emulator.copied() == {"host_to_device": 24, "device_to_host": 24}
    assert emulator.allocations() == [24]
    assert emulator.calls().count("cuMemAlloc") == 1


def test_failures_on_request(emulator):
    emulator.configure(memory=100)
    with on_device(np.zeros(8)):
        assert ok(cu.cuMemGetInfo()) == [36, 100]
        assert cu.cuMemAlloc(37)[0] == cu.CUresult.CUDA_ERROR_OUT_OF_MEMORY
    emulator.fail("cuMemGetInfo", nth=2, status=cu.CUresult.CUDA_ERROR_UNKNOWN)
    assert [int(cu.cuMemGetInfo()[0]) for _ in range(3)] == [0, 999, 0]
    emulator.configure(devices=0)
    assert python("print(cu.cuInit(0)[0].name)").stdout == "CUDA_ERROR_NO_DEVICE\n"


BAD_TESTS = """
from gpu.emulator.kernels import *
def test_leak(cuda):
    with primary_context():
        cu.cuMemAlloc(4)
def test_misuse(cuda):
    with primary_context():
        cu.cuMemFree(4)
def test_unseen_fault(cuda):
    with primary_context():
        _, module = cu.cuModuleLoadData(ptx_kernel("trap;").encode())
        launch(cu.cuModuleGetFunction(module, b"kernel")[1], [0])
"""


def test_the_fixture_fails_bad_tests_and_works_under_the_command(tmp_path):
    (tmp_path / "conftest.py").write_text((HERE.parent / "conftest.py").read_text())
    (tmp_path / "test_bad.py").write_text(BAD_TESTS)
    options = "-o", f"pythonpath={HERE.parent.parent}", "-p", "no:hypothesispytest"
    command = [sys.executable, HERE, sys.executable, "-m", "pytest", *options]
    outcome = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "3 passed, 3 errors" in outcome.stdout
    assert "misuses the driver: ['cuMemFree" in outcome.stdout
    assert "nobody waited for fails: ['" in outcome.stdout
    assert "leaves these on the device: {'allocations': 1}" in outcome.stdout
