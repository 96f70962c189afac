"""Why a kernel is left as it is, or cannot take a schedule."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple


class Reason(Enum):
    """Each value is the start of the explanation that users get."""

    NAMED_OP = "it is not a linalg.generic"
    MAP = "linalg.map has no loops to schedule"
    UNSCHEDULED = "its loops are not scheduled yet"
    MAPPED_OPERAND = "an operand still has a dimension-to-level map"
    BUFFERS = "it mixes sparse tensors with memrefs"
    SEVERAL_RESULTS = "it does not have exactly one result"
    SIDE_EFFECTS = "its body has side effects"
    SCALAR_OP = "its body may need the entries that are not stored"
    REDUCTION = "its reduction is not a sum, so the entries that are not stored count too"
    SEMIRING = "its body uses a semiring op in a way that has no loop form"
    SUBSCRIPT = "a sparse level has a subscript that is not one loop or a sum of two"
    LOOP_ORDER = "the loops do not visit an operand's levels in the order they are stored"
    STORAGE = "an operand's levels cannot be read together"
    UNORDERED = "it needs the coordinates of an unordered level in order"
    OUTPUT_NOT_EMPTY = "it adds entries to a sparse output that may have some already"
    OUTPUT_ORDER = "its loops do not produce the sparse output in the order it is stored"
    TOO_LARGE = "there are too many combinations of stored and absent operands"
    BLOCKS = "its loops cannot run over the blocks of all operands"
    CONFLICT = "its sparse operands need conflicting loop orders"
    ORDER_MATTERS = "its result depends on the order of its reduction loops"
    COPY = "an operand cannot be copied so"
    PARALLEL = "a loop cannot be parallel"
    MERGE = "a loop cannot merge so"
    ASSEMBLY = "its result cannot be assembled so"
    WORKSPACE = "it cannot use that workspace"
    SPLIT = "its work cannot be split so"


_FIRST_PASSES = {
    Reason.NAMED_OP: "run --linalg-generalize-named-ops and --sparse-reinterpret-map first",
    Reason.UNSCHEDULED: "run --sparse-reinterpret-map first, after --sparse-legalize if need be",
    Reason.MAPPED_OPERAND: "run --sparse-reinterpret-map first, after --sparse-legalize if need be",
    Reason.BUFFERS: "pass its memrefs through bufferization.to_tensor",
}

_ABOUT_PINS = (
    Reason.COPY,
    Reason.PARALLEL,
    Reason.MERGE,
    Reason.ASSEMBLY,
    Reason.WORKSPACE,
    Reason.SPLIT,
)


class Declined(NamedTuple):
    reason: Reason
    detail: str = ""
    tensor: int | None = None
    """The number of the operand at fault, if one is."""
    level: int | None = None
    site: int | None = None
    """That of the op of the body that is at fault, if one is."""
    loop: int | None = None

    @property
    def is_about_pins(self) -> bool:
        """Whether it is a choice that is at fault, which no other order would help."""
        return self.reason in _ABOUT_PINS

    @property
    def advice(self) -> str:
        return _FIRST_PASSES.get(self.reason, "run --sparse-legalize first")

    @property
    def why(self) -> str:
        place = [
            f"{name} {number}"
            for name, number in (("operand", self.tensor), ("level", self.level))
            if number is not None
        ]
        details = ", ".join([*place, *filter(None, [self.detail])])
        return f"{self.reason.value}{f' ({details})' if details else ''}"

    def __str__(self) -> str:
        return f"{self.why}; {self.advice}"


class DeclineError(Exception):
    """Ends an analysis early. `plan_kernel` turns it into its result."""

    def __init__(
        self,
        reason: Reason,
        detail: str = "",
        *,
        tensor: int | None = None,
        level: int | None = None,
        site: int | None = None,
    ) -> None:
        self.declined = Declined(reason, detail, tensor, level, site)
        super().__init__(str(self.declined))
