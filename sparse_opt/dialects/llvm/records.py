"""Attributes that are a list of fields, as LLVM's metadata nodes are. `metadata` lists them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from sparse_opt.ir import (
    FALSE,
    ArrayAttr,
    Attribute,
    DialectAttribute,
    IntegerAttr,
    Malformed,
    Speller,
    StringAttr,
    Type,
    TypeAttr,
    registry,
    suggest,
)
from sparse_opt.ir.spelling import quote
from sparse_opt.syntax import Directive, Printer, Reader, Token, Tree, reads

_UNSET: dict[str, tuple[object, ...]] = {
    "number": (0,),
    "flag": (FALSE,),
    "word": ("None", "Default", "Zero"),
}
"""For some kinds of field, the values that mean the same as leaving it out."""
_SUBPROGRAM_FLAGS = (
    *("Virtual", "PureVirtual", "LocalToUnit", "Definition", "Optimized", "Pure", "Elemental"),
    *("Recursive", "MainSubprogram", "Deleted", "ObjCDirect"),
)


class Slot(NamedTuple):
    key: str
    kind: str
    """One of those that `_read` knows, or the mnemonic of a record, with `*` for several."""
    required: bool


class Record(DialectAttribute):
    slots: ClassVar[Sequence[Slot]]
    separator: ClassVar[str | None] = None
    """What stands between the fields, if they are written without their keys."""

    values: tuple[Any, ...]
    """For each slot; None where it is left out."""

    def body(self, sp: Speller) -> str:
        pairs = zip(self.slots, self.values, strict=True)
        given = [(slot.key, _spell(sp, slot.kind, v)) for slot, v in pairs if v is not None]
        if self.separator:
            return f"<{self.separator.join(text for _, text in given)}>"
        return f"<{', '.join(f'{key} = {text}' for key, text in given)}>" if given else ""

    @classmethod
    def read(cls, items: Sequence[Tree]) -> Record:
        """From the grammar's `llvm_item`s."""
        found = cls._by_position(items) if cls.separator else cls._by_key(items)
        values = []
        for key, kind, required in cls.slots:
            if required and key not in found:
                raise Malformed(f"#{cls.name} needs '{key}'")
            value = _read(kind, found[key]) if key in found else None
            values.append(None if not required and value in _UNSET.get(kind, ()) else value)
        return cls(tuple(values))

    @classmethod
    def _by_position(cls, items: Sequence[Tree]) -> dict[str, list[Tree]]:
        if any(form == "keyed" for form, *_ in items):
            raise Malformed(f"the fields of #{cls.name} have no keys")
        found: dict[str, list[Tree]] = {}
        for position, tree in enumerate(tree for _, *trees in items for tree in trees):
            found.setdefault(cls.slots[min(position, len(cls.slots) - 1)].key, []).append(tree)
        return found

    @classmethod
    def _by_key(cls, items: Sequence[Tree]) -> dict[str, list[Tree]]:
        keys = [slot.key for slot in cls.slots]
        found: dict[str, list[Tree]] = {}
        for form, *trees in items:
            if form == "keyed":
                key = trees[0]
                if key.text not in keys:
                    raise key.error(f"#{cls.name} has no '{key.text}'{suggest(key.text, keys)}")
                if key.text in found:
                    raise key.error(f"'{key.text}' is given twice")
                found[key.text] = trees[1:]
            elif found:
                found[next(reversed(found))] += trees
            else:
                raise Malformed(f"#{cls.name} takes fields such as '{keys[0]} = ...'")
        return found


@reads(Record, "llvm_body")
def _read_body(kind: type[Record], tree: Tree) -> Record:
    return kind.read(tree[0][1:] if tree[0] else ())


def read_record(mnemonic: str, tree: Tree) -> Attribute:
    """Where only one kind of record can stand, its name may be left out."""
    kind = registry.find_attribute(f"llvm.{mnemonic}")
    assert kind is not None and issubclass(kind, Record)
    if isinstance(tree, list) and tree[0] == "record":
        return kind.read(tree[1:])
    if not isinstance(tree, kind):
        raise Malformed(f"expected a #{kind.name}")
    return tree


def spell_record(sp: Speller, record: Attribute) -> str:
    """By its alias, or else without its name."""
    assert isinstance(record, Record)
    return sp(record).removeprefix(f"#{record.name}") or "<>"


def _read(kind: str, trees: Sequence[Tree]) -> object:
    if kind == "list":
        return tuple(map(_attribute, trees))
    if kind.endswith("*"):
        return tuple(read_record(kind[:-1], tree) for tree in trees)
    tree, *more = trees
    if more:
        raise Malformed("this field takes one value, not a list")
    if kind in ("any", "flag"):
        return _attribute(tree)
    if kind in ("number", "count"):
        if not isinstance(tree, IntegerAttr):
            raise Malformed("expected an integer")
        return tree.value if kind == "number" else str(tree.value)
    if kind == "word":
        if not isinstance(tree, Token | str):
            raise Malformed("expected a keyword, such as DW_TAG_base_type")
        return tree.text if isinstance(tree, Token) else _quoted_flags(tree)
    if kind == "operations":
        return tuple(map(_operation, _members(tree, "array")))
    if kind == "members":
        return tuple(read_record("tbaa_member", member) for member in _members(tree, "braces"))
    return read_record(kind, tree)


def _quoted_flags(text: str) -> str:
    flags = text.split("|")
    if set(flags) <= set(_SUBPROGRAM_FLAGS):
        flags.sort(key=_SUBPROGRAM_FLAGS.index)
    return text if text.isalnum() else quote("|".join(flags))


def _members(tree: Tree, form: str) -> list[Tree]:
    if not isinstance(tree, list) or tree[0] != form:
        raise Malformed(f"expected a list in {'braces' if form == 'braces' else 'brackets'}")
    return tree[1:]


def _operation(tree: Tree) -> str:
    if isinstance(tree, Token):
        return tree.text
    name, arguments = _members(tree, "call")
    return f"{name.text}({', '.join(map(str, arguments))})"


def _attribute(tree: Tree) -> Attribute:
    if isinstance(tree, Attribute):
        return tree
    if isinstance(tree, Type):
        return TypeAttr(tree)
    if isinstance(tree, str):
        return StringAttr(tree)
    if isinstance(tree, list) and tree[0] == "array":
        return ArrayAttr(tuple(map(_attribute, tree[1:])))
    raise Malformed("expected an attribute", tree.offset if isinstance(tree, Token) else None)


def _spell(sp: Speller, kind: str, value: Any) -> str:
    if kind in ("any", "flag"):
        return sp(value)
    if kind == "list":
        return sp.join(value)
    if kind.endswith("*"):
        return ", ".join(spell_record(sp, record) for record in value)
    if kind == "operations":
        return f"[{', '.join(value)}]"
    if kind == "members":
        return "{" + ", ".join(spell_record(sp, member) for member in value) + "}"
    return spell_record(sp, value) if isinstance(value, Record) else str(value)


def record_directive(mnemonic: str) -> type[Directive]:
    """`record($a)` in an assembly format, for an attribute of that kind."""

    class Record(Directive):
        rule = "ATTRIBUTE | llvm_record"

        def read(self, r: Reader, tree: Tree) -> Attribute:
            return read_record(mnemonic, tree)

        def write(self, p: Printer, record: Attribute) -> str:
            is_expected = getattr(record, "name", "") == f"llvm.{mnemonic}"
            return spell_record(p, record) if is_expected else p(record)

    return Record
