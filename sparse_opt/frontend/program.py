"""One trace of a function: its MLIR, and how arguments and results map to those of the kernel."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sparse_opt.frontend import fusion, graph, trees
from sparse_opt.frontend.closures import CONSTANTS, Environment
from sparse_opt.frontend.emitter import function_text
from sparse_opt.frontend.errors import refusal
from sparse_opt.frontend.results import Steps, result_for
from sparse_opt.frontend.terms import ARRAYS, SCIPY, Trace, current, input_for, lift, room_of
from sparse_opt.frontend.tracer import Tracer, term_of
from sparse_opt.limits import allow_deep_nesting
from sparse_opt.runtime.data.on_device import DEVICE_CLASSES, DeviceArray, DeviceTensor
from sparse_opt.runtime.data.scipy_arrays import format_of
from sparse_opt.runtime.data.tensor import SparseTensor

NESTED = object()
"""Describes a tuple, a list or a dictionary, whose leaves have to be described in its place."""
_DYNAMIC = (*ARRAYS, float, complex, np.inexact)


def describe(value: Any) -> Any:
    """All of an argument that a trace depends on."""
    kind = type(value)
    if kind is np.ndarray:
        return value.dtype, value.shape
    if isinstance(value, float | complex | np.inexact):
        return kind
    if isinstance(value, SCIPY):
        return kind, value.shape, format_of(value), room_of(value)
    if isinstance(value, SparseTensor | np.ndarray):
        return kind, value.shape, value.dtype, getattr(value, "encoding", None), room_of(value)
    if isinstance(value, CONSTANTS):
        return kind, value
    if kind is DeviceArray:
        return kind, value.shape, value.dtype
    if kind is DeviceTensor:
        return kind, value.shape, value.dtype, value.encoding, value.is_matrix, room_of(value)
    return NESTED if trees.is_branch(value) else (kind, id(value))


class Program:
    """It holds for arguments with the same descriptions, as long as it `is_current`."""

    def __init__(
        self,
        function: Callable[..., Any],
        tree: trees.Branch | None,
        leaves: Sequence[Any],
        format: str | None,
        *,
        numbers_vary: bool,
        refuted: frozenset[int],
    ) -> None:
        """`tree` holds the positional arguments and the keyword arguments, as a pair."""
        allow_deep_nesting()
        self._dynamic = [n for n, leaf in enumerate(leaves) if isinstance(leaf, _DYNAMIC)]
        static = [leaf for leaf in leaves if not isinstance(leaf, _DYNAMIC)]
        has_integers = any(type(leaf) is int or isinstance(leaf, np.integer) for leaf in static)
        trace = Trace(numbers_vary=numbers_vary or has_integers, refuted=refuted)
        inputs: list[graph.Node] = []

        def stand_in(value: Any) -> Tracer:
            node, term = input_for(value)
            inputs.append(node)
            return Tracer(term, is_shared=True)

        token = current.set(trace)
        try:
            tracers = {n: stand_in(leaves[n]) for n in self._dynamic}
            before = Environment([function, *static], stand_in)
            traced, *others = before.roots
            rest = iter(others)
            given = (tracers[n] if n in tracers else next(rest) for n in range(len(leaves)))
            arguments, keywords = trees.unflatten(tree, given)
            results = self._read_results(traced(*arguments, **keywords), format)
        finally:
            current.reset(token)
        # What the function itself has changed, such as a count of its calls, outdates nothing.
        self._environment = Environment([function, *static])
        self._closed_over = [(get, describe(get())) for get in before.arrays]
        self._keeps_alive = static
        self.has_foreign_arrays = before.has_foreign_arrays

        nodes = fusion.in_order(results)
        if escaped := next((node for node in results if node.scopes), None):
            raise refusal("this value leaves its loop; make it part of the state", escaped.place)
        needed, count = set(nodes), len(self._dynamic)
        closed = zip(inputs[count:], before.arrays, strict=True)
        getters = {node: get for node, get in closed if node in needed}
        constants = {node: value for node, value in trace.constants.items() if node in needed}
        constants |= {n: n.value for n in nodes if isinstance(n, graph.Number) and n.varies}
        self._getters, self._constants = list(getters.values()), list(constants.values())
        labels = _labels(function, arguments, keywords, list(tracers.values()))
        labels += ["closure"] * len(getters) + ["constant"] * len(constants)
        parameters = dict(zip([*inputs[:count], *getters, *constants], labels, strict=True))
        name = re.sub(r"\W", "", getattr(function, "__name__", ""), flags=re.ASCII)
        self.name = f"jit_{name}"  # The C library has the likes of `exp` and `step` already.
        self.text = function_text(self.name, parameters, nodes, results)
        self.result_count = len(results)
        self._nodes, self._results = nodes, results

    def _read_results(self, returned: Any, format: str | None) -> list[graph.Node]:
        leaves: list[Any] = []
        self._tree = trees.flatten(returned, leaves)
        self._fixed: dict[int, Any] = {}
        self._steps: list[tuple[int, Steps]] = []
        nodes = []
        for number, leaf in enumerate(leaves):
            if isinstance(leaf, CONSTANTS):
                self._fixed[number] = leaf
            elif isinstance(leaf, (Tracer, *ARRAYS)):
                node, steps = result_for(lift(term_of(leaf)), format)
                nodes.append(node)
                self._steps += [(number, steps)] if any(steps) else []
            else:
                raise refusal(
                    f"the function returns a {type(leaf).__name__};"
                    " return arrays and numbers, alone or in tuples, lists and dictionaries"
                )
        return nodes

    def blame_size(self, problem: Exception) -> None:
        """Tells which step of the function memory was short for, if one stands out."""
        if node := fusion.largest_made(self._nodes, self._results):
            what = "a position for each row or column" if node.encoding else "a dense array"
            where = f"{node.place.file}:{node.place.line}"
            problem.add_note(f"{where}: note: this needs {what}, in the shape {node.shape}")

    def is_current(self) -> bool:
        return self._environment.is_current() and (
            not self._closed_over
            or all(describe(get()) == description for get, description in self._closed_over)
        )

    def operands(self, leaves: Sequence[Any]) -> list[Any]:
        operands = []
        for number in self._dynamic:
            leaf = leaves[number]
            operands.append(np.array(leaf) if type(leaf) is float else leaf)
        for get in self._getters:
            operands.append(get())
        return operands + self._constants

    def finish(self, given: Any) -> Any:
        """From what the kernel gives to what the function would."""
        if self._tree is None and not (self._steps or self._fixed):
            return given
        results = [given] if self.result_count == 1 else list(given or ())
        for number, value in self._fixed.items():
            results.insert(number, value)
        for number, (on_host, on_device) in self._steps:
            for step in on_device if isinstance(results[number], DEVICE_CLASSES) else on_host:
                results[number] = step(results[number])
        return trees.unflatten(self._tree, iter(results))


def _labels(
    function: Callable[..., Any], arguments: Any, keywords: Any, tracers: Sequence[Tracer]
) -> list[str]:
    """Names for the IR's parameters, after those of the function."""
    names = {}
    try:
        bound = inspect.signature(function, follow_wrapped=False).bind(*arguments, **keywords)
    except ValueError:  # Many of NumPy's functions have none.
        return ["argument"] * len(tracers)
    for name, value in bound.arguments.items():
        leaves: list[Any] = []
        trees.flatten(value, leaves)
        names.update(dict.fromkeys(map(id, leaves), name))
    return [names[id(tracer)] for tracer in tracers]
