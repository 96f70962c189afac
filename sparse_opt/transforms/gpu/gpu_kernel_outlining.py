"""The gpu-kernel-outlining pass."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from sparse_opt.dialects import builtin, gpu
from sparse_opt.ir import (
    UNIT,
    Attribute,
    Builder,
    DenseArrayAttr,
    InsertionPoint,
    Malformed,
    Op,
    SymbolRefAttr,
    SymbolTables,
    Value,
    after,
    before,
    end_of,
    i32_array,
)
from sparse_opt.ir.attributes import wrap_signed
from sparse_opt.ir.symbols import symbol_name, symbol_references
from sparse_opt.ir.traits import SYMBOL, SYMBOL_TABLE
from sparse_opt.passes import Pass, option
from sparse_opt.rewrite import Rewriter
from sparse_opt.syntax.lexer import Lexer
from sparse_opt.transforms.gpu._captures import captured_values

_LAYOUT = "dlti.dl_spec"


@dataclass(frozen=True)
class GpuKernelOutlining(Pass, anchor="builtin.module", title="GpuKernelOutliningPass"):
    """Move the body of each launch to a kernel in a gpu.module, with copies of what it names."""

    data_layout_str: str = option("", "A #dlti.dl_spec to put on each module of kernels.")

    def run(self, op: Op) -> None:
        layout = self._layout(op)
        for module in op.find_all(builtin.ModuleOp):
            _Outliner(module, layout).run()

    def _layout(self, op: Op) -> Attribute | None:
        text = self.data_layout_str.strip()
        if not text:
            return None
        try:
            layout: Attribute = Lexer(text, allow_unregistered=False).parse(
                "ATTRIBUTE", 0, len(text)
            )
        except Malformed as fault:
            raise op.error(f"cannot take the data-layout-str '{text}': {fault.message}") from None
        if getattr(layout, "name", None) != _LAYOUT:
            raise op.error(f"needs a #{_LAYOUT}<...> for its data-layout-str, not {layout}")
        return layout


class _Outliner:
    def __init__(self, module: builtin.ModuleOp, layout: Attribute | None) -> None:
        self._module = module
        self._layout = layout
        self._tables = SymbolTables()
        self._symbols = self._tables.of(module)
        self._suffixes = count()

    def run(self) -> None:
        for holder in self._module.children():
            point = after(holder)
            for launch in holder.find_all(gpu.LaunchOp, post_order=True):
                if _symbol_around(launch) and launch.enclosing(builtin.ModuleOp) is self._module:
                    self._outline(launch, point)
                    self._module.attributes[gpu.CONTAINER_MODULE] = UNIT

    def _outline(self, launch: gpu.LaunchOp, point: InsertionPoint) -> None:
        name = launch.function.name if launch.function else f"{_symbol_around(launch)}_kernel"
        b = Rewriter(point, launch.loc)
        home = self._home(b, launch.module, name)
        b.point = end_of(home.body.entry)
        members = self._tables.of(home)
        named = self._named_by(launch, members).items()
        copies = {key: op for key, op in named if not isinstance(op, gpu.ModuleOp)}
        name = _unused(name, members | copies, count())
        captured = captured_values(launch)
        kernel = members[name] = _kernel_from(b, launch, name, captured)
        # Device code cannot name the host's functions and globals, so it gets its own.
        for key, original in self._named_by(kernel, members).items():
            members[key] = home.body.entry.insert(original.clone())
        b.point, b.loc = before(launch), launch.loc
        call = b.create(
            gpu.LaunchFuncOp,
            launch.async_dependencies,
            *launch.grid_size,
            *launch.block_size,
            *(launch.cluster_size or (None, None, None)),
            launch.dynamic_shared_memory_size,
            captured,
            results=launch.result_types,
            attributes={"kernel": kernel.nested_symbol},
        )
        b.replace(launch, call)

    def _home(self, b: Builder, wanted: SymbolRefAttr | None, kernel_name: str) -> gpu.ModuleOp:
        """The module that the launch names, if that exists, or a new one."""
        home = self._symbols.get(wanted.name) if wanted else None
        if not isinstance(home, gpu.ModuleOp):
            name = _unused(wanted.name if wanted else kernel_name, self._symbols, self._suffixes)
            home = self._symbols[name] = gpu.module(b, name)
        if self._layout:
            home.attributes[_LAYOUT] = self._layout
        return home

    def _named_by(self, root: Op, members: dict[str, Op]) -> dict[str, Op]:
        """The host's symbols that `root` reaches, and that are not among `members`."""
        found, pending = dict[str, Op](), [root]
        while pending:
            for name in _named_symbols(pending.pop()):
                if name not in members and name not in found and name in self._symbols:
                    found[name] = self._symbols[name]
                    pending.append(found[name])
        return found


def _symbol_around(launch: Op) -> str | None:
    """The name of the launch's function; None if it stands in none."""
    holder = next((op for op in launch.ancestors() if SYMBOL in op.traits), None)
    return symbol_name(holder) if holder and SYMBOL_TABLE not in holder.traits else None


def _unused(stem: str, taken: dict[str, Op], suffixes: Iterator[int]) -> str:
    name = stem
    while name in taken:
        name = f"{stem}_{next(suffixes)}"
    return name


def _named_symbols(root: Op) -> Iterator[str]:
    """In mlir-opt's order: a region's own ops, and then the regions in them from last to first."""
    groups = [[root]]
    while groups:
        for op in groups.pop():
            if not isinstance(op, gpu.LaunchFuncOp):
                yield from ((ref.nested or (ref.name,))[-1] for ref in symbol_references(op))
            if SYMBOL_TABLE not in op.traits:
                groups += ([o for block in region.blocks for o in block] for region in op.regions)


def _constant_sizes(sizes: Sequence[Value]) -> DenseArrayAttr | None:
    known = [n for size in sizes if (n := size.constant_int) is not None and 0 <= n < 1 << 32]
    return i32_array(wrap_signed(n, 32) for n in known) if len(known) == 3 else None


def _kernel_from(
    b: Rewriter, launch: gpu.LaunchOp, name: str, captured: Sequence[Value]
) -> gpu.FuncOp:
    """Takes the launch's body."""
    kernel = gpu.function(
        b,
        name,
        [value.type for value in captured],
        workgroup=[buffer.type for buffer in launch.workgroup_attributions],
        private=[buffer.type for buffer in launch.private_attributions],
    )
    kernel.known_block_size = _constant_sizes(launch.block_size)
    kernel.known_grid_size = _constant_sizes(launch.grid_size)
    inside = set(launch.body.walk())
    for value, argument in zip(captured, kernel.arguments, strict=True):
        value.replace_uses(argument, [user for user in value.users if user in inside])
    b.point = end_of(kernel.body.entry)
    arguments = [*_indices(b, launch), *kernel.workgroup_attributions, *kernel.private_attributions]
    b.merge_blocks(launch.body.entry, kernel.body.entry, arguments)
    b.inline_region(launch.body, kernel.body)
    for block in kernel.body.blocks:
        if isinstance(end := block.last, gpu.TerminatorOp):
            b.point, b.loc = before(end), end.loc
            b.replace(end, gpu.return_(b))
    return kernel


def _indices(b: Builder, launch: gpu.LaunchOp) -> list[Value]:
    """An op for each id and size that the launch's body takes."""
    kinds: list[type[gpu.AxisIndexOp]]
    kinds = [gpu.BlockIdOp, gpu.ThreadIdOp, gpu.GridDimOp, gpu.BlockDimOp]
    if launch.cluster_size:
        # mlir-opt always asks for the number of clusters, which is wrong if anything reads it.
        is_read = any(size.users for size in launch.cluster_dims)
        kinds += gpu.ClusterIdOp, gpu.ClusterDimBlocksOp if is_read else gpu.ClusterDimOp
    return [gpu.axis_index(b, kind, axis) for kind in kinds for axis in gpu.AXES]
