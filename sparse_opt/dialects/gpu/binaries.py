"""Device code that is compiled already, and the targets that it is compiled for."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

from sparse_opt.ir import (
    ArrayAttr,
    Attr,
    Attribute,
    DialectAttribute,
    DictionaryAttr,
    IntegerAttr,
    Malformed,
    Op,
    Speller,
    StringAttr,
    Type,
)
from sparse_opt.ir.spelling import quote
from sparse_opt.ir.traits import SYMBOL
from sparse_opt.syntax import Directive, Printer, Tree, reads
from sparse_opt.syntax.dialect_symbols import read_keyword

OBJECT_FORMATS = ("offload", "assembly", "bin", "fatbin")


def read_parameters(tree: Tree | None, kinds: Mapping[str, type]) -> dict[str, Any]:
    """From the grammar's `gpu_parameters`: `a = 1, b = "text"`, in any order."""
    found: dict[str, Any] = {}
    for word, value in tree or ():
        key = read_keyword(word, list(kinds))
        if key in found:
            raise word.error(f"'{key}' is given twice")
        if not isinstance(value, kinds[key]):
            raise word.error(f"'{key}' must be of kind {kinds[key].__name__}, not {value}")
        found[key] = value
    return found


class TargetAttr(DialectAttribute):
    """A device and the options to compile for it. Its dialect declares a subclass."""

    defaults: ClassVar[Mapping[str, Attribute | type[Attribute]]]
    """Each parameter in the order of printing, with its default, or its kind if it has none."""

    given: DictionaryAttr = DictionaryAttr(())

    @classmethod
    def _canonical(cls, given: DictionaryAttr) -> tuple[Any, ...]:
        unusual = {key: value for key, value in given.entries if value is not cls.defaults[key]}
        return (DictionaryAttr.of(unusual),)

    def __getitem__(self, key: str) -> Any:
        """The attribute that a parameter holds, or None."""
        default = self.defaults[key]
        return self.given.mapping.get(key, default if isinstance(default, Attribute) else None)

    def check(self) -> None:
        """Raises `Malformed`."""
        if not 0 <= self["O"].value <= 3:
            raise Malformed(f"the optimization level 'O' must be 0 to 3, not {self['O'].value}")
        for key in ("triple", "chip"):
            if not self[key].value:
                raise Malformed(f"a target's '{key}' cannot be empty")
        for key, files in self.given.entries:
            if isinstance(files, ArrayAttr) and not all(isinstance(f, StringAttr) for f in files):
                raise Malformed(f"'{key}' must list the names of files, as strings")

    def check_device(self) -> None:
        """Like `check`, for a target that a module is yet to be compiled for."""

    def body(self, sp: Speller) -> str:
        given = self.given.mapping
        listed = ", ".join(f"{k} = {sp.short(given[k])}" for k in self.defaults if k in given)
        return listed and f"<{listed}>"


@reads(TargetAttr, '["<" [gpu_parameters] ">"]')
def _read_target(kind: type[TargetAttr], tree: Tree | None) -> TargetAttr:
    kinds = {key: d if isinstance(d, type) else type(d) for key, d in kind.defaults.items()}
    target = kind(DictionaryAttr.of(read_parameters(tree, kinds)))
    target.check()
    return target


class KernelMetadata(DialectAttribute, name="gpu.kernel_metadata"):
    kernel: str
    function_type: Type
    arg_attrs: ArrayAttr | None = None
    metadata: DictionaryAttr | None = None

    def body(self, sp: Speller) -> str:
        text = f"<{quote(self.kernel)}, {sp(self.function_type)}"
        for key, value in (("arg_attrs", self.arg_attrs), ("metadata", self.metadata)):
            text += "" if value is None else f", {key} = {sp(value)}"
        return text + ">"


@reads(KernelMetadata, "gpu_kernel_metadata")
def _read_kernel_metadata(kind: type[KernelMetadata], tree: Tree) -> KernelMetadata:
    name, type, parameters = tree
    given = read_parameters(parameters, {"arg_attrs": ArrayAttr, "metadata": DictionaryAttr})
    if not name:
        raise Malformed("a kernel's name cannot be empty")
    if not all(isinstance(entry, DictionaryAttr) for entry in given.get("arg_attrs", ())):
        raise Malformed("'arg_attrs' must list dictionaries")
    return kind(name, type, given.get("arg_attrs"), given.get("metadata"))


class KernelTable(DialectAttribute, name="gpu.kernel_table"):
    kernels: tuple[KernelMetadata, ...] = ()

    @classmethod
    def _canonical(cls, kernels: tuple[KernelMetadata, ...]) -> tuple[Any, ...]:
        return (tuple(sorted(kernels, key=lambda entry: entry.kernel)),)

    def body(self, sp: Speller) -> str:
        return f"<[{sp.join(self.kernels)}]>" if self.kernels else "<>"


@reads(KernelTable, "gpu_kernel_table")
def _read_kernel_table(kind: type[KernelTable], listed: Attribute | None) -> KernelTable:
    items = listed.items if isinstance(listed, ArrayAttr) else (listed,) if listed else ()
    kernels = tuple(item for item in items if isinstance(item, KernelMetadata))
    if len(kernels) < len(items):
        raise Malformed(f"expected a list of #gpu.kernel_metadata, but found {listed}")
    if len({entry.kernel for entry in kernels}) < len(kernels):
        raise Malformed("each kernel of a table needs a name of its own")
    return kind(kernels)


class ObjectAttr(DialectAttribute, name="gpu.object"):
    """Code for one target. `format` is one of `OBJECT_FORMATS`; PTX is "assembly"."""

    target: Attribute
    code: str
    format: str = "fatbin"
    properties: DictionaryAttr | None = None
    kernels: KernelTable | None = None

    def body(self, sp: Speller) -> str:
        parts = [sp(self.target)]
        if self.properties:
            parts.append(f"properties = {sp(self.properties)}")
        if self.kernels:
            parts.append(f"kernels = {self.kernels.body(sp)}")
        parts.append(f"{self.format} = " * (self.format != "fatbin") + quote(self.code))
        return f"<{', '.join(parts)}>"


@reads(ObjectAttr, "gpu_object")
def _read_object(kind: type[ObjectAttr], tree: Tree) -> ObjectAttr:
    target, *parts = tree
    if not isinstance(target, TargetAttr):
        raise Malformed(f"expected a target such as #nvvm.target, but found {target}")
    properties = parts.pop(0)[1] if parts[0][0] == "properties" else None
    kernels = None
    if parts and parts[0][0] in ("kernels", "table"):
        label, kernels = parts.pop(0)
        kernels = _read_kernel_table(KernelTable, kernels) if label == "kernels" else kernels
    if (
        [part[0] for part in parts] != ["object"]
        or not isinstance(properties, DictionaryAttr | None)
        or not isinstance(kernels, KernelTable | None)
    ):
        raise Malformed('expected <target, properties = {...}, kernels = <[...]>, format = "code">')
    _, format, code = parts[0]
    format = read_keyword(format, OBJECT_FORMATS) if format else "fatbin"
    return kind(target, code, format, properties, kernels)


class SelectObject(DialectAttribute, name="gpu.select_object"):
    """Which object of a binary to use: by position or by target, and otherwise the first."""

    target: Attribute | None = None

    def body(self, sp: Speller) -> str:
        return "" if self.target is None else f"<{sp(self.target)}>"


@reads(SelectObject, '["<" ATTRIBUTE ">"]')
def _read_select_object(kind: type[SelectObject], target: Attribute | None) -> SelectObject:
    is_position = isinstance(target, IntegerAttr) and target.value >= 0
    if not (is_position or isinstance(target, TargetAttr | None)):
        raise Malformed(f"an object is selected by its position or its target, not by {target}")
    return kind(target)


FIRST_OBJECT = SelectObject()


class Handler(Directive):
    rule = '["<" ATTRIBUTE ">"]'

    def write(self, p: Printer, handler: Attribute | None) -> str:
        return "" if handler in (None, FIRST_OBJECT) else f"<{p(handler)}>"


def list_of(kind: type[Attribute], description: str) -> tuple[str, Any]:
    """The `where` of an attribute field."""

    def accepts(listed: ArrayAttr) -> bool:
        return bool(listed.items) and all(isinstance(item, kind) for item in listed)

    return f"a list of one or more {description}", accepts


class BinaryOp(Op, name="gpu.binary", traits=[SYMBOL]):
    """Stands in place of a `gpu.module` of the same name, once that is compiled."""

    syntax = "$sym_name handler($offloading_handler) attr-dict $objects"
    directives = (Handler,)
    sym_name = Attr(StringAttr)
    offloading_handler = Attr(SelectObject, key="offloadingHandler", default=FIRST_OBJECT)
    objects = Attr(ArrayAttr, where=list_of(ObjectAttr, "#gpu.object"))
