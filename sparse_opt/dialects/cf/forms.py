"""The custom syntax of cf ops: see grammar/cf.lark."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sparse_opt.ir import Block, IntegerType, Malformed, Op, StringAttr, Type, Value, i1, i32_array
from sparse_opt.syntax import Form, Printer, Reader, Token, Tree
from sparse_opt.syntax.forms import Dictionary

if TYPE_CHECKING:
    from sparse_opt.dialects.cf import ops


def read_edge(r: Reader, tree: Tree) -> tuple[Block, list[Value]]:
    """From the grammar's `successor`."""
    return r.successor(tree[0]), r.typed_values(tree[1])


def spell_edge(p: Printer, op: Op, position: int) -> str:
    return p.successor(op.successors[position], op.successor_operands(position) or ())


class Branch(Form, terminal="BRANCH_OP"):
    def read(self, r: Reader, kind: type[Op], edge: Tree, attributes: Dictionary) -> Op:
        target, operands = read_edge(r, edge)
        return kind.create(operands, attributes=attributes, successors=[target])

    def write(self, p: Printer, op: Op) -> None:
        p.write(f" {spell_edge(p, op, 0)}{p.attributes(op)}")


class ConditionalBranch(Form, terminal="CONDITIONAL_BRANCH_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        condition: Token,
        weights: list[int] | None,
        if_true: Tree,
        if_false: Tree,
        attributes: Dictionary,
    ) -> Op:
        value = r.value(condition, i1)
        edges = read_edge(r, if_true), read_edge(r, if_false)
        targets, operands = [block for block, _ in edges], [passed for _, passed in edges]
        named = {"branch_weights": i32_array(weights) if weights else None, **(attributes or {})}
        return kind.create(value, *operands, attributes=named, successors=targets)

    def write(self, p: Printer, op: ops.CondBranchOp) -> None:
        weights = f" weights({list(op.branch_weights.values)})" if op.branch_weights else ""
        p.write(
            f" {p.name(op.operands[0])}{weights}, {spell_edge(p, op, 0)}, {spell_edge(p, op, 1)}"
        )
        p.write(p.attributes(op, "branch_weights"))


class Switch(Form, terminal="SWITCH_OP"):
    def read(
        self,
        r: Reader,
        kind: type[ops.SwitchOp],
        flag: Token,
        type: Type,
        default: Tree,
        cases: list[Tree],
        attributes: Dictionary,
    ) -> Op:
        if not isinstance(type, IntegerType):
            raise Malformed(f"a switch needs an integer, not {type}")
        value, otherwise = r.value(flag, type), read_edge(r, default)
        edges = [(number, *read_edge(r, edge)) for number, edge in cases]
        return kind.of(value, otherwise, edges, attributes)

    def write(self, p: Printer, op: ops.SwitchOp) -> None:
        p.write(f" {p.typed_names([op.flag])}, [")
        p.newline()
        p.write(f"  default: {spell_edge(p, op, 0)}")
        for position, case in enumerate(op.cases, 1):
            p.write(",")
            p.newline()
            p.write(f"  {case.unsigned}: {spell_edge(p, op, position)}")
        if op.cases:
            p.newline()
        p.write(f"]{p.attributes(op, 'case_values', 'case_operand_segments')}")


class Assert(Form, terminal="ASSERT_OP"):
    def read(
        self, r: Reader, kind: type[Op], condition: Token, message: str, attributes: Dictionary
    ) -> Op:
        named = {**(attributes or {}), "msg": StringAttr(message)}
        return kind.create(r.value(condition, i1), attributes=named)

    def write(self, p: Printer, op: ops.AssertOp) -> None:
        p.write(f" {p.name(op.arg)}, {op.msg}{p.attributes(op, 'msg')}")
