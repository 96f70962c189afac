"""Runs the code of sparse-tensor-codegen and sparse-buffer-rewrite, and compares it with LLVM's."""

import itertools
import random
import signal

import pytest
from stored_tensors import Format, main, numbers, run
from support import ROOT, assert_same_as_llvm, mlir_runner, needs_llvm, sparse_opt

pytestmark = needs_llvm

COO = ("compressed(nonunique)", "singleton")
SOA = ("compressed(nonunique)", "singleton(soa)")
PIECES = [
    ("dense",),
    ("compressed",),
    ("loose_compressed",),
    COO,
    SOA,
    ("loose_compressed(nonunique)", "singleton"),
    ("compressed(nonunique)", "singleton(nonunique)", "singleton"),
]
TWO_FOUR = ("dense", "dense", "structured[2, 4]")


def level_sequences(length):
    for batches in range(3):
        for pieces in itertools.product(PIECES, repeat=length):
            yield ("batch",) * batches + sum(pieces, ())


def random_case(rng, levels):
    shape = tuple(rng.choice([0, *[1, 2, 3, 3] * 5]) for _ in levels)
    places = list(itertools.product(*map(range, shape)))
    chosen = sorted(rng.sample(places, min(len(places), rng.choice([0, 1, 3, 8, 40]))))
    format = Format(levels, shape, rng.choice([0, 8, 16, 32, 64]), rng.random() < 0.5)
    return format, {at: n for n, at in enumerate(chosen, 1)}


def assert_stores(cases):
    functions = [format.filling(f"case{n}", entries) for n, (format, entries) in enumerate(cases)]
    calls = [f"call @case{n}() : () -> ()" for n in range(len(cases))]
    printed = iter(numbers("".join(functions) + main(*calls)))
    for format, entries in cases:
        assert format.read(printed) == list(entries.items()), format
    assert next(printed, None) is None


def test_insertion_into_random_levels():
    rng = random.Random(1)
    sequences = [*level_sequences(1), *level_sequences(2)]
    assert_stores([random_case(rng, levels) for levels in rng.sample(sequences, 8)])


def test_insertion_with_top_bits_no_batches_and_short_groups():
    rows = {(row, 100 + column): 1 + column for row in (1, 3) for column in range(100)}
    groups = {(0, 0, 3): 1, (1, 0, 0): 2, (1, 1, 1): 3, (1, 1, 2): 4, (2, 0, 1): 5}
    assert_stores(
        [
            (Format(("compressed", "dense"), (256, 2), 8), {(200, 0): 1, (200, 1): 2}),
            (Format(("dense", "compressed"), (5, 256), 8), rows),
            (Format(("batch", *COO), (0, 2, 2)), {}),
            (Format(TWO_FOUR, (4, 2, 4), 8), groups),
        ]
    )


@pytest.mark.parametrize(
    ("format", "entries"),
    [
        (Format(("dense", "compressed"), (2, 200), 8), itertools.product(range(2), range(200))),
        (Format(("compressed",), (300,), 8, dynamic=True), [(256,)]),
        (Format(TWO_FOUR, (1, 1, 4)), [(0, 0, 0), (0, 0, 1), (0, 0, 2)]),
    ],
)
def test_an_entry_that_does_not_fit_stops_the_program(format, entries):
    program = format.filling("main", dict.fromkeys(entries, 1))
    assert run(program).status == -signal.SIGABRT


def assembling(name, format, *arrays):
    """Assembles constants; a list of lists is a matrix."""
    lines, types = [], []
    for n, array in enumerate(arrays):
        shape = f"{len(array)}x{len(array[0])}" if isinstance(array[0], list) else len(array)
        number = f"i{format.width}" if format.width else "index"
        types.append(f"tensor<{shape}x{'i32' if n == len(arrays) - 1 else number}>")
        lines.append(f"{name}_in{n} = arith.constant dense<{array}> : {types[-1]}")
    *levels, values = (f"{name}_in{n}" for n in range(len(arrays)))
    lines.append(
        f"{name} = sparse_tensor.assemble ({', '.join(levels)}), {values}"
        f" : ({', '.join(types[:-1])}), {types[-1]} to {format.type}"
    )
    return "\n".join(lines)


def test_assembled_tensors_are_measured_and_never_changed_or_freed():
    loose = Format(("dense", "loose_compressed"), (3, 4))
    batched = Format(("batch", "compressed"), (2, 4))
    grouped = Format(TWO_FOUR, (1, 2, 4))
    unordered = Format(("compressed(nonunique, nonordered)", "singleton(nonordered, soa)"), (4, 4))
    ordered, narrow = Format(SOA, (4, 4)), Format(("compressed",), (256,), 8)
    wide = narrow._replace(width=32)
    program = main(
        assembling("%loose", loose, [2, 3, 0, 2, 0, 0], [0, 3, 1], [1, 2, 3]),
        assembling("%batched", batched, [[0, 1], [0, 2]], [[3, 0], [1, 2]], [[1, 0], [2, 3]]),
        assembling("%grouped", grouped, [0, 2, 1, 3], [1, 2, 3, 4]),
        assembling("%unordered", unordered, [0, 3], [3, 0, 0], [1, 2, 1], [1, 2, 3]),
        assembling("%narrow", narrow, [0, 1], [200], [7]),
        f"%ordered = sparse_tensor.reorder_coo heap_sort %unordered"
        f" : {unordered.type} to {ordered.type}",
        f"%wide = sparse_tensor.convert %narrow : {narrow.type} to {wide.type}",
        loose.printing("%loose"),
        batched.printing("%batched"),
        grouped.printing("%grouped"),
        ordered.printing("%ordered"),
        wide.printing("%wide"),
        f"bufferization.dealloc_tensor %loose : {loose.type}",
    )
    printed = iter(numbers(program))
    assert loose.read(printed) == [((0, 1), 3), ((1, 0), 1), ((1, 3), 2)]
    assert batched.read(printed) == [((0, 3), 1), ((1, 1), 2), ((1, 2), 3)]
    assert [at for at, _ in grouped.read(printed)] == [(0, 0, 0), (0, 0, 2), (0, 1, 1), (0, 1, 3)]
    assert ordered.read(printed) == [((0, 1), 3), ((0, 2), 2), ((3, 1), 1)]
    assert wide.read(printed) == [((200,), 7)]


@pytest.mark.parametrize("library", ["true", "false"])
def test_a_file_with_a_short_group(library, tmp_path):
    path = tmp_path / "short.mtx"
    path.write_text("%%MatrixMarket matrix coordinate real general\n2 4 3\n1 4 5\n2 1 6\n2 3 7\n")
    levels = "i : dense, j floordiv 4 : dense, j mod 4 : structured[2, 4]"
    grouped = f"tensor<2x4xf32, #sparse_tensor.encoding<{{ map = (i, j) -> ({levels}) }}>>"
    program = "func.func private @getTensorFilename(index) -> !llvm.ptr\n" + main(
        "%c0 = arith.constant 0 : index",
        "%pad = arith.constant 0.0 : f32",
        "%path = call @getTensorFilename(%c0) : (index) -> !llvm.ptr",
        f"%read = sparse_tensor.new %path : !llvm.ptr to {grouped}",
        f"%plain = sparse_tensor.convert %read : {grouped} to tensor<2x4xf32>",
        "%all = vector.transfer_read %plain[%c0, %c0], %pad : tensor<2x4xf32>, vector<2x4xf32>",
        "vector.print %all : vector<2x4xf32>",
    )
    lowered = sparse_opt(f"--sparsifier=enable-runtime-library={library}", stdin=program).checked()
    printed = mlir_runner(lowered, TENSOR0=str(path)).checked()
    assert printed == "( ( 0, 0, 0, 5 ), ( 6, 0, 7, 0 ) )\n"


def test_each_sort_orders_rows_by_their_permuted_keys():
    rng = random.Random(2)
    rows = [[rng.randrange(200), rng.randrange(4), n] for n in range(1100)]
    flat, whole = [*itertools.chain(*rows)], f"memref<{3 * len(rows)}xi32>"
    algorithms = ["insertion_sort_stable", "quick_sort", "heap_sort", "hybrid_quick_sort"]
    counts = [0, 1, 2, 31, len(rows)]
    sorts = [
        f"""
        func.func @{algorithm}(%n: index) {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c3 = arith.constant 3 : index
          %given = memref.get_global @rows : {whole}
          %xy = memref.alloc() : {whole}
          memref.copy %given, %xy : {whole} to {whole}
          sparse_tensor.sort {algorithm} %n, %xy
            {{perm_map = affine_map<(i, j) -> (j, i)>, ny = 1 : index}} : {whole}
          %end = arith.muli %n, %c3 : index
          scf.for %i = %c0 to %end step %c1 {{
            %x = memref.load %xy[%i] : {whole}
            vector.print %x : i32
          }}
          return
        }}"""
        for algorithm in algorithms
    ]
    calls = [f"%n{n} = arith.constant {n} : index" for n in counts]
    calls += [f"call @{name}(%n{n}) : (index) -> ()" for name in algorithms for n in counts]
    data = f"memref.global constant @rows : {whole} = dense<{flat}>"
    printed = iter(numbers("\n".join([data, *sorts, main(*calls)])))
    for algorithm, count in itertools.product(algorithms, counts):
        got = [[next(printed) for _ in range(3)] for _ in range(count)]
        expected = sorted(rows[:count], key=lambda row: (row[1], row[0]))
        assert [row[:2] for row in got] == [row[:2] for row in expected]
        assert got == expected if "stable" in algorithm else sorted(got) == sorted(expected)


@pytest.mark.parametrize(
    ("name", "flag"),
    [
        ("sparse_tensor_codegen/as_llvm", "--sparse-tensor-codegen"),
        ("sparse_tensor_codegen/options", "--sparse-tensor-codegen=enable-buffer-initialization"),
        ("sparse_buffer_rewrite/sort", "--sparse-buffer-rewrite"),
        ("sparse_storage_specifier_to_llvm/fields", "--sparse-storage-specifier-to-llvm"),
    ],
)
def test_same_bytes_as_llvm(name, flag):
    assert_same_as_llvm((ROOT / "test" / "transforms" / f"{name}.mlir").read_text(), flag)
