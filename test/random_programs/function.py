"""The function that is being written: its ops, its arguments and its results."""

import itertools
import re
import textwrap

from random_programs.bodies import PLAIN, Value
from random_programs.tensors import TensorType, everyday_encoding, random_encoding


class Function:
    def __init__(self, rng, producers):
        """Each of `producers` takes this function and a type, and makes a tensor of that type."""
        self.rng = rng
        self.arguments, self.lines, self.results = [], [], []
        self.tensors = []
        self.known_arguments = {}
        """The sizes and offsets, which are passed in so that nothing folds them."""
        self.is_everyday = rng.random() < 0.25
        """Whether it keeps to common encodings, plain subscripts, sums and products."""
        self._producers = producers
        self._spare_ops = rng.choice([0, 0, 0, 1, 1, 2])
        self._dynamic_share = rng.choice([0, 0, 0.5, 1])
        self._numbers = itertools.count()

    def __str__(self):
        parameters = ",".join(f"\n    {value}: {value.type}" for value in self.arguments)
        types = ", ".join(str(value.type) for value in self.results)
        lines = [*self.lines, f"return {', '.join(map(str, self.results))} : {types}"]
        body = textwrap.indent("\n".join(lines), "  ")
        text, aliases = f"func.func @main({parameters}) -> ({types}) {{\n{body}\n}}\n", ""
        for number, encoding in enumerate(dict.fromkeys(re.findall(r"#sparse_.*?}>", text))):
            aliases += f"#E{number} = {encoding}\n"
            text = text.replace(encoding, f"#E{number}")
        return aliases + text

    def new_name(self):
        return f"%v{next(self._numbers)}"

    def emit(self, text, type, grade=PLAIN):
        value = Value(self.new_name(), type, grade)
        self.lines.append(f"{value} = {text}")
        return value

    def argument(self, type):
        self.arguments.append(Value(self.new_name(), type))
        return self.arguments[-1]

    def index(self, number, dynamic=True):
        """A size or an offset, as a value or else as a literal."""
        if not dynamic:
            return str(number)
        value = self.argument("index")
        self.known_arguments[value.name] = number
        return value.name

    def indices(self, numbers, dynamic=None):
        return ", ".join(map(self.index, numbers, dynamic or self.random_dynamic(numbers)))

    def random_dynamic(self, shape):
        return tuple(self.rng.random() < self._dynamic_share for _ in shape)

    def random_type(self, shape, element, dynamic=None, sparse=0.75, any_pattern=True):
        if not shape or self.rng.random() >= sparse:
            encoding = None
        elif self.is_everyday:
            encoding = everyday_encoding(self.rng, len(shape))
        else:
            encoding = random_encoding(self.rng, shape, any_pattern)
        dynamic = self.random_dynamic(shape) if dynamic is None else dynamic
        return TensorType(tuple(shape), tuple(dynamic), element, encoding)

    def empty(self, type):
        sizes = ", ".join(map(self.index, itertools.compress(type.shape, type.dynamic)))
        op = self.rng.choice(["tensor.empty"] * 3 + ["bufferization.alloc_tensor"])
        return self.emit(f"{op}({sizes}) : {type}", type)

    def tensor(self, shape, element, dynamic=None, sparse=0.75):
        """An argument, the result of another op, or a tensor that is in use already."""
        known = [
            value
            for value in self.tensors
            if (value.type.shape, value.type.element) == (tuple(shape), element)
            and (dynamic is None or value.type.dynamic == tuple(dynamic))
        ]
        if known and self.rng.random() < 0.2:
            return self.rng.choice(known)
        if shape and self._spare_ops and self.rng.random() < 0.5:
            self._spare_ops -= 1
            type = self.random_type(shape, element, dynamic, sparse)
            value = self.rng.choice(self._producers)(self, type)
        else:
            value = self.argument(self.random_type(shape, element, dynamic, sparse, False))
        self.tensors.append(value)
        return value
