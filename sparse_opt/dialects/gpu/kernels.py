"""Modules and functions of device code."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import func
from sparse_opt.dialects.func.marks import THREE_SIZES
from sparse_opt.dialects.func.signature import verify_marks
from sparse_opt.dialects.gpu.attributes import PRIVATE, WORKGROUP, AddressSpace
from sparse_opt.dialects.gpu.binaries import SelectObject, TargetAttr, list_of
from sparse_opt.ir import (
    ArrayAttr,
    Attr,
    BlockArgument,
    Body,
    DenseArrayAttr,
    DictionaryAttr,
    Flag,
    IntegerAttr,
    Malformed,
    MemRefType,
    Op,
    Operands,
    OptionalAttr,
    StringAttr,
    SymbolRefAttr,
)
from sparse_opt.ir.constraints import FLOAT, INDEX, INTEGER
from sparse_opt.ir.diagnostics import plural
from sparse_opt.ir.effects import WRITE, Effect
from sparse_opt.ir.traits import (
    GRAPH_REGIONS,
    ISOLATED,
    NO_TERMINATOR,
    SYMBOL,
    SYMBOL_TABLE,
    has_parent,
)
from sparse_opt.syntax import Directive, Printer, Reader, Tree

CONTAINER_MODULE = "gpu.container_module"
"""The unit attribute of a module whose functions launch the kernels of gpu modules in it."""
ON_DEVICE = "sparse_opt.on_device"
"""On a module: its functions take and give device memory, and its gpu ops queue on one stream."""
KERNEL = "gpu.kernel"
"""The unit attribute of a function that the host can launch."""

_DICTIONARIES = ("a list of dictionaries", lambda a: all(isinstance(d, DictionaryAttr) for d in a))


class Targets(Directive):
    """A list. Read as any attribute, the body's brace would begin a dictionary."""

    rule = "gpu_targets"

    def read(self, r: Reader, targets: Tree) -> ArrayAttr:
        return ArrayAttr(tuple(targets))

    def write(self, p: Printer, targets: ArrayAttr) -> str:
        return p(targets)


class ModuleOp(
    Op, name="gpu.module", traits=[ISOLATED, SYMBOL, SYMBOL_TABLE, NO_TERMINATOR, GRAPH_REGIONS]
):
    syntax = (
        "$sym_name (`<` $offloading_handler^ `>`)? (targets($targets)^)?"
        " attr-dict-with-keyword $body"
    )
    directives = (Targets,)
    sym_name = Attr(StringAttr)
    targets = OptionalAttr(ArrayAttr, where=list_of(TargetAttr, "targets, such as #nvvm.target"))
    offloading_handler = OptionalAttr(SelectObject, key="offloadingHandler")
    body = Body()

    def verify(self) -> None:
        if self.body.entry.arguments:
            raise self.error("cannot have block arguments")
        for target in self.targets or ():
            assert isinstance(target, TargetAttr)
            try:
                target.check_device()
            except Malformed as fault:
                raise self.error(f"cannot have the target {target}: {fault.message}") from None


class AttributingOp(Op):
    """Its entry block has further arguments: buffers for each block, then for each thread."""

    workgroup_count = OptionalAttr(IntegerAttr, key="workgroup_attributions", inherent=False)

    @property
    def first_attribution(self) -> int:
        raise NotImplementedError

    @property
    def _first_private(self) -> int:
        return self.first_attribution + (self.workgroup_count.value if self.workgroup_count else 0)

    @property
    def workgroup_attributions(self) -> list[BlockArgument]:
        return self.regions[0].entry.arguments[self.first_attribution : self._first_private]

    @property
    def private_attributions(self) -> list[BlockArgument]:
        return self.regions[0].entry.arguments[self._first_private :]

    def verify_attributions(self) -> None:
        if not self.regions[0].blocks:
            raise self.error("needs a body")
        count = len(self.regions[0].entry.arguments)
        if not self.first_attribution <= self._first_private <= count:
            wanted = plural(max(self.first_attribution, self._first_private), "argument")
            raise self.error(f"needs at least {wanted} in its entry block, but has {count}")
        for space, buffers in (
            (WORKGROUP, self.workgroup_attributions),
            (PRIVATE, self.private_attributions),
        ):
            for type in [buffer.type for buffer in buffers]:
                if not isinstance(type, MemRefType):
                    raise self.error(f"takes memrefs in {space.value}(...), not {type}")
                if isinstance(type.memory_space, AddressSpace) and type.memory_space is not space:
                    raise self.error(f"takes memory of {space} in {space.value}(...), not {type}")


class FuncOp(
    func.FunctionLikeOp, AttributingOp, name="gpu.func", traits=[has_parent("gpu.module")]
):
    """A kernel, or a function that only device code calls."""

    sym_name = Attr(StringAttr, inherent=False)
    sym_visibility = OptionalAttr(StringAttr, inherent=False)
    is_kernel = Flag(key=KERNEL, inherent=False)
    workgroup_attrib_attrs = OptionalAttr(ArrayAttr, where=_DICTIONARIES)
    private_attrib_attrs = OptionalAttr(ArrayAttr, where=_DICTIONARIES)
    known_block_size = OptionalAttr(DenseArrayAttr, where=THREE_SIZES)
    known_grid_size = OptionalAttr(DenseArrayAttr, where=THREE_SIZES)
    known_cluster_size = OptionalAttr(DenseArrayAttr, where=THREE_SIZES)

    @property
    def first_attribution(self) -> int:
        return len(self.type.inputs)

    @property
    def arguments(self) -> list[BlockArgument]:
        """Those that a launch passes."""
        return self.body.entry.arguments[: self.first_attribution]

    @property
    def nested_symbol(self) -> SymbolRefAttr:
        """`@module::@kernel`, as a launch names it."""
        assert isinstance(self.parent_op, ModuleOp)
        return SymbolRefAttr(self.parent_op.sym_name.value, (self.sym_name.value,))

    def verify(self) -> None:
        if self.is_kernel and self.type.results:
            raise self.error(f"{self.symbol} is a kernel, so it cannot return anything")
        verify_marks(self, self.type.inputs, self.type.results)
        self.verify_attributions()
        if tuple(argument.type for argument in self.arguments) != self.type.inputs:
            raise self.error("has an entry block whose arguments differ from its signature")


class ReturnOp(func.ReturnLikeOp, name="gpu.return", traits=[has_parent("gpu.func")]):
    pass


class PrintfOp(Op, name="gpu.printf"):
    syntax = "$format attr-dict (`,` $arguments^ `:` type($arguments))?"
    format = Attr(StringAttr)
    arguments = Operands(INTEGER | INDEX | FLOAT)

    def effects(self) -> Sequence[Effect]:
        return [Effect(WRITE)]
