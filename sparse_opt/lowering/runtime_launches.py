"""Just before LLVM IR, a gpu.binary becomes a constant, and a launch calls of the runtime."""

from __future__ import annotations

from sparse_opt.dialects import gpu, llvm
from sparse_opt.dialects.llvm import ops
from sparse_opt.dialects.llvm.ops import linking
from sparse_opt.dialects.llvm.types import string_bytes
from sparse_opt.ir import (
    UNIT,
    ArrayAttr,
    Attribute,
    Builder,
    IntegerAttr,
    Op,
    Region,
    StringAttr,
    SymbolRefAttr,
    TypeAttr,
    Value,
    before,
    end_of,
    i8,
    i32,
    i64,
)
from sparse_opt.lowering.code import Code, Prologue
from sparse_opt.lowering.program import LoweringOptions, Program
from sparse_opt.lowering.rules.gpu.streams import null
from sparse_opt.lowering.types import WORD, UnlowerableError

_PRIORITY = IntegerAttr(123, i32)
"""Of the functions that load and unload modules, as mlir-translate has it."""


def call_runtime_for_launches(module: Op, *, loads_at_start: bool) -> None:
    """Unless a binary `loads_at_start`, each launch asks for it, of a runtime that remembers."""
    program = Program(module, LoweringOptions())
    binaries = {
        op.sym_name.value: _Binary(program, op)
        for op in module.children()
        if isinstance(op, gpu.BinaryOp)
    }
    if loads_at_start and binaries:
        _load_at_start(program, list(binaries.values()))
    prologues: dict[Op, Prologue] = {}
    for launch in module.find_all(gpu.LaunchFuncOp):
        function = launch.enclosing(ops.FuncOp)
        if function is None or launch.kernel.name not in binaries or not launch.kernel.nested:
            raise launch.error("has no form in LLVM IR; run --convert-to-llvm first")
        c = Code(program, (), launch.loc)
        c.point = before(launch)
        c.prologue = prologues.setdefault(function, Prologue(function.body.entry))
        try:
            _launch(c, launch, binaries[launch.kernel.name].handle(c))
        except UnlowerableError as fault:
            raise launch.error(str(fault)) from None
        launch.erase()
    for binary in binaries.values():
        binary.op.erase()
    program.add_support()


class _Binary:
    def __init__(self, program: Program, op: gpu.BinaryOp) -> None:
        self.op, self.name, self._object = op, op.sym_name.value, _selected(op)
        self.variable: SymbolRefAttr | None = None
        """Holds the handle, if that is loaded at the start."""
        code = StringAttr(self._object.code + "\0" * (self._object.format == "assembly"))
        self._size = len(string_bytes(code))
        attributes = {
            "sym_name": program.unused_name(f"{self.name}_binary"),
            "global_type": TypeAttr(llvm.ArrayType(self._size, i8)),
            "linkage": llvm.Linkage("internal"),
            "constant": UNIT,
            "alignment": IntegerAttr(WORD),
            "section": self._property("section"),
            "value": code,
        }
        self._image = program.add(ops.GlobalOp.create(attributes=attributes, loc=op.loc))

    def _property(self, key: str) -> Attribute | None:
        return self._object.properties.mapping.get(key) if self._object.properties else None

    def load(self, c: Code) -> Value:
        image = c.address_of(self._image)
        if self._object.format != "assembly":
            return c.call_library("mgpuModuleLoad", image, c.word(self._size), result=llvm.ptr)[0]
        given = self._property("O")
        level = c.number(given.value if isinstance(given, IntegerAttr) else 0, i32)
        return c.call_library("mgpuModuleLoadJIT", image, level, result=llvm.ptr)[0]

    def handle(self, c: Code) -> Value:
        return c.load(c.address_of(self.variable), llvm.ptr) if self.variable else self.load(c)


def _selected(op: gpu.BinaryOp) -> gpu.ObjectAttr:
    objects = [each for each in op.objects if isinstance(each, gpu.ObjectAttr)]
    wanted = op.offloading_handler.target
    if isinstance(wanted, IntegerAttr):
        objects = objects[wanted.value :]
    elif wanted:
        objects = [each for each in objects if each.target is wanted]
    if not objects:
        raise op.error(f"has no object for {wanted}")
    if objects[0].format == "offload":
        raise op.error("holds LLVM's bitcode, which no driver loads; compile it with format=isa")
    return objects[0]


def _load_at_start(program: Program, binaries: list[_Binary]) -> None:
    loc = binaries[0].op.loc
    load, unload = Code(program, (), loc), Code(program, (), loc)
    for binary in binaries:
        attributes = {
            "sym_name": program.unused_name(f"{binary.name}_module"),
            "global_type": TypeAttr(llvm.ptr),
            "linkage": llvm.Linkage("internal"),
            "value": llvm.ZeroAttr(),
        }
        binary.variable = program.add(ops.GlobalOp.create(attributes=attributes, loc=loc))
        load.do("store", binary.load(load), load.address_of(binary.variable))
        unload.call_library("mgpuModuleUnload", binary.handle(unload))
    for c, name, kind, key in (
        (load, "load_kernels", linking.GlobalCtorsOp, "ctors"),
        (unload, "unload_kernels", linking.GlobalDtorsOp, "dtors"),
    ):
        c.do("return")
        _add_hook(program, kind, key, _procedure(program, name, c.region))


def _procedure(program: Program, name: str, body: Region) -> SymbolRefAttr:
    attributes = {
        "sym_name": program.unused_name(name),
        "function_type": TypeAttr(llvm.FunctionType(llvm.void, ())),
        "linkage": llvm.Linkage("internal"),
    }
    return program.add(ops.FuncOp.create(attributes=attributes, regions=[body]))


def _add_hook(program: Program, kind: type[Op], key: str, function: SymbolRefAttr) -> None:
    """A module has one list of each kind."""
    hooks = next((op for op in program.module.children() if isinstance(op, kind)), None)
    hooks = hooks or Builder(end_of(program.module.regions[0].entry)).create(kind)
    for name, item in ((key, function), ("priorities", _PRIORITY), ("data", llvm.ZeroAttr())):
        listed = hooks.attributes.get(name)
        earlier = listed.items if isinstance(listed, ArrayAttr) else ()
        hooks.attributes[name] = ArrayAttr((*earlier, item))


def _launch(c: Code, op: gpu.LaunchFuncOp, module: Value) -> None:
    arguments = op.kernel_operands
    type = llvm.StructType(tuple(value.type for value in arguments))
    values, pointers = c.slot(type), c.slot(llvm.ptr, len(arguments))
    for number, value in enumerate(arguments):
        place = c.address(values, type, 0, number)
        c.do("store", value, place)
        c.do("store", place, c.address(pointers, llvm.ptr, number))
    name = c.address_of(c.program.string(op.kernel.nested[-1]))
    (kernel,) = c.call_library("mgpuModuleGetFunction", module, name, result=llvm.ptr)
    sizes = [c.resize(size, i64) for size in (*op.cluster_size, *op.grid_size, *op.block_size)]
    stream = op.async_object or null(c)
    rest = op.dynamic_shared_memory_size or c.number(0, i32), stream, pointers, null(c)
    if op.cluster_size:
        c.call_library("mgpuLaunchClusterKernel", kernel, *sizes, *rest)
    else:
        c.call_library("mgpuLaunchKernel", kernel, *sizes, *rest, c.word(len(arguments)))
    if op.async_object is None:
        c.call_library("mgpuStreamSynchronize", stream)
