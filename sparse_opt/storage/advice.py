"""Says what has to change before sparse tensors can become buffers or pointers."""

from __future__ import annotations

from sparse_opt.formats import encoding_of
from sparse_opt.ir import Op

_TO_FOREACH = "--lower-sparse-ops-to-foreach"
_TO_LOOPS = "--lower-sparse-foreach-to-scf"
_ITERATION = "--lower-sparse-iteration-to-scf"

_LOWERED_BY = {
    "linalg.generic": "--sparse-reinterpret-map --sparsification",
    "sparse_tensor.concatenate": f"--stage-sparse-ops {_TO_FOREACH}",
    "sparse_tensor.convert": f"--stage-sparse-ops {_TO_FOREACH}",
    "sparse_tensor.new": f'{_TO_FOREACH}="enable-runtime-library=false"',
    "sparse_tensor.out": _TO_FOREACH,
    "sparse_tensor.print": "--pre-sparsification-rewrite",
    "sparse_tensor.foreach": _TO_LOOPS,
    "sparse_tensor.crd_translate": _TO_LOOPS,
    "sparse_tensor.extract_iteration_space": _ITERATION,
    "sparse_tensor.extract_value": _ITERATION,
    "sparse_tensor.iterate": _ITERATION,
    "sparse_tensor.coiterate": _ITERATION,
    "tensor.cast": "--pre-sparsification-rewrite",
    "tensor.collapse_shape": _TO_FOREACH,
    "tensor.dim": _TO_FOREACH,
    "tensor.expand_shape": _TO_FOREACH,
    "tensor.reshape": _TO_FOREACH,
}


def pass_to_run_first(op: Op) -> str:
    """The end of the error for an op that still has a sparse tensor."""
    encodings = filter(None, map(encoding_of, (*op.operand_types, *op.result_types)))
    if op.name in _LOWERED_BY:
        flags = _LOWERED_BY[op.name]
    elif op.dialect == "linalg":
        flags = f"--linalg-generalize-named-ops {_LOWERED_BY['linalg.generic']}"
    elif op.name == "tensor.insert" and not all(encoding.is_identity for encoding in encodings):
        flags = "--sparse-reinterpret-map"
    else:
        flags = "--sparse-legalize"
    return f"run {flags} first"


def refuse_symbols(op: Op) -> None:
    for encoding in filter(None, map(encoding_of, (*op.operand_types, *op.result_types))):
        if encoding.lvl_to_dim is None:
            raise op.error(
                f"cannot be lowered, since the map {encoding.map_text} has symbols; "
                "use fixed numbers in their place"
            )
