"""The grammar's `function_signature`, for any op that declares a function."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.func.marks import verify_on_argument, verify_on_function, verify_on_result
from sparse_opt.ir import (
    ArrayAttr,
    Attribute,
    DictionaryAttr,
    FunctionType,
    Malformed,
    Op,
    Region,
    Type,
)
from sparse_opt.syntax import Dictionary, Printer, Reader, Tree


class Signature:
    """A signature as it was read."""

    def __init__(self, tree: Tree) -> None:
        self._parameters = tree[0] or []
        results = tree[1] or []
        self.inputs: tuple[Type, ...] = tuple(type for _, type, _, _ in self._parameters)
        self.results: tuple[Type, ...] = tuple(result[0] for result in results)
        self.attributes = {
            "arg_attrs": per_value([parameter[2] for parameter in self._parameters]),
            "res_attrs": per_value([result[1] if result[1:] else None for result in results]),
        }
        if len({name is None for name, _, _, _ in self._parameters}) > 1:
            raise Malformed("name either all of a function's arguments or none")

    def body(self, r: Reader, tree: Tree | None, more: Sequence[Tree] = ()) -> Region:
        """`more` are further arguments of the entry block, as `Reader.region` takes them."""
        named = [(name, type, loc) for name, type, _, loc in self._parameters if name]
        region = r.region(tree, [*named, *more])
        if tree is not None and not region.blocks:
            raise Malformed("a function's body cannot be empty; add a return, or drop the braces")
        return region


def per_value(dictionaries: Sequence[Dictionary]) -> Attribute | None:
    if not any(dictionaries):
        return None
    return ArrayAttr(tuple(DictionaryAttr.of(entries or {}) for entries in dictionaries))


def spell_signature(
    p: Printer, op: Op, inputs: Sequence[Type], results: Sequence[Type], *, variadic: bool = False
) -> str:
    """`(%a: i32 {attributes}) -> f32`, with names if the op has a body."""

    def attributes(key: str, position: int) -> str:
        listed = op.attributes.get(key)
        entries = listed.items[position] if isinstance(listed, ArrayAttr) else None
        if not isinstance(entries, DictionaryAttr) or not entries.entries:
            return ""
        # mlir-opt defines no alias for what stands on a named argument.
        named = body.blocks and key == "arg_attrs"
        return f" {p.without_new_aliases(entries) if named else p(entries)}"

    body = op.regions[0]
    parameters = []
    for n, type in enumerate(inputs):
        spelled, extra = p(type), attributes("arg_attrs", n)
        parameters.append(
            p.argument(body.entry.arguments[n], extra) if body.blocks else spelled + extra
        )
    text = f"({', '.join(parameters + ['...'] * variadic)})"
    if not results:
        return text
    listed = ", ".join(p(type) + attributes("res_attrs", n) for n, type in enumerate(results))
    bare = listed == p(results[0]) and not isinstance(results[0], FunctionType)
    return f"{text} -> {listed if bare else f'({listed})'}"


def verify_signature(op: Op, inputs: Sequence[Type], results: Sequence[Type]) -> None:
    verify_marks(op, inputs, results)
    body = op.regions[0]
    if body.blocks and body.entry.argument_types != list(inputs):
        raise op.error("has an entry block whose arguments differ from its signature")


def verify_marks(op: Op, inputs: Sequence[Type], results: Sequence[Type]) -> None:
    """The attributes on a function, its arguments and its results."""
    verify_on_function(op)
    for key, types, verify in (
        ("arg_attrs", inputs, verify_on_argument),
        ("res_attrs", results, verify_on_result),
    ):
        listed = op.attributes.get(key)
        if not isinstance(listed, ArrayAttr):
            continue
        if len(listed.items) != len(types):
            raise op.error(f"needs {len(types)} dictionaries in '{key}', not {len(listed.items)}")
        for position, entries in enumerate(listed):
            if not isinstance(entries, DictionaryAttr) or any(
                "." not in k for k in entries.mapping
            ):
                raise op.error(
                    "takes only attributes named 'dialect.name' on arguments and results"
                )
            for name, value in entries.entries:
                verify(op, position, types[position], name, value)
