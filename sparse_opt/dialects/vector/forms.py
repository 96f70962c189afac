"""The custom syntax of vector ops: see grammar/vector.lark."""

from __future__ import annotations

from sparse_opt.dialects.vector.transfer_maps import (
    in_bounds_attr,
    minor_identity,
    transfer_mask_type,
)
from sparse_opt.dialects.vector.transfers import TransferOp
from sparse_opt.ir import (
    AffineMap,
    Malformed,
    MemRefType,
    Op,
    ShapedType,
    TensorType,
    Type,
    VectorType,
    index,
)
from sparse_opt.syntax import Dictionary, Form, Printer, Reader, Token


class Transfer(Form, of=[TransferOp]):
    rule = "_vector_transfer"

    def read(
        self,
        r: Reader,
        kind: type[Op],
        stored: Token | None,
        base: Token,
        subscripts: list[Token] | None,
        rest: list[Token] | None,
        attributes: Dictionary,
        types: list[Type],
    ) -> Op:
        reading, rest = "padding" in kind.declared.fields, rest or []
        if reading == bool(stored) or len(rest) - reading not in (0, 1):
            shape = "%base[...], %padding" if reading else "%vector, %base[...]"
            raise Malformed(f"expected {kind.name} {shape}, and perhaps a mask")
        shaped, vector = self._types(types, reading)
        permutation = (attributes or {}).get("permutation_map") or minor_identity(shaped, vector)
        if not isinstance(permutation, AffineMap):
            raise Malformed(f"moving {vector} to or from {shaped} needs a permutation_map")
        attributes = {
            "permutation_map": permutation,
            "in_bounds": in_bounds_attr([False] * len(permutation.results)),
            **(attributes or {}),
        }
        access = r.value(base, shaped), r.values(subscripts, index)
        mask = r.values(rest[reading:], transfer_mask_type(vector, permutation))
        if stored is None:
            padding = r.value(rest[0], shaped.element)
            return kind.create(*access, padding, mask, results=[vector], attributes=attributes)
        results = [shaped] if isinstance(shaped, TensorType) else []
        value = r.value(stored, vector)
        return kind.create(value, *access, mask, results=results, attributes=attributes)

    def _types(self, types: list[Type], reading: bool) -> tuple[ShapedType, VectorType]:
        if len(types) == 2:
            shaped, vector = types if reading else reversed(types)
            if isinstance(shaped, MemRefType | TensorType) and isinstance(vector, VectorType):
                return shaped, vector
        wanted = ["a ranked memref or tensor", "a vector"][:: 1 if reading else -1]
        raise Malformed(f"expected two types: {', then '.join(wanted)}")

    def write(self, p: Printer, op: TransferOp) -> None:
        start, end = op.operands.index(op.base), len(op.indices) + 1
        names = list(map(p.name, op.operands))
        names[start : start + end] = [f"{names[start]}[{p.names(op.indices)}]"]
        implied = ["in_bounds"] * (not any(op.bounded))
        if op.permutation_map is minor_identity(op.base_type, op.vector_type):
            implied.append("permutation_map")
        types = (op.vector_type, op.base_type) if start else (op.base_type, op.vector_type)
        p.write(f" {', '.join(names)}{p.attributes(op, *implied)} : {p.join(types)}")
