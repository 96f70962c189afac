"""The custom syntax of cf ops: see grammar/cf.lark."""

from __future__ import annotations

from sparse_opt.dialects.cf import ops
from sparse_opt.ir import Block, IntegerType, Malformed, Op, Type, Value
from sparse_opt.syntax import Dictionary, Form, Printer, Reader, Token, Tree


def read_edge(r: Reader, tree: Tree) -> tuple[Block, list[Value]]:
    """From the grammar's `successor`."""
    return r.successor(tree[0]), r.typed_values(tree[1])


def spell_edge(p: Printer, op: Op, position: int) -> str:
    return p.successor(op.successors[position], op.successor_operands(position) or ())


class Switch(Form, of=[ops.SwitchOp]):
    rule = "_cf_switch"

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
