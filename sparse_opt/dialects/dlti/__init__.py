"""Of the dlti dialect, the data layout that a module may carry. No pass acts on it."""

from __future__ import annotations

from sparse_opt.ir import Attribute, DialectAttribute, Malformed, Speller, StringAttr, TypeAttr
from sparse_opt.syntax import Tree, reads


class LayoutEntry(DialectAttribute, name="dlti.dl_entry"):
    key: Attribute
    value: Attribute

    def body(self, sp: Speller) -> str:
        return f"<{sp(self.key)}, {sp(self.value)}>"


class Layout(DialectAttribute, name="dlti.dl_spec"):
    entries: tuple[LayoutEntry, ...]

    def body(self, sp: Speller) -> str:
        return f"<{', '.join(f'{sp(entry.key)} = {sp(entry.value)}' for entry in self.entries)}>"


@reads(LayoutEntry, '"<" ATTRIBUTE "," ATTRIBUTE ">"')
def _read_entry(kind: type[LayoutEntry], tree: Tree) -> LayoutEntry:
    key, value = tree
    if not (isinstance(key, TypeAttr) or (isinstance(key, StringAttr) and key.value)):
        raise Malformed(f"the key of a layout's entry must be a type or a name, not {key}")
    return kind(key, value)


@reads(Layout, '"<" [items] ">"\nitems: item ("," item)*\nitem: ATTRIBUTE ["=" ATTRIBUTE]')
def _read_layout(kind: type[Layout], items: Tree | None) -> Layout:
    entries: dict[Attribute, LayoutEntry] = {}
    for key, value in items or ():
        entry = key if value is None else _read_entry(LayoutEntry, (key, value))
        if not isinstance(entry, LayoutEntry):
            raise Malformed(f"expected 'key = value' or a #dlti.dl_entry, but found {entry}")
        if entry.key in entries:
            raise Malformed(f"the layout has two entries for {entry.key}")
        entries[entry.key] = entry
    return kind(tuple(entries.values()))
