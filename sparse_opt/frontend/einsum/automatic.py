"""Calls of einsum that leave the format of the result to the planner."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from sparse_opt.frontend.einsum.call import Call, Request, plain_einsum
from sparse_opt.ir import DYNAMIC, TensorType
from sparse_opt.notation.formats import encoding_named
from sparse_opt.planner.formats import result_encoding
from sparse_opt.planner.statistics import Statistics
from sparse_opt.runtime.data.measuring import measure
from sparse_opt.runtime.errors import UnfitError
from sparse_opt.runtime.placement import converter_on

_MOST_REMEMBERED = 64


class AutomaticCall:
    """It chooses again whenever a size or a number of entries changes."""

    def __init__(self, request: Request) -> None:
        self._einsum = plain_einsum(request._replace(format="dense"))
        self._call = lru_cache(lambda format: Call(request._replace(format=format)))
        self._placement = request.placement
        self._formats: dict[object, str] = {}

    def run(self, operands: list[Any], out: Any) -> Any:
        if out is not None:
            return self._call("dense").run(operands, out)
        key = tuple((operand.shape, getattr(operand, "nnz", None)) for operand in operands)
        if (format := self._formats.get(key)) is None:
            if len(self._formats) >= _MOST_REMEMBERED:
                self._formats.clear()
            format = self._formats[key] = self._choose(operands)
        return self._call(format).run(operands, out)

    def _choose(self, operands: list[Any]) -> str:
        subscripts, kinds = self._einsum.subscripts, self._einsum.operands
        statistics = [Statistics(operand.shape) for operand in operands]
        for number, (encoding, element) in enumerate(kinds):
            if encoding:
                type = TensorType((DYNAMIC,) * encoding.dim_rank, element, encoding)
                try:
                    statistics[number] = measure(
                        converter_on(self._placement, type).borrow(operands[number])
                    )
                except UnfitError as problem:
                    raise problem.about(f"argument {number + 1}") from None
        encodings = [kind.encoding for kind in kinds]
        chosen = result_encoding(subscripts.inputs, subscripts.output, encodings, statistics)
        if chosen is None or not subscripts.output:
            return "dense"
        # A name, unlike a map, takes the operands' width of indices.
        if chosen is encoding_named("csf", chosen.dim_rank):
            return "csf"
        return "csr" if chosen is encoding_named("csr", 2) else chosen.map_text
