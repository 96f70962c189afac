"""Builds the body of an llvm.func, one instruction after another."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce

from sparse_opt.dialects import arith, llvm
from sparse_opt.dialects.llvm import ops
from sparse_opt.dialects.llvm.attributes import FLOAT_PREDICATES, INTEGER_PREDICATES
from sparse_opt.dialects.shaped.sizes import Mixed, known
from sparse_opt.ir import (
    Attribute,
    Attributes,
    Block,
    Builder,
    InsertionPoint,
    IntegerAttr,
    Location,
    Op,
    Region,
    SymbolRefAttr,
    Type,
    TypeAttr,
    Value,
    VectorType,
    bit_width,
    element_type,
    end_of,
    i1,
    i32,
    i32_array,
    with_element,
)
from sparse_opt.lowering.program import Program
from sparse_opt.lowering.types import llvm_type

_IN_BOUNDS = IntegerAttr(3, i32)


class Loop:
    """Assign to `following` what the next iteration is to carry."""

    def __init__(self, header: Block) -> None:
        self.index: Value = header.arguments[0]
        self.carried: list[Value] = [*header.arguments[1:]]
        """After the loop, these hold its results."""
        self.following = self.carried


class Prologue:
    """The constants and stack slots that gather at the start of a block."""

    def __init__(self, block: Block) -> None:
        self.block = block
        self.constants: dict[tuple[Attribute, Type], Value] = {}
        self.ops: list[Op] = []

    def add(self, op: Op) -> None:
        self.ops.append(self.block.insert(op, self.ops[-1].next if self.ops else self.block.first))


class Code(Builder):
    """Where an argument is `Mixed`, a number stands for an index. Arithmetic on numbers folds."""

    def __init__(self, program: Program, arguments: Sequence[Type], loc: Location) -> None:
        self.program = program
        self.region = Region(Block(arguments, loc))
        super().__init__(end_of(self.region.entry), loc)
        self.index = program.options.index_type
        self.prologue = Prologue(self.region.entry)
        self._hoists = True

    @classmethod
    def within(cls, program: Program, point: InsertionPoint, loc: Location) -> Code:
        """For adding instructions to a function that is lowered already. Constants go there too."""
        c = cls(program, (), loc)
        c.point, c._hoists = point, False
        return c

    def llvm_type(self, type: Type) -> Type:
        return llvm_type(type, self.index)

    def op(
        self, mnemonic: str, *operands: Value, type: Type | None = None, **named: Attribute | None
    ) -> Value:
        """`llvm.<mnemonic>`, whose result has the type of its first operand unless one is given."""
        kind = ops.named(mnemonic)
        return self.value(kind, operands, type=type or operands[0].type, attributes=named)

    def do(self, mnemonic: str, *operands: Value, **named: Attribute | None) -> None:
        """`llvm.<mnemonic>`, without a result."""
        self.create(ops.named(mnemonic), operands, attributes=named)

    # Constants and stack slots, which gather at the function's entry

    def _hoisted(self, op: Op) -> Value:
        if not self._hoists:
            return self.insert(op).results[0]
        self.prologue.add(op)
        return op.results[0]

    def constant(self, value: Attribute, type: Type) -> Value:
        constants = self.prologue.constants
        if (value, type) not in constants:
            op = ops.ConstantOp([], (type,), {"value": value}, loc=self.loc)
            constants[value, type] = self._hoisted(op)
        return constants[value, type]

    def number(self, value: float, type: Type) -> Value:
        """A scalar, or a vector with it in each lane."""
        return self.constant(arith.number_attr(value, type), type)

    def word(self, entry: Mixed) -> Value:
        if isinstance(entry, Value):
            return entry
        return self.constant(IntegerAttr(entry, self.index), self.index)

    def slot(
        self, type: Type, count: Mixed = 1, *, fresh: bool = False, alignment: int | None = None
    ) -> Value:
        """Stack memory. A loop gets the same each time round, unless it is `fresh` or dynamic."""
        attributes = {
            "elem_type": TypeAttr(type),
            "alignment": IntegerAttr(alignment) if alignment else None,
        }
        size = self.word(count)
        op = ops.AllocaOp.create(size, results=[llvm.ptr], attributes=attributes, loc=self.loc)
        return self.insert(op).res if fresh or isinstance(count, Value) else self._hoisted(op)

    def spill(self, value: Value, *, fresh: bool = False) -> Value:
        """A pointer to a copy of `value` on the stack."""
        address = self.slot(value.type, fresh=fresh)
        self.do("store", value, address)
        return address

    # Arithmetic

    def add(self, lhs: Mixed, rhs: Mixed) -> Mixed:
        a, b = known(lhs), known(rhs)
        if a is not None and b is not None:
            return a + b
        return rhs if a == 0 else lhs if b == 0 else self.op("add", self.word(lhs), self.word(rhs))

    def mul(self, lhs: Mixed, rhs: Mixed) -> Mixed:
        a, b = known(lhs), known(rhs)
        if a is not None and b is not None:
            return a * b
        if 0 in (a, b):
            return 0
        return rhs if a == 1 else lhs if b == 1 else self.op("mul", self.word(lhs), self.word(rhs))

    def product(self, factors: Iterable[Mixed]) -> Mixed:
        one: Mixed = 1
        return reduce(self.mul, factors, one)

    def compare(self, predicate: str, lhs: Value, rhs: Value | int) -> Value:
        return self._compare("icmp", INTEGER_PREDICATES.index(predicate), lhs, rhs)

    def compare_floats(self, predicate: str, lhs: Value, rhs: Value | float) -> Value:
        return self._compare("fcmp", FLOAT_PREDICATES.index(predicate), lhs, rhs)

    def _compare(self, mnemonic: str, predicate: int, lhs: Value, rhs: Value | float) -> Value:
        other = rhs if isinstance(rhs, Value) else self.number(rhs, lhs.type)
        type = with_element(lhs.type, i1)
        return self.op(mnemonic, lhs, other, type=type, predicate=IntegerAttr(predicate))

    def select(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        return self.op("select", condition, if_true, if_false, type=if_true.type)

    def convert(self, mnemonic: str, value: Value, element: Type) -> Value:
        """A cast of a scalar, or of each lane."""
        return self.op(mnemonic, value, type=with_element(value.type, element))

    def resize(self, value: Value, element: Type, widening: str = "sext") -> Value:
        """To an integer of any width, or with "fpext" to a float."""
        if element_type(value.type) is element:
            return value
        if bit_width(element) > bit_width(element_type(value.type)):
            return self.convert(widening, value, element)
        return self.convert("fptrunc" if widening == "fpext" else "trunc", value, element)

    # Aggregates and vectors

    def member(self, aggregate: Value, *position: int) -> Value:
        """With no position, the aggregate itself."""
        return llvm.extractvalue(self, aggregate, position) if position else aggregate

    def assemble(self, type: Type, members: Iterable[tuple[Sequence[int], Value]]) -> Value:
        """An aggregate from positions and values. A value at no position is the whole."""
        whole = None
        for position, value in members:
            if not position:
                return value
            whole = llvm.insertvalue(self, whole or llvm.poison(self, type), value, position)
        return whole or llvm.poison(self, type)

    def struct(self, *members: Value) -> Value:
        type = llvm.StructType(tuple(member.type for member in members))
        return self.assemble(type, (([n], member) for n, member in enumerate(members)))

    def lane(self, vector: Value, position: Mixed) -> Value:
        return self.op(
            "extractelement", vector, self.word(position), type=element_type(vector.type)
        )

    def with_lane(self, vector: Value, position: Mixed, value: Value) -> Value:
        return self.op("insertelement", vector, value, self.word(position))

    def from_lanes(self, lanes: Sequence[Value]) -> Value:
        vector = llvm.poison(self, VectorType((len(lanes),), lanes[0].type))
        for position, value in enumerate(lanes):
            vector = self.with_lane(vector, position, value)
        return vector

    def shuffle(self, first: Value, second: Value, picks: Sequence[int]) -> Value:
        type = first.typed(VectorType).replace(shape=(len(picks),))
        return self.op("shufflevector", first, second, type=type, mask=i32_array(picks))

    def splat(self, value: Value, like: VectorType) -> Value:
        """`value` in each lane of a vector with the shape of `like`."""
        nothing = llvm.poison(self, like.replace(element=value.type))
        return self.shuffle(self.with_lane(nothing, 0, value), nothing, [0] * like.shape[0])

    # Memory and calls

    def address(self, base: Value, element: Type, *indices: Mixed, inside: bool = False) -> Value:
        """`getelementptr`. `inside` promises that the result points into the same allocation."""
        if indices == (0,):
            return base
        raw = [n if isinstance(n, int) and not abs(n) >> 31 else ops.DYNAMIC_INDEX for n in indices]
        dynamic = [
            self.word(n) for n, r in zip(indices, raw, strict=True) if r == ops.DYNAMIC_INDEX
        ]
        return self.op(
            "getelementptr",
            base,
            *dynamic,
            type=with_element(dynamic[-1].type, llvm.ptr) if dynamic else llvm.ptr,
            elem_type=TypeAttr(element),
            rawConstantIndices=i32_array(raw),
            noWrapFlags=_IN_BOUNDS if inside else None,
        )

    def in_space(self, pointer: Value, type: Type) -> Value:
        return pointer if pointer.type is type else self.op("addrspacecast", pointer, type=type)

    def address_of(self, symbol: SymbolRefAttr) -> Value:
        return self.op("mlir.addressof", type=llvm.ptr, global_name=symbol)

    def load(self, address: Value, type: Type) -> Value:
        return self.op("load", address, type=type)

    def call(
        self,
        callee: SymbolRefAttr | Value,
        arguments: Sequence[Value],
        result: Type,
        attributes: Attributes | None = None,
    ) -> tuple[Value, ...]:
        results = () if result is llvm.void else (result,)
        if isinstance(callee, Value):
            arguments = [callee, *arguments]
        else:
            attributes = {"callee": callee, **(attributes or {})}
        return self.create(ops.CallOp, arguments, results=results, attributes=attributes).results

    def call_library(
        self, name: str, *arguments: Value, result: Type = llvm.void
    ) -> tuple[Value, ...]:
        type = llvm.FunctionType(result, tuple(value.type for value in arguments))
        return self.call(self.program.declare(name, type), arguments, result)

    # Control flow

    def new_block(self, types: Iterable[Type] = ()) -> Block:
        return Block(types, self.loc)

    def enter(self, block: Block) -> list[Value]:
        """Goes on in a new block, and gives its arguments."""
        self.point = end_of(self.region.insert(block))
        return [*block.arguments]

    def jump(self, target: Block, values: Sequence[Value] = ()) -> None:
        self.create(ops.BrOp, values, successors=[target])

    def branch(self, condition: Value, if_true: Block, if_false: Block) -> None:
        self.create(ops.CondBrOp, condition, successors=[if_true, if_false])

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        then, after = self.new_block(), self.new_block()
        self.branch(condition, then, after)
        self.enter(then)
        yield
        if not self.block.is_terminated:
            self.jump(after)
        self.enter(after)

    @contextmanager
    def loop(
        self,
        lower: Mixed,
        upper: Mixed,
        step: Mixed = 1,
        carry: Sequence[Value] = (),
        *,
        unsigned: bool = False,
    ) -> Iterator[Loop]:
        initial = [self.word(lower), *carry]
        header = self.new_block(value.type for value in initial)
        body, after = self.new_block(), self.new_block()
        self.jump(header, initial)
        self.enter(header)
        loop = Loop(header)
        self.branch(
            self.compare("ult" if unsigned else "slt", loop.index, self.word(upper)), body, after
        )
        self.enter(body)
        yield loop
        self.jump(header, [self.op("add", loop.index, self.word(step)), *loop.following])
        self.enter(after)
