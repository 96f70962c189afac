"""Programs in the gpu dialect that manage the device themselves, and what users see of failures."""

import gc
import signal
import sys
import threading

import numpy as np
import pytest
from support import run_process

import sparse_opt
from sparse_opt import SparseOptError

# Adds 1 to element `at` of a device buffer of `size` floats, which it has set to 2 and leaks.
INCREMENT = """
func.func @increment(%size: index, %at: index) -> memref<?xf32> {
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %two = arith.constant 2.0 : f32
  %t0 = gpu.wait async
  %device, %t1 = gpu.alloc async [%t0] (%size) : memref<?xf32>
  %t2 = gpu.memset async [%t1] %device, %two : memref<?xf32>, f32
  %t3 = gpu.wait async [%t2]
  %t4 = gpu.launch async [%t3] blocks(%x, %y, %z) in (%X = %c1, %Y = %c1, %Z = %c1)
                               threads(%i, %j, %k) in (%I = %c1, %J = %c1, %K = %c1) {
    %old = memref.load %device[%at] : memref<?xf32>
    %new = arith.addf %old, %one : f32
    memref.store %new, %device[%at] : memref<?xf32>
    gpu.terminator
  }
  %host = memref.alloc(%size) : memref<?xf32>
  %t5 = gpu.memcpy async [%t4] %host, %device : memref<?xf32>, memref<?xf32>
  gpu.wait [%t5]
  return %host : memref<?xf32>
}
"""

# The kernel doubles the first four numbers of %data, where they are.
DOUBLE = """
  gpu.launch blocks(%x, %y, %z) in (%X = %c1, %Y = %c1, %Z = %c1)
             threads(%i, %j, %k) in (%I = %c4, %J = %c1, %K = %c1) {
    %old = memref.load %data[%i] : memref<?xi32>
    %new = arith.addi %old, %old : i32
    memref.store %new, %data[%i] : memref<?xi32>
    gpu.terminator
  }
"""


def on_four(body):
    return f"""
    func.func @main(%given: memref<?xi32>) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      {body}
      return
    }}"""


def four_after(body, threads=1):
    return sparse_opt.compile(on_four(body), threads=threads)(np.arange(4, dtype=np.int32)).tolist()


def sparse_run(size=3, at=1, first="pass", **environment):
    code = f"import sys; {first}; from sparse_opt.cli.run import main; sys.exit(main())"
    arguments = "-", "--arg", size, "--arg", at
    return run_process(sys.executable, "-c", code, *arguments, stdin=INCREMENT, **environment)


def assert_fails(outcome, message):
    assert (outcome.status, outcome.out) == (1, "")
    assert "error: " in outcome.err and message in outcome.err
    assert "Traceback" not in outcome.err and "internal" not in outcome.err


def test_sparse_run_runs_it(cuda):
    assert "[2, 3, 2]" in sparse_run().checked()


def test_its_module_is_loaded_once_and_goes_with_it(emulator):
    gc.collect()
    before = emulator.live()["modules"]
    kernel = sparse_opt.compile(INCREMENT, cache=False)
    assert [kernel(2, at).tolist() for at in (0, 1)] == [[3, 2], [2, 3]]
    assert emulator.calls().count("cuModuleLoadDataEx") == 1
    del kernel
    gc.collect()
    assert emulator.live()["modules"] == before


def test_threads_call_it_at_once(cuda):
    kernel, results = sparse_opt.compile(INCREMENT), {}

    def work(at):
        results[at] = {tuple(kernel(4, at)) for _ in range(50)}

    threads = [threading.Thread(target=work, args=[at]) for at in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {at: {tuple(2 + np.eye(4)[at])} for at in range(4)}


def test_a_parallel_loop_on_the_host_may_use_the_device(cuda):
    text = f"""
    {INCREMENT.replace("func.func", "func.func private")}
    func.func @main(%results: memref<?xf32>) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %size = memref.dim %results, %c0 : memref<?xf32>
      scf.parallel (%at) = (%c0) to (%size) step (%c1) {{
        %all = func.call @increment(%size, %at) : (index, index) -> memref<?xf32>
        %one = memref.load %all[%at] : memref<?xf32>
        memref.store %one, %results[%at] : memref<?xf32>
      }}
      return
    }}"""
    assert (sparse_opt.compile(text, threads=4)(np.zeros(300, np.float32)) == 3).all()


def test_a_kernel_uses_memory_that_is_registered_in_overlapping_parts(cuda):
    body = f"""
      %data = memref.cast %given : memref<?xi32> to memref<?xi32>
      %part = memref.subview %data[1] [2] [1]
          : memref<?xi32> to memref<2xi32, strided<[1], offset: 1>>
      %some = memref.cast %part : memref<2xi32, strided<[1], offset: 1>> to memref<*xi32>
      %all = memref.cast %data : memref<?xi32> to memref<*xi32>
      gpu.host_register %some : memref<*xi32>
      gpu.host_register %all : memref<*xi32>
      gpu.host_unregister %some : memref<*xi32>
      {DOUBLE}"""
    assert four_after(body) == [0, 2, 4, 6]


def test_the_host_and_a_kernel_share_managed_memory(cuda):
    body = f"""
      %data = gpu.alloc host_shared (%c4) : memref<?xi32>
      memref.copy %given, %data : memref<?xi32> to memref<?xi32>
      {DOUBLE}
      memref.copy %data, %given : memref<?xi32> to memref<?xi32>
      gpu.dealloc %data : memref<?xi32>"""
    assert four_after(body) == [0, 2, 4, 6]


def on_card(ordinal):
    return f"""
      %spare = gpu.alloc (%c4) : memref<?xi32>
      %card = arith.constant {ordinal} : i32
      gpu.set_default_device %card
      %data = gpu.alloc (%c4) : memref<?xi32>
      gpu.memcpy %data, %given : memref<?xi32>, memref<?xi32>
      {DOUBLE}
      gpu.memcpy %given, %data : memref<?xi32>, memref<?xi32>"""


def test_a_program_chooses_its_card(emulator):
    emulator.configure(devices=2)
    assert four_after(on_card(1)) == [0, 2, 4, 6]
    assert "cuCtxSetCurrent" in emulator.calls()
    with pytest.raises(SparseOptError, match="there is no GPU number -1"):
        four_after(on_card(-1))


def test_freeing_twice_is_an_error(cuda):
    body = "%data = gpu.alloc (%c4) : memref<?xi32>" + 2 * "\ngpu.dealloc %data : memref<?xi32>"
    with pytest.raises(SparseOptError, match="frees device memory that it does not have"):
        four_after(body)


def test_returning_device_memory_is_an_error(cuda):
    with pytest.raises(SparseOptError, match=r"returns memory of gpu\.alloc"):
        sparse_opt.compile(INCREMENT.replace("return %host", "return %device"))(3, 1)


def test_ctrl_c_at_any_point_ends_a_call_and_leaks_nothing(cuda):
    body = """
      %many = arith.constant 1000000 : index
      scf.for %n = %c0 to %many step %c1 {
        %data = gpu.alloc (%c4) : memref<?xi32>
        gpu.memcpy %given, %data : memref<?xi32>, memref<?xi32>
        gpu.dealloc %data : memref<?xi32>
      }"""
    kernel = sparse_opt.compile(on_four(body))
    arguments = [threading.get_ident(), signal.SIGINT]
    gc.collect()  # What other tests have left would swallow a signal in its finalizer.
    for _ in range(100):
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.005, signal.pthread_kill, arguments).start()
            kernel(np.arange(4, dtype=np.int32))


def test_too_little_memory(cuda):
    with pytest.raises(MemoryError, match=f"too little memory for a buffer of {2**52} bytes"):
        sparse_opt.compile(INCREMENT)(2**50, 0)
    assert_fails(sparse_run(size=2**50), "the GPU has too little memory")


def test_a_kernel_that_faults(cuda):
    assert_fails(sparse_run(at=2**40), "a kernel failed on the GPU: an assertion in it")


def test_after_a_fault_each_call_says_so(cuda):
    code = """
import sys, sparse_opt
kernel = sparse_opt.compile(sys.stdin.read(), options="checks=false")
for at in 2**40, 0:
    try:
        kernel(3, at)
    except sparse_opt.SparseOptError as problem:
        print(problem)
"""
    outcome = run_process(sys.executable, "-c", code, stdin=INCREMENT)
    assert outcome.checked().count("it read or wrote memory that it does not have") == 2
    assert "Exception ignored" not in outcome.err


def test_no_card(cuda):
    assert_fails(sparse_run(CUDA_VISIBLE_DEVICES=""), "NVIDIA's driver finds no GPU")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"driver": 12040}, "580 or later is needed, for CUDA 13, and this one has 12.4"),
        ({"pools": 0}, "cannot be used: it has no stream-ordered allocation"),
    ],
)
def test_an_unfit_driver(emulator, settings, message):
    emulator.configure(**settings)
    assert_fails(sparse_run(), message)


def test_no_driver():
    load = "import ctypes; ctypes.CDLL('libcuda.so.1')"
    if sys.platform != "linux" or run_process(sys.executable, "-c", load).status == 0:
        pytest.skip("it needs Linux without NVIDIA's driver")
    assert_fails(sparse_run(), "needs NVIDIA's driver, and libcuda.so.1 cannot be loaded")


def test_no_extra():
    outcome = sparse_run(first="sys.modules['cuda'] = None")
    assert_fails(outcome, "pip install 'sparse-opt[gpu]'")


def test_a_program_without_gpu_ops_loads_nothing_for_them():
    code = """
import sys, sparse_opt
sparse_opt.compile('func.func @main() { vector.print str "cpu" return }')()
print([name for name in sys.modules if "cuda" in name])
"""
    assert run_process(sys.executable, "-c", code).checked().split() == ["cpu[]"]


def test_a_launch_in_clusters(cuda):
    from sparse_opt.runtime.cuda.devices import device  # noqa: PLC0415 - only on Linux

    if device().capability < (9, 0):
        pytest.skip("the card has no clusters")
    clusters = "gpu.launch clusters(%u, %v, %w) in (%U = %size, %V = %c1, %W = %c1)"
    launch = DOUBLE.replace("gpu.launch", clusters).replace("%X = %c1", "%X = %c4")
    launch = launch.replace("%I = %c4", "%I = %c1").replace("[%i]", "[%x]")
    body = on_card(0).replace(DOUBLE, launch)
    assert four_after(f"%size = arith.constant 2 : index {body}") == [0, 2, 4, 6]
    with pytest.raises(SparseOptError, match="with 4x1x1 blocks"):
        four_after(f"%size = arith.constant 3 : index {body}")
