"""A parallel loop as a kernel for one block of threads, and the copies around its launch."""

from __future__ import annotations

from itertools import count

from sparse_opt.dialects import arith, builtin, gpu, scf
from sparse_opt.ir import UNIT, Op, SymbolTables, Value, end_of, start_of
from sparse_opt.rewrite import Rewriter
from sparse_opt.transforms.gpu.sparse_gpu_codegen.loops import Captures
from sparse_opt.transforms.gpu.sparse_gpu_codegen.transfers import Chain, Uploads

_MODULE = "sparse_kernels"


def launch(b: Rewriter, loop: scf.ParallelOp, captures: Captures, threads: int) -> None:
    uploads = Uploads(b)
    copies = {buffer: uploads.add(buffer) for buffer in captures.buffers}
    arguments = [*captures.scalars, *copies.values()]
    home = _kernel_module(b, loop)
    with b.at(start_of(home.body.entry)):
        name = _unused(home, "kernel0", "kernel")
        kernel = gpu.function(b, name, [value.type for value in arguments])
    with b.at(end_of(kernel.body.entry)):
        _fill_kernel(b, kernel, loop, captures)
    uploads.wait()
    one, size = arith.index_constants(b, (1, threads))
    call = gpu.launch_func(b, kernel, [one] * 3, [size, one, one], arguments, after=[])
    chain = Chain(b, call.async_token)
    for buffer in captures.written:
        chain.copy(buffer, copies[buffer])
        chain.free(copies.pop(buffer))
    tokens = [chain.token]
    for copy in copies.values():
        # A dealloc waits for the whole device, so it needs no token of the kernel.
        chain = Chain(b)
        chain.free(copy)
        tokens.append(chain.token)
    gpu.wait(b, tokens)


def _unused(table: Op, first: str, stem: str) -> str:
    taken = SymbolTables().of(table)
    names = (f"{stem}{n}" for n in count())
    return first if first not in taken else next(name for name in names if name not in taken)


def _kernel_module(b: Rewriter, loop: Op) -> gpu.ModuleOp:
    module = loop.enclosing(builtin.ModuleOp)
    assert module is not None
    module.attributes[gpu.CONTAINER_MODULE] = UNIT
    for op in module.children():
        if isinstance(op, gpu.ModuleOp):
            return op
    with b.at(start_of(module.body.entry)):
        return gpu.module(b, _unused(module, _MODULE, f"{_MODULE}_"))


def _fill_kernel(b: Rewriter, kernel: gpu.FuncOp, loop: scf.ParallelOp, captures: Captures) -> None:
    """Each thread takes every n-th iteration."""
    inside: dict[Value, Value] = {}
    for constant in captures.constants:
        assert constant.op is not None
        b.clone(constant.op, inside)
    inside.update(zip([*captures.scalars, *captures.buffers], kernel.arguments, strict=True))
    inside.update({name: inside[buffer] for name, buffer in captures.synonyms.items()})
    block, width, thread, blocks = (
        ask(b) for ask in (gpu.block_id, gpu.block_dim, gpu.thread_id, gpu.grid_dim)
    )
    first = arith.addi(b, arith.muli(b, block, width), thread)
    step = arith.muli(b, width, blocks)
    with scf.for_(b, first, inside[loop.upper_bound[0]], step) as strided:
        body = loop.body
        inside[body.arguments[0]] = strided.index
        for op in list(body)[:-1]:
            b.clone(op, inside)
    gpu.return_(b)
