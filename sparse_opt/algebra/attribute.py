"""A schedule as a plain dictionary attribute, which mlir-opt passes through.

{order = [0, 2, 1], copies = [{operand = 1, encoding = #CSR}], parallel = [0],
 merges = ["auto", "seek", "auto"], assembly = "append", workspace = "hashed",
 split = "entries", group = 8}

With `loops = ["i", "j", "k"]`, the other parts may give the loops by these names, and
`merges` may be `{j = "seek"}`.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import Enum
from typing import TypeVar

from sparse_opt.algebra.schedule import LARGEST_GROUP, Assembly, Copy, Merge, Pins, Split, Workspace
from sparse_opt.formats import Encoding
from sparse_opt.ir.attributes import UNIT, ArrayAttr, DictionaryAttr, IntegerAttr, StringAttr
from sparse_opt.ir.diagnostics import Malformed, plural, suggest
from sparse_opt.ir.spelling import Attribute

Choice = TypeVar("Choice", bound=Enum)

AUTO = "auto"
"""Stands for a choice that is left open."""


def as_attribute(pins: Pins) -> DictionaryAttr:
    parts = {key: part for key, part in pins._asdict().items() if part not in (None, False)}
    for key in ("order", "parallel") if pins.loops else ():
        if key in parts:
            parts[key] = tuple(map(pins.name, parts[key]))
    if pins.loops and pins.merges:
        parts["merges"] = {
            pins.name(loop): merge for loop, merge in enumerate(pins.merges) if merge
        }
    return DictionaryAttr.of({key: _spelled(part) for key, part in parts.items()})


def _spelled(part: object) -> Attribute:
    match part:
        case dict():
            return DictionaryAttr.of({key: _spelled(item) for key, item in part.items()})
        case Copy(operand, encoding):
            format = {"encoding": encoding} if encoding else {}
            return DictionaryAttr.of({"operand": IntegerAttr(operand), **format})
        case tuple():
            return ArrayAttr(tuple(map(_spelled, part)))
        case True:
            return UNIT
        case str():
            return StringAttr(part)
        case int():
            return IntegerAttr(part)
    return StringAttr(part.value if isinstance(part, Enum) else AUTO)


def as_pins(attribute: Attribute, loop_count: int) -> Pins:
    """Raises `Malformed`."""
    if not isinstance(attribute, DictionaryAttr):
        raise Malformed(f"it must be a dictionary, such as {{order = {[*range(loop_count)]}}}")
    parts = attribute.mapping
    for key in parts:
        if key not in Pins._fields:
            raise Malformed(f"it has no part '{key}'{_alternatives(key, Pins._fields)}")
    order, copies, parallel, merges, assembly, workspace, dense, split, group, loops = map(
        parts.get, Pins._fields
    )
    if dense not in (None, UNIT):
        raise Malformed("'dense_only' takes no value")
    names = None if loops is None else _names(loops, loop_count)
    known = names or range(loop_count)
    return Pins(
        None if order is None else _order(order, known),
        None if copies is None else tuple(map(_copy, _items("copies", copies))),
        None if parallel is None else tuple(sorted(_loops("parallel", parallel, known))),
        None if merges is None else _merges(merges, known),
        None if assembly is None else _choice("assembly", assembly, Assembly),
        None if workspace is None else _choice("workspace", workspace, Workspace),
        dense is not None,
        None if split is None else _choice("split", split, Split),
        None if group is None else _group(group),
        names,
    )


def _alternatives(word: str, known: Iterable[str]) -> str:
    return suggest(word, known) or f"; use one of {', '.join(known)}"


def _items(key: str, attribute: Attribute) -> tuple[Attribute, ...]:
    if not isinstance(attribute, ArrayAttr):
        raise Malformed(f"'{key}' must be a list in square brackets")
    return attribute.items


def _names(attribute: Attribute, count: int) -> tuple[str, ...]:
    items = _items("loops", attribute)
    names = tuple(dict.fromkeys(item.value for item in items if isinstance(item, StringAttr)))
    if not len(items) == len(names) == count:
        raise Malformed(f"'loops' needs a string of its own for each of {plural(count, 'loop')}")
    return names


def _loops(key: str, attribute: Attribute, known: Sequence[int | str]) -> list[int]:
    loops: list[int] = []
    for item in _items(key, attribute):
        given = item.value if isinstance(item, IntegerAttr | StringAttr) else str(item)
        among = range(len(known)) if isinstance(given, int) else known
        if given not in among:
            raise Malformed(f"'{key}' names {given!r}, but the loops are {[*known]}")
        if (loop := [*among].index(given)) in loops:
            raise Malformed(f"'{key}' names loop {known[loop]} twice")
        loops.append(loop)
    return loops


def _order(attribute: Attribute, known: Sequence[int | str]) -> tuple[int, ...]:
    loops = _loops("order", attribute, known)
    if missing := [loop for loop in range(len(known)) if loop not in loops]:
        whole = [known[loop] for loop in (*loops, *missing)]
        raise Malformed(f"'order' must name every loop, as {whole} does")
    return tuple(loops)


def _merges(attribute: Attribute, known: Sequence[int | str]) -> tuple[Merge | None, ...]:
    if isinstance(attribute, DictionaryAttr):
        keys = (IntegerAttr(int(k)) if k.isdecimal() else StringAttr(k) for k in attribute.mapping)
        loops = _loops("merges", ArrayAttr(tuple(keys)), known)
        given = dict(zip(loops, attribute.mapping.values(), strict=True))
        items = tuple(given.get(loop, StringAttr(AUTO)) for loop in range(len(known)))
    elif len(items := _items("merges", attribute)) != len(known):
        each = plural(len(known), "loop")
        raise Malformed(f"'merges' needs a word for each of {each}, which may be \"{AUTO}\"")
    return tuple(_choice("merge", item, Merge) for item in items)


def _choice(key: str, attribute: Attribute, kind: type[Choice]) -> Choice | None:
    choices = {choice.value: choice for choice in kind}
    word = attribute.value if isinstance(attribute, StringAttr) else str(attribute)
    if word != AUTO and word not in choices:
        raise Malformed(f"there is no {key} '{word}'{_alternatives(word, choices)}")
    return choices.get(word)


def _group(attribute: Attribute) -> int:
    threads = attribute.value if isinstance(attribute, IntegerAttr) else 0
    if not 0 < threads <= LARGEST_GROUP or threads.bit_count() != 1:
        raise Malformed(f"'group' must be a power of two from 1 to {LARGEST_GROUP}")
    return threads


def _copy(attribute: Attribute) -> Copy:
    parts = dict(attribute.mapping) if isinstance(attribute, DictionaryAttr) else {}
    operand, encoding = parts.pop("operand", None), parts.pop("encoding", None)
    if parts or not isinstance(operand, IntegerAttr) or not isinstance(encoding, Encoding | None):
        raise Malformed("a copy is written {operand = 1, encoding = #sparse_tensor.encoding<...>}")
    return Copy(operand.value, encoding)
