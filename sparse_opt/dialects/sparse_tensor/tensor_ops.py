"""Ops that make, convert, read and write whole sparse tensors."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.sparse_tensor.encoding_reader import read_any_encoding
from sparse_opt.dialects.sparse_tensor.types import (
    DIM_TO_LVL,
    SPARSE_TENSOR,
    Direction,
    SortAlgorithm,
    count_attr,
    spell_bare,
)
from sparse_opt.formats import Encoding, Levels, levels_of, storage_fields
from sparse_opt.ir import (
    DYNAMIC,
    Attr,
    Flag,
    Folded,
    Op,
    Operand,
    Operands,
    Result,
    Results,
    TensorType,
    Value,
    index,
    index_attr,
)
from sparse_opt.ir.constraints import (
    ANY,
    BOOL,
    INDEX,
    MEMREF,
    SIGNLESS_INTEGER,
    TENSOR,
    containing,
    ranked,
)
from sparse_opt.ir.diagnostics import parenthesized, plural
from sparse_opt.ir.traits import NO_EFFECTS, PURE, SAME_TYPES
from sparse_opt.ir.types import spell_size
from sparse_opt.syntax import Directive, Printer, Reader, Tree

_LEVEL_ARRAY = containing(TENSOR, SIGNLESS_INTEGER | INDEX)
_LENGTH = SIGNLESS_INTEGER | INDEX | ranked(_LEVEL_ARRAY, 0)


class NewOp(Op, name="sparse_tensor.new", traits=[PURE]):
    """Reads a tensor from a file."""

    syntax = "$source attr-dict `:` type($source) `to` type($tensor)"
    source = Operand(ANY)
    tensor = Result(SPARSE_TENSOR)


class OutOp(Op, name="sparse_tensor.out"):
    """Writes a tensor to a file."""

    syntax = "$tensor `,` $dest attr-dict `:` type($tensor) `,` type($dest)"
    tensor = Operand(SPARSE_TENSOR)
    dest = Operand(ANY)


class PrintOp(Op, name="sparse_tensor.print"):
    syntax = "$tensor attr-dict `:` type($tensor)"
    tensor = Operand(SPARSE_TENSOR)


class HasRuntimeLibraryOp(Op, name="sparse_tensor.has_runtime_library"):
    syntax = "attr-dict"
    answer = Result(BOOL)


def _check_arrays(op: Op, tensor: Levels, arrays: Sequence[Value]) -> None:
    """Holds the arrays of assemble or disassemble, values last, to the tensor's storage."""
    fields = storage_fields(tensor.encoding)
    if len(arrays) != len(fields):
        wanted = ", ".join(f"{field.kind.value}[{field.level}]" for field in fields[:-1])
        raise op.error(
            f"has {plural(len(arrays) - 1, 'level array')}, but the encoding stores ({wanted})"
        )
    for field, array in zip(fields, arrays, strict=True):
        type = array.typed(TensorType)
        if type.element is not field.element(tensor):
            raise op.error(f"needs {field.kind.value} of {field.element(tensor)}, but has {type}")
        if field.stride > 1 and type.shape[-1:] != (field.stride,):
            raise op.error(
                f"needs a column of coordinates for each of the {field.stride} COO levels, "
                f"but has {type}"
            )


class AssembleOp(Op, name="sparse_tensor.assemble", traits=[PURE]):
    """Makes a tensor of the arrays that store it."""

    syntax = (
        "` ` `(` $levels `)` `,` $values attr-dict `:` `(` type($levels) `)` `,` type($values)"
        " `to` type($tensor)"
    )
    levels = Operands(_LEVEL_ARRAY)
    values = Operand(TENSOR)
    tensor = Result(SPARSE_TENSOR)

    def verify_signature(self) -> None:
        tensor = levels_of(self.tensor)
        if not tensor.type.is_static:
            raise self.error("needs a result of static shape, since the arrays give no sizes")
        _check_arrays(self, tensor, self.operands)


class AdoptOp(Op, name="sparse_tensor.adopt"):
    """Makes a tensor that owns the buffers which store it. The sizes of its levels follow them.

    An op of our own: unlike assemble, it takes dynamic sizes, and its buffers go with the tensor.
    Last may come how much of each buffer is in use, which the positions tell otherwise.
    """

    syntax = "$parts attr-dict `:` type($parts) `to` type($tensor)"
    parts = Operands(MEMREF | INDEX)
    tensor = Result(SPARSE_TENSOR)

    @property
    def arrays(self) -> list[Value]:
        return self.operands[: len(storage_fields(levels_of(self.tensor).encoding))]

    @property
    def lvl_sizes(self) -> list[Value]:
        return self.operands[len(self.arrays) :][: levels_of(self.tensor).lvl_rank]

    @property
    def used_sizes(self) -> list[Value]:
        return self.operands[len(self.arrays) + len(self.lvl_sizes) :]

    def verify_signature(self) -> None:
        tensor = levels_of(self.tensor)
        if tensor.encoding.is_slice or not tensor.is_identity:
            raise self.error("needs an encoding with the identity map, and no slices")
        arrays = [tensor.buffer_type(f.element(tensor)) for f in storage_fields(tensor.encoding)]
        wanted = [*arrays, *[index] * tensor.lvl_rank]
        if tensor.batch_rank or len(self.operands) > len(wanted):
            wanted += [index] * len(arrays)
        if self.operand_types != wanted:
            raise self.error(f"needs the operands {parenthesized(wanted)} for this tensor")


class DisassembleOp(Op, name="sparse_tensor.disassemble", traits=[PURE]):
    """Copies the arrays of a tensor into buffers, and tells how much of each it filled."""

    syntax = (
        "$tensor attr-dict `:` type($tensor) `out_lvls` `(` $out_levels `:` type($out_levels) `)`"
        " `out_vals` `(` $out_values `:` type($out_values) `)`"
        " `->` `(` type($ret_levels) `)` `,` type($ret_values)"
        " `,` `(` type($lvl_lens) `)` `,` type($val_len)"
    )
    tensor = Operand(SPARSE_TENSOR)
    out_levels = Operands(_LEVEL_ARRAY)
    out_values = Operand(TENSOR)
    ret_levels = Results(_LEVEL_ARRAY, hint="ret_levels")
    ret_values = Result(TENSOR, hint="ret_values")
    lvl_lens = Results(_LENGTH, hint="lvl_lens")
    val_len = Result(_LENGTH, hint="val_len")

    def verify_signature(self) -> None:
        if self.operand_types[1:] != [array.type for array in (*self.ret_levels, self.ret_values)]:
            raise self.error("must give arrays of the same types as the buffers it takes")
        _check_arrays(self, levels_of(self.tensor), self.operands[1:])


class ConvertOp(Op, name="sparse_tensor.convert", traits=[PURE]):
    syntax = "$source attr-dict `:` type($source) `to` type($dest)"
    source = Operand(TENSOR)
    dest = Result(TENSOR)

    def verify_signature(self) -> None:
        source, dest = levels_of(self.source), levels_of(self.dest)
        if source.dim_rank != dest.dim_rank:
            raise self.error(f"cannot change the rank from {source.dim_rank} to {dest.dim_rank}")
        if dest.encoding.is_slice:
            raise self.error("cannot give a slice; use tensor.extract_slice")
        for dim, (old, new) in enumerate(zip(source.dim_shape, dest.dim_shape, strict=True)):
            if new not in (old, DYNAMIC):
                raise self.error(
                    f"cannot change the size of dimension {dim} from {spell_size(old)} to {new}"
                )

    def fold(self) -> Folded:
        return self.source if self.source.type is self.dest.type else None


class ReinterpretMapOp(Op, name="sparse_tensor.reinterpret_map", traits=[NO_EFFECTS]):
    """The same storage under another map from dimensions to levels."""

    syntax = "$source attr-dict `:` type($source) `to` type($dest)"
    source = Operand(SPARSE_TENSOR)
    dest = Result(SPARSE_TENSOR)

    def verify_signature(self) -> None:
        source, dest = levels_of(self.source), levels_of(self.dest)
        _check_same_storage_types(self, source, dest)
        if source.lvl_types != dest.lvl_types:
            raise self.error("cannot change the level types; use sparse_tensor.convert")
        if source.lvl_shape != dest.lvl_shape:
            old, new = ("x".join(map(spell_size, t.lvl_shape)) for t in (source, dest))
            raise self.error(f"cannot change the level sizes from {old} to {new}")

    def fold(self) -> Folded:
        if self.source.type is self.dest.type:
            return self.source
        earlier = self.source.defined_by(ReinterpretMapOp)
        return earlier.source if earlier and earlier.source.type is self.dest.type else None


def _check_same_storage_types(op: Op, source: Levels, dest: Levels) -> None:
    for what, old, new in (
        ("elements", source.element, dest.element),
        ("positions", source.pos_type, dest.pos_type),
        ("coordinates", source.crd_type, dest.crd_type),
    ):
        if old is not new:
            raise op.error(f"cannot change the type of the {what} from {old} to {new}")


class ReorderCOOOp(Op, name="sparse_tensor.reorder_coo", traits=[PURE]):
    """Sorts a list of coordinates in place."""

    syntax = "$algorithm $input_coo attr-dict `:` type($input_coo) `to` type($result_coo)"
    input_coo = Operand(SPARSE_TENSOR)
    algorithm = Attr(SortAlgorithm)
    result_coo = Result(SPARSE_TENSOR)

    def verify_signature(self) -> None:
        source, dest = levels_of(self.input_coo), levels_of(self.result_coo)
        if not (source.is_coo() and dest.is_coo()):
            raise self.error("takes and gives only COO tensors")
        if source.dim_to_lvl is not dest.dim_to_lvl:
            raise self.error("cannot change the map from dimensions to levels")
        _check_same_storage_types(self, source, dest)

    def fold(self) -> Folded:
        return self.input_coo if self.input_coo.type is self.result_coo.type else None


class ConcatenateOp(Op, name="sparse_tensor.concatenate", traits=[PURE]):
    syntax = "$inputs attr-dict `:` type($inputs) `to` type($joined)"
    inputs = Operands(TENSOR)
    dimension = count_attr()
    joined = Result(TENSOR)

    def verify_signature(self) -> None:
        joined, along = self.joined.typed(TensorType), self.dimension.value
        if len(self.inputs) < 2:
            raise self.error("needs at least two tensors")
        if along >= joined.rank:
            raise self.error(f"cannot join tensors of rank {joined.rank} along dimension {along}")
        parts = [value.typed(TensorType) for value in self.inputs]
        for part in parts:
            if not part.is_static or part.rank != joined.rank:
                raise self.error(f"needs inputs of rank {joined.rank} and static shape, not {part}")
        for dim, size in enumerate(joined.shape):
            sizes = [part.shape[dim] for part in parts]
            if dim == along and size not in (DYNAMIC, sum(sizes)):
                raise self.error(
                    f"gives size {size} to dimension {dim}, which sums to {sum(sizes)}"
                )
            if dim != along and len({size, *sizes} - {DYNAMIC}) > 1:
                raise self.error(f"needs one size for dimension {dim}, which it does not join")


class LoadOp(Op, name="sparse_tensor.load", traits=[SAME_TYPES]):
    """The tensor after its values were written in place, or after insertions."""

    syntax = "$tensor (`hasInserts` $has_inserts^)? attr-dict `:` type($tensor)"
    tensor = Operand(SPARSE_TENSOR)
    has_inserts = Flag(key="hasInserts")
    loaded = Result(TENSOR, type="tensor")


class NumberOfEntriesOp(Op, name="sparse_tensor.number_of_entries", traits=[PURE]):
    syntax = "$tensor attr-dict `:` type($tensor)"
    tensor = Operand(SPARSE_TENSOR)
    count = Result(INDEX)


class LvlOp(Op, name="sparse_tensor.lvl", traits=[NO_EFFECTS]):
    """The size of a level."""

    syntax = "attr-dict $source `,` $index `:` type($source)"
    source = Operand(SPARSE_TENSOR)
    index = Operand(INDEX)
    size = Result(INDEX)

    def verify(self) -> None:
        level, rank = self.index.constant_int, levels_of(self.source).lvl_rank
        if level is not None and not 0 <= level < rank:
            raise self.error(f"asks for level {level} of a tensor with {plural(rank, 'level')}")

    def fold(self) -> Folded:
        level, shape = self.index.constant_int, levels_of(self.source).lvl_shape
        if level is None or not 0 <= level < len(shape) or shape[level] == DYNAMIC:
            return None
        return index_attr(shape[level])

    def is_speculatable(self) -> bool:
        return self.index.constant_int is not None


class _BareEncoding(Directive):
    rule = "sparse_tensor_any_encoding"

    def read(self, r: Reader, tree: Tree) -> Encoding:
        return read_any_encoding(tree)

    def write(self, p: Printer, encoding: Encoding) -> str:
        return spell_bare(p, encoding)


class CrdTranslateOp(Op, name="sparse_tensor.crd_translate", traits=[PURE]):
    """Turns the coordinates of dimensions into those of levels, or back."""

    syntax = (
        "$direction `[` $in_crds `]` `as` bare-encoding($encoder) attr-dict `:` type($out_crds)"
    )
    directives = (_BareEncoding,)
    in_crds = Operands(INDEX)
    direction = Attr(Direction)
    encoder = Attr(Encoding)
    out_crds = Results(INDEX)

    def verify_signature(self) -> None:
        ranks = (self.encoder.dim_rank, self.encoder.lvl_rank)
        taken, given = ranks if self.direction is DIM_TO_LVL else reversed(ranks)
        if (len(self.operands), len(self.results)) != (taken, given):
            raise self.error(f"must turn {plural(taken, 'coordinate')} into {given}")

    def fold(self) -> Folded:
        encoder = self.encoder
        map = encoder.dim_to_lvl if self.direction is DIM_TO_LVL else encoder.lvl_to_dim
        if encoder.is_permutation and map is not None and map.positions is not None:
            return [self.operands[position] for position in map.positions]
        earlier = self.operands[0].defined_by(CrdTranslateOp) if self.operands else None
        undoes = (
            earlier is not None
            and earlier.direction is not self.direction
            and earlier.encoder.dim_to_lvl is encoder.dim_to_lvl
            and list(earlier.results) == self.operands
        )
        return earlier.in_crds if earlier and undoes else None
