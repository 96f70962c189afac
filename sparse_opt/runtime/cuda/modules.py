"""Device code, loaded once for each program and card."""

from __future__ import annotations

import ctypes
from ctypes import byref, c_int, c_void_p
from typing import Any

from cuda.bindings import driver as cu

from sparse_opt.runtime.cuda import driver
from sparse_opt.runtime.cuda.devices import Device
from sparse_opt.runtime.cuda.driver import checked, device_error
from sparse_opt.runtime.cuda.libraries import DRIVER
from sparse_opt.runtime.cuda.resources import Resource
from sparse_opt.runtime.cuda.streams import Stream

_LOG_SIZE = 8192

Sizes = tuple[int, int, int]


class Module(Resource):
    """`image` is the address of PTX that ends in a zero byte, or of a binary."""

    def __init__(self, device: Device, image: int) -> None:
        super().__init__(device)
        handle, log = c_void_p(), ctypes.create_string_buffer(_LOG_SIZE)
        options = (c_int * 2)(
            cu.CUjit_option.CU_JIT_ERROR_LOG_BUFFER,
            cu.CUjit_option.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
        )
        values = (c_void_p * 2)(ctypes.addressof(log), _LOG_SIZE)
        step = DRIVER.cuModuleLoadDataEx, byref(handle), image, len(options), options, values
        # Its kernels may still be queued.
        if status := self._try(step, (DRIVER.cuCtxSynchronize,), (DRIVER.cuModuleUnload, handle)):
            problem = driver.failure(status, f"loading the kernels on {device}")
            if said := log.value.decode(errors="replace").strip():
                name = cu.CUresult(status).name
                problem = device_error(f"{device} refuses the kernels ({name}):\n{said}")
            raise problem
        self.handle = handle.value or 0


class Kernel:
    def __init__(self, module: Module, name: str) -> None:
        self.name = name
        self._module = module
        status, self._raw = cu.cuModuleGetFunction(module.handle, name.encode())
        if status:
            raise driver.failure(status, f"finding the kernel @{name}")
        self.handle = int(self._raw)
        self._shared_allowed = 0

    def launch(
        self,
        grid: Sizes,
        block: Sizes,
        shared: int,
        stream: Stream,
        parameters: int,
        cluster: Sizes | None = None,
    ) -> None:
        """`parameters` is the address of an array that has the address of each."""
        if 0 in grid or 0 in block:  # The driver would call it an error.
            return
        if shared > self._shared_allowed:
            self._allow_shared(shared)
        x, y, z = grid
        width, height, depth = block
        if (x | y | z | width | height | depth) >> 32 or (
            cluster and not 0 < min(cluster) <= max(cluster) < 2**32
        ):
            status = cu.CUresult.CUDA_ERROR_INVALID_VALUE
        elif cluster:
            configuration = _in_clusters(grid, block, shared, stream, cluster)
            (status,) = cu.cuLaunchKernelEx(configuration, self._raw, parameters, 0)
        else:
            (status,) = cu.cuLaunchKernel(
                self._raw, x, y, z, width, height, depth, shared, stream.raw, parameters, 0
            )
        if status:
            raise self._refusal(status, grid, block)

    def _allow_shared(self, size: int) -> None:
        limit = cu.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        if size > checked(cu.cuFuncGetAttribute, limit, self._raw):
            (status,) = cu.cuFuncSetAttribute(self._raw, limit, min(size, 2**31 - 1))
            if status:
                raise driver.failure(status, f"giving @{self.name} {size} bytes of shared memory")
        self._shared_allowed = size

    def _refusal(self, status: Any, grid: Sizes, block: Sizes) -> Exception:
        blocks, threads = ("x".join(map(str, sizes)) for sizes in (grid, block))
        subject = f"launching @{self.name} with {blocks} blocks of {threads} threads"
        return driver.failure(status, subject)


def _in_clusters(grid: Sizes, block: Sizes, shared: int, stream: Stream, cluster: Sizes) -> Any:
    attribute = cu.CUlaunchAttribute()
    attribute.id = cu.CUlaunchAttributeID.CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION
    sizes = attribute.value.clusterDim
    sizes.x, sizes.y, sizes.z = cluster
    configuration = cu.CUlaunchConfig()
    configuration.gridDimX, configuration.gridDimY, configuration.gridDimZ = grid
    configuration.blockDimX, configuration.blockDimY, configuration.blockDimZ = block
    configuration.sharedMemBytes = shared
    configuration.hStream = stream.raw
    configuration.attrs, configuration.numAttrs = [attribute], 1
    return configuration


class Modules:
    """Those of one compiled program, which keeps this for as long as its code is in memory.

    So an address stands for one image or name, and the modules are unloaded with the program.
    """

    def __init__(self) -> None:
        self._by_image: dict[tuple[Device, int], Module] = {}
        self._by_handle: dict[int, Module] = {}
        self._by_name: dict[tuple[int, int], Kernel] = {}
        self.kernels: dict[int, Kernel] = {}
        """By their handles."""

    def load(self, device: Device, image: int) -> Module:
        module = self._by_image.get((device, image))
        if module is None:
            module = self._by_image.setdefault((device, image), Module(device, image))
        self._by_handle[module.handle] = module
        return module

    def kernel(self, module: int, name: int) -> Kernel:
        """By the module's handle and the address of the name."""
        kernel = self._by_name.get((module, name))
        if kernel is None:
            kernel = Kernel(self._by_handle[module], ctypes.string_at(name).decode())
            self.kernels[kernel.handle] = self._by_name[module, name] = kernel
        return kernel
