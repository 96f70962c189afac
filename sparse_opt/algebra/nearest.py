"""The legal schedule that is nearest to one that is not."""

from __future__ import annotations

from sparse_opt.algebra.choice import choose
from sparse_opt.algebra.completion import Policy
from sparse_opt.algebra.declined import Declined, Reason
from sparse_opt.algebra.kernel import Kernel
from sparse_opt.algebra.order_search import OrderSearch
from sparse_opt.algebra.schedule import Pins, Schedule, Split


def nearest_legal(kernel: Kernel, pins: Pins, policy: Policy) -> Pins:
    """`pins`, with a choice that works in the place of each that does not."""
    given, search = pins, OrderSearch(kernel, fears_long_dimensions=False)
    if pins.order is not None and search.obstacle(pins.order):
        pins = pins._replace(order=search.nearest(pins.order))
    while isinstance(found := choose(kernel, pins, policy), Declined):
        if (relaxed := _relaxed(pins, found)) == pins:
            return pins
        pins = relaxed
    if given.parallel and not pins.parallel:
        singly = (pins._replace(parallel=(loop,)) for loop in found.order)
        pins = next((p for p in singly if isinstance(choose(kernel, p, policy), Schedule)), pins)
        found = choose(kernel, pins, policy)
        assert isinstance(found, Schedule)
    merges = zip(given.merges or (), found.merges, strict=False)
    return pins._replace(
        copies=None if given.copies is None else found.copies,
        merges=tuple(pin and merge for pin, merge in merges) or None,
        assembly=given.assembly and found.assembly,
        workspace=given.workspace and found.workspace,
        split=given.split and found.split,
    )


def _relaxed(pins: Pins, declined: Declined) -> Pins:
    """Without the pin that is at fault."""
    if declined.reason is Reason.PARALLEL and pins.parallel:
        return pins._replace(parallel=tuple(n for n in pins.parallel if n != declined.loop))
    if declined.reason is Reason.MERGE and pins.merges:
        kept = (None if loop == declined.loop else pin for loop, pin in enumerate(pins.merges))
        return pins._replace(merges=tuple(kept))
    if declined.reason is Reason.ASSEMBLY:
        return pins._replace(assembly=None)
    if declined.reason is Reason.WORKSPACE:
        return pins._replace(workspace=None)
    if declined.reason is Reason.SPLIT:
        return pins._replace(split=Split.ROWS)
    return pins._replace(copies=None)
