"""The custom syntax of scf ops: see grammar/scf.lark."""

from __future__ import annotations

from sparse_opt.dialects.scf import ops
from sparse_opt.ir import UNIT, Malformed, Op, Type, index
from sparse_opt.syntax import Dictionary, Form, Printer, Reader, Token, Tree

Uses = list[Token] | None
Types = list[Type] | None


class For(Form, of=[ops.ForOp]):
    rule = "_scf_for"

    def read(
        self,
        r: Reader,
        kind: type[Op],
        unsigned: Token | None,
        variable: Token,
        lower: Token,
        upper: Token,
        step: Token,
        carried: Tree | None,
        type: Type | None,
        body: Tree,
        attributes: Dictionary,
    ) -> Op:
        pairs, results = carried or (None, [])
        bounds = r.values([lower, upper, step], type or index)
        arguments, initial = r.assignments(pairs, results)
        region = r.region(body, [(variable, type or index), *arguments], ops.YieldOp)
        named = {"unsignedCmp": UNIT if unsigned else None, **(attributes or {})}
        return kind.create(*bounds, initial, results=results, attributes=named, regions=[region])

    def write(self, p: Printer, op: ops.ForOp) -> None:
        lower, upper, step = map(p.name, op.operands[:3])
        variable = op.induction_var
        text = (
            f"{' unsigned' * op.unsigned_cmp} {p.name(variable)} = {lower} to {upper} step {step}"
        )
        if op.results:
            text += f" iter_args({p.assignments(op.region_iter_args, op.init_args)})"
            text += f" -> ({p.types(op.results)})"
        p.write(text + (" " if variable.type is index else f"  : {p(variable.type)} "))
        p.region(op.region, entry_arguments=False, terminator=bool(op.results))
        p.write(p.attributes(op, "unsignedCmp"))


class While(Form, of=[ops.WhileOp]):
    rule = "_scf_while"

    def read(
        self,
        r: Reader,
        kind: type[Op],
        pairs: Tree | None,
        type: Type,
        before: Tree,
        after: Tree,
        attributes: Dictionary,
    ) -> Op:
        signature = r.function_type(type)
        arguments, initial = r.assignments(pairs, signature.inputs)
        regions = [r.region(before, arguments), r.region(after)]
        return kind.create(
            initial, results=signature.results, attributes=attributes, regions=regions
        )

    def write(self, p: Printer, op: ops.WhileOp) -> None:
        pairs = p.assignments(op.before.entry.arguments, op.inits)
        p.write(f"{pairs and f' ({pairs})'} : {p.functional_type(op.inits, op.results)} ")
        p.region(op.before, entry_arguments=False)
        p.write(" do ")
        p.region(op.after)
        p.write(p.attributes(op, keyword=True))


class Parallel(Form, of=[ops.ParallelOp]):
    rule = "_scf_parallel"

    def read(
        self,
        r: Reader,
        kind: type[Op],
        variables: Uses,
        lower: Uses,
        upper: Uses,
        step: Uses,
        initial: Uses,
        results: Types,
        body: Tree,
        attributes: Dictionary,
    ) -> Op:
        if any(len(uses or ()) != len(variables or ()) for uses in (lower, upper, step)):
            raise Malformed("scf.parallel needs two bounds and a step for each of its variables")
        operands = [
            *(r.values(uses, index) for uses in (lower, upper, step)),
            r.values(initial, results),
        ]
        region = r.region(body, [(name, index) for name in variables or ()], ops.ReduceOp)
        return kind.create(
            *operands, results=results or (), attributes=attributes, regions=[region]
        )

    def write(self, p: Printer, op: ops.ParallelOp) -> None:
        p.write(f" ({p.names(op.induction_vars)}) = ({p.names(op.lower_bound)})")
        p.write(f" to ({p.names(op.upper_bound)}) step ({p.names(op.step)})")
        if op.results:
            p.write(f" init ({p.names(op.init_vals)}) -> {p.result_types(op.result_types)}")
        p.write(" ")
        p.region(op.region, entry_arguments=False)
        p.write(p.attributes(op))
