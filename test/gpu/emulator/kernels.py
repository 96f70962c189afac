"""For the emulator's own tests: small kernels, launched through cuda-bindings alone."""

import contextlib
import ctypes
import functools
from pathlib import Path

import llvmlite.binding as llvm
import numpy as np
from cuda.bindings import driver as cu

from sparse_opt.lowering.nvptx.packages import LIBDEVICE, file_of

TRIPLE = "nvptx64-nvidia-cuda"


class DriverError(Exception):
    pass


def ok(answer):
    """The result of a call of the driver."""
    status, *results = answer
    if status != cu.CUresult.CUDA_SUCCESS:
        raise DriverError(status.name)
    return results[0] if len(results) == 1 else results


@contextlib.contextmanager
def primary_context():
    ok(cu.cuInit(0))
    ok(cu.cuCtxPushCurrent(ok(cu.cuDevicePrimaryCtxRetain(0))))
    try:
        yield
    finally:
        ok(cu.cuCtxPopCurrent())
        ok(cu.cuDevicePrimaryCtxRelease(0))


@contextlib.contextmanager
def on_device(*arrays):
    """The addresses of copies, which are copied back at the end."""
    addresses = [int(ok(cu.cuMemAlloc(array.nbytes))) for array in arrays]
    try:
        for array, address in zip(arrays, addresses, strict=True):
            ok(cu.cuMemcpyHtoD(address, array.ctypes.data, array.nbytes))
        ok(cu.cuCtxSynchronize())
        yield addresses
        for array, address in zip(arrays, addresses, strict=True):
            ok(cu.cuMemcpyDtoH(array.ctypes.data, address, array.nbytes))
    finally:
        for address in addresses:
            cu.cuMemFree(address)


@contextlib.contextmanager
def loaded(ptx):
    """The module's function `kernel`."""
    module = ok(cu.cuModuleLoadData(ptx.encode() + b"\0"))
    try:
        yield ok(cu.cuModuleGetFunction(module, b"kernel"))
    finally:
        cu.cuModuleUnload(module)


def launch(function, addresses, grid=1, block=1, shared=0, stream=0):
    shape = [size for sizes in (grid, block) for size in [*np.ravel(sizes).tolist(), 1, 1][:3]]
    parameters = tuple(addresses), (ctypes.c_void_p,) * len(addresses)
    ok(cu.cuLaunchKernel(function, *shape, shared, stream, parameters if addresses else 0, 0))


def run(ptx, *arrays, **shape):
    with loaded(ptx) as function, on_device(*arrays) as addresses:
        launch(function, addresses, **shape)
        ok(cu.cuCtxSynchronize())


def ptx_kernel(body, declarations=""):
    """`body` has its one argument in %data, its thread in %t, and `&data[t]` in %own."""
    return f"""
    .version 7.8
    .target sm_80
    .address_size 64
    {declarations}
    .visible .entry kernel(.param .u64 argument) {{
      .reg .pred %p<4>;
      .reg .b32 %t, %r<8>;
      .reg .b64 %data, %own, %rd<4>;
      ld.param.u64 %data, [argument];
      mov.u32 %t, %tid.x;
      mad.wide.u32 %own, %t, 4, %data;
      {body}
      ret;
    }}"""


@functools.cache
def _libdevice():
    return llvm.parse_bitcode(Path(file_of("nvidia-nvvm", LIBDEVICE)).read_bytes())


def compile_ir(text, chip="sm_80"):
    """The PTX of LLVM IR, with what it needs of libdevice."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(TRIPLE).create_target_machine(cpu=chip, features="+ptx78")
    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = TRIPLE, str(machine.target_data)
    if "@__nv_" in text:
        library = _libdevice().clone()
        library.triple, library.data_layout = module.triple, module.data_layout
        module.link_in(library)
        for function in module.functions:
            if function.name != "kernel" and not function.is_declaration:
                function.linkage = "internal"
        builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(2))
        builder.getModulePassManager().run(module, builder)
    module.verify()
    return machine.emit_assembly(module)
