"""Reading and writing tensors."""

import bz2
import gzip
import io
import itertools
import random

import ml_dtypes
import numpy as np
import pytest
import scipy.io
import scipy.sparse

from sparse_opt import SparseOptError
from sparse_opt.runtime.data.elements import fit_values
from sparse_opt.runtime.data.packing import Entries
from sparse_opt.runtime.files import encode_tensor, read_for_new, read_tensor, table
from sparse_opt.runtime.files.request import Request

BANNER = "%%MatrixMarket matrix "
GENERAL = BANNER + "coordinate real general\n% a comment\n2 3 3\n1 1 1.5\n2 3 -2e1\n1 1 1\n"
SYMMETRIC = BANNER + "coordinate integer symmetric\n2 2 2\n1 1 3\n2 1 4\n"
FROSTT = "# a comment\n2 3\n2 3\n1 1 1.5\n2 3 -2e1\n1 1 1\n"
MATRIX = [[2.5, 0, 0], [0, 0, -20]]
KINDS = ["a.mtx", "a.mtx.gz", "a.tns", "a.tns.bz2", "a.npy", "a.npz"]


@pytest.fixture
def read(tmp_path):
    def read(name, content, dtype=None, rank=None):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        tensor = read_tensor(str(tmp_path / name), Request(rank, dtype and np.dtype(dtype)))
        return tensor.to_dense() if isinstance(tensor, Entries) else tensor

    return read


def one_entry(field, line):
    return f"{BANNER}coordinate {field} general\n1 1 1\n{line}\n"


def random_matrix_market(rng, layout, field, symmetry):
    def number():
        if field.endswith("integer"):
            low, high = (0, 2**64) if field[0] == "u" else (1 - 2**63, 2**63)
            return str(rng.choice([rng.randrange(low, high), rng.randrange(9)]))
        spelled = rng.choice(["{!r}", "{:.3E}", "{:.0f}.", "{:g}"]).format(rng.gauss(0, 1e3))
        return rng.choice([spelled] * 9 + ["inf", "-Infinity", "NaN", ".5", "1e-400"])

    size = rng.randrange(1, 5)
    shape = size, rng.randrange(5) if symmetry == "general" else size
    places = [
        (i + 1, j + 1)
        for j, i in np.ndindex(shape[::-1])
        if symmetry == "general" or i >= j + (symmetry == "skew-symmetric")
    ]
    if layout == "coordinate":
        places = rng.sample(places, rng.randrange(len(places) + 1))
        shape += (len(places),)
    remarks = rng.choice([[""], [" 1"], ["", " ", " % é", "%", "\t7 8", " # x", " weight", ";"]])
    lines = [f"{BANNER}{layout} {field} {symmetry}", "% é", "", " ".join(map(str, shape))]
    for place in places:
        words = [*map(str, place)] * (layout == "coordinate")
        words += [number() for _ in range({"pattern": 0, "complex": 2}.get(field, 1))]
        lines += [""] * (rng.random() < 0.1)
        lines.append(rng.choice([" ", "\t", "  "]).join(words) + rng.choice(remarks))
    return rng.choice(["\n", "\r\n"]).join([*lines, ""])


@pytest.mark.parametrize(
    ("layout", "field", "symmetry"),
    [
        kind
        for kind in itertools.product(
            ["coordinate", "array"],
            ["real", "double", "complex", "integer", "unsigned-integer", "pattern"],
            ["general", "symmetric", "skew-symmetric", "hermitian"],
        )
        if kind[:2] != ("array", "pattern") and kind[1:] != ("unsigned-integer", "skew-symmetric")
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_matrix_market_reads_as_in_scipy(read, monkeypatch, layout, field, symmetry):
    monkeypatch.setattr(table, "_BLOCK_SIZE", 40)
    for seed in range(12):
        text = random_matrix_market(random.Random(seed), layout, field, symmetry)
        expected = scipy.io.mmread(io.BytesIO(text.encode()))
        expected = expected.toarray() if layout == "coordinate" else expected
        # SciPy negates by multiplying, which spreads an infinity to the other part as NaN.
        if (field, symmetry) != ("complex", "skew-symmetric") or np.isfinite(expected).all():
            got = read("a.mtx", text)
            assert got.shape == expected.shape
            for part in np.real, np.imag:
                np.testing.assert_array_equal(part(got), part(expected), text)


@pytest.mark.parametrize(
    ("field", "line", "value"),
    [
        ("real", "1 1 0.15+101", 0.15e101),
        ("real", "+1 1 -.15-101", -0.15e-101),
        ("real", "1 1 1.5D3", 1500),
        ("real", "1 1-2.5", -2.5),
        ("real", "1.0 1.0e0 2", 2),
        ("real", "1 1 1.5 % and\0", 1.5),
        ("complex", "1 1 0.15-101 0.25+101", 0.15e-101 + 0.25e101j),
        ("complex", "1 1 1.0E+00-2.0E+00", 1 - 2j),
        ("integer", "1 1 1e3", 1000),
        ("integer", "1 1 9007199254740993.0", 2**53 + 1),
        ("integer", f"1 1 {-(2**63)}", -(2**63)),
        ("integer", f"1 1 {2**64 - 1}", 2**64 - 1),
        ("pattern", "1 1 5", 1),
    ],
)
def test_a_number_is_read_as_it_is_meant(read, field, line, value):
    assert read("a.mtx", one_entry(field, line)).item() == value
    assert read("a.mtx", one_entry(field, line).rstrip() + " ").item() == value


NO_NUMBERS = ["1,5", "0x10", "1_0", "1+2", "1/2", "2k", "1e", "1.5.2", "1.#INF", "5-", "1\xa0500"]


@pytest.mark.parametrize(
    ("field", "word"),
    [
        *(("real", word) for word in [*NO_NUMBERS, "0.15E 03", "\u0663", "\u22121", ""]),
        *(("integer", word) for word in ["1.5", "nan", "inf", 2**64, -(2**63) - 1, f"{2**52}.5"]),
    ],
)
def test_no_number_is_taken_for_another(read, field, word):
    with pytest.raises(SparseOptError, match=r"a\.mtx' .* line 3"):
        read("a.mtx", one_entry(field, f"1 1 {word}"))
    with pytest.raises(SparseOptError, match=r"a\.tns' .* line 2"):
        read("a.tns", f"1 2 3\n1 1 {word}", np.int64 if field == "integer" else float)


def test_integers_are_exact_whatever_the_field(read):
    assert read("a.mtx", one_entry("real", f"1 1 {2**53 + 1}"), np.int64).item() == 2**53 + 1
    assert read("a.tns", f"1 1.0\n2 {2**53 + 1}\n", np.int64, 1).tolist() == [1, 2**53 + 1]
    assert read("a.tns", f"1 1 {10**30}\n", float).item() == 1e30


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (0, 0)])
def test_matrices_without_elements(read, shape):
    assert read("a.mtx", BANNER + "array real general\n{} {}".format(*shape)).shape == shape
    for name in KINDS:
        assert read(name, encode_tensor(name, np.zeros(shape))).shape == shape
    assert scipy.io.mmread(io.BytesIO(encode_tensor("a.mtx", np.zeros(shape)))).shape == shape


@pytest.mark.parametrize(("name", "text"), [("a.mtx", GENERAL), ("a.tns", FROSTT)])
def test_spelling_makes_no_difference(read, name, text):
    for variant in (
        text.replace("\n", "\r\n"),
        "\ufeff" + text,
        text.upper(),
        "\n" + text.replace("\n", "\n \n"),
        text.replace(" ", "\t").rstrip(),
        text.replace("comment", "café").encode("latin-1"),
    ):
        assert read(name, variant).tolist() == MATRIX
    assert read(name.upper() + ".gz", gzip.compress(text.encode())).tolist() == MATRIX
    assert read(name + ".bz2", bz2.compress(text.encode())).tolist() == MATRIX


def test_frostt_without_sizes(read):
    assert read("a.tns", "1 1 2.5\n2 3 -20\n").tolist() == MATRIX
    assert read("a.tns", "2 5\n1 7\n3 1\n").tolist() == [7, 5, 1]
    assert read("a.tns", "2 5\n1 7\n", rank=1).tolist() == [7, 5]
    assert read("a.tns", "2 (1,-2)\n").tolist() == [0, 1 - 2j]


@pytest.mark.parametrize("last", [-20, -2e-30 - 1e30j, complex(np.inf, np.nan)])
@pytest.mark.parametrize(
    "options",
    [{}, {"header": "i j value", "footer": "end"}, {"header": "2 2\n2 3", "comments": ""}],
)
def test_frostt_from_savetxt(read, last, options):
    for format in "%.18e", "%g":
        file = io.BytesIO()
        np.savetxt(file, np.array([[1, 1, 2.5], [2, 3, last]]), format, "\t", **options)
        np.testing.assert_equal(read("a.tns", file.getvalue()), [[2.5, 0, 0], [0, 0, last]])


def saved(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def archive(**arrays):
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


CSR = {"format": "csr", "shape": (2, 2), "data": [1.0], "indices": [0], "indptr": [0, 1, 1]}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.mtx", GENERAL.replace("2 3 -", "3 3 -"), "line 5, whose index 3 is not from 1 to 2"),
        ("a.mtx", GENERAL.replace("2 3 -", "2 1.5 -"), "line 5, whose index is not an integer"),
        ("a.mtx", GENERAL[:-6], "truncated"),
        ("a.mtx", GENERAL + "1 2 3\n", "line 7, past the 3 entries"),
        ("a.mtx", GENERAL[:-3], "'1 1' in line 6"),
        ("a.mtx", GENERAL.replace("2 3 3", "2 3"), "'2 3' in line 3"),
        ("a.mtx", GENERAL.replace("real", "float"), "'float' in its banner"),
        ("a.mtx", GENERAL.replace("general", "symmetric"), "line 5, whose mirror image"),
        ("a.mtx", GENERAL.encode("utf-16"), "UTF-8"),
        ("a.mtx", BANNER + "array real symmetric\n2 2\n1\n2\n", "truncated"),
        ("a.mtx", BANNER + "array real symmetric\n3 2\n1\n2\n3\n4\n5\n", "3 rows and 2 columns"),
        ("a.mtx", BANNER + f"array integer skew-symmetric\n2 2\n{-(2**63)}\n", "negation"),
        ("a.mtx", BANNER + f"coordinate real general\n2 2 {10**15}\n1 1 1\n", "truncated"),
        ("a.mtx", "", "does not start like"),
        ("a.mtx.gz", gzip.compress(GENERAL.encode())[:-12], "ended"),
        ("a.mtx.bz2", GENERAL, "Invalid data"),
        ("a.tns", FROSTT[:-6], "announces 3 entries, but has 2"),
        ("a.tns", FROSTT.replace("2 3 -", "2 4 -"), "line 5, whose index 4"),
        ("a.tns", FROSTT.replace("-2e1", "x"), "'2 3 x' in line 5"),
        ("a.tns", FROSTT.encode("utf-16"), "UTF-8"),
        ("a.npy", saved(np.ones(4))[:-8], "not a valid .npy"),
        ("a.npy", saved(np.array(["1"])), "does not hold numbers"),
        ("a.npz", archive(a=np.ones(4))[:-8], "not a valid .npz"),
        ("a.npz", archive(**CSR | {"format": 3}), "not a valid .npz"),
        ("a.npz", archive(**CSR | {"indices": [7]}), "index 7"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_errors_name_the_file(read, name, content, message):
    with pytest.raises(SparseOptError, match=f"{name}'.*{message}"):
        read(name, content)


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize(
    ("dtype", "row"),
    [
        (np.uint64, [2**64 - 1, 2**63 + 5, 3]),
        (np.int64, [-(2**63), 2**63 - 1, 2**53 + 1]),
        (np.uint8, [255, 1, 2]),
        (bool, [True, False, True]),
        *((kind, [1 / 3, np.nan, -np.inf]) for kind in ("f8", "f4", "f2", ml_dtypes.bfloat16)),
        *((kind, [0.1j, complex(np.inf, 1), complex(2, np.nan)]) for kind in ("c16", "c8")),
    ],
)
def test_what_is_written_reads_back(read, name, dtype, row):
    array = np.array([row, [0] * 3], dtype)
    for tensor in array, Entries.of_dense(array):
        content = encode_tensor(name, tensor)
        assert fit_values(read(name, content, dtype), array.dtype).tobytes() == array.tobytes()
        if name == "a.mtx":
            theirs = scipy.io.mmread(io.BytesIO(content))
            theirs = theirs.toarray() if tensor is not array else theirs
            assert theirs.astype(dtype).tobytes() == array.tobytes()


def test_a_bfloat16_array_that_numpy_saved(read):
    array = np.array([1.5, -3], ml_dtypes.bfloat16)
    assert read("a.npy", saved(array), array.dtype).tolist() == [1.5, -3]


@pytest.mark.parametrize("shape", [(2**40, 3), (5,), (2, 3, 4), (2**30, 2**30, 2)])
def test_an_npz_takes_room_by_its_entries_in_any_rank(shape):
    entries = Entries(shape, [np.array([size - 1]) for size in shape], np.array([7.0]))
    loaded = scipy.sparse.load_npz(io.BytesIO(encode_tensor("a.npz", entries))).tocoo()
    assert (loaded.shape, loaded.data.tolist()) == (shape, [7])
    assert [column.item() + 1 for column in loaded.coords] == list(shape)


def test_new_reads_only_the_stored_triangle(tmp_path):
    (tmp_path / "a.mtx").write_text(SYMMETRIC)
    with pytest.warns(UserWarning, match="a.mtx' is symmetric"):
        entries = read_for_new(str(tmp_path / "a.mtx"), [2, None], np.dtype("f4"))
    assert entries.to_dense().tolist() == [[3, 0], [4, 0]]


@pytest.mark.parametrize(("value", "dtype"), [(1.5, "i4"), (300, "i1"), (1e300, "f4")])
def test_new_refuses_what_does_not_fit(tmp_path, value, dtype):
    (tmp_path / "a.mtx").write_text(one_entry("real", f"1 1 {value}"))
    with pytest.raises(SparseOptError, match=r"a\.mtx' .*(not an integer|does not fit)"):
        read_for_new(str(tmp_path / "a.mtx"), [None, None], np.dtype(dtype))
