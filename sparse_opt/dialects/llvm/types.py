"""The types of the llvm dialect."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from sparse_opt.ir import (
    DialectType,
    FloatType,
    IntegerType,
    Malformed,
    Speller,
    StringAttr,
    Type,
    VectorType,
    registry,
)
from sparse_opt.ir.constraints import Constraint, instance_of
from sparse_opt.ir.spelling import quote
from sparse_opt.syntax import Tree, reads


class LLVMType(DialectType):
    """Inside one of these, the others are spelled without `!llvm.`."""


def _inner(sp: Speller, type: Type) -> str:
    if isinstance(type, LLVMType):
        return type.name.removeprefix("llvm.") + type.body(sp)
    return sp(type)


def _listed(sp: Speller, types: Iterable[Type], *more: str) -> str:
    return f"({', '.join([*(_inner(sp, type) for type in types), *more])})"


class VoidType(LLVMType, name="llvm.void"):
    pass


class TokenType(LLVMType, name="llvm.token"):
    pass


class LabelType(LLVMType, name="llvm.label"):
    pass


class MetadataType(LLVMType, name="llvm.metadata"):
    pass


class AMXType(LLVMType, name="llvm.x86_amx"):
    pass


class DoubleDoubleType(DialectType, name="llvm.ppc_fp128"):
    pass


class TargetType(LLVMType, name="llvm.target"):
    """A type that only some back end knows."""

    kind: str
    parameters: tuple[Type | int, ...]

    def body(self, sp: Speller) -> str:
        spelled = (sp(item) if isinstance(item, Type) else str(item) for item in self.parameters)
        return f"<{', '.join([quote(self.kind), *spelled])}>"


class PointerType(LLVMType, name="llvm.ptr"):
    address_space: int = 0

    def body(self, sp: Speller) -> str:
        return f"<{self.address_space}>" if self.address_space else ""


class ArrayType(LLVMType, name="llvm.array"):
    count: int
    element: Type

    def body(self, sp: Speller) -> str:
        return f"<{self.count} x {_inner(sp, self.element)}>"


class StructType(LLVMType, name="llvm.struct"):
    members: tuple[Type, ...]
    packed: bool = False
    identifier: str | None = None
    opaque: bool = False

    def body(self, sp: Speller) -> str:
        name = "" if self.identifier is None else f"{quote(self.identifier)}, "
        members = "opaque" if self.opaque else _listed(sp, self.members)
        return f"<{name}{'packed ' * self.packed}{members}>"


class FunctionType(LLVMType, name="llvm.func"):
    result: Type
    inputs: tuple[Type, ...]
    variadic: bool = False

    @property
    def results(self) -> tuple[Type, ...]:
        return () if self.result is void else (self.result,)

    def body(self, sp: Speller) -> str:
        return f"<{_inner(sp, self.result)} {_listed(sp, self.inputs, *['...'] * self.variadic)}>"


void = VoidType()
ptr = PointerType()


def is_value_type(type: Type) -> bool:
    """Whether a value of LLVM IR can have this type."""
    if isinstance(type, VectorType):
        return type.rank == 1 and is_value_type(type.element)
    if isinstance(type, IntegerType):
        return not type.sign
    if isinstance(type, LLVMType):
        return not isinstance(type, VoidType | FunctionType)
    return isinstance(type, FloatType | DoubleDoubleType)


def member_type(aggregate: Type, position: Sequence[int]) -> Type | None:
    """The type at a position in nested structs and arrays; None if there is no such place."""
    for n in position:
        if isinstance(aggregate, ArrayType) and 0 <= n < aggregate.count:
            aggregate = aggregate.element
        elif isinstance(aggregate, StructType) and 0 <= n < len(aggregate.members):
            aggregate = aggregate.members[n]
        else:
            return None
    return aggregate


def scalar_count(type: Type) -> int:
    if isinstance(type, ArrayType):
        return type.count * scalar_count(type.element)
    if isinstance(type, StructType):
        return sum(map(scalar_count, type.members))
    return type.element_count if isinstance(type, VectorType) else 1


def string_bytes(string: StringAttr) -> bytes:
    return string.value.encode("utf-8", "surrogateescape")


VALUE = Constraint("a type that LLVM has", is_value_type)
POINTER = instance_of("a pointer", PointerType)
AGGREGATE = instance_of("an llvm struct or array", StructType, ArrayType)


def _read_inner(tree: Tree) -> Type:
    if isinstance(tree, Type):
        return tree
    form, body = tree
    return registry.TYPES[f"llvm.{body.text}"]() if form == "plain" else _READERS[form](None, body)


def _read_member(tree: Tree) -> Type:
    member = _read_inner(tree)
    if isinstance(member, VoidType | FunctionType):
        raise Malformed(f"{member} has no size, so it cannot be a member or an argument")
    return member


@reads(PointerType, "llvm_pointer")
def _read_pointer(_: object, tree: Tree) -> Type:
    return PointerType(tree[0] or 0)


@reads(ArrayType, "llvm_array")
def _read_array(_: object, tree: Tree) -> Type:
    shape, element = tree
    count = shape.text.rstrip().removesuffix("x").rstrip()
    if not count.isdigit():
        raise shape.error("expected one size, as in array<4 x i32>")
    return ArrayType(int(count), _read_member(element))


@reads(StructType, "llvm_struct")
def _read_struct(_: object, tree: Tree) -> Type:
    layout, identifier, *members = tree
    types = tuple(map(_read_member, members))
    return StructType(types, layout == "packed", identifier, layout == "opaque")


@reads(FunctionType, "llvm_function")
def _read_function(_: object, tree: Tree) -> Type:
    arity, result, *inputs = tree
    types = tuple(map(_read_member, inputs))
    return FunctionType(_read_inner(result), types, arity == "variadic")


@reads(TargetType, "llvm_target")
def _read_target(_: object, tree: Tree) -> Type:
    kind, *parameters = tree
    return TargetType(kind, tuple(n if isinstance(n, int) else _read_inner(n) for n in parameters))


_READERS = {
    "target": _read_target,
    "pointer": _read_pointer,
    "array": _read_array,
    "struct": _read_struct,
    "function": _read_function,
}
