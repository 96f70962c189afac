"""linalg.generic, which spells out its indexing maps, loops and body."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from sparse_opt.dialects.linalg.attributes import LIST_OF_MAPS, IteratorType
from sparse_opt.dialects.linalg.structured import StructuredOp
from sparse_opt.ir import AffineMap, ArrayAttr, Attr, OptionalAttr, StringAttr

_LIST_OF_ITERATORS = (
    'a list of "parallel" and "reduction"',
    lambda kinds: all(isinstance(kind, IteratorType) for kind in kinds),
)


class GenericOp(StructuredOp, name="linalg.generic"):
    maps = Attr(ArrayAttr, key="indexing_maps", where=LIST_OF_MAPS)
    iterators = Attr(ArrayAttr, key="iterator_types", where=_LIST_OF_ITERATORS)
    doc = OptionalAttr(StringAttr)
    library_call = OptionalAttr(StringAttr)

    @property
    def indexing_maps(self) -> tuple[AffineMap, ...]:
        return cast("tuple[AffineMap, ...]", self.maps.items)

    @indexing_maps.setter
    def indexing_maps(self, maps: Sequence[AffineMap]) -> None:
        self.maps = ArrayAttr(tuple(maps))

    @property
    def iterator_types(self) -> tuple[str, ...]:
        return tuple(kind.value for kind in cast("tuple[IteratorType, ...]", self.iterators.items))

    @iterator_types.setter
    def iterator_types(self, kinds: Sequence[str]) -> None:
        self.iterators = ArrayAttr(tuple(map(IteratorType, kinds)))
