"""What the patterns of one run share."""

from __future__ import annotations

from sparse_opt.formats import encoding_of, levels_of
from sparse_opt.ir import Op, Value
from sparse_opt.rewrite import ConversionRewriter, NoMatch
from sparse_opt.storage.descriptor import Descriptor
from sparse_opt.storage.helpers import Helpers
from sparse_opt.storage.ownership import borrowed_tensors
from sparse_opt.storage.runtime_calls import RuntimeCalls

PLAIN = NoMatch("it is about a plain tensor")


class Context:
    def __init__(self, root: Op, *, zeroed: bool, frees: bool) -> None:
        self.zeroed = zeroed
        self.frees = frees
        self.helpers = Helpers()
        self.runtime = RuntimeCalls()
        self.borrowed = borrowed_tensors(root)
        self.freed_workspaces: set[Value] = set()


def descriptor(b: ConversionRewriter, tensor: Value) -> Descriptor:
    return Descriptor(b, levels_of(tensor), b.converted(tensor))


def check_maps(root: Op) -> None:
    """The sizes of levels follow from those of dimensions only if the map has no symbols."""
    for op in root.walk():
        for encoding in map(encoding_of, op.result_types):
            if encoding and encoding.dim_to_lvl.symbol_count:
                raise op.error(
                    f"has a tensor whose map {encoding.map_text} has a symbol, which cannot be "
                    "lowered; use a map that only permutes and blocks dimensions"
                )
