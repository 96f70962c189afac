"""The ops that front ends emit, and the llvm dialect's metadata, are held to their rules."""

import pytest
from support import sparse_opt

ARGUMENTS = {
    "%i": "index",
    "%f": "f32",
    "%v": "vector<4xf32>",
    "%a": "vector<2x4xf32>",
    "%m": "vector<8xi1>",
    "%t": "tensor<6xf32>",
    "%p": "tensor<2x4xf32>",
    "%b": "memref<6xf32>",
}
DOT = "[affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>]"
TILES = "inner_dims_pos = [0] inner_tiles = [{}] into %p : tensor<6xf32> -> tensor<2x4xf32>"
REDUCTION = "vector.reduction <add>, %v : vector<4xf32> into f32"


@pytest.mark.parametrize(
    ("op", "message"),
    [
        ("index.casts %i : index to index", "must convert an index to an integer"),
        ("ml_program.global_load @none : f32", "not an ml_program.global"),
        ("ml_program.global_store @fixed = %f : f32", "needs @fixed to be mutable"),
        ("ml_program.global_load @fixed : i8", "takes @fixed, a f32, for i8"),
        ("scf.forall (%x, %y) in (4) {}", "needs bounds for each of its variables"),
        (
            "scf.forall (%x) in (4) shared_outs(%o = %t) -> tensor<6xf32> {"
            " scf.forall.in_parallel { tensor.parallel_insert_slice %t into %t[0] [6] [1]"
            " : tensor<6xf32> into tensor<6xf32> } }",
            "must insert into one of the shared_outs",
        ),
        ("affine.parallel (%x) = (0) to (max(1, 2)) {}", "is the 'min' of several"),
        ("affine.parallel (%x) = (0) to (4) step (%i) {}", "must be constants"),
        ("affine.parallel (%x) = (0, 0) to (4) {}", "needs two bounds for each"),
        (
            'affine.parallel (%x) = (0) to (4) reduce ("addi") -> f32 { affine.yield %f : f32 }',
            'cannot reduce f32 with "addi"',
        ),
        ("affine.dma_wait %b[0] : memref<6xf32>", "needs 1 operands of type index"),
        ("memref.dma_wait %b[], %i : memref<6xf32>", "needs a subscript for each dimension"),
        (
            "linalg.softmax dimension(1) ins(%b : memref<6xf32>) outs(%b : memref<6xf32>)",
            "runs along dimension 1",
        ),
        (f"linalg.pack %t {TILES.format(4)}", "needs a padding_value, since 4 does not divide 6"),
        (
            f"linalg.pack %t {TILES.format(3)}",
            "needs the tiles of tensor<6xf32> in tensor<2x3xf32>",
        ),
        (f"linalg.pack %t {TILES.format(0)}", "needs positive tile sizes"),
        (
            f'vector.contract {{indexing_maps = {DOT}, iterator_types = ["parallel"]}}'
            " %v, %v, %f : vector<4xf32>, vector<4xf32> into f32",
            "needs a reduction that runs over both",
        ),
        (
            "vector.multi_reduction <add>, %a, %v [1] : vector<2x4xf32> to vector<4xf32>",
            "must give vector<2xf32>",
        ),
        ("vector.outerproduct %a, %v : vector<2x4xf32>, vector<4xf32>", "a vector of rank 1"),
        (f"vector.mask %m {{ {REDUCTION} }} : vector<8xi1> -> f32", "mask of type vector<4xi1>"),
        ("vector.mask %m { arith.negf %f : f32 } : vector<8xi1> -> f32", "cannot mask"),
        ("vector.transfer_read %b[%i], %f : memref<6xf32>, vector<3xi8>", "from whole elements"),
        ("llvm.fence monotonic", "must be acquire, release"),
        ("llvm.intr.dbg.label <lin = 3>", "has no 'lin'; did you mean 'line'?"),
        ("llvm.intr.dbg.label <line = 3>", "#llvm.di_label needs 'scope'"),
        ('llvm.blocktag <id = "x">', "expected an integer"),
    ],
)
def test_a_broken_op_is_an_error_on_its_line(op, message):
    arguments = ", ".join(f"{name}: {type}" for name, type in ARGUMENTS.items())
    text = (
        "ml_program.global private @fixed(1.0 : f32) : f32\n"
        f"func.func @f({arguments}) {{\n{op}\nreturn\n}}"
    )
    first_line = sparse_opt(stdin=text).err.partition("\n")[0]
    assert first_line.startswith("<stdin>:3:")
    assert message in first_line


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ('dialect_resources: { builtin: { w: "0x04" } }', "must be 0x, its alignment and its"),
        ('dialect_resources: { builtin: "w" }', "expected resources in braces"),
        ('resources: { builtin: { w: "0x04" } }', "cannot read the resources of 'builtin'"),
    ],
)
def test_a_broken_resource_section(section, message):
    assert message in sparse_opt(stdin=f"{{-# {section} #-}}").err


def test_llvm_ir_leaves_out_debug_notes_and_refuses_what_is_only_read():
    text = "llvm.func @f() {{\n{}\nllvm.return\n}}"
    note = 'llvm.intr.dbg.label <scope = #llvm.di_file<"a.c" in "src">>'
    assert "dbg" not in sparse_opt("--emit=llvm", stdin=text.format(note)).checked()
    refused = sparse_opt("--emit=llvm", stdin=text.format("llvm.blocktag <id = 1>"))
    assert "2:1: error: 'llvm.blocktag' can be read and printed" in refused.err


def test_a_winograd_op_is_refused_by_its_own_name():
    text = """func.func @f(%a: tensor<2x3x3x5xf32>, %o: tensor<6x6x5x2xf32>) {
      %r = linalg.winograd_filter_transform fmr(F_4_3) ins(%a : tensor<2x3x3x5xf32>)
        outs(%o : tensor<6x6x5x2xf32>) -> tensor<6x6x5x2xf32>
      return
    }"""
    error = sparse_opt("--sparsifier", stdin=text).err
    assert "2:12: error: 'linalg.winograd_filter_transform' can be read and printed" in error
