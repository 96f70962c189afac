"""--report."""

import random
from html.parser import HTMLParser

import pytest
from support import EXAMPLES, SPLIT, sparse_opt

from sparse_opt.insight.explain.document import Lattice, LatticePoint
from sparse_opt.insight.report import changes
from sparse_opt.insight.report.changes import Mark, abridged, compare
from sparse_opt.insight.report.figures import figure
from sparse_opt.insight.report.history import Allowance

TO_LOOPS = ["--linalg-generalize-named-ops", "--sparse-reinterpret-map", "--sparsification"]
SPMV = (EXAMPLES / "spmv.mlir").read_text()


class Page(HTMLParser):
    """Each element as its tag, attributes and text. Tags must nest."""

    def __init__(self, html):
        super().__init__()
        self.elements, self._open = [], []
        self.feed(html)
        assert self._open == []

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes), []))
        if tag != "meta":
            self._open.append(self.elements[-1])

    def handle_endtag(self, tag):
        assert self._open.pop()[0] == tag

    def handle_data(self, data):
        for _, _, texts in self._open:
            texts.append(data)

    def texts(self, tag, kind=None):
        return [
            "".join(texts)
            for name, attributes, texts in self.elements
            if name == tag and kind in (None, attributes.get("class"))
        ]


@pytest.fixture
def report(tmp_path):
    def run(*arguments, stdin="", status=0):
        outcome = sparse_opt(f"--report={tmp_path / 'out.html'}", *arguments, stdin=stdin)
        assert outcome.status == status, outcome.err
        return Page((tmp_path / "out.html").read_text("utf-8"))

    return run


def test_graphs_and_lattices_are_drawn(report):
    page = report(EXAMPLES / "add.mlir", *TO_LOOPS)
    assert page.texts("p", "formula") == ["C(i, j) = A(i, j) + B(i, j)"]
    assert page.texts("g", "needed") == ["A, C", "B", "A, B', C"]
    assert page.texts("text", "stored") == ["{}", "{A, B'}", "{A}", "{B'}"]
    assert len(page.texts("line")) == 2


def test_points_of_which_neither_covers_the_other_lie_side_by_side():
    points = [LatticePoint(tuple(stored), "") for stored in ("abc", "ab", "c")]
    picture = Page(figure(Lattice("", points)))
    top, left, right = (float(keys["y"]) for tag, keys, _ in picture.elements if tag == "rect")
    assert top < left == right


def test_changes_are_marked(report):
    page = report(*TO_LOOPS, "--symbol-dce", stdin=SPMV)
    assert "linalg.matvec" in page.texts("span", "removed")[0]
    assert sum("scf.for" in line for line in page.texts("span", "added")) == 2
    assert not any("func.func" in line for line in page.texts("span", "added"))
    assert page.texts("div", "idle") == ["symbol-dceno change"]


def test_a_pass_on_functions_is_one_step(report):
    second = SPMV[SPMV.index("func.func") :].replace("@spmv", "@again")
    page = report("-p", "func.func(linalg-generalize-named-ops,cse,cse)", stdin=SPMV + second)
    assert page.texts("summary") == ["input", "linalg-generalize-named-ops+12-2"]
    assert len(page.texts("div", "idle")) == 2
    assert len(page.texts("pre", "listing")) == 3


def test_streams_are_the_same(tmp_path):
    with_report = sparse_opt(f"--report={tmp_path / 'out.html'}", *TO_LOOPS, stdin=SPMV)
    assert with_report == sparse_opt(*TO_LOOPS, stdin=SPMV)


def test_input_is_escaped_and_nothing_is_fetched(report, tmp_path):
    text = "</pre></svg></title><script>alert(1)</script><img src=x onerror='y'>&amp;"
    program = (
        SPMV.replace("@spmv", f'@"{text}\\FF\\00"')
        .replace("-> tensor<?xf64> {", f'-> tensor<?xf64> attributes {{note = "{text}"}} {{')
        .replace("-> tensor<?xf64>\n", f'-> tensor<?xf64> loc("{text}":1:1)\n')
    )
    source = tmp_path / '<img src=x>".mlir'
    source.write_text(f"{program}{SPLIT}{text}")
    page = report(source, "--split-input-file", *TO_LOOPS, status=1)
    assert page.texts("h1") == [str(source)]
    assert page.texts("h3")[0].count(text) == 2
    assert page.texts("pre", "listing")[0].count(text) == 2
    assert text in page.texts("pre", "failure")[0]
    assert not {"script", "img", "link", "a"} & {tag for tag, _, _ in page.elements}
    assert not {"src", "href", "onerror"} & {key for _, keys, _ in page.elements for key in keys}
    assert "url(" not in page.texts("style")[0] and "@import" not in page.texts("style")[0]


def test_parts_and_failures(report):
    flags = ["--split-input-file", *TO_LOOPS, "--sparse-vectorization"]
    page = report(*flags, stdin=f"junk{SPLIT}{SPMV}", status=1)
    assert page.texts("h2", "part") == ["Part 1, from line 1", "Part 2, from line 2"]
    assert "vl=0" in page.texts("pre", "failure")[1]
    assert page.texts("span", "badge bad") == ["failed"]
    assert len(page.texts("article")) == 1


def test_a_full_page_only_names_the_passes(report, monkeypatch):
    monkeypatch.setattr("sparse_opt.cli.explaining.Allowance", lambda: Allowance(1))
    page = report(*TO_LOOPS, stdin=SPMV)
    assert len(page.texts("pre", "listing")) == 1
    assert ["the page is full" in text for text in page.texts("div", "idle")] == [True] * 3


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--report=input"], "would replace the input"),
        (["--report=link"], "would replace the input"),
        (["--report=out", "-o", "./out"], "would replace each other"),
        (["--report", "other.mlir"], "takes the name of the page"),
        (["--report=-"], "cannot share standard output"),
        (["--report="], "needs the name of a file"),
        (["--report=missing/out.html", "-o", "out"], "cannot write 'missing/out.html'"),
    ],
)
def test_bad_names_leave_all_files_alone(flags, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "input").write_text(SPMV)
    (tmp_path / "link").symlink_to("input")
    outcome = sparse_opt("input", *flags)
    assert outcome.status == 1 and message in outcome.err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["input", "link"]
    assert (tmp_path / "input").read_text() == SPMV


def test_renumbering_is_no_change_unless_it_is_the_only_one():
    lines = compare("%0 = a\nuse %0", "%0 = new\n%1 = a\nuse %1")
    assert [line.mark for line in lines] == [Mark.ADDED, Mark.SAME, Mark.SAME]
    assert [line.mark for line in compare("use %0", "use %1")] == [Mark.REMOVED, Mark.ADDED]


@pytest.mark.parametrize("most_pairs", [0, 10**6])
def test_marks_lead_from_one_text_to_the_other(most_pairs, monkeypatch):
    monkeypatch.setattr(changes, "_MOST_PAIRS", most_pairs)
    rng = random.Random(0)
    for _ in range(100):
        old, new = (rng.choices("abcd", k=rng.randint(1, 12)) for _ in range(2))
        lines = compare("\n".join(old), "\n".join(new))
        assert [text for mark, text in lines if mark is not Mark.ADDED] == old
        assert [text for mark, text in lines if mark is not Mark.REMOVED] == new


def test_long_listings_keep_their_changes():
    old = [f"op {number % 7}" for number in range(5000)]
    lines = abridged(compare("\n".join(old), "\n".join([*old[:2500], "new", *old[2500:]])))
    assert len(lines) == 15
    assert [text for mark, text in lines if mark is not Mark.SAME] == [
        "2,494 unchanged lines",
        "new",
        "2,494 unchanged lines",
    ]
