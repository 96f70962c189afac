"""Names values and blocks as mlir-opt does."""

from __future__ import annotations

import re
from collections.abc import Sequence

from sparse_opt.ir import Block, Op, Region, Value
from sparse_opt.ir.locations import NameLocation
from sparse_opt.ir.per_class import PerClass

_UNFIT = re.compile(r"[^A-Za-z0-9$._-]")


_NAMES_ITS_RESULTS = PerClass(
    lambda kind: kind.result_names is not Op.result_names or bool(kind.declared.hinted)
)


class Names:
    """A region's own values are numbered before those of the regions inside it.

    In custom form sibling regions reuse numbers. In generic form all are distinct, and no op
    chooses names.
    """

    def __init__(
        self, root: Op, *, generic: bool, unique: bool = False, from_locations: bool = False
    ) -> None:
        """`unique` asks for distinct numbers anyway. `from_locations` takes `loc("x")` for %x."""
        self.values: dict[Value, str] = {}
        self.blocks: dict[Block, str] = {}
        self.result_groups: dict[Op, str] = {}
        """For ops with several results, the text before `=`."""
        self._generic = generic
        self._reuses_numbers = not (generic or unique)
        self._from_locations = from_locations
        self._next_value = self._next_argument = self._next_conflict = 0
        self._taken: set[str] = set()
        self._taken_here: list[str] = []
        self._name_results(root)
        self._name_regions(root.regions)

    def _name_regions(self, regions: Sequence[Region]) -> None:
        counters = self._next_value, self._next_argument, self._next_conflict
        for region in reversed(regions):
            if self._reuses_numbers:
                self._next_value, self._next_argument, self._next_conflict = counters
            taken = self._taken_here = []
            if nested := self._name_region(region):
                self._name_regions(nested)
            self._taken.difference_update(taken)

    def _name_region(self, region: Region) -> list[Region]:
        """Gives the regions directly inside."""
        values = self.values
        nested: list[Region] = []
        if not self._generic and region.parent and region.blocks:
            for argument, hint in region.parent.argument_names(region):
                values[argument] = self._unique(hint)
        for position, block in enumerate(region.blocks):
            self.blocks[block] = f"^bb{position}"
            for argument in block.arguments:
                if argument in values:
                    continue
                if self._from_locations and isinstance(argument.loc, NameLocation):
                    values[argument] = self._unique(argument.loc.name)
                    self._next_argument += position == 0
                elif position == 0:
                    values[argument] = self._unique(f"arg{self._next_argument}")
                    self._next_argument += 1
                else:
                    values[argument] = self._unique("")
            op = block.first
            while op is not None:
                results = op.results
                if len(results) == 1 and not (_NAMES_ITS_RESULTS[type(op)] or self._from_locations):
                    values[results[0]] = f"%{self._next_value}"
                    self._next_value += 1
                elif results:
                    self._name_results(op)
                if op.regions:
                    nested += op.regions
                op = op.next
        return nested

    def _name_results(self, op: Op) -> None:
        results = op.results
        hints = () if self._generic else op.result_names()
        if self._from_locations and results and isinstance(op.loc, NameLocation):
            hints = [(value, op.loc.name) for value, _ in hints or [(results[0], "")]]
        if len(results) == 1:
            self.values[results[0]] = self._unique(hints[0][1] if hints else "")
        elif results:
            if not hints:
                name = self._unique("")
                for result in results:
                    self.values[result] = f"{name}#{result.index}"
                self.result_groups[op] = f"{name}:{len(results)}"
                return
            starts = {value.index: self._unique(hint) for value, hint in hints}
            if 0 not in starts:
                starts[0] = self._unique("")
            bounds = sorted(starts)
            groups = []
            for start, end in zip(bounds, [*bounds[1:], len(results)], strict=True):
                name, single = starts[start], end - start == 1
                groups.append(name if single else f"{name}:{end - start}")
                for n, value in enumerate(results[start:end]):
                    self.values[value] = name if single else f"{name}#{n}"
            self.result_groups[op] = ", ".join(groups)

    def _unique(self, hint: str) -> str:
        if not hint:
            self._next_value += 1
            return f"%{self._next_value - 1}"
        name = hint = hint if hint.isidentifier() else _sanitized(hint)
        while name in self._taken:
            name = f"{hint}_{self._next_conflict}"
            self._next_conflict += 1
        self._taken.add(name)
        self._taken_here.append(name)
        return f"%{name}"


def _sanitized(hint: str) -> str:
    name = _UNFIT.sub(lambda char: "_" if char[0] == " " else f"{ord(char[0]):X}", hint)
    return f"_{name}" if name[0].isdigit() else name
