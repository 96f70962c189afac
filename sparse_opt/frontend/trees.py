"""Nests of tuples, lists and dictionaries, as arguments, results and the states of loops."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple


class Branch(NamedTuple):
    kind: Any
    keys: tuple[Any, ...]
    children: tuple[Branch | None, ...]
    """None stands for a leaf."""


def is_branch(value: Any) -> bool:
    is_named_tuple = isinstance(value, tuple) and hasattr(value, "_make")
    return is_named_tuple or type(value) in (tuple, list, dict)


def flatten(value: Any, leaves: list[Any]) -> Branch | None:
    """Appends the leaves, and gives what holds them."""
    if not is_branch(value):
        leaves.append(value)
        return None
    keys, children = (tuple(value), value.values()) if type(value) is dict else ((), value)
    return Branch(type(value), keys, tuple([flatten(child, leaves) for child in children]))


def assemble(kind: Any, keys: Iterable[Any], children: Iterable[Any]) -> Any:
    if kind is dict:
        return dict(zip(keys, children, strict=True))
    return getattr(kind, "_make", kind)(children)


def unflatten(tree: Branch | None, leaves: Iterator[Any]) -> Any:
    if tree is None:
        return next(leaves)
    children = [next(leaves) if child is None else unflatten(child, leaves) for child in tree[2]]
    return assemble(tree.kind, tree.keys, children)


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    leaves: list[Any] = []
    return unflatten(flatten(value, leaves), map(function, leaves))
