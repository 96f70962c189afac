"""Gives maps, sets, encodings and locations the aliases that mlir-opt gives them."""

from __future__ import annotations

from collections import Counter

from sparse_opt.ir import Attribute, Speller, Type
from sparse_opt.ir.elements import DenseResourceAttr
from sparse_opt.ir.locations import LocationAttr
from sparse_opt.ir.spelling import Spelled


class AliasingSpeller(Speller):
    """Numbers aliases by first mention, as the text is written.

    mlir-opt numbers the ones that mention no other alias first. Where that makes a difference,
    `needs_second_pass` is set, and the text must be written again after `renumber`.
    """

    def __init__(self, *, use_aliases: bool) -> None:
        self.needs_second_pass = False
        self.resources: dict[str, None] = {}
        self._use_aliases = use_aliases
        self._texts: dict[Spelled, str] = {}
        self._names: dict[Spelled, str] = {}
        self._counts: Counter[str] = Counter()
        self._depths: dict[Spelled, int] = {}
        self._deepest_child = 0
        self._needed_early: set[Spelled] = set()
        self._trailing = False
        self._frozen = False
        self._may_defer = False
        self._distinct: dict[Attribute, int] = {}

    def distinct_number(self, attribute: Attribute, own: int) -> int:
        """They count in the order of the text, which starts with the aliases."""
        self.needs_second_pass = True
        return self._distinct.setdefault(attribute, len(self._distinct))

    def __call__(self, item: Spelled) -> str:
        text = self._texts.get(item)
        if text is None:
            text = self._first_mention(item)
        if item in self._depths:
            self._deepest_child = max(self._deepest_child, self._depths[item])
            if not self._trailing and item not in self._needed_early:
                self._need_early(item)
        return text

    def _first_mention(self, item: Spelled) -> str:
        if isinstance(item, DenseResourceAttr):
            self.resources[item.name] = None
        if self._frozen and item in self._names:
            return self._names[item]
        aliased = self._use_aliases and not self._frozen and item.alias_stem() is not None
        if aliased:
            self._assign_name(item)
        outer, self._deepest_child = self._deepest_child, 0
        body = item.spell(self)
        if not self._frozen and (aliased or self._deepest_child):
            self._depths[item] = self._deepest_child + 1
            self.needs_second_pass |= aliased and self._deepest_child > 0
        self._deepest_child = outer
        text = self._texts[item] = self._names.get(item, body)
        return text

    def _assign_name(self, item: Spelled) -> None:
        stem = ("!" if isinstance(item, Type) else "#") + str(item.alias_stem())
        self._names[item] = f"{stem}{self._counts[stem] or ''}"
        self._counts[stem] += 1

    def _need_early(self, item: Spelled) -> None:
        self._needed_early.add(item)
        if self._may_defer:
            item.spell(self)

    def trailing_location(self, location: LocationAttr) -> str:
        """The location after an op. Its alias may be defined after the module."""
        self._trailing = self._may_defer = True
        text = self(location)
        self._trailing = False
        return f"loc({text})" if text.startswith("#") else text

    def without_new_aliases(self, item: Spelled) -> str:
        """Uses only the aliases that the rest of the text gives rise to."""
        if self._frozen or not self._use_aliases or not _AliasFinder().finds_one(item):
            return self(item)
        self.needs_second_pass = True
        return ""

    def _in_order(self) -> list[Spelled]:
        return sorted(
            self._names,
            key=lambda x: (self._depths[x], not isinstance(x, Type), str(x.alias_stem())),
        )

    def renumber(self) -> None:
        order = self._in_order()
        self._texts, self._names, self._counts, self._distinct = {}, {}, Counter(), {}
        for item in order:
            self._assign_name(item)
        self._frozen = True

    def definitions(self, *, early: bool) -> str:
        """The lines that go before the module, or those that go after it."""
        chosen = [item for item in self._in_order() if (item in self._needed_early) == early]
        self._trailing = True
        lines = [f"{self._names[item]} = {item.spell(self)}\n" for item in chosen]
        self._trailing = False
        return "".join(lines)


class _AliasFinder(Speller):
    def __init__(self) -> None:
        self._found = False

    def __call__(self, item: Spelled) -> str:
        self._found = self._found or item.alias_stem() is not None
        return "" if self._found else item.spell(self)

    def finds_one(self, item: Spelled) -> bool:
        self(item)
        return self._found
