"""What all functions of a module share while it is lowered."""

from __future__ import annotations

from typing import NamedTuple

from sparse_opt.dialects import func, llvm
from sparse_opt.dialects.llvm import ops
from sparse_opt.dialects.llvm.types import string_bytes
from sparse_opt.ir import (
    UNIT,
    FunctionType,
    IntegerType,
    Op,
    StringAttr,
    SymbolRefAttr,
    TypeAttr,
    i8,
    i64,
)
from sparse_opt.ir.symbols import symbol_name
from sparse_opt.lowering.own_names import is_defined, unused_name
from sparse_opt.lowering.types import ConflictError, Convention


class LoweringOptions(NamedTuple):
    reassociate_fp_reductions: bool = False
    narrow_masks: bool = True
    """Whether masks compare 32-bit lane numbers."""
    vector_alignment: bool = False
    """Whether vectors in memory are aligned as wholes, and not just as their elements."""
    index_type: IntegerType = i64
    bare_pointers: bool = False
    aligned_alloc: bool = False
    generic_allocator: bool = False
    """Whether the program brings its own functions for malloc, aligned_alloc and free."""
    bare_kernel_pointers: bool = False
    kernel_sizes: bool = False
    """Whether a launch passes the size of each memref after its bare pointer."""
    has_redux: bool = False
    """Whether the device has one instruction that reduces integers over a warp."""


def _gets_body(op: Op) -> bool:
    """A declaration with a C interface becomes a function that calls that."""
    return is_defined(op) or (isinstance(op, func.FuncOp) and func.C_INTERFACE in op.attributes)


class Program:
    def __init__(self, module: Op, options: LoweringOptions) -> None:
        self.options = options
        self.stand_ins: dict[str, str] = {}
        """For now, the names of the library functions whose own the program has taken."""
        self.module = module
        self.is_device_code = module.name == "gpu.module"
        self._support: list[Op] = []
        """The declarations and strings that the lowered code needs."""
        self._symbols = {name: op for op in module.children() if (name := symbol_name(op))}
        self._strings: dict[str, SymbolRefAttr] = {}

    def defines(self, name: str) -> bool:
        return name in self._symbols

    def lookup(self, name: str) -> Op | None:
        return self._symbols.get(name)

    def convention(self, function: Op | None = None) -> Convention:
        """`llvm.bareptr` asks for bare pointers for one function."""
        is_marked = function is not None and "llvm.bareptr" in function.attributes
        return Convention(self.options.index_type, self.options.bare_pointers or is_marked)

    def unused_name(self, name: str) -> StringAttr:
        return StringAttr(unused_name(name, self._symbols) if name in self._symbols else name)

    def add(self, op: ops.FuncOp | ops.GlobalOp) -> SymbolRefAttr:
        self._symbols[op.sym_name.value] = op
        self._support.append(op)
        return SymbolRefAttr(op.sym_name.value)

    def add_support(self) -> None:
        body = self.module.regions[0].entry
        first = body.first
        for op in self._support:
            body.insert(op, first)

    def declare(self, name: str, type: llvm.FunctionType) -> SymbolRefAttr:
        """A library function, which the module may have declared already."""
        known = self._symbols.get(name)
        if known is not None and _gets_body(known):
            return self.declare(self.stand_ins.setdefault(name, f"\0{name}"), type)
        if known is None:
            attributes = {"sym_name": StringAttr(name), "function_type": TypeAttr(type)}
            self.add(ops.FuncOp.create(attributes=attributes))
        else:
            declared = getattr(known, "type", None)
            if isinstance(declared, FunctionType):
                declared = self.convention(known).function_type(declared)
            if type is not declared:
                raise ConflictError(
                    f"needs the library function @{name}, of type {type}; "
                    "declare it with that type, or not at all"
                )
        return SymbolRefAttr(name)

    def string(self, text: str) -> SymbolRefAttr:
        """A constant global that holds `text` and a zero byte."""
        if text not in self._strings:
            value = StringAttr(text + "\0")
            attributes = {
                "sym_name": self.unused_name(f"string_{len(self._strings)}"),
                "global_type": TypeAttr(llvm.ArrayType(len(string_bytes(value)), i8)),
                "linkage": llvm.Linkage("private"),
                "constant": UNIT,
                "value": value,
            }
            self._strings[text] = self.add(ops.GlobalOp.create(attributes=attributes))
        return self._strings[text]
