"""What ops do to memory, and what follows for moving or dropping them."""

from __future__ import annotations

from enum import Enum
from typing import TYPE_CHECKING, NamedTuple

from sparse_opt.ir.per_class import PerClass
from sparse_opt.ir.traits import NO_EFFECTS, RECURSIVE_EFFECTS, SYMBOL, TERMINATOR

if TYPE_CHECKING:
    from sparse_opt.ir.core import Op
    from sparse_opt.ir.values import Value

GUARDED = "sparse_opt.guarded"
"""Marks an op that a check makes safe only where it stands, so that it stays in its loop."""


class EffectKind(Enum):
    READ = "read"
    WRITE = "write"
    ALLOCATE = "allocate"
    FREE = "free"


READ, WRITE, ALLOCATE, FREE = EffectKind


class Effect(NamedTuple):
    kind: EffectKind
    value: Value | None = None
    """What is affected; None for anything."""


def all_effects(op: Op) -> list[Effect] | None:
    """The effects of `op` and of the ops in it that count; None if any is unknown."""
    found: list[Effect] = []
    pending = [op]
    while pending:
        current = pending.pop()
        if NO_EFFECTS in current.traits:
            continue
        own = current.effects()
        if own is None:
            return None
        found += own
        if RECURSIVE_EFFECTS in current.traits:
            pending += current.children()
    return found


def is_effect_free(op: Op) -> bool:
    return NO_EFFECTS in op.traits or all_effects(op) == []


def _fixed_effects(kind: type[Op]) -> tuple[EffectKind, ...] | None:
    if NO_EFFECTS in kind.traits:
        return ()
    fields = kind.declared.with_effects
    overrides = sum("effects" in vars(base) for base in kind.__mro__) > 1
    if overrides or RECURSIVE_EFFECTS in kind.traits or any(f.arity != "one" for f in fields):
        return None
    return tuple(field.effect for field in fields if field.effect) or None


FIXED_EFFECTS = PerClass(_fixed_effects)
"""The kinds of effect that every op of a class has; None if they vary, or are unknown."""


def _are_removable(kind: type[Op]) -> bool | None:
    """None if that depends on the op."""
    if TERMINATOR in kind.traits or SYMBOL in kind.traits:
        return False
    effects = FIXED_EFFECTS[kind]
    if effects is None or ALLOCATE in effects:
        return None
    return all(effect is READ for effect in effects)


_REMOVABLE = PerClass(_are_removable)


def is_removable(op: Op) -> bool:
    """Whether `op` could be dropped if nothing used its results."""
    known = _REMOVABLE[type(op)]
    if known is not None:
        return known
    own = op.effects()
    if own is None:
        return False
    for kind, value in own:
        if kind is not READ and not (value and value.op is op and Effect(ALLOCATE, value) in own):
            return False
    # From the end and lazily: a loop is asked after each change in it, and stores tend to be last.
    for region in op.regions if RECURSIVE_EFFECTS in op.traits else ():
        for block in region.blocks:
            child = block.last
            while child is not None:
                if not (is_effect_free if TERMINATOR in child.traits else is_removable)(child):
                    return False
                child = child.previous
    return True


def is_trivially_dead(op: Op) -> bool:
    for result in op.results:
        if result.users:
            return False
    known = _REMOVABLE[type(op)]
    return is_removable(op) if known is None else known
