"""Passes that are wrong on purpose, each in its own way."""

from dataclasses import dataclass

from sparse_opt.dialects import arith, func, linalg, memref, scf, sparse_tensor, vector
from sparse_opt.ir import before, end_of
from sparse_opt.passes import Pass, Pipeline
from sparse_opt.passes.registry import named_pass
from sparse_opt.rewrite import Rewriter


@dataclass(frozen=True)
class AddToSub(Pass, anchor="func.func"):
    """Subtract in place of adding."""

    def run(self, op):
        for add in op.find_all(arith.AddFOp):
            b = Rewriter.before(add)
            b.replace(add, arith.subf(b, *add.operands))


@dataclass(frozen=True)
class SkewProducts(Pass):
    """Make each product a millionth too large."""

    factor = 1.000001

    def run(self, op):
        for product in op.find_all(arith.MulFOp):
            b = Rewriter.before(product)
            factor = arith.number(b, self.factor, product.result.type)
            product.set_operand(0, arith.mulf(b, product.operands[0], factor))


@dataclass(frozen=True)
class RoundProducts(SkewProducts):
    """Change each product by no more than rounding would."""

    factor = 1 + 1e-14


@dataclass(frozen=True)
class RunOneMore(Pass):
    """Run the last loop once too often."""

    def run(self, op):
        loop = op.find_all(scf.ForOp)[-1]
        loop.set_operand(1, arith.addi(Rewriter.before(loop), loop.upper_bound, loop.step))


@dataclass(frozen=True)
class RunAtLeastOnce(Pass):
    """Assume that the last loop is never empty."""

    def run(self, op):
        loop = op.find_all(scf.ForOp)[-1]
        b = Rewriter.before(loop)
        once = arith.addi(b, loop.lower_bound, loop.step)
        loop.set_operand(1, arith.maxui(b, loop.upper_bound, once))


@dataclass(frozen=True)
class ParallelizeAll(Pass):
    """Make the first loop parallel, whatever it writes."""

    def run(self, op):
        loop = op.find_all(scf.ForOp)[0]
        b = Rewriter.before(loop)
        loop.body.terminator.erase()
        b.point = end_of(loop.body)
        b.create(scf.ReduceOp)
        b.point = before(loop)
        bounds = [[bound] for bound in loop.operands]
        b.create(scf.ParallelOp, *bounds, regions=[loop.region.take()])
        loop.erase()


@dataclass(frozen=True)
class ForgetFills(Pass):
    """Leave fresh memory as it is."""

    def run(self, op):
        for fill in op.find_all(linalg.FillOp):
            Rewriter.before(fill).replace(fill, list(fill.outputs)[: len(fill.results)])


@dataclass(frozen=True)
class FreeEarly(Pass):
    """Free a buffer before its first store."""

    def run(self, op):
        store = op.find_all(memref.StoreOp)[0]
        memref.dealloc(Rewriter.before(store), store.memref)


@dataclass(frozen=True)
class DropEffects(Pass):
    """Erase stores and prints, which have no results."""

    def run(self, op):
        for effect in [*op.find_all(memref.StoreOp), *op.find_all(vector.PrintOp)]:
            effect.erase()


@dataclass(frozen=True)
class DropCounts(Pass):
    """Forget to update how many values a tensor has."""

    def run(self, op):
        for setter in op.find_all(sparse_tensor.SetStorageSpecifierOp):
            if setter.specifier_kind is sparse_tensor.VAL_MEM_SIZE:
                Rewriter.before(setter).replace(setter, setter.specifier)


@dataclass(frozen=True)
class DropFunctions(Pass):
    """Erase every function."""

    def run(self, op):
        for function in op.find_all(func.FuncOp):
            function.erase()


@dataclass(frozen=True)
class WrongInside(Pipeline):
    """Hide a wrong pass between right ones."""

    def steps(self):
        return [named_pass("linalg-generalize-named-ops"), AddToSub(), named_pass("cse")]
