"""The Python layer over the driver: contexts, memory, streams, modules, and how each fails."""

import ctypes
import gc
import sys
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from support import run_process

if sys.platform != "linux":
    pytest.skip("NVIDIA's packages need Linux", allow_module_level=True)

from cuda.bindings import driver as cu
from gpu.stand_ins import OwnStream

from sparse_opt.runtime.cuda.calls import Call
from sparse_opt.runtime.cuda.devices import device, device_holding
from sparse_opt.runtime.cuda.driver import DeviceError, checked
from sparse_opt.runtime.cuda.memory import DeviceBuffer, PinnedBuffer, Registration
from sparse_opt.runtime.cuda.modules import Kernel, Module, Modules
from sparse_opt.runtime.cuda.streams import DEFAULT_STREAM, Stream

pytestmark = pytest.mark.usefixtures("cuda")

ONE = 1, 1, 1
PRELUDE = """
import os, sys
from sparse_opt.runtime.cuda.devices import device
from sparse_opt.runtime.cuda.memory import DeviceBuffer
"""


def python(code, **environment):
    return run_process(sys.executable, "-c", PRELUDE + code, **environment)


def storing(number):
    """The PTX of a kernel that stores the number where its argument points."""
    text = f"""
    .version 7.0
    .target sm_75
    .address_size 64
    .visible .entry store(.param .u64 place) {{
      .reg .b64 %rd<1>;
      .reg .b32 %r<1>;
      ld.param.u64 %rd0, [place];
      mov.u32 %r0, {number};
      st.u32 [%rd0], %r0;
      ret;
    }}"""
    return ctypes.create_string_buffer(text.encode(), 512)


def launch(kernel, address, grid=ONE, block=ONE, shared=0, stream=DEFAULT_STREAM):
    argument = ctypes.c_void_p(address)
    pointers = ctypes.pointer(argument)
    kernel.launch(grid, block, shared, stream, ctypes.addressof(pointers))


@contextmanager
def loaded(number=7):
    text = storing(number)
    with device() as card:
        yield Kernel(Module(card, ctypes.addressof(text)), "store")


def read(buffer, stream=DEFAULT_STREAM, dtype=np.int32):
    array = np.empty(buffer.size, np.uint8)
    stream.copy(array.ctypes.data, buffer.address, buffer.size)
    stream.synchronize()
    return array.view(dtype).tolist()


def current_context():
    return int(checked(cu.cuCtxGetCurrent))


def test_the_context_is_the_primary_one_and_the_former_comes_back():
    card = device()
    primary = int(checked(cu.cuDevicePrimaryCtxRetain, card.ordinal))
    checked(cu.cuDevicePrimaryCtxRelease, card.ordinal)
    before = current_context()
    with pytest.raises(KeyError), Call(card, Modules()):
        assert current_context() == primary
        raise KeyError
    assert current_context() == before
    assert card is device(card.ordinal) and card.name in str(card) and card.capability >= (7, 5)


def test_the_default_card_is_that_of_the_current_context(emulator):
    emulator.configure(devices=2)
    code = "print(device().ordinal)\nwith device(1): print(device().ordinal)"
    assert python(code).checked().split() == ["0", "1"]


@pytest.mark.parametrize("ordinal", [-1, 64])
def test_a_card_that_is_not_there_is_named(ordinal):
    with pytest.raises(DeviceError, match=f"there is no GPU number {ordinal}"):
        device(ordinal)


def test_a_buffer_knows_its_card_and_host_memory_has_none():
    host = np.zeros(4)
    with device() as card:
        buffer = DeviceBuffer(card, 0)
        assert buffer.address and device_holding(buffer.address) is card
    with pytest.raises(DeviceError, match="no GPU has memory at"):
        device_holding(host.ctypes.data)


@pytest.mark.parametrize("width", [1, 2, 4])
def test_fills_and_copies(width):
    with device() as card:
        first, second = DeviceBuffer(card, 3 * width), DeviceBuffer(card, 3 * width)
        DEFAULT_STREAM.fill(first.address, 256**width - 2, 3, width)
        DEFAULT_STREAM.fill(0, 1, 0, width)
        DEFAULT_STREAM.copy(second.address, first.address, first.size)
        DEFAULT_STREAM.copy(0, 0, 0)
        assert read(second, dtype=f"i{width}") == [-2] * 3


def test_one_stream_follows_another():
    with device() as card:
        first, second = OwnStream(card), OwnStream(card)
        buffer = DeviceBuffer(card, 4, first)
        first.fill(buffer.address, 9, 1, 4)
        second.follow(first, card)
        buffer.used_on(second)
        assert read(buffer, second) == [9]


def test_the_default_stream_is_named_as_the_legacy_one(emulator):
    with loaded() as kernel:
        buffer = DeviceBuffer(device(), 4)
        launch(kernel, buffer.address)
        assert read(buffer) == [7]
    assert [each.stream for each in emulator.launches()] == [cu.CU_STREAM_LEGACY]


def test_kernels_write_pinned_and_registered_memory():
    array = np.zeros(1, np.int32)
    with loaded() as kernel:
        pinned = PinnedBuffer(device(), 4)
        registration = Registration(device(), array.ctypes.data, 4, array)
        registration.pin()
        launch(kernel, pinned.device_address)
        launch(kernel, registration.device_address)
        registration.close()
        assert (ctypes.c_int32.from_address(pinned.address).value, array[0]) == (7, 7)


def test_a_call_frees_all_but_what_is_taken_and_does_not_wait(emulator):
    before = emulator.live()["allocations"]
    with Call(device(), Modules()) as call:
        call.allocate(100)
        result = call.take(call.allocate(4).address)
        call.stream.fill(result.address, 5, 1, 4)
        assert call.take(result.address) is None
    assert not [name for name in emulator.calls() if "Synchronize" in name]
    with device():
        assert read(result) == [5]
    assert emulator.live()["allocations"] == before + 1


def test_any_thread_may_drop_a_buffer_whose_stream_is_gone():
    with device() as card:
        stream = OwnStream(card)
        buffers = [DeviceBuffer(card, 4, Stream(stream.handle)), DeviceBuffer(card, 4, stream)]
        stream.close()
    thread = threading.Thread(target=buffers.clear)
    thread.start()
    thread.join()


def test_threads_have_their_own_calls():
    barrier, results = threading.Barrier(4), {}

    def work(number):
        with Call(device(), Modules()) as call:
            buffer = call.allocate(4)
            barrier.wait()
            call.stream.fill(buffer.address, number, 1, 4)
            results[number] = read(buffer), len(call.buffers)

    threads = [threading.Thread(target=work, args=[number]) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {number: ([number], 1) for number in range(4)}


@pytest.mark.parametrize("size", [2**50, -8])
def test_too_large_a_buffer_is_a_memory_error(size):
    with device() as card, pytest.raises(MemoryError, match="the GPU has too little memory"):
        DeviceBuffer(card, size)


def test_an_allocation_is_tried_again_with_an_empty_pool(emulator):
    with device() as card:
        emulator.fail("cuMemAllocFromPoolAsync")
        assert DeviceBuffer(card, 4).address
    assert "cuMemPoolTrimTo" in emulator.calls()


def test_programs_at_one_address_have_their_own_modules_which_go_with_them(emulator):
    text, name = storing(1), ctypes.create_string_buffer(b"store")
    gc.collect()
    before = emulator.live()["modules"]
    for number in 1, 2:
        text.raw, modules = storing(number).raw, Modules()
        for _ in range(2):
            with Call(device(), modules) as call:
                module = modules.load(call.device, ctypes.addressof(text)).handle
                buffer = call.allocate(4)
                launch(modules.kernel(module, ctypes.addressof(name)), buffer.address)
                assert read(buffer) == [number]
        del call, modules
        assert emulator.live()["modules"] == before
    assert emulator.calls().count("cuModuleLoadDataEx") == 2
    assert emulator.calls().count("cuModuleGetFunction") == 2


def test_refused_ptx_is_reported_with_the_log():
    text = ctypes.create_string_buffer(storing(1).value.replace(b"mov.u32", b"wander.u32"))
    with device() as card, pytest.raises(DeviceError, match=r"(?s)refuses the kernels.*wander"):
        Module(card, ctypes.addressof(text))


def test_a_missing_kernel_is_named():
    text = storing(1)
    with device() as card, pytest.raises(DeviceError, match="finding the kernel @other"):
        Kernel(Module(card, ctypes.addressof(text)), "other")


def test_an_empty_grid_runs_nothing_and_much_shared_memory_is_asked_for():
    with loaded() as kernel:
        buffer = DeviceBuffer(device(), 4)
        launch(kernel, 0, grid=(5, 0, 1))
        launch(kernel, buffer.address, shared=60_000)
        assert read(buffer) == [7]


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ({"block": (2048, 1, 1)}, "launching @store with 1x1x1 blocks of 2048x1x1 threads"),
        ({"grid": (1, 65536, 1)}, "with 1x65536x1 blocks"),
        ({"grid": (2**32 + 1, 1, 1)}, "with 4294967297x1x1 blocks"),
        ({"grid": (-1, 1, 1)}, "with -1x1x1 blocks"),
        ({"shared": 2**20}, "1048576 bytes of shared memory"),
        ({"shared": 2**32 - 1}, "4294967295 bytes of shared memory"),
    ],
)
def test_a_refused_launch_is_described_and_harms_no_later_one(sizes, message):
    with loaded() as kernel:
        buffer = DeviceBuffer(device(), 4)
        with pytest.raises(DeviceError, match=message):
            launch(kernel, buffer.address, **sizes)
        launch(kernel, buffer.address)
        assert read(buffer) == [7]


def test_a_forked_child_is_told_and_frees_nothing_of_its_parent():
    code = """
with device() as card:
    buffer = DeviceBuffer(card, 4)
if not os.fork():
    del buffer
    for attempt in device, card.__enter__:
        try:
            attempt()
        except Exception as problem:
            print(problem, flush=True)
    sys.exit()
assert os.wait()[1] == 0
with card:
    card.trim()
"""
    outcome = python(code)
    assert outcome.checked().count("forked after its parent had used it") == 2
    assert "Exception ignored" not in outcome.err


def test_a_child_that_was_forked_before_any_use_may_use_the_card():
    assert "cuda:0" in python("os.wait() if os.fork() else print(device())").checked()


def test_python_exits_quietly_with_buffers_alive():
    code = "with device() as card:\n  kept = [DeviceBuffer(card, 4)]\nkept.append(kept)"
    assert python(code) == (0, "", "")
