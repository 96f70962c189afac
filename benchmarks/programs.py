"""The MLIR of the benchmark's kernels."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

LEVELS = {
    "csr": "(i, j) -> (i : dense, j : compressed)",
    "csc": "(i, j) -> (j : dense, i : compressed)",
    "coo": "(i, j) -> (i : compressed(nonunique, nonordered), j : singleton(nonordered))",
    "soa": "(i, j) -> (i : compressed(nonunique, nonordered), j : singleton(nonordered, soa))",
    "sorted": "(i, j) -> (i : compressed(nonunique), j : singleton(soa))",
    "dcsr": "(i, j) -> (i : compressed, j : compressed)",
    "csf": "(i, j, k) -> (i : dense, j : compressed, k : compressed)",
    "bsr": "(i, j) -> (i floordiv 4 : dense, j floordiv 4 : compressed,"
    " i mod 4 : dense, j mod 4 : dense)",
}

# LLVM's --sparse-assembler cannot wrap a COO argument.
_COO_PARAMETERS = ["%pos: tensor<2xi32>", "%crd: tensor<?x2xi32>", "%values: tensor<?xf64>"]
_COO_ASSEMBLY = (
    "%in0 = sparse_tensor.assemble (%pos, %crd), %values"
    " : (tensor<2xi32>, tensor<?x2xi32>), tensor<?xf64>"
)


def encoding(format: str) -> str:
    return f"#sparse_tensor.encoding<{{ map = {LEVELS[format]}, posWidth = 32, crdWidth = 32 }}>"


class Program(NamedTuple):
    """One linalg.generic, or with a single input a conversion."""

    subscripts: str
    formats: tuple[str, ...]
    """Of each input, and last of the result."""
    combine: str = "mulf"
    """With `mulf` it is an einsum."""

    @property
    def terms(self) -> list[str]:
        return self.subscripts.replace("->", ",").split(",")

    def text(self, sizes: Mapping[str, int] | None = None) -> str:
        """A dense result is accumulated into one more argument, a memref that needs `sizes`."""
        shapes = ["".join(f"{sizes[i] if sizes else '?'}x" for i in term) for term in self.terms]
        *inputs, result = (
            f"tensor<{shape}f64{'' if format == 'dense' else ', ' + encoding(format)}>"
            for shape, format in zip(shapes, self.formats, strict=True)
        )
        parameters = [f"%in{n}: {type}" for n, type in enumerate(inputs)]
        if len(inputs) == 1:
            lines = [f"%result = sparse_tensor.convert %in0 : {inputs[0]} to {result}"]
            if self.formats[0] == "coo":
                parameters, lines = _COO_PARAMETERS, [f"{_COO_ASSEMBLY} to {inputs[0]}", *lines]
        elif self.formats[-1] == "dense":
            buffer = f"memref<{shapes[-1]}f64>"
            parameters.append(f"%buffer: {buffer}")
            view = f"bufferization.to_tensor %buffer restrict writable : {buffer} to {result}"
            lines = [f"%out = {view}", *self._generic(inputs, result)]
        else:
            lines = [*self._empty(inputs[0], result, not sizes), *self._generic(inputs, result)]
        header = f"func.func @kernel({', '.join(parameters)}) -> {result}"
        lines.append(f"return %result : {result}")
        return "\n".join([f"{header} attributes {{llvm.emit_c_interface}} {{", *lines, "}"])

    def _empty(self, first: str, result: str, is_dynamic: bool) -> list[str]:
        """A dynamic result has the shape of the first input."""
        axes = range(len(self.terms[-1]) if is_dynamic else 0)
        return [
            *(f"%axis{n} = arith.constant {n} : index" for n in axes),
            *(f"%size{n} = tensor.dim %in0, %axis{n} : {first}" for n in axes),
            f"%out = tensor.empty({', '.join(f'%size{n}' for n in axes)}) : {result}",
        ]

    def _generic(self, inputs: list[str], result: str) -> list[str]:
        loops = list(dict.fromkeys("".join(self.terms)))
        maps = (f"affine_map<({', '.join(loops)}) -> ({', '.join(term)})>" for term in self.terms)
        kinds = ('"parallel"' if i in self.terms[-1] else '"reduction"' for i in loops)
        numbers = range(len(inputs))
        lines = [
            f"%result = linalg.generic {{indexing_maps = [{', '.join(maps)}],",
            f"iterator_types = [{', '.join(kinds)}]}}",
            f"ins({', '.join(f'%in{n}' for n in numbers)} : {', '.join(inputs)})",
            f"outs(%out : {result}) {{",
            f"^bb0({', '.join(f'%x{n}: f64' for n in numbers)}, %old: f64):",
        ]
        value = "%x0"
        for n in numbers[1:]:
            lines.append(f"%t{n} = arith.{self.combine} {value}, %x{n} : f64")
            value = f"%t{n}"
        if len(loops) > len(self.terms[-1]):
            lines.append(f"%sum = arith.addf %old, {value} : f64")
            value = "%sum"
        return [*lines, f"linalg.yield {value} : f64", f"}} -> {result}"]
