"""A plan in words: a tree of kernels with their estimates, and the best plan that lost."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count

from sparse_opt.dialects import linalg
from sparse_opt.insight.explain.document import Row, Section, clipped, counted
from sparse_opt.insight.explain.names import NameGiver, default_loops
from sparse_opt.planner.steps import Step
from sparse_opt.planner.tensors import Tensor
from sparse_opt.planner.terms import Apply, Gate, Pattern, Read, Term, nodes, reads
from sparse_opt.transforms.kernels.sparse_plan.driver import Planned

_LONGEST_FORMULA = 300
_HEAD: Row = ("work", "entries", "loops", "format", "step")
_SIGNS = {
    **dict.fromkeys(("arith.addf", "arith.addi", "complex.add"), "+"),
    **dict.fromkeys(("arith.mulf", "arith.muli", "complex.mul"), "*"),
    "arith.andi": "&",
    "arith.ori": "|",
    "arith.xori": "^",
}


def rounded(number: float) -> str:
    """`830`, `1.2e6`."""
    return (
        f"{number:.0f}" if number < 1000 else f"{number:.1e}".replace("e+0", "e").replace("+", "")
    )


def _sign(combiner: str) -> str:
    name = combiner.partition(" ")[0]
    return _SIGNS.get(name) or name.partition(".")[2][:3]


class PlanTree:
    def __init__(self, decision: Planned, names: NameGiver) -> None:
        self._decision, self._names = decision, names
        op, plan = decision.op, decision.plan
        self._loops = names.of_loops(op)
        own = names.of_operands(op)
        self._given = dict(zip(op.inputs, own, strict=False))
        self._tensors: dict[Tensor | int, str] = {plan.definition.result.tensor: own[-1]}

    def sections(self) -> list[Section]:
        plan = self._decision.plan
        step, rival, written = plan.step, plan.step.rival, rounded(plan.written_work)
        if not plan.is_adopted and rival is None:
            return []
        lead = f"as written, for work of {written}"
        if plan.is_adopted:
            kernels = counted(len(step.with_inputs()), "kernel")
            lead = f"{kernels}, for work of {rounded(step.total_work)}; as written, {written}"
        rows = [_HEAD, *self._rows(step, 0, set())]
        found = [Section("Plan", lead, rows)]
        if any(each.careful for each in step.with_inputs()):
            found.append(Section("If NaN", "the steps run again with sparse temporaries"))
        if rival and (not plan.is_adopted or rival.total_work < 1.01 * plan.written_work):
            lead = f"for work of {rounded(rival.total_work)}"
            found.append(Section("Next best", lead, [_HEAD, *self._rows(rival, 0, set())]))
        return found

    def kernel_names(self) -> Iterator[tuple[linalg.GenericOp, list[str], list[str]]]:
        """Each new kernel, with names for its operands and its loops."""
        for kernel, step in self._decision.kernels.items():
            operands = [self._name(read.tensor) for read in reads(step.contraction.factors)]
            loops = [self._index(index) for index in step.loops.order]
            loops += [f"unit{n}" for n in range(kernel.loop_count - len(loops))]
            yield kernel, [*operands, self._name(step.result.tensor)], loops

    def _rows(self, step: Step, depth: int, shown: set[int]) -> Iterator[Row]:
        branch, tensor = "|  " * (depth - 1) + "+- " * bool(depth), step.result.tensor
        if step.key in shown:
            yield "", "", "", "", f"{branch}{self._element(step.result)}, as above"
            return
        shown.add(step.key)
        levels = ["compressed" if tensor.compressed[dim] else "dense" for dim in tensor.order]
        yield (
            rounded(step.loops.work),
            rounded(tensor.entries),
            " ".join(map(self._index, step.loops.order)),
            ", ".join(levels) if tensor.is_sparse else "dense",
            branch + clipped(self._formula(step), _LONGEST_FORMULA),
        )
        for input in step.inputs:
            yield from self._rows(input, depth + 1, shown)

    def _formula(self, step: Step) -> str:
        factors, product, reduction, _ = step.contraction
        result, texts = self._element(step.result), dict[Term, str]()
        for node in nodes(factors):
            texts[node] = clipped(
                self._text(node, [texts[o] for o in node.operands]), _LONGEST_FORMULA
            )
        values = [texts[factor] for factor in factors if not isinstance(factor, Pattern)]
        masks = "".join(f" on {texts[f]}" for f in factors if isinstance(f, Pattern))
        sign = _sign(product.combiner) if product else ""
        if len(values) == 1:
            term = _bare(values[0])
        else:
            term = f"{sign}({', '.join(values)})" if sign.isalpha() else f" {sign} ".join(values)
        return f"{result} {_sign(reduction.combiner) if reduction else ''}= {term}{masks}"

    def _text(self, node: Term, operands: list[str]) -> str:
        if isinstance(node, Read):
            return self._element(node)
        if isinstance(node, Gate | Pattern):
            return operands[-1]
        if node.constant is not None:
            return f"{node.constant:g}"
        if not isinstance(node, Apply):
            return "scalar"
        op = node.op.scalar
        if symbol := op.at_zero.symbol or _SIGNS.get(node.op.combiner):
            return f"({operands[0]} {symbol} {operands[1]})"
        return f"{op.name.partition('.')[2]}({', '.join(map(_bare, operands))})"

    def _element(self, read: Read) -> str:
        subscripts = ", ".join(map(self._index, read.subscripts))
        return self._name(read.tensor) + f"({subscripts})" * bool(subscripts)

    def _index(self, index: int) -> str:
        while index >= len(self._loops):
            letters = default_loops(len(self._loops) + 1)
            self._loops.append(next(letter for letter in letters if letter not in self._loops))
        return self._loops[index]

    def _name(self, tensor: Tensor) -> str:
        key = tensor.step.key if tensor.step else tensor
        if key not in self._tensors:
            value = self._decision.values.get(tensor)
            name = value and (self._given.get(value) or self._names.of_tensor(value))
            stem, taken = "tmp" if tensor.step else "in", [*self._tensors.values()]
            unused = (f"{stem}{n}" for n in count(1) if f"{stem}{n}" not in taken)
            self._tensors[key] = name or next(unused)
        return self._tensors[key]


def _bare(text: str) -> str:
    return text[1:-1] if text.startswith("(") and text.endswith(")") else text
