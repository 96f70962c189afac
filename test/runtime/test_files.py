"""Reading and writing tensors."""

import gzip
import io

import numpy as np
import pytest
import scipy.io

from sparse_opt import SparseOptError
from sparse_opt.runtime.data.packing import Entries
from sparse_opt.runtime.files import encode_tensor, read_for_new, read_tensor

BANNER = "%%MatrixMarket matrix "
GENERAL = BANNER + "coordinate real general\n% a comment\n2 3 3\n1 1 1.5\n2 3 -2e1\n1 1 1\n"
SYMMETRIC = BANNER + "coordinate integer symmetric\n2 2 2\n1 1 3\n2 1 4\n"
FROSTT = "# a comment\n2 3\n2 3\n1 1 1.5\n2 3 -2e1\n1 1 1\n"
MATRIX = [[2.5, 0, 0], [0, 0, -20]]


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        tensor = read_tensor(str(tmp_path / name))
        return (tensor.to_dense() if isinstance(tensor, Entries) else tensor).tolist()

    return read


@pytest.mark.parametrize(
    "text",
    [
        GENERAL,
        SYMMETRIC,
        BANNER + "coordinate real skew-symmetric\n2 2 1\n2 1 4\n",
        BANNER + "coordinate complex hermitian\n2 2 2\n1 1 1 0\n2 1 4 5\n",
        BANNER + "coordinate pattern general\n2 2 1\n2 1\n",
        BANNER + "array real general\n2 2\n1\n2\n3\n4\n",
        BANNER + "array integer symmetric\n2 2\n1\n2\n3\n",
    ],
)
def test_matrix_market_reads_as_in_scipy(read, text):
    expected = scipy.io.mmread(io.StringIO(text))
    assert read("a.mtx", text) == getattr(expected, "toarray", lambda: expected)().tolist()


@pytest.mark.parametrize(("name", "text"), [("a.mtx", GENERAL), ("a.tns", FROSTT)])
def test_spelling_makes_no_difference(read, name, text):
    for variant in (
        text.replace("\n", "\r\n"),
        "\ufeff" + text,
        text.upper(),
        "\n" + text.replace("\n", "\n \n"),
        text.replace(" ", "\t").rstrip(),
        text.encode("utf-16"),
    ):
        assert read(name, variant) == MATRIX
    assert read(name.upper() + ".gz", gzip.compress(text.encode())) == MATRIX


def test_frostt_without_sizes(read):
    assert read("a.tns", "1 1 2.5\n2 3 -20\n") == MATRIX
    assert read("a.tns", "2 5\n1 7\n3 1\n") == [7, 5, 1]
    assert read("a.tns", "2 (1,-2)\n") == [0, 1 - 2j]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.mtx", GENERAL.replace("2 3 -", "3 3 -"), "Line 5.*out of bounds"),
        ("a.mtx", GENERAL[:-6], "Truncated"),
        ("a.mtx", GENERAL[:-3], "'1 1' in line 6"),
        ("a.mtx", GENERAL.replace("1.5", "1,5"), "'1 1 1,5' in line 4"),
        ("a.mtx", BANNER + "array real symmetric\n2 2\n1\n2\n", "truncated"),
        ("a.mtx", BANNER + f"coordinate real general\n2 2 {10**15}\n1 1 1\n", "more memory"),
        ("a.mtx", "", "does not start like"),
        ("a.mtx.gz", gzip.compress(GENERAL.encode())[:-12], "ended"),
        ("a.tns", FROSTT[:-6], "announces 3 entries, but has 2"),
        ("a.tns", FROSTT.replace("2 3 -", "2 4 -"), "the index 4 in line 5"),
        ("a.tns", FROSTT.replace("-2e1", "x"), "'2 3 x' in line 5"),
        ("a.npy", encode_tensor("a.npy", np.ones(4))[:-8], "not a valid .npy"),
        ("a.npz", encode_tensor("a.npz", np.ones(4))[:-8], "not a valid .npz"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_errors_name_the_file(read, name, content, message):
    with pytest.raises(SparseOptError, match=f"{name}'.*{message}"):
        read(name, content)


@pytest.mark.parametrize("name", ["a.mtx", "a.mtx.gz", "a.tns", "a.npy", "a.npz"])
def test_what_is_written_reads_back(read, name):
    for array in (
        np.array([[0.1, 0], [0, 1 / 3]]),
        np.array([[1j, 0], [0, 2]]),
        np.eye(2, dtype=int),
    ):
        for tensor in array, Entries.of_dense(array):
            assert read(name, encode_tensor(name, tensor)) == array.tolist()


def test_new_reads_only_the_stored_triangle(tmp_path):
    (tmp_path / "a.mtx").write_text(SYMMETRIC)
    with pytest.warns(UserWarning, match="a.mtx' is symmetric"):
        entries = read_for_new(str(tmp_path / "a.mtx"), [2, None], np.dtype("f4"))
    assert entries.to_dense().tolist() == [[3, 0], [4, 0]]
