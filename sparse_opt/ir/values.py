"""SSA values: the results of ops and the arguments of blocks."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeVar

from sparse_opt.ir.attributes import IntegerAttr
from sparse_opt.ir.locations import UNKNOWN, Location
from sparse_opt.ir.spelling import Attribute, Type
from sparse_opt.ir.traits import CONSTANT_LIKE

if TYPE_CHECKING:
    from sparse_opt.ir.blocks import Block
    from sparse_opt.ir.core import Op, OpT

TypeT = TypeVar("TypeT", bound=Type)

_MOST_OPERANDS_SEARCHED = 256


class Value:
    """The result of an op, or the argument of a block."""

    __slots__ = ("index", "op", "type", "users")

    def __init__(self, type: Type, op: Op | None = None, index: int = 0) -> None:
        self.type = type
        self.op = op
        """The op whose result this is; None for a block argument."""
        self.index = index
        self.users: dict[Op, int] = {}
        """How often each op uses the value, oldest user first."""

    @property
    def block(self) -> Block:
        """The block in which the value is defined."""
        assert self.op is not None
        return self.op.block

    @property
    def loc(self) -> Location:
        return self.op.loc if self.op else UNKNOWN

    def typed(self, kind: type[TypeT]) -> TypeT:
        """The type, which the caller knows to be a `kind`."""
        assert isinstance(self.type, kind), f"{self.type} is not a {kind.__name__}"
        return self.type

    def defined_by(self, kind: type[OpT]) -> OpT | None:
        return self.op if isinstance(self.op, kind) else None

    @property
    def constant(self) -> Attribute | None:
        op = self.op
        return op.attributes.get("value") if op and CONSTANT_LIKE in op.traits else None

    @property
    def constant_int(self) -> int | None:
        op = self.op
        if op is None or CONSTANT_LIKE not in op.traits:
            return None
        constant = op.attributes.get("value")
        return constant.value if isinstance(constant, IntegerAttr) else None

    @property
    def has_one_use(self) -> bool:
        return len(self.users) == 1 and next(iter(self.users.values())) == 1

    def uses(self) -> list[tuple[Op, int]]:
        """Each user with the position of the operand."""
        return [(op, n) for op in self.users for n, v in enumerate(op.operands) if v is self]

    def replace_uses(self, new: Value, users: Iterable[Op] | None = None) -> None:
        """Makes `users`, by default all, use `new` instead."""
        if new is self:
            return
        for user in list(self.users if users is None else users):
            count = self.users.pop(user, 0)
            if count:
                new.users[user] = new.users.get(user, 0) + count
                if count == 1 and len(user.operands) > _MOST_OPERANDS_SEARCHED:
                    user.swap_only_use(self, new)
                    continue
                position = -1
                for _ in range(count):
                    position = user.operands.index(self, position + 1)
                    user.operands[position] = new

    def _drop_user(self, op: Op) -> None:
        count = self.users[op]
        if count == 1:
            del self.users[op]
        else:
            self.users[op] = count - 1

    def __repr__(self) -> str:
        return f"<{self.op.name if self.op else 'argument'} #{self.index}: {self.type}>"


class BlockArgument(Value):
    __slots__ = ("location", "owner")

    def __init__(self, type: Type, owner: Block, index: int, location: Location) -> None:
        Value.__init__(self, type, None, index)
        self.owner = owner
        self.location = location

    @property
    def block(self) -> Block:
        return self.owner

    @property
    def loc(self) -> Location:
        return self.location
