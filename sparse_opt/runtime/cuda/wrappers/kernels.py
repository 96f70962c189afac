"""Modules and launches."""

from __future__ import annotations

from sparse_opt.runtime.cuda.calls import Call
from sparse_opt.runtime.cuda.wrappers.table import wrapper


@wrapper("mgpuModuleLoad", "mgpuModuleLoadJIT")
def _load(call: Call, image: int, size_or_level: int) -> int:
    return call.modules.load(call.device, image).handle


@wrapper("mgpuModuleUnload")
def _unload(call: Call, module: int) -> None:
    """It stays for the next launch, and goes with the program."""


@wrapper("mgpuModuleGetFunction")
def _find(call: Call, module: int, name: int) -> int:
    return call.modules.kernel(module, name).handle


@wrapper("mgpuLaunchKernel")
def _launch(
    call: Call,
    kernel: int,
    x: int,
    y: int,
    z: int,
    width: int,
    height: int,
    depth: int,
    shared: int,
    stream: int,
    parameters: int,
    extra: int,
    count: int,
) -> None:
    grid, block = (x, y, z), (width, height, depth)
    call.modules.kernels[kernel].launch(grid, block, shared, call.stream, parameters)


@wrapper("mgpuLaunchClusterKernel")
def _launch_clusters(
    call: Call,
    kernel: int,
    cluster_x: int,
    cluster_y: int,
    cluster_z: int,
    x: int,
    y: int,
    z: int,
    width: int,
    height: int,
    depth: int,
    shared: int,
    stream: int,
    parameters: int,
    extra: int,
) -> None:
    grid, block, cluster = (x, y, z), (width, height, depth), (cluster_x, cluster_y, cluster_z)
    call.modules.kernels[kernel].launch(grid, block, shared, call.stream, parameters, cluster)
