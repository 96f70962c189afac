"""What the ops that call have in common: operand bundles, and attributes in their types."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.func.signature import Signature
from sparse_opt.ir import (
    ArrayAttr,
    Attr,
    Attribute,
    DenseArrayAttr,
    DictionaryAttr,
    Op,
    OptionalAttr,
    StringAttr,
    Value,
    i32_array,
)
from sparse_opt.syntax import Printer, Reader, Tree

SHOWN_IN_CALLS = ("arg_attrs", "res_attrs", "op_bundle_sizes", "op_bundle_tags")


class HasMarkedArguments(Op):
    arg_attrs = OptionalAttr(ArrayAttr)
    res_attrs = OptionalAttr(ArrayAttr)


class HasBundles(Op):
    """Its last operands, `op_bundle_operands`, come in tagged lists."""

    op_bundle_sizes = Attr(DenseArrayAttr, default=i32_array(()))
    op_bundle_tags = OptionalAttr(ArrayAttr)

    @property
    def bundles(self) -> list[tuple[Attribute, list[Value]]]:
        rest, bundles = self._bundled, []
        for tag, size in zip(self.op_bundle_tags or (), self.op_bundle_sizes.values, strict=True):
            bundles.append((tag, rest[:size]))
            rest = rest[size:]
        return bundles

    @property
    def _bundled(self) -> list[Value]:
        return self.declared.operands[-1].values(self)

    def verify_signature(self) -> None:
        sizes, tags = self.op_bundle_sizes.values, list(self.op_bundle_tags or ())
        if len(tags) != len(sizes) or not all(isinstance(tag, StringAttr) for tag in tags):
            raise self.error("needs a string in 'op_bundle_tags' for each operand bundle")
        if min(sizes, default=0) < 0 or sum(sizes) != len(self._bundled):
            raise self.error("has 'op_bundle_sizes' that do not add up to its bundled operands")


def read_bundles(r: Reader, tree: Tree | None) -> tuple[list[Value], dict[str, Attribute]]:
    """From the grammar's `llvm_bundles`."""
    if not tree:
        return [], {}
    lists = [r.typed_values(values) for _, values in tree]
    return [value for values in lists for value in values], {
        "op_bundle_sizes": i32_array(map(len, lists)),
        "op_bundle_tags": ArrayAttr(tuple(StringAttr(tag) for tag, _ in tree)),
    }


def spell_bundles(p: Printer, op: HasBundles) -> str:
    spelled = [f"{tag}({p.typed_names(values) if values else ''})" for tag, values in op.bundles]
    return f" [{', '.join(spelled)}]" if spelled else ""


def read_call_types(tree: Tree) -> Signature:
    """From the grammar's `llvm_call_types`."""
    *inputs, results = tree
    return Signature([[(None, type, marks, None) for type, marks in inputs], results])


def spell_call_types(p: Printer, op: Op, arguments: Sequence[Value]) -> str:
    if "arg_attrs" not in op.attributes and "res_attrs" not in op.attributes:
        return p.functional_type(arguments, op.results)
    inputs = _marked(p, arguments, op.attributes.get("arg_attrs"))
    results = _marked(p, op.results, op.attributes.get("res_attrs"))
    is_bare = len(op.results) == 1 and results == p(op.results[0].type)
    return f"({inputs}) -> {results if is_bare else f'({results})'}"


def _marked(p: Printer, values: Sequence[Value], marks: Attribute | None) -> str:
    listed = dict(enumerate(marks)) if isinstance(marks, ArrayAttr) else {}
    return ", ".join(
        p(value.type) + (p.dictionary(m.mapping) if isinstance(m, DictionaryAttr) else "")
        for value, m in zip(values, map(listed.get, range(len(values))), strict=True)
    )
