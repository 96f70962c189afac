"""Keeps a tensor that is changed in place apart from the tensors that equal it before."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from sparse_opt.bufferize.options import AFTER_KERNELS, is_tensor
from sparse_opt.ir import Op

if TYPE_CHECKING:
    from sparse_opt.bufferize.sharing import Sharing

_LEADS_TO_WRITES = ("bufferization.to_buffer", "func.call")


class Pins:
    """`op in pins` if a tensor that it gives is later changed in place, or freed."""

    def __contains__(self, op: Op) -> bool:
        return _gives_tensor(op) and self._sharing.pins(op)

    def changes_an_operand(self, op: Op) -> bool:
        return any(is_tensor(v.type) and self._sharing.is_changed(v) for v in op.operands)

    @cached_property
    def _sharing(self) -> Sharing:
        from sparse_opt.bufferize.sharing import Sharing  # noqa: PLC0415 - start-up

        return Sharing()


@contextmanager
def restoring_copies(root: Op) -> Iterator[None]:
    """For patterns, which may fold a copy into its source though loops then overwrite it."""
    ops = root.walk()
    writers = [op for op in ops if op.name in _LEADS_TO_WRITES]
    makers = list(filter(_makes_tensor, ops)) if writers else []
    yield
    if any(op.erased for op in makers):
        pins = Pins()
        if wanted := {op for op in writers if not op.erased and pins.changes_an_operand(op)}:
            from sparse_opt.bufferize.copies import insert_copies  # noqa: PLC0415

            insert_copies(root, AFTER_KERNELS, wanted.__contains__)


def _makes_tensor(op: Op) -> bool:
    return _gives_tensor(op) and op.name != "bufferization.to_tensor"


def _gives_tensor(op: Op) -> bool:
    return any(is_tensor(result.type) for result in op.results)
