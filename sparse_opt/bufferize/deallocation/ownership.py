"""Gives each memref an `i1` that says whether its block owns it, and frees it there if so."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sparse_opt.bufferize.deallocation.liveness import MANUAL, Liveness, is_memref, memrefs_in
from sparse_opt.bufferize.flow import LOOPS, RUN_ONCE, WHILE
from sparse_opt.dialects import arith, bufferization, cf, func, memref, scf
from sparse_opt.ir import (
    ArrayAttr,
    Block,
    Builder,
    DictionaryAttr,
    MemRefType,
    Op,
    SymbolTables,
    TypeAttr,
    Value,
    after,
    before,
    i1,
    start_of,
)
from sparse_opt.ir.dominance import blocks_in_order
from sparse_opt.ir.effects import ALLOCATE, FREE, Effect
from sparse_opt.ir.traits import TERMINATOR

_PASSING_VALUES = (*LOOPS, *RUN_ONCE, WHILE)


def insert_deallocations(root: Op, *, private_functions_tell: bool) -> None:
    """With `private_functions_tell`, these return flags beside their memrefs, and clone none."""

    def tells(function: Op | None) -> bool:
        if not (private_functions_tell and isinstance(function, func.FuncOp)):
            return False
        visibility = function.sym_visibility
        return not function.is_declaration and bool(visibility and visibility.value == "private")

    symbols = SymbolTables()
    for function in root.find_all(func.FuncOp):
        if not function.is_declaration:
            _check(function)
            _Owners(function, symbols, tells).visit(function)
            if tells(function):
                _add_flag_results(function)


def _add_flag_results(function: func.FuncOp) -> None:
    type = function.type
    flags = [i1 for result in type.results if is_memref(Value(result))]
    function.function_type = TypeAttr(type.replace(results=(*type.results, *flags)))
    if function.res_attrs:
        function.res_attrs = ArrayAttr((*function.res_attrs, *[DictionaryAttr(())] * len(flags)))


def _check(function: Op) -> None:
    for op in function.walk():
        blocks = [block for region in op.regions for block in blocks_in_order(region)]
        places = {block: position for position, block in enumerate(blocks)}
        if any(places[to] <= places[block] for block in blocks for to in block.successors):
            raise op.error("has a loop made of branches; free buffers before --convert-scf-to-cf")
        if op is function or isinstance(op, func.CallOp | func.CallIndirectOp):
            continue
        passed = [*op.results, *(argument for block in blocks for argument in block.arguments)]
        if isinstance(op, bufferization.DeallocOp):
            raise op.error("is there already, so the buffers would be freed twice")
        if op.regions and memrefs_in(passed) and op.name not in _PASSING_VALUES:
            raise op.error("passes memrefs into or out of its regions in an unknown way")
        if len(op.successors) > 1 and not isinstance(op, cf.CondBranchOp):
            raise op.error("has several successors; only cf.cond_br may, where buffers are freed")
        if memrefs_in([*op.operands, *passed]) and TERMINATOR not in op.traits:
            _check_effects(op)


def _check_effects(op: Op) -> None:
    effects = op.effects()
    if effects is None:
        raise op.error("has unknown effects on its memrefs, so it may allocate or free them")
    if MANUAL not in op.attributes and any(effect.kind is FREE for effect in effects):
        raise op.error(f"frees a buffer already; remove it, or mark it and its allocation {MANUAL}")


def _is_same_flag(first: Value, second: Value | None) -> bool:
    if second is None or first is second:
        return first is second
    return first.constant is not None and first.constant is second.constant


class _Owners:
    def __init__(
        self, function: Op, symbols: SymbolTables, tells: Callable[[Op | None], bool]
    ) -> None:
        self._function = function
        self._symbols = symbols
        self._tells = tells
        self._liveness = Liveness(function)
        self._flags: dict[tuple[Value, Block], Value | None] = {}
        """Whether a block owns a memref; None where no one value says so."""
        self._held: dict[Block, list[Value]] = {}
        """What each block is to free, unless it passes it on."""

    def visit(self, parent: Op) -> None:
        for region in parent.regions:
            for block in blocks_in_order(region):
                for op in block:
                    self.visit(op)
                self._enter(block)
                for op in list(block):
                    self._process(op)

    def _hold(self, value: Value, flag: Value | None, block: Block) -> None:
        self._flags[value, block] = flag
        self._held[block].append(value)

    def _enter(self, block: Block) -> None:
        b, self._held[block] = Builder(start_of(block)), []
        for value in self._liveness.entering(block):
            b.loc = value.loc
            if value.block.parent is block.parent:
                self._hold(value, self._flags.get((value, value.block)), block)
            else:
                self._flags[value, block] = arith.bool_constant(b, False)
        is_entry = block is self._function.regions[0].entry
        for argument in memrefs_in(block.arguments):
            b.loc = argument.loc
            flag = arith.bool_constant(b, False) if is_entry else block.add_argument(i1, b.loc)
            self._hold(argument, flag, block)

    def _process(self, op: Op) -> None:
        b = Builder(before(op), op.loc)
        if isinstance(op, cf.CondBranchOp):
            self._leave_two_ways(b, op)
        elif op.successors:
            self._leave(b, op, 0, self._holdings(b))
        elif TERMINATOR in op.traits:
            self._yield(b, op)
        elif op.name in (*_PASSING_VALUES, "scf.forall", "scf.parallel"):
            self._lend(op)
        elif isinstance(op, func.CallOp | func.CallIndirectOp):
            self._receive_from_call(b, op)
        else:
            self._mind_effects(b, op)
        for result in memrefs_in(op.results):
            if (result, op.block) not in self._flags:
                self._flags[result, op.block] = self._inherited_flag(op)

    def _inherited_flag(self, op: Op) -> Value | None:
        """An op that allocates nothing may give any of its operands."""
        keys = [(value, value.block) for value in memrefs_in(op.operands)]
        flags = [self._flags[key] for key in keys if key in self._flags]
        if not flags:
            return arith.bool_constant(Builder(after(op), op.loc), False)
        first = flags[0]
        return first if first and all(_is_same_flag(first, flag) for flag in flags) else None

    def _receive_with_flags(self, op: Op) -> None:
        for result in memrefs_in(op.results):
            self._hold(result, op.add_result(i1), op.block)

    def _lend(self, op: Op) -> None:
        """A region does not own what comes in from outside."""
        false = arith.bool_constant(Builder(start_of(op.block), op.loc), False)
        if flags := [false] * len(memrefs_in(op.operands)):
            last = op.declared.operands[-1]
            last.assign(op, [*last.values(op), *flags])
        self._receive_with_flags(op)

    def _receive_from_call(self, b: Builder, op: Op) -> None:
        if isinstance(op, func.CallOp) and self._tells(self._symbols.lookup(op, op.callee)):
            self._receive_with_flags(op)
            return
        true = arith.bool_constant(b, True)
        for result in memrefs_in(op.results):
            self._hold(result, true, op.block)

    def _mind_effects(self, b: Builder, op: Op) -> None:
        effects, block = op.effects() or (), op.block
        for value in memrefs_in(op.operands):
            if Effect(FREE, value) in effects and (flag := self._flags.get((value, block))):
                is_unowned = arith.xori(b, flag, arith.bool_constant(b, True))
                cf.assert_(b, is_unowned, "expected that the block does not have ownership")
        b.point = start_of(block)
        for result in memrefs_in(op.results):
            if Effect(ALLOCATE, result) not in effects:
                continue
            if isinstance(op, memref.AllocaOp) or MANUAL in op.attributes:
                self._flags[result, block] = arith.bool_constant(b, False)
            else:
                self._hold(result, arith.bool_constant(b, True), block)

    # Leaving a block

    def _holdings(self, b: Builder) -> tuple[list[Value], list[Value]]:
        """The whole buffers that the block holds, and whether it owns each."""
        buffers, flags = [], []
        for value in self._held[b.block]:
            flag = self._flags[value, b.block]
            if flag is None:
                raise b.block.terminator.error("ends a block that may or may not own a buffer")
            buffers.append(_whole_buffer(b, value))
            flags.append(flag)
        return buffers, flags

    def _free(
        self, b: Builder, buffers: Sequence[Value], flags: Sequence[Value], kept: Sequence[Value]
    ) -> Sequence[Value]:
        """Gives the new flag of each that is `kept`."""
        op = b.create(bufferization.DeallocOp, buffers, flags, kept, results=[i1] * len(kept))
        for value, flag in zip(kept, op.results, strict=True):
            self._flags[value, b.block] = flag
        return op.results

    def _leave(
        self, b: Builder, op: Op, edge: int, holdings: tuple[list[Value], list[Value]]
    ) -> dict[Value, Value]:
        """Gives the flags of all that lives on along that edge."""
        operands = op.successor_operands(edge) or ()
        passed = memrefs_in(operands)
        kept = [*passed, *self._liveness.entering(op.successors[edge])]
        flags = self._free(b, *holdings, kept)
        op.set_successor_operands(edge, [*operands, *flags[: len(passed)]])
        return dict(zip(kept, flags, strict=True))

    def _leave_two_ways(self, b: Builder, op: cf.CondBranchOp) -> None:
        buffers, flags = self._holdings(b)
        taken = op.condition
        then = self._leave(b, op, 0, (buffers, [arith.andi(b, flag, taken) for flag in flags]))
        flags = [
            arith.andi(b, f, arith.xori(b, arith.bool_constant(b, True), taken)) for f in flags
        ]
        for value, flag in self._leave(b, op, 1, (buffers, flags)).items():
            if value in then:
                self._flags[value, op.block] = arith.select(b, taken, then[value], flag)

    def _yield(self, b: Builder, op: Op) -> None:
        parent = op.parent_op
        gives_away = parent is self._function and not self._tells(parent)
        for position, value in enumerate(op.operands):
            if gives_away and is_memref(value):
                op.set_operand(position, self._surely_owned(b, value))
        holdings, passed = self._holdings(b), memrefs_in(op.operands)
        if passed or holdings[0]:
            flags = self._free(b, *holdings, passed)
            if not gives_away:
                op.set_operands([*op.operands, *flags])

    def _surely_owned(self, b: Builder, value: Value) -> Value:
        flag = self._flags.get((value, b.block)) or self._flag_of_choice(b, value)
        if flag is None:
            owned = bufferization.clone(b, value)
        elif flag.constant_int:
            return value
        else:
            branch = scf.if_(b, flag, [value.type])
            with branch.then():
                branch.yield_(value)
            with branch.otherwise():
                branch.yield_(bufferization.clone(b, value))
            (owned,) = branch.results
        self._hold(owned, arith.bool_constant(b, True), b.block)
        return owned

    def _flag_of_choice(self, b: Builder, value: Value) -> Value | None:
        choice = value.defined_by(arith.SelectOp)
        if choice is None:
            return None
        first, second = (self._flags.get((arm, value.block)) for arm in choice.operands[1:])
        return arith.select(b, choice.operands[0], first, second) if first and second else None


def _whole_buffer(b: Builder, view: Value) -> Value:
    if not isinstance(view.type, MemRefType):
        view = memref.reinterpret_cast(b, view, 0, (), ())
    if not memref.STRIDED.accepts(view.type):
        return view
    return memref.extract_strided_metadata(b, view).base_buffer
