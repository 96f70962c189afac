"""Random `linalg.generic` ops."""

import textwrap
from typing import NamedTuple

from random_programs.bodies import BITS, COMPLEX, EXACT, ROUNDED, WILD, Body, Value, literal
from random_programs.tensors import random_element, random_shape


class Subscript(NamedTuple):
    strides: dict
    """For each loop that it uses."""
    offset: int = 0

    def __str__(self):
        terms = [f"d{n}" if by == 1 else f"d{n} * {by}" for n, by in self.strides.items()]
        return " + ".join(terms + [str(self.offset)] * bool(self.offset or not terms))

    @property
    def plain_loop(self):
        is_plain = not self.offset and [*self.strides.values()] == [1]
        return next(iter(self.strides)) if is_plain else None

    def size(self, rng, loops):
        """Of a dimension that it stays within."""
        if self.plain_loop is not None:
            return loops[self.plain_loop]
        last = self.offset + sum(max(by * (loops[n] - 1), 0) for n, by in self.strides.items())
        return last + rng.choice([1, 1, 2, 3])


def _plain(loops):
    return [Subscript({loop: 1}) for loop in loops]


def _input_subscripts(rng, loops, odd_share):
    count = len(loops)
    chosen = rng.sample(range(count), min(count, rng.choice([0, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3])))
    subscripts = _plain(sorted(chosen) if rng.random() < 0.6 else chosen)
    for dim, loop in enumerate(chosen):
        other = rng.randrange(count)
        # Over an empty loop, the verifier would take the subscript for negative.
        if rng.random() < odd_share and loops[loop] and loops[other]:
            subscripts[dim] = rng.choice(
                [
                    Subscript({other: 1}),
                    Subscript({}, rng.randrange(3)),
                    Subscript({loop: 1}, rng.randint(1, 2)),
                    Subscript({loop: rng.randint(2, 3)}, rng.randrange(2)),
                    Subscript({loop: 1, other: 1}),
                    Subscript(
                        {loop: rng.randint(1, 2), other: rng.randint(1, 2)}, rng.randrange(2)
                    ),
                    Subscript({loop: -1}, loops[loop] - 1),
                ]
            )
    return subscripts


def _output_subscripts(rng, loops, parallel, odd_share):
    """No two iterations of the parallel loops write the same element."""
    subscripts = _plain(parallel if rng.random() < 0.7 else rng.sample(parallel, len(parallel)))
    if parallel and rng.random() < odd_share / 2:
        dim = rng.randrange(len(parallel))
        if rng.random() < 0.5 and all(loops):
            subscripts[dim] = Subscript({subscripts[dim].plain_loop: rng.randint(1, 2)}, 1)
        else:
            subscripts.insert(dim, rng.choice([*subscripts, Subscript({}, 1)]))
    return subscripts


class Output(NamedTuple):
    subscripts: list
    tensor: Value
    is_read: bool


def _initial(f, type, is_read, is_covered):
    """What a plain `tensor.empty` holds is unspecified, so all of it has to be overwritten."""
    if f.rng.random() < (0.3 * (not f.is_everyday) if type.encoding else 0.5):
        f.tensors.append(f.argument(type))
        return f.tensors[-1]
    empty = f.empty(type)
    if type.encoding or (is_covered and not is_read):
        return empty
    number = f.emit(literal(f.rng.choice([0, 0, 1]), type.element), type.element)
    return f.emit(
        f"linalg.fill ins({number} : {type.element}) outs({empty} : {type}) -> {type}", type
    )


def _update(body, old, grade):
    """Combines the output's element with a new expression."""
    rng, type, depth = body.rng, old.type, body.rng.choice([0, 1, 1, 2, 2, 3, 3])
    if type in BITS:
        usual, others = "arith.addi", "subi muli andi ori xori maxsi minsi maxui minui"
    elif type in COMPLEX:
        usual, others = "complex.add", "sub"
    else:
        usual, others = "arith.addf", "subf maximumf minimumf maxnumf minnumf"
        others += " mulf" * (type == "f64")  # The others would overflow.
    is_sum = body.function.is_everyday or rng.random() < 0.45
    op = usual if is_sum else f"{usual.split('.')[0]}.{rng.choice(others.split())}"
    new = body.expression(type, EXACT if op == "arith.mulf" else grade, depth)
    if type not in COMPLEX and grade == WILD and rng.random() < 0.06:
        new = body.expression(type, EXACT, depth)
        test = "cmpi sgt" if type in BITS else "cmpf ogt"
        is_greater = body.emit(f"arith.{test}, {new}, {old} : {type}", "i1")
        return body.emit(f"arith.select {is_greater}, {new}, {old} : {type}", type)
    first, second = (old, new) if rng.random() < 0.7 else (new, old)
    return body.emit(f"{op} {first}, {second} : {type}", type)


def _inputs(f, loops, element, odd_share, outputs):
    """Pairs of subscripts and a tensor. Each loop gets its size from a plain subscript."""
    rng = f.rng
    accesses = [
        _input_subscripts(rng, loops, odd_share) for _ in range(rng.choice([1, 2, 2, 3, 4]))
    ]
    written = [output.subscripts for output in outputs]
    sized = [subscript.plain_loop for access in accesses + written for subscript in access]
    if missing := [loop for loop in range(len(loops)) if loop not in sized]:
        accesses.append(_plain(missing))
    return [
        (access, f.tensor([subscript.size(rng, loops) for subscript in access], own_element))
        for access in accesses
        for own_element in [element if rng.random() < 0.85 else random_element(rng)]
    ]


def _generic(f, loops, parallel, inputs, outputs, grade):
    rng = f.rng
    operands = inputs + [(output.subscripts, output.tensor) for output in outputs]
    elements = [Value(f.new_name(), t.type.element, t.grade) for _, t in operands]
    body = Body(f, elements[: len(inputs)], len(loops))
    yielded = [
        _update(body, old, grade)
        if output.is_read
        else body.expression(old.type, grade, rng.choice([0, 1, 1, 2, 2, 3, 4][: 4 + grade]))
        for output, old in zip(outputs, elements[len(inputs) :], strict=True)
    ]

    def listed(values):
        return f"{', '.join(map(str, values))} : {', '.join(str(value.type) for value in values)}"

    dims = ", ".join(f"d{n}" for n in range(len(loops)))
    maps = [f"affine_map<({dims}) -> ({', '.join(map(str, access))})>" for access, _ in operands]
    kinds = ['"parallel"' if loop in parallel else '"reduction"' for loop in range(len(loops))]
    results = [Value(f.new_name(), output.tensor.type, grade) for output in outputs]
    f.lines += [
        f"{', '.join(map(str, results))} = linalg.generic {{",
        f"    indexing_maps = [{', '.join(maps)}],",
        f"    iterator_types = [{', '.join(kinds)}]}}",
        f"    ins({listed([tensor for _, tensor in inputs])})",
        f"    outs({listed([output.tensor for output in outputs])}) {{",
        f"^bb0({', '.join(f'{value}: {value.type}' for value in elements)}):",
        textwrap.indent("\n".join([*body.lines, f"linalg.yield {listed(yielded)}"]), "  "),
        f"}} -> ({', '.join(str(result.type) for result in results)})",
    ]
    return results


def kernel(f):
    """Any kernel. Gives its results."""
    rng = f.rng
    loops, element = random_shape(rng, (1, 2, 2, 2, 2, 3, 3, 3, 4)), random_element(rng)
    reduced_share, odd_share = rng.choice([0, 0.4, 0.6]), rng.choice([0, 0, 0.4])
    odd_share *= not f.is_everyday
    parallel = [loop for loop in range(len(loops)) if rng.random() >= reduced_share]
    outputs = []
    for _ in range(rng.choice([1] * 8 + [2, 3])):
        subscripts = _output_subscripts(rng, loops, parallel, odd_share)
        shape = [subscript.size(rng, loops) for subscript in subscripts]
        type = f.random_type(
            shape, element if rng.random() < 0.85 else random_element(rng), sparse=0.55
        )
        reduces = len(parallel) < len(loops)
        is_read = rng.random() < (0.88 if reduces else 0.25)
        is_covered = not reduces and not odd_share
        outputs.append(Output(subscripts, _initial(f, type, is_read, is_covered), is_read))
    inputs = _inputs(f, loops, element, odd_share, outputs)
    return _generic(f, loops, parallel, inputs, outputs, rng.choice([ROUNDED, WILD, WILD, WILD]))


def intermediate(f, type):
    """A kernel without reductions, for another op to use and perhaps to fuse with."""
    parallel = range(len(type.shape))
    outputs = [Output(_plain(parallel), _initial(f, type, False, True), False)]
    inputs = _inputs(f, type.shape, type.element, f.rng.choice([0, 0, 0.3]), outputs)
    return _generic(f, type.shape, parallel, inputs, outputs, EXACT)[0]
