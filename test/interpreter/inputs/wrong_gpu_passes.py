"""Passes that spoil a right program for a GPU, each in its own way."""

from dataclasses import dataclass

from sparse_opt.dialects import arith, gpu, memref
from sparse_opt.passes import Pass
from sparse_opt.rewrite import Rewriter


@dataclass(frozen=True)
class DropWaits(Pass):
    """Never let the host wait."""

    def run(self, op):
        for wait in op.find_all(gpu.WaitOp):
            if not wait.results:
                wait.erase()


@dataclass(frozen=True)
class DropBarriers(Pass):
    """Never let a thread wait."""

    def run(self, op):
        for barrier in op.find_all(gpu.BarrierOp):
            barrier.erase()


@dataclass(frozen=True)
class DropFirstCopy(Pass):
    """Leave device memory as it was allocated."""

    def run(self, op):
        copy = op.find_all(gpu.MemcpyOp)[0]
        Rewriter.before(copy).replace(copy, *copy.async_dependencies)


@dataclass(frozen=True)
class LaunchAtOnce(Pass):
    """Start each kernel on a stream of its own."""

    def run(self, op):
        for launch in op.find_all(gpu.LaunchLikeOp):
            fresh = Rewriter.before(launch).clone(op.find_all(gpu.WaitOp)[0])
            launch.set_operand(0, fresh.async_token)


@dataclass(frozen=True)
class SplitAtomics(Pass):
    """Load, add and store in place of an atomic sum."""

    def run(self, op):
        for atomic in op.find_all(memref.AtomicRMWOp):
            b, (value, buffer, *at) = Rewriter.before(atomic), atomic.operands
            old = memref.load(b, buffer, *at)
            memref.store(b, arith.addf(b, old, value), buffer, *at)
            b.replace(atomic, old)


@dataclass(frozen=True)
class CopyOnHost(Pass):
    """Let the host do the last copy itself."""

    def run(self, op):
        copy = op.find_all(gpu.MemcpyOp)[-1]
        b = Rewriter.before(copy)
        b.create(memref.CopyOp, copy.src, copy.dst)


@dataclass(frozen=True)
class PassHostMemory(Pass):
    """Give a kernel the function's argument in place of its copy."""

    def run(self, op):
        (launch,), copy = op.find_all(gpu.LaunchFuncOp), op.find_all(gpu.MemcpyOp)[0]
        launch.set_operand(launch.operands.index(copy.dst), copy.src)


@dataclass(frozen=True)
class FreeBeforeLaunch(Pass):
    """Free device memory before the last kernel."""

    def run(self, op):
        op.find_all(gpu.DeallocOp)[-1].move_before(op.find_all(gpu.LaunchLikeOp)[-1])


@dataclass(frozen=True)
class SyncInBranch(Pass):
    """Add a barrier where not all threads come."""

    def run(self, op):
        Rewriter.before(op.find_all(memref.StoreOp)[-1]).create(gpu.BarrierOp)


@dataclass(frozen=True)
class SquareBlocks(Pass):
    """Make each block as high as it is wide."""

    def run(self, op):
        for launch in op.find_all(gpu.LaunchLikeOp):
            launch.set_operand(len(launch.async_dependencies) + 4, launch.block_size_x)


@dataclass(frozen=True)
class DestroyEarly(Pass):
    """Destroy the matrix before its product."""

    def run(self, op):
        (product,), (destroy,) = op.find_all(gpu.SpMVOp), op.find_all(gpu.DestroySpMatOp)
        destroy.set_operand(0, product.operands[0])
        Rewriter.before(product).clone(destroy)
