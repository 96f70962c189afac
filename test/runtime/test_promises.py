"""What an encoding promises is checked, or else not relied on."""

import itertools

import numpy as np
import pytest
import scipy.sparse
from support import mlir_runner
from support import sparse_opt as run_sparse_opt

import sparse_opt
from sparse_opt.interpreter import ProgramError, interpret

FORMATS = {
    "csr": "(i : dense, j : compressed)",
    "csc": "(j : dense, i : compressed)",
    "dcsr": "(i : compressed, j : compressed)",
    "rows": "(i : compressed, j : dense)",
    "loose": "(i : dense, j : loose_compressed)",
    "coo": "(i : compressed(nonunique), j : singleton)",
    "soa": "(i : compressed(nonunique), j : singleton(soa))",
    "unordered": "(i : dense, j : compressed(nonordered))",
    "blocks": "(i floordiv 2 : dense, j floordiv 2 : compressed, i mod 2 : dense, j mod 2 : dense)",
    "batches": "(i : batch, j : compressed)",
}


def head(format, more=""):
    encoding = f"#sparse_tensor.encoding<{{ map = (i, j) -> {FORMATS[format]}{more} }}>"
    return f"!t = tensor<4x4xf64, {encoding}>\n!d = tensor<4x4xf64>\n"


def compiled(text):
    return sparse_opt.compile(text, threads=1, cache=False)


FILL = """
func.func @fill(%at: tensor<3x2xindex>) -> !d {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %weights = arith.constant dense<[1.0, 2.0, 4.0]> : tensor<3xf64>
  %empty = tensor.empty() : !t
  %filled = scf.for %n = %c0 to %c3 step %c1 iter_args(%t = %empty) -> !t {
    %i = tensor.extract %at[%n, %c0] : tensor<3x2xindex>
    %j = tensor.extract %at[%n, %c1] : tensor<3x2xindex>
    %x = tensor.extract %weights[%n] : tensor<3xf64>
    %more = tensor.insert %x into %t[%i, %j] : !t
    scf.yield %more : !t
  }
  %t = sparse_tensor.load %filled hasInserts : !t
  %r = sparse_tensor.convert %t : !t to !d
  return %r : !d
}"""
PLACES = [(0, 0), (0, 3), (1, 1), (3, 0), (3, 2)]
ORDERS = {"csc": lambda i, j: (j, i), "blocks": lambda i, j: (i // 2, j // 2, i, j)}


@pytest.mark.parametrize("format", FORMATS)
def test_insertion_in_any_order_is_right_or_an_error(format):
    kernel, key = compiled(head(format) + FILL), ORDERS.get(format, lambda i, j: (i, j))
    refused = 0
    for places in itertools.product(PLACES, repeat=3):
        expected = np.zeros((4, 4))
        for place, weight in zip(places, [1, 2, 4], strict=True):
            expected[place] = weight + expected[place] * (format in ("coo", "soa"))
        try:
            assert np.array_equal(kernel(np.array(places)), expected), places
        except sparse_opt.SparseOptError as error:
            assert list(places) != sorted(set(places), key=lambda place: key(*place))
            assert "in the order of the levels" in str(error) or "repeated" in str(error)
            refused += 1
    assert refused


@pytest.mark.parametrize("format", ["csr", "dcsr", "blocks"])
def test_the_interpreter_takes_no_insertion_out_of_order(format):
    module = sparse_opt.parse(head(format) + FILL)
    (filled,) = interpret(module, "fill", [np.array([[0, 1], [3, 0], [3, 3]])]).results
    assert filled[3, 3] == 4
    with pytest.raises(ProgramError, match="order of the levels"):
        interpret(module, "fill", [np.array([[3, 3], [0, 1], [3, 0]])])


def with_library(text):
    lowered = run_sparse_opt("--sparsifier=enable-runtime-library=true", stdin=text)
    return mlir_runner(lowered.checked())


@pytest.mark.parametrize("format", ["csr", "dcsr", "coo"])
def test_the_library_takes_no_insertion_out_of_order(format):
    def run(places):
        main = f"""
        func.func @main() {{
          %at = arith.constant dense<{places}> : tensor<3x2xindex>
          %d = call @fill(%at) : (tensor<3x2xindex>) -> !d
          %c3 = arith.constant 3 : index
          %x = tensor.extract %d[%c3, %c3] : !d
          vector.print %x : f64
          return
        }}"""
        return with_library(head(format) + FILL + main)

    assert run([[0, 1], [3, 0], [3, 3]]).checked() == "4\n"
    assert run([[3, 3], [0, 1], [3, 0]]).status != 0


ASSEMBLE = """
!list = tensor<?xindex>
func.func @f(%pos: !list, %crd: !list, %values: tensor<?xf64>) -> !d {
  %t = sparse_tensor.assemble (%pos, %crd), %values : (!list, !list), tensor<?xf64> to !t
  %r = sparse_tensor.convert %t : !t to !d
  return %r : !d
}"""


@pytest.mark.parametrize("format", ["csr", "unordered"])
def test_assemble_checks_its_arrays(format):
    kernel, positions, values = compiled(head(format) + ASSEMBLE), [0, 2, 2, 2, 3], np.ones(3)
    assert np.argwhere(kernel(positions, [1, 3, 0], values)).tolist() == [[0, 1], [0, 3], [3, 0]]
    malformed = [
        ("positions of level 1 that are too few", [0, 2, 3], [1, 3, 0], values),
        ("positions of level 1 that do not start at zero", [1, 2, 2, 2, 3], [1, 3, 0], values),
        ("positions of level 1 that descend", [0, 2, 1, 2, 3], [1, 3, 0], values),
        ("positions of level 1 that descend", [0, 2**40, 2, 2, 3], [1, 3, 0], values),
        ("coordinates of level 1 that are too few", positions, [1, 3], values),
        ("coordinates of level 1 that are out of bounds", positions, [1, 4, 0], values),
        ("coordinates of level 1 that .*repeated", positions, [1, 1, 0], values),
        ("values that are too few", positions, [1, 3, 0], values[:2]),
    ]
    if format == "csr":
        malformed.append(("out of order", positions, [3, 1, 0], values))
    else:
        assert kernel(positions, [3, 1, 0], values)[0].tolist() == [0, 1, 0, 1]
    for message, *arrays in malformed:
        with pytest.raises(sparse_opt.SparseOptError, match=message):
            kernel(*arrays)


def test_a_tensor_that_the_program_makes_keeps_its_values_despite_explicit_val():
    text = """
    func.func @f(%d: !d, %x: tensor<4xf64>, %y: tensor<4xf64>) -> tensor<4xf64> {
      %t = sparse_tensor.convert %d : !d to !t
      %r = linalg.matvec ins(%t, %x : !t, tensor<4xf64>) outs(%y : tensor<4xf64>) -> tensor<4xf64>
      return %r : tensor<4xf64>
    }"""
    kernel = compiled(head("csr", ", explicitVal = 1.0 : f64") + text)
    assert kernel(5 * np.eye(4), np.ones(4), np.zeros(4)).tolist() == [5] * 4


@pytest.mark.parametrize("width", [8, 16, 32])
def test_the_library_narrows_no_coordinate_that_does_not_fit(width):
    def run(size):
        return with_library(f"""
        #Wide = #sparse_tensor.encoding<{{ map = (i) -> (i : compressed) }}>
        #Narrow = #sparse_tensor.encoding<{{ map = (i) -> (i : compressed), crdWidth = {width} }}>
        func.func @narrow(%wide: tensor<?xf64, #Wide>) {{
          %t = sparse_tensor.convert %wide : tensor<?xf64, #Wide> to tensor<?xf64, #Narrow>
          sparse_tensor.print %t : tensor<?xf64, #Narrow>
          return
        }}
        func.func @main() {{
          %listed = arith.constant sparse<[[{size - 1}]], [1.0]> : tensor<{size}xf64>
          %wide = sparse_tensor.convert %listed : tensor<{size}xf64> to tensor<?xf64, #Wide>
          call @narrow(%wide) : (tensor<?xf64, #Wide>) -> ()
          return
        }}""")

    assert "crd[0] : ( 99 )" in run(100).checked()
    assert run(2**width + 4).status != 0


def constant_program(format, count, size):
    rng = np.random.default_rng(count)
    places = np.transpose(np.divmod(rng.choice(size * size, count, replace=False), size))
    values = np.arange(count) + 0.5
    text = f"""
    func.func @f() -> !t {{
      %c = arith.constant sparse<{places.tolist()}, {values.tolist()}> : !d
      %t = sparse_tensor.convert %c : !d to !t
      return %t : !t
    }}"""
    dense = np.zeros((size, size))
    dense[tuple(places.T)] = values
    return head(format).replace("4x4", f"{size}x{size}") + text, dense


@pytest.mark.parametrize("format", ["csr", "csc", "coo", "blocks"])
def test_a_sparse_constant_is_data_and_not_code(format):
    (few, _), (many, dense) = (constant_program(format, count, 100) for count in (10, 500))
    assert np.array_equal(compiled(many)().toarray(), dense)
    flag = "--sparsification-and-bufferization=enable-runtime-library=false"
    lines = [run_sparse_opt(flag, stdin=text).checked().count("\n") for text in (few, many)]
    assert lines[0] == lines[1]


@pytest.mark.parametrize("count", [1, 6], ids=["unrolled", "as data"])
def test_the_first_of_two_entries_of_a_constant_counts(count):
    places = [[n // 4, n % 4] for n in range(count)] * 2
    text = f"""
    func.func @f() -> !t {{
      %c = arith.constant sparse<{places}, {[1.0] * count + [2.0] * count}> : !d
      %t = sparse_tensor.convert %c : !d to !t
      return %t : !t
    }}"""
    assert compiled(head("csr") + text)().data.tolist() == [1] * count


@pytest.mark.parametrize("format", ["csr", "coo"])
def test_a_conversion_allocates_by_no_long_dimension(format):
    width = 2**45
    text = f"""
    {head(format).replace("4x4", "?x?")}
    #DCSC = #sparse_tensor.encoding<{{ map = (i, j) -> (j : compressed, i : compressed) }}>
    func.func @f(%a: !t) -> !t {{
      %by_columns = sparse_tensor.convert %a : !t to tensor<?x?xf64, #DCSC>
      %r = sparse_tensor.convert %by_columns : tensor<?x?xf64, #DCSC> to !t
      return %r : !t
    }}"""
    wide = scipy.sparse.csr_array(([1.0, 2.0], [width - 1, 5], [0, 1, 2]), shape=(2, width))
    result = compiled(text)(wide).tocoo()
    assert (result.col.tolist(), result.data.tolist()) == ([width - 1, 5], [1, 2])


WELL_FORMED = {
    "csc": [[0, 1, 1, 3, 3], [2, 0, 3]],
    "dcsr": [[0, 2], [1, 3], [0, 2, 3], [0, 2, 1]],
    "rows": [[0, 2], [1, 3]],
    "loose": [[1, 3, 0, 0, 0, 1, 0, 0], [2, 0, 3]],
    "coo": [[0, 3], [[0, 1], [2, 0], [2, 3]]],
    "blocks": [[0, 2, 2], [0, 1]],
    "batches": [[[0, 2], [0, 0], [0, 1], [0, 1]], [[1, 2], [0, 0], [3, 0], [0, 0]]],
}


@pytest.mark.parametrize("format", WELL_FORMED)
def test_assemble_refuses_just_what_the_interpreter_does(format):
    arrays = [np.array(array) for array in WELL_FORMED[format]]
    values = np.arange(1.0, 9.0).reshape((4, 2) if format == "batches" else 8)
    *types, value_type = (
        f"tensor<{'x'.join(map(str, a.shape))}x{'f64' if a is values else 'index'}>"
        for a in (*arrays, values)
    )
    names = [f"%a{n}" for n in range(len(arrays))]
    text = f"""{head(format)}
    func.func @f({", ".join(map("{}: {}".format, names, types))}, %v: {value_type}) -> !d {{
      %t = sparse_tensor.assemble ({", ".join(names)}), %v
        : ({", ".join(types)}), {value_type} to !t
      %r = sparse_tensor.convert %t : !t to !d
      return %r : !d
    }}"""
    kernel, module, refusals = compiled(text), sparse_opt.parse(text), set()
    for number, array in enumerate(arrays):
        for place, changed in itertools.product(np.ndindex(array.shape), [0, 1, 3, 4, 2**40, -1]):
            given = [*map(np.copy, arrays), values]
            given[number][place] = changed
            try:
                (expected,) = interpret(module, "f", given).results
            except ProgramError:
                expected = None
            try:
                result = kernel(*given)
            except sparse_opt.SparseOptError:
                result = None
            assert np.array_equal(result, expected), given
            refusals.add(result is None)
    assert refusals == {True, False}


def test_the_library_counts_no_more_entries_than_positions_can():
    def run(size):
        return with_library(f"""
        #Narrow = #sparse_tensor.encoding<{{ map = (i) -> (i : compressed), posWidth = 8 }}>
        func.func @main() {{
          %ones = arith.constant dense<1.0> : tensor<{size}xf64>
          %t = sparse_tensor.convert %ones : tensor<{size}xf64> to tensor<?xf64, #Narrow>
          sparse_tensor.print %t : tensor<?xf64, #Narrow>
          return
        }}""")

    assert "nse = 255" in run(255).checked()
    assert run(256).status != 0


def test_the_library_reads_no_file_into_blocks_that_do_not_divide_it(tmp_path, monkeypatch):
    text = """
    func.func private @getTensorFilename(index) -> !llvm.ptr
    func.func @main() {
      %c0 = arith.constant 0 : index
      %name = call @getTensorFilename(%c0) : (index) -> !llvm.ptr
      %t = sparse_tensor.new %name : !llvm.ptr to !t
      sparse_tensor.print %t : !t
      return
    }"""
    monkeypatch.setenv("TENSOR0", str(tmp_path / "a.mtx"))

    def run(columns):
        entries = f"2 {columns} 1\n1 {columns} 1\n"
        (tmp_path / "a.mtx").write_text(f"%%MatrixMarket matrix coordinate real general\n{entries}")
        return with_library(head("blocks").replace("4x4", "?x?") + text)

    assert "nse = 4" in run(4).checked()
    assert run(5).status != 0
