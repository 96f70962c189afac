"""Names for tensors and loops: those of the input where it has telling ones, or else letters."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator
from itertools import count, islice

from sparse_opt.dialects import bufferization, linalg, sparse_tensor, tensor
from sparse_opt.ir import Location, Op, TensorType, Value
from sparse_opt.ir.locations import SourcePosition

_NAME = r"%(?!arg\d)([A-Za-z]\w{0,23})"
_ARGUMENT = re.compile(rf"{_NAME}\s*:")
_RESULT = re.compile(rf"(?<![,\s])\s*{_NAME}\s*=\s*\Z")
_MAP = re.compile(r"affine_map\s*<\s*\(([\w\s,]*)\)")
_ALIAS = re.compile(r"#[\w.$]+")
_NEARBY = 600
_LOOP_LETTERS = "ijklmnpqrs"
_SAME_TENSOR = (sparse_tensor.ReinterpretMapOp, tensor.CastOp)


def _written_name(value: Value) -> str | None:
    """The IR keeps no names, but a location leads back to the text."""
    loc = value.loc
    if not isinstance(loc, SourcePosition):
        return None
    text = loc.source.text
    if value.op is None:
        found = _ARGUMENT.match(text, loc.offset)
    else:
        found = _RESULT.search(text[max(loc.offset - 80, 0) : loc.offset])
    return found[1] if found else None


def _origin(value: Value) -> Value:
    """The tensor of which `value` is only another view, or a copy to write to."""
    while True:
        if isinstance(value.op, _SAME_TENSOR):
            value = value.op.operands[0]
        elif isinstance(value.op, bufferization.AllocTensorOp) and value.op.copy:
            value = value.op.copy
        else:
            return value


def _unused(candidates: Iterable[str], taken: Container[str]) -> str:
    return next(name for name in candidates if name not in taken)


def _letters(letters: str) -> Iterator[str]:
    yield from letters
    yield from (f"{letters[0]}{number}" for number in count(1))


class NameGiver:
    def __init__(self) -> None:
        self._tensors: dict[Value, str] = {}
        self._temporaries = count(1)

    def of_operands(
        self, kernel: linalg.StructuredOp, *, is_derived: bool = False, is_last: bool = True
    ) -> list[str]:
        """Of the kernels that are derived from one op, all but the last make temporaries."""
        values = [_origin(value) for value in kernel.operands]
        inputs = {value: self._known(value, kernel.loc) for value in values[: len(kernel.inputs)]}
        if is_derived:
            made = [v for v, name in inputs.items() if name is None and v.loc is kernel.loc]
            inputs.update((value, self._temporary(value)) for value in made)
        outputs = [
            self._temporary(result) if not is_last else self._of_output(kernel, output)
            for output, result in zip(values[len(kernel.inputs) :], kernel.results, strict=False)
        ]
        outputs += [None] * (len(kernel.outputs) - len(outputs))
        taken = [*filter(None, [*inputs.values(), *outputs]), *self.of_loops(kernel)]
        names: list[str] = []
        for position, value in enumerate(values):
            is_output = position >= len(kernel.inputs)
            name = outputs[position - len(kernel.inputs)] if is_output else inputs[value]
            if value in inputs and values.index(value) < position:
                name = names[values.index(value)]
            elif name is None or name in names:
                is_matrix = isinstance(value.type, TensorType) and len(value.type.shape) > 1
                name = _unused(_letters("ABCDEFGH" if is_matrix else "abcdefgh"), taken + names)
            names.append(name)
        return names

    def of_tensor(self, value: Value) -> str | None:
        return self._tensors.get(value) or _written_name(_origin(value))

    def _temporary(self, value: Value) -> str:
        self._tensors[value] = f"tmp{next(self._temporaries)}"
        return self._tensors[value]

    def _of_output(self, kernel: linalg.StructuredOp, output: Value) -> str | None:
        """`%y` says more of an argument than `%empty` does of a new tensor."""
        if len(kernel.results) > 1:
            return None
        return _written_name(output if output.op is None else kernel.result)

    def _known(self, value: Value, kernel: Location) -> str | None:
        """What a pass made for a kernel has that kernel's location, but not its name."""
        if value in self._tensors:
            return self._tensors[value]
        if value.loc is not kernel:
            return _written_name(value)
        if isinstance(value.op, sparse_tensor.ConvertOp):
            source = self._known(_origin(value.op.source), kernel)
            return source and f"{source}'"
        return None

    def of_loops(self, kernel: linalg.StructuredOp) -> list[str]:
        names = self._written_loops(kernel)
        if len(names) == kernel.loop_count and not any(re.fullmatch(r"d\d+", n) for n in names):
            return names
        return default_loops(kernel.loop_count)

    def _written_loops(self, kernel: Op) -> list[str]:
        """The dimensions of the first affine map that the op's text holds or refers to."""
        loc = kernel.loc
        if not isinstance(loc, SourcePosition):
            return []
        text, offset = loc.source.text, loc.offset
        if not text.startswith("linalg.generic", offset):
            return []
        # The op may name a dictionary, which may name a list, which may name a map.
        for _ in range(4):
            map = _MAP.search(text, offset, offset + _NEARBY)
            alias = _ALIAS.search(text, offset, map.start() if map else offset + _NEARBY)
            if alias is None:
                return re.findall(r"\w+", map[1]) if map else []
            start = text.rfind(f"\n{alias[0]} =", 0, offset)
            offset = start + 1 + len(alias[0])
            if start < 0 and not text.startswith(f"{alias[0]} ="):
                break
        return []


def default_loops(number: int) -> list[str]:
    return list(islice(_letters(_LOOP_LETTERS), number))
