"""Where the cache is, and what is kept in it."""

import os
import subprocess
import sys

import pytest

from sparse_opt.disk_cache import cache_allowed, cache_path
from sparse_opt.syntax import table_builder, tables

RULES = 'start: X "+" X'
TWICE = "func.func @twice(%x: f64) -> f64 { %r = arith.addf %x, %x : f64  return %r : f64 }"


@pytest.mark.parametrize(
    ("xdg", "home", "expected"),
    [
        ("/fast", "/home/me", "/fast/sparse-opt/x"),
        ("cache", "/home/me", "/home/me/.cache/sparse-opt/x"),
        ("", "/home/me", "/home/me/.cache/sparse-opt/x"),
        ("~/cache", "me", None),
        ("", "", None),
    ],
)
def test_the_cache_is_never_at_a_relative_path(monkeypatch, xdg, home, expected):
    monkeypatch.setenv("XDG_CACHE_HOME", xdg)
    monkeypatch.setenv("HOME", home)
    assert cache_path("x") == expected


def test_a_user_without_a_home_has_no_cache(monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.delenv("HOME", raising=False)
    monkeypatch.setattr(os.path, "expanduser", lambda path: path)
    assert cache_path("x") is None


@pytest.mark.parametrize(
    "call", ["from sparse_opt.cli.run import main; assert main() == 0"], ids=["sparse-run"]
)
def test_no_cache_opens_nothing_in_it(tmp_path, call):
    watch = "import sys; sys.addaudithook(lambda name, args: name == 'open' and print(args[0]))"
    ran = subprocess.run(
        [sys.executable, "-c", f"{watch}\n{call}", "--no-cache", "--arg", "21"],
        input=TWICE,
        text=True,
        capture_output=True,
        env={**os.environ, "XDG_CACHE_HOME": str(tmp_path)},
        check=True,
    )
    assert "42" in ran.stdout and str(tmp_path) not in ran.stdout
    assert not list(tmp_path.iterdir())


def place_grammar(folder, monkeypatch, tmp_path):
    folder.mkdir(parents=True)
    (folder / "core.lark").write_text("%declare X\n")
    (folder / "attributes.lark").touch()
    monkeypatch.setattr(tables, "_PACKAGE", str(tmp_path / "package"))
    monkeypatch.setattr(tables, "_folder", tables._Folder)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return folder


@pytest.fixture
def installed(tmp_path, monkeypatch):
    return place_grammar(tmp_path / "package" / "grammar", monkeypatch, tmp_path)


@pytest.fixture
def grammar(tmp_path, monkeypatch):
    return place_grammar(tmp_path / "grammar", monkeypatch, tmp_path)


def test_tables_that_came_with_the_package_are_not_built_again(installed, monkeypatch):
    text = tables.grammar_text(RULES)
    built = table_builder.build_tables(text)
    tables.save_tables(built, str(installed / "tables" / tables.file_name(text)))
    monkeypatch.delattr(table_builder, "build_tables")
    assert tables.load_tables(RULES) == built


def test_the_tables_of_other_rules_stay_out_of_the_package(installed, tmp_path):
    tables.load_tables(RULES)
    assert list(tmp_path.glob("cache/**/*.tables")) and not list(installed.glob("**/*.tables"))


def test_a_checkout_keeps_its_tables_and_mends_them(grammar, tmp_path):
    productions = tables.load_tables(RULES).productions
    (kept,) = grammar.glob("__pycache__/*")
    kept.write_bytes(kept.read_bytes()[:-5])
    assert tables.load_tables(RULES).productions == productions
    assert not (tmp_path / "cache").exists()


def test_a_checkout_that_cannot_be_written_uses_the_cache_if_it_may(grammar, tmp_path, monkeypatch):
    (grammar / "__pycache__").touch()
    with cache_allowed(False):
        productions = tables.load_tables(RULES).productions
    assert not (tmp_path / "cache").exists()
    tables.load_tables(RULES)
    monkeypatch.delattr(table_builder, "build_tables")
    assert tables.load_tables(RULES).productions == productions
