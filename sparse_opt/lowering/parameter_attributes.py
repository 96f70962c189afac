"""The attributes of arguments and results, such as `llvm.signext`, for a lowered signature."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.ir import (
    ArrayAttr,
    Attribute,
    DictionaryAttr,
    MemRefType,
    Op,
    Type,
    TypeAttr,
    UnrankedMemRefType,
)
from sparse_opt.lowering.types import Convention, llvm_type

_NONE = DictionaryAttr(())


def lowered_attributes(
    op: Op, convention: Convention, inputs: Sequence[Type], results: Sequence[Type]
) -> dict[str, Attribute | None]:
    """For a function or a call. A memref's go to its aligned pointer, if they are LLVM's."""
    arguments: list[DictionaryAttr] = []
    for type, given in zip(inputs, _given(op, "arg_attrs"), strict=False):
        parts = [_NONE] * len(convention.argument_types(type))
        if isinstance(type, MemRefType | UnrankedMemRefType):
            kept = tuple(entry for entry in given.entries if entry[0].startswith("llvm."))
            parts[0 if convention.bare_pointers else 1] = DictionaryAttr(kept)
        else:
            parts[0] = given
        arguments += parts
    return _listed(arguments, _given(op, "res_attrs") if len(results) == 1 else [])


def c_interface_attributes(op: Op, *, returns_by_pointer: bool) -> dict[str, Attribute | None]:
    if returns_by_pointer:
        return _listed([_NONE, *_given(op, "arg_attrs")], [])
    return _listed(_given(op, "arg_attrs"), _given(op, "res_attrs"))


def _given(op: Op, key: str) -> list[DictionaryAttr]:
    listed = op.attributes.get(key)
    items = listed.items if isinstance(listed, ArrayAttr) else ()
    return [_with_llvm_types(item) if isinstance(item, DictionaryAttr) else _NONE for item in items]


def _with_llvm_types(given: DictionaryAttr) -> DictionaryAttr:
    """As for `llvm.byval = index`."""
    lowered = {
        key: TypeAttr(llvm_type(value.value))
        for key, value in given.entries
        if key.startswith("llvm.") and isinstance(value, TypeAttr)
    }
    return DictionaryAttr.of({**given.mapping, **lowered})


def _listed(
    arguments: Sequence[DictionaryAttr], results: Sequence[DictionaryAttr]
) -> dict[str, Attribute | None]:
    return {
        key: ArrayAttr(tuple(items)) if any(item.entries for item in items) else None
        for key, items in (("arg_attrs", arguments), ("res_attrs", results))
    }
